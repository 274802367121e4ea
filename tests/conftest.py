from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick. A kernel's first call compiles it, so there is no deadline.
settings.register_profile(
    "project",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("project")


@pytest.fixture
def public_data():
    """The folder of public tables beside the checkout, for the few tests that read one."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public tables are not beside the checkout")
    return folder

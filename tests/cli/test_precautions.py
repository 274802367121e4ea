"""With no options, `fit` must not be flattered by copies, related rows or drift."""

import pytest

from benchmarks.honesty import LEAKS, reported_less_real


@pytest.mark.parametrize("make", LEAKS)
def test_the_reported_ap_is_honest(make):
    assert reported_less_real(make, 0) < 0.05 < reported_less_real(make, 0, "--plain-folds")

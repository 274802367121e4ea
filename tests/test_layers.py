import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rarelearn

# Lowest first. A layer may import those before it.
LAYERS = [
    "runtime", "tables", "validation", "task", "geometry", "trees", "boosting", "planning",
    "features", "explaining", "cluster", "estimator", "samplers", "methods", "auto", "report",
    "evaluation", "storage", "plots", "cli", "__main__",
]  # fmt: skip
SOURCE = Path(rarelearn.__file__).parent


def imports():
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)


def test_imports_go_only_downward():
    for path, name in imports():
        layer, parts = path.relative_to(SOURCE).parts[0].removesuffix(".py"), name.split(".")
        if parts[0] == "rarelearn" and layer != "__init__" and parts[1] != "__version__":
            assert LAYERS.index(parts[1]) <= LAYERS.index(layer), (path, name)


def test_no_private_name_is_imported():
    for path, name in imports():
        assert not any(
            part.startswith("_") and not part.endswith("__") for part in name.split(".")
        ), path


def test_every_public_name_resolves():
    assert all(callable(getattr(rarelearn, name)) for name in rarelearn.__all__)


@pytest.mark.parametrize(
    ("module", "slow"),
    [
        ("main", {"numpy"}),
        ("commands.predict", {"sklearn"}),
        ("commands.evaluate", {"sklearn"}),
        ("commands.profile", {"sklearn"}),
        ("commands.export", {"sklearn", "polars"}),
    ],
)
def test_commands_start_without_the_slow_imports(module, slow):
    code = f"import sys, rarelearn.cli.{module}; assert not {slow} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

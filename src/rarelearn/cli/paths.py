"""Checking where a command will write."""

from collections.abc import Iterable
from pathlib import Path

from rarelearn.runtime.errors import require


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before any work is done, so that none is wasted and no input is lost."""
    sources, seen = [path for path in inputs if path.exists()], set()
    for path in filter(None, outputs):
        require(not path.is_dir(), f"Cannot write {path}: it is a folder. Name a file.")
        require(path.resolve().parent.is_dir(), f"Cannot write {path}: its folder does not exist.")
        is_input = path.is_file() and any(map(path.samefile, sources))
        require(not is_input, f"{path} is an input, and would be overwritten. Name another file.")
        require(path.resolve() not in seen, f"{path} is named for two outputs. Name another file.")
        seen.add(path.resolve())

"""Where compiled kernels are kept: in a folder named after the whole package's source.

Numba only notices a change in a kernel's own file, though a kernel holds the code and constants of
others. Under a new name, nothing that was compiled before an upgrade or an edit can be found.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from tempfile import TemporaryFile
from typing import Any

import numba
from numba.core.caching import FunctionCache

_PACKAGE = Path(__file__).parents[1]
# A process that began before an upgrade may still be writing to one of these.
_OLDER_KEPT = 2


class _MendingCache(FunctionCache):
    """A file that a full disk or a crash cut short is compiled again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, UnpicklingError):
            self.flush()
            return None


def cached_by_source(dispatcher: Any) -> Any:
    """With no writable folder, it is compiled in each process."""
    if folder := _folder():
        # Numba reads this setting when a cache is made.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
        try:
            dispatcher._cache = _MendingCache(dispatcher.py_func)
        finally:
            numba.config.CACHE_DIR = theirs  # type: ignore[attr-defined]
    return dispatcher


@cache
def _folder() -> Path | None:
    sources = sorted(filter(Path.is_file, _PACKAGE.rglob("*.py")))
    name = _digest(b"\0".join(path.read_bytes() for path in sources))
    for home in _homes() if sources else ():
        with suppress(OSError):
            is_new = not (home / name).exists()
            (home / name).mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=home / name).close()
            if is_new:
                _forget_oldest(home)
            return home / name
    return None


def _homes() -> Iterator[Path]:
    """Numba's own order. A shared home has a folder per install, so that none prunes another's."""
    install = f"rarelearn-{_digest(os.fsencode(_PACKAGE))}"
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        yield Path(chosen, install)
    yield _PACKAGE / "__pycache__" / "kernels"
    from platformdirs import user_cache_path

    yield user_cache_path("rarelearn") / install


def _forget_oldest(home: Path) -> None:
    with suppress(OSError):  # Another process may be doing the same.
        folders = sorted(home.iterdir(), key=lambda folder: folder.stat().st_mtime)
        for folder in folders[: -1 - _OLDER_KEPT]:
            shutil.rmtree(folder)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]

"""Sparing the commands that need no scikit-learn a fifth of their start."""

import sys

import polars as pl

from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import thread_count


def start_kernels(jobs: int | None) -> int:
    """Start Numba, and give the count of threads to use.

    On its first call Numba imports SciPy's linear algebra, if it can, for functions that no kernel
    here uses. For that one call it cannot.
    """
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            _do_nothing()
        finally:
            del sys.modules["scipy.linalg"]
    # polars has counted the cores already, which spares the import of joblib.
    return pl.thread_pool_size() if jobs is None else thread_count(jobs)


@kernel
def _do_nothing() -> None:
    pass

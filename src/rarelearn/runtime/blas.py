"""BLAS keeps to one thread during a fit: ours fill the cores, and its sums vary with its count."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_lock = threading.Lock()
_fits: list[object] = []
# What to restore when the last of those fits ends.
_shared_counts: dict[str, int] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Where the limit is the process's, the first fit in sets it and the last one lifts it."""
    shared, fit = _libraries(per_thread=False), object()
    try:
        with _lock:
            _fits.append(fit)
            if len(_fits) == 1:
                _shared_counts.update({one["prefix"]: one["num_threads"] for one in shared.info()})
                _set_shared(1)
        with limit_own_thread():
            yield
    finally:
        with _lock:
            _fits.remove(fit)
            if not _fits:
                _set_shared(_shared_counts)


@contextmanager
def limit_own_thread() -> Iterator[None]:
    """MKL, and OpenBLAS on OpenMP, have a limit for each thread, so each helper sets it."""
    with ExitStack() as stack:
        if _fits and (own := _libraries(per_thread=True)).lib_controllers:
            stack.enter_context(own.limit(limits=1))
        yield


def _set_shared(limits: int | dict[str, int]) -> None:
    shared = _libraries(per_thread=False)
    shared.limit(limits=limits)
    # threadpoolctl now ignores every other thread, until this one has left a block.
    with shared.limit():
        pass


@cache
def _libraries(per_thread: bool) -> Any:
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    paths = [
        one["filepath"]
        for one in blas.info()
        if per_thread == (one["internal_api"] == "mkl" or one.get("threading_layer") == "openmp")
    ]
    return blas.select(filepath=paths)

"""How hot loops are compiled: serial, free of the interpreter lock, and cached on disk."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from rarelearn.runtime.cache import cached_by_source

# Reordering and fusing arithmetic lets loops vectorise. Full fastmath would also assume no NaN.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy"}
    return cached_by_source(numba.njit(function, **options))


def vector_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered. The order still never depends on the thread count."""
    return kernel(function, fastmath=_VECTOR_MATH)


def inner_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A step that only kernels call. It compiles faster, as it needs no Python entry point."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(function, **options)


def inner_vector_kernel(function: Callable[..., Any]) -> Any:
    """Inlined: as a call it has two builds that round apart, one fresh and one from the cache."""
    return inner_kernel(function, fastmath=_VECTOR_MATH, forceinline=True)


class _CompileNotice(event.Listener):
    """Explains the first run's pause, once."""

    said = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("rarelearn."):
            self.said = True
            logging.getLogger("rarelearn").warning(
                "rarelearn is compiling its kernels for this machine; later runs reuse them."
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())

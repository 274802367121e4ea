"""How hot loops are compiled: serial, free of the interpreter lock, and cached on disk."""

import logging
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event

# Reordering and fusing arithmetic lets loops vectorise. Full fastmath would also assume no NaN.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # No folder is writable, so every process compiles for itself.
        return numba.njit(function, **options)


def vector_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be reordered. The order still never depends on the thread count."""
    return kernel(function, fastmath=_VECTOR_MATH)


def inner_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A step that only kernels call. It compiles faster, as it needs no Python entry point."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(function, **options)


def inner_vector_kernel(function: Callable[..., Any]) -> Any:
    return inner_kernel(function, fastmath=_VECTOR_MATH)


@inner_kernel
def mix(key: int, position: int) -> np.uint64:
    """SplitMix64: random bits that depend on a key and a position, never on the thread."""
    bits = np.uint64(key) + np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inner_kernel
def uniform(key: int, position: int) -> float:
    """A draw from [0, 1)."""
    return np.int64(mix(key, position) >> np.uint64(11)) * 2.0**-53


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


def flat_view(X: np.ndarray) -> tuple[np.ndarray, int, int]:
    """A matrix as read-only cells with row and column steps, so all layouts compile alike."""
    X = X if X.flags.forc else np.ascontiguousarray(X)
    cells = X.ravel(order="K")
    cells.flags.writeable = False
    return (cells, X.shape[1], 1) if X.flags.c_contiguous else (cells, 1, X.shape[0])

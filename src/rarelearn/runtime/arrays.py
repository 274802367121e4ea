"""Array types. Numba compiles once per dtype, so each kind of quantity has exactly one.

The model file checks a loaded array against the alias that its field is annotated with.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# An encoded table, rows by columns: float32 or float64 as the user gave it, in C or Fortran order,
# and maybe read-only, because it is not copied. A gap is NaN and a category is its code.
Matrix = NDArray[Any]
Floats = NDArray[np.float64]
# Per-row scores and standardised coordinates: twice the rows per vector instruction.
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
# Node and column numbers inside fitted models.
Int32s = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Bools = NDArray[np.bool_]


def is_moderate(*arrays: Array) -> bool:
    """Finite, and small enough that sums and products of such numbers stay so."""
    return all((np.abs(array) < 1e20).all() for array in arrays)


def sigmoid(logits: Array) -> Floats:
    # Not SciPy's expit: importing it would add a third to the start of `rarelearn predict`.
    return 1.0 / (1.0 + np.exp(-np.maximum(logits, -700.0, dtype=np.float64)))


def flat_view(X: Matrix) -> tuple[Array, int, int]:
    """A matrix as read-only cells with row and column steps, so all layouts compile alike."""
    X = X if X.flags.forc else np.ascontiguousarray(X)
    cells = X.ravel(order="K")
    cells.flags.writeable = False
    return (cells, X.shape[1], 1) if X.flags.c_contiguous else (cells, 1, X.shape[0])


def rows_by_label(labels: Ints) -> list[Ints]:
    """The rows of each label that occurs, in order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(labels) else []

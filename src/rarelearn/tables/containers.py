"""Arrays, lists, sparse matrices and frames behind one small view."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Matrix
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Column
from rarelearn.tables.limits import MAX_COLUMNS, MAX_DENSE_SHARE, free_memory


class Table:
    """A user's table, checked for shape. `data` is a 2-D array or a Narwhals frame."""

    def __init__(self, X: Any) -> None:
        self.given = X
        self.data: Any = X if type(X) is np.ndarray else _open(X)
        self.is_frame = not isinstance(self.data, np.ndarray)
        self.shape = self.data.shape
        _check_shape(self.shape)
        if not self.is_frame and self.data.dtype.kind == "c":
            raise InputError("Complex data not supported; give real and imaginary parts a column.")

    @property
    def names(self) -> list[str]:
        if self.is_frame:
            return [str(name) for name in self.data.columns]
        return [f"x{position}" for position in range(self.shape[1])]

    def columns(self) -> Iterator[Column]:
        return self.data.iter_columns() if self.is_frame else iter(self.data.T)

    def take(self, rows: Array) -> Any:
        return self.data[rows].to_native() if self.is_frame else self.data[rows]

    def numbers(self) -> Matrix | None:
        """The whole table at once, uncopied where possible, if it holds plain numbers only."""
        values = self._frame_numbers() if self.is_frame else self.data
        if values is None or values.dtype.kind not in "biuf":
            return None
        if values.dtype != np.float64:
            exact = np.float32 if np.can_cast(values.dtype, np.float32) else np.float64
            values = values.astype(exact, copy=False)
        return values if values.flags.forc else np.ascontiguousarray(values)

    @cached_property
    def native_dtypes(self) -> set[Any]:
        """A pandas or polars frame's, which is far quicker on a wide one than Narwhals' schema."""
        is_known = self.data.implementation.is_pandas() or self.data.implementation.is_polars()
        return set(self.data.to_native().dtypes) if is_known else set()

    def _frame_numbers(self) -> Matrix | None:
        if self.data.implementation.is_pandas():
            plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in self.native_dtypes)
        elif self.data.implementation.is_polars():
            plain = all(t.is_float() or t.is_integer() for t in self.native_dtypes)
        else:
            return None
        return self.data.to_native().to_numpy() if plain else None


def as_table(X: Any) -> Table:
    """Opening a frame takes as long as some whole steps on a small one, so it is done once."""
    return X if isinstance(X, Table) else Table(X)


def is_dask_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and nw.dependencies.is_dask_dataframe(X)


def _open(X: Any) -> Any:
    if hasattr(X, "__dask_graph__"):
        raise InputError(
            "This method cannot run on Dask. RareBoostClassifier and RareClassifier can, on a Dask "
            "DataFrame; or call .compute() if the table fits in memory."
        )
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("X is a lazy frame; call .collect() on it first.")
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Column names must differ; rename the repeats. {error}") from error
    if isinstance(frame, nw.DataFrame):
        return frame
    if hasattr(X, "toarray"):
        return _densify(X)
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float), np.nan)
    array = np.asarray(X)
    # NumPy turns every cell of a list into text if one is.
    return np.asarray(X, dtype=object) if array.dtype.kind == "U" else array


def _densify(sparse: Any) -> Matrix:
    _check_shape(sparse.shape)
    needed = 8 * sparse.shape[0] * sparse.shape[1]
    require(
        needed <= MAX_DENSE_SHARE * free_memory(),
        f"This sparse matrix would take {needed / 1e9:.1f} GB when dense, too much for the free "
        "memory. Pass categories as columns instead of one-hot, or reduce it with TruncatedSVD.",
    )
    return sparse.toarray()


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise InputError(
            f"Expected a 2D table of rows and columns, got shape {shape}. Reshape your data with "
            "reshape(-1, 1) for one column or reshape(1, -1) for one row."
        )
    if shape[1] == 0:  # scikit-learn's checks look for these words.
        raise InputError(
            f"The table has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is "
            "required."
        )
    if shape[0] == 0:
        raise InputError(f"The table has no rows (shape={shape}); at least one is required.")
    if shape[1] > MAX_COLUMNS:
        raise InputError(
            f"The table has {shape[1]:,} columns, past the limit of {MAX_COLUMNS:,}. "
            "Select or combine columns first."
        )

"""Arrays, lists, sparse matrices and frames behind one small view."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Matrix
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.memory import free_memory
from rarelearn.runtime.threads import Result, thread_map
from rarelearn.tables.columns import Column, Kind
from rarelearn.tables.limits import MAX_COLUMNS, MAX_DENSE_SHARE

# Below this many rows, handing columns to threads costs more than it saves.
_THREADED_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class Source:
    """What is known of a table besides its cells. Of a frame, nothing is."""

    # What the user or the format states: kinds by column, and spellings by option.
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)
    separator: str = ","
    # Whether the format has no types for its columns.
    is_raw: bool = False
    # Shared by all the batches of a file.
    doubts: dict[tuple[str, str], str] = field(default_factory=dict)

    def place(self, row: int, column: str) -> str:
        return f"Row {row}, column {column!r}"

    def assumes_point(self, cell: str) -> bool:
        """Programs that write decimal commas separate with semicolons, or else with tabs."""
        return self.separator == "," or (self.separator != ";" and "," not in cell)

    def may_write(self, spelling: str) -> bool:
        """Whether it is no surprise here, though the model was fitted on another."""
        return spelling == "." or (spelling == "," and self.separator != ",")

    def note_doubt(self, spelling: str, role: str, cell: str, remedy: str) -> None:
        """A saved spelling cannot settle a doubtful cell if a foreign one contradicts it."""
        self.doubts.setdefault((spelling, role), cell)
        doubtful, foreign = (self.doubts.get((spelling, one)) for one in ("doubtful", "foreign"))
        if doubtful and foreign:
            raise InputError(f"{doubtful} can be read in two ways, given {foreign}. {remedy}")


class Table:
    """A user's table, checked for shape. `data` is a 2-D array or a Narwhals frame."""

    def __init__(self, X: Any, source: Source | None = None) -> None:
        self.given, self.source = X, source or Source()
        self.data: Any = X if type(X) is np.ndarray else _open(X)
        self.is_frame = isinstance(self.data, nw.DataFrame)
        self.native: Any = nw.to_native(self.data, pass_through=True)
        self.shape = self.data.shape
        _check_shape(self.shape)
        if not self.is_frame and self.data.dtype.kind == "c":
            raise InputError("Complex data not supported; give real and imaginary parts a column.")

    @cached_property
    def names(self) -> list[str]:
        if self.is_frame:
            return [str(name) for name in self.data.columns]
        return [f"x{position}" for position in range(self.shape[1])]

    def map_columns(self, step: Callable[[int, Column], Result], n_threads: int) -> list[Result]:
        columns = enumerate(self.data.iter_columns() if self.is_frame else self.data.T)
        n_threads = n_threads if self.shape[0] >= _THREADED_ROWS else 1
        return thread_map(lambda job: step(*job), columns, n_threads)

    def position(self, name: str, parameter: str) -> int:
        return column_positions(name, self.names, parameter).pop()

    def cells(self, at: int) -> Column:
        return self.data[:, at]

    def column(self, at: int) -> Any:
        """Of the user's own type."""
        return nw.to_native(self.cells(at), pass_through=True)

    def select(self, columns: list[int]) -> "Table":
        return Table(nw.to_native(self.data[:, columns], pass_through=True), self.source)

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
        return set(self.native.dtypes) if is_known else set()

    def _frame_numbers(self) -> Matrix | None:
        if self.data.implementation.is_pandas():
            plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in self.native_dtypes)
        elif self.data.implementation.is_polars():
            kinds = {str(dtype) for dtype in self.native_dtypes}  # NumPy has no Int128.
            plain = all(re.fullmatch(r"(Float|U?Int)(8|16|32|64)", kind) for kind in kinds)
        else:
            return None
        return self.native.to_numpy() if plain else None


def as_table(X: Any) -> Table:
    """Opening a frame takes as long as some whole steps on a small one, so it is done once."""
    return X if isinstance(X, Table) else Table(X)


def is_dask_frame(X: Any) -> bool:
    return type(X) is not np.ndarray and nw.dependencies.is_dask_dataframe(X)


def as_column(values: Any, n_rows: int, name: str) -> Column:
    is_array = type(values) is np.ndarray
    column = values if is_array else nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(column, nw.Series):
        column = np.asarray(values)
        if column.dtype.kind == "U" and not is_array:
            column = np.asarray(values, dtype=object)  # Or a gap would become the text "nan".
    require(
        tuple(column.shape) == (n_rows,),
        f"{name} has shape {tuple(column.shape)}, but X has {n_rows} rows. Give one value per row.",
    )
    return column


def column_positions(selection: Any, names: list[str], parameter: str) -> set[int]:
    """`selection` holds names, positions or a mask."""
    if selection is None:
        return set()
    many = isinstance(selection, Iterable) and not isinstance(selection, str)
    chosen = list(selection) if many else [selection]
    if len(chosen) == len(names) and all(isinstance(item, bool | np.bool_) for item in chosen):
        return {at for at, flag in enumerate(chosen) if flag}
    positions = set()
    for item in chosen:
        if isinstance(item, Integral) and -len(names) <= int(item) < len(names):
            positions.add(int(item) % len(names))
        else:
            require(item in names, f"{parameter} names {item!r}, which is not a column of X.")
            positions.add(names.index(item))
    return positions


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
        if frame.implementation.is_polars():
            _refuse_after_fork()
        return frame
    if hasattr(X, "__arrow_c_stream__") and not nw.dependencies.is_into_series(X):
        return nw.from_arrow(X, backend="polars")
    if hasattr(X, "toarray"):
        return _densify(X)
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(float), np.nan)
    array = np.asarray(X)
    # NumPy turns every cell of a list into text if one is.
    return np.asarray(X, dtype=object) if array.dtype.kind == "U" else array


@cache
def _first_to_use_polars() -> int:
    """A forked child inherits the answer."""
    return os.getpid()


def _refuse_after_fork() -> None:
    require(
        _first_to_use_polars() == os.getpid(),
        "polars would hang here, as this process was forked from one that has used it. Pass a "
        'pandas frame, an array or dicts; or start workers with the "spawn" method.',
    )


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

"""The one fitted encoding: any table in, a matrix of floats with the same columns out."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.threads import map_blocks, thread_map
from rarelearn.tables.columns import (
    Column,
    Kind,
    category_name,
    declared_kind,
    factorize,
    is_gap,
    to_numbers,
)
from rarelearn.tables.containers import Table, as_table
from rarelearn.tables.limits import MAX_CATEGORIES
from rarelearn.tables.values import infer_kind, loose_spelling, refuse_spoiled_numbers, to_number

_BLOCK_CELLS = 1 << 20
# Below this many rows, handing columns to threads costs more than it saves.
_THREADED_ROWS = 10_000


@dataclass(frozen=True)
class ColumnEncoding:
    """A number stays, a boolean is 0 or 1, a date is seconds since 1970, a category its code."""

    name: str
    kind: Kind
    categories: tuple[str, ...] = ()

    def encode(self, column: Column) -> Floats:
        kind = declared_kind(column.dtype)
        if self.kind == "category" or kind in (None, "category"):
            return self.look_up(*factorize(column, self.name))
        numbers = to_numbers(column)
        if (kind == "date") != (self.kind == "date") and not np.isnan(numbers).all():
            raise InputError(
                f"Column {self.name!r} held {self.kind}s when the model was fitted, but here it "
                f"holds {kind}s. Convert it."
            )
        return numbers

    def look_up(self, codes: Array, values: list[Any]) -> Floats:
        if self.kind == "category":
            numbers = [self._code(value) for value in values]
        else:
            numbers = [to_number(value, self.kind, self.name) for value in values]
        return np.array([*numbers, np.nan])[codes]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.categories)}

    @cached_property
    def loose_codes(self) -> dict[str, float]:
        """For unseen spellings. Where two categories share a loose spelling, neither is chosen."""
        codes: dict[str, float] = {}
        for code, name in enumerate(self.categories):
            key = loose_spelling(name)
            codes[key] = np.nan if key in codes else code
        return codes

    def _code(self, value: Any) -> float:
        if is_gap(value):
            return np.nan
        name = category_name(value)
        code = self.codes.get(name)
        return self.loose_codes.get(loose_spelling(name), np.nan) if code is None else code


@dataclass(frozen=True)
class Encoding:
    columns: tuple[ColumnEncoding, ...]
    # False if the model was fitted on an array, whose columns have no names of their own.
    from_frame: bool

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def n_categories(self) -> Ints:
        """Per column; 0 marks one that is not a category."""
        counts = [max(1, len(c.categories)) * (c.kind == "category") for c in self.columns]
        return np.array(counts, dtype=np.int64)

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind in ("number", "boolean") for column in self.columns)

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        """Columns are matched by position; the caller has checked or selected their names."""
        table = as_table(X)
        if table.shape[1] != len(self.columns):
            raise InputError(f"X has {table.shape[1]} columns; the model has {len(self.columns)}.")
        matrix = table.numbers() if self.all_numbers else None
        if matrix is None:
            filled = np.empty(table.shape, order="F")

            def fill(job: tuple[int, Column]) -> None:
                filled[:, job[0]] = self.columns[job[0]].encode(job[1])

            thread_map(fill, enumerate(table.columns()), _column_threads(table, n_threads))
            matrix = filled
        return self.refuse_infinity(matrix, n_threads)

    def refuse_infinity(self, matrix: Matrix, n_threads: int) -> Matrix:
        cells = matrix.ravel(order="K")
        blocks = map_blocks(
            lambda start, stop: np.isinf(cells[start:stop]).any(),
            len(cells),
            _BLOCK_CELLS,
            n_threads,
        )
        if any(blocks):
            name = self.names[np.isinf(matrix).any(axis=0).argmax()]
            raise InputError(f"Column {name!r} contains infinity. Use a number or a gap instead.")
        return matrix


def fit_encoding(X: Any, categorical: Any = None, n_threads: int = 1) -> tuple[Encoding, Matrix]:
    """Learn the columns' kinds, and encode X. `categorical` holds names, positions or a mask."""
    table = as_table(X)
    names = table.names
    declared = column_positions(categorical, names, "categorical")
    matrix = None if declared else table.numbers()
    if matrix is not None:
        columns = [ColumnEncoding(name, "number") for name in names]
    else:
        matrix = filled = np.empty(table.shape, order="F")

        def fit(job: tuple[int, Column]) -> ColumnEncoding:
            at, column = job
            encoding, filled[:, at] = _fit_column(column, names[at], at in declared)
            return encoding

        columns = thread_map(fit, enumerate(table.columns()), _column_threads(table, n_threads))
    encoding = Encoding(tuple(columns), table.is_frame)
    return encoding, encoding.refuse_infinity(matrix, n_threads)


def column_positions(selection: Any, names: list[str], parameter: str) -> set[int]:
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


def _column_threads(table: Table, n_threads: int) -> int:
    return n_threads if table.shape[0] >= _THREADED_ROWS else 1


def _fit_column(column: Column, name: str, categorical: bool) -> tuple[ColumnEncoding, Floats]:
    kind = "category" if categorical else declared_kind(column.dtype)
    if kind not in (None, "category"):
        return ColumnEncoding(name, kind), to_numbers(column)
    codes, values = factorize(column, name)
    is_text_array = isinstance(column, np.ndarray) and column.dtype != object
    if kind is None:
        kind = infer_kind(values, typed=not is_text_array)
        if kind == "category":
            refuse_spoiled_numbers(values, name)
    categories: list[str] = []
    if kind == "category":
        require(
            len(values) <= MAX_CATEGORIES,
            f"Column {name!r} has {len(values):,} distinct values, past the limit of "
            f"{MAX_CATEGORIES:,}. It is probably an id; leave it out.",
        )
        # Sorted, so that codes depend on neither the container nor the order of the rows.
        categories = sorted({category_name(value) for value in values if not is_gap(value)})
    encoding = ColumnEncoding(name, kind, tuple(categories))
    return encoding, encoding.look_up(codes, values)

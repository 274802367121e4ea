"""The one reading of a table: any table in, a matrix of floats with the same columns out.

A cell's value depends on the cell and the Schema alone. The rest of its batch can only get it
refused.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.threads import map_blocks
from rarelearn.tables.columns import (
    Column,
    Kind,
    as_text,
    factorize,
    is_gap,
    stored_kind,
    to_numbers,
)
from rarelearn.tables.containers import Source, Table, as_table
from rarelearn.tables.spelling import SPELLINGS
from rarelearn.tables.spelling.dates import is_placeholder
from rarelearn.tables.spelling.words import loose_spelling, tidy
from rarelearn.tables.values import OPTION_OF, Readings, can_stand_for, plain_dates, plain_numbers

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class ColumnSchema:
    """A number stays, a boolean is 0 or 1, a date or a time is seconds, a category its code."""

    name: str
    kind: Kind
    # The decimal mark or the order of day and month; "" if the training table did not show it.
    spelling: str = ""
    categories: tuple[str, ...] = ()
    # Other ways in which the training table wrote those. ONNX cannot tidy text, so it lists them.
    variants: tuple[str, ...] = ()
    # Whether dates such as 9999-12-31 are gaps, as they are in all but models of format 1.
    blanks_placeholders: bool = True

    def encode(self, column: Column, source: Source) -> Floats:
        if self.kind in ("empty", "text"):
            return np.full(len(column), np.nan)
        if self.kind == "category":
            return self.look_up(*factorize(column, self.name))
        stored = stored_kind(column.dtype)
        if stored not in (None, "category"):
            numbers = to_numbers(column)
            require(
                can_stand_for(stored, self.kind) or np.isnan(numbers).all(),
                f"Column {self.name!r} held {self.kind}s when the model was fitted, but here it "
                f"holds {stored}s. Convert it.",
            )
            return self.without_placeholders(numbers)
        decimal = source.spellings.get("decimal", self.spelling)
        if self.kind == "number" and (plain := plain_numbers(column, decimal)):
            return plain[0]
        if self.kind == "date" and (seconds := plain_dates(column)) is not None:
            return self.without_placeholders(seconds)
        return self.read(Readings.of(*factorize(column, self.name), self.kind), source)

    def look_up(self, codes: Array, values: list[Any]) -> Floats:
        found = np.array([*map(self._codes.get, values), np.nan], dtype=np.float64)
        for at in np.flatnonzero(np.isnan(found[:-1])).tolist():
            if not is_gap(values[at]):
                name = as_text(values[at])
                code = self._codes.get(name, self._codes.get(tidy(name)))
                found[at] = self._loose_codes.get(loose_spelling(name)) if code is None else code
        return found[codes]

    def read(self, readings: Readings, source: Source, remedy: str = "") -> Floats:
        """Under the spelling that the user states, or else the saved one."""

        def cell(marked: Array) -> str:
            row, value = readings.first(marked)
            return f"{source.place(row, self.name)}: {as_text(value)[:50]!r}"

        option = OPTION_OF.get(self.kind, "")
        choices, stated = SPELLINGS.get(option, ("", "")), source.spellings.get(option)
        spelling, doubtful = stated or self.spelling, readings.doubtful
        ask = f"Pass --{option} '{choices[0]}' or --{option} '{choices[1]}', or convert the column."
        at = int(spelling == choices[1])
        unread = readings.misfits[at]
        foreign = unread & ~readings.misfits[1 - at]
        welcome = not spelling or (not stated and source.may_write(choices[1 - at]))
        if (strays := unread & ~foreign).any():
            problem = f"is not a {self.kind} like the rest of the column"
            raise InputError(f"{cell(strays)} {problem}. Correct or empty the cell{remedy}.")
        if foreign.any() and not welcome:
            raise InputError(f"{cell(foreign)} does not fit the spelling {spelling!r}. {ask}")
        if doubtful.any() and not stated:
            example = readings.values[doubtful.argmax()]
            is_settled = spelling or (option == "decimal" and source.assumes_point(example))
            require(is_settled, f"{cell(doubtful)} can be read in two ways. {ask}")
            source.note_doubt(choices[at], "doubtful", cell(doubtful), ask)
        if foreign.any():
            source.note_doubt(choices[at], "foreign", cell(foreign), ask)
        numbers = np.where(foreign, readings.both[1 - at], readings.both[at])
        return readings.spread(self.without_placeholders(numbers))

    def without_placeholders(self, numbers: Floats) -> Floats:
        if self.kind == "date" and self.blanks_placeholders:
            return np.where(is_placeholder(numbers), np.nan, numbers)
        return numbers

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {name: code for code, name in enumerate(self.categories)}

    @cached_property
    def _loose_codes(self) -> dict[str, float]:
        """For unseen spellings. Where two categories share a loose spelling, neither is chosen."""
        codes: dict[str, float] = {}
        for code, key in enumerate(map(loose_spelling, self.categories)):
            codes[key] = np.nan if key in codes else code
        return codes


@dataclass(frozen=True)
class Schema:
    columns: tuple[ColumnSchema, ...]
    # False if the model was fitted on an array, whose columns have no names of their own.
    from_frame: bool
    # Columns of the training table that are not read, and all its names in their order.
    unused: tuple[ColumnSchema, ...] = ()
    layout: tuple[str, ...] = ()

    def using(self, kept: list[int]) -> "Schema":
        if len(kept) == len(self.columns):
            return self
        others = (self.columns[at] for at in sorted(set(range(len(self.columns))) - set(kept)))
        unused = tuple(ColumnSchema(column.name, column.kind) for column in others)
        columns = tuple(self.columns[at] for at in kept)
        return Schema(columns, self.from_frame, unused, tuple(self.names))

    @property
    def inputs(self) -> list[str]:
        """The columns that a table to score is expected to have. It may lack the unused ones."""
        return list(self.layout) or self.names

    def widen(self, values: Floats) -> Floats:
        """From a last axis over the used columns to one over the inputs, with zeros added."""
        wide = np.zeros((*values.shape[:-1], len(self.inputs)))
        wide[..., self.used_among(self.inputs)] = values
        return wide

    def used_among(self, names: list[str]) -> list[int]:
        unused = {column.name for column in self.unused}
        return [at for at, name in enumerate(names) if name not in unused]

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

    def select(self, X: Any) -> Table:
        """Columns are matched by position; the caller has checked or selected their names."""
        table = as_table(X)
        if table.shape[1] > len(self.columns) and self.unused:
            is_whole = table.shape[1] == len(self.layout)
            table = table.select(self.used_among(self.inputs if is_whole else table.names))
        if table.shape[1] != len(self.columns):
            raise InputError(f"X has {table.shape[1]} columns; the model has {len(self.columns)}.")
        return table

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        table = self.select(X)
        matrix = table.numbers() if self.all_numbers else None
        if matrix is None:
            matrix = filled = np.empty(table.shape, order="F")

            def fill(at: int, column: Column) -> None:
                filled[:, at] = self.columns[at].encode(column, table.source)

            table.map_columns(fill, n_threads)
        return self.refuse_infinity(matrix, table.source, n_threads)

    def refuse_infinity(self, matrix: Matrix, source: Source, n_threads: int) -> Matrix:
        cells = matrix.ravel(order="K")

        def has_infinity(start: int, stop: int) -> bool:
            return bool(np.isinf(cells[start:stop]).any())

        if any(map_blocks(has_infinity, len(cells), _BLOCK_CELLS, n_threads)):
            row, at = divmod(int(np.isinf(matrix).argmax()), matrix.shape[1])
            place = source.place(row, self.names[at])
            raise InputError(f"{place} contains infinity. Use a number or a gap instead.")
        return matrix


class Encoded(Table):
    """A table that has been read already, so that no later step reads it again."""

    def __init__(self, X: Any, schema: Schema, matrix: Matrix) -> None:
        super().__init__(X)
        self.schema, self.matrix = schema, matrix

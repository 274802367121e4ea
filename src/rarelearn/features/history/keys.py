"""Values as 64-bit keys that are the same in any table, so that new ids have a history too."""

from functools import reduce
from hashlib import blake2b
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints, Matrix, flat_view
from rarelearn.runtime.draws import mix
from rarelearn.runtime.kernels import kernel
from rarelearn.tables.columns import Column, as_text, factorize, is_gap
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.tables.spelling.words import CERTAIN_GAP_WORDS, tidy

# The key of a gap.
NOBODY = 0
# From here on, neighbouring whole numbers share a float.
_ROUNDED = 2.0**53


class Keys:
    """Of one table, whose columns are the schema's, and which `X` encodes."""

    def __init__(self, schema: Schema, table: Table, X: Matrix) -> None:
        self._table, self._X, self._schema = table, X, schema
        self._worded = {
            at: _of_words(table.cells(at), column)
            for at, column in enumerate(schema.columns)
            if column.kind in ("category", "text")
        }

    def of_column(self, at: int) -> Ints:
        if at in self._worded:
            return self._worded[at]
        values = self._X[:, at].astype(np.float64)
        keys = _of_numbers(values[:, None], [0])
        if (is_long := np.abs(values) >= _ROUNDED).any():
            keys[is_long] = _of_words(self._table.cells(at), self._schema.columns[at])[is_long]
        return keys

    def of_rows(self) -> Ints:
        """Equal where all the columns are."""
        plain = [at for at in range(len(self._schema.columns)) if at not in self._worded]
        return reduce(mixed, self._worded.values(), _of_numbers(self._X, plain))


def shares(keys: Ints) -> Floats:
    """A draw from [0, 1) for each key."""
    return (keys & (2**53 - 1)) * 2.0**-53


def _of_words(cells: Column, schema: ColumnSchema) -> Ints:
    """A spelling that the schema takes for a category has that category's key."""
    codes, values = factorize(cells, schema.name)
    known = schema.look_up(np.arange(len(values)), values).tolist()
    names = (
        name_of(value) if is_gap(code) else schema.categories[int(code)]
        for value, code in zip(values, known, strict=True)
    )
    return np.frombuffer(b"".join([*map(_digest, names), _digest("")]), "<i8")[codes]


def name_of(value: Any) -> str:
    """Empty for a gap."""
    name = "" if is_gap(value) else tidy(as_text(value))
    return "" if name.lower() in CERTAIN_GAP_WORDS else name


def _digest(name: str) -> bytes:
    return blake2b(name.encode(errors="replace"), digest_size=8).digest() if name else bytes(8)


def _of_numbers(X: Matrix, columns: list[int]) -> Ints:
    keys = np.empty(len(X), dtype=np.int64)
    _mix_numbers(*flat_view(X), np.array(columns, dtype=np.int64), keys)
    return keys


@kernel
def _mix_numbers(cells: Matrix, row_step: int, column_step: int, columns: Ints, keys: Ints) -> None:
    for row in range(len(keys)):
        key = np.int64(NOBODY)
        for column in columns:
            value = cells[row * row_step + column * column_step]
            if value == value:  # A gap has many bit patterns, and so has zero until 0 is added.
                key = np.int64(mix(key + 1 + column, np.float64(value + 0.0).view(np.int64)))
        keys[row] = key


@kernel
def mixed(keys: Ints, others: Ints) -> Ints:
    both = np.empty(len(keys), dtype=np.int64)
    for row in range(len(keys)):
        both[row] = np.int64(mix(keys[row], others[row]))
    return both

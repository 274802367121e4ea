"""The rows that evidence is taken from, so that planning costs little on any table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix
from rarelearn.tables.schema import Schema

_SAMPLE_CELLS, _MOST_ROWS, _FEWEST_ROWS = 400_000, 20_000, 2000


@dataclass(frozen=True)
class Sample:
    """Its draws have a seed of their own: a table's Plan does not depend on `random_state`."""

    schema: Schema
    X: Matrix
    y: Ints
    n_threads: int
    # Of each class in the whole table, if X is a sample of it.
    totals: Ints | None = None

    @cached_property
    def class_rows(self) -> list[Ints]:
        return [np.flatnonzero(self.y == label) for label in range(self.y.max() + 1)]

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.y) if self.totals is None else self.totals

    @cached_property
    def drawn(self) -> list[Ints]:
        """Some rows of each class, in order."""
        limit = np.clip(_SAMPLE_CELLS // self.X.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        return [some(rows, max(100, 2 * limit // len(self.sizes))) for rows in self.class_rows]

    @cached_property
    def values(self) -> list[Floats]:
        """Those rows of each class, columns by rows."""
        return [np.ascontiguousarray(self.X[rows].T, dtype=np.float64) for rows in self.drawn]

    @cached_property
    def is_category(self) -> Bools:
        return self.schema.n_categories > 0

    def kind(self, at: int) -> str:
        return self.schema.columns[at].kind


def some(rows: Ints, limit: int) -> Ints:
    return rows[at_most(len(rows), limit, np.random.default_rng(0))]


def cells(X: Matrix, rows: Ints, columns: list[int]) -> Matrix:
    return X[rows[:, None], columns]


def present(values: Array) -> Array:
    return values[~np.isnan(values)]


def distinct(values: Array) -> Array:
    """Sorted, without gaps. Quicker than `np.unique` on the many short columns of a wide table."""
    ranked = np.sort(present(values))
    return ranked[np.r_[True, ranked[1:] != ranked[:-1]]] if len(ranked) else ranked


def ranks_of(columns: Floats) -> Ints:
    """Columns by rows. Equal values share their lowest rank."""
    return np.array([np.searchsorted(np.sort(column), column) for column in columns])


def are_whole(values: Array) -> bool:
    return not (np.floor(values) < values).any()

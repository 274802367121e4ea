"""Numbers read as codes, crosses of two or three columns, and how often each value occurs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rarelearn.planning.sample import distinct
from rarelearn.runtime.arrays import Floats, Int32s, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import kernel

# Three such levels make one 64-bit cell.
MAX_LEVELS = 1 << 20
_SLOT_BITS = 16


@dataclass(frozen=True)
class Levels:
    """One column as small whole numbers. Level 0 is a gap, or a value never seen."""

    column: int
    # A category is its code. A code is matched among `values`, and a range lies between two.
    reading: Literal["category", "code", "range"]
    values: Floats

    @property
    def size(self) -> int:
        return len(self.values) + 2

    def completed(self, X: Matrix) -> "Levels":
        if self.reading != "code":
            return self
        return replace(
            self, values=distinct(X[:, self.column])[: MAX_LEVELS - 2].astype(np.float64)
        )

    def of(self, X: Matrix) -> Ints:
        values = X[:, self.column]
        if self.reading == "category":
            return np.where(values < len(self.values), values + 1, 0).astype(np.int64)
        places = np.searchsorted(self.values, values)
        is_known = (
            ~np.isnan(values)
            if self.reading == "range"
            else self.values.take(places, mode="clip") == values
        )
        return (places + 1) * is_known


@dataclass(frozen=True)
class Key:
    """A category for each combination of levels that training saw."""

    levels: tuple[Levels, ...]
    cells: Ints

    @staticmethod
    def fit(levels: Sequence[Levels], X: Matrix) -> "Count":
        cells, counts = np.unique(_cells(levels, X), return_counts=True)
        return Count(Key(tuple(levels), cells), counts.astype(np.float64))

    @property
    def sources(self) -> tuple[int, ...]:
        return tuple(level.column for level in self.levels)

    @property
    def n_categories(self) -> int:
        return len(self.cells)

    def describe(self, names: Sequence[str]) -> str:
        crossed = " x ".join(names[at] for at in self.sources)
        return crossed if len(self.levels) > 1 else f"{crossed} as codes"

    def values(self, X: Matrix) -> Floats:
        cells = _cells(self.levels, X)
        places = np.searchsorted(self.cells, cells)
        return np.where(self.cells.take(places, mode="clip") == cells, places, np.nan)

    def check(self) -> None:
        arrays = (self.cells, *(level.values for level in self.levels))
        in_order = all(one.ndim == 1 and one.size and (np.diff(one) > 0).all() for one in arrays)
        sized = 0 < len(self.levels) <= 3 and all(level.size <= MAX_LEVELS for level in self.levels)
        require(in_order and sized, "its codes are misshapen")


@dataclass(frozen=True)
class Count:
    """How many training rows share a row's key."""

    key: Key
    counts: Floats
    n_categories = 0

    @property
    def sources(self) -> tuple[int, ...]:
        return self.key.sources

    def describe(self, names: Sequence[str]) -> str:
        return f"count of {' x '.join(names[at] for at in self.sources)}"

    def values(self, X: Matrix) -> Floats:
        return np.append(self.counts, 0)[np.nan_to_num(self.key.values(X), nan=-1).astype(np.int64)]


def _cells(levels: Sequence[Levels], X: Matrix) -> Ints:
    cells = np.zeros(len(X), dtype=np.int64)
    for level in levels:
        cells = cells * level.size + level.of(X)
    return cells


@kernel
def shared_errors(
    levels: Int32s, candidates: Ints, gradients: Floats, variances: Floats, found: Floats
) -> None:
    """For each three of `levels`: how far the rows of a cell err together, and its standard error.

    Only products of two different rows count, so a cell of one row says nothing.
    """
    sums, slots = np.zeros((1 << _SLOT_BITS, 4)), np.empty(levels.shape[1], dtype=np.uint64)
    for number in range(len(candidates)):
        first = levels[candidates[number, 0]]
        second = levels[candidates[number, 1]]
        third = levels[candidates[number, 2]]
        for row in range(len(slots)):
            cell = np.uint64(
                (np.int64(first[row]) * 1_048_583 + second[row]) * 1_048_589 + third[row]
            )
            slot = slots[row] = (cell * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _SLOT_BITS)
            sums[slot, 0] += gradients[row]
            sums[slot, 1] += gradients[row] ** 2
            sums[slot, 2] += variances[row]
            sums[slot, 3] += variances[row] ** 2
        total, spread = 0.0, 1e-9
        for slot in slots:
            if sums[slot, 2] > 0:
                damped = sums[slot, 2] + 1.0
                total += (sums[slot, 0] ** 2 - sums[slot, 1]) / damped
                spread += 2 * (sums[slot, 2] ** 2 - sums[slot, 3]) / damped**2
                sums[slot, 0] = sums[slot, 1] = sums[slot, 2] = sums[slot, 3] = 0.0
        found[number, 0], found[number, 1] = total, np.sqrt(max(spread, 1e-9))

"""The difference, ratio or product of two numbers; and how well a column of numbers would split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.kernels import inner_kernel, kernel

Operator = Literal["-", "/", "*"]
OPERATORS = get_args(Operator)
# In a search, this stands for the left column by itself.
ALONE = len(OPERATORS)
# Past this, a result is a gap, as one over zero is.
LARGEST = 1e100
FLOOR = 1e-30
_N_BINS = 64


@dataclass(frozen=True)
class Formula:
    left: int
    right: int
    operator: Operator
    # Whether its columns count as at least `FLOOR`, which gives a ratio or product a direction.
    is_floored: bool = False
    n_categories = 0

    @property
    def sources(self) -> tuple[int, ...]:
        return self.left, self.right

    def describe(self, names: Sequence[str]) -> str:
        return f"{names[self.left]} {self.operator} {names[self.right]}"

    def direction(self, of_columns: Ints) -> int | None:
        """That keeps those of both its columns; None if none can."""
        left = of_columns[self.left]
        right = of_columns[self.right] * (1 if self.operator == "*" else -1)
        is_signed = self.operator != "-" and not self.is_floored
        return None if left * right < 0 or (is_signed and (left or right)) else int(left or right)

    def values(self, X: Matrix) -> Floats:
        step = {"-": np.subtract, "/": np.divide, "*": np.multiply}[self.operator]
        with np.errstate(all="ignore"):
            left, right = (X[:, at].astype(np.float64, copy=False) for at in self.sources)
            if self.is_floored:
                left, right = np.maximum(left, FLOOR), np.maximum(right, FLOOR)
            results = step(left, right)
        return np.where(np.abs(results) < LARGEST, results, np.nan)


@kernel
def best_intervals(
    columns: Floats, candidates: Ints, gradients: Floats, variances: Floats, found: Floats
) -> None:
    """For each left, right and operator: the highest χ² of the gradients in a range, and its ends.

    The first rows, which the caller draws by importance, give the bins' edges.
    """
    n_rows = columns.shape[1]
    values, places = np.empty(n_rows), np.empty(n_rows, dtype=np.uint64)
    edges, sums = np.empty(_N_BINS), np.empty((2, _N_BINS + 1))
    for number in range(len(candidates)):
        left = columns[candidates[number, 0]]
        right = columns[candidates[number, 1]]
        operator = candidates[number, 2]
        for row in range(n_rows):
            values[row], places[row] = _combined(left[row], right[row], operator), 0
        _place_edges(values, edges)
        step = _N_BINS // 2
        while step:  # One halving at a time for all the rows, so that none waits on its last load.
            for row in range(n_rows):
                passed = values[row] > edges[places[row] + np.uint64(step - 1)]
                places[row] += np.uint64(step) * np.uint64(passed)
            step //= 2
        for at in range(_N_BINS + 1):
            sums[0, at] = sums[1, at] = 0.0
        for row in range(n_rows):
            if abs(values[row]) < LARGEST:
                sums[0, places[row] + np.uint64(1)] += gradients[row]
                sums[1, places[row] + np.uint64(1)] += variances[row]
        _best_range(sums, edges, found[number])


@inner_kernel
def _combined(left: float, right: float, operator: int) -> float:
    """In the order of `OPERATORS`."""
    if operator == 0:
        return left - right
    if operator == 1:
        return left / right
    return left if operator == ALONE else left * right


@inner_kernel
def _place_edges(values: Floats, edges: Floats) -> None:
    for count in range(_N_BINS):
        is_edge = count < min(len(values), _N_BINS - 1) and abs(values[count]) < LARGEST
        value, at = values[count] if is_edge else np.inf, count
        while at and edges[at - 1] > value:
            edges[at] = edges[at - 1]
            at -= 1
        edges[at] = value


@inner_kernel
def _best_range(sums: Floats, edges: Floats, found: Floats) -> None:
    for at in range(_N_BINS):
        sums[0, at + 1] += sums[0, at]
        sums[1, at + 1] += sums[1, at]
    total, spread = sums[0, _N_BINS], sums[1, _N_BINS] + 1e-12
    found[0] = found[1] = found[2] = 0.0
    for low in range(_N_BINS):
        for high in range(low + 1, _N_BINS + 1):
            variance = sums[1, high] - sums[1, low]
            excess = sums[0, high] - sums[0, low] - total * variance / spread
            # One more unit of variance keeps a row or two from making a finding.
            variance = variance * (1 - variance / spread) + 1.0
            if excess * excess > found[0] * variance:
                found[0] = excess * excess / variance
                found[1], found[2] = edges[low - 1] if low else -np.inf, edges[high - 1]

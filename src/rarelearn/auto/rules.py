"""Decision rules: from calibrated probabilities to classes."""

from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.errors import require


@dataclass(frozen=True)
class Threshold:
    """The positive class at or above the cut-off; below it, the likeliest of the others."""

    positive: int
    cutoff: float

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        return _flag(probabilities, self.positive, probabilities[:, self.positive] >= self.cutoff)

    def check(self, n_classes: int, n_columns: int) -> None:
        require(0 <= self.positive < n_classes, "its positive class is not there")


@dataclass(frozen=True)
class Payoff:
    """The class with the highest expected payoff. The matrix is true class by predicted class."""

    matrix: Floats

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        return np.einsum("rt,tp->rp", probabilities, self.matrix).argmax(axis=1)

    def check(self, n_classes: int, n_columns: int) -> None:
        require(self.matrix.shape == (n_classes, n_classes), "its cost matrix is misshapen")


@dataclass(frozen=True)
class RowCosts:
    """Flag a row when that is expected to save more than the bar."""

    positive: int
    # For a miss, a false alarm and a true alert: the column that holds the cost, or -1.
    columns: Ints
    # The cost where there is no column, or a gap in it.
    amounts: Floats
    bar: float = 0.0

    def of_rows(self, X: Matrix) -> Floats:
        """The three costs, by rows."""
        costs = np.full((3, len(X)), np.nan)
        costs[self.columns >= 0] = X[:, self.columns[self.columns >= 0]].T
        return np.where(np.isnan(costs), self.amounts[:, None], costs)

    def gains(self, chances: Floats, X: Matrix) -> Floats:
        miss, false_alarm, review = self.of_rows(X)
        return chances * (miss - review) - (1 - chances) * false_alarm

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        gains = self.gains(probabilities[:, self.positive], X)
        return _flag(probabilities, self.positive, gains > self.bar)

    def check(self, n_classes: int, n_columns: int) -> None:
        shaped = self.columns.shape == self.amounts.shape == (3,) and 0 <= self.positive < n_classes
        inside = ((self.columns >= -1) & (self.columns < n_columns)).all()
        require(shaped and inside, "its costs are misshapen")


Rule = Threshold | Payoff | RowCosts


def _flag(probabilities: Floats, positive: int, flagged: Bools) -> Ints:
    if probabilities.shape[1] == 2:
        return np.where(flagged, positive, 1 - positive)
    others = np.where(np.arange(probabilities.shape[1]) == positive, -1.0, probabilities)
    return np.where(flagged, positive, others.argmax(axis=1))

"""Two-class metrics from weighted counts. Every method works on arrays of counts as well."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats


def ratio(top: Any, bottom: Any) -> Any:
    """Zero where there is nothing to divide by, as in scikit-learn."""
    return top / np.where(bottom > 0, bottom, np.inf)


@dataclass(frozen=True)
class Confusion:
    caught: Any
    false_alarms: Any
    missed: Any
    cleared: Any

    def recall(self) -> Any:
        return ratio(self.caught, self.caught + self.missed)

    def specificity(self) -> Any:
        return ratio(self.cleared, self.cleared + self.false_alarms)

    def precision(self) -> Any:
        return ratio(self.caught, self.caught + self.false_alarms)

    def f_score(self, beta: float = 1.0) -> Any:
        found = (1 + beta**2) * self.caught
        return ratio(found, found + beta**2 * self.missed + self.false_alarms)

    def g_mean(self) -> Any:
        return np.sqrt(self.recall() * self.specificity())


def confusion(y: Bools, flagged: Bools, weight: Floats) -> Confusion:
    positives, negatives = weight * y, weight * ~y
    caught, false_alarms = flagged @ positives, flagged @ negatives
    return Confusion(caught, false_alarms, positives.sum() - caught, negatives.sum() - false_alarms)


@dataclass(frozen=True)
class Ranking:
    """The weight of positives and negatives at each distinct score, highest first."""

    scores: Array
    positives: Floats
    negatives: Floats

    @staticmethod
    def of(y: Array, scores: Array, weight: Floats | None = None) -> "Ranking":
        """`y` may hold probabilities, which gives the ranking's expected counts."""
        order = np.argsort(scores)[::-1]
        ranked = scores[order]
        starts = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1]]))
        weights = np.ones(len(order)) if weight is None else weight[order]
        positives = weights * y[order]
        sums = (np.add.reduceat(part, starts) for part in (positives, weights - positives))
        return Ranking(ranked[starts], *sums)

    def confusions(self) -> Confusion:
        """At each score, with the rows at or above it flagged."""
        caught, false_alarms = self.positives.cumsum(), self.negatives.cumsum()
        return Confusion(caught, false_alarms, caught[-1] - caught, false_alarms[-1] - false_alarms)

    def average_precision(self) -> float:
        return float(ratio(self.confusions().precision() @ self.positives, self.positives.sum()))

    def roc_auc(self) -> float:
        above = self.positives.cumsum() - self.positives / 2
        return float(ratio(above @ self.negatives, self.positives.sum() * self.negatives.sum()))

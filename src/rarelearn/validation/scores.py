"""Every metric of a set of predictions, for any number of classes.

With two classes a metric is the positive class's. With more it is the mean over the classes that
occur, each against the rest, except that accuracy, MCC and Brier score have their usual forms and
G-mean is the geometric mean of the recalls.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.validation.metrics import Confusion, Ranking, ratio

METRIC_NAMES = {
    "average_precision": "Average precision",
    "roc_auc": "ROC AUC",
    "f1": "F1",
    "g_mean": "G-mean",
    "recall": "Recall",
    "specificity": "Specificity",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "mcc": "MCC",
    "brier": "Brier score",
}


@dataclass(frozen=True)
class Outcomes:
    """Rows that a model did not learn from: their classes, and what it said of them."""

    y: Ints
    probabilities: Floats
    weight: Floats
    # Rows of one unit, such as a customer, are not independent evidence.
    units: Ints
    positive: int

    def take(self, rows: Array) -> "Outcomes":
        names = ("y", "probabilities", "weight", "units")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @property
    def n_classes(self) -> int:
        return self.probabilities.shape[1]

    def scored_classes(self) -> list[int]:
        return [self.positive] if self.n_classes == 2 else np.unique(self.y).tolist()

    def ranking(self, label: int) -> Ranking:
        return Ranking.of(self.y == label, self.probabilities[:, label], self.weight)

    @cached_property
    def areas(self) -> Floats:
        """Average precision and ROC AUC, for each scored class."""
        rankings = map(self.ranking, self.scored_classes())
        return np.array([(ranking.average_precision(), ranking.roc_auc()) for ranking in rankings])

    def prevalence(self, label: int) -> float:
        return float(self.weight[self.y == label].sum() / self.weight.sum())

    def matrix(self, predicted: Ints) -> Floats:
        """Weight by true class, then predicted class."""
        k = self.n_classes
        return np.bincount(self.y * k + predicted, self.weight, k * k).reshape(k, k).astype(float)

    def squared_errors(self) -> Floats:
        errors = (self.probabilities - (self.y[:, None] == np.arange(self.n_classes))) ** 2
        return errors[:, self.positive] if self.n_classes == 2 else errors.sum(axis=1)

    def effective_count(self, rows: Array) -> float:
        """How many independent, equal rows these are worth (Kish's formula, over units)."""
        sums = np.bincount(self.units[rows], self.weight[rows])
        return float(ratio(sums.sum() ** 2, (sums**2).sum()))


def score_outcomes(outcomes: Outcomes, predicted: Ints | None) -> dict[str, float]:
    precision, area = outcomes.areas.mean(axis=0)
    scores = {
        "average_precision": precision,
        "roc_auc": area,
        "brier": np.average(outcomes.squared_errors(), weights=outcomes.weight),
    }
    if predicted is not None:
        scores |= score_matrix(outcomes.matrix(predicted), outcomes.scored_classes())
    return {name: float(scores[name]) for name in METRIC_NAMES if name in scores}


def score_matrix(matrix: Floats, scored: list[int]) -> dict[str, Any]:
    """The metrics of decisions. Leading axes of `matrix` are kept."""
    right, true, said = matrix.diagonal(0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    total = true.sum(-1)
    each = Confusion(right, said - right, true - right, total[..., None] - said - true + right)
    recalls = each.recall()[..., scored if len(scored) > 1 else slice(None)]
    spread = (total**2 - (said**2).sum(-1)) * (total**2 - (true**2).sum(-1))
    return {
        "f1": each.f_score()[..., scored].mean(-1),
        "g_mean": (recalls ** (1 / recalls.shape[-1])).prod(-1),
        "recall": each.recall()[..., scored].mean(-1),
        "specificity": each.specificity()[..., scored].mean(-1),
        "precision": each.precision()[..., scored].mean(-1),
        "accuracy": ratio(right.sum(-1), total),
        "balanced_accuracy": recalls.mean(-1),
        "mcc": ratio(right.sum(-1) * total - (said * true).sum(-1), np.sqrt(spread.clip(0))),
    }

"""A quick model, cross-validated inside the training rows. Its errors show what is missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rarelearn.features.derivation import Derivation
from rarelearn.runtime.arrays import Floats, Ints, sigmoid
from rarelearn.task import Scorer, Task
from rarelearn.validation.logistic import fit_logistic, log_losses

_MOST_ROWS, _MOST_CELLS = 24_000, 600_000


@dataclass(frozen=True)
class Errors:
    """Of each held-out row, by weight."""

    losses: Floats
    gradients: Floats
    # Of the gradient: midway between what the model expects and what it is.
    variances: Floats
    # Rows of one group are one piece of evidence.
    units: Ints

    def gain_over(self, other: "Errors") -> float:
        """In standard errors."""
        gains = np.bincount(self.units, other.losses - self.losses)
        return float(gains.sum() / np.sqrt(gains @ gains + 1e-12))

    def telling_rows(self, limit: int, rng: np.random.Generator) -> tuple[Ints, Floats, Floats]:
        """About `limit` rows, weightier first, with gradients and variances that stand for all."""
        sizes = np.sqrt(self.variances)
        chances = (
            np.minimum(1, sizes * (limit / sizes.sum()))
            if len(sizes) > limit
            else np.ones(len(sizes))
        )
        rows = np.flatnonzero(rng.random(len(sizes)) < chances)
        rows = rows[np.argsort(rng.exponential(size=len(rows)) * chances[rows] / sizes[rows])]
        gradients = self.gradients[rows] / chances[rows]
        return (
            rows,
            gradients,
            self.variances[rows] / chances[rows] + gradients**2 * (1 - chances[rows]),
        )


class Pilot:
    def __init__(self, task: Task, n_columns: int, fit: Callable[[Task], Scorer]) -> None:
        """About `n_columns` of the task's are tried at a time."""
        limit = int(np.clip(_MOST_CELLS // n_columns, 2000, _MOST_ROWS))
        rows, weight = task.with_unit_weights().thinning(limit, task.rng("pilot rows"))
        self._fit, self._task = fit, replace(task.take(rows), weight=weight)
        n_folds = 3 if len(rows) < _MOST_ROWS / 4 or task.splitter.time is not None else 2
        self._folds = self._task.splitter.folds(self._task.y, n_folds, task.seed)
        self._held = np.concatenate(
            [np.zeros(0, dtype=np.int64), *(test for _, test in self._folds)]
        )
        groups = self._task.splitter.groups
        self._units = self._held if groups is None else groups[self._held]
        # The held-out rows, fold after fold.
        self.X, self.y = self._task.X[self._held], self._task.y[self._held]

    @property
    def loss_of_guessing(self) -> float:
        logits = np.full(len(self.y), self._task.log_odds())
        return float(self._task.weights()[self._held] @ log_losses(logits, self.y))

    def errors(self, derivation: Derivation) -> Errors:
        task = self._task
        wide = derivation.applied(task)
        scores = np.concatenate(
            [
                self._fit(wide.take(train)).score(wide.X[test], task.n_threads)
                for train, test in self._folds
            ]
        )
        weight, design = task.weights()[self._held], np.array([scores, np.ones(len(scores))])
        logits = (
            fit_logistic(design, self.y, weight, np.array([1.0, 1e-3]), np.array([1.0, 0.0]))
            @ design
        )
        chances = sigmoid(logits)
        gradients = weight * (self.y - chances)
        variances = (weight * chances * (1 - chances) + gradients**2) / 2 + 1e-12
        return Errors(weight * log_losses(logits, self.y), gradients, variances, self._units)

"""95% intervals. They stay honest with a few dozen rare rows, where a bootstrap is too narrow."""

from typing import NamedTuple

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.validation.scores import Outcomes, score_matrix, score_outcomes

_Z = 1.959964
_DRAWS, _DRAWN_CELLS = 4000, 2_000_000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def estimate_outcomes(outcomes: Outcomes, predicted: Ints | None) -> dict[str, Estimate]:
    values = score_outcomes(outcomes, predicted)
    bounds = _ranking_bounds(outcomes) | {"brier": _brier_bounds(outcomes, values["brier"])}
    if predicted is not None:
        bounds |= _decision_bounds(outcomes, predicted)
    return {
        name: Estimate(
            value, min(value, float(bounds[name][0])), max(value, float(bounds[name][1]))
        )
        for name, value in values.items()
    }


def estimate_precision(outcomes: Outcomes, label: int) -> Estimate:
    """One class's average precision."""
    value = float(outcomes.ranking(label).average_precision())
    return _share(value, outcomes.effective_count(outcomes.y == label))


def estimate_alerts(outcomes: Outcomes, predicted: Ints) -> Estimate:
    flagged = predicted == outcomes.positive
    share = float(np.average(flagged, weights=outcomes.weight))
    # Of thinned rows, the flagged ones are all there.
    count = outcomes.effective_count(flagged) / share if share else len(predicted)
    return _share(share, count)


def estimate_implied(outcomes: Outcomes, predicted: Ints) -> dict[str, Estimate]:
    """What the labels would show, if the probabilities are true. No label is looked at."""
    flagged, weight = predicted == outcomes.positive, outcomes.weight
    expected = weight * outcomes.probabilities[:, outcomes.positive]
    caught, total = float(expected[flagged].sum()), float(expected.sum())
    n_rows, prevalence = outcomes.effective_count(weight > 0), total / weight.sum()
    found = {"prevalence": _share(prevalence, n_rows)}
    if flagged.any():
        found["precision"] = _share(
            caught / weight[flagged].sum(), outcomes.effective_count(flagged)
        )
    return found | {"recall": _share(caught / (total or 1), n_rows * prevalence)}


def estimate_total(outcomes: Outcomes, values: Floats) -> Estimate:
    """A weighted sum, by the normal approximation over units."""
    total = float(outcomes.weight @ values)
    pulls = np.bincount(outcomes.units, outcomes.weight * (values - total / outcomes.weight.sum()))
    margin = _Z * float(np.sqrt(pulls @ pulls))
    return Estimate(total, total - margin, total + margin)


def _share(value: float, count: float) -> Estimate:
    low, high = wilson(value, count).tolist()
    return Estimate(float(value), min(low, float(value)), max(high, float(value)))


def wilson(share: Floats | float, count: Floats | float, z: float = _Z) -> Floats:
    """Wilson's bounds on a share of `count` trials."""
    count = np.maximum(count, 1e-9)
    spread = z * np.sqrt(np.maximum(share * (1 - share), 0) / count + (z / (2 * count)) ** 2)
    middle = share + z**2 / (2 * count)
    return (np.array([middle - spread, middle + spread]) / (1 + z**2 / count)).clip(0, 1)


def _ranking_bounds(outcomes: Outcomes) -> dict[str, Floats]:
    precisions, areas = [], []
    for label, (precision, area) in zip(outcomes.scored_classes(), outcomes.areas, strict=True):
        inside = outcomes.y == label
        n_positive, n_negative = outcomes.effective_count(inside), outcomes.effective_count(~inside)
        # AP is a mean of shares over the positives (Boyd, Eng and Page 2013).
        precisions.append(wilson(precision, n_positive))
        # AUC varies at most as a share of the smaller class does, and typically half as much.
        areas.append(wilson(area, 1.5 * min(n_positive, n_negative)))
    return {"average_precision": np.mean(precisions, axis=0), "roc_auc": np.mean(areas, axis=0)}


def _brier_bounds(outcomes: Outcomes, value: float) -> Floats:
    """On the log scale, since a few large errors carry the mean."""
    pulls = np.bincount(outcomes.units, outcomes.weight * (outcomes.squared_errors() - value))
    error = np.sqrt((pulls**2).sum()) / outcomes.weight.sum()
    factor = np.exp(min(_Z * error / value, 50)) if value else 1.0
    return np.array([value / factor, min(value * factor, 1.0 if outcomes.n_classes == 2 else 2.0)])


def _decision_bounds(outcomes: Outcomes, predicted: Ints) -> dict[str, Floats]:
    """Draws of the confusion matrix from its posterior under Jeffreys' prior."""
    k, matrix = outcomes.n_classes, outcomes.matrix(predicted)
    cells = outcomes.y * k + predicted
    pairs, pair_of = np.unique(outcomes.units * k * k + cells, return_inverse=True)
    squares = np.bincount(pairs % (k * k), np.bincount(pair_of, outcomes.weight) ** 2, k * k)
    # What one independent row of a cell weighs; an empty cell borrows from the lightest rows.
    lightest = np.median(outcomes.weight[outcomes.weight <= np.median(outcomes.weight)])
    quantum = np.where(matrix > 0, squares.reshape(k, k) / matrix.clip(1e-300), lightest or 1.0)
    shape = (max(20, min(_DRAWS, _DRAWN_CELLS // k**2)), k, k)
    prior = np.where(np.eye(k), 0.5, 0.5 / (k - 1))
    draws = np.random.default_rng(0).gamma(matrix / quantum + prior, quantum, shape)
    scores = score_matrix(draws, outcomes.scored_classes())
    return {name: np.quantile(values, [0.025, 0.975]) for name, values in scores.items()}

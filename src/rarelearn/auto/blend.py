"""One task's members, weighted and calibrated on their out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from rarelearn.features.derivation import Derivation
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.task import Scorer
from rarelearn.validation.logistic import fit_logistic

# Towards equal weights: decisive with 20 rare rows, negligible with 2,000.
_WEIGHT_PENALTY = 3.0
# Towards a straight line, which is Platt's calibration.
_BEND_PENALTY = 30.0
_RARE_ROWS_PER_BEND, _MAX_BENDS = 150, 6
# Floors that keep the ranking, however little the held-out rows think of it.
_LEAST_WEIGHT, _LEAST_SLOPE = 0.01, 0.1
_FAR = 1e3


@dataclass(frozen=True)
class Mix:
    """A weighted sum of scores, passed through a rising piecewise-linear curve."""

    weights: Floats
    intercept: float
    # The curve has one slope between each two knots.
    knots: Floats
    slopes: Floats
    offset: float

    def apply(self, scores: Floats) -> Floats:
        """`scores` is members by rows."""
        ramps = _ramps(_weighted_sum(self.weights, scores) + self.intercept, self.knots)
        return _weighted_sum(self.slopes, ramps) + self.offset


@dataclass(frozen=True)
class Blend:
    """Members of no weight are left out."""

    derivation: Derivation
    members: tuple[Scorer, ...]
    mix: Mix

    def score(self, X: Matrix, n_threads: int) -> Floats:
        X = self.derivation.transform(X, n_threads)
        return self.mix.apply(np.array([member.score(X, n_threads) for member in self.members]))

    def check(self, n_categories: Ints) -> None:
        weights, knots, slopes = self.mix.weights, self.mix.knots, self.mix.slopes
        require(self.members and weights.shape == (len(self.members),), "its blend is misshapen")
        shaped = slopes.ndim == 1 and slopes.size and knots.shape == (slopes.size + 1,)
        require(shaped and is_moderate(weights, knots, slopes), "its curve is misshapen")
        self.derivation.check(n_categories)
        for member in self.members:
            member.check(self.derivation.n_categories(n_categories))


def fit_mix(scores: Floats, y: Bools, weight: Floats) -> Mix:
    n_members, straight = len(scores), np.array([-_FAR, _FAR])
    equal = np.full(n_members, 1 / n_members)
    n_rare = int(np.count_nonzero(y))
    if n_rare in (0, len(y)):  # A class too small to hold out.
        return Mix(equal, 0.0, straight, np.ones(1), 0.0)
    weights, intercept = _fit_floored(scores, y, weight, equal, _WEIGHT_PENALTY, 0.0)
    if weights.sum() < _LEAST_WEIGHT:
        weights, intercept = _fit_floored(scores, y, weight, equal, _WEIGHT_PENALTY, _LEAST_WEIGHT)
    n_bends = min(_MAX_BENDS, n_rare // _RARE_ROWS_PER_BEND)
    if not n_bends:
        return Mix(weights, intercept, straight, np.ones(1), 0.0)
    logits = _weighted_sum(weights, scores) + intercept
    bends = np.quantile(logits[y], np.linspace(0, 1, n_bends + 2)[1:-1])
    knots = np.unique(np.r_[straight, bends.clip(*straight)])
    ones = np.ones(len(knots) - 1)
    slopes, offset = _fit_floored(
        _ramps(logits, knots), y, weight, ones, _BEND_PENALTY, _LEAST_SLOPE
    )
    return Mix(weights, intercept, knots, slopes, offset)


def _weighted_sum(weights: Floats, rows: Floats) -> Floats:
    # Not a matrix product, whose rounding would depend on the batch.
    return sum(
        (weight * row for weight, row in zip(weights, rows, strict=True)), np.zeros(rows.shape[1])
    )


def _ramps(logits: Floats, knots: Floats) -> Floats:
    return logits.clip(knots[:-1, None], knots[1:, None])


def _fit_floored(
    features: Floats, y: Bools, weight: Floats, centre: Floats, penalty: float, floor: float
) -> tuple[Floats, float]:
    """Logistic regression towards `centre`, pinning in turn what falls below `floor`."""
    means = features.mean(axis=1)
    design = np.vstack([features - means[:, None], np.ones(len(y))])
    penalties, centres = np.r_[np.full(len(centre), penalty), 1e-3], np.r_[centre, centre @ means]
    pinned = np.zeros(len(centre), dtype=bool)
    while True:
        fitted = fit_logistic(design, y, weight, penalties, centres)
        coefficients = np.where(pinned, floor, fitted[:-1])
        lowest = coefficients.argmin()
        if coefficients[lowest] >= floor:
            return coefficients, float(fitted[-1] - coefficients @ means)
        pinned[lowest], penalties[lowest], centres[lowest] = True, 1e12, floor

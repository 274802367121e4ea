"""One task's members, weighted and calibrated on their out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from rarelearn.auto.screen import AFFORDABLE_LOSS, Screen, expected_loss, fit_screen
from rarelearn.features.derivation import Derivation
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import map_blocks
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
_BLOCK_CELLS, _FEWEST_BLOCK_ROWS = 1 << 18, 4096


@dataclass(frozen=True)
class Thrift:
    """What may be given up to make scoring cheap."""

    # Members that must earn their cost, the dearest first.
    dispensable: tuple[int, ...] = ()
    may_screen: bool = False


@dataclass(frozen=True)
class Mix:
    """A weighted sum of scores, passed through a rising piecewise-linear curve."""

    weights: Floats
    intercept: float
    # The curve has one slope between each two knots.
    knots: Floats
    slopes: Floats
    offset: float
    screen: Screen | None = None

    def apply(self, scores: Floats) -> Floats:
        """`scores` is members by rows."""
        logits = _weighted_sum(self.weights, scores) + self.intercept
        ramps = _ramps(self.screen.apply(scores[0], logits) if self.screen else logits, self.knots)
        return _weighted_sum(self.slopes, ramps) + self.offset


@dataclass(frozen=True)
class Blend:
    """Members of no weight are left out."""

    derivation: Derivation
    members: tuple[Scorer, ...]
    mix: Mix

    def score(self, X: Matrix, n_threads: int) -> Floats:
        """A large batch goes in blocks, so that its derived columns stay in cache."""
        block_rows = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // self.derivation.width)
        if len(X) < 2 * block_rows:
            return self._score(X, n_threads)
        blocks = map_blocks(
            lambda *rows: self._score(X[slice(*rows)], 1), len(X), block_rows, n_threads
        )
        return np.concatenate(blocks)

    def _score(self, X: Matrix, n_threads: int) -> Floats:
        X = self.derivation.transform(X, n_threads)
        scores = np.zeros((len(self.members), len(X)))
        scores[0] = self.members[0].score(X, n_threads)
        rows = np.flatnonzero(scores[0] > self.mix.screen.low) if self.mix.screen else slice(None)
        if len(doubtful := X[rows]):
            for at, member in enumerate(self.members[1:], 1):
                scores[at, rows] = member.score(doubtful, n_threads)
        return self.mix.apply(scores)

    def check(self, n_categories: Ints) -> None:
        weights, knots, slopes = self.mix.weights, self.mix.knots, self.mix.slopes
        require(self.members and weights.shape == (len(self.members),), "its blend is misshapen")
        shaped = slopes.ndim == 1 and slopes.size and knots.shape == (slopes.size + 1,)
        require(shaped and is_moderate(weights, knots, slopes), "its curve is misshapen")
        screen = self.mix.screen
        require(screen is None or screen.high - screen.low > 1e-3, "its screen is misshapen")
        self.derivation.check(n_categories)
        for member in self.members:
            member.check(self.derivation.n_categories(n_categories))


def fit_mix(scores: Floats, y: Bools, weight: Floats, thrift: Thrift) -> Mix:
    if y.all() or not y.any():  # A class too small to hold out.
        return Mix(np.full(len(scores), 1 / len(scores)), 0.0, *_straight())
    weights, intercept = _fit_weights(scores, y, weight, np.arange(len(scores)))
    logits = _weighted_sum(weights, scores) + intercept
    for member in thrift.dispensable:
        others = np.setdiff1d(np.flatnonzero(weights), member)
        if weights[member] and len(others):
            fewer = _fit_weights(scores, y, weight, others)
            cheaper = _weighted_sum(fewer[0], scores) + fewer[1]
            if expected_loss(logits, cheaper, weight) <= AFFORDABLE_LOSS:
                (weights, intercept), logits = fewer, cheaper
    screen = None
    if thrift.may_screen and weights[0] and weights[1:].any():
        screen = fit_screen(scores[0], logits, weight)
        logits = screen.apply(scores[0], logits) if screen else logits
    return Mix(weights, intercept, *_fit_curve(logits, y, weight), screen)


def _fit_weights(scores: Floats, y: Bools, weight: Floats, members: Ints) -> tuple[Floats, float]:
    """The other members get no weight."""
    given = scores[members], y, weight, np.full(len(members), 1 / len(members)), _WEIGHT_PENALTY
    found, intercept = _fit_floored(*given, 0.0)
    if found.sum() < _LEAST_WEIGHT:
        found, intercept = _fit_floored(*given, _LEAST_WEIGHT)
    weights = np.zeros(len(scores))
    weights[members] = found
    return weights, intercept


def _straight() -> tuple[Floats, Floats, float]:
    return np.array([-_FAR, _FAR]), np.ones(1), 0.0


def _fit_curve(logits: Floats, y: Bools, weight: Floats) -> tuple[Floats, Floats, float]:
    """Its knots, slopes and offset."""
    n_bends = min(_MAX_BENDS, int(np.count_nonzero(y)) // _RARE_ROWS_PER_BEND)
    if not n_bends:
        return _straight()
    bends = np.quantile(logits[y], np.linspace(0, 1, n_bends + 2)[1:-1])
    knots = np.unique(np.r_[-_FAR, bends.clip(-_FAR, _FAR), _FAR])
    ramps, ones = _ramps(logits, knots), np.ones(len(knots) - 1)
    return knots, *_fit_floored(ramps, y, weight, ones, _BEND_PENALTY, _LEAST_SLOPE)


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

"""Most rows of a large table are plainly common, and the first member alone can say so."""

from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Floats, sigmoid
from rarelearn.validation.logistic import fit_logistic
from rarelearn.validation.metrics import Ranking

# The shares of the rows that the other members might be spared, the largest first.
_SPARED_SHARES = (0.97, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.7, 0.6)
# In the first member's log-odds. It keeps the score continuous, so rounding moves it little.
_FADE = 0.5
# Of average precision, for sparing rows and for each member that is left out.
AFFORDABLE_LOSS = 0.0005


@dataclass(frozen=True)
class Screen:
    """Up to `low` in the first member's score, a line of that score stands in for the blend."""

    low: float
    high: float
    slope: float
    intercept: float

    def apply(self, first: Floats, blended: Floats) -> Floats:
        line = self.slope * first + self.intercept
        return line + ((first - self.low) / (self.high - self.low)).clip(0, 1) * (blended - line)


def expected_loss(logits: Floats, cheaper: Floats, weight: Floats) -> float:
    """Of average precision, if `logits` are the truth. Labels would drown so little in noise."""
    full, cheap = (Ranking.of(sigmoid(logits), one, weight) for one in (logits, cheaper))
    return full.average_precision() - cheap.average_precision()


def fit_screen(first: Floats, blended: Floats, weight: Floats) -> Screen | None:
    """The one that spares most rows at an affordable loss, if any does."""
    for low in np.quantile(first, _SPARED_SHARES, weights=weight, method="inverted_cdf").tolist():
        below = first < low + _FADE
        design = np.array([first[below], np.ones(np.count_nonzero(below))])
        chances, identity = sigmoid(blended[below]), np.array([1.0, 0.0])
        slope, intercept = fit_logistic(design, chances, weight[below], np.ones(2), identity)
        screen = Screen(low, low + _FADE, float(slope), float(intercept))
        loss = expected_loss(blended, screen.apply(first, blended), weight)
        if slope > 0 and loss <= AFFORDABLE_LOSS:
            return screen
    return None

"""The numbers behind the page's charts, thinned so that its size ignores the table's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.report.sheets import Money, percent
from rarelearn.runtime.arrays import Floats
from rarelearn.validation.intervals import wilson
from rarelearn.validation.metrics import Ranking
from rarelearn.validation.scores import Outcomes

_POINTS = 300
_CALIBRATION_BINS = 8


@dataclass(frozen=True)
class Trend:
    """One figure along some periods or values, or across some segments. NaN where it has none."""

    title: str
    labels: list[str]
    values: Floats
    is_ordered: bool
    # The 95% interval's two ends, and the figure that the fit promised.
    bounds: tuple[Floats, ...] = ()
    promised: float = np.nan
    is_share: bool = True

    def layout(self) -> dict[str, Any]:
        """Each figure as a place from 0 to 1 on an axis with round ends."""
        low, high = self.bounds or (self.values, self.values)
        known = np.nan_to_num([0, *low, *high, self.promised])
        size = max(np.ptp(known), 1e-9) / 4
        sizes = 10 ** np.floor(np.log10(size)) * np.array([1, 2, 2.5, 5, 10])
        step = sizes[sizes >= size * (1 - 1e-9)][0]
        ticks = step * np.arange(
            np.floor(known.min() / step), max(np.ceil(known.max() / step - 1e-9), 1) + 1
        )

        def place(value: float) -> float:
            return round(float((value - ticks[0]) / np.ptp(ticks)), 4)

        def spell(value: float) -> str:
            return percent(value) if self.is_share else str(Money(value))

        rows = enumerate(zip(self.labels, self.values, low, high, strict=True))
        return {
            "ticks": [(place(tick), spell(tick)) for tick in ticks],
            "promised": None if np.isnan(self.promised) else place(self.promised),
            "points": [
                {"label": label, "text": spell(value), "at": (at + 0.5) / len(self.labels)}
                | dict(zip(("value", "low", "high"), map(place, (value, *ends)), strict=True))
                for at, (label, value, *ends) in rows
                if not np.isnan(value)
            ],
        }


def cutoff_steps(outcomes: Outcomes, cutoff: float | None, prices: Floats | None) -> dict[str, Any]:
    """The slider's stops, lowest cut-off first, with the weight of flagged rows at each."""
    ranking = outcomes.ranking(outcomes.positive)
    found = ranking.confusions()
    caught, alarms = np.r_[0, found.caught], np.r_[0, found.false_alarms]
    # Even steps in recall and in the log of false alarms, so that no stretch of a curve is coarse.
    by_recall = np.searchsorted(found.caught, np.linspace(0, caught[-1], _POINTS))
    by_alarms = np.searchsorted(
        np.log1p(found.false_alarms), np.linspace(0, np.log1p(alarms[-1]), _POINTS)
    )
    places = np.r_[by_recall, by_alarms, len(ranking.scores)].clip(max=len(ranking.scores) - 1)
    own = 0.5 if cutoff is None else cutoff
    cutoffs = np.unique(np.r_[ranking.scores[places], own])
    n_flagged = np.searchsorted(-ranking.scores, -cutoffs, side="right")
    money = {}
    if prices is not None:
        flagged, passed = prices[:, outcomes.positive], prices[:, 1 - outcomes.positive]
        chances = outcomes.probabilities[:, outcomes.positive]
        saved = Ranking.of(passed - flagged, chances, outcomes.weight).positives.cumsum()
        money = {
            "unaided": outcomes.weight @ passed,
            "saved": np.r_[0, saved][n_flagged].round(2).tolist(),
        }
    return money | {
        "cutoffs": [float(f"{value:.4g}") for value in cutoffs],
        "caught": caught[n_flagged].round(4).tolist(),
        "alarms": alarms[n_flagged].round(4).tolist(),
        "positives": round(caught[-1], 4),
        "negatives": round(alarms[-1], 4),
        "start": int(np.searchsorted(cutoffs, own)),
    }


def calibration_points(outcomes: Outcomes) -> list[dict[str, float]]:
    """Bins that each expect as many positives, so that the rare class is what they resolve."""
    chances = outcomes.probabilities[:, outcomes.positive]
    order = np.argsort(chances)
    expected = (chances * outcomes.weight)[order].cumsum()
    is_positive = outcomes.y == outcomes.positive
    n_bins = int(np.clip(np.count_nonzero(is_positive) // 8, 2, _CALIBRATION_BINS))
    edges = chances[order][np.searchsorted(expected, expected[-1] * np.arange(1, n_bins) / n_bins)]
    bins = np.searchsorted(edges, chances)
    points = []
    for number in np.unique(bins):
        rows = bins == number
        said, seen = np.average([chances[rows], is_positive[rows]], 1, outcomes.weight[rows])
        low, high = wilson(seen, outcomes.effective_count(rows))
        points.append({"said": said, "seen": seen, "low": low, "high": high})
    return points

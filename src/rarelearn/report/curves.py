"""The numbers behind the page's charts, thinned so that its size ignores the table's."""

from typing import Any

import numpy as np

from rarelearn.validation.intervals import wilson
from rarelearn.validation.scores import Outcomes

_POINTS = 300
_CALIBRATION_BINS = 8


def cutoff_steps(outcomes: Outcomes, cutoff: float | None) -> dict[str, Any]:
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
    return {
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

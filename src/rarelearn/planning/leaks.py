"""Columns that all but give the label away. Only the user knows if they are known in time."""

import numpy as np

from rarelearn.planning.sample import Sample, some
from rarelearn.runtime.arrays import Bools, Floats
from rarelearn.trees.categories import slots_of
from rarelearn.validation.metrics import Ranking

_LEAK_AUC, _FEWEST_RARE_ROWS, _ROWS_EACH = 0.98, 10, 1000


def find_leaks(sample: Sample, columns: list[int], positive: int) -> dict[int, float]:
    """Each with the ROC AUC that it reaches alone."""
    rare = some(sample.class_rows[positive], _ROWS_EACH)
    if len(rare) < _FEWEST_RARE_ROWS:
        return {}
    rows = np.r_[rare, some(np.flatnonzero(sample.y != positive), 2 * _ROWS_EACH)]
    values, y = sample.X[rows].T, np.arange(len(rows)) < len(rare)
    areas = {at: _lone_auc(values[at], y, sample.is_category[at]) for at in columns}
    return {at: area for at, area in areas.items() if area >= _LEAK_AUC}


def _lone_auc(values: Floats, y: Bools, is_category: bool) -> float:
    if is_category:
        # Each half of the rows is scored by the other half's rates.
        slots, half = slots_of(values), np.arange(len(y)) % 2
        size = 2 * slots.max() + 2
        rare, seen = (np.bincount(2 * slots + half, weights, size) for weights in (y, None))
        rates = (rare + y.mean()) / (seen + 1)
        return float(Ranking.of(y, rates[2 * slots + 1 - half]).roc_auc())
    fills = (-np.inf, np.inf) if np.isnan(values).any() else (0,)
    areas = [Ranking.of(y, np.where(np.isnan(values), fill, values)).roc_auc() for fill in fills]
    return float(max(max(area, 1 - area) for area in areas))

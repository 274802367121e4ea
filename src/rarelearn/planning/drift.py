"""Whether what makes a row rare turns with time, so that old rows mislead."""

import numpy as np

from rarelearn.planning.sample import Sample, present, ranks_of
from rarelearn.runtime.arrays import Floats
from rarelearn.validation.metrics import Ranking

_STRETCHES, _FEWEST_RARE_EACH = 6, 15
# The gain in ROC AUC that counts, and how many standard errors it must be.
_LEAST_GAIN, _LEAST_ERRORS = 0.05, 2.5
# Weights halve over the time that holds this share of the rare rows, or else this many.
_HALF_LIFE_SHARE, _HALF_LIFE_ROWS = 0.1, 30


def turns_along(sample: Sample, time: Floats, columns: list[int]) -> bool:
    """Whether a simple score from the last stretch alone clearly beats one from all before it."""
    numbers = [at for at in columns if sample.kind(at) in ("number", "boolean")]
    sides = np.argsort(sample.sizes, kind="stable")[[0, -1]]
    rare_times, common_times = (time[sample.drawn[label]] for label in sides)
    if not numbers or len(present(rare_times)) < _STRETCHES * _FEWEST_RARE_EACH:
        return False
    edges = np.nanquantile(rare_times, np.arange(1, _STRETCHES) / _STRETCHES)
    stretch = np.digitize(np.r_[rare_times, common_times], edges)
    is_rare = np.arange(len(stretch)) < len(rare_times)
    if not np.bincount(2 * stretch + is_rare, minlength=2 * _STRETCHES).all():
        return False
    ranks = ranks_of(np.hstack([sample.values[label][numbers] for label in sides])).astype(float)
    leads = [
        ranks[:, (stretch == k) & is_rare].mean(axis=1)
        - ranks[:, (stretch == k) & ~is_rare].mean(axis=1)
        for k in range(_STRETCHES)
    ]

    def area(lead: Floats, k: int) -> float:
        inside = stretch == k
        return Ranking.of(is_rare[inside], lead @ ranks[:, inside]).roc_auc()

    gain = np.mean(
        [area(leads[k - 1], k) - area(np.mean(leads[:k], axis=0), k) for k in range(2, _STRETCHES)]
    )
    error = np.sqrt(1 / 12 / np.count_nonzero(is_rare & (stretch >= 2)))
    return bool(gain > max(_LEAST_GAIN, _LEAST_ERRORS * error))


def half_life(sample: Sample, time: Floats) -> float:
    times = present(time[sample.class_rows[sample.sizes.argmin()]])
    span = np.ptp(np.quantile(times, [0.05, 0.95])) / 0.9
    return float(span * max(_HALF_LIFE_SHARE, _HALF_LIFE_ROWS / len(times)))

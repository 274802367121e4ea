"""The bar that keeps alerts within a share of the rows, or within a count for each period."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from rarelearn.auto.goals import Capacity
from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.errors import require
from rarelearn.validation.metrics import Ranking

# A period's count is kept this many standard deviations under the cap: some 9 periods in 10.
_MARGIN = 1.25
_FEWEST_PERIODS = 5


@dataclass(frozen=True)
class Arrivals:
    """When the held-out rows came, and how many of the table's rows each stands for."""

    times: Floats
    counts: Floats
    in_seconds: bool

    def take(self, rows: Array) -> "Arrivals":
        return (
            Arrivals(self.times[rows], self.counts[rows], self.in_seconds)
            if len(self.times)
            else self
        )


def check_period(capacity: Capacity, has_time: bool, in_seconds: bool) -> None:
    require(
        has_time or not capacity.period,
        "Alerts for each period need a time, and none was found. Name it as time or --time, or "
        "give a share, as in alerts<=1%.",
    )
    require(
        in_seconds or not capacity.in_seconds,
        "The time is a plain number, so give the period in its units, as in alerts<=100/24.",
    )


def meet_capacity(
    capacity: Capacity, scores: Floats, weight: Floats, arrivals: Arrivals
) -> tuple[float, str]:
    """The least score to flag, and how the capacity is left unused, or "" if it is not.

    Rows of one score are flagged together or not at all, as a row's fate is its own.
    """
    check_period(capacity, len(arrivals.times) > 0, arrivals.in_seconds)
    ranking = Ranking.of(np.ones(len(scores)), scores, weight)
    bars, flagged = ranking.scores, np.r_[0, ranking.positives.cumsum() / weight.sum()]
    share = capacity.limit
    if capacity.period:
        share = weight[scores >= _least_within(capacity, scores, arrivals)].sum() / weight.sum()
    n_within = np.count_nonzero(flagged[1:] <= share * (1 + 1e-9))
    if n_within == len(bars):
        return min(0.0, float(bars[-1])), ""
    # Midway, so that rounding in another runtime cannot move a tie across the cut-off.
    bar = float(np.r_[bars[0] + 2e-6 * abs(bars[0]), bars][n_within : n_within + 2].mean())
    tied = flagged[n_within + 1] - flagged[n_within]
    is_used = 2 * flagged[n_within] >= (flagged[n_within + 1] if capacity.period else share)
    if is_used or tied * len(scores) < 10:
        return bar, ""
    return bar, (
        f"Only {flagged[n_within]:.1%} of the rows are flagged: the next {tied:.1%} share one "
        "score, and would take the alerts past their limit."
    )


def _least_within(capacity: Capacity, scores: Floats, arrivals: Arrivals) -> float:
    """The least score at which a busy period's alerts stay within the limit."""
    since = (arrivals.times - arrivals.times.min()) / capacity.period
    length = max(since.max(), 1e-9)
    n_whole = int(length)

    def is_within(bar: float) -> bool:
        flagged = scores >= bar
        mean = arrivals.counts[flagged].sum() / length
        # At least as uneven as chance makes them.
        variance = mean
        if n_whole >= _FEWEST_PERIODS:
            whole = flagged & (since < n_whole)
            periods = np.unique(since[whole].astype(np.int64), return_inverse=True)[1]
            counts = np.bincount(periods, arrivals.counts[whole])
            variance = max(mean, counts @ counts / n_whole - (counts.sum() / n_whole) ** 2)
        return bool(mean + _MARGIN * np.sqrt(variance) <= capacity.limit)

    bars = np.r_[np.unique(scores), np.inf]
    return float(bars[bisect_left(bars, True, key=is_within)])

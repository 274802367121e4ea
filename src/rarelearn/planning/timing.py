"""The column that says when each row happened."""

from dataclasses import dataclass

import numpy as np

from rarelearn.planning.drift import turns_along
from rarelearn.planning.names import suggests
from rarelearn.planning.sample import Sample, are_whole, distinct, present, some
from rarelearn.runtime.arrays import Array, Floats

_MOST_GAPS = 0.2
_FEWEST_DATES, _FEWEST_STEPS = 5, 10
# Events seldom span so long, and birthdays seldom less.
_LIFETIME = 40 * 365.25 * 86_400
# Seconds since 1970, from 2000 to 2040.
_EPOCH_RANGE = (9.4e8, 2.21e9)
_EVENLY_FILLED = "is in order and evenly filled, as a time is"


@dataclass(frozen=True)
class Clock:
    at: int
    evidence: str

    @property
    def is_doubtful(self) -> bool:
        """The numbers of customers in a table that is sorted by them look just the same."""
        return self.evidence == _EVENLY_FILLED


def find_clocks(sample: Sample, columns: list[int], ids: set[int]) -> list[Clock]:
    """The likeliest first. Of several dates, the event's is the one that the others precede."""
    clocks = [Clock(at, why) for at in columns if (why := _evidence(sample, at, at in ids))]
    if len(clocks) < 2:
        return clocks
    times = sample.X[some(np.arange(len(sample.y)), 5000)][:, [clock.at for clock in clocks]]
    is_date = np.array([sample.kind(clock.at) == "date" for clock in clocks])
    latest = np.fmax.reduce(np.where(is_date, times, np.nan), axis=1)
    counts = [len(distinct(values)) for values in times.T]

    def likelihood(number: int) -> tuple[float, ...]:
        values = present(times[:, number])
        # A due date follows the event, but trails off at its end, or is coarser and out of order.
        orders_rows = is_sorted(values) and counts[number] >= max(
            np.compress(is_date, counts), default=0
        )
        precedes = (times[:, number] >= latest).mean()
        is_sure = not clocks[number].is_doubtful
        return (
            is_date[number],
            is_sure,
            _ends_abruptly(values),
            orders_rows,
            precedes,
            counts[number],
        )

    return [clocks[number] for number in sorted(range(len(clocks)), key=likelihood, reverse=True)]


def _evidence(sample: Sample, at: int, is_id: bool) -> str:
    kind, name = sample.kind(at), sample.schema.names[at]
    if kind not in ("date", "number"):
        return ""
    largest = present(sample.values[sample.sizes.argmax()][at])
    is_epoch = kind == "number" and len(largest) > 0 and _is_epoch(largest)
    if not (kind == "date" or is_epoch or is_sorted(largest)):
        return ""
    if any(np.isnan(values[at]).mean() > _MOST_GAPS for values in sample.values):
        return ""
    values = present(sample.X[:, at])
    in_order, n_values = is_sorted(values), len(distinct(largest))
    if n_values < _FEWEST_DATES:
        return ""
    if kind == "date":
        is_birth = suggests(name, "birth") or (
            not in_order and np.ptp(np.quantile(values, [0.01, 0.99])) > _LIFETIME
        )
        return "" if is_birth else "holds dates"
    if is_epoch:
        return "holds dates, written as numbers"
    if in_order and suggests(name, "time"):
        return "is in order, and is named like a time"
    if not (in_order and n_values >= _FEWEST_STEPS and _ends_abruptly(largest)):
        return ""
    # A measurement that the table was sorted by would thin out towards its largest values.
    if not is_id or np.ptp(values) > 10 * len(values):
        return _EVENLY_FILLED
    others = [other for other in range(sample.X.shape[1]) if other != at]
    turns = turns_along(sample, sample.X[:, at], others)
    return "is in order, and what makes a row rare turns along it" if turns else ""


def is_sorted(values: Array) -> bool:
    """Either way, but for a few slips."""
    for part in (values[:200], values):
        steps = np.diff(part)
        if min((steps < 0).sum(), (steps > 0).sum()) > 0.002 * len(values):
            return False
    return len(values) > 2


def is_spread_evenly(values: Array) -> bool:
    return _ends_abruptly(values) and _ends_abruptly(-values)


def _ends_abruptly(values: Array) -> bool:
    """Whether the last twentieth of the rows spans little more than one in the middle does."""
    low, high, late, last = np.quantile(values, [0.25, 0.75, 0.95, 1])
    step = np.diff(distinct(values[:5000])).min(initial=high - low)
    return bool(last - late <= 0.25 * (high - low) + step)


def _is_epoch(values: Floats) -> bool:
    """Seconds or their fractions since 1970, or days such as 20240131."""
    low, high = values.min(), values.max()
    if low > 19_700_000 and high < 21_000_000 and are_whole(values):
        month, day = values // 100 % 100, values % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    first, last = _EPOCH_RANGE
    # Ids that fill that whole range are not times.
    return any(
        first < low / unit and high / unit < last and 3600 < (high - low) / unit < 5e8
        for unit in (1, 1e3, 1e6, 1e9)
    )

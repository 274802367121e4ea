"""One column of history: what it counts, over how long, and what it is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rarelearn.features.history.index import Tally
from rarelearn.runtime.arrays import Floats, Ints

Statistic = Literal[
    "count", "since", "mean", "ratio", "excess",
    "rate", "rare count", "since rare", "since common", "last label",
]  # fmt: skip
# What an index adds up: an amount, by its column, or one of these.
EVENTS, LABELS = -1, -2

_UNITS = {"year": 365 * 86_400, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_NAMES = {
    "count": "count of {entity} in {window}",
    "since": "time since last {entity}",
    "mean": "mean {amount} of {entity} in {window}",
    "ratio": "{amount} / mean of {entity} in {window}",
    "excess": "{amount} - mean of {entity} in {window}",
    "rate": "positive rate of {entity} in {window}",
    "rare count": "positives of {entity} in {window}",
    "since rare": "time since last positive of {entity}",
    "since common": "time since last negative of {entity}",
    "last label": "last label of {entity}",
}


@dataclass(frozen=True)
class Measure:
    statistic: Statistic
    # One column, or a pair.
    entity: tuple[int, ...]
    source: int
    # In the units of the time. Nothing older is seen.
    window: float
    # Amounts are added up in whole steps of this size.
    step: float = 1.0

    @property
    def owner(self) -> int:
        """The column that explanations speak of."""
        return self.source if self.statistic in ("ratio", "excess") else self.entity[-1]

    def direction(self, of_columns: Ints) -> int:
        """How it moves with a row's own amount, where that is given a direction."""
        return int(of_columns[self.source]) if self.statistic in ("ratio", "excess") else 0

    def describe(self, names: Sequence[str], in_seconds: bool) -> str:
        return _NAMES[self.statistic].format(
            entity=" x ".join(names[at] for at in self.entity),
            amount=names[self.source] if self.source >= 0 else "",
            window=describe_span(self.window, in_seconds),
        )

    def values(self, tally: Tally, at: int, now: Floats, amounts: Floats) -> Floats:
        """`at` is its window's place in the tally. A quotient of nothing is a gap."""
        first, second = tally.totals[:, at]
        match self.statistic:
            case "count" | "rare count":
                return first.astype(np.float64)
            case "since" | "since rare":
                return np.where(first > 0, now - tally.latest[0], np.nan)
            case "since common":
                return np.where(second > 0, now - tally.latest[1], np.nan)
            case "last label":
                return np.where(first + second > 0, tally.latest[0] >= tally.latest[1], np.nan)
            case "rate":
                return first / (first + second)
            case "mean":
                return second / first * self.step
            case "ratio":
                return np.where(second > 0, amounts / (second / first * self.step), np.nan)
        return amounts - second / first * self.step


def describe_span(span: float, in_seconds: bool, digits: int = 3) -> str:
    if not in_seconds:
        return f"{span:,.0f}" if span >= 100 else f"{span:.3g}"
    fitting = (unit for unit, seconds in _UNITS.items() if span >= seconds)
    unit = next(fitting, "second")
    count = (
        f"{span / _UNITS[unit]:.{digits}g}"
        if span < 10 * _UNITS[unit]
        else f"{span / _UNITS[unit]:.0f}"
    )
    return f"{count} {unit}" if count == "1" else f"{count} {unit}s"

"""Where a date falls in its day, week, month and year, in UTC."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from rarelearn.runtime.arrays import Floats, Matrix

Period = Literal["hour", "weekday", "day", "month"]
PERIODS = get_args(Period)
DAY_SECONDS = 86_400.0
# The first of January 1970 was a Thursday.
FIRST_WEEKDAY = 3


@dataclass(frozen=True)
class CalendarPart:
    """The hour has its fraction, Monday is 0, and days and months count from 1."""

    column: int
    period: Period
    n_categories = 0

    @property
    def sources(self) -> tuple[int, ...]:
        return (self.column,)

    def describe(self, names: Sequence[str]) -> str:
        return f"{self.period} of {names[self.column]}"

    def values(self, X: Matrix) -> Floats:
        seconds = X[:, self.column].astype(np.float64)
        days = np.floor(seconds / DAY_SECONDS)
        if self.period == "hour":
            return (seconds - days * DAY_SECONDS) / 3600
        if self.period == "weekday":
            return (days + FIRST_WEEKDAY) % 7
        dates = np.nan_to_num(days).clip(-1e9, 1e9).astype("M8[D]")
        months = dates.astype("M8[M]")
        counted = (
            (dates - months).astype(float) if self.period == "day" else months.astype(float) % 12
        )
        return np.where(np.isnan(days), np.nan, counted + 1)

"""Values in the user's units, rounded for reading."""

import datetime as dt

import numpy as np

from rarelearn.runtime.arrays import Floats
from rarelearn.tables.schema import ColumnSchema

LONGEST_QUOTE = 40


def rounded(value: float, digits: int = 3) -> str:
    """Whole digits are never dropped."""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:.0f}"
    return f"{value:.{digits}g}"


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + "...")


def listed(items: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shown(value: float, column: ColumnSchema, digits: int = 3) -> str:
    """An encoded value, as its column would spell it."""
    if np.isnan(value):
        return "missing"
    match column.kind:
        case "category":
            return quoted(column.categories[int(value)])
        case "boolean":
            return "true" if value else "false"
        case "date":
            return str(np.datetime64(int(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
        case "time" if abs(value) < 1e12:
            return ("-" if value < 0 else "") + str(dt.timedelta(seconds=round(abs(value))))
    return rounded(value, digits)


def usual_range(values: Floats) -> tuple[float, float]:
    """The middle four fifths; gaps if there is no value."""
    present = values[~np.isnan(values)]
    low, high = np.quantile(present, [0.1, 0.9], method="nearest") if len(present) else [np.nan] * 2
    return float(low), float(high)

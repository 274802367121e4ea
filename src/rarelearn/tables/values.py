"""What the cells of an untyped column, text or Python objects, read as under one kind."""

import datetime as dt
import re
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats
from rarelearn.tables.columns import Column, Kind, is_gap
from rarelearn.tables.spelling.dates import read_dates, read_times
from rarelearn.tables.spelling.numerals import read_numerals
from rarelearn.tables.spelling.shapes import read_by_shape
from rarelearn.tables.spelling.words import GAP_WORDS, TRUTHS

# The kinds whose text has two spellings, and the option that chooses between them.
OPTION_OF: dict[Kind, str] = {"number": "decimal", "date": "dates"}
_READERS = {"number": read_numerals, "date": read_dates, "time": read_times}
_MORE_TRUTHS = TRUTHS | {"yes": 1.0, "1": 1.0, "1.0": 1.0, "no": 0.0, "0": 0.0, "0.0": 0.0}
# A point that cannot also separate thousands, as the one in 1.234 can.
_PLAIN_DECIMAL = re.compile(r"(?!-?[1-9]\d{0,2}\.\d{3}$)-?\d+\.\d+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:([ T])\d\d:\d\d:\d\d)?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


@dataclass(frozen=True)
class Readings:
    """A column's distinct values, each read under both spellings."""

    kind: Kind
    codes: Array
    values: list[Any]
    # Spellings by values; NaN for a gap, and for what cannot be read.
    both: Floats
    is_gap: Bools

    @classmethod
    def of(cls, codes: Array, values: list[Any], kind: Kind) -> "Readings":
        keys = [value.strip().lower() if isinstance(value, str) else "" for value in values]
        if kind == "boolean":
            both = np.array([[_MORE_TRUTHS.get(key, np.nan) for key in keys]] * 2)
        else:
            both = read_by_shape(keys, _READERS[kind], shows_zeros=kind == "number")
        gaps = np.array([key in GAP_WORDS for key in keys], dtype=bool)
        for at in np.flatnonzero(gaps | np.isnan(both).all(axis=0)).tolist():
            if not isinstance(values[at], str):
                gaps[at], (own, number) = is_gap(values[at]), stored_value(values[at])
                both[:, at] = number if can_stand_for(own, kind) else np.nan
            elif gaps[at] or (kind == "number" and keys[at] in TRUTHS):
                both[:, at] = TRUTHS.get(keys[at], np.nan)
        return cls(kind, codes, values, both, gaps)

    @property
    def misfits(self) -> Bools:
        """Spellings by values."""
        return np.isnan(self.both) & ~self.is_gap

    @property
    def doubtful(self) -> Bools:
        """The values that have two different readings."""
        return (self.both[0] < self.both[1]) | (self.both[0] > self.both[1])

    def first(self, marked: Bools) -> tuple[int, Any]:
        """The first row that has one of these values, and its value."""
        row = int(np.append(marked, False)[self.codes].argmax())
        return row, self.values[self.codes[row]]

    def spread(self, numbers: Floats) -> Floats:
        return np.append(numbers, np.nan)[self.codes]


def plain_numbers(column: Column, decimal: str | None) -> tuple[Floats, str] | None:
    """The common case at the speed of one cast: the numbers, and the decimal mark, if shown."""
    if (text := _polars_text(column)) is None:
        return None
    head = [cell for cell in text[:20].to_list() if cell and cell.lower() not in GAP_WORDS]
    mark = "." if decimal != "," and any(map(_PLAIN_DECIMAL.fullmatch, head)) else ""
    if not (mark or all(cell.lstrip("-").isdecimal() for cell in head)):
        return None
    numbers = text.cast(float if mark else int, strict=False)
    if numbers.null_count() > text.null_count():
        others = text.filter(numbers.is_null()).drop_nulls().unique()
        if not all(other.strip().lower() in GAP_WORDS for other in others):
            return None
        text = text.set(numbers.is_null(), None)
    floats = numbers.cast(float).to_numpy()
    may_be_codes = not mark and ((abs(floats) >= 1e18).any() or not numbers.cast(str).equals(text))
    return None if may_be_codes else (floats, mark)


def plain_dates(column: Column) -> Floats | None:
    """Likewise the seconds, if all the cells are in one ISO form."""
    text = _polars_text(column)
    if text is None or not (iso := _ISO_DATE.fullmatch(next(filter(None, text[:20]), ""))):
        return None
    dates = text.str.to_datetime(f"%F{iso[1]}%T" if iso[1] else "%F", strict=False, cache=False)
    is_plain = dates.null_count() == text.null_count() and text.str.len_bytes().min() == len(iso[0])
    return dates.dt.epoch("s").cast(float).to_numpy() if is_plain else None


def _polars_text(column: Column) -> Any:
    is_polars = isinstance(column, nw.Series) and column.implementation.is_polars()
    return column.to_native().alias("") if is_polars and column.dtype == nw.String else None


def stored_value(value: Any) -> tuple[Kind, float]:
    """The kind of a Python object, and its number."""
    value = getattr(value, "start_time", value)  # A pandas period.
    if is_gap(value):
        return "empty", np.nan
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, dt.timedelta):
        return "time", value.total_seconds()
    if isinstance(value, dt.time):
        return "time", stored_value(dt.datetime.combine(_EPOCH, value, dt.UTC))[1]
    if isinstance(value, dt.date):
        moment = dt.datetime.fromisoformat(value.isoformat())
        return "date", (moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH).total_seconds()
    if isinstance(value, Real | Decimal | np.bool_):
        return "boolean" if isinstance(value, bool | np.bool_) else "number", float(value)
    return "category", np.nan


def can_stand_for(stored: Kind, kind: Kind) -> bool:
    """Numbers, booleans and seconds stand for one another; nothing else is a date."""
    return (stored == "date") == (kind == "date")


def duration_as_seconds(value: Any) -> Any:
    """Any other value stays as it is."""
    return stored_value(value)[1] if isinstance(value, dt.timedelta | np.timedelta64) else value

"""Dates and times, as people, spreadsheets, databases and statistics packages write them."""

import re
from collections.abc import Callable

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints
from rarelearn.tables.spelling.shapes import ZERO

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
# Hours ahead of UTC. The American ones are RFC 2822's.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_AFTER_HOUR = r"(?P<minute>99)(?:[:.]?(?P<second>99)(?:[.,:](?P<micro>9{1,6})9*)?)?"
_HALF = r"(?:\s*(?P<half>[ap])\.?m\.?)?"
_BEFORE_HOUR = r"(?<=9)(?:[:_]|t(?=9999)|(?:t|,? +(?:at )?)(?=99?:|99\.99\.99))"
_ZONE = rf" *(?P<zone>{'|'.join(_ZONES)})?(?:(?P<sign>[+-])(?P<ahead>99):?(?P<part>99)?)?"
_CLOCK = re.compile(rf"{_BEFORE_HOUR}(?P<hour>99?)[:.]?{_AFTER_HOUR}{_HALF}{_ZONE}")
_TIME = re.compile(rf"(?P<minus>-)?(?:(?P<days>9+) days?,? \+?)?(?P<hour>9+):{_AFTER_HOUR}{_HALF}")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
_NAME, _DAY = f"(?P<name>{'|'.join(_MONTH_NUMBERS)})", "(?P<day>99?)(?:st|nd|rd|th)?"
_YEAR, _LONG_YEAR, _MONTH = "(?P<year>9999|99)", "(?P<year>9999)", f"(?:(?P<month>99?)|{_NAME})"
_DAYS = (
    rf"{_LONG_YEAR}[-/. 年] *{_MONTH}[-/. 月] *{_DAY}(?:日|/9999-99-99)?",  # Also a pandas week.
    rf"{_LONG_YEAR}(?P<month>99)(?P<day>99)",
    rf"{_DAY}[-/. ]*{_NAME}[-/., ]*{_YEAR}",
    rf"{_NAME}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
    rf"{_DAY}\. *(?P<month>99?)\. *{_YEAR}",
    rf"(?P<either>99?)[-/ ] *(?P<other>99?)[-/ ] *{_YEAR}",
)
_PERIODS = (
    rf"{_LONG_YEAR}(?:[-/m年]{_MONTH}月?|[- ]?q(?P<quarter>9))",
    rf"(?:(?P<month>99?)[-/]|q(?P<quarter>9)[-/ ]?|{_NAME}[-/., ]*){_LONG_YEAR}",
    rf"{_NAME}[-']?{_YEAR}",
)
_DATE_FORMS = [re.compile(rf"{_WEEKDAY}{form} *") for form in (*_DAYS, *_PERIODS)]
# As in POSIX, a two-digit year below this is in the 2000s.
_CENTURY_PIVOT = 69
# Databases write their first or last day for "no date". 1753 is SQL Server's first year.
FIRST_REAL, SERVER_FIRST, LAST_REAL = np.array(["1000", "1753", "2999"], "M8[s]").astype(float)


def read_dates(shape: str, points: Array) -> Array | float:
    """Seconds since 1970 in UTC: with the day first, and with the month first."""
    if re.fullmatch(r"[-/. :]+|-?infinity", shape):
        return -np.inf
    clock = _CLOCK.search(shape)
    rest = shape.replace(clock[0], " " * len(clock[0]), 1) if clock else shape
    date = next(filter(None, (form.fullmatch(rest) for form in _DATE_FORMS)), None)
    if date is None:
        return np.nan
    field, parts = _fields(date, points), date.groupdict()
    year, month, day = field("year"), field("month"), field("day")
    if parts.get("either"):
        day = np.array([field("either"), field("other")])
        month = day[::-1]
    elif parts.get("name"):
        month += _MONTH_NUMBERS[date["name"]]
    elif parts.get("quarter"):
        month = 3 * field("quarter") - 2
    is_blank = ((month == 0) | (month == 99)) & (day == month) & ((year == 0) | (day == 99))
    if len(date["year"]) == 2:
        year += np.where(year < _CENTURY_PIVOT, 2000, 1900)
    if not parts.keys() & {"day", "either"}:  # With other years, 1234-05 is a code.
        day += (year >= 1800) & (year < 2200)
    start = (12 * (year - 1970) + month - 1).astype("M8[M]")
    moment = start.astype("M8[D]") + (day - 1)
    is_real = (month >= 1) & (month <= 12) & (moment.astype("M8[M]") == start)
    micros = moment.astype("M8[us]").astype(np.int64)
    if clock:
        since_midnight, is_time = _microseconds(clock, points, 24)
        field, sign = _fields(clock, points), -1 if clock["sign"] == "-" else 1
        minutes = 60 * _ZONES[clock["zone"] or "z"] + sign * (60 * field("ahead") + field("part"))
        micros, is_real = micros + since_midnight - minutes * 60_000_000, is_real & is_time
    return np.where(is_blank, -np.inf, np.where(is_real, micros / 1e6, np.nan))


def read_times(shape: str, points: Array) -> Floats | float:
    """A time of day or a duration, in seconds."""
    match = _TIME.fullmatch(shape)
    if not match:
        return np.nan
    micros, is_time = _microseconds(match, points, np.inf)
    sign, days = -1 if match["minus"] else 1, _fields(match, points)("days") * 86_400_000_000
    micros = micros + sign * days if match["days"] else sign * micros
    return np.where(is_time, micros / 1e6, np.nan)


def is_placeholder(seconds: Floats) -> Bools:
    return (seconds < FIRST_REAL) | (seconds >= LAST_REAL) | (seconds == SERVER_FIRST)


def _microseconds(clock: re.Match[str], points: Array, last_hour: float) -> tuple[Ints, Bools]:
    field = _fields(clock, points)
    hour, minute, second = field("hour"), field("minute"), field("second")
    is_time = (hour <= last_hour) & (minute < 60) & (second <= 60)
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    fraction = field("micro") * 10 ** (6 - len(clock["micro"] or ""))
    return ((hour * 60 + minute) * 60 + second) * 1_000_000 + fraction, is_time


def _fields(match: re.Match[str], points: Array) -> Callable[[str], Ints]:
    """Gives each cell's number in a named group: 0 if the shape has no such group."""

    def field(name: str) -> Ints:
        start, stop = match.span(name) if name in match.re.groupindex else (0, 0)
        return (points[:, start:stop] - ZERO) @ 10 ** np.arange(stop - start)[::-1]

    return field

"""Dates and times in their usual spellings."""

import polars as pl

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august"]
_MONTHS += ["september", "october", "november", "december"]
_MONTH_NUMBERS = {
    name[:length]: str(number) for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)
}
_PART = r"[0-9]{1,4}|[a-z]{3,9}"
_PATTERN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(?<a>{_PART})(?:st|nd|rd|th)?(?<mark>[-/. ]) *(?<b>{_PART})(?:st|nd|rd|th)?[-/., ]+"
    r"(?<c>[0-9]{1,4})"
    r"(?:[t ,]+(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?\s*(?<half>[ap]m)?"
    r" *(?:z|utc|gmt)?(?:(?<sign>[+-])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?$"
)
# As in POSIX, a two-digit year below this is in the 2000s.
_CENTURY_PIVOT = 69


def split_dates(text: pl.Series) -> pl.DataFrame:
    """Each cell's parts; all null where it does not have the shape of a date."""
    lower = text.str.to_lowercase().str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "$1-$2-$3")
    return lower.str.extract_groups(_PATTERN).struct.unnest()


def read_dates(parts: pl.DataFrame, order: str) -> pl.Series:
    """UTC times. `order` only settles the cells that spell neither the month nor the year first."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first = a.str.contains("^[0-9]{4}$")
    numeric_order = pl.lit(order == "month-first") & (pl.col("mark") != ".")
    month_first = a.str.contains("[a-z]") | (~b.str.contains("[a-z]") & numeric_order)
    written_year = pl.when(year_first).then(a).otherwise(c)
    year = written_year.cast(pl.Int32, strict=False)
    century = pl.when(year < _CENTURY_PIVOT).then(2000).otherwise(1900)
    digits = written_year.str.len_bytes()
    year = pl.when(digits == 4).then(year).when(digits == 2).then(year + century)
    month = pl.when(month_first & ~year_first).then(a).otherwise(b).replace(_MONTH_NUMBERS)
    day = pl.when(year_first).then(c).when(month_first).then(b).otherwise(a)
    date = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    offset = pl.duration(microseconds=(_seconds_into_day() * 1e6).round().cast(pl.Int64))
    return parts.select(date.cast(pl.Datetime("us")) + offset).to_series()


def _seconds_into_day() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = number("zone_hour") * 3600 + number("zone_minute") * 60
    zone = pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone)
    return hour * 3600 + number("minute") * 60 + number("second") - zone

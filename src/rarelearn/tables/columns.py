"""One column of any container, as numbers or as distinct values with their codes."""

from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats
from rarelearn.runtime.errors import InputError
from rarelearn.tables.spelling.words import number_distinct

# A "time" is a time of day or a duration. An "empty" column had no value to judge by. Free
# "text" is a category that a model reads by its words instead.
Kind = Literal["number", "boolean", "date", "time", "category", "text", "empty"]
# A Narwhals series, or a one-dimensional array.
Column = Any

_NUMPY_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", "m": "time"}
_NARWHALS_KINDS: dict[Any, Kind] = {nw.Boolean: "boolean", nw.Date: "date", nw.Datetime: "date"}
_NARWHALS_KINDS |= {nw.Duration: "time", nw.Categorical: "category", nw.Enum: "category"}


def stored_kind(dtype: Any) -> Kind | None:
    """The kind that a Narwhals or NumPy type settles. Text and objects settle none."""
    if isinstance(dtype, np.dtype):
        return "number" if dtype.kind in "iuf" else _NUMPY_KINDS.get(dtype.kind)
    return "number" if dtype.is_numeric() else _NARWHALS_KINDS.get(type(dtype))


def to_numbers(column: Column) -> Floats:
    """A column that stores a kind other than category. Dates and durations become seconds."""
    if not isinstance(column, np.ndarray):
        if column.implementation.is_pyarrow():  # Its own cast refuses to round a large integer.
            column = nw.from_native(column.to_polars(), series_only=True)
        if column.dtype == nw.Datetime and column.dtype.time_zone:
            column = column.alias("").dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if column.dtype == nw.Date:
            column = column.cast(nw.Datetime("ms"))
        column = (column if column.dtype.is_temporal() else column.cast(nw.Float64)).to_numpy()
    if column.dtype.kind == "M":
        column = column.astype("datetime64[us]") - np.datetime64(0, "us")
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    return column.astype(np.float64, copy=False)


def factorize(column: Column, name: str) -> tuple[Array, list[Any]]:
    """Each row's position in a list of distinct values. A gap is -1, or a value that `is_gap`."""
    try:
        return _factorize(column)
    except TypeError as error:
        raise InputError(
            f"Column {name!r} holds lists or other nested values. Flatten it or leave it out."
        ) from error


def _factorize(column: Column) -> tuple[Array, list[Any]]:
    if isinstance(column, np.ndarray):
        if column.dtype == object:
            return number_distinct(column.tolist())
        values, codes = np.unique(column, return_inverse=True)
        return codes, values.tolist()
    if column.dtype.is_nested():
        raise TypeError(column.dtype)
    if column.implementation.is_pandas_like():
        codes, values = column.to_native().factorize()
        return codes, values.tolist()
    import polars as pl

    series, is_integer = column.to_polars().alias(""), column.dtype.is_integer()
    if not (is_integer or column.dtype in (nw.String, nw.Categorical, nw.Enum)):
        return _factorize(series.to_numpy())
    text = series.cast(pl.String)  # Beside a null, NumPy would round long integers to floats.
    distinct = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return codes, (distinct.cast(series.dtype) if is_integer else distinct).to_list()


def is_gap(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def gap_rows(codes: Array, values: list[Any]) -> Bools:
    return np.array([*map(is_gap, values), True])[codes]


def as_text(value: Any) -> str:
    """The same code as 7, 7.0 or "7" is one text."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)

"""One column of any container, as numbers or as distinct values with their codes."""

from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.errors import InputError

Kind = Literal["number", "boolean", "date", "category"]
# A Narwhals series, or a one-dimensional array.
Column = Any


def declared_kind(dtype: Any) -> Kind | None:
    """The kind that a Narwhals or NumPy type settles. Text and objects settle none."""
    if isinstance(dtype, np.dtype):
        kinds: dict[str, Kind] = {"b": "boolean", "M": "date"}
        return "number" if dtype.kind in "iufm" else kinds.get(dtype.kind)
    if dtype.is_numeric() or dtype == nw.Duration:
        return "number"
    if dtype == nw.Boolean:
        return "boolean"
    if dtype in (nw.Date, nw.Datetime):
        return "date"
    return "category" if dtype in (nw.Categorical, nw.Enum) else None


def to_numbers(column: Column) -> Floats:
    """A column of a declared kind other than category. Dates and durations become seconds."""
    if not isinstance(column, np.ndarray):
        if column.dtype == nw.Datetime and column.dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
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
        if column.dtype != object:
            values, codes = np.unique(column, return_inverse=True)
            return codes, values.tolist()
        positions: dict[Any, int] = {}
        found = (positions.setdefault(value, len(positions)) for value in column)
        return np.fromiter(found, np.int64, len(column)), list(positions)
    if column.dtype.is_nested():
        raise TypeError(column.dtype)
    if column.implementation.is_pandas_like():
        codes, values = column.to_native().factorize()
        return codes, values.tolist()
    if column.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _factorize(column.to_numpy())
    import polars as pl

    text = column.to_polars().cast(pl.String)
    distinct = text.drop_nulls().unique()
    positions_by_row = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
    return positions_by_row.fill_null(-1).to_numpy(), distinct.to_list()


def is_gap(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def category_name(value: Any) -> str:
    """The same code as 7, 7.0 or "7" is one category."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)

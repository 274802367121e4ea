"""Resampled rows back into the kind of table that they came from, with its names and dtypes."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix
from rarelearn.tables.columns import stored_kind
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import Schema


def discrete_columns(table: Table, schema: Schema) -> Bools:
    """Columns whose new cells must be copied: categories, booleans, and numbers kept as text."""
    discrete = np.array([column.kind not in ("number", "date") for column in schema.columns])
    if table.is_frame and _is_all(np.dtype(float), table):
        return discrete
    if table.is_frame:
        return discrete | [not _can_blend(dtype) for dtype in table.data.schema.values()]
    if table.data.dtype == object:
        return discrete | [column.kind == "date" for column in schema.columns]
    return discrete | (table.data.dtype.kind not in "iuf")


def restore_table(table: Table, values: Matrix, sources: Ints, n_kept: int, discrete: Bools) -> Any:
    """`values` is the encoded result: `n_kept` original rows, then new ones.

    Original rows, and the discrete cells of new ones, are copied from the table's rows `sources`.
    """
    X = table.native if table.is_frame else table.given
    if table.is_frame and _is_all(values.dtype, table) and not discrete.any():
        if table.data.implementation.is_pandas():
            return type(X)(values, columns=X.columns, copy=False)
        new = type(X)(np.asfortranarray(values[n_kept:]), X.columns, orient="row")
        old = X if n_kept == len(X) else X[sources[:n_kept]]
        return old.vstack(new.fill_nan(None) if np.isnan(values[n_kept:]).any() else new)
    if table.is_frame:
        return _restore_frame(table.data, values, sources, n_kept, discrete).to_native()
    array = table.data
    if array.dtype == values.dtype and not discrete.any():
        result = values
    else:
        result = array[sources]
        blended = values[n_kept:, ~discrete]
        result[n_kept:, ~discrete] = blended.round() if array.dtype.kind in "iu" else blended
    if hasattr(X, "toarray"):
        return type(X)(result)
    return result.tolist() if isinstance(X, list) else result


def restore_labels(y: Any, sources: Ints) -> Any:
    column = nw.from_native(y, allow_series=True, eager_only=True, pass_through=True)
    if isinstance(column, nw.Series | nw.DataFrame):
        return nw.maybe_reset_index(column[sources]).to_native()
    labels = np.asarray(y).ravel()[sources]
    return labels.tolist() if isinstance(y, list) else labels


def _is_all(dtype: np.dtype[Any], table: Table) -> bool:
    """Whether every column is this plain float type, so that the frame can be rebuilt whole."""
    name = str(dtype) if table.data.implementation.is_pandas() else str(dtype).capitalize()
    return {str(own) for own in table.native_dtypes} == {name}


def _can_blend(dtype: Any) -> bool:
    return stored_kind(dtype) in ("number", "date") and dtype not in (nw.Decimal, nw.Int128)


def _restore_frame(frame: Any, values: Matrix, sources: Ints, n_kept: int, discrete: Bools) -> Any:
    native = frame.to_native()
    new = nw.maybe_reset_index(frame[sources[n_kept:]])
    if not len(new):
        return nw.maybe_reset_index(frame[sources])
    columns = [
        column if discrete[at] else _like(column, values[n_kept:, at])
        for at, column in enumerate(new.iter_columns())
    ]
    if frame.implementation.is_pandas():
        pandas = nw.get_native_namespace(frame)
        blended = pandas.concat([column.to_native() for column in columns], axis=1)
        new = nw.from_native(blended.set_axis(native.columns, axis=1))
    else:
        new = new.with_columns(columns)
    return nw.maybe_reset_index(nw.concat([frame[sources[:n_kept]], new]))


def _like(column: Any, numbers: Floats) -> Any:
    """The numbers as a series of the column's own type."""
    dtype, data = column.dtype, _as_array(column.dtype, numbers)
    if column.implementation.is_pandas():
        native = column.to_native()
        series = type(native)(data, name=native.name)
        if dtype == nw.Datetime and dtype.time_zone:
            series = series.dt.tz_localize("UTC")
        return nw.from_native(series.astype(native.dtype), series_only=True)
    if dtype == nw.Datetime and dtype.time_unit == "s":  # Arrow refuses to round by itself.
        data = data.astype("datetime64[s]")
    series = nw.Series.from_numpy("", data, backend=column.implementation)
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone)
    return (series if dtype.is_temporal() else series.fill_nan(None)).cast(dtype).alias(column.name)


def _as_array(dtype: Any, numbers: Floats) -> Array:
    if dtype.is_temporal():
        unit, per_second = ("D", 1 / 86400) if dtype == nw.Date else ("ms", 1000)
        moments = (numbers * per_second).round().astype(f"datetime64[{unit}]")
        return moments.astype("datetime64[ms]")
    return numbers.round() if dtype.is_integer() else np.ascontiguousarray(numbers)

"""A file's cells as a frame of numbers, dates and categories, just as its Schema reads them."""

import os
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.docstrings import documented
from rarelearn.tables.files.cells import Cells, ReadOptions, text_of
from rarelearn.tables.files.labelled import labels_of
from rarelearn.tables.files.reading import Files
from rarelearn.tables.schema import ColumnSchema, Encoded

# A column of 1.0 or 12,00 is one of decimals, though they are whole.
_CENTS = re.compile(r"[.,]00?$")


@documented
def read_table(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    categorical: Sequence[str] = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read CSV, TSV, xlsx, Parquet, JSON Lines, ARFF or KEEL into a polars frame.

    Parameters
    ----------
    path : str or path
        A file; or a folder or a glob of files with the same columns.
    target : str or None, default=None
        A column to read as labels, among which a word such as "none" is a class.
    categorical : list of str, default=()
        Columns of codes that look like numbers.
    encoding : str, default="utf-8"
        This and the rest are only needed when an error asks for one.
    separator : str or None, default=None
        The character between cells.
    decimal : ".", "," or None, default=None
        The decimal mark.
    dates : "day-first", "month-first" or None, default=None
        How to read 01/02/2024.
    header_row : int or None, default=None
        Counted from 1. 0 says that there is no header.
    sheet : str or None, default=None
        Of a workbook.

    Examples
    --------
    >>> import polars
    >>> polars.DataFrame(X).write_csv("table.csv")
    >>> table = rarelearn.read_table("table.csv")
    """
    listed = [categorical] if isinstance(categorical, str) else list(categorical)
    options = ReadOptions(listed, encoding, separator, decimal, dates, header_row, sheet)
    cells = Files.find(path, options).read()
    columns, labels = cells.frame.to_dict(), cells.match([target] if target else [])
    if names := [n for n in columns if n not in labels and _needs_type(columns[n], cells)]:
        columns |= typed_frame(cells.encode(names, pl.thread_pool_size()), cells).to_dict()
    return pl.DataFrame(columns | {name: labels_of(columns[name]) for name in labels})


def typed_frame(table: Encoded, cells: Cells, untouched: Sequence[str] = ()) -> pl.DataFrame:
    """What the file stores with a type keeps it."""
    columns = table.native.to_dict()
    for schema, numbers in zip(table.schema.columns, table.matrix.T, strict=True):
        if schema.name not in untouched and _needs_type(columns[schema.name], cells):
            columns[schema.name] = _typed(schema, numbers, columns[schema.name], cells)
    return pl.DataFrame(columns)


def _needs_type(column: pl.Series, cells: Cells) -> bool:
    is_untyped = cells.is_raw and column.dtype in (pl.String, pl.Object, pl.Null)
    return is_untyped or column.name in cells.kinds


def _typed(schema: ColumnSchema, numbers: Floats, stored: pl.Series, cells: Cells) -> pl.Series:
    values = pl.Series(numbers, nan_to_null=True)
    if schema.kind == "category":
        text = pl.Series(schema.categories, dtype=pl.String).gather(values.cast(pl.UInt32))
        # Marked as categories, or the next Schema would look for numbers in them again.
        are_codes = schema.name in cells.kinds or all(map(str.isdecimal, schema.categories))
        return text.cast(pl.Categorical) if are_codes else text
    if schema.kind in ("date", "time"):
        micros = (values * 1e6).round().cast(pl.Int64)
        if schema.kind == "time" and values.is_between(0, 86_400, closed="left").all():
            return (micros * 1000).cast(pl.Time)
        return micros.cast(pl.Datetime("us") if schema.kind == "date" else pl.Duration("us"))
    if schema.kind != "number":
        return values.cast(pl.Boolean if schema.kind == "boolean" else pl.Float64)
    if (np.floor(numbers) < numbers).any() or any(map(_CENTS.search, map(str, stored[:9]))):
        return values
    if (largest := np.nanmax(np.abs(numbers), initial=0)) >= 2**63:
        return values
    if largest >= 2**53:  # A float has lost their last digits.
        return text_of(stored).cast(pl.Int64, strict=False).fill_null(values.cast(pl.Int64))
    return values.cast(pl.Int64)

"""Excel workbooks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from rarelearn.runtime.errors import InputError, check_choice, import_extra, require
from rarelearn.tables.files.header import column_names, find_header, numbered_names, without_padding
from rarelearn.tables.files.numbers import whole_as_integers
from rarelearn.tables.files.options import Cells, ReadOptions, line_numbers

_SAMPLE_ROWS = 100
# A sheet this many times the size of every other is the table; the rest are notes.
_CLEAR_LEAD = 3


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Cells]:
    fastexcel = import_extra("fastexcel", "excel", "Reading a workbook")
    try:
        yield _read(fastexcel.read_excel(path), path, options)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"{path} is not a readable workbook ({reason}). Save it again.") from error


def _read(book: Any, path: Path, options: ReadOptions) -> Cells:
    name = _choose_sheet(book, path, options.sheet)
    n_rows = _SAMPLE_ROWS + (options.header_row or 0)
    top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=n_rows, dtypes="string")
    rows = top.to_polars().fill_null("").rows()
    require(rows and rows[0], f"Sheet {name!r} of {path} is empty; name another with --sheet.")
    skipped = find_header(rows) + 1 if options.header_row is None else options.header_row
    require(skipped <= len(rows), f"{path} has no row {skipped}; see --header-row.")
    header = rows[skipped - 1] if skipped else numbered_names(len(rows[0]))
    body = book.load_sheet(name, header_row=None, skip_rows=skipped, schema_sample_rows=None)
    # A workbook stores every number as a float, ids and labels too.
    frame = pl.DataFrame([whole_as_integers(column) for column in body.to_polars()])
    frame.columns = column_names(header, path, trusted=options.header_row is not None)
    return without_padding(Cells(frame, path, line_numbers(skipped + 1, frame.height)))


def _choose_sheet(book: Any, path: Path, wanted: str | None) -> str:
    if wanted is not None:
        check_choice("sheet", wanted, book.sheet_names)
        return wanted
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = [book.load_sheet(name, header_row=None) for name in book.sheet_names]
    sizes = sorted((sheet.height * sheet.width, sheet.name) for sheet in sheets)
    require(
        sizes[-1][0] >= _CLEAR_LEAD * sizes[-2][0],
        f"{path} has several tables, on sheets {book.sheet_names}. Name one with --sheet.",
    )
    return sizes[-1][1]

"""Excel and OpenDocument workbooks, in which each cell has a type of its own."""

import datetime as dt
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from rarelearn.runtime.errors import InputError, check_choice, import_extra, require
from rarelearn.tables.columns import as_text
from rarelearn.tables.files.cells import Cells, ReadOptions
from rarelearn.tables.files.grid import SAMPLE_ROWS, find_names, without_padding, without_totals

# A sheet this many times the size of every other is the table; the rest are notes.
_CLEAR_LEAD = 3


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Cells]:
    calamine = import_extra("python_calamine", "excel", "Reading a workbook")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            visible = calamine.SheetVisibleEnum.Visible
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
            check_choice("sheet", options.sheet, [None, *book.sheet_names])
            names = [options.sheet] if options.sheet else shown or book.sheet_names
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except calamine.CalamineError as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error
    sheet, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    require(sheet.height, f"Sheet {sheet.name!r} of {path} is empty; name another with --sheet.")
    require(
        all(sheet.height * sheet.width >= _CLEAR_LEAD * one.height * one.width for one in others),
        f"{path} has several tables, on sheets {names}. Name one with --sheet.",
    )
    # Empty rows above the table count towards its line numbers. An error cell comes as empty.
    rows = [[""] * sheet.width] * sheet.start[0] + sheet.to_python()
    top = [list(map(as_text, row)) for row in rows[: SAMPLE_ROWS + (options.header_row or 0)]]
    names, n_above = find_names(top, path, options)
    columns = (column[n_above:] for column in zip(*rows, strict=True))
    frame = pl.DataFrame(list(map(_as_stored, names, columns)))
    lines = range(n_above + 1, len(rows) + 1)
    yield without_totals(without_padding(Cells.of(frame, path, lines, is_raw=True)))


def _as_stored(name: str, cells: Sequence[Any]) -> pl.Series:
    """Of the type that the cells share, or else of objects."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        # A workbook stores every number as a float, ids and labels too.
        is_whole = all(value % 1 == 0 and abs(value) < 2**53 for value in filter(None, values))
        return pl.Series(name, values, pl.Float64).cast(pl.Int64 if is_whole else pl.Float64)
    if types == {dt.date, dt.datetime}:
        return pl.Series(name, values, pl.Datetime("us"))
    return pl.Series(name, values, pl.Object if len(types) > 1 else None)

"""The table inside a grid of cells: under its titles, without its padding, above its totals."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.errors import require
from rarelearn.tables.columns import as_text
from rarelearn.tables.files.cells import Cells, ReadOptions, name_key, text_of
from rarelearn.tables.limits import MAX_COLUMNS
from rarelearn.tables.spelling.words import GAP_WORDS

Rows = Sequence[Sequence[str]]

# The header is looked for in this many rows.
SAMPLE_ROWS = 100
# A name for a column that has none: a saved row index, or padding.
UNNAMED = re.compile(r"unnamed_\d+")
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
_TOTAL = re.compile(r"((grand |sub)?totale?s?|sum(me)?|gesamt|average|mean|[合总總][计計])\W*")


def find_names(rows: Rows, path: Path, options: ReadOptions) -> tuple[list[str], int]:
    """The columns' names, and the count of rows above the data."""
    known = {name for layout in options.layouts for name in layout}
    lacks_header = known and not any(name_key(cell) in known for row in rows for cell in row)
    if options.header_row == 0 or (options.header_row is None and lacks_header):
        numbered = [f"column_{at + 1}" for at in range(max(map(len, rows)))]
        names = next((names for names in options.layouts if len(names) == len(numbered)), None)
        problem = f"{path} has no header, and another count of columns than in training."
        require(names or options.header_row == 0, f"{problem} Give the same columns.")
        return column_names(names or numbered, path), 0
    at = options.header_row - 1 if options.header_row else _find_header(rows)
    require(at < len(rows) and rows[at], f"{path} has no header on row {at + 1}; see --header-row.")
    require(
        options.header_row or not _looks_like_data(rows, at),
        f"{path} starts with values where the column names should be. Add a header, or pass "
        "--header-row 0 if there is none, or --header-row 1 if those are the names.",
    )
    return column_names(rows[at], path), at + 1


def column_names(header: Sequence[str], path: Path) -> list[str]:
    limit = f"past the limit of {MAX_COLUMNS:,}"
    require(len(header) <= MAX_COLUMNS, f"{path} has {len(header):,} columns, {limit}.")
    names = [" ".join(cell.split()) or f"unnamed_{at + 1}" for at, cell in enumerate(header)]
    name, count = Counter(names).most_common(1)[0]
    require(count == 1, f"{path} has {count} columns named {name!r}. Rename all but one.")
    return names


def _find_header(rows: Rows) -> int:
    """The first row that fills most of the grid's width, unless a fuller row of names follows."""
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in rows]
    fullest = max(filled, key=len)
    # pandas and R leave the name of the row index blank.
    indexed = fullest[1:] or None
    wide = [
        at for at, cells in enumerate(filled) if 2 * len(cells) > len(fullest) or cells == indexed
    ]
    for at, following in pairwise(wide):
        own, names = filled[at], [rows[following][column].strip() for column in filled[following]]
        spans_grid = own == indexed or (own[0], own[-1]) == (fullest[0], fullest[-1])
        are_names = len(set(names)) == len(names) > len(own) and not any(
            map(_NUMBER.fullmatch, names)
        )
        if spans_grid or not are_names or _looks_like_data(rows, following):
            return at
    return wide[-1] if wide else 0


def _looks_like_data(rows: Rows, at: int) -> bool:
    """Whether half its cells are numbers, or come again in their own columns."""
    cells = [cell.strip() for cell in rows[at]]
    numerals = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    # Names such as 0, 1, 2 or years count upwards; a row of data does not.
    counting = all(map(str.isdecimal, numerals)) and numerals == sorted(set(numerals), key=int)
    n_values = 0 if counting else len(numerals)
    below = [row for row in rows[at + 1 :] if row != rows[at] and len(row) == len(cells)]
    for cell, column in zip(cells, zip(*below, strict=True), strict=False):
        n_values += bool(cell) and not _NUMBER.fullmatch(cell) and cell in map(str.strip, column)
    return 2 * n_values >= len(cells)


def without_padding(cells: Cells) -> Cells:
    """Drop empty rows, and the header where joined files repeat it."""
    if cells.frame.width < 2:  # Here an empty row is a gap.
        return cells
    empty = repeated = pl.repeat(True, cells.frame.height, eager=True)
    for column in cells.frame.iter_columns():
        text = text_of(column).str.strip_chars().fill_null("")
        name = "" if UNNAMED.fullmatch(column.name) else column.name
        empty, repeated = empty & (text == ""), repeated & (text == name)
        if not (empty.any() or repeated.any()):
            return cells
    return replace(cells.filter(~(empty | repeated)), n_empty_rows=int(empty.sum()))


def without_totals(cells: Cells) -> Cells:
    """For the last rows of a file."""
    while cells.frame.height > 2 and cells.frame.width > 1 and _ends_in_totals(cells.frame):
        file, line = cells.places["file"][-1], cells.places["line"][-1]
        warnings.warn(f"Left out 1 row of totals: {file}, line {line}.", stacklevel=2)
        cells = replace(cells, frame=cells.frame[:-1], places=cells.places[:-1])
    return cells


def _ends_in_totals(frame: pl.DataFrame) -> bool:
    """Its cells are their columns' sums; or one says Total, and the rest are unlike other rows'."""
    cells = ("" if cell is None else as_text(cell).strip().lower() for cell in frame.row(-1))
    last = {at: cell for at, cell in enumerate(cells) if cell not in GAP_WORDS}
    words = [at for at, cell in last.items() if not re.search(r"\d", cell)]
    texts = (text_of(frame.to_series(at)) for at in last if at not in words)
    numbers = (text.cast(pl.Float64, strict=False).to_numpy() for text in texts)
    if not words:
        return bool(last) and all(map(_ends_in_sum, numbers))
    if len(words) > 1 or not _TOTAL.fullmatch(word := last[words[0]]):
        return False
    is_usual = len(last) == frame.width and all((n[:-1] >= n[-1]).any() for n in numbers)
    return not is_usual and word not in text_of(frame.to_series(words[0])[:-1]).str.to_lowercase()


def _ends_in_sum(numbers: Floats) -> bool:
    has_terms = np.count_nonzero(numbers > 0) > 4  # With fewer, it may be chance.
    return bool(has_terms and np.isclose(np.nansum(numbers[:-1]), numbers[-1], 1e-6, 0))

"""Finding a grid's header under its title rows, and dropping its padding."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import require
from rarelearn.tables.files.options import Cells
from rarelearn.tables.limits import MAX_COLUMNS

_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")
# A name for a column that has none: a saved row index, or padding.
UNNAMED = "unnamed_{}"


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The first row that fills most of the grid's width, unless a fuller row of names follows."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    width = max(map(len, filled), default=0)
    wide = [
        at
        for at, cells in enumerate(filled)
        if 2 * len(cells) > width or _is_indexed_header(rows[at], width)
    ]
    for at, following in zip_longest(wide, wide[1:]):
        names = filled[following] if following is not None else []
        all_words = len(set(names)) == len(names) and not any(map(_NUMBER.fullmatch, names))
        if len(names) <= len(filled[at]) or not all_words or _is_indexed_header(rows[at], width):
            return at
    return 0


def column_names(header: Sequence[str], path: Path, trusted: bool) -> list[str]:
    """`trusted` says that the user pointed at this row."""
    require(
        len(header) <= MAX_COLUMNS,
        f"{path} has {len(header):,} columns, past the limit of {MAX_COLUMNS:,}.",
    )
    names = [" ".join(cell.split()) or UNNAMED.format(at + 1) for at, cell in enumerate(header)]
    numerals = [name for name in names if _NUMBER.fullmatch(name)]
    # Names such as 0, 1, 2 or years count upwards; a row of data does not.
    counting = all(map(str.isdecimal, numerals)) and numerals == sorted(set(numerals), key=int)
    require(
        trusted or counting or 2 * len(numerals) < len(names),
        f"{path} starts with numbers where the column names should be. Add a header, or pass "
        "--header-row 0 if there is none, or --header-row 1 if those are the names.",
    )
    name, count = Counter(names).most_common(1)[0]
    require(count == 1, f"{path} has {count} columns named {name!r}. Rename all but one.")
    return names


def numbered_names(count: int) -> list[str]:
    """For a file that has no header."""
    return [f"column_{at + 1}" for at in range(count)]


def without_padding(cells: Cells) -> Cells:
    """Drop empty rows, and the header where joined files repeat it."""
    frame = cells.frame
    if frame.width < 2:  # Here an empty row is a gap.
        return cells
    empty = repeated = pl.repeat(True, frame.height, eager=True)
    for column in frame.iter_columns():
        if column.dtype == pl.String:
            text = column.str.strip_chars().fill_null("")
            name = "" if is_unnamed(column.name) else column.name
            empty, repeated = empty & (text == ""), repeated & (text == name)
        else:
            empty, repeated = empty & column.is_null(), repeated & False
        if not (empty.any() or repeated.any()):
            return cells
    return replace(cells.filter(~(empty | repeated)), n_empty_rows=int(empty.sum()))


def is_unnamed(name: str) -> bool:
    return re.fullmatch(UNNAMED.format(r"\d+"), name) is not None


def _is_indexed_header(row: Sequence[str], width: int) -> bool:
    """pandas and R leave the name of the row index blank."""
    return len(row) == width > 1 and not row[0].strip() and all(map(str.strip, row[1:]))

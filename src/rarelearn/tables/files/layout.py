"""How a separated text file is laid out, from a preview of its first rows."""

import csv
import itertools
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rarelearn.runtime.errors import require
from rarelearn.tables.files.cells import ReadOptions
from rarelearn.tables.files.grid import SAMPLE_ROWS, column_names, find_names
from rarelearn.tables.limits import MAX_CELL_CHARACTERS

# In order of preference on a tie: a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_SAMPLE_CHARACTERS = 100_000


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    # polars takes the width from the first row that it reads, so that is the header if it can be.
    n_skipped_lines: int
    reads_header: bool
    is_padded: bool


def find_layout(text: str, path: Path, options: ReadOptions) -> Layout:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CELL_CHARACTERS))
    head = text[:_SAMPLE_CHARACTERS]
    n_rows = min(SAMPLE_ROWS, 10 + head.count("\n"))
    marks = _SEPARATORS + ("" if {".csv", ".tsv"} & set(Path(path.name.lower()).suffixes) else " ")
    mark = options.separator or max(marks, key=lambda mark: _regularity(text, mark, n_rows))
    rows, starts = _preview(text, mark, n_rows + (options.header_row or 0))
    require(any(rows), f"{path}, line 1: a cell is past {MAX_CELL_CHARACTERS:,} characters.")
    names, n_above = find_names(rows, path, options)
    first = next((at for at in range(n_above, len(rows)) if rows[at]), None)
    spare = [] if first is None else rows[first][len(names) :]
    reads_header = bool(n_above)
    if spare and not "".join(spare).strip():
        # The rows end in separators that the header lacks.
        names, reads_header = column_names([*names, *spare], path), False
    start = n_above - 1 if reads_header else first or 0
    is_padded = mark == " " or unpadded(head, mark) != head
    return Layout(mark, names, starts[start], reads_header, is_padded)


def unpadded(text: str, separator: str) -> str:
    """Without the spaces that line up columns, or that stand outside a cell's quotes."""
    if separator == " ":
        return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))
    mark = re.escape(separator)
    return re.sub(rf'(?m)(^|{mark}) *+("(?:[^"]++|"")*+") *+(?={mark}|$)', r"\1\2", text)


def _preview(text: str, separator: str, n_rows: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the count of lines above each."""
    lines = (line[0] for line in re.finditer(".*\n|.+", text))
    lines = (unpadded(line, " ") for line in lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, starts = [], [0]
    with suppress(csv.Error):  # The full read names the line.
        for row in itertools.islice(reader, n_rows):
            rows.append(row)
            starts.append(reader.line_num)
    return rows, starts


def _regularity(text: str, separator: str, n_rows: int) -> tuple[int, bool]:
    """How many rows the separator cuts to one width, and whether into more than two cells."""
    rows = [row for row in _preview(text, separator, n_rows)[0] if row]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    # Any text has spaces, so they separate only if they do so throughout.
    return (0, False) if separator == " " and count < 0.9 * len(rows) else (count, width > 2)

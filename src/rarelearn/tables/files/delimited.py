"""CSV and TSV."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.files.header import column_names, find_header, numbered_names, without_padding
from rarelearn.tables.files.options import Cells, ReadOptions, line_numbers
from rarelearn.tables.files.text import open_text, read_blocks
from rarelearn.tables.limits import MAX_CELL_CHARACTERS

# In order of preference on a tie: a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
# The layout is found from this many rows, or from fewer where they are very long.
_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 100, 10, 100_000
_SLOW_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class _Layout:
    path: Path
    separator: str
    names: list[str]
    # The lines up to and including the header.
    n_lines: int

    def cells(self, frame: pl.DataFrame, lines: pl.Series) -> Cells:
        return without_padding(Cells(frame, self.path, lines, separator=self.separator))


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Cells]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_text(path, options.encoding) as stream:
        blocks = read_blocks(stream, path)
        first = next(blocks, "")
        require(first.strip(), f"{path} is empty.")
        layout = _find_layout(first, path, options)
        body = "".join(first.split("\n", layout.n_lines)[layout.n_lines :])
        line = layout.n_lines + 1
        for block in itertools.chain([body], blocks):
            frame = _parse_regular(block, layout)
            if frame is None:
                yield from _parse_leniently(itertools.chain([block], blocks), layout, line)
                return
            yield layout.cells(frame, line_numbers(line, frame.height))
            line += block.count("\n")


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        stop = text.find("\n", start) + 1 or len(text)
        yield text[start:stop]
        start = stop


def _sample(text: str, separator: str, n_rows: int) -> list[tuple[list[str], int]]:
    """The first rows, each with the line that it ends on."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    rows: list[tuple[list[str], int]] = []
    try:
        rows.extend((row, reader.line_num) for row in itertools.islice(reader, n_rows))
    except csv.Error:
        return rows  # The full read names the line.
    return rows


def _regularity(text: str, separator: str, n_rows: int) -> tuple[int, bool]:
    """How many rows the separator cuts to one width, and whether into more than two cells."""
    widths = Counter(len(row) for row, _ in _sample(text, separator, n_rows) if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (1, 0)
    return count, width > 2


def _find_layout(text: str, path: Path, options: ReadOptions) -> _Layout:
    n_rows = min(_SAMPLE_ROWS, _LEAST_SAMPLE_ROWS + text.count("\n", 0, _SAMPLE_CHARACTERS))
    separator = options.separator or max(
        _SEPARATORS, key=lambda mark: _regularity(text, mark, n_rows)
    )
    sample = _sample(text, separator, n_rows + (options.header_row or 0))
    rows = [row for row, _ in sample]
    require(rows, f"{path}, line 1: a cell is past {MAX_CELL_CHARACTERS:,} characters.")
    if options.header_row == 0:
        names = numbered_names(max(map(len, rows)))
        return _Layout(path, separator, column_names(names, path, trusted=True), 0)
    at = options.header_row - 1 if options.header_row else find_header(rows)
    require(at < len(rows) and rows[at], f"{path} has no header on row {at + 1}; see --header-row.")
    names = column_names(rows[at], path, trusted=options.header_row is not None)
    return _Layout(path, separator, names, sample[at][1])


def _parse_regular(block: str, layout: _Layout) -> pl.DataFrame | None:
    """polars is fast but trusts the quoting, so it only gets blocks that follow RFC 4180."""
    schema = dict.fromkeys(layout.names, pl.String)
    if not block:
        return pl.DataFrame(schema=schema)
    if '"' in block:
        mark = rf"\x{ord(layout.separator):02x}"
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\n]*)'
        if not pl.Series([block]).str.contains(rf"\A(?:{cell}[{mark}\n])*{cell}\z").item():
            return None
    # A first line of the right width keeps polars from taking the width from a short row.
    ruler = layout.separator.join("x" * len(schema)) + "\n"
    try:
        data = io.BytesIO((ruler + block).encode())
        return pl.read_csv(data, has_header=False, separator=layout.separator, schema=schema)[1:]
    except pl.exceptions.PolarsError:
        return None


def _parse_leniently(blocks: Iterator[str], layout: _Layout, first_line: int) -> Iterator[Cells]:
    """For stray quotes, spaces before quotes and ragged rows, and to name a faulty line."""
    records = _records(blocks, layout, first_line)
    schema = dict.fromkeys(layout.names, pl.String)
    while batch := list(itertools.islice(records, _SLOW_BATCH_ROWS)):
        rows, lines = zip(*batch, strict=True)
        yield layout.cells(pl.DataFrame(rows, schema, orient="row"), pl.Series(lines))


def _records(
    blocks: Iterator[str], layout: _Layout, first_line: int
) -> Iterator[tuple[list[str], int]]:
    lines = itertools.chain.from_iterable(map(_lines, blocks))
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    width, line = len(layout.names), first_line
    try:
        for row in reader:
            if any(map(str.strip, row[width:])):
                raise csv.Error(
                    f"it has {len(row)} cells but the header has {width}. Quote any cell that "
                    f"holds {layout.separator!r}, or pass --separator or --header-row"
                )
            if any("\n" in cell and cell.count(layout.separator) >= width - 1 for cell in row):
                raise csv.Error(
                    "a quote opens there and swallows the next rows. Close or remove it"
                )
            yield row[:width] + [""] * (width - len(row)), line
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"{layout.path}, line {line}: {error}.") from error

"""CSV and its relatives. polars finds every cell; what it cannot split is refused by its line."""

import codecs
import csv
import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.files.cells import BLOCK_CHARACTERS, Cells, ReadOptions, open_text
from rarelearn.tables.files.grid import without_padding, without_totals
from rarelearn.tables.files.layout import Layout, find_layout, unpadded

_COLUMNS_PER_BLOCK, _MOST_BLOCKS = 128, 16


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Cells]:
    with ExitStack() as stack:
        stream, blocks = stack.enter_context(open_text(path, options.encoding))
        first = next(blocks, "")
        require(first.strip(), f"{path} is empty.")
        layout, plain, copy = find_layout(first, path, options), path, None
        is_utf8 = codecs.lookup(options.encoding).name == "utf-8" and stream.newlines != "\r"
        if layout.is_padded or not (is_utf8 and path.is_file() and path.suffix.lower() != ".gz"):
            # polars streams only a UTF-8 file that has line feeds, and no spaces around its quotes.
            plain = Path(stack.enter_context(TemporaryDirectory()), "table.csv")
            copy = stack.enter_context(plain.open("w", encoding="utf-8", newline="\n"))
        n_lines, has_quoting = 0, False
        for block in itertools.chain([first], blocks):
            text = unpadded(block, layout.separator) if layout.is_padded else block
            n_lines += text.count("\n")
            if '"' in text and not has_quoting:
                has_quoting = text[0] == '"' or '\n"' in text or f'{layout.separator}"' in text
            if copy:
                print(text, end="", file=copy, flush=True)
        batch_rows = _batch_rows(first, len(layout.names))
        lines = enumerate(stack.enter_context(plain.open("rb")), 1)
        n_rows = layout.n_skipped_lines + layout.reads_header
        try:
            for frame, starts, end in _split(plain, layout, has_quoting, batch_rows):
                cells = Cells.of(frame, path, starts, separator=layout.separator, is_raw=True)
                cells, n_rows = without_padding(cells), n_rows + frame.height
                yield _checked(without_totals(cells) if end > n_lines else cells, lines)
        except pl.exceptions.PolarsError:
            _refuse_bad_syntax(plain, layout, path)
            raise
        if n_rows < n_lines:  # Cells span lines; or polars let an open quote swallow some rows.
            _refuse_bad_syntax(plain, layout, path)


def _batch_rows(first_block: str, n_columns: int) -> int:
    """Each column of a batch has a fixed cost, so a wide table's batch takes several blocks."""
    n_blocks = min(_MOST_BLOCKS, 1 + n_columns // _COLUMNS_PER_BLOCK)
    return 1 + n_blocks * BLOCK_CHARACTERS * (first_block.count("\n") + 1) // len(first_block)


def _split(
    plain: Path, layout: Layout, has_quoting: bool, batch_rows: int
) -> Iterator[tuple[pl.DataFrame, np.ndarray, int]]:
    """Batches of rows, with the line that each row starts on, and the line after the last."""
    table = pl.scan_csv(
        plain.resolve(),
        has_header=False,
        separator=layout.separator,
        quote_char='"' if has_quoting else None,  # If no cell opens with one, 5'10" is plain text.
        skip_lines=layout.n_skipped_lines,
        schema={str(at): pl.String for at in range(len(layout.names))},
        glob=False,
    )
    line, n_above = layout.n_skipped_lines + 1, int(layout.reads_header)
    for frame in table.collect_batches(chunk_size=batch_rows):
        spans = np.ones(frame.height, dtype=np.int64)
        if has_quoting:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            spans += frame.select(breaks).to_series().to_numpy()
        frame.columns = layout.names
        starts, line = line + spans.cumsum() - spans, line + spans.sum()
        yield frame[n_above:], starts[n_above:], line
        n_above = 0


def _checked(cells: Cells, lines: Iterator[tuple[int, bytes]]) -> Cells:
    """polars takes a short row to lack its last cells: right only where gaps are usual there."""
    is_open = cells.frame.to_series(-1).alias("").is_null()
    if 0 < is_open.sum() <= max(1, cells.frame.height / 20):
        suspects = cells.filter(is_open)
        for number, row in zip(suspects.places["line"], suspects.frame.rows(), strict=True):
            text = next((text for at, text in lines if at == number), b"").decode()
            content = "".join(filter(None, row))
            n_cells = 1 + text.count(cells.separator) - content.count(cells.separator)
            require(
                n_cells in (1, len(row)) or "\n" in content,
                f"{cells.path}, line {number}: it has {n_cells} cells but the header has "
                f"{len(row)}. Add those that are missing, empty if need be.",
            )
    return cells


def _refuse_bad_syntax(plain: Path, layout: Layout, path: Path) -> None:
    """polars names no line, so Python's reader is asked where the file stops being RFC 4180."""
    line, width = layout.n_skipped_lines + 1, len(layout.names)
    with plain.open(encoding="utf-8-sig") as stream:
        texts, again = itertools.tee(itertools.islice(stream, layout.n_skipped_lines, None))
        reader = csv.reader(texts, delimiter=layout.separator, strict=True)
        try:
            for row in reader:
                end = layout.n_skipped_lines + reader.line_num + 1
                if len(row) > width:
                    raise InputError(
                        f"{path}, line {line}: it has {len(row)} cells but the header has {width}. "
                        f"Quote cells that hold {layout.separator!r}, or see --separator."
                    )
                if "".join(itertools.islice(again, end - line)).count('"') % 2:
                    raise csv.Error("a lone quote")
                line = end
        except csv.Error as error:
            raise InputError(
                f"{path}, line {line}: a quote opens there and does not close where its cell ends "
                f'({error}). Close it. For a quote in text, quote the cell and write "".'
            ) from error

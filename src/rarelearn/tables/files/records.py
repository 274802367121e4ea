"""Parquet and JSON Lines, which store their own types."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from rarelearn.tables.files.options import Cells, ReadOptions, line_numbers
from rarelearn.tables.files.text import open_text, read_blocks

_BATCH_CELLS = 1 << 23


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Cells]:
    table = pl.scan_parquet(path, glob=False)
    batch_rows = max(1, _BATCH_CELLS // max(1, len(table.collect_schema())))
    for start in range(0, max(1, table.select(pl.len()).collect().item()), batch_rows):
        frame = table.slice(start, batch_rows).collect()
        yield Cells(frame, path, line_numbers(start + 1, frame.height), untyped=False)


def read_json_lines(path: Path, options: ReadOptions) -> Iterator[Cells]:
    line = 1
    with open_text(path, options.encoding) as stream:
        for block in read_blocks(stream, path):
            frame = pl.read_ndjson(io.BytesIO(block.encode()), infer_schema_length=None)
            yield Cells(frame, path, line_numbers(line, frame.height), style={"decimal": "."})
            line += block.count("\n")

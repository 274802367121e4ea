"""Parquet and JSON Lines, which store their own types."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from rarelearn.tables.files.cells import Cells, ReadOptions, open_text

_BATCH_CELLS = 1 << 23
# How pandas saves a row index that has no name.
_ROW_INDEX = r"^__index_level_\d+__$"
# Python writes NaN, which JSON does not have. Strings are matched so as to pass over them.
_STRING_OR_NAN = re.compile(r'("(?:[^"\\\n]|\\.)*+")|NaN')


def read_parquet(path: Path, options: ReadOptions) -> Iterator[Cells]:
    table = pl.scan_parquet(path, glob=False).select(pl.exclude(_ROW_INDEX))
    batch_rows = max(1, _BATCH_CELLS // max(1, len(table.collect_schema())))
    for start in range(0, max(1, table.select(pl.len()).collect().item()), batch_rows):
        frame = table.slice(start, batch_rows).collect()
        yield Cells.of(frame, path, start + 1 + np.arange(frame.height))


def read_json_lines(path: Path, options: ReadOptions) -> Iterator[Cells]:
    line = 1
    with open_text(path, options.encoding) as (_, blocks):
        for block in blocks:
            if "NaN" in block:
                block = _STRING_OR_NAN.sub(lambda found: found[1] or "null", block)
            lines = [at for at, record in enumerate(block.split("\n"), line) if record.strip()]
            if lines:
                frame = pl.read_ndjson(block.encode(), infer_schema_length=None)
                yield Cells.of(frame, path, lines, is_raw=True, omits_gaps=True)
            line += block.count("\n")

"""Frames to files."""

import io
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from rarelearn.runtime.errors import require
from rarelearn.runtime.output import atomic_output
from rarelearn.tables.files.cells import has_no_text, text_of, without_objects

# Text that a spreadsheet would run as a formula. A lone sign, or a signed number, is harmless.
_FORMULA = r"^\s*[=@+-]."
_SIGNED_NUMBER = r"^\s*[+-][0-9.,]+(?:[eE][+-]?[0-9]+)?$"
_SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t"}


def check_output_format(path: Path) -> None:
    known = path.suffix.lower() in (*_SEPARATORS, ".parquet")
    require(known, f"Cannot write {path}: end its name with .csv, .tsv or .parquet.")


def write_table(batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Write atomically, holding one batch at a time."""
    check_output_format(path)
    with atomic_output(path) as stream:
        if path.suffix.lower() == ".parquet":
            _write_parquet(batches, stream)
        else:
            write_csv(batches, stream, _SEPARATORS[path.suffix.lower()])


def write_csv(batches: Iterable[pl.DataFrame], stream: BinaryIO, separator: str = ",") -> None:
    for number, batch in enumerate(batches):
        safe = pl.DataFrame([_as_text(column) for column in batch])
        safe.columns = _as_text(pl.Series(batch.columns)).to_list()
        # Through a buffer, so that a closed pipe or a full disk raises Python's own error.
        buffer = io.BytesIO()
        safe.write_csv(buffer, include_header=number == 0, separator=separator)
        rest = buffer.getbuffer()
        while rest:  # An unbuffered standard output may take only part.
            rest = rest[stream.write(rest) :]


def _write_parquet(batches: Iterable[pl.DataFrame], stream: BinaryIO) -> None:
    """polars cannot append to a Parquet file, so batches wait on disk."""
    with TemporaryDirectory() as folder:
        parts = []
        for number, batch in enumerate(batches):
            without_objects(batch).write_ipc(part := Path(folder, f"{number}.arrow"))
            parts.append(pl.scan_ipc(part))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(stream)


def _as_text(column: pl.Series) -> pl.Series:
    if not (column.dtype in (pl.String, pl.Categorical, pl.Enum) or has_no_text(column)):
        return column
    text = text_of(column)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    safe = ("'" + text).zip_with(risky.fill_null(False), text) if risky.any() else text
    return safe.alias(column.name)

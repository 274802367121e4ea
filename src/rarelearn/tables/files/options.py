"""What a user can say about a file, and what a reader hands on."""

import codecs
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import InputError, check_choice, check_integer, require
from rarelearn.tables.columns import Kind
from rarelearn.tables.files.styles import STYLES


@dataclass(frozen=True)
class ReadOptions:
    """None means "work it out from the file"."""

    categorical: Collection[str] = ()
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    # Counted from 1; 0 says that there is no header.
    header_row: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, choices in STYLES.items():
            check_choice(name, getattr(self, name), [None, *choices])
        if self.header_row is not None:
            check_integer("header_row", self.header_row, 0)
        single = self.separator is None or (len(self.separator) == 1 and self.separator.isascii())
        require(single, f"separator={self.separator!r} is not valid; use one ASCII character.")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError as error:
            raise InputError(
                f"{self.encoding!r} is not a text encoding; use a name such as cp1252 or utf-16."
            ) from error


@dataclass(frozen=True)
class Cells:
    """Some rows of a file. Text columns are as they were written, not yet read as numbers."""

    frame: pl.DataFrame
    path: Path
    # Each row's line in the file, for messages.
    lines: pl.Series
    # What the format itself declares or suggests.
    kinds: dict[str, Kind] = field(default_factory=dict)
    style: dict[str, str] = field(default_factory=dict)
    separator: str | None = None
    # False where the format stores types, so that text is meant as text.
    untyped: bool = True
    n_empty_rows: int = 0

    def filter(self, kept: pl.Series) -> "Cells":
        return replace(self, frame=self.frame.filter(kept), lines=self.lines.filter(kept))

    def place(self, row: int, column: str) -> str:
        return f"{self.path}, line {self.lines[row]}, column {column!r}"


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)

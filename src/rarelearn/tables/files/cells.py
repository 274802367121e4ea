"""What the readers share: what a user can say of a file, its text, and the cells found in it."""

import codecs
import gzip
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from rarelearn.runtime.errors import InputError, check_choice, check_integer, require
from rarelearn.tables.columns import as_text, is_gap
from rarelearn.tables.containers import Source, Table
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.limits import MAX_LINE_CHARACTERS
from rarelearn.tables.schema import Encoded
from rarelearn.tables.spelling import SPELLINGS

BLOCK_CHARACTERS = 1 << 22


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
    # After training on a file that had no header: the lists of columns that a new one may have.
    layouts: Collection[list[str]] = ()

    def __post_init__(self) -> None:
        for name, choices in SPELLINGS.items():
            check_choice(name, getattr(self, name), [None, *choices])
        if self.header_row is not None:
            check_integer("header_row", self.header_row, 0)
        mark = "," if self.separator is None else self.separator
        single = len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0'
        require(single, f"separator={mark!r} is not valid; use one ASCII character, not a quote.")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError as error:
            raise InputError(
                f"{self.encoding!r} is not a text encoding; use a name such as cp1252 or utf-16."
            ) from error


@dataclass(frozen=True)
class Cells(Source):
    """Some rows of a file, as it stores them.

    polars takes a name such as ^a$ or * for a pattern, so no expression here names a column.
    """

    frame: pl.DataFrame
    path: Path
    # Each row's "file" and "line", for messages.
    places: pl.DataFrame
    n_empty_rows: int = 0
    # JSON Lines may leave out a key that has no value.
    omits_gaps: bool = False
    # The last columns, if they come from the names of folders.
    n_folder_columns: int = 0

    @classmethod
    def of(cls, frame: pl.DataFrame, path: Path, lines: Any, **known: Any) -> "Cells":
        places = pl.DataFrame({"line": pl.Series(lines, dtype=pl.Int64)})
        return cls(frame, path, places.with_columns(file=pl.lit(str(path))), **known)

    def place(self, row: int, column: str) -> str:
        return f"{self.places['file'][row]}, line {self.places['line'][row]}, column {column!r}"

    def filter(self, kept: pl.Series) -> "Cells":
        if kept.all():
            return self
        return replace(self, frame=self.frame.filter(kept), places=self.places.filter(kept))

    def table(self, names: Iterable[str]) -> Table:
        return Table(pl.DataFrame([self.frame.get_column(name) for name in names]), self)

    def encode(
        self, names: Iterable[str], n_threads: int, ignored: Collection[str] = ()
    ) -> Encoded:
        table = self.table(names)
        places = {at for at, name in enumerate(table.names) if name in ignored}
        return Encoded(table.native, *fit_schema(table, None, n_threads, places))

    def match(self, wanted: Iterable[str]) -> list[str]:
        """The file's own name for each wanted column: itself, or its only match in another case."""
        names, exact = self.frame.columns, set(self.frame.columns)
        matches = []
        for name in wanted:
            found = [name] if name in exact else [n for n in names if name_key(n) == name_key(name)]
            if len(found) != 1:
                near = get_close_matches(name, names, n=1)
                hint = f"Did you mean {near[0]!r}?" if near else f"Its columns begin {names[:20]}."
                raise InputError(f"{self.path} has no column {name!r}. {hint}")
            matches += found
        return matches

    def match_listed(self, listed: Iterable[str]) -> list[str]:
        """Each entry is a column's name, or several joined by commas."""
        names = set(self.frame.columns)
        wanted = (name for one in listed for name in ([one] if one in names else one.split(",")))
        return list(dict.fromkeys(self.match(wanted)))


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[tuple[TextIO, Iterator[str]]]:
    """A text file, plain or gzipped; and its blocks of whole lines."""

    def read_block() -> str:
        block, rest = stream.read(BLOCK_CHARACTERS), stream.readline(MAX_LINE_CHARACTERS)
        limit = f"the limit of {MAX_LINE_CHARACTERS:,} characters"
        require(len(rest) < MAX_LINE_CHARACTERS, f"{path} has a line past {limit}. Is it a table?")
        require(
            "\0" not in block, f"{path} holds zero bytes. If it is text, try --encoding utf-16."
        )
        return (block + rest).removeprefix("\ufeff")

    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as stream:
            yield stream, iter(read_block, "")
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding: Windows programs "
            "often write cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error


def name_key(name: str) -> str:
    return " ".join(name.split()).casefold()


def text_of(column: pl.Series) -> pl.Series:
    """Any column as text, with no name."""
    if has_no_text(column):
        texts = [None if is_gap(value) else as_text(value) for value in column.to_list()]
        return pl.Series(texts, dtype=pl.String)
    return column.alias("").cast(pl.String)


def without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """polars can neither send nor save a column of objects, so those become text."""
    return pl.DataFrame([text_of(c).alias(c.name) if c.dtype == pl.Object else c for c in frame])


def has_no_text(column: pl.Series) -> bool:
    """polars cannot cast these types to text."""
    return column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object)

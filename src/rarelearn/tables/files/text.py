"""Text files, plain or gzipped, in blocks of whole lines."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.limits import MAX_LINE_CHARACTERS

BLOCK_CHARACTERS = 1 << 24


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as stream:
            yield stream
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding: Windows programs "
            "often write cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again.") from error


def read_block(stream: TextIO, path: Path) -> str:
    block = stream.read(BLOCK_CHARACTERS)
    rest = stream.readline(MAX_LINE_CHARACTERS)
    require(
        len(rest) < MAX_LINE_CHARACTERS,
        f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters. Is it a table?",
    )
    block += rest
    require("\0" not in block, f"{path} holds zero bytes. If it is text, try --encoding utf-16.")
    return block.removeprefix("\ufeff")


def read_blocks(stream: TextIO, path: Path) -> Iterator[str]:
    return iter(lambda: read_block(stream, path), "")

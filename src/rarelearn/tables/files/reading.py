"""From a path to its cells."""

import glob
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.memory import free_memory
from rarelearn.tables.files.arff import read_arff
from rarelearn.tables.files.cells import Cells, ReadOptions, text_of
from rarelearn.tables.files.delimited import read_delimited
from rarelearn.tables.files.grid import UNNAMED
from rarelearn.tables.files.records import read_json_lines, read_parquet
from rarelearn.tables.files.workbook import read_workbook
from rarelearn.tables.limits import MAX_TABLE_SHARE
from rarelearn.tables.spelling import SPELLINGS

_READERS: dict[str, Callable[[Path, ReadOptions], Iterator[Cells]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".data"], read_delimited),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".arff", ".dat"], read_arff),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
}
_BYTES_PER_CELL = 8


@dataclass(frozen=True)
class Files:
    """One file, or the tables in a folder or under a glob, in order of name."""

    paths: list[Path]
    # Below it, a folder named key=value gives its files a column.
    root: Path
    options: ReadOptions

    @classmethod
    def find(cls, source: str | os.PathLike[str], options: ReadOptions) -> "Files":
        path = Path(source)
        if path.exists() and not path.is_dir():
            return cls([path], path.parent, options)
        is_folder = path.is_dir()
        fixed = itertools.takewhile(lambda part: glob.escape(part) == part, path.parts)
        root = path if is_folder else Path(*fixed)
        found = root.rglob("*") if is_folder else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        paths = sorted(
            file
            for file in found
            if file.is_file()
            and _suffix(file) in _READERS
            and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(root).parts)
            and not (is_folder and _suffix(file) == ".txt")  # In a folder, that is a read-me.
        )
        require(paths, f"There is no table file at {path}. Check the path.")
        return cls(paths, root, options)

    def each(self, absolute: bool = False) -> list["Files"]:
        """One for each file. Other processes need absolute paths."""
        base = Path.cwd() if absolute else Path()
        return [Files([base / path], base / self.root, self.options) for path in self.paths]

    def stream(self) -> Iterator[Cells]:
        """The rows in batches of bounded size."""
        stated = {name: value for name in SPELLINGS if (value := getattr(self.options, name))}
        for path in self.paths:
            doubts: dict[Any, str] = {}
            try:
                for cells in _READERS.get(_suffix(path), read_delimited)(path, self.options):
                    cells = _with_folder_columns(cells, path.relative_to(self.root).parts[:-1])
                    yield replace(cells, spellings={**cells.spellings, **stated}, doubts=doubts)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
                reason = str(error).splitlines()[0]
                raise InputError(f"{path} is damaged or in another format: {reason}") from error

    def read(self) -> Cells:
        """All the rows at once, if they fit in memory."""
        budget, batches = MAX_TABLE_SHARE * free_memory(), []
        too_big = (
            f"{self.paths[0]} is too big for this machine's free memory. To fit on it, split it "
            "into several files and pass --workers N or --scheduler ADDRESS; or sample, with "
            "--prevalence."
        )
        require(sum(path.stat().st_size for path in self.paths) <= budget, too_big)
        for batch in self.stream():
            batches.append(batch)
            n_cells = batch.frame.height * batch.frame.width
            budget -= max(batch.frame.estimated_size(), _BYTES_PER_CELL * n_cells)
            require(budget >= 0, too_big)
        return self.join(batches)

    def join(self, batches: Sequence[Cells]) -> Cells:
        path = self.paths[0] if len(self.paths) == 1 else self.root
        filled = [batch for batch in batches if batch.frame.height]
        require(filled, f"{path} has no rows of data.")
        first = filled[0]
        for batch in filled:
            same = batch.omits_gaps or set(batch.frame.columns) == set(first.frame.columns)
            require(same, f"{batch.path} and {first.path} have different columns. Read them apart.")
        try:
            frame = pl.concat([batch.frame for batch in filled], how="diagonal_relaxed")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"A column's type changes within {path}: {error}") from error
        unnamed = (column for column in frame if UNNAMED.fullmatch(column.name))
        padding = [c.name for c in unnamed if (text_of(c).str.strip_chars() == "").all()]
        places = pl.concat([batch.places for batch in filled])
        cells = replace(first, frame=frame.drop(padding), path=path, places=places)
        codes: Any = dict.fromkeys(cells.match_listed(self.options.categorical), "category")
        return replace(cells, kinds={**cells.kinds, **codes})


def table_name(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _with_folder_columns(cells: Cells, folders: Sequence[str]) -> Cells:
    """As Hive, Spark and pyarrow partition a table."""
    columns = []
    for key, _, text in (unquote(folder).partition("=") for folder in folders if "=" in folder):
        value = int(text) if re.fullmatch(r"-?(0|[1-9]\d{0,17})", text) else text
        if key not in cells.frame.columns:
            column = pl.Series(key, [None if text == "__HIVE_DEFAULT_PARTITION__" else value])
            columns.append(column.new_from_index(0, cells.frame.height))
    return replace(cells, frame=cells.frame.hstack(columns), n_folder_columns=len(columns))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix

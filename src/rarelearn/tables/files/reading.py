"""From a path to a typed frame."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Kind
from rarelearn.tables.files.arff import read_arff
from rarelearn.tables.files.delimited import read_delimited
from rarelearn.tables.files.header import is_unnamed
from rarelearn.tables.files.kinds import type_columns
from rarelearn.tables.files.options import Cells, ReadOptions
from rarelearn.tables.files.records import read_json_lines, read_parquet
from rarelearn.tables.files.spellings import merge_cases
from rarelearn.tables.files.workbook import read_workbook
from rarelearn.tables.limits import MAX_TABLE_SHARE, free_memory

_READERS: dict[str, Callable[[Path, ReadOptions], Iterator[Cells]]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_delimited),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys([".arff", ".dat"], read_arff),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
}
_BYTES_PER_CELL = 8


def read_table(
    path: str | os.PathLike[str],
    *,
    categorical: Sequence[str] = (),
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header_row: int | None = None,
    sheet: str | None = None,
) -> pl.DataFrame:
    """Read CSV, TSV, xlsx, Parquet, JSON Lines, ARFF or KEEL into a polars frame.

    `path` may also be a folder or a glob of files with the same columns. `categorical` names
    columns of codes that look like numbers. The other options are only needed when an error asks
    for one: `decimal` is "." or ",", `dates` is "day-first" or "month-first", and `header_row`
    counts from 1, with 0 for a file that has no header.
    """
    names = [categorical] if isinstance(categorical, str) else list(categorical)
    options = ReadOptions(names, encoding, separator, decimal, dates, header_row, sheet)
    cells = read_cells(find_files(path), options)
    return merge_cases(infer_types(cells, options)[0], cells)


def infer_types(cells: Cells, options: ReadOptions) -> tuple[pl.DataFrame, dict[str, str]]:
    codes = match_listed_columns(options.categorical, cells)
    kinds: Mapping[str, Kind] = dict.fromkeys(codes, "category")
    frame, style = type_columns(cells, options, kinds, {})
    typed_codes = [frame[name].cast(pl.String).cast(pl.Categorical) for name in codes]
    return frame.with_columns(typed_codes), style


def find_files(source: str | os.PathLike[str]) -> list[Path]:
    """One file, or the tables in a folder or under a glob, in order of name."""
    path = Path(source)
    if path.exists() and not path.is_dir():
        return [path]
    # Path.glob takes no absolute pattern.
    found = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    files = sorted(
        file
        for file in found
        if file.is_file()
        and _suffix(file) in _READERS
        and not file.name.startswith((".", "_", "~$"))
        and not (path.is_dir() and _suffix(file) == ".txt")  # In a folder, that is a read-me.
    )
    require(files, f"There is no table file at {path}. Check the path.")
    return files


def table_name(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def stream_cells(files: Iterable[Path], options: ReadOptions) -> Iterator[Cells]:
    """The files' rows in batches of bounded size."""
    for path in files:
        try:
            yield from _READERS.get(_suffix(path), read_delimited)(path, options)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{path} is damaged or in another format: {reason}") from error


def read_cells(files: Sequence[Path], options: ReadOptions) -> Cells:
    """All the rows at once, if they fit in memory."""
    budget = MAX_TABLE_SHARE * free_memory()
    too_big = (
        f"{files[0]} is too big for this machine's free memory. To fit on it, split it into "
        "several files and pass --workers N or --scheduler ADDRESS; or sample, with --prevalence."
    )
    require(sum(map(_least_size, files)) <= budget, too_big)
    batches: list[Cells] = []
    for batch in stream_cells(files, options):
        first = batches[0] if batches else batch
        same = batch.path == first.path or set(batch.frame.columns) == set(first.frame.columns)
        require(same, f"{batch.path} and {first.path} have different columns. Read them apart.")
        batches.append(batch)
        budget -= max(
            batch.frame.estimated_size(), _BYTES_PER_CELL * batch.frame.height * batch.frame.width
        )
        require(budget >= 0, too_big)
    require(any(batch.frame.height for batch in batches), f"{files[0]} has no rows of data.")
    try:
        frame = pl.concat([batch.frame for batch in batches], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"A column's type changes within {files[0]}: {error}") from error
    padding = [c.name for c in frame if is_unnamed(c.name) and _is_empty(c)]
    return replace(
        batches[0],
        frame=frame.drop(padding),
        path=files[0] if len(files) == 1 else Path(os.path.commonpath(files)),
        lines=pl.concat([batch.lines for batch in batches]),
        n_empty_rows=sum(batch.n_empty_rows for batch in batches),
    )


def match_columns(wanted: Iterable[str], cells: Cells) -> list[str]:
    """The file's own name for each wanted column: itself, or its only match in another case."""
    names = cells.frame.columns
    exact = set(names)
    matches = []
    for name in wanted:
        key = " ".join(name.split()).casefold()
        found = [name] if name in exact else [n for n in names if n.strip().casefold() == key]
        if len(found) != 1:
            near = get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"Its columns begin {names[:20]}."
            raise InputError(f"{cells.path} has no column {name!r}. {hint}")
        matches += found
    return matches


def match_listed_columns(listed: Iterable[str], cells: Cells) -> list[str]:
    """Each entry is a column's name, or several joined by commas."""
    names = set(cells.frame.columns)
    wanted = [
        name for entry in listed for name in ([entry] if entry in names else entry.split(","))
    ]
    return list(dict.fromkeys(match_columns(wanted, cells)))


def _is_empty(column: pl.Series) -> bool:
    return bool((column.cast(pl.String).str.strip_chars() == "").all())


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _least_size(path: Path) -> int:
    """A cheap floor on the memory that a file's table takes, to refuse before reading it."""
    if _READERS.get(_suffix(path)) is read_parquet:
        try:
            table = pl.scan_parquet(path, glob=False)
            n_cells = table.select(pl.len()).collect().item() * len(table.collect_schema())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return 0  # Reading it will say what is wrong.
        return _BYTES_PER_CELL * n_cells
    return path.stat().st_size

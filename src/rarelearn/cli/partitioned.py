"""Files as a Dask DataFrame with one partition each, read as one file in memory would be."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rarelearn.cli.files import note_unlabelled, read_options
from rarelearn.cli.summary import Summary
from rarelearn.evaluation.hazards import Inspection
from rarelearn.runtime.errors import InputError, import_extra
from rarelearn.tables.encoding import Encoding, fit_encoding
from rarelearn.tables.files.labelled import classes_of, conform
from rarelearn.tables.files.options import Cells, ReadOptions
from rarelearn.tables.files.reading import (
    infer_types,
    match_columns,
    match_listed_columns,
    stream_cells,
)

_PANDAS_TYPES = {
    "number": "float64",
    "boolean": "float64",
    "date": "datetime64[us]",
    "category": "category",
}
_POLARS_TYPES: dict[str, Any] = {
    "number": pl.Float64,
    "boolean": pl.Float64,
    "date": pl.Datetime("us"),
    "category": pl.Categorical,
}


@dataclass(frozen=True)
class PartitionedFiles:
    """The kinds of the columns are taken from the first rows."""

    options: ReadOptions
    target: str
    encoding: Encoding
    style: dict[str, str]
    # Each spelling of a label, and its class.
    spellings: pl.Series
    labels: pl.Series

    def frame(self, files: list[Path]) -> Any:
        dataframe = import_extra("dask.dataframe", "dask", "A cluster")
        meta = {column.name: _PANDAS_TYPES[column.kind] for column in self.encoding.columns}
        paths = [path.resolve() for path in files]
        return dataframe.from_map(
            self.read, paths, meta=meta | {self.target: "object"}, enforce_metadata=False
        )

    def read(self, path: Path) -> Any:
        types: Any = {column.name: _POLARS_TYPES[column.kind] for column in self.encoding.columns}
        texts: Any = {
            column.name: pl.String for column in self.encoding.columns if column.kind == "category"
        }
        batches = [pl.DataFrame(schema=types | {self.target: self.labels.dtype})]
        for cells, text in _labelled_batches(path, self.options, self.target):
            labels = text.replace_strict(self.spellings, self.labels, default=None)
            features = conform(
                cells.filter(labels.is_not_null()), self.encoding, self.options, self.style
            )[0]
            batches.append(
                features.cast(texts)
                .cast(types)
                .with_columns(labels.drop_nulls().alias(self.target))
            )
        return pl.concat(batches).to_pandas()


def open_files(
    client: Any, arguments: Namespace, files: list[Path]
) -> tuple[PartitionedFiles, Summary]:
    options = read_options(arguments)
    head = next((cells for cells in stream_cells(files, options) if cells.frame.height), None)
    if head is None:
        raise InputError(f"{arguments.data} has no rows of data.")
    (target,) = match_columns([arguments.target], head)
    paths = [path.resolve() for path in files]
    counts: Counter[str | None] = sum(
        client.gather(client.map(_count_labels, paths, options=options, target=target)), Counter()
    )
    n_rows = counts.total()
    del counts[None]
    spellings, labels = classes_of(
        pl.DataFrame(
            [pl.Series(target, list(counts), pl.String), pl.Series(" ", list(counts.values()))]
        ),
        head,
        options,
    )
    n_labelled = sum(counts[spelling] for spelling in spellings.filter(labels.is_not_null()))
    note_unlabelled(n_rows - n_labelled)

    codes = match_listed_columns(options.categorical, head)
    features = replace(
        head, frame=head.frame.drop({target, *match_listed_columns(arguments.ignore, head)})
    )
    X, style = infer_types(
        features, replace(options, categorical=set(codes) & set(features.frame.columns))
    )
    encoding, matrix = fit_encoding(X)
    found = Inspection(encoding, matrix, np.zeros(len(X), dtype=bool)).id_columns
    ids = [name for at in found if (name := encoding.names[at]) not in (*codes, arguments.weight)]
    columns = tuple(
        replace(column, categories=()) for column in encoding.columns if column.name not in ids
    )
    notes = [f"Left out {name!r}: it looks like an id." for name in ids]
    notes.append(
        "Tested on a random share. On a cluster, copies, related rows, time and categories that "
        "differ only in case are not looked for."
    )
    source = PartitionedFiles(options, target, Encoding(columns, True), style, spellings, labels)
    return source, Summary(f"{n_labelled:,} rows in {len(files):,} files.", notes)


def _labelled_batches(
    path: Path, options: ReadOptions, target: str
) -> Iterator[tuple[Cells, pl.Series]]:
    for cells in stream_cells([path], options):
        if cells.frame.height:
            yield cells, cells.frame[match_columns([target], cells)[0]].cast(pl.String)


def _count_labels(path: Path, options: ReadOptions, target: str) -> Counter[str | None]:
    counts: Counter[str | None] = Counter()
    for _, text in _labelled_batches(path, options, target):
        counts.update(dict(text.alias("label").value_counts().rows()))
    return counts

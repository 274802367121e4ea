"""Files as a Dask DataFrame with one partition each, read by one Schema from a sample of them."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rarelearn.cli.files import count_threads, library_arguments, note_unlabelled, unread_columns
from rarelearn.runtime.errors import import_extra, require
from rarelearn.tables.columns import Column
from rarelearn.tables.containers import Source
from rarelearn.tables.files.cells import Cells, text_of, without_objects
from rarelearn.tables.files.labelled import Labelled, as_classes, conform, count_labels
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import name_classes
from rarelearn.tables.schema import ColumnSchema, Schema

_SAMPLE_ROWS, _LEAST_PER_FILE = 20_000, 100
_TYPES: dict[str, Any] = {"category": pl.Categorical, "date": pl.Datetime("us")}


@dataclass(frozen=True)
class PartitionedFiles:
    """Partitions hold floats, dates and categories: too many of those are not in the sample."""

    schema: Schema
    target: str
    class_of: dict[str, Any]

    def frame(self, files: Files) -> Any:
        dataframe = import_extra("dask.dataframe", "dask", "A cluster")
        meta = self._empty().to_pandas()
        return dataframe.from_map(
            self.read, files.each(absolute=True), meta=meta, enforce_metadata=False
        )

    def read(self, file: Files) -> Any:
        batches = [self._empty()]
        for cells in file.stream():
            labels = as_classes(_label_text(cells, self.target), self.class_of)
            if labels.count():
                table = conform(cells.filter(labels.is_not_null()), self.schema)
                pairs = zip(self.schema.columns, table.data.iter_columns(), strict=True)
                columns = {schema.name: _typed(schema, one, table.source) for schema, one in pairs}
                batches.append(pl.DataFrame(columns | {self.target: labels.drop_nulls()}))
        return pl.concat(batches, how="vertical_relaxed").to_pandas()

    def _empty(self) -> pl.DataFrame:
        types = {column.name: _TYPES.get(column.kind, pl.Float64) for column in self.schema.columns}
        labels = pl.Series(list(self.class_of.values()))
        return pl.DataFrame(schema=types | {self.target: labels.dtype})

    def completed(self, fitted: Schema) -> Schema:
        """This Schema, with the categories that a fit on the partitions found."""
        own = dict(zip(self.schema.names, self.schema.columns, strict=True))
        columns = (
            replace(column, variants=tuple(sorted({*column.variants, *own[column.name].variants})))
            if column.kind in ("category", "text")
            else own[column.name]
            for column in fitted.columns
        )
        return replace(fitted, columns=tuple(columns))


def open_files(
    client: Any, arguments: Namespace, files: Files
) -> tuple[PartitionedFiles, Labelled, int]:
    """Also the sample, and the count of labelled rows."""
    n_each = max(_LEAST_PER_FILE, _SAMPLE_ROWS // len(files.paths))
    futures = client.map(
        _survey, files.each(absolute=True), target=arguments.target, n_rows=n_each, pure=False
    )
    samples, file_counts, sizes = zip(*client.gather(futures), strict=True)
    cells = files.join([cells for some in samples for cells in some])
    counts: Counter[str] = sum(file_counts, Counter())
    (target,) = cells.match([arguments.target])
    class_of = name_classes(counts, target, ())
    n_labelled = sum(count for label, count in counts.items() if class_of[label] is not None)
    note_unlabelled(sum(sizes) - n_labelled)
    labels = as_classes(_label_text(cells, target), class_of)
    require(labels.count(), f"Column {target!r} is empty. Name the column of labels with --target.")
    sample = Labelled(cells.filter(labels.is_not_null()), labels.drop_nulls().alias(target), 0)

    wishes = library_arguments(arguments, sample)
    unread = unread_columns(wishes) - {wishes.get("time"), wishes.get("sample_weight")}
    columns = tuple(
        ColumnSchema(column.name, "category") if column.name in unread else column
        for column in sample.encode(unread, count_threads(arguments)).schema.columns
    )
    return PartitionedFiles(Schema(columns, True), target, class_of), sample, n_labelled


def _survey(file: Files, target: str, n_rows: int) -> tuple[list[Cells], Counter[str], int]:
    """Its first rows and some from all along it; the count of each label; and of its rows."""
    samples, counts, size = [], Counter[str](), 0
    for cells in file.stream():
        counts.update(count_labels(_label_text(cells, target)))
        rows = size + np.arange(cells.frame.height)
        size += len(rows)
        sample = cells.filter(pl.Series((rows < n_rows) | (rows % (1 + size // n_rows) == 0)))
        samples.append(replace(sample, frame=without_objects(sample.frame)))
    return samples, counts, size


def _label_text(cells: Cells, target: str) -> pl.Series:
    return text_of(cells.frame.get_column(cells.match([target])[0]))


def _typed(schema: ColumnSchema, cells: Column, source: Source) -> pl.Series:
    if schema.kind == "category":
        return _respelled(text_of(cells.to_native()), schema).cast(pl.Categorical)
    values = pl.Series(schema.encode(cells, source), nan_to_null=True)
    if schema.kind == "date":
        return (values * 1e6).round().cast(pl.Int64).cast(_TYPES["date"])
    return values


def _respelled(text: pl.Series, schema: ColumnSchema) -> pl.Series:
    codes = schema.look_up(np.arange(len(schema.variants)), list(schema.variants))
    pairs = zip(schema.variants, codes.tolist(), strict=True)
    return text.replace(
        {variant: schema.categories[int(code)] for variant, code in pairs if code >= 0}
    )

"""A file as training rows, and as rows for a fitted model to score."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Table
from rarelearn.tables.files.cells import Cells, name_key, text_of
from rarelearn.tables.labels import name_classes
from rarelearn.tables.schema import Encoded, Schema


@dataclass(frozen=True)
class Labelled:
    # The rows that have a label, with every column.
    cells: Cells
    y: pl.Series
    n_unlabelled: int

    @classmethod
    def of(cls, cells: Cells, target: str | None, classes: Collection[Any] = ()) -> "Labelled":
        """The target is the last column unless it is named. `classes` are a fitted model's."""
        last = cells.frame.columns[-1 - cells.n_folder_columns]
        (name,) = cells.match([last if target is None else target])
        labels = labels_of(cells.frame.get_column(name), classes)
        require(labels.count(), f"Column {name!r} of {cells.path} is empty. See --target.")
        y = labels.drop_nulls().alias(name)
        return cls(cells.filter(labels.is_not_null()), y, labels.null_count())

    def features(self, ignore: Sequence[str], n_threads: int) -> Encoded:
        return self.cells.encode(self._names_but(self.cells.match_listed(ignore)), n_threads)

    def encode(self, ignored: Collection[str], n_threads: int) -> Encoded:
        """Every column but the labels. Those that are left out may still be evidence."""
        return self.cells.encode(self._names_but(()), n_threads, ignored)

    def name_of(self, column: str) -> str:
        """The file's own name for a column that has a role, such as the groups."""
        (name,) = self.cells.match([column])
        require(name != self.y.name, f"{name!r} is the target, so it can have no other role.")
        return name

    def _names_but(self, left_out: Collection[str]) -> list[str]:
        dropped = {self.y.name, *left_out}
        names = [name for name in self.cells.frame.columns if name not in dropped]
        require(names, f"{self.cells.path} has no columns to learn from. Check --separator.")
        return names


def labels_of(column: pl.Series, classes: Collection[Any] = ()) -> pl.Series:
    """Each row's class, or null. It has no name."""
    if column.dtype.is_integer() or column.dtype == pl.Boolean:
        return column.alias("")
    text = text_of(column)
    return as_classes(text, name_classes(count_labels(text), column.name, classes))


def count_labels(text: pl.Series) -> dict[str, int]:
    return dict(text.drop_nulls().alias("label").value_counts().rows())


def as_classes(text: pl.Series, class_of: Mapping[str, Any]) -> pl.Series:
    known = {label: name for label, name in class_of.items() if name is not None}
    return text.replace_strict(known, default=None) if known else text.clear(len(text))


def conform(cells: Cells, schema: Schema) -> Table:
    """The model's columns, in its order."""
    names = cells.frame.columns
    if not schema.from_frame and not set(schema.names) <= set(names):
        require(
            len(names) == len(schema.names),
            f"The model was fitted on an array of {len(schema.names)} unnamed columns, but "
            f"{cells.path} has {len(names)}. Give exactly those columns, in order.",
        )
        return cells.table(names)
    keys = set(map(name_key, names))
    optional = (c.name for c in schema.columns if cells.omits_gaps or c.kind == "empty")
    absent = [name for name in optional if name_key(name) not in keys]
    if 0 < len(absent) < len(schema.names):
        gaps = [pl.Series(name).clear(cells.frame.height) for name in absent]
        cells = replace(cells, frame=cells.frame.hstack(gaps))
    found = map(cells.frame.get_column, cells.match(schema.names))
    return Table(pl.DataFrame(dict(zip(schema.names, found, strict=True))), cells)

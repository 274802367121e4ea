"""The columns that a model reads from a table beside its own: the texts', then the history's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.features.text import Corpus, TextModel
from rarelearn.runtime.arrays import Array, Matrix
from rarelearn.tables.schema import ColumnSchema, Schema


@dataclass(frozen=True)
class Extras:
    texts: tuple[TextModel, ...] = ()
    history: History = field(default_factory=History)

    @property
    def owners(self) -> list[int]:
        """For each of these columns, the table's column that it stands for."""
        of_texts = [text.column for text in self.texts for _ in range(text.width)]
        return [*of_texts, *(measure.owner for measure in self.history.measures)]

    def encode(self, X: Any, schema: Schema, n_threads: int, past: Array | None = None) -> Matrix:
        """The table's own columns, then these. `past` is its history, if that is known already."""
        table = schema.select(X)
        own, more = schema.encode(table, n_threads), []
        for text in self.texts:
            name = table.names[text.column]
            corpus = Corpus.of(table.cells(text.column), text.column, name, text.alphabet)
            more.append(text.read(corpus, n_threads))
        if past is None and self.history.measures:
            events = self.history.events_of(schema, table, own)
            past = self.history.beside(events).values(events, n_threads)
        return joined(own, more if past is None else [*more, past])

    def events(self, X: Any, schema: Schema, n_threads: int = 1) -> Events:
        table = schema.select(X)
        return self.history.events_of(schema, table, schema.encode(table, n_threads))

    def names(self, schema: Schema, labels: Sequence[Any]) -> list[str]:
        """Of the table's columns and then these. `labels` has each task's class."""
        names = list(schema.names)
        suffixes = [f" for {label}" for label in labels] if len(labels) > 1 else [""]
        for text in self.texts:
            name = schema.names[text.column]
            names += [f"length of {name}", *(f"wording of {name}{suffix}" for suffix in suffixes)]
        return names + self.history.names(schema.names)

    def columns(self, schema: Schema, labels: Sequence[Any]) -> list[ColumnSchema]:
        names = self.names(schema, labels)[len(schema.columns) :]
        return [*schema.columns, *(ColumnSchema(name, "number") for name in names)]

    def check(self, schema: Schema) -> None:
        for text in self.texts:
            text.check(len(schema.columns))
        self.history.check(schema)


def joined(X: Matrix, more: Sequence[Array]) -> Matrix:
    if not more:
        return X
    wide = np.empty((len(X), X.shape[1] + sum(part.shape[1] for part in more)), order="F")
    return np.concatenate([X, *more], axis=1, out=wide)

"""The whole stage on one set of training rows: texts first, then a search for each task."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.features.derivation import Derivation
from rarelearn.features.search import Columns, derive
from rarelearn.features.text import Corpus, TextModel, fit_text
from rarelearn.planning.ids import is_wordy
from rarelearn.planning.planner import Planned
from rarelearn.runtime.arrays import Array, Floats, Matrix
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.task import Dataset, Scorer, Task
from rarelearn.validation.metrics import Ranking

# Text with a value of its own in this share of the rows is no use as a category.
_FREE_SHARE = 0.8
# A text's column must rank held-out rows this many standard errors above chance.
_LEAST_SIGNAL = 2.5


@dataclass(frozen=True, repr=False)
class Derived:
    """What was derived. It prints as sentences, one a line."""

    sentences: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join(self.sentences) or "No columns were derived."


@dataclass(frozen=True)
class FittedStage:
    texts: tuple[TextModel, ...]
    # The training rows with the texts' columns after their own, which no label of theirs shaped.
    data: Dataset
    # By task.
    derivations: list[Derivation]

    def task(self, number: int, y: Array) -> Task:
        derivation, data = self.derivations[number], self.data
        X = derivation.transform(data.X, data.n_threads, is_training=True)
        return replace(data.task(y), X=X, n_categories=derivation.n_categories(data.n_categories))


@dataclass(frozen=True)
class Stage:
    """What is known before any label is looked at. With no `pilot`, nothing is derived."""

    schema: Schema
    corpora: tuple[Corpus, ...] = ()
    time: int | None = None
    pilot: Callable[[Task], Scorer] | None = None

    @staticmethod
    def of(
        table: Table, planned: Planned, codes: Collection[int], pilot: Callable[[Task], Scorer]
    ) -> "Stage":
        """The table's columns at `codes`, which the user named so, are not read as text."""
        columns, corpora, names = list(planned.schema.columns), [], planned.schema.names
        for at, place in enumerate(planned.schema.used_among(table.names)):
            column = columns[at]
            if place in codes or not is_wordy(column):
                continue
            corpora.append(Corpus.of(table.cells(place), at, column.name).take(planned.rows))
            n_filled = np.count_nonzero(planned.data.X[:, at] >= 0)
            if len(column.categories) > _FREE_SHARE * n_filled:
                columns[at] = ColumnSchema(column.name, "text")
        time = names.index(planned.plan.time_column) if planned.plan.time_column in names else None
        return Stage(replace(planned.schema, columns=tuple(columns)), tuple(corpora), time, pilot)

    def take(self, rows: Array) -> "Stage":
        return replace(self, corpora=tuple(corpus.take(rows) for corpus in self.corpora))

    def fit(self, data: Dataset, sides: Sequence[Array]) -> FittedStage:
        """`sides` has each task's labels."""
        if self.pilot is None:
            return FittedStage((), data, [Derivation(np.arange(data.X.shape[1]))] * len(sides))
        fits = [fit_text(corpus, [data.task(y) for y in sides]) for corpus in self.corpora]
        X = _joined(data.X, [columns for _, columns in fits])
        data = replace(
            data, X=X, n_categories=np.pad(data.n_categories, (0, X.shape[1] - data.X.shape[1]))
        )
        tasks = [data.task(y) for y in sides]
        derivations = [
            derive(task, self._columns(task, at, len(tasks)), self.pilot)
            for at, task in enumerate(tasks)
        ]
        kept, width = np.concatenate([one.kept for one in derivations]), 1 + len(sides)
        used = (kept - len(self.schema.columns)) // width
        texts = (model if at in used else model.emptied() for at, (model, _) in enumerate(fits))
        return FittedStage(tuple(texts), data, derivations)

    def read(self, X: Matrix, fitted: FittedStage, n_threads: int) -> Matrix:
        """These rows with their texts' columns."""
        return _joined(
            X,
            [
                model.read(corpus, n_threads)
                for model, corpus in zip(fitted.texts, self.corpora, strict=True)
            ],
        )

    def _columns(self, task: Task, number: int, n_tasks: int) -> Columns:
        kinds = [column.kind for column in self.schema.columns]
        usable = [at for at, kind in enumerate(kinds) if kind != "text"]
        optional: list[int] = []
        for at, corpus in enumerate(self.corpora):
            length = len(kinds) + at * (1 + n_tasks)
            wanted = [
                one for one in (length, length + 1 + number) if _ranks(task.X[:, one], task.y)
            ]
            (usable if kinds[corpus.column] == "text" else optional).extend(wanted)
        numbers = [at for at, kind in enumerate(kinds) if kind in ("number", "time")]
        dates = [at for at, kind in enumerate(kinds) if kind == "date"]
        groups = [optional]
        # Trees cannot carry a raw time past the training rows, so it must earn its place.
        if self.time is not None and len(usable) > 1:
            usable, numbers = ([at for at in some if at != self.time] for some in (usable, numbers))
            dates.sort(key=lambda at: at != self.time)
            groups.append([self.time])
        return Columns(usable or [len(kinds)], groups, numbers, dates)


def encode_with_texts(X: Any, schema: Schema, texts: Sequence[TextModel], n_threads: int) -> Matrix:
    """New rows, with their texts' columns after the table's own."""
    table = schema.select(X)
    own = schema.encode(table, n_threads)
    corpora = (
        Corpus.of(table.cells(one.column), one.column, table.names[one.column], one.alphabet)
        for one in texts
    )
    return _joined(
        own, [model.read(corpus, n_threads) for model, corpus in zip(texts, corpora, strict=True)]
    )


def text_owners(texts: Sequence[TextModel]) -> list[int]:
    """For each of the texts' columns, the table's column that it was read from."""
    return [text.column for text in texts for _ in range(text.width)]


def column_names(schema: Schema, texts: Sequence[TextModel], labels: Sequence[Any]) -> list[str]:
    """Of the table's columns and then the texts'. `labels` has each task's class."""
    names = list(schema.names)
    for text in texts:
        name = schema.names[text.column]
        scores = [
            f"wording of {name}" + (f" for {label}" if len(labels) > 1 else "") for label in labels
        ]
        names += [f"length of {name}", *scores]
    return names


def describe(schema: Schema, fitted: FittedStage, labels: Sequence[Any]) -> Derived:
    names, n_own = column_names(schema, fitted.texts, labels), len(schema.columns)
    kept = sorted({at for derivation in fitted.derivations for at in derivation.kept.tolist()})
    parts = (part for derivation in fitted.derivations for part in derivation.parts)
    added = [
        *(names[at] for at in kept if at >= n_own),
        *dict.fromkeys(part.describe(names) for part in parts),
    ]
    sentences = [f"Derived: {'; '.join(added)}."] if added else []
    owners = text_owners(fitted.texts)
    read = {owners[at - n_own] for at in kept if at >= n_own}
    for at in sorted(set(range(n_own)) - set(kept) - read):
        is_text = schema.columns[at].kind == "text"
        why = (
            "says nothing of held-out rows, so it was left out"
            if is_text
            else "itself did not help on later rows, so it is no feature"
        )
        sentences.append(f"{names[at]!r} {why}.")
    return Derived(tuple(sentences))


def _ranks(values: Floats, y: Array) -> bool:
    error = np.sqrt((1 / np.count_nonzero(y) + 1 / np.count_nonzero(~y)) / 12)
    return bool(abs(Ranking.of(y, values).roc_auc() - 0.5) > _LEAST_SIGNAL * error)


def _joined(X: Matrix, more: list[Floats]) -> Matrix:
    return np.hstack([X, *more]) if more else X

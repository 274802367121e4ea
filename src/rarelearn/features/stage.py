"""The whole stage on one set of training rows: texts first, then a search for each task."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from rarelearn.features.derivation import Derivation, Derived
from rarelearn.features.extras import Extras, joined
from rarelearn.features.history.history import History
from rarelearn.features.history.measures import Measure, describe_span
from rarelearn.features.history.timeline import Timeline
from rarelearn.features.search import Columns, derive
from rarelearn.features.text import Corpus, fit_text
from rarelearn.planning.ids import is_wordy
from rarelearn.planning.planner import Planned
from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.task import Dataset, Scorer, Task
from rarelearn.validation.metrics import Ranking

Rows = TypeVar("Rows", bound=Dataset)

# Text with a value of its own in this share of the rows is no use as a category.
_FREE_SHARE = 0.8
# A text's column must rank held-out rows this many standard errors above chance.
_LEAST_SIGNAL = 2.5


@dataclass(frozen=True)
class FittedStage:
    extras: Extras
    # The training rows with the extra columns after their own, which no label of theirs shaped.
    data: Dataset
    # By task.
    derivations: list[Derivation]

    def task(self, number: int, y: Array) -> Task:
        return self.derivations[number].applied(self.data.task(y))

    def describe(self, schema: Schema, labels: Sequence[Any]) -> Derived:
        names, n_own = self.extras.names(schema, labels), len(schema.columns)
        history, owners = self.extras.history, self.extras.owners
        first_past = len(names) - len(history.measures)
        kept = sorted({at for derivation in self.derivations for at in derivation.kept.tolist()})
        parts = (part for derivation in self.derivations for part in derivation.parts)
        added = [
            *(names[at] for at in kept if n_own <= at < first_past),
            *dict.fromkeys(part.describe(names) for part in parts),
        ]
        sentences = [f"Derived: {'; '.join(added)}."] if added else []
        if history.measures:
            span = describe_span(history.span, history.in_seconds)
            sentences.append(f"History, over the last {span}: {'; '.join(names[first_past:])}.")
        read = {owners[at - n_own] for at in kept if at >= n_own} | set(history.entities)
        for at in sorted(set(range(n_own)) - set(kept) - read):
            if schema.columns[at].kind == "text":
                why = "says nothing of held-out rows, so it was left out"
            else:
                why = "itself did not help on later rows, so it is no feature"
            sentences.append(f"{names[at]!r} {why}.")
        return Derived(tuple(sentences))


@dataclass(frozen=True)
class Stage:
    """What is known before any label is looked at. With no `pilot`, nothing is derived."""

    schema: Schema
    # Which of the planned rows it has.
    rows: Ints
    corpora: tuple[Corpus, ...] = ()
    time: int | None = None
    # Columns that are read for their history alone.
    names_only: Collection[int] = ()
    pilot: Callable[[Task], Scorer] | None = None
    timeline: Timeline | None = None

    @staticmethod
    def of(
        table: Table,
        planned: Planned,
        codes: Collection[int],
        pilot: Callable[[Task], Scorer] | None,
    ) -> "Stage":
        """The table's columns at `codes`, which the user named so, are not read as text."""
        rows = np.arange(len(planned.rows))
        if pilot is None:
            return Stage(planned.schema, rows, time=planned.time)
        columns, corpora = list(planned.schema.columns), []
        for at, place in enumerate(planned.schema.used_among(table.names)):
            column = columns[at]
            if place in codes or at in planned.names_only or not is_wordy(column):
                continue
            corpora.append(Corpus.of(table.cells(place), at, column.name).take(planned.rows))
            n_filled = np.count_nonzero(planned.data.X[:, at] >= 0)
            if len(column.categories) > _FREE_SHARE * n_filled:
                columns[at] = ColumnSchema(column.name, "text")
        schema = replace(planned.schema, columns=tuple(columns))
        return Stage(schema, rows, tuple(corpora), planned.time, planned.names_only, pilot)

    def take(self, rows: Any) -> "Stage":
        corpora = tuple(corpus.take(rows) for corpus in self.corpora)
        return replace(self, rows=self.rows[rows], corpora=corpora)

    def fit(self, data: Dataset, sides: Sequence[Array]) -> FittedStage:
        """`sides` has each task's labels."""
        # Even with no measures it knows the time, which tells when a label is due.
        time, splitter = -1 if self.time is None else self.time, data.splitter
        stateless = History((), time, splitter.in_seconds, splitter.gap)
        if self.pilot is None:
            whole = Derivation(np.arange(data.X.shape[1]))
            return FittedStage(Extras(history=stateless), data, [whole] * len(sides))
        fits = [fit_text(corpus, [data.task(y) for y in sides]) for corpus in self.corpora]
        data = _widened(data, [columns for _, columns in fits])
        derivations = [
            self._derive(data.task(y), at, len(sides), self.pilot) for at, y in enumerate(sides)
        ]
        kept = np.unique(np.concatenate([one.kept for one in derivations]))
        used = (kept - len(self.schema.columns)) // (1 + len(sides))
        texts = (model if at in used else model.emptied() for at, (model, _) in enumerate(fits))
        width, history = data.X.shape[1], stateless
        if self.timeline and len(chosen := kept[kept >= width]):
            measures = tuple(self.timeline.history.measures[at] for at in chosen - width)
            history = replace(self.timeline.history, measures=measures)
            past = self.timeline.training_values(measures, self.rows, data.n_threads)
            data, places = _widened(data, [past], measures), np.r_[np.arange(width), chosen]
            derivations = [
                replace(one, kept=np.searchsorted(places, one.kept)) for one in derivations
            ]
        return FittedStage(Extras(tuple(texts), history), data, derivations)

    def read(self, X: Matrix, extras: Extras, labelled: Ints, n_threads: int) -> Matrix:
        """These rows with their extra columns, when the rows `labelled` have their labels."""
        pairs = zip(extras.texts, self.corpora, strict=True)
        more: list[Array] = [model.read(corpus, n_threads) for model, corpus in pairs]
        if self.timeline and (measures := extras.history.measures):
            more.append(self.timeline.tested_values(measures, self.rows, labelled, n_threads))
        return joined(X, more)

    def _derive(
        self, task: Task, number: int, n_tasks: int, pilot: Callable[[Task], Scorer]
    ) -> Derivation:
        columns, tried = self._columns(task, number, n_tasks), task
        if self.timeline:
            counts = self.timeline.pool_counts[self.rows]
            pool = np.flatnonzero(counts)
            tried = replace(task.take(pool), weight=(task.weights() * counts)[pool])
            tried = _widened(
                tried, [self.timeline.candidates(self.rows[pool])], self.timeline.history.measures
            )
            past = dict(enumerate(self.timeline.history.measures, task.X.shape[1]))
            columns = replace(columns, history=past, keeps_history=self.timeline.is_named)
        return derive(task, tried, columns, pilot)

    def _columns(self, task: Task, number: int, n_tasks: int) -> Columns:
        kinds = {
            at: column.kind
            for at, column in enumerate(self.schema.columns)
            if at not in self.names_only
        }
        usable = [at for at, kind in kinds.items() if kind != "text"]
        optional: list[int] = []
        for at, corpus in enumerate(self.corpora):
            length = len(self.schema.columns) + at * (1 + n_tasks)
            wanted = [
                one for one in (length, length + 1 + number) if _ranks(task.X[:, one], task.y)
            ]
            (usable if kinds[corpus.column] == "text" else optional).extend(wanted)
        numbers = [at for at, kind in kinds.items() if kind in ("number", "time")]
        dates = [at for at, kind in kinds.items() if kind == "date"]
        groups = [optional]
        # Trees cannot carry a raw time past the training rows, so it must earn its place.
        if self.time is not None and len(usable) > 1:
            usable, numbers = ([at for at in some if at != self.time] for some in (usable, numbers))
            dates.sort(key=lambda at: at != self.time)
            groups.append([self.time])
        return Columns(usable or [len(self.schema.columns)], groups, numbers, dates)


def _ranks(values: Floats, y: Array) -> bool:
    error = np.sqrt((1 / np.count_nonzero(y) + 1 / np.count_nonzero(~y)) / 12)
    return bool(abs(Ranking.of(y, values).roc_auc() - 0.5) > _LEAST_SIGNAL * error)


def _widened(data: Rows, more: Sequence[Array], measures: Sequence[Measure] = ()) -> Rows:
    """`measures` are those of the new columns, if they are history."""
    X, monotone = joined(data.X, more), data.monotone
    n_new = X.shape[1] - data.X.shape[1]
    if monotone is not None:
        monotone = np.append(
            monotone, [one.direction(monotone) for one in measures] or np.zeros(n_new, int)
        )
    return replace(data, X=X, n_categories=np.pad(data.n_categories, (0, n_new)), monotone=monotone)

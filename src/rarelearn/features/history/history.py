"""A model's history: its measures, and the memory that they are taken from.

A row sees the events strictly before its time, and the labels of those more than `gap` before.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarelearn.features.history.events import COMMON, RARE, Events
from rarelearn.features.history.index import Index, Tally
from rarelearn.features.history.keys import NOBODY, Keys, shares
from rarelearn.features.history.measures import EVENTS, LABELS, Measure, describe_span
from rarelearn.features.history.memory import Memory, Run
from rarelearn.runtime.arrays import Floats, Matrix, Singles
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.threads import map_blocks, thread_map
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import Schema

_BLOCK_ROWS = 1 << 15
# With amounts of at most this many steps, a total of 2^24 of them cannot overflow.
_MOST_STEPS = 2.0**38
# Of the training rows, this share sees every label that is due.
_FRESH_SHARE = 0.25
# A silence of this many windows is taken for a wrong date, which would erase the memory.
_LONGEST_SILENCE = 100
_LARGEST = 1e30


class StaleHistoryWarning(UserWarning):
    """Rows lie further past the model's memory than any that it was tested on."""


class _Question(NamedTuple):
    """The measures that one index answers."""

    entity: tuple[int, ...]
    source: int
    step: float


@dataclass(frozen=True)
class History:
    """With no measures, a model is stateless."""

    measures: tuple[Measure, ...] = ()
    # The column of times, or -1; and whether they are seconds.
    time: int = -1
    in_seconds: bool = False
    gap: float = 0.0
    # The furthest that a fold's rows lay past its last training row.
    horizon: float = 0.0
    memory: Memory = field(default_factory=Memory)

    @cached_property
    def entities(self) -> list[int]:
        return sorted({at for measure in self.measures for at in measure.entity})

    @cached_property
    def amounts(self) -> list[int]:
        return sorted({measure.source for measure in self.measures} - {EVENTS, LABELS})

    @cached_property
    def uses_labels(self) -> bool:
        return any(measure.source == LABELS for measure in self.measures)

    @cached_property
    def span(self) -> float:
        """How far back it looks."""
        return max(one.window + self.gap * (one.source == LABELS) for one in self.measures)

    def names(self, columns: Sequence[str]) -> list[str]:
        return [measure.describe(columns, self.in_seconds) for measure in self.measures]

    def events_of(self, schema: Schema, table: Table, X: Matrix) -> Events:
        """With no labels. `table` has the schema's columns, and `X` encodes it."""
        keys = Keys(schema, table, X)
        return Events.unlabelled(
            X[:, self.time].astype(np.float64),
            keys.of_rows(),
            np.array([keys.of_column(at) for at in self.entities]).T,
            X[:, self.amounts].astype(np.float64, copy=False),
        )

    def emptied(self) -> "History":
        return replace(self, memory=Memory())

    def narrowed(self, measures: Sequence[Measure], events: Events) -> tuple["History", Events]:
        """Some of its measures, with no memory; and what they need of its events."""
        narrow = replace(self, measures=tuple(measures), memory=Memory())
        keys = events.keys[:, [self.entities.index(at) for at in narrow.entities]]
        amounts = events.amounts[:, [self.amounts.index(at) for at in narrow.amounts]]
        return narrow, replace(events, keys=keys, amounts=amounts)

    def updated(self, events: Events) -> "History":
        times = np.sort(events.times[events.times > self.memory.last_event])
        if self.memory.runs and len(times):
            silence = np.diff(times, prepend=self.memory.last_event).max()
            if silence > _LONGEST_SILENCE * self.span:
                raise InputError(
                    f"A row comes {describe_span(silence, self.in_seconds)} after the event before "
                    "it, and would erase the model's history. Correct its time, or refit the model."
                )
        if not self.uses_labels:
            events = replace(events, labels=np.zeros_like(events.labels))
        memory = self.memory.added(events, self.span)
        return self if memory is self.memory else replace(self, memory=memory)

    def beside(self, events: Events) -> "History":
        """For scoring a table: its own events are seen too. The latest have none to see them."""
        self.warn_if_stale(events.times)
        is_seen = events.times < np.fmax.reduce(events.times)
        if not is_seen.any():
            return self
        return replace(self, memory=self.memory.beside(events.take(is_seen)))

    def warn_if_stale(self, times: Floats) -> None:
        late_events = np.fmin.reduce(times) - self.memory.last_event > self.horizon
        late_labels = np.fmax.reduce(times) - self.memory.last_labelled > self.horizon
        if late_events or (late_labels and self.uses_labels):
            what = "event" if late_events else "label"
            warnings.warn(
                f"Rows come more than {describe_span(self.horizon, self.in_seconds)} after the "
                f"last {what} in the model's history, which is as far as it was tested. Its "
                f"figures may not hold. Add the {what}s since then with update, or refit.",
                StaleHistoryWarning,
                stacklevel=2,
            )

    def training_lags(self, events: Events) -> Floats:
        """How much older than `gap` each row's labels are made, as they will be in use."""
        draws = (shares(events.ids) - _FRESH_SHARE).clip(0) / (1 - _FRESH_SHARE)
        return draws * max(0.0, self.horizon - self.gap)

    def values(
        self, events: Events, n_threads: int, lags: Floats | float = 0.0, keeps_indexes: bool = True
    ) -> Singles:
        """Rows by measures, from the memory alone."""
        values = np.empty((len(events), len(self.measures)), dtype=np.float32, order="F")

        def answer(question: _Question) -> None:
            indexes = [self._index(run, question, keeps_indexes) for run in self.memory.runs]
            self._answer(question, indexes, events, lags, values)

        thread_map(answer, self._questions, n_threads if len(events) > 1000 else 1)
        np.copyto(values, np.nan, where=np.abs(values) > _LARGEST)
        return values

    def check(self, schema: Schema) -> None:
        inside = range(len(schema.columns))
        sized = all(0 < len(one.entity) <= 2 and one.step > 0 for one in self.measures)
        columns = [*self.entities, *self.amounts]
        if self.measures or self.time != -1:
            columns.append(self.time)
        require(sized and all(at in inside for at in columns), "its history is misshapen")
        for run in self.memory.runs:
            run.events.check(len(self.entities), len(self.amounts))

    @cached_property
    def _questions(self) -> dict[_Question, list[int]]:
        questions: dict[_Question, list[int]] = {}
        for at, one in enumerate(self.measures):
            questions.setdefault(_Question(one.entity, one.source, one.step), []).append(at)
        return questions

    def _index(self, run: Run, question: _Question, keeps: bool) -> Index:
        if question in run.indexes:
            return run.indexes[question]
        events, terms = run.events, np.zeros((len(run.events), 2), dtype=np.int64)
        if question.source == LABELS:
            terms[:, 0], terms[:, 1] = events.labels == RARE, events.labels == COMMON
        elif question.source == EVENTS:
            terms[:, 0] = events.is_first
        else:
            steps = events.amounts[:, self.amounts.index(question.source)] / question.step
            terms[:, 0] = counted = events.is_first & ~np.isnan(steps)
            terms[:, 1] = np.where(counted, np.rint(steps), 0).clip(-_MOST_STEPS, _MOST_STEPS)
        index = Index.of(self._keys(events, question), events.times, terms)
        return run.indexes.setdefault(question, index) if keeps else index

    def _keys(self, events: Events, question: _Question) -> np.ndarray:
        return events.keys_of([self.entities.index(at) for at in question.entity])

    def _answer(
        self,
        question: _Question,
        indexes: list[Index],
        events: Events,
        lags: Floats | float,
        values: Singles,
    ) -> None:
        places, keys = self._questions[question], self._keys(events, question)
        windows = sorted({self.measures[at].window for at in places})
        now = ends = events.times
        if question.source == LABELS:
            now = events.times - self.gap
            ends = now - lags
        amounts = now
        if question.source >= 0:
            amounts = events.amounts[:, self.amounts.index(question.source)]
        is_blank = (keys == NOBODY) | np.isnan(now)

        def fill(start: int, stop: int) -> None:
            rows = slice(start, stop)
            tally = Tally.of(indexes, keys[rows], now[rows], ends[rows], np.array(windows))
            for at in places:
                measure = self.measures[at]
                found = measure.values(
                    tally, windows.index(measure.window), now[rows], amounts[rows]
                )
                values[rows, at] = found

        with np.errstate(all="ignore"):
            map_blocks(fill, len(events), _BLOCK_ROWS, 1)
        if is_blank.any():
            values[np.ix_(is_blank, places)] = np.nan

"""The history of a training table, for all its folds.

A training row's values come from earlier rows alone, so they are the same in every fold. Only the
rows that a fold scores need values of their own, in which no later label is known.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.features.history.measures import LABELS, Measure
from rarelearn.features.history.memory import Memory
from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Floats, Ints, Singles
from rarelearn.task import Dataset

# Every candidate is worked out for this many rows of each class, which the pilots draw from.
_POOL_ROWS = 60_000


@dataclass(frozen=True)
class Timeline:
    # With every candidate.
    history: History
    # Whether the user chose the entities.
    is_named: bool
    events: Events
    # How many rows each stands for in the pool, or 0 if it is not in it; and the pool's values.
    pool_counts: Floats
    pool_values: Singles
    # Of all the rows, worked out when a fold first wants them.
    _columns: dict[Measure, Singles] = field(default_factory=dict)
    _lock: Any = field(default_factory=threading.Lock)

    @staticmethod
    def of(history: History, is_named: bool, events: Events, data: Dataset) -> "Timeline":
        counts = np.zeros(len(events))
        for label in np.unique(data.y).tolist():
            rows = np.flatnonzero(data.y == label)
            drawn = at_most(len(rows), _POOL_ROWS, data.rng("history pool", label))
            counts[rows[drawn]] = len(rows) / len(drawn)
        values = _trained(history, history.measures, events, np.flatnonzero(counts), data.n_threads)
        if counts.all():
            return replace(Timeline.given(history, is_named, values), events=events)
        return Timeline(history, is_named, events, counts, values)

    @staticmethod
    def given(history: History, is_named: bool, values: Singles) -> "Timeline":
        """Of rows whose every candidate is worked out already."""
        columns = dict(zip(history.measures, values.T, strict=True))
        events = Events.none(len(history.entities), len(history.amounts))
        return Timeline(history, is_named, events, np.ones(len(values)), values, columns)

    def candidates(self, pooled_rows: Ints) -> Singles:
        return self.pool_values[np.searchsorted(np.flatnonzero(self.pool_counts), pooled_rows)]

    def training_values(self, measures: Sequence[Measure], rows: Ints, n_threads: int) -> Singles:
        with self._lock:
            if fresh := [measure for measure in measures if measure not in self._columns]:
                values = _trained(self.history, fresh, self.events, slice(None), n_threads)
                self._columns.update(zip(fresh, values.T, strict=True))
        return np.array([self._columns[measure][rows] for measure in measures]).T

    def tested_values(
        self, measures: Sequence[Measure], rows: Ints, labelled: Ints, n_threads: int
    ) -> Singles:
        """When only the rows `labelled` have their labels."""
        values = self.training_values(measures, rows, n_threads)
        if places := [at for at, measure in enumerate(measures) if measure.source == LABELS]:
            history, events = self.history.narrowed([measures[at] for at in places], self.events)
            history = replace(history, memory=Memory.of(events.take(labelled)))
            values[:, places] = history.values(events.take(rows), n_threads, keeps_indexes=False)
        return values

    def remembering(self, measures: Sequence[Measure]) -> History:
        history, events = self.history.narrowed(measures, self.events)
        return history.updated(events)


def _trained(
    whole: History, measures: Sequence[Measure], events: Events, rows: Ints | slice, n_threads: int
) -> Singles:
    history, events = whole.narrowed(measures, events)
    history, asked = replace(history, memory=Memory.of(events)), events.take(rows)
    return history.values(asked, n_threads, history.training_lags(asked), keeps_indexes=False)

"""RareClassifier's history on Dask: what each partition asks for, in training and in prediction."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.auto.model import CalibratedModel
from rarelearn.cluster.dealing import Dealing, features_of, places_of
from rarelearn.cluster.history import Asked, values_at, values_by_partition
from rarelearn.cluster.partitions import Reader
from rarelearn.cluster.table import ClusterTable, map_rows, on_each
from rarelearn.features.extras import Extras
from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.runtime.arrays import Array, Ints, Matrix, Singles
from rarelearn.runtime.errors import import_extra

# The memory joins a table that is scored as further partitions of this many events.
_MEMORY_ROWS = 500_000


@dataclass(frozen=True)
class TrainingHistory:
    """Only the rows that train have labels, unless they are `fed_back`."""

    history: History
    dealing: Dealing
    reader: Reader
    positive: int
    fed_back: bool = False

    def at(self, table: ClusterTable, places: Ints) -> Singles:
        return values_at(self.history, table.each(partial(self._ask, wanted=places)), places)

    def everywhere(self, table: ClusterTable) -> list[Any]:
        """Kept on the workers, as several passes need it."""
        delayed = values_by_partition(self.history, table.each(self._ask), table.each(places_of))
        return table.client.persist(delayed)

    def remembering(self, table: ClusterTable, latest: float) -> History:
        recent = table.gather(table.each(partial(self._since, start=latest - self.history.span)))
        return self.history.updated(Events.join([events for events in recent if events]))

    def _events(self, frame: Any) -> Events:
        events = Extras(history=self.history).events(features_of(frame), self.reader.schema)
        return events.labelled(self.reader.labels(frame) == self.positive)

    def _since(self, frame: Any, number: int, start: float) -> Events | None:
        events = self._events(frame) if len(frame) else None
        return events and events.take(events.times >= start)

    def _ask(self, frame: Any, number: int, wanted: Ints | None = None) -> Asked | None:
        if not len(frame):
            return None
        events, places = self._events(frame), places_of(frame, number)
        dealt = self.dealing.deal(frame, places)
        lags = np.where(dealt.reserved, 0, self.history.training_lags(events))
        if wanted is not None:
            lags[~np.isin(places, wanted, kind="sort")] = np.nan
        labels = events.labels if self.fed_back else events.labels * dealt.trains
        return Asked(replace(events, labels=labels), lags, places)


def score_with_history(
    model: CalibratedModel, X: Any, method: Callable[..., Array], empty: Array
) -> Any:
    """A lazy array. `method` takes the model, a matrix and a count of threads."""
    delayed = import_extra("dask", "dask", "Dask").delayed
    memory, model = model.history.memory, model.with_history(model.history.emptied())
    partitions, numbers = X.to_delayed(), range(X.npartitions)
    asked = on_each(partial(_ask_all, model), partitions, numbers)
    for run in memory.runs:
        for start in range(0, len(run.events), _MEMORY_ROWS):
            events = run.events.take(slice(start, start + _MEMORY_ROWS))
            unasked = Asked(events, np.full(len(events), np.nan), np.zeros_like(events.ids))
            asked.append(delayed(unasked, traverse=False))
    past = values_by_partition(model.history, asked, on_each(places_of, partitions, numbers))
    return map_rows(partial(_score, model, method), empty, partitions, past)


def _ask_all(model: CalibratedModel, frame: Any, number: int) -> Asked | None:
    if not len(frame):
        return None
    return Asked(model.events(frame), np.zeros(len(frame)), places_of(frame, number))


def _score(
    model: CalibratedModel, method: Callable[..., Array], frame: Any, past: Singles
) -> Array:
    matrix: Matrix = model.extras.encode(frame, model.schema, 1, past)
    return method(model, matrix, 1)

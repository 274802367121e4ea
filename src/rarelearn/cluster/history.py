"""History where the rows lie. Dask's shuffle brings each entity's events to one partition, which
answers for them as a model's memory would. Only the few columns that it needs travel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rarelearn.cluster.dealing import ROW_BITS
from rarelearn.cluster.table import on_each
from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.features.history.keys import NOBODY
from rarelearn.features.history.memory import Memory
from rarelearn.runtime.arrays import Floats, Ints, Singles
from rarelearn.runtime.errors import import_extra


class Asked(NamedTuple):
    """One partition's events, and how old their labels are to be; NaN where no value is wanted."""

    events: Events
    lags: Floats
    places: Ints


def values_at(history: History, asked: Sequence[Any], places: Ints) -> Singles:
    """Brought to the client. `asked` are delayed, and ask for these places alone, in order."""
    columns, answers = zip(*_answers(history, asked), strict=True)
    frames = import_extra("dask", "dask", "Dask").compute(*answers)
    return _assemble(columns, places, *frames)


def values_by_partition(history: History, asked: Sequence[Any], places: Sequence[Any]) -> list[Any]:
    """Delayed, for all the rows of each partition. Further `asked` only add their events."""
    columns, answers = zip(*_answers(history, asked), strict=True)
    ends = list(range(len(places) + 1))
    returned = (frame.set_index("partition", divisions=ends).to_delayed() for frame in answers)
    return on_each(partial(_assemble, columns), places, *returned)


def _answers(history: History, asked: Sequence[Any]) -> Iterator[tuple[list[int], Any]]:
    """For each entity, the places of its measures among all, and a Dask DataFrame of their values.

    A pair's events all have its first entity, so they travel with that one's.
    """
    dataframe = import_extra("dask.dataframe", "dask", "Dask")
    for entity in dict.fromkeys(measure.entity[0] for measure in history.measures):
        columns = [at for at, one in enumerate(history.measures) if one.entity[0] == entity]
        own = replace(history, measures=tuple(history.measures[at] for at in columns))
        pack = partial(_pack, history, own, entity)
        meta, key = pack(None), f"key {own.entities.index(entity)}"
        packed = dataframe.from_delayed(on_each(pack, asked), meta)
        answer = partial(_answer, own)
        yield (
            columns,
            packed.shuffle(key, ignore_index=True).map_partitions(answer, meta=answer(meta)),
        )


def _pack(whole: History, own: History, entity: int, asked: Asked | None) -> Any:
    if asked is None:
        nothing = Events.none(len(whole.entities), len(whole.amounts))
        asked = Asked(nothing, nothing.times, nothing.ids)
    _, events = whole.narrowed(own.measures, asked.events)
    columns = {"time": events.times, "id": events.ids, "label": events.labels}
    columns |= {f"key {at}": keys for at, keys in enumerate(events.keys.T)}
    columns |= {f"amount {at}": amounts for at, amounts in enumerate(events.amounts.T)}
    columns |= {"lag": asked.lags, "place": asked.places}
    frame = import_extra("pandas", "dask", "Dask").DataFrame(columns)
    return frame[events.keys[:, own.entities.index(entity)] != NOBODY]


def _answer(history: History, frame: Any) -> Any:
    events = Events(
        frame["time"].to_numpy(),
        frame["id"].to_numpy(),
        frame.filter(like="key ").to_numpy(np.int64),
        frame.filter(like="amount ").to_numpy(np.float64),
        frame["label"].to_numpy(),
        np.ones(len(frame), dtype=bool),
    )
    lags, places = frame["lag"].to_numpy(), frame["place"].to_numpy()
    rows = np.flatnonzero(~np.isnan(lags))
    history = replace(history, memory=Memory.of(events))
    values = history.values(events.take(rows), 1, lags[rows], keeps_indexes=False)
    answers = import_extra("pandas", "dask", "Dask").DataFrame(values).add_prefix("value ")
    return answers.assign(place=places[rows], partition=places[rows] >> ROW_BITS)


def _assemble(columns: Sequence[list[int]], places: Ints, *frames: Any) -> Singles:
    values = np.full((len(places), sum(map(len, columns))), np.nan, dtype=np.float32)
    for own, frame in zip(columns, frames, strict=True):
        rows = np.searchsorted(places, frame["place"].to_numpy())
        values[rows[:, None], own] = frame.filter(like="value ").to_numpy()
    return values

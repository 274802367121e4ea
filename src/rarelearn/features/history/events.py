"""Rows, cut down to what a history needs of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarelearn.features.history.keys import NOBODY, mixed
from rarelearn.runtime.arrays import Array, Bools, Bytes, Floats, Ints
from rarelearn.runtime.errors import require

UNKNOWN, COMMON, RARE = range(3)


@dataclass(frozen=True)
class Events:
    times: Floats
    # Rows that agree in every column share an id, and are one event.
    ids: Ints
    # Rows by entities, and rows by amounts.
    keys: Ints
    amounts: Floats
    labels: Bytes
    # False where an entry only brings the label of an event that is known already.
    is_first: Bools

    def __len__(self) -> int:
        return len(self.times)

    @staticmethod
    def join(parts: Sequence["Events"]) -> "Events":
        return Events(*map(np.concatenate, zip(*(part.arrays for part in parts), strict=True)))

    @staticmethod
    def unlabelled(times: Floats, ids: Ints, keys: Ints, amounts: Floats) -> "Events":
        labels = np.full(len(times), UNKNOWN, dtype=np.uint8)
        return Events(times, ids, keys, amounts, labels, np.ones(len(times), dtype=bool))

    @staticmethod
    def none(n_entities: int, n_amounts: int) -> "Events":
        keys = np.zeros((0, n_entities), dtype=np.int64)
        return Events.unlabelled(np.zeros(0), keys[:, 0], keys, np.zeros((0, n_amounts)))

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.times, self.ids, self.keys, self.amounts, self.labels, self.is_first

    def take(self, rows: Any) -> "Events":
        return Events(*(array[rows] for array in self.arrays))

    def labelled(self, is_rare: Bools, is_known: Bools | bool = True) -> "Events":
        labels = np.where(is_known, np.where(is_rare, RARE, COMMON), UNKNOWN)
        return replace(self, labels=labels.astype(np.uint8))

    def keys_of(self, entities: Sequence[int]) -> Ints:
        """Of one entity or of a pair. A pair with a gap in it is nobody."""
        first, *others = (np.ascontiguousarray(self.keys[:, at]) for at in entities)
        for other in others:
            first = np.where((first == NOBODY) | (other == NOBODY), NOBODY, mixed(first, other))
        return first

    def in_order(self) -> "Events":
        """By time, each once, with its last known label. One with no time is left out."""
        events = self._distinct()
        if (events.times[1:] >= events.times[:-1]).all() and not np.isnan(events.times[:1]).any():
            return events
        n_timed = np.count_nonzero(~np.isnan(events.times))
        return events.take(np.argsort(events.times, kind="stable")[:n_timed])

    def find(self, ids: Ints) -> tuple[Bools, Bytes]:
        """Whether each is here, and its label."""
        order, ranked = self._by_id
        asked, places = np.argsort(ids), np.empty_like(ids)  # In order, searches stay in cache.
        places[asked] = np.searchsorted(ranked, ids[asked]).clip(max=len(order) - 1)
        is_here = ranked[places] == ids
        return is_here, self.labels[order[places]] * is_here

    def check(self, n_entities: int, n_amounts: int) -> None:
        n = self.times.size
        shapes = [(n,), (n,), (n, n_entities), (n, n_amounts), (n,), (n,)]
        require(n and [array.shape for array in self.arrays] == shapes, "its events are misshapen")
        in_order = np.isfinite(self.times).all() and (np.diff(self.times) >= 0).all()
        require(in_order and self.labels.max() <= RARE, "its events are out of order")

    @cached_property
    def _by_id(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.ids)
        return order, self.ids[order]

    def _distinct(self) -> "Events":
        ranked = np.sort(self.ids)
        if (ranked[1:] != ranked[:-1]).all():
            return self
        _, firsts, sets = np.unique(self.ids, return_index=True, return_inverse=True)
        events, known = self.take(firsts), np.flatnonzero(self.labels)
        last = np.zeros(len(firsts), dtype=np.int64)
        np.maximum.at(last, sets[known], known)
        events.labels[sets[known]] = self.labels[last[sets[known]]]
        events.is_first[sets[self.is_first]] = True
        return events

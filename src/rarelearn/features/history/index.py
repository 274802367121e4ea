"""Running totals by key and time, so that any window costs two searches, however full it is.

The totals are whole numbers. So they do not depend on how the events were split into batches.
"""

from typing import NamedTuple

import numpy as np

from rarelearn.features.history.keys import NOBODY
from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.runtime.kernels import inner_kernel, kernel


class Index(NamedTuple):
    # A hash table of keys. Each one's entries lie between its start and the next, in time order.
    slots: Ints
    starts: Ints
    times: Floats
    # Two totals of all the entries before each.
    totals: Ints

    @staticmethod
    def of(keys: Ints, times: Floats, terms: Ints) -> "Index":
        """`times` are in order, and `terms` has two for each."""
        n_keys = 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
        n_slots = 1 << (3 * n_keys // 2).bit_length()
        index = Index(
            np.full(n_slots, NOBODY),
            np.zeros(n_slots + 1, dtype=np.int64),
            np.empty(len(keys)),
            np.zeros((len(keys) + 1, 2), dtype=np.int64),
        )
        _fill(*index, keys, times, terms)
        return index


class Tally(NamedTuple):
    # Term by window by row.
    totals: Ints
    # Term by row: when it was last above zero. Only for terms that are never below.
    latest: Floats

    @staticmethod
    def of(indexes: list[Index], keys: Ints, now: Floats, ends: Floats, windows: Floats) -> "Tally":
        """Of each key's entries from a window before `now` until just before its end."""
        totals = np.zeros((2, len(windows), len(keys)), dtype=np.int64)
        tally = Tally(totals, np.full((2, len(keys)), -np.inf))
        for index in indexes:
            _add(*index, keys, now, ends, windows, *tally)
        return tally


@inner_kernel
def _slot_of(slots: Ints, key: int) -> int:
    slot = key & (len(slots) - 1)
    while slots[slot] != key and slots[slot] != NOBODY:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@inner_kernel
def _first_from(values: Floats, low: int, high: int, bar: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < bar:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _fill(
    slots: Ints, starts: Ints, ordered: Floats, totals: Ints, keys: Ints, times: Floats, terms: Ints
) -> None:
    for key in keys:
        if key != NOBODY:
            slot = _slot_of(slots, key)
            slots[slot] = key
            starts[slot] += 1
    for slot in range(len(slots)):
        starts[slot + 1] += starts[slot]
    # Each start is now its key's end, and moves back to its place as the entries are dealt.
    for row in range(len(keys) - 1, -1, -1):
        if keys[row] != NOBODY:
            slot = _slot_of(slots, keys[row])
            starts[slot] -= 1
            ordered[starts[slot]] = times[row]
            for term in range(2):
                totals[starts[slot] + 1, term] = terms[row, term]
    for at in range(len(keys)):
        for term in range(2):
            totals[at + 1, term] += totals[at, term]


@kernel
def _add(
    slots: Ints,
    starts: Ints,
    times: Floats,
    totals: Ints,
    keys: Ints,
    now: Floats,
    ends: Floats,
    windows: Floats,
    sums: Ints,
    latest: Floats,
) -> None:
    for row in range(len(keys)):
        if keys[row] == NOBODY:
            continue
        slot = _slot_of(slots, keys[row])
        low = starts[slot]
        high = _first_from(times, low, starts[slot + 1], ends[row])
        for at in range(len(windows)):
            first = _first_from(times, low, high, now[row] - windows[at])
            for term in range(2):
                sums[term, at, row] += totals[high, term] - totals[first, term]
        for term in range(2):
            if totals[high, term] > totals[low, term]:
                is_last = totals[high, term] > totals[high - 1, term]
                after = (
                    high if is_last else _first_from(totals[:, term], low, high, totals[high, term])
                )
                latest[term, row] = max(latest[term, row], times[after - 1])

"""The recent events, in a few runs of falling size, so that adding one costs little.

No run is ever changed. Adding gives a new Memory, and a reader of the old one is not disturbed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarelearn.features.history.events import UNKNOWN, Events
from rarelearn.features.history.index import Index
from rarelearn.runtime.arrays import Bools, Bytes

# A run is merged into the one before, unless that one is this many times as long, and not tiny.
_FALL, _TINY = 8, 256
# What is forgotten is counted back from this quantile, so a few wrong dates erase nothing.
_PRESENT = 0.98


@dataclass(frozen=True)
class Run:
    # In order of time.
    events: Events

    @cached_property
    def indexes(self) -> dict[Any, Index]:
        """Filled as they are needed."""
        return {}

    @cached_property
    def last_labelled(self) -> float:
        return float(self.events.times.max(where=self.events.labels != UNKNOWN, initial=-np.inf))

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (Events(*self.events.arrays),)


@dataclass(frozen=True)
class Memory:
    runs: tuple[Run, ...] = ()

    @staticmethod
    def of(events: Events) -> "Memory":
        return Memory().beside(events)

    def __len__(self) -> int:
        return sum(len(run.events) for run in self.runs)

    @property
    def last_event(self) -> float:
        return max((float(run.events.times[-1]) for run in self.runs), default=-np.inf)

    @property
    def last_labelled(self) -> float:
        return max((run.last_labelled for run in self.runs), default=-np.inf)

    def beside(self, events: Events) -> "Memory":
        """With a table's own events too, for as long as it is scored."""
        if len(events) and self.runs:
            events = events.take(~self._find(events)[0])
        events = events.in_order() if len(events) else events
        return Memory((*self.runs, Run(events))) if len(events) else self

    def added(self, events: Events, span: float) -> "Memory":
        """It keeps about `span` of time. It is the same object if the events bring nothing new."""
        if self.runs:
            events = events.take(events.times >= _present(self.runs[0].events) - span)
        events = events.in_order()
        is_seen, known = self._find(events)
        is_news = ~is_seen | ((events.labels != UNKNOWN) & (events.labels != known))
        if not is_news.any():
            return self
        runs, last = list(self.runs), replace(events, is_first=~is_seen).take(is_news)
        # A label that is corrected must leave its old run.
        corrects = known[is_news].any()
        while runs and (corrects or len(runs[-1].events) < max(_TINY, _FALL * len(last))):
            last = Events.join([runs.pop().events, last]).in_order()
        if not runs:
            last = last.take(last.times >= _present(last) - span)
        return Memory((*runs, Run(last)))

    def _find(self, events: Events) -> tuple[Bools, Bytes]:
        is_seen, labels = np.zeros(len(events), dtype=bool), np.zeros(len(events), dtype=np.uint8)
        earliest = np.fmin.reduce(events.times, initial=np.inf)
        for run in self.runs:
            if run.events.times[-1] >= earliest:
                is_here, found = run.events.find(events.ids)
                is_seen, labels = is_seen | is_here, labels | found
        return is_seen, labels


def _present(events: Events) -> float:
    return float(events.times[int(_PRESENT * (len(events) - 1))])

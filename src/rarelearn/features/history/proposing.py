"""Which columns may name an entity, and which measures to try. No label is looked at."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rarelearn.features.history.history import History
from rarelearn.features.history.measures import EVENTS, LABELS, Measure
from rarelearn.planning.planner import Planned
from rarelearn.planning.sample import are_whole, cells, distinct, present, ranks_of, some
from rarelearn.planning.timing import is_spread_evenly
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.tables.schema import Schema
from rarelearn.validation.splitter import Fold

_SAMPLE_CELLS, _FEWEST_ROWS = 2_000_000, 20_000
_MOST_ENTITIES, _MOST_AMOUNTS, _MOST_PAIRS = 6, 3, 10
# An entity has this many values, and this share of the rows has a value that another has.
_FEWEST_VALUES, _LEAST_REPEATED = 12, 0.2
# An amount has a usual size per entity if successive ones correlate this well, by rank.
_LEAST_USUALNESS = 0.05
_N_WINDOWS = 5
# The longest window holds half the table's time, or up to all of it until an entity has this many
# events in it. As the model keeps them, it holds at most about so many in all.
_AMPLE_EVENTS, _MOST_REMEMBERED = 30, 5_000_000
# The shortest is this quantile of the waits between an entity's events.
_SHORT_WAIT = 0.1
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_ROUND_SECONDS = np.r_[
    [1, 10, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR],
    _DAY * np.array([1, 3, 7, 14, 30, 45, 60, 90, 180, 365, 730, 1825, 3650]),
]
_ROUND_NUMBERS = np.outer(10.0 ** np.arange(-6, 20), [1, 2, 5]).ravel()


@dataclass(frozen=True)
class _Entity:
    at: int
    # Each pair of successive events of one entity, as rows of the sample.
    before: Ints
    after: Ints
    n_values: int


def propose_history(schema: Schema, planned: Planned, folds: list[Fold], is_named: bool) -> History:
    """Every candidate, or none. If they are `is_named`, the entities are the planned ones."""
    times, time = planned.data.splitter.time, planned.time
    if time is None or times is None:
        require(not is_named, "entities needs a column of times. Name it as time or --time.")
        return History()
    if not (folds and all(np.nanmax(times[old]) < np.nanmin(times[new]) for old, new in folds)):
        require(not is_named, "entities needs folds that test on later rows. Leave cv out.")
        return History()
    require(time not in planned.names_only, "The time cannot be an entity. Name other columns.")
    named = planned.names_only if is_named else None
    measures = _measures(schema, planned.data.X, int(planned.sizes.sum()), time, named)
    if (directions := planned.data.monotone) is not None:
        # No measure can promise a direction in its entity or in the time.
        measures = [one for one in measures if not directions[[time, *one.entity]].any()]
    horizon = max(np.nanmax(times[new]) - np.nanmax(times[old]) for old, new in folds)
    in_seconds, gap = planned.data.splitter.in_seconds, planned.data.splitter.gap
    return History(tuple(measures), time, in_seconds, float(gap), float(horizon))


def _measures(
    schema: Schema, X: Matrix, n_rows: int, time: int, named: Sequence[int] | None
) -> list[Measure]:
    """`X` is the table's `n_rows`, or a sample of them."""
    timed = some(
        np.flatnonzero(~np.isnan(X[:, time])), max(_FEWEST_ROWS, _SAMPLE_CELLS // X.shape[1])
    )
    X = X[timed[np.argsort(X[timed, time], kind="stable")]].astype(np.float64, copy=False)
    survey = _Survey(schema, X, len(X) / n_rows, time)
    entities = survey.entities() if named is None else [survey.entity(at) for at in named]
    if not (entities and survey.span):
        return []
    longest = max(map(survey.longest_window, entities))
    measures = [measure for entity in entities for measure in survey.measures(entity, longest)]
    for pair in itertools.islice(survey.pairs(entities), _MOST_PAIRS):
        measures += [Measure(name, pair, EVENTS, longest) for name in ("count", "since")]
    return measures


class _Survey:
    """Of a `share` of the rows, in order of time."""

    def __init__(self, schema: Schema, X: Floats, share: float, time: int) -> None:
        self.X, self.share, self.times = X, share, X[:, time]
        kinds = {at: column.kind for at, column in enumerate(schema.columns) if at != time}
        self.categories = [at for at, kind in kinds.items() if kind == "category"]
        self.numbers = [at for at, kind in kinds.items() if kind in ("number", "time")]
        in_seconds = schema.columns[time].kind == "date"
        self.round_spans = _ROUND_SECONDS if in_seconds else _ROUND_NUMBERS
        self.span = np.ptp(np.quantile(self.times, [0.005, 0.995]))

    def entities(self) -> list[_Entity]:
        """Those with most values, categories first. Of two that name the same thing, one."""
        whole = (
            at for at in self.numbers if are_whole(self.X[:50, at]) and are_whole(self.X[:, at])
        )
        counts = {at: len(distinct(self.X[:, at])) for at in (*self.categories, *whole)}
        found: list[_Entity] = []
        for at in sorted(counts, key=lambda at: (at not in self.categories, -counts[at])):
            n_repeats = np.count_nonzero(~np.isnan(self.X[:, at])) - counts[at]
            repeats = n_repeats >= _LEAST_REPEATED * self.share * len(self.X)
            if counts[at] >= _FEWEST_VALUES and repeats and len(found) < _MOST_ENTITIES:
                entity = self.entity(at)
                if all(self._varies(one.at, entity) or self._varies(at, one) for one in found):
                    found.append(entity)
        return found

    def entity(self, at: int) -> _Entity:
        order = np.argsort(self.X[:, at], kind="stable")
        values = self.X[order, at]
        pairs = some(np.flatnonzero(values[1:] == values[:-1]), 5000)
        return _Entity(at, order[pairs], order[pairs + 1], len(distinct(values)))

    def longest_window(self, entity: _Entity) -> float:
        n_rows = len(self.X) / self.share
        ample = np.clip(_AMPLE_EVENTS * entity.n_values / n_rows, 0.5, 1)
        return self._rounded(self.span * min(ample, _MOST_REMEMBERED / n_rows))

    def measures(self, entity: _Entity, longest: float) -> Iterator[Measure]:
        own, windows = (entity.at,), self._windows(entity, longest)
        yield from (Measure("count", own, EVENTS, window) for window in windows)
        yield Measure("since", own, EVENTS, longest)
        for at in self._amounts(entity):
            values = present(self.X[:, at])
            step = float(2 ** np.floor(np.log2(np.median(np.abs(values[values != 0]))) - 14))
            for window in windows[-4:]:
                yield Measure("ratio" if values.min() >= 0 else "excess", own, at, window, step)
                yield Measure("mean", own, at, window, step)
        yield from (Measure("rate", own, LABELS, window) for window in windows[-3:])
        for name in ("rare count", "since rare", "since common", "last label"):
            yield Measure(name, own, LABELS, longest)

    def pairs(self, entities: list[_Entity]) -> Iterator[tuple[int, int]]:
        """Two entities; then one with a plain category, such as a card with a country."""
        for one, other in itertools.combinations(entities, 2):
            if self._varies(one.at, other) and self._varies(other.at, one):
                yield one.at, other.at
        plain = set(self.categories) - {entity.at for entity in entities}
        for entity, at in itertools.product(entities, sorted(plain)):
            if len(distinct(self.X[:, at])) < entity.n_values and self._varies(at, entity):
                yield entity.at, at

    def _varies(self, at: int, entity: _Entity, least: float = 0.02) -> bool:
        """Whether a column changes between an entity's events."""
        steps = np.abs(self.X[entity.after, at] - self.X[entity.before, at])
        return bool(np.count_nonzero(steps > 0) > least * len(steps))

    def _amounts(self, entity: _Entity) -> list[int]:
        """The numbers that vary around a usual size of the entity's own."""
        numbers = [at for at in self.numbers if self._varies(at, entity, 0.25)]
        numbers = [at for at in numbers if not self._is_numbering(at)]
        usualness = {}
        for at in numbers:
            both = cells(self.X, np.r_[entity.before, entity.after], [at]).reshape(2, -1)
            ranks = ranks_of(both[:, ~np.isnan(both).any(axis=0)])
            if ranks.any(axis=1).all():
                usualness[at] = np.min(np.corrcoef(ranks))
        usual = [at for at, value in usualness.items() if value > _LEAST_USUALNESS]
        return sorted(usual, key=lambda at: -usualness[at])[:_MOST_AMOUNTS]

    def _is_numbering(self, at: int) -> bool:
        """Amounts thin out towards their ends. The numbers given to customers do not."""
        values = present(self.X[:: 1 + len(self.X) // 5000, at])
        return len(values) > 0 and are_whole(values) and is_spread_evenly(values)

    def _windows(self, entity: _Entity, longest: float) -> list[float]:
        """From a short wait to the longest window, closer together towards the long end."""
        waits = self.times[entity.after] - self.times[entity.before]
        if not (waits > 0).any():
            return [longest]
        tick = np.diff(distinct(self.times)).min()
        shortest = max(tick, np.quantile(waits[waits > 0], _SHORT_WAIT) * self.share)
        ratio = min(shortest / longest, 0.1)
        spans = longest * ratio ** (np.linspace(0, 1, _N_WINDOWS) ** 1.2)
        return sorted({self._rounded(max(span, tick)) for span in spans} | {longest})

    def _rounded(self, span: float) -> float:
        return float(self.round_spans[np.abs(np.log(self.round_spans / span)).argmin()])

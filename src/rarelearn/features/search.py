"""Proposes candidates, kind by kind. The best ranked stay if the pilot then gains by them."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rarelearn.features import ranking
from rarelearn.features.calendar import PERIODS, CalendarPart
from rarelearn.features.derivation import Derivation, Part
from rarelearn.features.formulas import OPERATORS, Formula
from rarelearn.features.history.choosing import choose_history
from rarelearn.features.history.measures import Measure
from rarelearn.features.keys import MAX_LEVELS, Count, Key, Levels
from rarelearn.features.pilot import Errors, Pilot
from rarelearn.features.ranking import Cross
from rarelearn.planning.sample import are_whole, distinct
from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.task import Scorer, Task

# With fewer rare rows, or less loss left, no candidate could stand out from chance.
_FEWEST_RARE, _LEAST_LOSS = 25, 25.0
# A pilot that leaves this share of the loss has all but solved the task.
_LEAST_LOSS_SHARE = 0.06
# The pilot must gain this many standard errors.
_LEAST_GAIN = 1.0
_MOST_PER_PASS, _MOST_PASSES = 8, 3
# Caps that keep the search of a wide table short: the columns in pairs, crosses and triples.
_PAIRED, _CROSSED, _TRIPLED, _FAMILY, _DATES = 64, 24, 12, 8, 8
_RANGES, _MANY_LEVELS = 8, 30


@dataclass(frozen=True)
class Columns:
    """What each column of a task is."""

    usable: list[int]
    # Groups of columns that stay only if the pilot gains by them.
    optional: list[list[int]]
    numbers: list[int]
    dates: list[int]
    # By the column that only the pilot's rows have. If it `keeps_history`, all of it stays.
    history: Mapping[int, Measure] = field(default_factory=dict)
    keeps_history: bool = False


def derive(task: Task, tried: Task, columns: Columns, fit: Callable[[Task], Scorer]) -> Derivation:
    """`fit` is a quick booster's. It is `tried` on the task, or on a sample with its history."""
    given = [*columns.usable, *(columns.history if columns.keeps_history else ())]
    plain = Derivation(np.array(given, dtype=np.int64))
    n_crossable = len(columns.numbers) + np.count_nonzero(task.n_categories[columns.usable])
    has_candidates = n_crossable or columns.dates or any(columns.optional) or columns.history
    if task.n_rare < _FEWEST_RARE or not has_candidates:
        return plain
    pilot = Pilot(tried, task.X.shape[1], fit)
    if pilot.y.sum() < _FEWEST_RARE / 2:
        return plain
    errors = pilot.errors(plain)
    if errors.losses.sum() < _LEAST_LOSS_SHARE * pilot.loss_of_guessing:
        return plain
    search = _Search(task, columns, pilot, plain, errors)
    search.try_parts(search.calendar())
    for group in filter(None, columns.optional):
        kept = np.union1d(search.derivation.kept, group)
        search.try_derivation(replace(search.derivation, kept=kept))
    search.try_parts(search.codes())
    if columns.history and not columns.keeps_history:
        search.try_history()
    search.try_parts(search.counts())
    search.try_parts(search.family())
    for propose in (search.crosses, search.formulas):
        for _ in range(_MOST_PASSES):
            if search.errors.losses.sum() < _LEAST_LOSS or not search.try_parts(propose()):
                break
    return search.derivation


class _Search:
    def __init__(
        self, task: Task, columns: Columns, pilot: Pilot, plain: Derivation, errors: Errors
    ) -> None:
        self.task, self.columns, self.pilot, self.rng = task, columns, pilot, task.rng("search")
        self.derivation, self.errors, self.directions = plain, errors, task.directions()
        self.numbers = ranking.strongest(columns.numbers, pilot, self.rng)[:_PAIRED]
        self.categories = [
            at for at in columns.usable if 2 < task.n_categories[at] < MAX_LEVELS - 2
        ]
        self.levels = {at: self._levels(at) for at in (*self.categories, *self.numbers)}

    def try_parts(self, parts: Sequence[Part]) -> bool:
        return bool(parts) and self.try_derivation(
            replace(self.derivation, parts=(*self.derivation.parts, *parts))
        )

    def try_derivation(self, derivation: Derivation, least_gain: float = _LEAST_GAIN) -> bool:
        errors = self.pilot.errors(derivation)
        if is_better := errors.gain_over(self.errors) > least_gain:
            self.derivation, self.errors = derivation, errors
        return is_better

    def try_history(self) -> None:
        """An entity that gives way to its history is searched no further."""
        before = self.derivation
        self.derivation, self.errors = choose_history(
            self.pilot, before, self.errors, self.columns.history, self.rng
        )
        if self.derivation.kept.max() >= self.task.X.shape[1]:
            # A name beside an id, say, would bring the same entity's later labels back in.
            named = (*self._codes, *self.categories)
            plainer = self.derivation.without(
                [at for at in named if self.levels[at].size > _MANY_LEVELS]
            )
            if plainer.width < self.derivation.width:
                self.try_derivation(plainer, least_gain=0)
        gone = np.setdiff1d(before.kept, self.derivation.kept).tolist()
        self.numbers = [at for at in self.numbers if at not in gone]
        self.categories = [at for at in self.categories if at not in gone]

    def calendar(self) -> list[Part]:
        dates = self.columns.dates[:_DATES]
        parts: list[Part] = [
            CalendarPart(at, period)
            for at in dates
            for period in PERIODS
            if not self.directions[at]
        ]
        spans = (Formula(*pair, "-") for pair in itertools.combinations(dates, 2))
        return self._splitting([*parts, *filter(self._keeps_directions, spans)])

    def codes(self) -> list[Part]:
        """Whole numbers whose rows err together by value, though trees could cut them by size."""
        chosen = self._erring(
            [(at,) for at in self._free_numbers if self.levels[at].reading == "code"],
            2 * _MOST_PER_PASS,
        )
        return [self._counted(cross).key for cross in chosen]

    def counts(self) -> list[Part]:
        named = (*self.categories, *self._codes)
        return self._splitting(
            [self._counted((at,)) for at in named[:_CROSSED] if self.levels[at].size > _MANY_LEVELS]
        )

    def family(self) -> list[Part]:
        """Where pairs of many-valued columns err widely, each says little and all say much."""
        named = [
            at for at in (*self._codes, *self.categories) if self.levels[at].size > _MANY_LEVELS
        ][:_FAMILY]
        pairs: list[Cross] = list(itertools.combinations(named, 2))
        if len(self._erring(pairs, len(pairs))) < max(3, len(pairs) / 4):
            return []
        counts = [self._counted(cross) for cross in (*pairs, *((at,) for at in named))]
        parts: list[Part] = [*(count.key for count in counts[: len(pairs)]), *counts]
        counted = {part.sources for part in self.derivation.parts if isinstance(part, Count)}
        return [part for part in parts if part.sources not in counted]

    def crosses(self) -> list[Part]:
        """Of categories, codes and coarse numbers; not of amounts alone, which trees cut well."""
        for at in set(self.numbers) - set(self._codes):
            if self.levels[at].reading == "code" and self.levels[at].size > _MANY_LEVELS:
                self.levels[at] = self._ranges(at)
        usable = [
            at
            for at in (*self._codes, *self.categories, *self._free_numbers)
            if self.levels[at].size > 4
        ]
        ranked = sorted(dict.fromkeys(usable), key=lambda at: self.levels[at].reading == "range")
        candidates = [
            *itertools.combinations(ranked[:_CROSSED], 2),
            *itertools.combinations(ranked[:_TRIPLED], 3),
        ]
        taken = {part.sources for part in self.derivation.parts if isinstance(part, Key)}
        fresh = [
            one
            for one in candidates
            if one not in taken and self.levels[one[-2]].reading != "range"
        ]
        return [self._counted(cross).key for cross in self._erring(fresh, _MOST_PER_PASS)]

    def formulas(self) -> list[Part]:
        numbers = [at for at in self.numbers if at not in self._codes and self.levels[at].size > 6]
        is_unsigned = ~(self.pilot.X[:, numbers] < 0).any(axis=0)

        def formula(left: int, right: int, step: int) -> Formula:
            plain = Formula(numbers[left], numbers[right], OPERATORS[step])
            needs_floor = not self._keeps_directions(plain) and is_unsigned[[left, right]].all()
            return replace(plain, is_floored=bool(needs_floor))

        pairs = itertools.combinations(range(len(numbers)), 2)
        candidates = np.array(
            [(*pair, step) for pair in pairs for step in range(len(OPERATORS))]
        ).reshape(-1, 3)
        if self.task.monotone is not None and len(candidates):
            candidates = candidates[[self._keeps_directions(formula(*one)) for one in candidates]]
        chosen = self._best_splits(self.pilot.X[:, numbers].T, candidates.astype(np.int64))
        parts = [formula(*one) for one in candidates[chosen]]
        return [part for part in parts if part not in self.derivation.parts]

    def _keeps_directions(self, formula: Formula) -> bool:
        return formula.direction(self.directions) is not None

    @property
    def _free_numbers(self) -> list[int]:
        """A code or a cross has no order, so it cannot keep a direction."""
        return [at for at in self.numbers if not self.directions[at]]

    @property
    def _codes(self) -> list[int]:
        keys = (part for part in self.derivation.parts if isinstance(part, Key))
        return [key.sources[0] for key in keys if len(key.sources) == 1]

    def _levels(self, at: int) -> Levels:
        if self.task.n_categories[at]:
            return Levels(at, "category", np.arange(self.task.n_categories[at], dtype=np.float64))
        seen = self.pilot.X[:, at]
        if (
            are_whole(seen[:50])
            and are_whole(seen)
            and 0 < len(values := distinct(seen)) < 0.9 * len(seen)
        ):
            return Levels(at, "code", values.astype(np.float64))
        return self._ranges(at)

    def _ranges(self, at: int) -> Levels:
        values = np.sort(np.nan_to_num(self.pilot.X[:2000, at].astype(np.float64)))
        return Levels(at, "range", distinct(values[np.arange(1, _RANGES) * len(values) // _RANGES]))

    def _counted(self, cross: Cross) -> Count:
        """On all the rows, which have codes that the pilot's lack."""
        levels = (self.levels[at] for at in cross)
        return Key.fit([one.completed(self.task.X) for one in levels], self.task.X)

    def _splitting(self, parts: list[Part]) -> list[Part]:
        X = self.pilot.X
        values = np.array([part.values(X) for part in parts]).reshape(len(parts), len(X))
        return [parts[at] for at in self._best_splits(values, ranking.alone(len(parts)))]

    def _best_splits(self, columns: Floats, candidates: Ints) -> list[int]:
        return ranking.best_splits(columns, candidates, self.errors, self.rng, _MOST_PER_PASS)

    def _erring(self, crosses: list[Cross], limit: int) -> list[Cross]:
        return ranking.erring(crosses, self.levels, self.pilot.X, self.errors)[:limit]

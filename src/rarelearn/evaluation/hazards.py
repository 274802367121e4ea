"""What could make a model look better than it is: ids, copies, relatives, time and leaks."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from rarelearn.evaluation.names import Name
from rarelearn.geometry.sampling import at_most
from rarelearn.geometry.space import fit_space
from rarelearn.runtime.arrays import Array, Bools, Ints, Matrix
from rarelearn.tables.schema import Schema
from rarelearn.task import Task
from rarelearn.trees.categories import slots_of
from rarelearn.validation.metrics import Ranking

_LEAST_ROWS, _LEAST_GROUPS = 30, 20
_SAMPLE_ROWS, _SAMPLE_PAIRS = 20_000, 500
_LEAK_AUC = 0.98


@dataclass(frozen=True)
class Copies:
    # Per row: its set of equal rows, and whether it repeats an earlier row, label and all.
    sets: Ints
    is_repeat: Bools
    n_conflicting: int
    # Whether the rare rows repeat far more than their columns' few values would explain.
    beyond_chance: bool
    # Whether they also repeat far more than the others, as after oversampling.
    inflate_rare: bool


@dataclass(frozen=True)
class Inspection:
    schema: Schema
    X: Matrix
    # True for the positive class.
    y: Bools

    @cached_property
    def id_columns(self) -> list[int]:
        """Columns that name a row: text, or whole numbers that count or are called an id."""
        if len(self.y) < _LEAST_ROWS:
            return []
        return [at for at in self._discrete_columns if self._names_rows(at)]

    def without_ids(self, protected: Collection[str] = ()) -> list[int]:
        """The other columns; or all of them, if none would be left."""
        names = self.schema.names
        ids = {at for at in self.id_columns if names[at] not in protected}
        return [at for at in range(len(names)) if at not in ids or len(ids) == len(names)]

    def copies(self, columns: list[int]) -> Copies:
        _, sets = np.unique(_hash_rows(self.X, columns), return_inverse=True)
        is_repeat = ~pl.Series(2 * sets + self.y).is_first_distinct().to_numpy()
        rare_share = np.bincount(sets, self.y) / np.bincount(sets)
        n_conflicting = int(((rare_share > 0) & (rare_share < 1))[sets].sum())
        of_rare, of_common = is_repeat[self.y].mean(), is_repeat[~self.y].mean()
        # Chance: how often the distinct rare rows would meet if each column were shuffled apart.
        distinct = self.X[self.y & ~is_repeat][:, columns]
        shuffled = np.random.default_rng(0).permuted(distinct, axis=0)
        by_chance = 1 - len(np.unique(_hash_rows(shuffled, range(len(columns))))) / len(distinct)
        beyond_chance = bool(of_rare > 0.02 + 4 * by_chance and len(distinct) >= 5)
        inflate_rare = beyond_chance and of_rare > 0.1 + 2 * of_common
        return Copies(sets, is_repeat, n_conflicting, beyond_chance, bool(inflate_rare))

    def group_column(self, columns: list[int]) -> int | None:
        """A column whose repeated values mark related rows, such as one customer's."""
        found = []
        for at in (at for at in self._discrete_columns if at in columns):
            name, n_values = self._names[at], len(np.unique(self._sample[:, at]))
            if n_values < _LEAST_GROUPS:
                continue
            # A bare "device" with few values is a kind of device, not one.
            is_bare_name = len(name.words) == 1 and n_values > len(self._sample) / 30
            is_entity = name.is_entity and (name.is_id or is_bare_name)
            first, second = self._pairs_sharing(at)
            if len(first) < _LEAST_GROUPS:
                continue
            if is_entity:
                return at
            # Do the rare rows come together, beyond what a merely useful category would do?
            together = self.y[second][self.y[first]].sum() / max(5, self.y[first].sum())
            clumped = together > (1 + self.y.mean()) / 2
            is_label = self.is_label(at)
            if clumped or is_label:
                others = [column for column in columns if column != at]
                nearness = self._nearness(first, second, others) if others else 1.0
                if (clumped and name.is_id) or (nearness < 0.25 and len(others) > 1):
                    found.append((not is_label, nearness, at))
        return min(found)[-1] if found else None

    def time_column(self, columns: list[int]) -> int | None:
        """When each row happened: a date, or a sorted number that is named like one."""
        found = []
        for at in columns:
            name, is_date = self._names[at], self.schema.columns[at].kind == "date"
            is_named = name.is_time and not self.schema.n_categories[at]
            if (is_date or is_named) and not name.is_birth:
                steps = np.diff(self.X[:, at])
                is_sorted = max((steps >= 0).mean(), (steps <= 0).mean()) > 0.999
                is_usable = not np.isnan(steps).any() and len(np.unique(self._sample[:, at])) >= 5
                if is_usable and (is_date or is_sorted or "timestamp" in name.words):
                    found.append((not is_sorted, not is_date, at))
        return min(found)[-1] if found else None

    def leaks(self, columns: list[int]) -> dict[int, float]:
        """Columns that all but give the label away, each with the ROC AUC that it reaches alone."""
        task = Task(self.X, self.y, self.schema.n_categories)
        rows, _ = task.thinning(_SAMPLE_ROWS // 4, task.rng())
        areas = {at: self._lone_auc(self.X[rows, at], self.y[rows], at) for at in columns}
        return {at: area for at, area in areas.items() if area >= _LEAK_AUC and self.y.sum() >= 10}

    def is_label(self, at: int) -> bool:
        """Whether the column's values are names, not amounts."""
        return bool(self.schema.n_categories[at]) or self._names[at].is_id

    @cached_property
    def _names(self) -> list[Name]:
        return [Name(text) for text in self.schema.names]

    @cached_property
    def _sample(self) -> Matrix:
        return self.X[at_most(len(self.y), _SAMPLE_ROWS, np.random.default_rng(0))]

    @cached_property
    def _discrete_columns(self) -> list[int]:
        whole = ((self._sample == self._sample.round()) | np.isnan(self._sample)).all(axis=0)
        kinds = [column.kind for column in self.schema.columns]
        return [at for at, kind in enumerate(kinds) if whole[at] and kind in ("number", "category")]

    def _names_rows(self, at: int) -> bool:
        # Judged on the common rows, as rare ones may have been copied with their ids.
        for values, least in ((self._sample[:, at], 0.5), (self.X[~self.y, at], 0.95)):
            distinct = np.unique(values[~np.isnan(values)])
            if len(distinct) < least * len(values):
                return False
        counts_rows = np.ptp(distinct) < 1.05 * len(self.y) and not self._names[at].is_time
        return self.is_label(at) or bool(counts_rows)

    def _pairs_sharing(self, at: int) -> tuple[Ints, Ints]:
        """Random pairs of rows with the same value, the first being rare in up to half of them."""
        rng = np.random.default_rng(0)
        order = rng.permutation(min(len(self.y), 10 * _SAMPLE_ROWS))
        order = order[np.argsort(self.X[order, at], kind="stable")]
        same = self.X[order[1:], at] == self.X[order[:-1], at]
        first, second = order[1:][same], order[:-1][same]
        sides = [
            rng.permutation(np.flatnonzero(self.y[first] == side))[:_SAMPLE_PAIRS]
            for side in (0, 1)
        ]
        return first[np.concatenate(sides)], second[np.concatenate(sides)]

    def _nearness(self, first: Ints, second: Ints, columns: list[int]) -> float:
        """The pairs' typical distance, over that of random pairs from the same class."""
        rows = self.X[np.r_[first, second]][:, columns]
        points = fit_space(rows, self.schema.n_categories[columns], 1).transform(rows, 1)
        ones, others = np.split(points, 2)
        paired, mixed = (
            np.linalg.norm(ones - to, axis=1) for to in (others, np.roll(others, 1, axis=0))
        )
        # The upper quartile, so that a few columns of few values cannot tie by chance.
        return float(np.quantile(paired, 0.75) / np.median(mixed)) if np.median(mixed) else 1.0

    def _lone_auc(self, values: Array, y: Bools, at: int) -> float:
        if self.schema.n_categories[at]:
            # Each half of the rows is scored by the other half's rates.
            slots, half = slots_of(values), np.arange(len(y)) % 2
            size = 2 * slots.max() + 2
            rare, seen = (np.bincount(2 * slots + half, weights, size) for weights in (y, None))
            return float(
                Ranking.of(y, ((rare + y.mean()) / (seen + 1))[2 * slots + 1 - half]).roc_auc()
            )
        fills = (-np.inf, np.inf) if np.isnan(values).any() else (0,)
        areas = [
            Ranking.of(y, np.where(np.isnan(values), fill, values)).roc_auc() for fill in fills
        ]
        return float(max(max(area, 1 - area) for area in areas))


def _hash_rows(X: Matrix, columns: Iterable[int]) -> Array:
    return pl.DataFrame({str(at): X[:, at] for at in columns}).hash_rows().to_numpy()

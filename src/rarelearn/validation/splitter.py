"""The one splitter. Every split of rows goes through it, so groups and time are never lost."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints

# The rows to train on, and the rows to score.
Fold = tuple[Ints, Ints]

# Time-ordered folds keep this share of the rare rows for the first fold to train on.
_FIRST_TRAINING_SHARE = 0.3
# With groups and time, a group that has earlier rows is scored in one fold of this many.
GROUP_TURNS = 3


@dataclass(frozen=True)
class Splitter:
    """Stratified folds that keep each group whole and, given times, never train on the future.

    With times, `gap` drops the training rows that lie that close before the scored ones. A row
    with no time is in no fold. With groups as well, a fold scores the later rows of a share of the
    groups, and trains on the earlier rows of the others.
    """

    groups: Ints | None = None
    time: Floats | None = None
    gap: float = 0.0
    # Where old rows mislead: the time in which a row loses half its weight. 0 if none does.
    half_life: float = 0.0
    # Whether the times are dates.
    in_seconds: bool = False

    def take(self, rows: Array) -> "Splitter":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, groups=groups, time=None if self.time is None else self.time[rows])

    def folds(self, y: Array, n_folds: int, seed: int) -> list[Fold]:
        """Up to `n_folds` folds: fewer if a class is small, none if it cannot be split at all.

        Every fold trains on every class.
        """
        fold_of = self._assign(y, n_folds, seed)
        folds = (self._fold(fold_of, number, GROUP_TURNS) for number in range(fold_of.max() + 1))
        n_classes = np.count_nonzero(np.bincount(y))
        return [
            (train, test)
            for train, test in folds
            if len(test) and np.count_nonzero(np.bincount(y[train])) == n_classes
        ]

    def holdout(self, y: Array, share: float, seed: int) -> tuple[Ints, Ints]:
        """About `share` of each class to score, maybe none; and rows too close to them to train."""
        nothing = np.zeros(0, dtype=np.int64)
        if self.time is not None:
            is_late = self.time >= self.rare_times(y, 1 - share)
            trained, scored = self._fold(is_late.astype(np.int64), 1, 1)
            return scored, np.setdiff1d(np.flatnonzero(~is_late), trained, assume_unique=True)
        if self.groups is not None:
            return np.flatnonzero(self._assign(y, round(1 / share), seed) == 0), nothing
        # Every k-th row of each class from a random start: stratified, with no shuffle to pay for.
        rng = np.random.default_rng(seed)
        held = []
        for label in range(int(y.max()) + 1):
            rows = np.flatnonzero(y == label)
            strata = np.arange(int(len(rows) * share))
            held.append(rows[((strata + rng.random(len(strata))) / share).astype(np.int64)])
        return np.concatenate(held), nothing

    def _assign(self, y: Array, n_folds: int, seed: int) -> Ints:
        """Each row's fold; -1 for those only ever trained on: the oldest, or a class's only row."""
        counts = np.bincount(y)
        n_folds = max(2, min(n_folds, np.sort(counts)[-2]))
        if self.time is not None:
            shares = np.linspace(_FIRST_TRAINING_SHARE, 1, n_folds, endpoint=False)
            starts = np.unique(self.rare_times(y, shares))
            blocks = np.searchsorted(starts, self.time, side="right") - 1
            return np.where(np.isnan(self.time), -1, blocks)
        rng = np.random.default_rng(seed)
        rarity = np.argsort(np.argsort(counts, kind="stable")).astype(np.int16)[y.astype(np.intp)]
        if self.groups is None:
            return np.where(counts[y.astype(np.intp)] > 1, _deal(rarity, n_folds, rng), -1)
        _, group_of = np.unique(self.groups, return_inverse=True)
        rarest = np.full(group_of.max() + 1, len(counts), dtype=np.int16)
        np.minimum.at(rarest, group_of, rarity)
        # Groups are dealt by their rarest class, those with most of it first.
        held = np.bincount(group_of, rarity == rarest[group_of]).astype(np.int64)
        return _deal(rarest * (held.max() + 1) - held, n_folds, rng)[group_of]

    def _fold(self, fold_of: Ints, number: int, n_turns: int) -> Fold:
        scored = fold_of == number
        if self.time is None or not scored.any():
            return np.flatnonzero(~scored), np.flatnonzero(scored)
        trained = self.time < self.time[scored].min() - self.gap
        if self.groups is not None:
            is_new = ~np.isin(self.groups, self.groups[trained])
            scored &= is_new | (_scrambled(self.groups) % n_turns == number % n_turns)
            trained &= ~np.isin(self.groups, self.groups[scored])
        return np.flatnonzero(trained), np.flatnonzero(scored)

    def rare_times(self, y: Array, shares: Any) -> Any:
        """The times before which these shares of the rows outside the largest class lie."""
        times = np.asarray(self.time)[y != np.bincount(y).argmax()]
        known = times[~np.isnan(times)]
        return np.quantile(known, shares, method="higher") if len(known) else np.inf


def _scrambled(groups: Ints) -> Ints:
    """Group numbers follow the order of the rows, which may follow anything."""
    return (groups * 2654435761) >> 16


def _deal(keys: Array, n_folds: int, rng: np.random.Generator) -> Ints:
    """Deal items out like cards, in the order of their keys, with ties shuffled."""
    shuffled = rng.permutation(len(keys))
    fold_of = np.empty(len(keys), dtype=np.int64)
    fold_of[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(keys)) % n_folds
    return fold_of

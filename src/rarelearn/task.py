"""What a method is given to learn from, and what it gives back."""

import zlib
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix
from rarelearn.validation.splitter import Splitter

_MOST_HALVINGS = 10


def recency_weights(times: Floats, latest: float, half_life: float) -> Floats:
    ages = np.nan_to_num((latest - times) / half_life, nan=_MOST_HALVINGS)
    return 0.5 ** ages.clip(0, _MOST_HALVINGS)


@dataclass(frozen=True)
class Dataset:
    """Encoded rows with their classes. Every class has a row, and every weight is above zero."""

    X: Matrix
    # Class numbers from 0.
    y: Array
    # Per column; 0 marks one that is not a category.
    n_categories: Ints
    # None when the user gave none.
    weight: Floats | None = None
    splitter: Splitter = field(default_factory=Splitter)
    seed: int = 0
    n_threads: int = 1
    # Per column: 1 or -1 if the odds of the rare side may only rise or fall with it. None if all 0.
    monotone: Ints | None = None

    def take(self, rows: Array) -> Self:
        weight = None if self.weight is None else self.weight[rows]
        splitter = self.splitter.take(rows)
        return replace(self, X=self.X[rows], y=self.y[rows], weight=weight, splitter=splitter)

    def select(self, columns: list[int]) -> Self:
        if len(columns) == self.X.shape[1]:
            return self
        monotone = None if self.monotone is None else self.monotone[columns]
        counts = self.n_categories[columns]
        return replace(self, X=self.X[:, columns], n_categories=counts, monotone=monotone)

    def directions(self) -> Ints:
        return np.zeros_like(self.n_categories) if self.monotone is None else self.monotone

    def weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def favouring_recent(self) -> Self:
        """Counted from its own latest row, so that a fold is weighted as the final fit is."""
        time, half_life = self.splitter.time, self.splitter.half_life
        if time is None or not half_life:
            return self
        recency = recency_weights(time, np.nanmax(time), half_life)
        return replace(self, weight=self.weights() * recency)

    def rng(self, purpose: str, *numbers: int) -> np.random.Generator:
        """A stream that depends on the seed, its purpose and the given numbers alone."""
        return np.random.default_rng([self.seed, zlib.crc32(str(purpose).encode()), *numbers])

    def against_rest(self, label: int) -> tuple["Task", bool]:
        """One class against the others, and whether that class is the smaller side."""
        inside = self.y == label
        is_rare = bool(2 * np.count_nonzero(inside) <= len(inside))
        return self.task(inside if is_rare else ~inside), is_rare

    def task(self, y: Bools) -> "Task":
        fields: dict[str, Any] = vars(self) | {"y": y}
        return Task(**fields)


@dataclass(frozen=True)
class Task(Dataset):
    """A two-class problem. `y` is true for the rare rows."""

    y: Bools

    @property
    def n_rare(self) -> int:
        return int(np.count_nonzero(self.y))

    def log_odds(self) -> float:
        """Of the rare class, by weight."""
        if self.weight is None:
            return float(np.log(self.n_rare / (len(self.y) - self.n_rare)))
        return float(np.log(self.weight[self.y].sum() / self.weight[~self.y].sum()))

    def thinning(self, limit: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """At most `limit` rows, up to a third of them rare, weighted to stand for them all."""
        if len(self.y) <= limit:
            return np.arange(len(self.y)), self.weights()
        rare, common = self.sides()
        n_rare = min(len(rare), limit // 3)
        counts = np.array([min(len(common), limit - n_rare), n_rare])
        drawn = [
            rng.choice(*pair, replace=False, shuffle=False)
            for pair in zip((common, rare), counts, strict=True)
        ]
        rows = np.sort(np.concatenate(drawn))
        stands_for = ((len(common), len(rare)) / counts)[self.y[rows].astype(int)]
        return rows, stands_for if self.weight is None else stands_for * self.weight[rows]

    def with_unit_weights(self) -> Self:
        """Weights that average 1, so that a penalty means the same at any scale of weights."""
        return (
            self if self.weight is None else replace(self, weight=self.weight / self.weight.mean())
        )

    def sides(self) -> tuple[Ints, Ints]:
        """The rare rows and the common rows."""
        return np.flatnonzero(self.y), np.flatnonzero(~self.y)


class Scorer(Protocol):
    """A fitted two-class model: a frozen dataclass of plain arrays, numbers and other scorers."""

    def score(self, X: Matrix, n_threads: int) -> Floats:
        """Each encoded row's finite log-odds of being rare. It ignores the other rows in X."""

    def check(self, n_categories: Ints) -> None:
        """Raise InputError unless `score` is safe on such a table. Called on every loaded model."""


@dataclass(frozen=True)
class Fit:
    scorer: Scorer
    # Arrays and numbers that show how the method got there; `name` becomes the attribute `name_`.
    working: dict[str, Any] = field(default_factory=dict)

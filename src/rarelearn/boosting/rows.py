"""The rows as the gradient loop sees them: shards that take new trees and give back a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints, Matrix, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import thread_map
from rarelearn.trees.binning import Binning
from rarelearn.trees.ensemble import Trees

# Fixed, so that draws do not depend on the thread count; small enough to stay in cache.
SHARD_ROWS = 1 << 16
# Until the last trees, a row trains, or tells when to stop, or is too close to one that does.
TRAINS, JUDGES, WAITS = range(3)


class Sample(NamedTuple):
    """The working set that some trees are grown on."""

    bins: Bytes
    y: Bools
    roles: Bytes
    # How many rows each stands for, and that times the user's weight.
    counts: Singles
    weight: Singles
    # The sum of the trees so far, without the starting score.
    scores: Singles

    @staticmethod
    def join(parts: Sequence["Sample"]) -> "Sample":
        if len(parts) == 1:
            return parts[0]
        return Sample(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


# Picks rows of a shard, and says how many rows each stands for.
Draw = Callable[["Shard"], tuple[Ints, Singles]]


@dataclass
class Shard:
    # Its place among all the shards, which keys its random draws.
    number: tuple[int, ...]
    bins: Bytes
    y: Bools
    roles: Bytes
    weight: Singles | None
    scores: Singles

    def refresh(self, new_trees: Trees, draw: Draw) -> Sample:
        new_trees.add_scores(self.bins, self.scores)
        rows, counts = draw(self)
        weight = counts if self.weight is None else counts * self.weight[rows]
        bins = gather_rows(self.bins, rows)
        return Sample(bins, self.y[rows], self.roles[rows], counts, weight, self.scores[rows])


class Rows(Protocol):
    def refresh(self, new_trees: Trees, draw: Draw) -> Sample:
        """Add the new trees to every row's score, then draw."""


@dataclass(frozen=True)
class LocalRows:
    shards: list[Shard]
    n_threads: int

    def refresh(self, new_trees: Trees, draw: Draw) -> Sample:
        samples = thread_map(lambda s: s.refresh(new_trees, draw), self.shards, self.n_threads)
        return Sample.join(samples)


def make_shards(
    binning: Binning,
    X: Matrix,
    y: Bools,
    folds: Bytes,
    weight: Floats | None,
    n_threads: int,
    partition: int = 0,
    shard_rows: int = SHARD_ROWS,
    waiting: Ints | None = None,
) -> list[Shard]:
    """Rows of fold 0 are held out. They judge the fit, except those `waiting`."""
    roles = (folds == 0) * np.uint8(JUDGES)
    if waiting is not None:
        roles[waiting] = WAITS
    n_shards = -(-len(y) // shard_rows)

    def make(number: int) -> Shard:
        rows = slice(len(y) * number // n_shards, len(y) * (number + 1) // n_shards)
        bins = binning.transform(X, n_threads if n_shards < n_threads else 1, folds, rows)
        own_weight = None if weight is None else weight[rows].astype(np.float32)
        scores = np.zeros(bins.shape[1], dtype=np.float32)
        return Shard((partition, number), bins, y[rows].copy(), roles[rows], own_weight, scores)

    return thread_map(make, range(n_shards), n_threads)


@kernel
def gather_rows(bins: Bytes, rows: Ints) -> Bytes:
    gathered = np.empty((len(bins), len(rows)), dtype=np.uint8)
    for feature in range(len(bins)):
        source, target = bins[feature], gathered[feature]
        for i in range(len(rows)):
            target[i] = source[np.uint64(rows[i])]
    return gathered

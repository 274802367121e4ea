"""What workers do with one partition. A step depends only on its arguments, so can be redone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.boosting.rows import Draw, Sample, Shard, make_shards
from rarelearn.boosting.schedule import HELD_SHARE
from rarelearn.geometry.sampling import at_most, keep_hardest
from rarelearn.planning.roles import encode_amounts
from rarelearn.runtime.arrays import Array, Bools, Bytes, Floats, Ints, Matrix
from rarelearn.tables.labels import read_labels
from rarelearn.tables.schema import Schema
from rarelearn.trees.binning import Binning
from rarelearn.trees.categories import assign_folds
from rarelearn.trees.ensemble import Trees

# The columns that carry the label and the weight beside the features.
LABEL, WEIGHT = "__rarelearn_label", "__rarelearn_weight"


@dataclass(frozen=True)
class Dealing:
    """Each row's role, drawn from the seed and the partition's number."""

    seed: int
    # The share kept from all training, to calibrate on.
    reserved_share: float

    def deal(self, frame: Any, number: int) -> "Dealt":
        rng = np.random.default_rng([self.seed, number])
        weight = (
            encode_amounts(frame[WEIGHT], len(frame), "sample_weight") if WEIGHT in frame else None
        )
        folds = assign_folds(len(frame), None, rng)
        held, reserved = rng.random((2, len(frame)), np.float32) < [
            [HELD_SHARE],
            [self.reserved_share],
        ]
        counted = np.ones(len(frame), dtype=bool) if weight is None else weight > 0
        classes, y = read_labels(frame[LABEL], len(frame))
        return Dealt(classes, y, weight, folds, held, counted & ~reserved, counted & reserved, rng)


@dataclass(frozen=True)
class Dealt:
    # The classes of this partition alone.
    classes: Array
    y: Ints
    weight: Floats | None
    folds: Bytes
    held: Bools
    trains: Bools
    reserved: Bools
    rng: np.random.Generator

    def among(self, classes: Array) -> Ints:
        return np.searchsorted(classes, self.classes).clip(max=len(classes) - 1)[self.y]


@dataclass(frozen=True)
class Excerpt:
    """Some training rows of each class, which stand for them all."""

    frame: Any
    counts: Floats
    # Scaled so that each class's total is exact.
    weight: Floats
    folds: Bytes
    held: Bools


def features_of(frame: Any) -> Any:
    return frame.drop(columns=[LABEL, WEIGHT], errors="ignore")


def excerpt(frame: Any, number: int, dealing: Dealing, per_class: int) -> Excerpt | None:
    if not len(frame):
        return None
    dealt = dealing.deal(frame, number)
    weight = np.ones(len(frame)) if dealt.weight is None else dealt.weight
    counts, weights = np.zeros((2, len(frame)))
    for label in np.unique(dealt.y[dealt.trains]):
        rows = np.flatnonzero(dealt.trains & (dealt.y == label))
        drawn = rows[at_most(len(rows), per_class, dealt.rng)]
        counts[drawn] = len(rows) / len(drawn)
        weights[drawn] = weight[drawn] * (weight[rows].sum() / weight[drawn].sum())
    kept = np.flatnonzero(counts)
    return Excerpt(
        frame.iloc[kept].copy(), counts[kept], weights[kept], dealt.folds[kept], dealt.held[kept]
    )


@dataclass(frozen=True)
class Recipe:
    """How to turn a partition into shards for one class against the rest."""

    dealing: Dealing
    schema: Schema
    classes: Array
    # Per class, whether it is on the rare side.
    rare_side: Bools
    binning: Binning
    holds_out: bool
    mean_weight: float


class BinnedPartition:
    """Lives on a worker. Its scores are a cache, which any copy can bring up to date by itself."""

    def __init__(self, frame: Any, number: int, recipe: Recipe) -> None:
        # One attribute, replaced whole, so that a copy taken at any moment is consistent.
        self.state: tuple[int, list[Shard]] = (0, _bin(frame, number, recipe) if len(frame) else [])

    def refresh(self, trees: Trees, first: int, draw: Draw) -> list[Sample] | None:
        """`trees` are the model's from number `first` on. None if older ones are missing here."""
        n_scored, shards = self.state
        if n_scored < first:
            return None
        new_trees = trees.between(n_scored - first, len(trees.leaves))
        shards = [replace(shard, scores=shard.scores.copy()) for shard in shards]
        samples = [shard.refresh(new_trees, draw) for shard in shards]
        self.state = first + len(trees.leaves), shards
        return [Sample.join(samples)] if samples else []

    def __sizeof__(self) -> int:  # Dask spills by this.
        arrays = (value for shard in self.state[1] for value in vars(shard).values())
        return sum(array.nbytes for array in arrays if isinstance(array, np.ndarray))


def _bin(frame: Any, number: int, recipe: Recipe) -> list[Shard]:
    dealt = recipe.dealing.deal(frame, number)
    rows = slice(None) if dealt.trains.all() else dealt.trains
    X, y = recipe.schema.encode(features_of(frame)), recipe.rare_side[dealt.among(recipe.classes)]
    folds = dealt.folds * ~dealt.held if recipe.holds_out else dealt.folds
    weight = None if dealt.weight is None else dealt.weight[rows] / recipe.mean_weight
    return make_shards(recipe.binning, X[rows], y[rows], folds[rows], weight, 1, number)


def reserved_rows(
    frame: Any,
    number: int,
    dealing: Dealing,
    schema: Schema,
    classes: Array,
    wrongness: Callable[[Matrix, Ints], Floats],
    limit: int,
) -> tuple[Matrix, Ints, Floats, Floats] | None:
    """The hardest reserved rows and a sample of the rest, with classes, weights and counts."""
    dealt = dealing.deal(frame, number) if len(frame) else None
    if dealt is None or not dealt.reserved.any():
        return None
    X, y = schema.encode(features_of(frame)[dealt.reserved]), dealt.among(classes)[dealt.reserved]
    weight = np.ones(len(y)) if dealt.weight is None else dealt.weight[dealt.reserved]
    kept, counts = keep_hardest(y, wrongness(X, y), limit, dealt.rng)
    return X[kept].astype(np.float64), y[kept], weight[kept], counts

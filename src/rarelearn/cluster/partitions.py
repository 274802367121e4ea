"""What workers do with one partition. A step depends only on its arguments, so can be redone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from rarelearn.boosting.rows import Draw, Sample, Shard, make_shards
from rarelearn.cluster.dealing import LABEL, Dealing, features_of, places_of, weights_of
from rarelearn.features.derivation import Derivation
from rarelearn.features.extras import Extras
from rarelearn.geometry.sampling import at_most, keep_hardest
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, Singles
from rarelearn.tables.labels import read_labels
from rarelearn.tables.schema import Schema
from rarelearn.trees.binning import Binning
from rarelearn.trees.ensemble import Trees


@dataclass(frozen=True)
class Excerpt:
    """Some rows of each class, which stand for them all."""

    frame: Any
    places: Ints
    counts: Floats
    # What each row's weight is multiplied by, so that each class's total is exact.
    scales: Floats


def excerpt(frame: Any, number: int, seed: int, per_class: int) -> Excerpt | None:
    if not len(frame):
        return None
    rng, (_, y) = np.random.default_rng([seed, number]), read_labels(frame[LABEL], len(frame))
    weight = np.ones(len(frame)) if (given := weights_of(frame)) is None else given
    counts, scales = np.zeros((2, len(frame)))
    for label in np.unique(y[weight > 0]):
        rows = np.flatnonzero((weight > 0) & (y == label))
        drawn = rows[at_most(len(rows), per_class, rng)]
        counts[drawn] = len(rows) / len(drawn)
        scales[drawn] = weight[rows].sum() / weight[drawn].sum()
    kept = np.flatnonzero(counts)
    return Excerpt(
        frame.iloc[kept].copy(), places_of(frame, number)[kept], counts[kept], scales[kept]
    )


@dataclass(frozen=True)
class Reader:
    """From a partition to its classes, and its columns with the extra ones."""

    schema: Schema
    classes: Array
    extras: Extras = field(default_factory=Extras)
    # The rows that the derived columns were fitted on, in order; and their texts' columns, which
    # came from other folds, where a text model would give them their own labels back.
    fitted_places: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    wording: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def labels(self, frame: Any) -> Ints:
        own, y = read_labels(frame[LABEL], len(frame))
        return np.searchsorted(self.classes, own).clip(max=len(self.classes) - 1)[y]

    def read(self, frame: Any, places: Ints, past: Singles | None) -> tuple[Matrix, Bools]:
        """Also which rows the derived columns were fitted on."""
        X = self.extras.encode(features_of(frame), self.schema, 1, past)
        is_fitted = np.isin(places, self.fitted_places, kind="sort")
        if self.wording.size:
            own = np.searchsorted(self.fitted_places, places[is_fitted])
            first = len(self.schema.columns)
            X[is_fitted, first : first + self.wording.shape[1]] = self.wording[own]
        return X, is_fitted


@dataclass(frozen=True)
class Recipe:
    """How to turn a partition into shards for one class against the rest."""

    dealing: Dealing
    reader: Reader
    derivation: Derivation
    # Per class, whether it is on the rare side.
    rare_side: Bools
    binning: Binning
    holds_out: bool
    mean_weight: float


class BinnedPartition:
    """Lives on a worker. Its scores are a cache, which any copy can bring up to date by itself."""

    def __init__(self, frame: Any, number: int, past: Singles | None, recipe: Recipe) -> None:
        # One attribute, replaced whole, so that a copy taken at any moment is consistent.
        self.state: tuple[int, list[Shard]] = (
            0,
            _bin(frame, number, past, recipe) if len(frame) else [],
        )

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


def _bin(frame: Any, number: int, past: Singles | None, recipe: Recipe) -> list[Shard]:
    places = places_of(frame, number)
    dealt = recipe.dealing.deal(frame, places)
    if not dealt.trains.any():
        return []
    rows = slice(None) if dealt.trains.all() else dealt.trains
    X, is_fitted = recipe.reader.read(frame, places, past)
    X = recipe.derivation.transform(X, 1, is_fitted)
    y = recipe.rare_side[recipe.reader.labels(frame)]
    folds = dealt.folds * ~dealt.held if recipe.holds_out else dealt.folds
    weight = None if dealt.weight is None else dealt.weight[rows] / recipe.mean_weight
    return make_shards(recipe.binning, X[rows], y[rows], folds[rows], weight, 1, number)


class Reserved(NamedTuple):
    """The hardest reserved rows and a sample of the rest."""

    X: Floats
    y: Ints
    weight: Floats
    # How many rows each stands for.
    counts: Floats
    places: Ints
    units: Ints
    times: Floats


def reserved_rows(
    frame: Any,
    number: int,
    past: Singles | None,
    dealing: Dealing,
    reader: Reader,
    wrongness: Callable[[Matrix, Ints], Floats],
    limit: int,
) -> Reserved | None:
    places = places_of(frame, number)
    dealt = dealing.deal(frame, places) if len(frame) else None
    if dealt is None or not dealt.reserved.any():
        return None
    rows = np.flatnonzero(dealt.reserved)
    X, _ = reader.read(frame.iloc[rows], places[rows], None if past is None else past[rows])
    y = reader.labels(frame)[rows]
    kept, counts = keep_hardest(
        y, wrongness(X, y), limit, np.random.default_rng([dealing.seed, number])
    )
    rows = rows[kept]
    weight, times = (
        np.ones(len(rows)) if one is None else one[rows] for one in (dealt.weight, dealt.times)
    )
    return Reserved(
        X[kept].astype(np.float64), y[kept], weight, counts, places[rows], dealt.units[rows], times
    )

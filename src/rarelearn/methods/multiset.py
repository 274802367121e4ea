"""Multi-set boosting (Jing, Dou and Chen, patent application, 2023)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.boosting.gradient import Batch, boost
from rarelearn.boosting.rows import LocalRows, Sample, make_shards
from rarelearn.geometry.distances import closest
from rarelearn.geometry.kmeans import calinski_harabasz, compact, kmeans
from rarelearn.geometry.neighbours import nearest
from rarelearn.geometry.sampling import (
    SAMPLE_SIZE,
    apportion,
    check_sample_size,
    pool_rows,
    positions_in,
    reference_rows,
)
from rarelearn.geometry.space import fit_space
from rarelearn.methods.base import Method
from rarelearn.runtime.arrays import Floats, Ints, Singles
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice, check_integer, check_number
from rarelearn.runtime.threads import thread_map
from rarelearn.task import Fit, Task
from rarelearn.trees.binning import fit_features
from rarelearn.trees.categories import folds_of
from rarelearn.trees.ensemble import MAX_DEPTH, TreeEnsemble
from rarelearn.trees.growing import Grower, TreeSettings

_CLUSTER_COUNTS = range(3, 9)
_POOL_PER_RARE_ROW = 4
_MAX_BINS, _FEATURE_SHARE, _L2 = 63, 0.5, 1.0
# Small subsets are drawn several at a time, up to this many cells, as a batch has a fixed cost.
_BATCH_CELLS = 16_000


@documented
class MultiSetBoostClassifier(Method):
    """Gradient boosting with one tree per balanced subset, drawn by density within clusters.

    Parameters
    ----------
    n_estimators : int, default=100
        Subsets, and so trees.
    learning_rate : float, default=0.05
        What each tree's step is multiplied by.
    max_depth : int, default=6
        The levels of each tree.
    n_neighbors : int, default=5
        The source's v, the neighbours that a density is measured over.
    alpha : float, default=0.5
        The weight of a row's density in its cluster, against its nearness to the rare class.
    step : str, default="leaf"
        "leaf" takes a Newton step per leaf; "tree" the source's one weight per tree.

    Attributes
    ----------
    pool_ : ndarray
        The common rows that subsets are drawn from.
    clusters_ : ndarray
        Of each row of the pool.
    sampling_weights_ : ndarray
        Of each row of the pool. They add up to 1 within a cluster.
    quotas_ : ndarray
        The rows that each cluster gives to a subset.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        learning_rate: float = 0.05,
        max_depth: int = 6,
        n_neighbors: int = 5,
        alpha: float = 0.5,
        step: str = "leaf",
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.step = step
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_number("learning_rate", self.learning_rate, 0, 10, exclusive=True)
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        check_integer("n_neighbors", self.n_neighbors, 1)
        check_number("alpha", self.alpha, 0, 1)
        check_choice("step", self.step, ["leaf", "tree"])
        check_sample_size(self.sample_size)

    def fit_task(self, task: Task) -> Fit:
        rare, common = task.sides()
        needed = _POOL_PER_RARE_ROW * len(rare)
        pool = common[pool_rows(len(common), needed, self.sample_size, task.rng("pool"))]
        kept = task.take(np.concatenate([rare, pool]))
        points = fit_space(task.X, task.n_categories, task.n_threads).transform(
            kept.X, task.n_threads
        )
        clusters, weights = self._cluster_and_weigh(points[: len(rare)], points[len(rare) :], task)
        quotas = apportion(np.bincount(clusters), len(rare))
        subsets = _Subsets(len(rare), clusters, weights, quotas, task.rng("subsets"))
        working = {
            "pool": pool,
            "clusters": clusters,
            "sampling_weights": weights,
            "quotas": quotas,
        }
        return Fit(self._boost(kept, subsets), working)

    def _cluster_and_weigh(self, rare: Singles, common: Singles, task: Task) -> tuple[Ints, Floats]:
        references = reference_rows(len(common), self.sample_size, task.rng("common references"))
        clusters = _cluster(common, references, task)
        rare = rare[reference_rows(len(rare), self.sample_size, task.rng("rare references"))]
        to_rare = nearest(common, rare, self.n_neighbors, task.n_threads)[1].mean(
            axis=1, dtype=float
        )
        is_reference = positions_in(references, len(common)) >= 0
        weights = np.empty(len(common))
        for cluster in range(clusters.max() + 1):
            rows = np.flatnonzero(clusters == cluster)
            own, points = np.flatnonzero(is_reference[rows]), common[rows]
            places = positions_in(own, len(rows))
            to_own = nearest(points, points[own], self.n_neighbors, task.n_threads, own=places)[1]
            weights[rows] = self.alpha * _closeness(to_own.sum(axis=1, dtype=float))
            weights[rows] += (1 - self.alpha) * _closeness(to_rare[rows])
        return clusters, weights

    def _boost(self, task: Task, subsets: "_Subsets") -> TreeEnsemble:
        if task.weight is not None:  # Within each class, so that subsets stay balanced.
            means = np.bincount(task.y, task.weight) / np.bincount(task.y)
            task = replace(task, weight=task.weight / means[task.y.astype(int)])
        folds = folds_of(task)
        features = fit_features(task, _MAX_BINS, folds)
        one_shard = make_shards(
            features.binning, task.X, task.y, folds, task.weight, task.n_threads, 0, len(task.y)
        )
        per_batch = max(1, _BATCH_CELLS // (2 * task.n_rare * len(features.n_bins)))
        plan = _SubsetPlan(
            subsets, self.n_estimators, per_batch, self.learning_rate, self.step == "tree"
        )
        settings = TreeSettings(self.max_depth, feature_share=_FEATURE_SHARE)
        grower = Grower(features, settings)
        trees = boost(LocalRows(one_shard, 1), plan, grower, task.seed)
        return TreeEnsemble.pruned(features.binning, trees, plan.start)


def _cluster(points: Singles, references: Ints, task: Task) -> Ints:
    """k-means at the k with the highest Calinski-Harabasz index."""
    sample = points[references]
    n_threads = task.n_threads if sample.size > 20_000 else 1
    tried = thread_map(
        lambda k: kmeans(sample, k, task.rng("clusters", k)), _CLUSTER_COUNTS, n_threads
    )
    centres, labels = max(tried, key=lambda found: calinski_harabasz(sample, *found))
    return (
        labels if len(sample) == len(points) else compact(closest(points, centres, task.n_threads))
    )


def _closeness(distances: Floats) -> Floats:
    """Shares of inverse distance. The added tenth stops repeated rows from taking everything."""
    inverse = 1 / (distances + (distances.mean() / 10 or 1.0))
    return inverse / inverse.sum()


class _Subsets:
    """All the rare rows, which come first, and each cluster's quota by roulette."""

    def __init__(
        self, n_rare: int, clusters: Ints, weights: Floats, quotas: Ints, rng: np.random.Generator
    ) -> None:
        self._rare, self._rng = np.arange(n_rare), rng
        order = np.argsort(clusters, kind="stable")
        self._common = n_rare + order
        # Each cluster's weights add up to 1, so cluster c fills [c, c + 1) of one long wheel.
        self._wheel = weights[order].cumsum()[:-1]
        self._offsets = np.repeat(np.arange(len(quotas)), quotas)

    def draw(self, n_subsets: int) -> tuple[Ints, Singles]:
        """The rows that are in any of them, and how often each is in each."""
        spins = self._offsets + self._rng.random((n_subsets, len(self._offsets)))
        places = np.searchsorted(self._wheel, np.sort(spins))
        is_drawn = np.bincount(places.ravel()) > 0
        rows = np.concatenate([self._rare, self._common[np.flatnonzero(is_drawn)]])
        cells = (is_drawn.cumsum() + len(self._rare) - 1)[places]
        cells += np.arange(n_subsets)[:, None] * len(rows)
        repeats = np.bincount(cells.ravel(), minlength=n_subsets * len(rows)).astype(np.float32)
        repeats.reshape(n_subsets, -1)[:, self._rare] = 1
        return rows, repeats.reshape(n_subsets, -1)


@dataclass
class _SubsetPlan:
    subsets: _Subsets
    n_left: int
    trees_per_batch: int
    learning_rate: float
    one_step_per_tree: bool
    # The log-odds of the first subset, which is balanced.
    start: float = 0.0

    def next_batch(self) -> Batch | None:
        n_trees = min(self.n_left, self.trees_per_batch)
        if not n_trees:
            return None
        self.n_left -= n_trees
        rows, repeats = self.subsets.draw(n_trees)
        return Batch(
            lambda shard: (rows, np.ones(len(rows), dtype=np.float32)),
            n_trees,
            self.learning_rate,
            _L2,
            one_step_per_tree=self.one_step_per_tree,
            repeats=repeats,
        )

    def observe(self, sample: Sample, before: Singles, after: Singles) -> bool:
        return True

"""A forest of extremely randomised trees: the member that copes best with few rare rows."""

from typing import Any

import numpy as np

from rarelearn.boosting.rows import gather_rows
from rarelearn.methods.base import Method
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_integer, check_number
from rarelearn.runtime.threads import thread_map
from rarelearn.task import Fit, Task
from rarelearn.trees.binning import MAX_BINS, fit_features
from rarelearn.trees.categories import folds_of
from rarelearn.trees.forest import Forest, Nodes
from rarelearn.trees.random_trees import grow_random_tree

_TREES_PER_JOB = 10
_MAX_TRIES = 16
_FLOOR_PER_PREVALENCE = 0.1


@documented
class ForestClassifier(Method):
    """Extremely randomised trees with native gaps and categories.

    Parameters
    ----------
    n_estimators : int, default=200
        Trees.
    max_features : float, default=0.3
        The share of the columns, up to 16, that each split tries one random cut in.
    min_samples_leaf : int, default=2
        The fewest rows in a leaf.
    sample_size : int or None, default=30000
        On a larger table, trees see a sample of this many rows, weighted to stay unbiased. None is
        all.
    max_nodes : int or None, default=None
        Trees past this many nodes in all are left out. The first always stays.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_features: float = 0.3,
        min_samples_leaf: int = 2,
        sample_size: int | None = 30_000,
        max_nodes: int | None = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.sample_size = sample_size
        self.max_nodes = max_nodes
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_number("max_features", self.max_features, 1e-6, 1)
        check_integer("min_samples_leaf", self.min_samples_leaf, 1)
        if self.sample_size is not None:
            check_integer("sample_size", self.sample_size, 10)
        if self.max_nodes is not None:
            check_integer("max_nodes", self.max_nodes, 1)

    def fit_task(self, task: Task) -> Fit:
        task = task.with_unit_weights()
        folds = folds_of(task)
        features = fit_features(task, MAX_BINS, folds)
        bins = features.binning.transform(task.X, task.n_threads, folds)
        n_tries = min(_MAX_TRIES, max(1, round(self.max_features * len(bins))))

        def grow(first: int) -> list[Nodes]:
            rows, weight = task.thinning(
                self.sample_size or len(task.y), task.rng("forest rows", first)
            )
            data = gather_rows(bins, rows), task.y[rows], weight
            numbers = range(first, min(first + _TREES_PER_JOB, self.n_estimators))
            keys = [hash((task.seed, number)) for number in numbers]
            return [
                grow_random_tree(*data, n_tries, int(self.min_samples_leaf), key) for key in keys
            ]

        jobs = thread_map(grow, range(0, self.n_estimators, _TREES_PER_JOB), task.n_threads)
        # A row that no tree calls rare is still not impossible.
        floor = _FLOOR_PER_PREVALENCE / (1 + np.exp(abs(task.log_odds())))
        trees = [tree for job in jobs for tree in job]
        totals = np.cumsum([len(tree.child) for tree in trees])
        n_kept = max(1, int(np.count_nonzero(totals <= (self.max_nodes or np.inf))))
        return Fit(Forest.of(features.binning, trees[:n_kept], float(floor)))

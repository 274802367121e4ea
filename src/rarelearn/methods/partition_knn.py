"""Partition-based k-NN (Guo, Zhou, Wu and Fan)."""

from typing import Any

import numpy as np

from rarelearn.geometry.kmeans import centroids
from rarelearn.geometry.partitions import PARTITIONS, partition
from rarelearn.geometry.sampling import SAMPLE_SIZE, check_sample_size
from rarelearn.geometry.space import fit_space
from rarelearn.methods.base import Method
from rarelearn.methods.scorers import PartitionVote
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice, check_integer
from rarelearn.samplers.synthesis import interpolate, plan_rows
from rarelearn.task import Fit, Task

_SMOTE_NEIGHBOURS = 5


@documented
class PartitionKNNClassifier(Method):
    """k-NN on all the rare rows and one part of the common rows, chosen by the nearest centroid.

    Parameters
    ----------
    partition : str, default="kmeans"
        "kmeans", "random" or "hierarchical" (single linkage).
    smote : bool, default=False
        Double the rare class by SMOTE first.
    n_neighbors : int, default=3
        The k of the vote.
    n_parts : int or None, default=None
        The source's m. None is twice the common rows over the rare ones, rounded up.

    Attributes
    ----------
    parts_ : ndarray
        Each training row's part; -1 for the rare rows, which belong to all.
    """

    def __init__(
        self,
        partition: str = "kmeans",
        smote: bool = False,
        *,
        n_neighbors: int = 3,
        n_parts: int | None = None,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.partition = partition
        self.smote = smote
        self.n_neighbors = n_neighbors
        self.n_parts = n_parts
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_choice("partition", self.partition, PARTITIONS)
        check_choice("smote", self.smote, [True, False])
        check_integer("n_neighbors", self.n_neighbors, 1)
        if self.n_parts is not None:
            check_integer("n_parts", self.n_parts, 1)
        check_sample_size(self.sample_size)

    def fit_task(self, task: Task) -> Fit:
        task = task.with_unit_weights()
        threads, (rare, common) = task.n_threads, task.sides()
        space = fit_space(task.X, task.n_categories, threads)
        points, weights = space.transform(task.X, threads), task.weights()
        n_parts = min(len(common), self.n_parts or -(-2 * len(common) // len(rare)))
        of_common = points[common]
        labels = partition(
            of_common, self.partition, n_parts, self.sample_size, task.rng("parts"), threads
        )
        narrow = labels.astype(np.min_scalar_type(n_parts))  # Small integers sort by radix.
        rows = np.concatenate([common[np.argsort(narrow, kind="stable")], rare])
        stored, weights = points[rows], weights[rows]
        if self.smote:
            plan = plan_rows(
                points[rare],
                np.ones(len(rare), dtype=int),
                _SMOTE_NEIGHBOURS,
                self.sample_size,
                task.rng("smote"),
                threads,
            ).among(rare)
            made = interpolate(task.X, task.n_categories > 0, plan, threads)
            stored = np.vstack([stored, space.transform(made, threads)])
            weights = np.concatenate([weights, task.weights()[plan.seeds]])
        starts = np.r_[0, np.bincount(labels).cumsum()]
        k = min(int(self.n_neighbors), len(stored))
        parts = np.full(len(task.y), -1)
        parts[common] = labels
        scorer = PartitionVote(space, k, centroids(of_common, labels), stored, weights, starts)
        return Fit(scorer, {"parts": parts})

"""IMSVM (Liu, Li, Li and Zhu), and the two methods that it was compared with."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rarelearn.geometry.density import cutoff_density, cutoff_distance
from rarelearn.geometry.kmeans import kmeans
from rarelearn.geometry.sampling import SAMPLE_SIZE, apportion, reference_rows
from rarelearn.methods.svm import QUICK_ROWS, Pool, Round, RoundsSVM
from rarelearn.runtime.arrays import Floats, rows_by_label
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_integer, check_number
from rarelearn.runtime.threads import thread_map
from rarelearn.samplers.synthesis import interpolate, plan_rows, spread_evenly
from rarelearn.task import Task


@documented
class IMSVMClassifier(RoundsSVM):
    """A Gaussian SVM on balanced sets of support vectors and common rows ranked by density.

    Parameters
    ----------
    cutoff_quantile : float, default=0.02
        d_c, as a quantile of the common class's non-zero pairwise distances.

    Attributes
    ----------
    density_ : ndarray
        Of each common training row that was ranked; NaN for the others.
    """

    _per_row = ("density",)

    def __init__(
        self,
        C: float = 1.0,
        *,
        gamma: float | None = None,
        cutoff_quantile: float = 0.02,
        target_gmean: float = 0.9,
        max_rounds: int = 20,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.cutoff_quantile = cutoff_quantile
        self.target_gmean = target_gmean
        self.max_rounds = max_rounds
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        check_number("cutoff_quantile", self.cutoff_quantile, 0, 1, exclusive=True)

    def rounds(self, pool: Pool, task: Task, shown: dict[str, Floats]) -> Iterator[Round]:
        rare, common = np.flatnonzero(pool.y), np.flatnonzero(~pool.y)
        points = pool.points[common]
        references = points[reference_rows(len(points), self.sample_size, task.rng("rounds"))]
        cutoff = cutoff_distance(references, self.cutoff_quantile, task.n_threads)
        shown["density"][common] = density = cutoff_density(
            points, references, cutoff, task.n_threads
        )
        ranked = common[np.argsort(density, kind="stable")]
        *sparsest, waiting = np.split(ranked, [len(rare), 2 * len(rare)])
        starts = thread_map(
            lambda rows: pool.train(np.r_[rare, rows])[1],
            sparsest,
            task.n_threads if 2 * len(rare) > QUICK_ROWS else 1,
        )
        support = np.union1d(*starts)
        while len(waiting):
            added, waiting = np.split(waiting, [len(support)])
            yield (done := pool.round(np.r_[support, added]))
            support = done.support


@documented
class WSVMClassifier(RoundsSVM):
    """WSVM (Wang, Zhang and Ma 2015): an SVM on the clusters' edges, corrected by its mistakes.

    Parameters
    ----------
    n_clusters : int, default=5
        The k of k-means on the common class.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        gamma: float | None = None,
        n_clusters: int = 5,
        target_gmean: float = 0.9,
        max_rounds: int = 20,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_clusters = n_clusters
        self.target_gmean = target_gmean
        self.max_rounds = max_rounds
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        check_integer("n_clusters", self.n_clusters, 1)

    def rounds(self, pool: Pool, task: Task, shown: dict[str, Floats]) -> Iterator[Round]:
        common, is_used = np.flatnonzero(~pool.y), pool.y.copy()
        points = pool.points[common]
        centres, labels = kmeans(
            points, min(self.n_clusters, len(points)), task.rng("rounds"), task.n_threads
        )
        distances = np.linalg.norm(points - centres[labels], axis=1)
        quotas = apportion(np.bincount(labels), int(pool.y.sum()))
        for rows, quota in zip(rows_by_label(labels), quotas, strict=True):
            is_used[common[rows[np.argsort(-distances[rows], kind="stable")[:quota]]]] = True
        while True:
            yield (done := pool.round(np.flatnonzero(is_used)))
            if not (is_mistaken := ~is_used & (done.margins > 0)).any():
                return
            is_used |= is_mistaken


@documented
class ALSMOTESVMClassifier(RoundsSVM):
    """ALSMOTE-SVM: an SVM that asks for the common rows nearest its boundary, balanced by SMOTE.

    Parameters
    ----------
    k_neighbors : int, default=5
        How many nearest rare rows SMOTE draws a partner from.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        gamma: float | None = None,
        k_neighbors: int = 5,
        target_gmean: float = 0.9,
        max_rounds: int = 20,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.k_neighbors = k_neighbors
        self.target_gmean = target_gmean
        self.max_rounds = max_rounds
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        super().check_settings()
        check_integer("k_neighbors", self.k_neighbors, 1)

    def rounds(self, pool: Pool, task: Task, shown: dict[str, Floats]) -> Iterator[Round]:
        rare, rng = np.flatnonzero(pool.y), task.rng("rounds")
        points, none_discrete = pool.points[rare], np.zeros(pool.points.shape[1], dtype=bool)
        used, waiting = np.split(rng.permutation(np.flatnonzero(~pool.y)), [2 * len(rare)])
        while True:
            each = spread_evenly(len(used) - len(rare), np.ones(len(rare)), rng)
            plan = plan_rows(points, each, self.k_neighbors, self.sample_size, rng, task.n_threads)
            yield (
                done := pool.round(np.r_[rare, used], interpolate(points, none_discrete, plan, 1))
            )
            if not len(waiting):
                return
            nearest_first = waiting[np.argsort(np.abs(done.margins[waiting]), kind="stable")]
            used, waiting = np.r_[used, nearest_first[: len(rare)]], nearest_first[len(rare) :]

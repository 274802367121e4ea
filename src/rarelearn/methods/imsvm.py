"""IMSVM (Liu, Li, Li and Zhu): an SVM trained outwards from the sparsest common rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from rarelearn.geometry.density import cutoff_density, cutoff_distance
from rarelearn.geometry.sampling import (
    SAMPLE_SIZE,
    at_most,
    check_sample_size,
    pool_rows,
    reference_rows,
)
from rarelearn.geometry.space import MetricSpace, fit_space
from rarelearn.methods.base import Method
from rarelearn.methods.scorers import GaussianSum
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles
from rarelearn.runtime.errors import check_integer, check_number
from rarelearn.runtime.threads import interruptible, thread_map
from rarelearn.task import Fit, Task

_POOL_PER_RARE_ROW = 4
# The solver is done with this many rows before anyone could press Ctrl-C.
_QUICK_ROWS = 500


class IMSVMClassifier(Method):
    """A Gaussian SVM on balanced sets of support vectors and common rows ranked by density.

    Parameters
    ----------
    C : the SVM's penalty.
    gamma : the kernel's width; None is 1 over the count of columns.
    cutoff_quantile : d_c, as a quantile of the common class's non-zero pairwise distances.
    target_gmean, max_rounds : stop at this G-mean on the training rows, or after this many rounds.
    sample_size : steps are exact up to this many rows a class; None makes them always so.
    categorical, random_state, n_jobs : as in RareBoostClassifier.

    Attributes
    ----------
    density_ : of each common training row that was ranked; NaN for the others.
    support_ : the training rows that are the support vectors.
    round_scores_ : each round's G-mean; empty if the classes were near enough to balance.
    """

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
        check_number("C", self.C, 0, exclusive=True)
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, 1e20, exclusive=True)
        check_number("cutoff_quantile", self.cutoff_quantile, 0, 1, exclusive=True)
        check_number("target_gmean", self.target_gmean, 0, 1)
        check_integer("max_rounds", self.max_rounds, 1)
        check_sample_size(self.sample_size)

    def fit_task(self, task: Task) -> Fit:
        space = fit_space(task.X, task.n_categories, task.n_threads)
        n_rare = task.n_rare
        is_balanced = len(task.y) <= 3 * n_rare
        rows = self._pool(task, is_balanced)
        trainer = _Trainer(
            space,
            space.transform(task.X[rows], task.n_threads),
            task.y[rows],
            task.weights()[rows],
            self.C,
            float(self.gamma or 1 / task.X.shape[1]),
        )
        density, scores = np.full(len(task.y), np.nan), np.zeros(0)
        if is_balanced:
            scorer, support = trainer.train(np.arange(len(rows)), balanced=False)
        else:
            common = np.flatnonzero(~trainer.y)
            density[rows[common]] = counts = self._density(trainer.points[common], task)
            ranked = common[np.argsort(counts, kind="stable")]
            scorer, support, scores = self._go_round(trainer, ranked, task.n_threads)
        return Fit(scorer, {"density": density, "support": rows[support], "round_scores": scores})

    def _pool(self, task: Task, is_balanced: bool) -> Ints:
        rng, (rare, common) = task.rng(2), task.sides()
        if is_balanced:  # Thinned alike, as an ordinary SVM decides at the table's own ratio.
            kept = at_most(len(common), self.sample_size, rng)
            n_rare = max(1, round(len(rare) * len(kept) / len(common)))
            return np.concatenate([rare[at_most(len(rare), n_rare, rng)], common[kept]])
        if self.sample_size is not None and len(common) > self.sample_size:
            # The solver is quadratic.
            rare = rare[at_most(len(rare), 3 * self.sample_size // 5, rng)]
        needed = _POOL_PER_RARE_ROW * len(rare)
        return np.concatenate([rare, common[pool_rows(len(common), needed, self.sample_size, rng)]])

    def _density(self, points: Singles, task: Task) -> Ints:
        references = points[reference_rows(len(points), self.sample_size, task.rng(3))]
        cutoff = cutoff_distance(references, self.cutoff_quantile, task.n_threads)
        return cutoff_density(points, references, cutoff, task.n_threads)

    def _go_round(
        self, trainer: "_Trainer", ranked: Ints, n_threads: int
    ) -> tuple[GaussianSum, Ints, Floats]:
        rare = np.flatnonzero(trainer.y)
        sparsest, next_sparsest, waiting = np.split(ranked, [len(rare), 2 * len(rare)])
        starts = thread_map(
            lambda common: trainer.train(np.concatenate([rare, common]))[1],
            [sparsest, next_sparsest],
            n_threads if 2 * len(rare) > _QUICK_ROWS else 1,
        )
        support = np.union1d(*starts)
        rounds, scores = [], []
        for _ in range(self.max_rounds):
            added, waiting = np.split(waiting, [len(support)])
            scorer, support = trainer.train(np.concatenate([support, added]))
            rounds.append((scorer, support))
            scores.append(trainer.g_mean(scorer, n_threads))
            if scores[-1] >= self.target_gmean or not len(waiting):
                break
        return *rounds[np.argmax(scores)], np.array(scores)


@dataclass(frozen=True)
class _Trainer:
    space: MetricSpace
    points: Singles
    y: Bools
    weight: Floats
    C: float
    gamma: float

    def train(self, rows: Ints, balanced: bool = True) -> tuple[GaussianSum, Ints]:
        """An SVM on some rows, and the rows that support it."""
        y, weight = self.y[rows], self.weight[rows]
        if balanced:
            weight = weight / np.bincount(y, weight)[y.astype(int)]

        def solve() -> Any:
            # Rows and settings are checked already, and on a small table checks outlast the solver.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm = SVC(C=self.C, gamma=self.gamma, cache_size=400)
                return svm.fit(self.points[rows], y, sample_weight=weight / weight.mean())

        svm = interruptible(solve) if len(rows) > _QUICK_ROWS else solve()
        centres = svm.support_vectors_.astype(np.float32)
        weights, intercept = svm.dual_coef_[0].copy(), float(svm.intercept_[0])
        # scikit-learn numbers support vectors among the rows of positive weight, which all are.
        return GaussianSum(self.space, centres, weights, self.gamma, intercept), rows[svm.support_]

    def g_mean(self, scorer: GaussianSum, n_threads: int) -> float:
        right = (scorer.score_points(self.points, n_threads) > 0) == self.y
        rates = np.bincount(self.y, self.weight * right) / np.bincount(self.y, self.weight)
        return float(np.sqrt(rates.prod()))

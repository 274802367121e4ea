"""The one loop of IMSVM and its comparison methods. Each is a rule for the rows of a round."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from rarelearn.geometry.sampling import at_most, check_sample_size, pool_rows
from rarelearn.geometry.space import MetricSpace, fit_space
from rarelearn.methods.base import Method
from rarelearn.methods.scorers import GaussianSum
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles
from rarelearn.runtime.errors import check_integer, check_number
from rarelearn.runtime.threads import interruptible
from rarelearn.task import Fit, Task

_POOL_PER_RARE_ROW = 4
# The solver is done with this many rows before anyone could press Ctrl-C.
QUICK_ROWS = 500


class Round(NamedTuple):
    scorer: GaussianSum
    # The rows that support it, and its score for every row of the pool.
    support: Ints
    margins: Floats


@dataclass(frozen=True)
class Pool:
    """The rows that the rounds choose from."""

    space: MetricSpace
    points: Singles
    y: Bools
    weight: Floats
    C: float
    gamma: float
    n_threads: int

    def train(
        self, rows: Ints, balanced: bool = True, made: Singles | None = None
    ) -> tuple[GaussianSum, Ints]:
        """An SVM on some rows, and on any rare ones that were `made`; and its supporting rows."""
        points, y, weight = self.points[rows], self.y[rows], self.weight[rows]
        if made is not None:
            weight = np.r_[weight, np.full(len(made), weight[y].mean())]
            points, y = np.vstack([points, made]), np.r_[y, np.ones(len(made), dtype=bool)]
        if balanced:
            weight = weight / np.bincount(y, weight)[y.astype(int)]

        def solve() -> Any:
            # Rows and settings are checked already, and on a small table checks outlast the solver.
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm = SVC(C=self.C, gamma=self.gamma, cache_size=400)
                return svm.fit(points, y, sample_weight=weight / weight.mean())

        svm = interruptible(solve) if len(y) > QUICK_ROWS else solve()
        centres = svm.support_vectors_.astype(np.float32)
        weights, intercept = svm.dual_coef_[0].copy(), float(svm.intercept_[0])
        # scikit-learn numbers support vectors among the rows of positive weight, which all are.
        support = rows[svm.support_[svm.support_ < len(rows)]]
        return GaussianSum(self.space, centres, weights, self.gamma, intercept), support

    def round(self, rows: Ints, made: Singles | None = None) -> Round:
        scorer, support = self.train(rows, made=made)
        return Round(scorer, support, scorer.score_points(self.points, self.n_threads))

    def g_mean(self, margins: Floats) -> float:
        right = (margins > 0) == self.y
        rates = np.bincount(self.y, self.weight * right) / np.bincount(self.y, self.weight)
        return float(np.sqrt(rates.prod()))


class RoundsSVM(Method):
    """Subclasses give `rounds`.

    Parameters
    ----------
    C : float, default=1.0
        The SVM's penalty.
    gamma : float or None, default=None
        The Gaussian kernel's coefficient. None is 1 over the count of columns.
    target_gmean : float, default=0.9
        Stop at this G-mean on the training rows.
    max_rounds : int, default=20
        Or after this many rounds. The best is kept.

    Attributes
    ----------
    support_ : ndarray
        The training rows that are support vectors.
    round_scores_ : ndarray
        Each round's G-mean. Empty if the classes were near enough to balance for a plain SVM.
    """

    C: float
    gamma: float | None
    target_gmean: float
    max_rounds: int
    sample_size: int | None

    def rounds(self, pool: Pool, task: Task, shown: dict[str, Floats]) -> Iterator[Round]:
        """Until no rows are left to add. It may fill `shown`, with a value for each row."""
        raise NotImplementedError

    # The working that `rounds` fills.
    _per_row: tuple[str, ...] = ()

    def check_settings(self) -> None:
        check_number("C", self.C, 0, exclusive=True)
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, 1e20, exclusive=True)
        check_number("target_gmean", self.target_gmean, 0, 1)
        check_integer("max_rounds", self.max_rounds, 1)
        check_sample_size(self.sample_size)

    def fit_task(self, task: Task) -> Fit:
        space = fit_space(task.X, task.n_categories, task.n_threads)
        is_balanced = len(task.y) <= 3 * task.n_rare
        rows, gamma = self._pool(task, is_balanced), float(self.gamma or 1 / task.X.shape[1])
        points = space.transform(task.X[rows], task.n_threads)
        pool = Pool(
            space, points, task.y[rows], task.weights()[rows], self.C, gamma, task.n_threads
        )
        shown, scores = {name: np.full(len(rows), np.nan) for name in self._per_row}, []
        if is_balanced:
            scorer, support = pool.train(np.arange(len(rows)), balanced=False)
        else:
            for done in itertools.islice(self.rounds(pool, task, shown), self.max_rounds):
                scores.append(pool.g_mean(done.margins))
                if scores[-1] > max(scores[:-1], default=-1):
                    scorer, support, _ = done
                if scores[-1] >= self.target_gmean:
                    break
        working = {name: np.full(len(task.y), np.nan) for name in shown}
        for name, values in shown.items():
            working[name][rows] = values
        return Fit(scorer, working | {"support": rows[support], "round_scores": np.array(scores)})

    def _pool(self, task: Task, is_balanced: bool) -> Ints:
        rng, (rare, common) = task.rng("pool"), task.sides()
        if is_balanced:  # Thinned alike, as an ordinary SVM decides at the table's own ratio.
            kept = at_most(len(common), self.sample_size, rng)
            n_rare = max(1, round(len(rare) * len(kept) / len(common)))
            return np.concatenate([rare[at_most(len(rare), n_rare, rng)], common[kept]])
        if self.sample_size is not None and len(common) > self.sample_size:
            # The solver is quadratic.
            rare = rare[at_most(len(rare), 3 * self.sample_size // 5, rng)]
        needed = _POOL_PER_RARE_ROW * len(rare)
        return np.concatenate([rare, common[pool_rows(len(common), needed, self.sample_size, rng)]])

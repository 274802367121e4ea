"""RareBoost: gradient boosting on an importance sample of the rows."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from rarelearn.boosting.defaults import DAMPING, Census
from rarelearn.boosting.gradient import boost
from rarelearn.boosting.rows import LocalRows, Rows, make_shards
from rarelearn.boosting.schedule import (
    HELD_SHARE,
    MIN_RARE_TO_HOLD,
    ImportancePlan,
)
from rarelearn.cluster.partitions import Reader
from rarelearn.cluster.training import ClusterTraining
from rarelearn.estimator import all_or_nothing
from rarelearn.explaining.usual import Usual
from rarelearn.features.extras import Extras
from rarelearn.methods.base import Method
from rarelearn.methods.model import Model, task_labels
from rarelearn.planning.directions import check_monotone
from rarelearn.planning.roles import Roles
from rarelearn.runtime.arrays import Array, Bools, Bytes, Ints
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice, check_integer, check_number
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.containers import is_dask_frame
from rarelearn.task import Fit, Task
from rarelearn.trees.binning import MAX_BINS, Features, fit_features
from rarelearn.trees.categories import folds_of
from rarelearn.trees.ensemble import MAX_DEPTH, TreeEnsemble
from rarelearn.trees.growing import Grower, TreeSettings


@documented
class RareBoostClassifier(Method):
    """A fast gradient booster with unbiased probabilities.

    Trees are grown on a small sample that favours the rows that the model gets wrong, each
    weighted by the inverse of its chance of being drawn.

    Parameters
    ----------
    n_estimators : int or None, default=None
        The most trees to grow. None is 600, down to 100 on short or very wide tables.
    learning_rate : float or None, default=None
        None follows `n_estimators`, the prevalence and the count of rare rows.
    max_depth : int or None, default=None
        Levels of each symmetric tree, at most 8. None is 7, or less on short tables.
    max_bins : int or None, default=None
        Bins per column, at most 255. None is 127, or 31 with few rare rows.
    max_features : float, default=1.0
        The share of the columns that each tree may use, up to 4,096.
    early_stopping : bool, default=True
        With 200 rare rows or more, hold out 12% of the rows to slow down, stop and calibrate by.
        They join the training for the last trees.

    Attributes
    ----------
    n_estimators_ : int
        The trees kept.
    learning_rate_ : float
        The rate that the fit began with.
    """

    keeps_directions = True

    def __init__(
        self,
        n_estimators: int | None = None,
        *,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        max_bins: int | None = None,
        max_features: float = 1.0,
        early_stopping: bool = True,
        monotone: Mapping[Any, int] | None = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_bins = max_bins
        self.max_features = max_features
        self.early_stopping = early_stopping
        self.monotone = monotone
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        spans = (
            ("n_estimators", 1, math.inf),
            ("max_depth", 1, MAX_DEPTH),
            ("max_bins", 2, MAX_BINS),
        )
        for name, low, high in spans:
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), low, high)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 0, 10, exclusive=True)
        check_number("max_features", self.max_features, 1e-6, 1)
        check_choice("early_stopping", self.early_stopping, [True, False])
        check_monotone(self.monotone)

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn from a table, or from a Dask DataFrame where it lies.

        `groups` and `time` steer which rows are held out.
        """
        if not is_dask_frame(X):
            return super().fit(X, y, sample_weight, groups=groups, time=time)
        table = self._open_cluster(X, y, Roles(sample_weight, groups, time), is_planned=False)
        training = table.read(None, None, thread_count(self.n_jobs))
        dealing = table.dealing(training, training.data, training.named.get("time", ""), ())
        schema, data, positive = self._prepare(training)
        rows = ClusterTraining(table, dealing, Reader(schema, training.classes), data)
        fits, is_rare = self.fit_cluster(rows)
        usual = Usual.of(data, positive, counts=table.counts)
        self._keep(Model(schema, training.classes, (), is_rare, positive, Extras(), usual), fits)
        return self

    def fit_cluster(self, table: ClusterTraining) -> tuple[list[Fit], Bools]:
        """Each task's fit, and whether its class is the rare side."""
        fits, sides, reader = [], [], table.reader
        with one_blas_thread():
            for number, label in enumerate(task_labels(len(reader.classes))):
                task, is_rare, census = table.against_rest(number, label)
                watches = self._holds_out(census.n_rare) and _can_spare(task.y, table.held)
                features, rows = table.bin(number, task, self._n_bins(census), watches)
                fits.append(self._boost(rows, features, census, watches, task))
                sides.append(is_rare)
        return fits, np.array(sides)

    def fit_task(self, task: Task) -> Fit:
        task = task.with_unit_weights()
        folds, waiting = self._assign_folds(task)
        census = Census.of(task)
        features = fit_features(task, self._n_bins(census), folds, singles_out=True)
        shards = make_shards(
            features.binning, task.X, task.y, folds, task.weight, task.n_threads, waiting=waiting
        )
        rows = LocalRows(shards, task.n_threads)
        return self._boost(rows, features, census, waiting is not None, task)

    def _boost(
        self, rows: Rows, features: Features, census: Census, watches: bool, task: Task
    ) -> Fit:
        """Boost rows that are binned already, wherever they are. `task` gives seed and threads."""
        n_estimators = self.n_estimators or census.n_estimators(len(features.n_bins))
        rate = self.learning_rate or census.learning_rate(n_estimators)
        plan = ImportancePlan(census, n_estimators, rate, watches, task.seed)
        settings = TreeSettings(
            self.max_depth or census.depth, DAMPING, self.max_features, census.has_few_rare
        )
        directions = task.directions()[features.binning.columns]
        trees = boost(rows, plan, Grower(features, settings), task.seed, directions)
        slope, intercept = plan.calibration
        scorer = TreeEnsemble.pruned(features.binning, trees, plan.start + intercept / slope, slope)
        return Fit(scorer, {"n_estimators": len(trees.leaves), "learning_rate": float(rate)})

    def _n_bins(self, census: Census) -> int:
        return int(self.max_bins or census.n_bins)

    def _holds_out(self, n_rare: int) -> bool:
        return self.early_stopping and n_rare >= MIN_RARE_TO_HOLD and self.n_estimators != 1

    def _assign_folds(self, task: Task) -> tuple[Bytes, Ints | None]:
        """Fold 0 is held out. Also which of those rows only keep the others apart from training."""
        folds = folds_of(task)
        if not self._holds_out(task.n_rare):
            return folds, None
        held, waiting = task.splitter.holdout(task.y, HELD_SHARE, task.seed)
        if not _can_spare(task.y, held, waiting):
            return folds, None
        folds[held] = folds[waiting] = 0
        return folds, waiting


def _can_spare(y: Bools, held: Array, waiting: Array | slice = slice(0)) -> bool:
    """Huge groups or tied times may leave too little to train on."""
    sizes, judging, idle = (
        np.bincount(y[rows], minlength=2) for rows in (slice(None), held, waiting)
    )
    return bool(judging.all() and (judging + idle < 0.6 * sizes).all())

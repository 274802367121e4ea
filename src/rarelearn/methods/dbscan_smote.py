"""The whole of DBSCAN-SMOTE: resampling, the mask of columns, and AdaBoost.M1."""

from collections.abc import Mapping

import numpy as np

from rarelearn.boosting.adaptive import Rule, boost
from rarelearn.boosting.learners import TreeLearner
from rarelearn.methods.base import HasRules, Method
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import require
from rarelearn.samplers.dbscan_smote import DBSCANSMOTESteps
from rarelearn.task import Fit, Task
from rarelearn.trees.binning import MAX_BINS, fit_features
from rarelearn.trees.categories import folds_of


@documented
class DBSCANSMOTEClassifier(HasRules, DBSCANSMOTESteps, Method):
    """AdaBoost.M1 on a table that DBSCAN-SMOTE has balanced, using the columns its swarm kept.

    Parameters
    ----------
    sampling_strategy : "auto" or float, default="auto"
        The wanted ratio of rare rows to common ones, after those are cleaned. "auto" is 1.

    Attributes
    ----------
    feature_mask_ : ndarray
        The columns in use.
    rules_ : Rules
        The model as rules, in the user's units.
    """

    def check_settings(self) -> None:
        super().check_settings()
        require(
            not (isinstance(self.sampling_strategy, Mapping) or callable(self.sampling_strategy)),
            "This classifier takes each class against the rest, so sampling_strategy must be "
            '"auto" or a ratio. For counts by label, put DBSCANSMOTE in a pipeline.',
        )

    def fit_task(self, task: Task) -> Fit:
        classes = np.array([False, True])
        result = self._resample(task, classes, self.sampling_strategy, masks=True)
        sources = result.sources()
        # A synthetic row shares its source's fold, or it would leak that row's label to the rates.
        folds = folds_of(task)
        features = fit_features(task, MAX_BINS, folds)
        kept = np.flatnonzero(result.working["feature_mask"][features.binning.columns])
        features = features.select(kept) if len(kept) else features
        values = result.values(task.X, task.n_categories > 0, task.n_threads)
        bins = features.binning.transform(values, task.n_threads, folds[sources])
        learner = TreeLearner(features, bins, task.y[sources], 1)
        rule, weight = Rule(balanced=False), task.weights()[sources]
        alphas, _ = boost(
            learner, task.y[sources], weight, rule, self.n_estimators, task.rng("rounds")
        )
        return Fit(learner.scorer(alphas), result.working)

"""Adaptive boosters: the shared estimator, and DPBCPUSBoost's four comparison methods."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from rarelearn.boosting.adaptive import HEAVIEST, UNIFORM, Rule, boost
from rarelearn.boosting.learners import EstimatorLearner, TreeLearner, round_scores
from rarelearn.methods.base import HasRules, Method, squeeze_two_classes
from rarelearn.methods.model import to_probabilities
from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_integer, require
from rarelearn.task import Fit, Task
from rarelearn.trees.ensemble import MAX_DEPTH

RARE_COST, COMMON_COST = 1.0, 0.5


class AdaptiveBooster(HasRules, Method):
    """Subclasses give `rule`.

    Parameters
    ----------
    n_estimators : int, default=15
        Rounds.
    max_depth : int, default=1
        1 for stumps.
    estimator : classifier or None, default=None
        Any scikit-learn classifier, in place of the engine's trees. Cannot be saved.

    Attributes
    ----------
    estimator_weights_ : ndarray
        Each round's α.
    estimator_errors_ : ndarray
        Each round's weighted error.
    rules_ : Rules
        The model as rules, in the user's units.
    """

    def __init__(
        self,
        n_estimators: int = 15,
        *,
        max_depth: int = 1,
        estimator: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.estimator = estimator
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_estimators", self.n_estimators, 1)
        check_integer("max_depth", self.max_depth, 1, MAX_DEPTH)
        usable = self.estimator is None or (
            hasattr(self.estimator, "fit") and is_classifier(self.estimator)
        )
        require(usable, f"estimator={self.estimator!r} is not valid; use a classifier or None.")

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        """The rule, and the working behind it."""
        raise NotImplementedError

    def fit_task(self, task: Task) -> Fit:
        rule, working = self.rule(task)
        learner = (
            TreeLearner.for_task(task, self.max_depth)
            if self.estimator is None
            else EstimatorLearner(self.estimator, task)
        )
        alphas, errors = boost(
            learner, task.y, task.weights(), rule, self.n_estimators, task.rng("rounds")
        )
        working |= {"estimator_weights": alphas, "estimator_errors": errors}
        return Fit(learner.scorer(alphas), working)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return map(squeeze_two_classes, self._staged_logits(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return map(to_probabilities, self._staged_logits(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return (self.classes_[stage.argmax(axis=1)] for stage in self.staged_predict_proba(X))

    def _staged_logits(self, X: Any) -> Iterator[Floats]:
        matrix, n_threads = self._read_new(X)
        rounds = [round_scores(scorer, matrix, n_threads) for scorer in self.model_.scorers]
        total = np.zeros((len(matrix), len(rounds)))
        for added in zip_longest(*rounds, fillvalue=np.zeros(len(matrix))):
            total = total + self.model_.orient(added)
            yield total


def class_costs(task: Task) -> Floats:
    return np.where(task.y, RARE_COST, COMMON_COST)


@documented
class AdaBoostM1Classifier(AdaptiveBooster):
    """AdaBoost.M1 (Freund and Schapire 1996), blind to the imbalance."""

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        return Rule(balanced=False), {}


@documented
class AdaCostClassifier(AdaptiveBooster):
    """AdaCost (Fan et al. 1999): rare rows gain weight faster."""

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        return Rule(cost=class_costs(task)), {}


@documented
class RUSBoostClassifier(AdaptiveBooster):
    """RUSBoost (Seiffert et al. 2010): a balanced random subset each round."""

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        return Rule(first=UNIFORM, later=UNIFORM), {}


@documented
class USCBoostClassifier(AdaptiveBooster):
    """USCBoost: AdaCost on the rare rows and the heaviest common ones."""

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        return Rule(first=UNIFORM, later=HEAVIEST, cost=class_costs(task)), {}

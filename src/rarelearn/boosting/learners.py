"""Weak learners for the adaptive loop: the engine's trees, or a user's own classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.boosting.rows import gather_rows
from rarelearn.geometry.sampling import draw_by_weight
from rarelearn.geometry.space import MetricSpace, fit_space
from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints, Matrix, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.task import Task
from rarelearn.trees.binning import MAX_BINS, Features, fit_features
from rarelearn.trees.categories import folds_of
from rarelearn.trees.ensemble import TreeEnsemble, Trees
from rarelearn.trees.growing import Grower, TreeSettings, grow_tree
from rarelearn.trees.histograms import Workspace

# AdaBoost's sum of votes estimates half the log-odds (Friedman, Hastie and Tibshirani 2000).
_LOGIT_PER_VOTE = 2.0
# A quarter of what a gradient booster takes: sorting more would outlast a few dozen stumps.
_EDGE_ROWS_PER_CLASS = 1024


class TreeLearner:
    """Splits by weighted Gini impurity, which is the engine's gain with gradients of ±weight."""

    def __init__(self, features: Features, bins: Bytes, y: Bools, depth: int) -> None:
        self._binning, self._bins = features.binning, bins
        self._signs = np.where(y, 1, -1).astype(np.float32)
        self._grower = Grower(features, TreeSettings(depth))
        self._trees: list[Trees] = []
        self._all_rows: Any = None

    @staticmethod
    def for_task(task: Task, depth: int) -> "TreeLearner":
        folds = folds_of(task)
        features = fit_features(task, MAX_BINS, folds, _EDGE_ROWS_PER_CLASS)
        bins = features.binning.transform(task.X, task.n_threads, folds)
        return TreeLearner(features, bins, task.y, depth)

    def train(self, rows: Ints | None, weights: Floats) -> Bools:
        if rows is None:
            self._all_rows = self._all_rows or self._grower.workspace(self._bins)
            space, signs = self._all_rows, self._signs
        else:
            space, signs = self._grower.workspace(gather_rows(self._bins, rows)), self._signs[rows]
        self._trees.append(tree := Trees.blank(1, self._grower.settings.depth))
        _grow_voter(space, signs, weights, tree)
        if rows is None:
            return (tree.leaves[0] > 0).take(space.leaf_of)
        votes = np.zeros(len(self._signs), dtype=np.float32)
        tree.add_scores(self._bins, votes)
        return votes > 0

    def weighted(self, alphas: Floats) -> Trees:
        trees = Trees.join(self._trees)
        return trees._replace(leaves=(trees.leaves * alphas[:, None]).astype(np.float32))

    def scorer(self, alphas: Floats) -> TreeEnsemble:
        return TreeEnsemble.pruned(self._binning, self.weighted(alphas), 0, _LOGIT_PER_VOTE)


@kernel
def _grow_voter(space: Workspace, signs: Singles, weights: Floats, tree: Trees) -> None:
    """A tree whose every leaf votes 1 or -1."""
    gradients, hessians = np.empty_like(signs), np.empty_like(signs)
    for row in range(len(signs)):
        gradients[row], hessians[row] = weights[row] * signs[row], weights[row]
    grow_tree(space, gradients, hessians, np.int64(0), tree, np.int64(0))
    for leaf in range(tree.leaves.shape[1]):
        tree.leaves[0, leaf] = 1 if tree.leaves[0, leaf] > 0 else -1


class EstimatorLearner:
    """Trains clones on the metric space, so that any classifier copes with gaps and categories."""

    def __init__(self, estimator: Any, task: Task) -> None:
        self._estimator, self._y, self._rng = estimator, task.y, task.rng("weak learners")
        self._space = fit_space(task.X, task.n_categories, task.n_threads)
        self._points = self._space.transform(task.X, task.n_threads)
        self._fitted: list[Any] = []

    def train(self, rows: Ints | None, weights: Floats) -> Bools:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        rows = np.arange(len(self._y)) if rows is None else rows
        model = clone(self._estimator)
        seeds = [name for name in model.get_params() if name.endswith("random_state")]
        model.set_params(**{name: int(self._rng.integers(2**31 - 1)) for name in seeds})
        if has_fit_parameter(model, "sample_weight"):
            model.fit(self._points[rows], self._y[rows], sample_weight=weights / weights.mean())
        else:
            drawn = rows[draw_by_weight(self._y[rows], weights, self._rng)]
            model.fit(self._points[drawn], self._y[drawn])
        self._fitted.append(model)
        return model.predict(self._points).astype(bool)

    def scorer(self, alphas: Floats) -> "EstimatorVotes":
        return EstimatorVotes(self._space, tuple(self._fitted), alphas)


@dataclass(frozen=True)
class EstimatorVotes:
    """Holds the user's own objects, so the model file does not take it."""

    space: MetricSpace
    estimators: tuple[Any, ...]
    alphas: Floats

    def score(self, X: Matrix, n_threads: int) -> Floats:
        return np.sum(list(round_scores(self, X, n_threads)), axis=0)

    def check(self, n_categories: Ints) -> None:
        self.space.check(n_categories)


def round_scores(scorer: Any, X: Matrix, n_threads: int) -> Iterator[Floats]:
    """What each round adds to the score."""
    if isinstance(scorer, EstimatorVotes):
        points = scorer.space.transform(X, n_threads)
        for model, alpha in zip(scorer.estimators, scorer.alphas, strict=True):
            yield _LOGIT_PER_VOTE * alpha * np.where(model.predict(points), 1, -1)
    else:
        for at in range(len(scorer.trees.leaves)):
            yield replace(scorer, trees=scorer.trees.between(at, at + 1)).score(X, n_threads)

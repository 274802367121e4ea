"""A task's rows as plain points, for a learner that takes neither gaps nor categories."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rarelearn.geometry.space import MAX_CATEGORY_AXES, MetricSpace, fit_space
from rarelearn.runtime.arrays import Bools, Floats, Matrix, Singles
from rarelearn.task import Task
from rarelearn.trees.categories import category_rates, folds_of, slots_of

# A wild value lies this many spans outside the middle 70%. Any value past the knee is damped.
_FENCE, _KNEE = 3.0, 2.0


class Placed(NamedTuple):
    space: MetricSpace
    points: Singles
    y: Bools
    weight: Floats


def place_rows(task: Task, most_rows: int) -> Placed:
    """A bounded sample in the metric space. A column of many categories becomes their rare rate."""
    task = task.with_unit_weights()
    rows, weight = task.thinning(most_rows, task.rng("placed rows"))
    folds = folds_of(task)
    rates = {
        column: category_rates(
            task.X[:, column], task.n_categories[column], task.y, task.weights(), folds
        )
        for column in np.flatnonzero(task.n_categories > MAX_CATEGORY_AXES).tolist()
    }
    lines = {column: table[0, 1:] for column, table in rates.items()}
    X = task.X[rows]
    space = _withstanding(fit_space(task.X, task.n_categories, task.n_threads, lines), X)
    points = space.transform(X, task.n_threads)
    for column, table in rates.items():
        slots = slots_of(X[:, column])
        points[:, (space.columns == column).argmax()] = table[folds[rows], slots] * (slots > 0)
    return Placed(space, points, task.y[rows], weight)


def _withstanding(space: MetricSpace, X: Matrix) -> MetricSpace:
    """Centred and scaled without the wildest values, which would flatten all the others."""
    axes = np.flatnonzero((space.scale > 0) & (np.diff(space.starts) == 0))
    values = np.sort(X[:: 1 + len(X) // 2000, space.columns[axes]].T.astype(np.float64), axis=1)
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    low, high = np.take_along_axis(values, (counts * np.array([0.15, 0.85])).astype(int), axis=1).T[
        ..., None
    ]
    is_tame = (values >= low - _FENCE * (high - low)) & (values <= high + _FENCE * (high - low))
    sizes = is_tame.sum(axis=1).clip(1)
    means = np.where(is_tame, values, 0).sum(axis=1) / sizes
    spreads = np.sqrt((np.where(is_tame, values - means[:, None], 0) ** 2).sum(axis=1) / sizes)
    is_wild = (high > low)[:, 0] & (sizes < counts[:, 0]) & (spreads > 0)
    centre, scale = space.centre.copy(), space.scale.copy()
    centre[axes[is_wild]], scale[axes[is_wild]] = means[is_wild], 1 / spreads[is_wild]
    return replace(space, centre=centre, scale=scale, knee=_KNEE)

"""Smooth members of the blend: logistic regression on ramps, and on Gaussian bumps."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarelearn.geometry.distances import gaussian, map_distances
from rarelearn.geometry.space import MAX_CATEGORY_AXES, MetricSpace, fit_space
from rarelearn.methods.base import Method
from rarelearn.methods.scorers import AdditiveCurves, GaussianSum
from rarelearn.runtime.arrays import Bools, Floats, Matrix, Singles
from rarelearn.runtime.errors import check_integer, check_number, require
from rarelearn.task import Fit, Task
from rarelearn.trees.categories import category_rates, folds_of, slots_of
from rarelearn.validation.logistic import fit_logistic

_MAX_ROWS = 10_000
_MAX_AXES = 5000
# Ramps thin out on wide tables, as a Newton step costs their count squared.
_MAX_RAMPS = 400
# Past this many standard deviations, a curve stays level.
_REACH = 8.0
# A wild value lies this many spans outside the middle 70%. Any value past the knee is damped.
_FENCE, _KNEE = 3.0, 2.0


class AdditiveClassifier(Method):
    """Logistic regression in which each column has a piecewise-linear curve.

    Parameters
    ----------
    n_knots : bends per numeric column, at its quantiles; 0 is plain logistic regression.
    C : the inverse of the L2 penalty.
    categorical, random_state, n_jobs : as in RareBoostClassifier.
    """

    keeps_directions = True

    def __init__(
        self,
        n_knots: int = 4,
        *,
        C: float = 0.3,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_knots = n_knots
        self.C = C
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_knots", self.n_knots, 0, 100)
        check_number("C", self.C, 0, exclusive=True)

    def fit_task(self, task: Task) -> Fit:
        rows = _place_rows(task)
        n_axes = rows.points.shape[1]
        require(
            n_axes <= _MAX_AXES,
            f"Logistic regression takes at most {_MAX_AXES:,} columns, counting categories, and "
            f"this table has {n_axes:,}. Use rareboost or forest.",
        )
        axes, low, high = _ramps(rows, min(self.n_knots, _MAX_RAMPS // n_axes - 2))
        features = np.ascontiguousarray(rows.points.T)[axes].clip(low[:, None], high[:, None])
        # A whole axis keeps its standard scale; a piece of one runs over 2.
        is_piece = np.arange(len(axes)) >= n_axes
        scales = np.where(is_piece, 2 / (high - low), 1.0)
        means = features.mean(axis=1)
        features = (features - means[:, None]) * scales[:, None].astype(np.float32)
        # An axis that flags gaps has no scale, and no direction either.
        directions = (task.directions()[rows.space.columns] * (rows.space.scale > 0))[axes]
        is_free = np.ones(len(axes), dtype=bool)
        while True:  # Ramps that slope the wrong way are dropped, until none does.
            coefficients = np.zeros(len(axes))
            coefficients[is_free], intercept = _fit(features[is_free], rows, self.C)
            if not (is_wrong := coefficients * directions < 0).any():
                break
            is_free &= ~is_wrong
        slopes = coefficients * scales
        return Fit(
            AdditiveCurves(rows.space, axes, low, high, slopes, float(intercept - slopes @ means))
        )


class KernelLogisticClassifier(Method):
    """Logistic regression with a Gaussian kernel, on a sample of the rows as centres (Nyström).

    Parameters
    ----------
    n_centres : up to half of them are rare rows.
    C : the inverse of the L2 penalty.
    width : gamma is 1 over this many times the count of columns.
    categorical, random_state, n_jobs : as in RareBoostClassifier.
    """

    def __init__(
        self,
        n_centres: int = 200,
        *,
        C: float = 20.0,
        width: float = 2.0,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_centres = n_centres
        self.C = C
        self.width = width
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_centres", self.n_centres, 2, 5000)
        check_number("C", self.C, 0, exclusive=True)
        check_number("width", self.width, 1e-6)

    def fit_task(self, task: Task) -> Fit:
        from scipy.linalg import solve_triangular

        rows, rng = _place_rows(task), task.rng(3)
        rare, common = (rng.permutation(np.flatnonzero(side)) for side in (rows.y, ~rows.y))
        chosen = np.r_[rare[: self.n_centres // 2], common][: self.n_centres]
        centres, gamma = rows.points[chosen], 1 / (self.width * task.X.shape[1])
        blocks = map_distances(
            lambda block: gaussian(block, gamma), rows.points, centres, task.n_threads
        )
        similarities = np.concatenate(blocks)
        # The jitter covers repeated centres and float32's rounding.
        factor = np.linalg.cholesky(similarities[chosen] + 1e-3 * np.eye(len(chosen)))
        whitening = solve_triangular(factor, np.eye(len(chosen)), lower=True, check_finite=False)
        coefficients, intercept = _fit(whitening.astype(np.float32) @ similarities.T, rows, self.C)
        return Fit(GaussianSum(rows.space, centres, coefficients @ whitening, gamma, intercept))


class _Rows(NamedTuple):
    space: MetricSpace
    points: Singles
    y: Bools
    weight: Floats


def _place_rows(task: Task) -> _Rows:
    """A bounded sample in the metric space. A column of many categories becomes their rare rate."""
    task = task.with_unit_weights()
    rows, weight = task.thinning(_MAX_ROWS, task.rng(2))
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
    return _Rows(space, points, task.y[rows], weight)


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


def _ramps(rows: _Rows, n_knots: int) -> tuple[Any, Singles, Singles]:
    """Every axis whole, then its pieces between knots that both classes have a say in."""
    n_axes = rows.points.shape[1]
    axes, low, high = np.arange(n_axes), np.full(n_axes, -_REACH), np.full(n_axes, _REACH)
    if n_knots > 0:
        sides = [np.flatnonzero(side) for side in (rows.y, ~rows.y)]
        even = np.concatenate(
            [side[np.linspace(0, len(side) - 1, 250).astype(int)] for side in sides]
        )
        places = np.linspace(10, len(even) - 11, n_knots + 2).astype(int)
        knots = np.sort(rows.points[even].T, axis=1)[:, places]
        wide = np.diff(knots) > 1e-3
        owners, pieces = np.nonzero(wide & (wide.sum(axis=1, keepdims=True) > 1))
        axes = np.r_[axes, owners]
        low, high = np.r_[low, knots[owners, pieces]], np.r_[high, knots[owners, pieces + 1]]
    return axes, low.astype(np.float32), high.astype(np.float32)


def _fit(features: Singles, rows: _Rows, C: float) -> tuple[Floats, float]:
    features = np.vstack([features, np.ones(len(rows.y), dtype=np.float32)])
    penalty = np.r_[np.full(len(features) - 1, 1 / C), 1e-6]
    centre = np.zeros(len(features))
    centre[-1] = np.log(rows.weight[rows.y].sum() / rows.weight[~rows.y].sum())
    fitted = fit_logistic(features, rows.y, rows.weight, penalty, centre, tolerance=0.02)
    return fitted[:-1], float(fitted[-1])

"""Smooth members of the blend: logistic regression on ramps, and on Gaussian bumps."""

from typing import Any

import numpy as np

from rarelearn.geometry.distances import gaussian, map_distances
from rarelearn.methods.base import Method
from rarelearn.methods.placing import Placed, place_rows
from rarelearn.methods.scorers import AdditiveCurves, GaussianSum
from rarelearn.runtime.arrays import Floats, Singles
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_integer, check_number, require
from rarelearn.task import Fit, Task
from rarelearn.validation.logistic import fit_logistic

_MAX_ROWS = 10_000
_MAX_AXES = 5000
# Ramps thin out on wide tables, as a Newton step costs their count squared.
_MAX_RAMPS = 400
# Past this many, L-BFGS is quicker, though it takes many more steps.
_MAX_NEWTON_FEATURES = 600
# Past this many standard deviations, a curve stays level.
_REACH = 8.0


@documented
class AdditiveClassifier(Method):
    """Logistic regression in which each column has a piecewise-linear curve.

    Parameters
    ----------
    n_knots : int, default=4
        Bends per numeric column, at its quantiles; 0 is plain logistic regression.
    C : float, default=0.3
        The inverse of the L2 penalty.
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
        self.n_knots: int = n_knots
        self.C = C
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_knots", self.n_knots, 0, 100)
        check_number("C", self.C, 0, exclusive=True)

    def fit_task(self, task: Task) -> Fit:
        rows = place_rows(task, _MAX_ROWS)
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


@documented
class LinearClassifier(AdditiveClassifier):
    """Plain logistic regression, on any table.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the L2 penalty.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    n_knots = 0


@documented
class KernelLogisticClassifier(Method):
    """Logistic regression with a Gaussian kernel, on a sample of the rows as centres (Nyström).

    Parameters
    ----------
    n_centres : int, default=200
        Up to half of them are rare rows.
    C : float, default=20.0
        The inverse of the L2 penalty.
    gamma : float or None, default=None
        The Gaussian kernel's coefficient. None is a half over the count of columns.
    """

    def __init__(
        self,
        n_centres: int = 200,
        *,
        C: float = 20.0,
        gamma: float | None = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_centres = n_centres
        self.C = C
        self.gamma = gamma
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("n_centres", self.n_centres, 2, 5000)
        check_number("C", self.C, 0, exclusive=True)
        if self.gamma is not None:
            check_number("gamma", self.gamma, 0, 1e20, exclusive=True)

    def fit_task(self, task: Task) -> Fit:
        from scipy.linalg import solve_triangular

        rows, rng = place_rows(task, _MAX_ROWS), task.rng("centres")
        rare, common = (rng.permutation(np.flatnonzero(side)) for side in (rows.y, ~rows.y))
        chosen = np.r_[rare[: self.n_centres // 2], common][: self.n_centres]
        centres, gamma = rows.points[chosen], float(self.gamma or 0.5 / task.X.shape[1])
        blocks = map_distances(
            lambda block: gaussian(block, gamma), rows.points, centres, task.n_threads
        )
        similarities = np.concatenate(blocks)
        # The jitter covers repeated centres and float32's rounding.
        factor = np.linalg.cholesky(similarities[chosen] + 1e-3 * np.eye(len(chosen)))
        whitening = solve_triangular(factor, np.eye(len(chosen)), lower=True, check_finite=False)
        coefficients, intercept = _fit(whitening.astype(np.float32) @ similarities.T, rows, self.C)
        return Fit(GaussianSum(rows.space, centres, coefficients @ whitening, gamma, intercept))


def _ramps(rows: Placed, n_knots: int) -> tuple[Any, Singles, Singles]:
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


def _fit(features: Singles, rows: Placed, C: float) -> tuple[Floats, float]:
    if len(features) > _MAX_NEWTON_FEATURES:
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(C=C, max_iter=1000).fit(features.T, rows.y, rows.weight)
        return fitted.coef_[0].astype(np.float64), float(fitted.intercept_[0])
    features = np.vstack([features, np.ones(len(rows.y), dtype=np.float32)])
    penalty = np.r_[np.full(len(features) - 1, 1 / C), 1e-6]
    centre = np.zeros(len(features))
    centre[-1] = np.log(rows.weight[rows.y].sum() / rows.weight[~rows.y].sum())
    fitted = fit_logistic(features, rows.y, rows.weight, penalty, centre, tolerance=0.02)
    return fitted[:-1], float(fitted[-1])

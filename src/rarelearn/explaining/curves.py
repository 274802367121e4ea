"""How risk moves with one column, while the others vary as usual (partial dependence)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarelearn.explaining.shapley import Explainer
from rarelearn.explaining.wording import shown
from rarelearn.runtime.arrays import Floats, sigmoid
from rarelearn.tables.schema import ColumnSchema

_N_POINTS, _MOST_CATEGORIES = 17, 8


@dataclass(frozen=True)
class Curve:
    name: str
    labels: list[str]
    risks: Floats
    is_ordered: bool


def risk_curve(explainer: Explainer, source: int, columns: Sequence[ColumnSchema]) -> Curve:
    """Of a column, or of whichever of its extra ones moves risk furthest."""
    members = np.flatnonzero(explainer.sources == source).tolist()
    curves = (_curve(explainer, at, columns[at]) for at in members)
    return max(curves, key=lambda curve: np.ptp(curve.risks))


def _curve(explainer: Explainer, at: int, column: ColumnSchema) -> Curve:
    # The positive rows bring the tails, where the risk is.
    values = np.r_[explainer.usual.rows[:, at], explainer.usual.positive_rows[:, at]]
    values, is_ordered = values[~np.isnan(values)], column.kind not in ("category", "boolean")
    if not len(values):
        return Curve(column.name, ["missing"], np.zeros(1), False)
    if is_ordered:
        grid = np.unique(np.quantile(values, np.linspace(0.01, 0.99, _N_POINTS), method="nearest"))
    else:
        codes, counts = np.unique(values, return_counts=True)
        grid = codes[np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]]
    usual = explainer.usual_rows(len(explainer.usual.rows))
    rows = np.tile(usual, (len(grid), 1))
    rows[:, at] = np.repeat(grid, len(usual))
    risks = sigmoid(explainer.log_odds(rows)).reshape(len(grid), -1).mean(axis=1)
    return Curve(column.name, [shown(value, column) for value in grid], risks, is_ordered)

"""Pictures of the methods' working. Each takes a matplotlib `ax`, or makes one, and returns it.

Tables are drawn on their first two principal axes in the metric space. Two classes only.
"""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from rarelearn.geometry.space import fit_space
from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.errors import import_extra, require
from rarelearn.tables.inference import fit_schema

_COMMON, _RARE, _MARKED = "#9aa5b4", "#c2410c", "#1f66c1"


def plot_decision_graph(model: Any, ax: Any = None) -> Any:
    """A fitted DPBCPUSBoost's density against separation. Peaks lie to the upper right."""
    density, separation = _working(model, "density_"), _working(model, "separation_")
    ax, is_rare = _axes(ax, "Density peaks"), model.is_rare_
    for rows, colour, name in ((~is_rare, _COMMON, "common"), (is_rare, _RARE, "rare")):
        ax.scatter(density[rows], separation[rows], s=12, color=colour, label=name)
    ax.set(xlabel="density ρ", ylabel="distance δ to a denser row")
    ax.legend()
    return ax


def plot_ball_partition(model: Any, X: Any, ax: Any = None) -> Any:
    """A fitted DPBCPUSBoost's two balls on its training table, and the region that it stresses."""
    overlap, ax = _working(model, "overlap_"), _axes(ax, "Ball partition")
    plane, is_rare = _project(X, len(overlap)), model.is_rare_
    circle = import_extra("matplotlib.patches", "plot", "Plotting").Circle
    for rows, colour, name in ((~is_rare, _COMMON, "common"), (is_rare, _RARE, "rare")):
        centre = plane[rows].mean(axis=0)
        ax.scatter(*plane[rows].T, s=12, color=colour, label=name)
        ax.add_patch(
            circle(
                centre, np.linalg.norm(plane[rows] - centre, axis=1).max(), fill=False, color=colour
            )
        )
    ax.scatter(*plane[overlap].T, s=12, color=_MARKED, label="easily misclassified")
    ax.set_aspect("equal")
    ax.legend()
    return ax


def plot_clusters(model: Any, X: Any, ax: Any = None) -> Any:
    """The parts of a PartitionKNN, or the clusters of multi-set boosting or DBSCAN-SMOTE."""
    labels = _working(model, "parts_" if hasattr(model, "parts_") else "clusters_")
    plane = _project(X, None if hasattr(model, "pool_") else len(labels))
    ax = _axes(ax, "Parts and clusters")
    if hasattr(model, "pool_"):
        pooled, labels = labels, np.full(len(plane), -1)
        labels[model.pool_] = pooled
    ax.scatter(
        *plane[labels < 0].T, s=14, color="black", marker="x", linewidths=0.6, label="in none"
    )
    ax.scatter(
        *plane[labels >= 0].T, s=12, c=labels[labels >= 0] % 20, cmap="tab20", vmin=0, vmax=19
    )
    ax.legend()
    return ax


def plot_synthetic(sampler: Any, X_resampled: Any, y_resampled: Any, ax: Any = None) -> Any:
    """What a sampler's `fit_resample` returned, with the rows that it made marked."""
    made, ax = _working(sampler, "is_synthetic_"), _axes(ax, "Synthetic rows")
    plane, labels = _project(X_resampled, len(made)), np.asarray(y_resampled)
    classes, counts = np.unique(labels[~made], return_counts=True)
    is_common = labels == classes[counts.argmax()]
    layers = (
        (~made & is_common, _COMMON, "common"),
        (made, _MARKED, "synthetic"),
        (~made & ~is_common, _RARE, "rare"),
    )
    for rows, colour, name in layers:
        ax.scatter(*plane[rows].T, s=10, color=colour, label=name)
    ax.legend()
    return ax


def _working(model: Any, name: str) -> Array:
    values = getattr(model, name, None)
    require(
        isinstance(values, np.ndarray),
        f"This plot needs a model that has {name}, fitted on two classes.",
    )
    return np.asarray(values)


def _project(X: Any, n_rows: int | None) -> Floats:
    schema, matrix = fit_schema(X)
    require(n_rows in (None, len(matrix)), f"Give the table of {n_rows} rows that the model saw.")
    points = fit_space(matrix, schema.n_categories, 1).transform(matrix, 1)
    return PCA(2, random_state=0).fit_transform(np.pad(points, ((0, 0), (0, 1))))


def _axes(ax: Any, title: str) -> Any:
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot", "Plotting").subplots()[1]
    ax.set_title(title)
    return ax

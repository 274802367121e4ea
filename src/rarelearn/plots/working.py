"""Pictures of the methods' working, for two classes.

Tables are drawn on their first two principal axes in the metric space.
"""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from rarelearn.geometry.space import fit_space
from rarelearn.plots.axes import axes
from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import import_extra, require
from rarelearn.tables.inference import fit_schema

_COMMON, _RARE, _MARKED = "#9aa5b4", "#c2410c", "#1f66c1"


@documented
def plot_decision_graph(model: Any, ax: Any = None) -> Any:
    """A fitted DPBCPUSBoost's density against separation. Peaks lie to the upper right.

    Parameters
    ----------
    model : classifier
        Fitted on two classes.

    Examples
    --------
    >>> ax = rarelearn.plots.plot_decision_graph(rarelearn.DPBCPUSBoostClassifier().fit(X, y))
    """
    density, separation = _working(model, "density_"), _working(model, "separation_")
    ax, is_rare = axes(ax, "Density peaks"), model.is_rare_
    for rows, colour, name in ((~is_rare, _COMMON, "common"), (is_rare, _RARE, "rare")):
        ax.scatter(density[rows], separation[rows], s=12, color=colour, label=name)
    ax.set(xlabel="density ρ", ylabel="distance δ to a denser row")
    ax.legend()
    return ax


@documented
def plot_ball_partition(model: Any, X: Any, ax: Any = None) -> Any:
    """A fitted DPBCPUSBoost's two balls on its training table, and the region that it stresses.

    Parameters
    ----------
    model : classifier
        Fitted on two classes.
    X : table
        The one that it was fitted on.

    Examples
    --------
    >>> model = rarelearn.DPBCPUSBoostClassifier().fit(X, y)
    >>> ax = rarelearn.plots.plot_ball_partition(model, X)
    """
    overlap, ax = _working(model, "overlap_"), axes(ax, "Ball partition")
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


@documented
def plot_clusters(model: Any, X: Any, ax: Any = None) -> Any:
    """The parts of a PartitionKNN, or the clusters of multi-set boosting or DBSCAN-SMOTE.

    Parameters
    ----------
    model : classifier
        Fitted on two classes.
    X : table
        The one that it was fitted on.

    Examples
    --------
    >>> ax = rarelearn.plots.plot_clusters(rarelearn.PartitionKNNClassifier().fit(X, y), X)
    """
    labels = _working(model, "parts_" if hasattr(model, "parts_") else "clusters_")
    plane = _project(X, None if hasattr(model, "pool_") else len(labels))
    ax = axes(ax, "Parts and clusters")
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


@documented
def plot_synthetic(sampler: Any, X_resampled: Any, y_resampled: Any, ax: Any = None) -> Any:
    """What a sampler's `fit_resample` returned, with the rows that it made marked.

    Parameters
    ----------
    sampler : SMOTE or DBSCANSMOTE
        After its `fit_resample`.
    X_resampled : table
        The table that it returned.
    y_resampled : array-like
        The labels that it returned.

    Examples
    --------
    >>> sampler = rarelearn.SMOTE()
    >>> ax = rarelearn.plots.plot_synthetic(sampler, *sampler.fit_resample(X, y))
    """
    made, ax = _working(sampler, "is_synthetic_"), axes(ax, "Synthetic rows")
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

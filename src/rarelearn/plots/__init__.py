"""Figures for a paper, and pictures of the methods' working.

Each takes a matplotlib `ax`, or makes one, and returns it.
"""

from rarelearn.plots.results import (
    plot_calibration,
    plot_critical_difference,
    plot_learning_curve,
    plot_precision_recall,
    plot_roc,
)
from rarelearn.plots.working import (
    plot_ball_partition,
    plot_clusters,
    plot_decision_graph,
    plot_synthetic,
)

__all__ = [
    "plot_ball_partition",
    "plot_calibration",
    "plot_clusters",
    "plot_critical_difference",
    "plot_decision_graph",
    "plot_learning_curve",
    "plot_precision_recall",
    "plot_roc",
    "plot_synthetic",
]

"""The metric space and the models on it."""

import numpy as np

from rarelearn.geometry.space import MAX_COORDINATE, MetricSpace
from rarelearn.methods.scorers import AdditiveCurves, GaussianSum
from rarelearn.storage.onnx.graph import Graph


def additive_score(graph: Graph, X: str, curves: AdditiveCurves) -> str:
    axes = graph.columns(_points(graph, X, curves.space), curves.axes)
    return graph.dot(graph.clip(axes, curves.low, curves.high), curves.slopes, curves.intercept)


def gaussian_score(graph: Graph, X: str, bumps: GaussianSum) -> str:
    points, centres = _points(graph, X, bumps.space), bumps.centres.astype(np.float64)
    norms = graph.op(
        "Add", graph.row_sums(graph.op("Mul", points, points)), (centres**2).sum(axis=1)
    )
    squares = graph.op("Add", norms, graph.op("MatMul", points, -2 * centres.T))
    return graph.dot(
        graph.op("Exp", graph.op("Mul", squares, -bumps.gamma)), bumps.weights, bumps.intercept
    )


def _points(graph: Graph, X: str, space: MetricSpace) -> str:
    values = graph.columns(X, space.columns)
    is_gap = graph.op("IsNaN", values)
    scaled = graph.op("Mul", graph.op("Sub", values, space.centre), space.scale)
    within = graph.clip(scaled, -space.knee, space.knee)
    beyond = graph.op("Log", graph.op("Add", graph.op("Abs", graph.op("Sub", scaled, within)), 1.0))
    scaled = graph.op("Add", within, graph.op("Mul", graph.op("Sign", scaled), beyond))
    points = graph.clip(scaled, -MAX_COORDINATE, MAX_COORDINATE)
    is_category = np.diff(space.starts) > 0
    if is_category.any():
        codes = graph.op("Where", graph.op("Or", is_gap, ~is_category), 0.0, values)
        cells = graph.op("Add", graph.cast(codes, np.int64), space.starts[:-1] * is_category)
        looked_up = graph.op("Gather", space.coordinates.astype(np.float64), cells)
        points = graph.op("Where", is_category, looked_up, points)
    # Rounded as the library rounds them.
    return graph.cast(
        graph.cast(graph.op("Where", is_gap, space.at_gap, points), np.float32), np.float64
    )

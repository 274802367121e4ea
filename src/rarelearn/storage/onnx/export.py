"""`to_onnx`: encoding, scorers, calibration and the decision."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarelearn.auto.blend import Blend
from rarelearn.auto.model import CalibratedModel
from rarelearn.auto.rules import Payoff, Rule, Threshold
from rarelearn.methods.model import Model
from rarelearn.methods.scorers import AdditiveCurves, GaussianSum
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import InputError, require
from rarelearn.storage.onnx.derived import derived_matrix
from rarelearn.storage.onnx.graph import Graph
from rarelearn.storage.onnx.inputs import encoded_matrix
from rarelearn.storage.onnx.smooth import additive_score, gaussian_score
from rarelearn.storage.onnx.text import text_columns
from rarelearn.storage.onnx.trees import ensemble_score, forest_score
from rarelearn.task import Scorer
from rarelearn.trees.ensemble import TreeEnsemble
from rarelearn.trees.forest import Forest

_OUTPUTS = ("label", "probabilities")


@documented
def to_onnx(model: Any) -> Any:
    """A fitted classifier as one graph, with the outputs `label` and `probabilities`.

    A model fitted on an array takes one float64 matrix, `X`. Otherwise each column is an input of
    shape (rows, 1): strings for categories, float64 for the rest. A model that keeps history takes
    what its `history_values` gives as well.

    Parameters
    ----------
    model : classifier
        One of ours, fitted. It may not hold a partition k-NN, or another library's estimator.

    Returns
    -------
    onnx.ModelProto
        For operator sets `ai.onnx` 18 and `ai.onnx.ml` 5.

    Examples
    --------
    >>> graph = rarelearn.to_onnx(rarelearn.RareBoostClassifier().fit(X, y))
    """
    fitted = model if isinstance(model, Model) else getattr(model, "model_", None)
    if not isinstance(fitted, Model):
        raise InputError(
            f"to_onnx takes a fitted rarelearn classifier, not this {type(model).__name__}."
        )
    names = [f"{name}_input" if name in ("", *_OUTPUTS) else name for name in fitted.schema.inputs]
    require(len(set(names)) == len(names), "Two columns would share an input's name. Rename one.")
    extras = fitted.extras
    of_history = extras.history.names(fitted.schema.names)
    require(
        not set(of_history) & set(names), "A column has the name of a history input. Rename it."
    )
    graph = Graph([*names, *of_history])
    X = encoded_matrix(graph, fitted.schema, names)
    inputs = [names[at] for at in fitted.schema.used_among(fitted.schema.inputs)]
    more = [text_columns(graph, inputs[text.column], text) for text in extras.texts]
    more += [graph.input(name, np.float64, 1) for name in of_history]
    X = graph.join([X, *more]) if more else X
    probabilities = _probabilities(graph, X, fitted)
    if isinstance(fitted, CalibratedModel):
        choice = _decide(graph, X, probabilities, fitted.rule, len(fitted.classes))
    else:
        choice = _argmax(graph, probabilities)
    classes = fitted.classes
    classes = classes if classes.dtype.kind in "biuf" else classes.astype(str).astype(object)
    label = graph.op("Gather", classes, graph.op("Reshape", choice, [-1]))
    described: Any = (
        (label, classes.dtype, [None]),
        (probabilities, np.float64, [None, len(classes)]),
    )
    return graph.finish(dict(zip(_OUTPUTS, described, strict=True)))


def _blend_score(graph: Graph, X: str, blend: Blend) -> str:
    X = derived_matrix(graph, X, blend.derivation)
    mix, scores = blend.mix, [_score(graph, X, member) for member in blend.members]
    logits = graph.dot(graph.join(scores), mix.weights, mix.intercept)
    if screen := mix.screen:
        line = graph.op("Add", graph.op("Mul", scores[0], screen.slope), screen.intercept)
        share = graph.op("Div", graph.op("Sub", scores[0], screen.low), screen.high - screen.low)
        beyond = graph.op("Mul", graph.clip(share, 0, 1), graph.op("Sub", logits, line))
        logits = graph.op("Add", line, beyond)
    return graph.dot(graph.clip(logits, mix.knots[:-1], mix.knots[1:]), mix.slopes, mix.offset)


_WRITERS: dict[type, Callable[..., str]] = {
    AdditiveCurves: additive_score,
    Blend: _blend_score,
    Forest: forest_score,
    GaussianSum: gaussian_score,
    TreeEnsemble: ensemble_score,
}


def _score(graph: Graph, X: str, scorer: Scorer) -> str:
    require(
        type(scorer) in _WRITERS,
        "This model cannot be exported: it holds a partition k-NN or an estimator of your own. "
        "Every other method can be; refit without that one, or pickle the fitted model.",
    )
    return _WRITERS[type(scorer)](graph, X, scorer)


def _probabilities(graph: Graph, X: str, model: Model) -> str:
    scores = graph.join([_score(graph, X, scorer) for scorer in model.scorers])
    signs = np.where(model.is_rare, 1.0, -1.0) * ([-1, 1] if len(model.classes) == 2 else 1)
    # Spelled out, as runtimes' Sigmoid rounds small probabilities coarsely.
    against = graph.op("Exp", graph.op("Min", graph.op("Mul", scores, -signs), 700.0))
    odds = model.class_odds if isinstance(model, CalibratedModel) else 1.0
    shares = graph.op("Div", odds, graph.op("Add", against, 1.0))
    return graph.op("Div", shares, graph.row_sums(shares))


def _decide(graph: Graph, X: str, probabilities: str, rule: Rule, n_classes: int) -> str:
    if isinstance(rule, Payoff):
        return _argmax(graph, graph.op("MatMul", probabilities, rule.matrix))
    chance = graph.columns(probabilities, [rule.positive])
    if isinstance(rule, Threshold):
        flagged = graph.op("GreaterOrEqual", chance, rule.cutoff)
    else:
        cells = graph.columns(X, rule.columns)
        is_fixed = graph.op("Or", graph.op("IsNaN", cells), rule.columns < 0)
        costs = graph.op("Where", is_fixed, rule.amounts, cells)
        miss, false_alarm, review = (graph.columns(costs, [at]) for at in range(3))
        saved = graph.op("Mul", chance, graph.op("Sub", miss, review))
        spent = graph.op("Mul", graph.op("Sub", 1.0, chance), false_alarm)
        flagged = graph.op("Greater", graph.op("Sub", saved, spent), rule.bar)
    others = graph.op("Where", np.arange(n_classes) == rule.positive, -1.0, probabilities)
    return graph.op("Where", flagged, rule.positive, _argmax(graph, others))


def _argmax(graph: Graph, matrix: str) -> str:
    return graph.op("ArgMax", matrix, axis=1)

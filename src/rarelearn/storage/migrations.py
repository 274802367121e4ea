"""Bringing an older file's document up to date, one format at a time, before it is rebuilt."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarelearn.auto.baselines import set_beside
from rarelearn.auto.capacity import Arrivals
from rarelearn.auto.goals import parse_goal
from rarelearn.auto.watch import Watch
from rarelearn.explaining.usual import Usual
from rarelearn.features.derivation import Derivation, Derived
from rarelearn.features.extras import Extras
from rarelearn.geometry.space import MAX_COORDINATE
from rarelearn.planning.plan import Plan
from rarelearn.runtime.arrays import Array
from rarelearn.runtime.errors import InputError
from rarelearn.storage.parts import flatten, rebuild
from rarelearn.tables.schema import Schema


def migrate(document: Any, arrays: list[Array], version: int) -> Any:
    try:
        for step in _STEPS[version - 1 :]:
            step(document, arrays)
    except (KeyError, TypeError, AttributeError, IndexError, ValueError) as error:
        raise InputError(f"it is not laid out as format {version} is") from error
    return document


def _from_format_1(document: Any, arrays: list[Array]) -> None:
    """The Encoding and the training file's style become one Schema, and nothing is derived."""
    attributes = document["dict"]["attributes"]["dict"]
    style = attributes.pop("file_style_", {"dict": {}})["dict"]
    spellings = {"number": style.get("decimal", ""), "date": style.get("dates", "")}
    (model,) = attributes["model_"].values()
    schema = model.pop("encoding")["Encoding"]
    for column in schema["columns"]["tuple"]:
        fields = column["ColumnSchema"] = column.pop("ColumnEncoding")
        fields["spelling"] = spellings.get(fields["kind"], "")
        fields["variants"] = {"tuple": []}
        fields["blanks_placeholders"] = False
    model["schema"] = {"Schema": schema | {"unused": {"tuple": []}, "layout": {"tuple": []}}}
    settings, n_columns = document["dict"]["settings"]["dict"], len(schema["columns"]["tuple"])
    if "max_rows" in settings:  # The forest's and the kernel's settings now have the others' names.
        settings["sample_size"] = settings.pop("max_rows")
    if "width" in settings:
        settings["gamma"] = 1 / (settings.pop("width") * n_columns or 1)
    for space in _all(model["scorers"], "MetricSpace"):
        space["knee"] = MAX_COORDINATE
    for blend in _all(model["scorers"], "Blend"):
        blend["mix"]["Mix"]["screen"] = None
        blend["derivation"] = flatten(Derivation(np.arange(n_columns)), arrays)
    # Only a RareClassifier kept usual values.
    nothing = flatten(np.zeros((0, n_columns)), arrays)
    typical = rebuild(model.pop("typical", nothing), arrays)
    model["usual"] = flatten(Usual(typical, typical), arrays)
    model["extras"] = flatten(Extras(), arrays)
    model["positive"] = int(rebuild(model["is_rare"], arrays)[0])
    if "evidence" in model:
        attributes["features_"] = flatten(Derived(), arrays)
        attributes["plan_"] = flatten(Plan(), arrays)
        _hold_goal(model, settings["goal"], typical, arrays)
        evidence = rebuild(model["evidence"], arrays)
        evidence.check(len(rebuild(model["classes"], arrays)))
        model["positive"] = evidence.outcomes.positive
        attributes["baselines_"] = flatten(set_beside(evidence, Schema((), False), None), arrays)


def _all(node: Any, part: str) -> list[Any]:
    """The fields of each such part."""
    if isinstance(node, dict) and part in node:
        return [node[part]]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [found for child in children for found in _all(child, part)]


def _hold_goal(model: Any, goal: Any, typical: Array, arrays: list[Array]) -> None:
    n_classes = len(rebuild(model["classes"], arrays))
    medians = np.ma.median(np.ma.masked_invalid(typical), axis=0).filled(0)
    model["medians"] = flatten(medians, arrays)
    model["goal"] = flatten(parse_goal(rebuild(goal, arrays)), arrays)
    model["watch"], model["alert_share"] = flatten(Watch.none(), arrays), -1.0
    for costs in _all(model["rule"], "RowCosts"):  # A true alert cost nothing.
        for name, free in (("columns", -1), ("amounts", 0.0)):
            costs[name] = flatten(np.append(rebuild(costs[name], arrays), free), arrays)
        costs["bar"] = 0.0
    model["evidence"]["Evidence"] |= {
        "arrivals": flatten(Arrivals(np.zeros(0), np.zeros(0), False), arrays),
        "is_forward": False,
        "tied_rows": flatten(np.zeros(0, dtype=np.int64), arrays),
        "tied_probabilities": flatten(np.zeros((0, n_classes)), arrays),
        "fed_back": flatten(np.zeros((0, n_classes)), arrays),
    }


# Each changes a document in place, into the next format.
_STEPS: list[Callable[[Any, list[Array]], None]] = [_from_format_1]

"""Fitted state to JSON and arrays, and back. Only the types listed here are ever built."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Bytes, Floats, Int32s, Ints, Singles
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.values import duration_as_seconds
from rarelearn.task import Scorer

# Name in the file, which is the class's name: its module. A file supplies keys, never modules.
_SCORERS = {
    "AdditiveCurves": "methods.scorers",
    "Blend": "auto.blend",
    "Forest": "trees.forest",
    "GaussianSum": "methods.scorers",
    "PartitionVote": "methods.scorers",
    "TreeEnsemble": "trees.ensemble",
}
_PARTS = _SCORERS | {
    "Arrivals": "auto.capacity",
    "Baselines": "auto.baselines",
    "Capacity": "auto.goals",
    "Usual": "explaining.usual",
    "Watch": "auto.watch",
    "Binning": "trees.binning",
    "CalendarPart": "features.calendar",
    "Count": "features.keys",
    "Derivation": "features.derivation",
    "Derived": "features.derivation",
    "Events": "features.history.events",
    "Extras": "features.extras",
    "History": "features.history.history",
    "Measure": "features.history.measures",
    "Memory": "features.history.memory",
    "Run": "features.history.memory",
    "Formula": "features.formulas",
    "Key": "features.keys",
    "Levels": "features.keys",
    "TextModel": "features.text",
    "CalibratedModel": "auto.model",
    "ColumnSchema": "tables.schema",
    "Schema": "tables.schema",
    "Evidence": "auto.evidence",
    "Finding": "planning.plan",
    "Goal": "auto.goals",
    "Plan": "planning.plan",
    "MetricSpace": "geometry.space",
    "Mix": "auto.blend",
    "Model": "methods.model",
    "Nodes": "trees.forest",
    "Outcomes": "validation.scores",
    "Payoff": "auto.rules",
    "RowCosts": "auto.rules",
    "Screen": "auto.screen",
    "Threshold": "auto.rules",
    "Trees": "trees.ensemble",
}
# By alias, because what NumPy's NDArray is made of differs between its versions.
_DTYPES: dict[Any, Any] = {Floats: np.float64, Singles: np.float32, Ints: np.int64}
_DTYPES |= {Int32s: np.int32, Bytes: np.uint8, Bools: np.bool_}
_MAX_DEPTH = 24


@cache
def _part(name: str) -> tuple[type, dict[str, Any]]:
    part = getattr(import_module(f"rarelearn.{_PARTS[name]}"), name)
    return part, get_type_hints(part)


def flatten(value: Any, arrays: list[Array]) -> Any:
    """JSON for a value; its arrays go to `arrays`. Raises TypeError for a foreign type."""
    name = type(value).__name__
    if name in _PARTS and type(value) is _part(name)[0]:
        return {name: {field: flatten(getattr(value, field), arrays) for field in _part(name)[1]}}
    value = duration_as_seconds(value)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufUS":
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {"dict": {key: flatten(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple | np.ndarray):
        items = [flatten(item, arrays) for item in value]
        return (
            items
            if isinstance(value, list)
            else {"tuple" if isinstance(value, tuple) else "objects": items}
        )
    raise TypeError(name)


def rebuild(node: Any, arrays: list[Array], depth: int = 0) -> Any:
    """The value that `flatten` described. A part's fields must match their annotations."""
    require(depth < _MAX_DEPTH, "it is nested too deeply")
    if isinstance(node, list):
        return [item if type(item) is str else rebuild(item, arrays, depth + 1) for item in node]
    if not isinstance(node, dict):
        return node
    require(len(node) == 1, "it has an entry with no type")
    ((tag, body),) = node.items()
    if tag == "array" and type(body) is int and 0 <= body < len(arrays):
        return arrays[body]
    if tag in ("tuple", "objects") and isinstance(body, list):
        items = rebuild(body, arrays, depth)
        return tuple(items) if tag == "tuple" else np.fromiter(items, object, len(items))
    if not (isinstance(body, dict) and (tag == "dict" or tag in _PARTS)):
        raise InputError(f"it holds {tag[:40]!r}, which is no part of a model")
    fields = {key: rebuild(item, arrays, depth + 1) for key, item in body.items()}
    if tag == "dict":
        return fields
    part, hints = _part(tag)
    require(fields.keys() == hints.keys(), f"its {tag} has the wrong fields")
    for field, hint in hints.items():
        require(_conforms(fields[field], hint), f"its {tag}.{field} has the wrong type")
    return part(**fields)


def _conforms(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == Array:
        return isinstance(value, np.ndarray)
    if hint in _DTYPES:
        return isinstance(value, np.ndarray) and value.dtype == _DTYPES[hint]
    if origin is tuple:
        if arguments[0] is str:
            return type(value) is tuple and all(type(item) is str for item in value)
        return type(value) is tuple and all(_conforms(item, arguments[0]) for item in value)
    if origin is Literal:
        return type(value) is str and value in arguments
    if origin is UnionType:
        return type(value) in arguments
    if hint is Scorer:
        return type(value).__name__ in _SCORERS
    if hint in (int, float):  # Bounded, so that no sum or product of them overflows.
        return type(value) is hint and abs(value) < (2**31 if hint is int else 1e30)
    return type(value) is hint

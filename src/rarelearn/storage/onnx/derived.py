"""Calendar parts, formulas, codes, crosses and counts."""

from typing import Any

import numpy as np

from rarelearn.features.calendar import DAY_SECONDS, FIRST_WEEKDAY, CalendarPart
from rarelearn.features.derivation import Derivation, Part
from rarelearn.features.formulas import FLOOR, LARGEST, Formula
from rarelearn.features.keys import Count, Key, Levels
from rarelearn.storage.onnx.graph import Graph

_OPERATORS = {"-": "Sub", "/": "Div", "*": "Mul"}


def derived_matrix(graph: Graph, X: str, derivation: Derivation) -> str:
    kept = graph.columns(X, derivation.kept)
    return graph.join([kept, *(_column(graph, X, part) for part in derivation.parts)])


def _column(graph: Graph, X: str, part: Part) -> str:
    if isinstance(part, CalendarPart):
        return _calendar(graph, graph.columns(X, [part.column]), part.period)
    if isinstance(part, Formula):
        operands = [graph.columns(X, [at]) for at in part.sources]
        if part.is_floored:
            operands = [
                graph.op("Where", graph.op("Less", one, FLOOR), FLOOR, one) for one in operands
            ]
        result = graph.op(_OPERATORS[part.operator], *operands)
        return graph.op("Where", graph.op("Less", graph.op("Abs", result), LARGEST), result, np.nan)
    if isinstance(part, Count):
        return graph.op("Gather", np.append(part.counts, 0), _code(graph, X, part.key))
    return graph.gap_if_negative(_code(graph, X, part))


def _code(graph: Graph, X: str, key: Key) -> str:
    cells: Any = 0
    for level in key.levels:
        cells = graph.op("Add", graph.op("Mul", cells, level.size), _level(graph, X, level))
    return graph.position(cells, key.cells)


def _level(graph: Graph, X: str, levels: Levels) -> str:
    values = graph.columns(X, [levels.column])
    if levels.reading == "code":
        # Adding zero turns -0 into 0.
        return graph.op("Add", graph.position(graph.op("Add", values, 0.0), levels.values + 0.0), 1)
    places = values
    if levels.reading == "range":
        places = graph.row_sums(graph.cast(graph.op("Greater", values, levels.values), np.float64))
    return graph.cast(
        graph.op("Where", graph.op("IsNaN", values), 0.0, graph.op("Add", places, 1.0)), np.int64
    )


def _calendar(graph: Graph, seconds: str, period: str) -> str:
    def split(value: str, divisor: float, scale: float = 1, shift: float = 0) -> tuple[str, str]:
        """The quotient and remainder of value × scale + shift."""
        value = graph.op("Add", graph.op("Mul", value, float(scale)), float(shift))
        quotient = graph.op("Floor", graph.op("Div", value, float(divisor)))
        return quotient, graph.op("Sub", value, graph.op("Mul", quotient, float(divisor)))

    days, since_midnight = split(seconds, DAY_SECONDS)
    if period == "hour":
        return graph.op("Div", since_midnight, 3600.0)
    if period == "weekday":
        return split(days, 7, 1, FIRST_WEEKDAY)[1]
    # Neri and Schneider's steps (2022), in years that start in March, from the year 0.
    of_century = split(split(days, 146_097, 4, 4 * 719_468 + 3)[1], 4)[0]
    of_year = split(split(of_century, 1461, 4, 3)[1], 4)[0]
    month, of_month = split(of_year, 153, 5, 461)
    return graph.op(
        "Add", split(of_month, 5)[0] if period == "day" else split(month, 12, 1, -1)[1], 1.0
    )

"""The graph's inputs, and their encoding into one matrix."""

import numpy as np

from rarelearn.runtime.errors import InputError, require
from rarelearn.storage.onnx.graph import ML, Graph
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.tables.spelling.dates import FIRST_REAL, LAST_REAL, SERVER_FIRST

MATRIX_INPUT = "X"
_HOLDS_TEXT = (
    "holds text, and ONNX has no matrix of mixed types. Fit on a pandas or polars frame to get one "
    "input per column."
)


def encoded_matrix(graph: Graph, schema: Schema, names: list[str]) -> str:
    matrix = _joined_inputs(graph, schema, names)
    blanks = np.array([c.kind == "date" and c.blanks_placeholders for c in schema.columns])
    if not blanks.any():
        return matrix
    early = graph.op("Less", matrix, FIRST_REAL)
    late = graph.op("GreaterOrEqual", matrix, LAST_REAL)
    is_far = graph.op("Or", graph.op("Or", early, late), graph.op("Equal", matrix, SERVER_FIRST))
    return graph.op("Where", graph.op("And", is_far, blanks), np.nan, matrix)


def _joined_inputs(graph: Graph, schema: Schema, names: list[str]) -> str:
    used = schema.used_among(schema.inputs)
    if schema.from_frame:
        by_name, columns = {c.name: c for c in (*schema.columns, *schema.unused)}, []
        for at, column in enumerate(map(by_name.__getitem__, schema.inputs)):
            value = graph.input(
                names[at], object if column.kind in ("category", "text") else np.float64, 1
            )
            if column not in schema.unused:
                columns.append(
                    value
                    if column.kind not in ("category", "text")
                    else _code_of_text(graph, value, column)
                )
        return graph.join(columns)
    require(all(column.kind != "text" for column in schema.columns), f"The array {_HOLDS_TEXT}")
    matrix = graph.input(MATRIX_INPUT, np.float64, len(schema.inputs))
    matrix = graph.columns(matrix, used) if schema.unused else matrix
    if not schema.n_categories.any():
        return matrix
    columns = [graph.columns(matrix, [at]) for at in range(len(schema.columns))]
    for at in np.flatnonzero(schema.n_categories).tolist():
        columns[at] = _code_of_number(graph, columns[at], schema.columns[at])
    return graph.join(columns)


def _code_of_text(graph: Graph, value: str, column: ColumnSchema) -> str:
    """ONNX cannot fold case without a locale, so the usual other spellings are listed."""
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    seen = (*column.categories, *column.variants)
    spellings = list({case(name): None for case in cases for name in seen}) or [""]
    codes = column.look_up(np.arange(len(spellings)), spellings)
    known = np.nan_to_num(codes, nan=-1).astype(int).tolist()
    found = graph.op(
        "LabelEncoder",
        value,
        domain=ML,
        keys_strings=spellings,
        values_int64s=known,
        default_int64=-1,
    )
    return graph.gap_if_negative(found)


def _code_of_number(graph: Graph, value: str, column: ColumnSchema) -> str:
    try:
        keys = np.array(column.categories or [np.inf], dtype=np.float64)
    except ValueError as error:
        raise InputError(f"Column {column.name} of the array {_HOLDS_TEXT}") from error
    return graph.gap_if_negative(graph.position(value, keys))

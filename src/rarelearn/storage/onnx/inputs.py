"""The graph's inputs, and their encoding into one matrix."""

import numpy as np

from rarelearn.runtime.errors import InputError
from rarelearn.storage.onnx.graph import ML, Graph, tensor
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.tables.spelling.dates import FIRST_REAL, LAST_REAL, SERVER_FIRST

MATRIX_INPUT = "X"


def encoded_matrix(graph: Graph, schema: Schema, names: list[str]) -> str:
    matrix = _joined_inputs(graph, schema, names)
    blanks = np.array([c.kind == "date" and c.blanks_placeholders for c in schema.columns])
    if not blanks.any():
        return matrix
    early, late = (
        graph.op("Less", matrix, FIRST_REAL),
        graph.op("GreaterOrEqual", matrix, LAST_REAL),
    )
    is_far = graph.op("Or", graph.op("Or", early, late), graph.op("Equal", matrix, SERVER_FIRST))
    return graph.op("Where", graph.op("And", is_far, blanks), np.nan, matrix)


def _joined_inputs(graph: Graph, schema: Schema, names: list[str]) -> str:
    used = schema.used_among(schema.inputs)
    if schema.from_frame:
        by_name, columns = {c.name: c for c in (*schema.columns, *schema.unused)}, []
        for at, column in enumerate(map(by_name.__getitem__, schema.inputs)):
            is_text = column.kind == "category"
            value = graph.input(names[at], object if is_text else np.float64, 1)
            if column not in schema.unused:
                columns.append(_code_of_text(graph, value, column) if is_text else value)
        return graph.join(columns)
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
    return _gap_if_unknown(graph, found)


def _code_of_number(graph: Graph, value: str, column: ColumnSchema) -> str:
    try:
        keys = np.array(column.categories or [np.inf], dtype=np.float64)
    except ValueError as error:
        raise InputError(
            f"Column {column.name} of the array holds text, and ONNX has no matrix of mixed types. "
            "Fit on a pandas or polars frame to get one input per column."
        ) from error
    tables = {"keys_tensor": keys, "values_tensor": np.arange(len(keys)), "default_tensor": [-1]}
    attributes = {name: tensor(table) for name, table in tables.items()}
    return _gap_if_unknown(graph, graph.op("LabelEncoder", value, domain=ML, **attributes))


def _gap_if_unknown(graph: Graph, codes: str) -> str:
    return graph.op("Where", graph.op("Less", codes, 0), np.nan, graph.cast(codes, np.float64))

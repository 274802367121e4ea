"""The graph's inputs, and their encoding into one matrix."""

import numpy as np

from rarelearn.runtime.errors import InputError
from rarelearn.storage.onnx.graph import ML, Graph, tensor
from rarelearn.tables.encoding import ColumnEncoding, Encoding

MATRIX_INPUT = "X"


def encoded_matrix(graph: Graph, encoding: Encoding, names: list[str]) -> str:
    if encoding.from_frame:
        columns = [
            _code_of_text(graph, graph.input(name, object, 1), column)
            if column.kind == "category"
            else graph.input(name, np.float64, 1)
            for name, column in zip(names, encoding.columns, strict=True)
        ]
        return graph.join(columns)
    matrix = graph.input(MATRIX_INPUT, np.float64, len(encoding.columns))
    if not encoding.n_categories.any():
        return matrix
    columns = [graph.columns(matrix, [at]) for at in range(len(encoding.columns))]
    for at in np.flatnonzero(encoding.n_categories):
        columns[at] = _code_of_number(graph, columns[at], encoding.columns[at])
    return graph.join(columns)


def _code_of_text(graph: Graph, value: str, column: ColumnEncoding) -> str:
    """ONNX cannot fold case without a locale, so the usual other spellings are listed."""
    cases = (str, str.lower, str.upper, str.title, str.capitalize)
    spellings = list({case(name): None for case in cases for name in column.categories}) or [""]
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


def _code_of_number(graph: Graph, value: str, column: ColumnEncoding) -> str:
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

"""A text's length and scores, by the steps of `features/grams.py` on one row of all the symbols."""

from typing import Any

import numpy as np

from rarelearn.features import grams
from rarelearn.features.text import TextModel
from rarelearn.storage.onnx.graph import ML, RUNTIME, Graph

_FLAT, _PADDING = np.array([-1]), "\x03"
# Past this, no character unfolds to anything but itself, bar a few selectors and tags.
_LAST_UNFOLDED = 0x30000


def text_columns(graph: Graph, texts: str, model: TextModel) -> str:
    symbols, rows = _symbols(graph, graph.op("Reshape", texts, _FLAT), model)
    zeros = graph.cast(graph.op("ConstantOfShape", graph.op("Shape", texts, end=1)), np.float64)

    def total(values: Any, owners: str) -> str:
        return graph.op("ScatterElements", zeros, owners, values, reduction="add")

    def score(stretch: tuple[str, str], task: int) -> str:
        buckets, owners = graph.op("Mod", stretch[0], model.scales.shape[1]), stretch[1]
        scales, weights = (
            graph.cast(graph.op("Gather", table[task], buckets), np.float64)
            for table in (model.scales, model.weights)
        )
        norms = graph.op(
            "Sqrt", graph.op("Add", total(graph.op("Mul", scales, scales), owners), 1.0)
        )
        return graph.op("Div", total(graph.op("Mul", scales, weights), owners), norms)

    stretches = _runs(graph, symbols, rows), _words(graph, symbols, rows)
    ones = graph.cast(graph.op("Greater", symbols, 0), np.float64)
    columns = [graph.op("Log", total(ones, rows))]
    for task, intercept in enumerate(model.intercepts):
        columns.append(
            graph.op("Add", graph.op("Add", *(score(one, task) for one in stretches)), intercept)
        )
    return graph.join([graph.op("Reshape", column, np.array([-1, 1])) for column in columns])


def _symbols(graph: Graph, texts: str, model: TextModel) -> tuple[str, str]:
    """Those of all the texts, one after another, and the row that each belongs to."""
    known = {*map(chr, model.alphabet.tolist()), " "}
    everything = (chr(point) for point in range(1, _LAST_UNFOLDED) if not 0xD800 <= point < 0xE000)
    listed = [one for one in everything if len(folded := grams.unfold(one)) != 1 or folded in known]
    table = np.vstack([grams.symbols_of(listed, model.alphabet), [grams.UNKNOWN, 0, 0, 0]])
    # The marks at both ends are control characters, which unfold to spaces, as the padding does.
    tokens = graph.op(
        "Tokenizer",
        texts,
        domain=RUNTIME,
        mark=1,
        mincharnum=1,
        pad_value=_PADDING,
        separators=[""],
    )
    tokens = graph.op("Slice", tokens, [0], [grams.MAX_CHARACTERS + 1], [1])
    places = graph.op(
        "LabelEncoder",
        tokens,
        domain=ML,
        keys_strings=listed,
        values_int64s=range(len(listed)),
        default_int64=len(listed),
    )
    places = graph.op("Pad", places, [0, 0, 0, 1], listed.index(" "))
    shape = graph.op("Shape", places)
    count = graph.op("Range", 0, graph.op("Gather", shape, 0), 1)
    rows = graph.op("Expand", graph.op("Reshape", count, [-1, 1]), shape)
    places, rows = (graph.op("Reshape", value, _FLAT) for value in (places, rows))
    places, rows = _without_repeats(graph, places, rows, listed.index(_PADDING))
    symbols = graph.op("Gather", table.astype(np.int64), places)
    rows = graph.op("Expand", graph.op("Reshape", rows, [-1, 1]), graph.op("Shape", symbols))
    is_there = graph.op("Reshape", graph.op("Greater", symbols, grams.NOTHING), _FLAT)
    symbols, rows = (graph.op("Compress", value, is_there) for value in (symbols, rows))
    return _without_repeats(graph, symbols, rows, grams.SPACE)


def _without_repeats(graph: Graph, values: str, rows: str, repeated: int) -> tuple[str, str]:
    is_one = graph.op("Equal", values, repeated)
    as_before = graph.op(
        "And", *(graph.op("Equal", one, _shifted(graph, one, -1)) for one in (values, rows))
    )
    is_kept = graph.op("Not", graph.op("And", is_one, as_before))
    return graph.op("Compress", values, is_kept), graph.op("Compress", rows, is_kept)


def _runs(graph: Graph, symbols: str, rows: str) -> tuple[str, str]:
    value: Any = 1
    hashes, owners = [], []
    for ahead in range(grams.LONGEST_RUN):
        value = _mixed(graph, value, _shifted(graph, symbols, ahead))
        is_inside = graph.op("Equal", rows, _shifted(graph, rows, ahead))
        hashes.append(graph.op("Compress", value, is_inside))
        owners.append(graph.op("Compress", rows, is_inside))
    return graph.op("Concat", *hashes, axis=0), graph.op("Concat", *owners, axis=0)


def _words(graph: Graph, symbols: str, rows: str) -> tuple[str, str]:
    is_letter = graph.op("Mod", symbols, 2)
    letters = graph.op("Mul", symbols, is_letter)
    value: Any = 2
    for near in (-1, 0, 1):
        value = _mixed(graph, value, _shifted(graph, letters, near, 0))
    terms = graph.op("Mul", graph.op("Mod", graph.op("Mul", value, value), grams.PRIME), is_letter)
    is_last = graph.op("Greater", is_letter, _shifted(graph, is_letter, 1, 0))
    sums, rows = (
        graph.op("Compress", one, is_last) for one in (graph.op("CumSum", terms, 0), rows)
    )
    words = graph.op("Mod", graph.op("Sub", sums, _shifted(graph, sums, -1, 0)), grams.PRIME)
    follows = graph.cast(graph.op("Equal", rows, _shifted(graph, rows, -1)), np.int64)
    before = graph.op(
        "Mul", graph.op("Mul", _shifted(graph, words, -1, 0), follows), grams.MULTIPLIER
    )
    pairs = graph.op("Mod", graph.op("Add", before, graph.op("Add", words, 1)), grams.PRIME)
    return graph.op("Concat", words, pairs, axis=0), graph.op("Concat", rows, rows, axis=0)


def _mixed(graph: Graph, value: Any, symbols: str) -> str:
    product = graph.op("Mul", graph.op("Add", value, symbols), grams.MULTIPLIER)
    return graph.op("Mod", product, grams.PRIME)


def _shifted(graph: Graph, values: str, ahead: int, filler: int = -1) -> str:
    """Each place gets the value that lies `ahead` of it."""
    if ahead == 0:
        return values
    padding = np.full(abs(ahead), filler)
    if ahead > 0:
        return graph.op("Slice", graph.op("Concat", values, padding, axis=0), [ahead], [2**62])
    return graph.op("Slice", graph.op("Concat", padding, values, axis=0), [0], [ahead])

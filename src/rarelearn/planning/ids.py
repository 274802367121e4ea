"""Columns that name each row. A model can only learn from them how the table was put together."""

import re

import numpy as np

from rarelearn.planning.names import suggests
from rarelearn.planning.plan import Finding
from rarelearn.planning.sample import Sample, are_whole, distinct, present
from rarelearn.planning.timing import is_sorted, is_spread_evenly
from rarelearn.runtime.arrays import Floats
from rarelearn.tables.schema import ColumnSchema

_LEAST_ROWS = 30
# Amounts drawn this densely would have met this often. That none did is a one in 20,000 chance.
_EXPECTED_MEETINGS = 10


def find_ids(sample: Sample, columns: list[int], reads_text: bool = False) -> dict[int, Finding]:
    # Oversampling repeats or blends a class's ids, so any one of the largest classes may vouch.
    judges = np.flatnonzero(2 * sample.sizes > sample.sizes.max()).tolist()
    found = {}
    for at in columns if len(sample.y) >= _LEAST_ROWS else ():
        for label in judges if sample.kind(at) in ("number", "category") else ():
            if evidence := _evidence(sample, at, label, reads_text):
                name = sample.schema.names[at]
                found[at] = Finding(
                    "id", name, f"{name!r} {evidence}.", f"Left out {name!r} as an id."
                )
    return found


def is_wordy(column: ColumnSchema) -> bool:
    """Whether it holds text or names: many values, mostly letters, that differ beyond digits."""
    values = [value[:200] for value in column.categories[:: 1 + len(column.categories) // 200]]
    if len(values) < _LEAST_ROWS:
        return False
    joined = "".join(values)
    n_letters, n_digits = sum(map(str.isalpha, joined)), sum(map(str.isdigit, joined))
    # One Chinese character is worth a few letters.
    is_long = n_letters >= (4 if joined.isascii() else 2) * len(values) and n_letters > 2 * n_digits
    return is_long and 4 * len({re.sub(r"\d+", "", value) for value in values}) > len(values)


def _evidence(sample: Sample, at: int, label: int, reads_text: bool) -> str:
    drawn = sample.values[label][at]
    if not (are_whole(drawn[:50]) and _names_rows(drawn, 0.95)):
        return ""
    values = sample.X[sample.class_rows[label], at]
    # In a sample of a table, fewer values repeat.
    if not _names_rows(values, 1 - 0.05 * len(values) / sample.sizes[label]):
        return ""
    if sample.is_category[at]:
        is_text = reads_text and is_wordy(sample.schema.columns[at])
        return "" if is_text else "has a value of its own in nearly every row"
    numbers = present(values)
    low, high = np.quantile(numbers, [0.25, 0.75])
    expected = len(numbers) ** 2 / (4 * (high - low))
    if expected >= _EXPECTED_MEETINGS and len(numbers) - len(distinct(numbers)) < expected / 20:
        return "numbers the rows: amounts that lay so close together would repeat"
    if is_sorted(numbers) and is_spread_evenly(numbers):
        return "rises or falls steadily from row to row"
    if suggests(sample.schema.names[at], "id"):
        return "has a whole number of its own in nearly every row, and is named like an id"
    return ""


def _names_rows(values: Floats, share: float) -> bool:
    return are_whole(values) and len(distinct(values)) >= max(10, share * len(values))

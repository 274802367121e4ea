"""What a user gives for each row beside its label: a weight, a group and a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import factorize, gap_rows, stored_kind, to_numbers
from rarelearn.tables.containers import as_column
from rarelearn.tables.inference import fit_schema


@dataclass(frozen=True)
class Roles:
    """Each is one value per row, the name of a column, or None."""

    sample_weight: Any = None
    groups: Any = None
    time: Any = None

    @property
    def named(self) -> dict[str, str]:
        return {role: name for role, name in vars(self).items() if isinstance(name, str)}


def encode_amounts(values: Any, n_rows: int, name: str) -> Floats:
    """Per-row weights or costs: finite and not negative."""
    column = as_column(np.full(n_rows, values) if np.isscalar(values) else values, n_rows, name)
    problem = f"{name} must hold finite numbers of zero or more, with no gaps."
    try:
        is_number = stored_kind(column.dtype) not in (None, "category")
        amounts = np.ascontiguousarray(to_numbers(column if is_number else np.asarray(column)))
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    require(np.isfinite(amounts).all() and amounts.min() >= 0, problem)
    return amounts


def encode_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = encode_amounts(sample_weight, n_rows, "sample_weight")
    require(weights.any(), "Every sample_weight is zero; at least one weight must be above zero.")
    return weights


def encode_groups(groups: Any, n_rows: int) -> Ints | None:
    """Group numbers in order of first appearance. A row with no group is one of its own."""
    if groups is None:
        return None
    codes, values = factorize(as_column(groups, n_rows, "groups"), "groups")
    keys = np.where(gap_rows(codes, values), len(values) + np.arange(n_rows), codes)
    _, first_rows, positions = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[positions]


def encode_time(time: Any, n_rows: int) -> tuple[Floats, bool]:
    """Numbers as they are, dates as seconds; and whether they are dates."""
    column = as_column(time, n_rows, "time")
    is_array = isinstance(column, np.ndarray)
    frame = column[:, None] if is_array else column.alias("time").to_frame().to_native()
    schema, matrix = fit_schema(frame)
    require(not schema.n_categories[0], "time must hold dates or numbers. Convert it first.")
    require(np.isnan(matrix).mean() <= 0.5, "time is mostly gaps. Give the rows their times.")
    return matrix[:, 0].astype(np.float64), schema.columns[0].kind == "date"

"""Reading `monotone=`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Ints
from rarelearn.runtime.errors import check_choice, require
from rarelearn.tables.containers import column_positions
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset


def check_monotone(monotone: Any) -> None:
    require(
        monotone is None or isinstance(monotone, Mapping),
        f'monotone={monotone!r} is not valid; use a dict such as {{"debt": 1, "income": -1}}.',
    )
    for name, direction in (monotone or {}).items():
        check_choice(f"monotone[{name!r}]", direction, [1, -1, 0])


def with_directions(
    data: Dataset, monotone: Any, schema: Schema, sizes: Ints, positive: int
) -> Dataset:
    """`monotone` speaks of the positive class, and a task of its rare side."""
    if not monotone:
        return data
    require(len(sizes) == 2, "monotone needs two classes. Join the others into one.")
    directions = np.zeros(len(schema.columns), dtype=np.int64)
    used = schema.used_among(schema.inputs)
    for name, direction in monotone.items():
        (place,) = column_positions(name, schema.inputs, "monotone")
        if place in used and direction:
            require(
                schema.columns[used.index(place)].kind != "category",
                f"monotone names {name!r}, whose values have no order. Turn them into numbers.",
            )
            directions[used.index(place)] = direction
    rare_side = int(2 * sizes[1] <= sizes.sum())
    return replace(data, monotone=directions if positive == rare_side else -directions)

"""A user's table, labels and roles, read once into a Dataset."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.planning.roles import Roles, encode_groups, encode_time, encode_weights
from rarelearn.runtime.arrays import Array, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import as_table, column_positions
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.labels import encode_labels
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset
from rarelearn.validation.splitter import Splitter


@dataclass(frozen=True)
class Training:
    """Every row and every column."""

    schema: Schema
    classes: Array
    data: Dataset
    # Columns that are not features, though they may tie rows together.
    ignored: set[int]
    # By role, the column that was named for it.
    named: dict[str, str]
    # The columns that the user named as entities.
    entities: set[int]
    # Of each class in the whole table, if these rows are a sample of it.
    sizes: Ints | None = None

    @property
    def features(self) -> list[int]:
        return [at for at in range(len(self.schema.columns)) if at not in self.ignored]


def read_training(
    X: Any,
    y: Any,
    roles: Roles,
    categorical: Any,
    ignore: Any,
    n_threads: int,
    entities: Any = None,
) -> Training:
    """Columns named for weights or groups are not features; one named for the time stays one."""
    table = as_table(X)
    at = {role: table.position(name, role) for role, name in roles.named.items()}
    ignored = column_positions(ignore, table.names, "ignore")
    ignored |= {position for role, position in at.items() if role != "time"}
    named_entities = column_positions(entities, table.names, "entities")
    ignored -= named_entities
    require(
        len(ignored) < table.shape[1], "Every column is left out, so none is left to learn from."
    )
    schema, matrix = fit_schema(table, categorical, n_threads, ignored)
    given = vars(roles).copy()
    for role, position in at.items():
        is_read = role != "groups" and not schema.n_categories[position]
        given[role] = matrix[:, position] if is_read else table.column(position)
    n_rows = len(matrix)
    classes, codes = encode_labels(y, n_rows)
    weight = encode_weights(given["sample_weight"], n_rows)
    if weight is not None:
        totals = np.bincount(codes, weight)
        require(
            totals.all(),
            f"Every row of class {classes.tolist()[totals.argmin()]!r} has zero sample_weight. "
            "Drop that class's rows, or give one of them some weight.",
        )
    splitter = Splitter(encode_groups(given["groups"], n_rows))
    if given["time"] is not None:
        times, are_dates = encode_time(given["time"], n_rows)
        are_dates |= "time" in at and schema.columns[at["time"]].kind == "date"
        splitter = replace(splitter, time=times, in_seconds=are_dates)
    data = Dataset(matrix, codes, schema.n_categories, weight, splitter, n_threads=n_threads)
    named = roles.named
    if splitter.time is not None and "time" not in named:  # Its values may be a column's.
        for position in np.flatnonzero(
            (matrix[:9] == splitter.time[:9, None]).any(axis=0)
        ).tolist():
            if np.array_equal(matrix[:, position], splitter.time, equal_nan=True):
                named["time"] = schema.names[position]
    return Training(schema, classes, data, ignored, named, named_entities)

"""One row as a dict, or a list of them, as a service holds its events."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import Result
from rarelearn.tables.columns import Column
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import Schema


def are_records(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and isinstance(X[0], Mapping)
    return isinstance(X, Mapping) and not hasattr(X, "shape")  # One sparse format is a dict too.


class Records(Table):
    """The schema's columns of them. A key that only some lack is a gap, and others are ignored."""

    def __init__(self, X: Mapping[str, Any] | Sequence[Mapping[str, Any]], schema: Schema) -> None:
        rows = [X] if isinstance(X, Mapping) else X
        require(all(isinstance(row, Mapping) for row in rows), "X mixes dicts with other rows.")
        cells = np.empty((len(rows), len(schema.columns)), dtype=object)
        for at, column in enumerate(schema.columns):
            require(
                column.kind == "empty" or any(column.name in row for row in rows),
                f"X has no key {column.name!r}. Give it, as None if its value is not known.",
            )
            cells[:, at] = np.fromiter((row.get(column.name) for row in rows), object, len(rows))
        super().__init__(cells)
        self.names, self._schema = schema.names, schema

    def map_columns(self, step: Callable[[int, Column], Result], n_threads: int) -> list[Result]:
        """Plain numbers are handed over as such, which spares reading them one by one."""
        results = []
        for at, cells in enumerate(self.data.T):
            is_plain = self._schema.columns[at].kind == "number"
            is_plain = is_plain and all(cell is None or isinstance(cell, Real) for cell in cells)
            results.append(step(at, cells.astype(np.float64) if is_plain else cells))
        return results

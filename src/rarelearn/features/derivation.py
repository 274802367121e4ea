"""From a table's own columns to the ones that the members learn from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarelearn.features.calendar import CalendarPart
from rarelearn.features.formulas import Formula
from rarelearn.features.keys import Count, Key
from rarelearn.runtime.arrays import Bools, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import map_blocks
from rarelearn.tables.schema import ColumnSchema
from rarelearn.task import Task

# Each makes one column, knows its `sources` and `n_categories`, and can `describe` itself.
Part = CalendarPart | Formula | Key | Count

_BLOCK_ROWS = 8192


@dataclass(frozen=True, repr=False)
class Derived:
    """What was derived. It prints as sentences, one a line."""

    sentences: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join(self.sentences) or "No columns were derived."


@dataclass(frozen=True)
class Derivation:
    """The columns `kept`, then one for each part."""

    kept: Ints
    parts: tuple[Part, ...] = ()

    @property
    def width(self) -> int:
        return len(self.kept) + len(self.parts)

    def without(self, columns: Collection[int]) -> "Derivation":
        parts = (part for part in self.parts if not set(part.sources) & set(columns))
        return Derivation(np.setdiff1d(self.kept, list(columns)).astype(np.int64), tuple(parts))

    def transform(self, X: Matrix, n_threads: int, is_training: Bools | bool = False) -> Matrix:
        if not self.parts:
            return X if len(self.kept) == X.shape[1] else X[:, self.kept]
        wide = np.empty((len(X), self.width), order="F")

        def fill(start: int, stop: int) -> None:
            block, out = np.asfortranarray(X[start:stop]), wide[start:stop]
            out[:, : len(self.kept)] = (
                block if len(self.kept) == X.shape[1] else block[:, self.kept]
            )
            for at, part in enumerate(self.parts, len(self.kept)):
                out[:, at] = part.values(block)
                if isinstance(part, Count):
                    # A new row is not among those counted, so a training row discounts itself.
                    out[:, at] -= np.broadcast_to(is_training, len(X))[start:stop]

        map_blocks(fill, len(X), _BLOCK_ROWS, n_threads)
        return wide

    def applied(self, task: Task, is_training: Bools | bool = True) -> Task:
        X, monotone = self.transform(task.X, task.n_threads, is_training), task.monotone
        if monotone is not None:
            # Only formulas are ever made of a column that has a direction.
            derived = (
                one.direction(monotone) if isinstance(one, Formula) else 0 for one in self.parts
            )
            monotone = np.array([*monotone[self.kept], *derived], dtype=np.int64)
        return replace(
            task, X=X, n_categories=self.n_categories(task.n_categories), monotone=monotone
        )

    def names(self, of_sources: list[str]) -> list[str]:
        return [
            *(of_sources[at] for at in self.kept),
            *(part.describe(of_sources) for part in self.parts),
        ]

    def columns(self, sources: Sequence[ColumnSchema]) -> list[ColumnSchema]:
        names = [column.name for column in sources]
        derived = (ColumnSchema(part.describe(names), "number") for part in self.parts)
        return [*(sources[at] for at in self.kept), *derived]

    def n_categories(self, of_sources: Ints) -> Ints:
        return np.array(
            [*of_sources[self.kept], *(part.n_categories for part in self.parts)], dtype=np.int64
        )

    def check(self, n_categories: Ints) -> None:
        used = np.array([*self.kept.ravel(), *(at for part in self.parts for at in part.sources)])
        inside = used.size and used.min() >= 0 and used.max() < len(n_categories)
        in_order = self.kept.ndim == 1 and (np.diff(self.kept) > 0).all()
        require(inside and in_order, "it derives from a column that is not there")
        for part in self.parts:
            if isinstance(part, Key | Count):
                (part if isinstance(part, Key) else part.key).check()
        counted = (part for part in self.parts if isinstance(part, Count))
        require(
            all(part.counts.shape == part.key.cells.shape for part in counted),
            "its counts are misshapen",
        )

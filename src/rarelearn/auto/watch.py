"""How a batch differs from the training table, column by column."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rarelearn.features.keys import Key
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, flat_view
from rarelearn.runtime.draws import uniform
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import kernel
from rarelearn.tables.schema import Schema

if TYPE_CHECKING:  # Scoring has no need of the search.
    from rarelearn.features.stage import FittedStage

# A column's bins: a number's tenths, or its commonest categories and the rest; then the gaps.
N_CUTS, N_BINS = 9, 11
# How a column's values are binned. Dates move on and ids are new, so only their gaps count.
BY_SIZE, BY_CODE, BY_PRESENCE = range(3)
_TRAINING_CELLS, _FEWEST_ROWS, _MOST_ROWS = 500_000, 1000, 20_000
# A category is a closed set if it has few values, or if its commonest cover half of the rows.
_FEW_CATEGORIES = 50
# The log of the length of an empty text, which is one space.
_EMPTY_LENGTH = 0.0


@dataclass(frozen=True)
class Watch:
    """One entry for each of the schema's columns. Models of format 1 have none."""

    # The encoded column that shows it, and a value there that means a gap: a text's length.
    columns: Ints
    blanks: Floats
    binnings: Ints
    cuts: Floats
    shares: Floats
    importances: Floats

    @staticmethod
    def of(
        stage: "FittedStage", counts: Floats | None, schema: Schema, importances: Floats
    ) -> "Watch":
        """`counts` says how many rows each stands for, if they are a sample."""
        data, extras, passing = stage.data, stage.extras, _passing(stage)
        n_columns = len(schema.columns)
        size = np.clip(_TRAINING_CELLS // data.X.shape[1], _FEWEST_ROWS, _MOST_ROWS)
        X = data.X
        if counts is not None or len(X) > size:
            chances = None if counts is None else counts / counts.sum()
            X = X[data.rng("watched rows").choice(len(X), size, p=chances)]
        columns, blanks, first = np.arange(n_columns), np.full(n_columns, np.nan), n_columns
        for text in extras.texts:
            if schema.columns[text.column].kind == "text":
                columns[text.column], blanks[text.column] = first, _EMPTY_LENGTH
            first += text.width
        ranked = np.sort(X[:, columns], axis=0)
        places = np.outer(np.arange(1, N_CUTS + 1), (~np.isnan(ranked)).sum(axis=0)) // (N_CUTS + 1)
        cuts = np.ascontiguousarray(np.take_along_axis(ranked, places, axis=0).T, dtype=np.float64)
        binnings = np.full(n_columns, BY_SIZE)
        for at, column in enumerate(schema.columns):
            if column.kind == "category":
                cuts[at], is_closed = _commonest(ranked[:, at], len(column.categories))
                binnings[at] = BY_CODE if is_closed else BY_PRESENCE
            if column.kind == "date" or at in passing:
                binnings[at] = BY_PRESENCE
        found = Watch(columns, blanks, binnings, cuts, np.zeros(0), importances).count(X, len(X))
        return Watch(columns, blanks, binnings, cuts, found / len(X), importances)

    @staticmethod
    def none() -> "Watch":
        nothing, columns = np.zeros(0), np.zeros(0, dtype=np.int64)
        return Watch(
            columns, nothing, columns, np.zeros((0, N_CUTS)), np.zeros((0, N_BINS)), nothing
        )

    def count(self, X: Matrix, most_rows: int) -> Floats:
        """Columns by bins, from rows spread evenly, and scaled to them all."""
        counts = np.zeros((len(self.columns), N_BINS))
        binning = self.columns, self.blanks, self.binnings, self.cuts
        _count(*flat_view(X), len(X), most_rows, *binning, counts)
        return counts

    def drift(self, counts: Floats, n_rows: int) -> Floats:
        """For each column, the share of the rows that would have to change bins to be as before."""
        return np.abs(counts / n_rows - self.shares).sum(axis=1) / 2

    @cached_property
    def of_what_matters(self) -> "Watch":
        return Watch(*(getattr(self, field.name)[self.matters] for field in fields(self)))

    @cached_property
    def matters(self) -> Bools:
        return self.importances >= min(0.03, 1 / max(1, len(self.importances)))

    def check(self, n_own: int, n_columns: int) -> None:
        n = self.columns.size
        arrays = self.columns, self.blanks, self.binnings, self.importances, self.cuts, self.shares
        shaped = [array.shape for array in arrays] == [(n,)] * 4 + [(n, N_CUTS), (n, N_BINS)]
        inside = ((self.columns >= 0) & (self.columns < n_columns)).all()
        require(shaped and n in (0, n_own) and inside, "its training shares are misshapen")


def _passing(stage: "FittedStage") -> set[int]:
    """The columns whose values are expected to be new: the time, and ids."""
    keys = (part for one in stage.derivations for part in one.parts if isinstance(part, Key))
    codes = (
        key.sources[0]
        for key in keys
        if len(key.sources) == 1 and key.n_categories > _FEW_CATEGORIES
    )
    return {stage.extras.history.time, *stage.extras.history.entities, *codes}


def _commonest(codes: Array, n_categories: int) -> tuple[Floats, bool]:
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=N_CUTS)
    top = np.argsort(-counts, kind="stable")[:N_CUTS]
    is_closed = n_categories <= _FEW_CATEGORIES or 2 * counts[top].sum() > counts.sum()
    return top.astype(np.float64), is_closed


@kernel
def _count(
    cells: Array,
    row_step: int,
    column_step: int,
    n_rows: int,
    most_rows: int,
    columns: Ints,
    blanks: Floats,
    binnings: Ints,
    cuts: Floats,
    counts: Floats,
) -> None:
    n_seen = min(n_rows, most_rows)
    for at in range(len(columns)):
        for turn in range(n_seen):
            # A place of its own in each stretch, or rows that come in a cycle could all be alike.
            row = turn if n_seen == n_rows else int((turn + uniform(0, turn)) * n_rows / n_seen)
            value, place = cells[min(row, n_rows - 1) * row_step + columns[at] * column_step], 0
            if value != value or value == blanks[at]:
                place = N_BINS - 1
            elif binnings[at] == BY_SIZE:
                for cut in range(N_CUTS):
                    place += value > cuts[at, cut]
            elif binnings[at] == BY_CODE:
                for cut in range(N_CUTS):
                    place += (cut + 1) * (value == cuts[at, cut])
            counts[at, place] += n_rows / n_seen

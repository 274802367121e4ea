"""What is usual in each column, as rows that explanations compare a row with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.task import Dataset

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _DRAWN_PER_ROW = 100, 10, 20_000, 10


@dataclass(frozen=True)
class Usual:
    """Row k has every column's k-th quantile, so no row is a real one.

    A column's extra columns go with its value. Models of format 1 may have no rows.
    """

    rows: Floats
    # The same of the positive class.
    positive_rows: Floats

    @staticmethod
    def of(
        data: Dataset, positive: int, owners: Sequence[int] = (), counts: Floats | None = None
    ) -> "Usual":
        """`counts` says how many rows each stands for, if they are a sample."""
        n_rows = int(np.clip(_MOST_CELLS // data.X.shape[1], _FEWEST_ROWS, _MOST_ROWS))
        rng, size = data.rng("usual rows"), n_rows * _DRAWN_PER_ROW
        drawn = rng.choice(len(data.y), size, p=None if counts is None else counts / counts.sum())
        of_positive = rng.choice(np.flatnonzero(data.y == positive), size)
        sources = sources_of(data.X.shape[1], owners)
        return Usual(*(_quantiles(data.X[rows], sources, n_rows) for rows in (drawn, of_positive)))

    def check(self, n_columns: int) -> None:
        shaped = self.rows.shape[1:] == (n_columns,) and self.rows.shape == self.positive_rows.shape
        require(shaped and len(self.rows) <= _MOST_ROWS, "its usual values are misshapen")


def sources_of(n_columns: int, owners: Sequence[int]) -> Ints:
    """For each encoded column, the table's column that it is or stands for."""
    return np.array([*range(n_columns - len(owners)), *owners], dtype=np.int64)


def spread_out(rows: Floats, sources: Ints, count: int) -> Floats:
    """So many rows that take even quantiles of each column, combined as by chance."""
    places = ((np.arange(count) + 0.5) * len(rows) / count).astype(np.int64)
    shuffled = np.random.default_rng(0).permuted(
        np.tile(places[:, None], sources.max() + 1), axis=0
    )
    return np.take_along_axis(rows, shuffled[:, sources], axis=0)


def _quantiles(X: Matrix, sources: Ints, n_rows: int) -> Floats:
    picked = slice(_DRAWN_PER_ROW // 2, n_rows * _DRAWN_PER_ROW, _DRAWN_PER_ROW)
    quantiles, extras = np.sort(X, axis=0)[picked], np.arange(sources.max() + 1, len(sources))
    order = np.argsort(X[:, sources[extras]], axis=0)[picked]
    quantiles[:, extras] = X[order, extras]
    return quantiles.astype(np.float64)

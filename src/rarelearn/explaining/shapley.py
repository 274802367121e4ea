"""Shapley values over a table's own columns, by sampling (Štrumbelj and Kononenko 2014).

A walk turns a usual row into the one explained, a column at a time, and credits each column with
its step. So the parts always add up. Every row takes the same walks, whatever its batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarelearn.explaining.usual import Usual, spread_out
from rarelearn.geometry.sampling import positions_in
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import checkpoint

_BATCH_CELLS = 1 << 21
# The parts are centred on the usual rows, unless there are more columns than this.
_MOST_CENTRED = 400
_PROBED_CELLS, _MOST_BLOCKS = 4000, 400


@dataclass(frozen=True)
class Explainer:
    # From encoded rows to the positive class's log-odds.
    log_odds: Callable[[Matrix], Floats]
    usual: Usual
    # For each encoded column, the table's column that it is or stands for.
    sources: Ints
    # Each start is walked from twice, and each walk costs a prediction for each cell.
    n_starts: int

    def __post_init__(self) -> None:
        require(len(self.usual.rows), "This model was saved without its usual values. Refit it.")

    @cached_property
    def base_value(self) -> float:
        return float(self.log_odds(self._starts).mean() + self._centres.sum())

    def parts(self, X: Matrix) -> Floats:
        """Rows by the table's columns. With the base value, each row adds up to its log-odds."""
        return self._walked(X) - self._centres

    def importances(self, probes: Matrix | None = None) -> Floats:
        """Each column's share of how far scores move when it takes another row's value."""
        if probes is None:
            sides = (self.usual.rows, self.usual.positive_rows)
            probes = np.vstack([self.usual_rows(self.n_probes // 2, side) for side in sides])
        others = self.usual_rows(len(probes))[::-1]
        # Each trial scores whole rows, so a wide table's columns are first moved in blocks.
        block_size = -(-self._n_columns // _MOST_BLOCKS)
        blocks = np.arange(self._n_columns) // block_size
        moves = (self._moves(probes, others, blocks) / np.bincount(blocks))[blocks]
        if block_size > 1:
            strongest = np.argsort(-moves, kind="stable")[:_MOST_BLOCKS]
            alone = positions_in(strongest, self._n_columns)
            moves[strongest] = self._moves(probes, others, alone)
        return moves / (moves.sum() or 1.0)

    @property
    def n_probes(self) -> int:
        return 2 * int(np.clip(_PROBED_CELLS // self._n_columns, 8, 150))

    def usual_rows(self, count: int, rows: Floats | None = None) -> Floats:
        return spread_out(self.usual.rows if rows is None else rows, self.sources, count)

    @property
    def _n_columns(self) -> int:
        return int(self.sources.max()) + 1

    @cached_property
    def _starts(self) -> Floats:
        return self.usual_rows(self.n_starts)

    @cached_property
    def _centres(self) -> Floats:
        """So few starts misjudge each column's usual effect, but by as much for every row."""
        if self._n_columns > _MOST_CENTRED:
            return np.zeros(self._n_columns)
        return self._walked(self.usual_rows(len(self.usual.rows))).mean(axis=0)

    def _moves(self, probes: Matrix, others: Floats, blocks: Ints) -> Floats:
        """How far the scores move when a block of columns takes the others' values. -1 is none."""
        rows, columns = np.nonzero(self._differs(probes, others) & (blocks >= 0))
        n_blocks = blocks.max() + 1
        rows, moved = np.divmod(np.unique(rows * n_blocks + blocks[columns]), n_blocks)
        of_encoded = blocks[self.sources]
        scores = self._mixed(probes, others, rows, lambda some: of_encoded != moved[some, None])
        moves = np.abs(scores - self.log_odds(probes)[rows])
        return np.bincount(moved, moves, n_blocks).astype(np.float64)

    def _walked(self, X: Matrix) -> Floats:
        rng, ends = np.random.default_rng(0), self.log_odds(X)
        total = np.zeros((len(X), self._n_columns))
        for start, first in zip(self._starts, self.log_odds(self._starts), strict=True):
            order = rng.permutation(self._n_columns)
            # Going both ways shares what any two columns do together evenly between them.
            for turns in (order, order[::-1]):
                total[:, turns] += self._walk(X, start, turns, first, ends)
        return total / (2 * self.n_starts)

    def _walk(self, X: Matrix, start: Floats, order: Ints, first: float, ends: Floats) -> Floats:
        """Rows by turns. A turn that changes nothing is not scored, and the last is known."""
        starts, turns = np.broadcast_to(start, X.shape), np.argsort(order)[self.sources]
        rows, steps = np.nonzero(self._differs(X, starts)[:, order])
        is_last = np.diff(rows, append=-1) != 0
        scores, inner = ends[rows], np.flatnonzero(~is_last)
        scores[inner] = self._mixed(
            X, starts, rows[inner], lambda some: turns <= steps[inner[some], None]
        )
        parts = np.zeros((len(X), len(order)))
        parts[rows, steps] = scores - np.where(np.roll(is_last, 1), first, np.roll(scores, 1))
        return parts

    def _differs(self, X: Matrix, others: Floats) -> Bools:
        """Rows by the table's columns."""
        differs = (others != X) & ~(np.isnan(X) & np.isnan(others))
        for at in range(self._n_columns, len(self.sources)):
            differs[:, self.sources[at]] |= differs[:, at]
        return differs[:, : self._n_columns]

    def _mixed(
        self, X: Matrix, others: Floats, rows: Ints, is_own: Callable[[slice], Bools]
    ) -> Floats:
        """The log-odds of these rows, with the others' values wherever they keep not their own."""
        scores, size = np.empty(len(rows)), max(1, _BATCH_CELLS // X.shape[1])
        for start in range(0, len(rows), size):
            checkpoint()
            some = slice(start, start + size)
            scores[some] = self.log_odds(np.where(is_own(some), X[rows[some]], others[rows[some]]))
        return scores

"""Symmetric trees, which ask every row the same questions, and how they score binned rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarelearn.runtime.arrays import Bytes, Floats, Int32s, Ints, Matrix, Singles, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import inner_kernel, kernel
from rarelearn.runtime.threads import map_blocks
from rarelearn.trees.binning import Binning

# A leaf's number fits one byte.
MAX_DEPTH = 8
_BLOCK_BYTES = 1 << 19
# With fewer rows than this, setting up the vector loops costs more than they save.
_FEW_ROWS = 4


class Trees(NamedTuple):
    """Level d of a tree sets bit d of the leaf number when a feature's bin is in [low, high].

    One form serves every split: [0, t] takes the gaps with the small values, [1, t] leaves them
    with the large ones, and [c, c] singles out a category.
    """

    features: Int32s
    low: Bytes
    high: Bytes
    leaves: Singles

    @staticmethod
    def blank(n_trees: int, depth: int) -> "Trees":
        low, high = np.zeros((2, n_trees, depth), dtype=np.uint8)
        leaves = np.zeros((n_trees, 1 << depth), dtype=np.float32)
        return Trees(np.zeros((n_trees, depth), dtype=np.int32), low, high, leaves)

    @staticmethod
    def join(parts: Sequence["Trees"]) -> "Trees":
        return Trees(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def between(self, start: int, stop: int) -> "Trees":
        return Trees._make(array[start:stop] for array in self)

    def add_scores(self, bins: Bytes, scores: Singles) -> None:
        _add_scores(*self, bins, scores)


@dataclass(frozen=True)
class TreeEnsemble:
    """Scores `scale` × (`start` + the sum of one leaf per tree)."""

    binning: Binning
    trees: Trees
    start: float
    scale: float = 1.0

    @staticmethod
    def pruned(binning: Binning, trees: Trees, start: float, scale: float = 1.0) -> "TreeEnsemble":
        """Prediction then bins only the columns that some tree asks about."""
        used = np.unique(trees.features) if trees.features.size else np.zeros(1, dtype=np.int32)
        renumbered = np.searchsorted(used, trees.features).astype(np.int32)
        trees = trees._replace(features=renumbered)
        return TreeEnsemble(binning.for_new_rows().select(used), trees, float(start), float(scale))

    def score(self, X: Matrix, n_threads: int) -> Floats:
        scores = np.zeros(len(X), dtype=np.float32)

        def score_block(start: int, stop: int) -> None:
            bins = self.binning.transform(X, 1, rows=slice(start, stop))
            self.trees.add_scores(bins, scores[start:stop])

        block_rows = min(_BLOCK_BYTES // len(self.binning.columns), len(X) // (2 * n_threads) + 1)
        map_blocks(score_block, len(X), max(1024, block_rows), n_threads)
        return (scores.astype(np.float64) + self.start) * self.scale

    def check(self, n_categories: Ints) -> None:
        self.binning.check(n_categories)
        features, low, high, leaves = self.trees
        shaped = features.ndim == 2 and features.shape == low.shape == high.shape
        require(shaped and 0 < features.shape[1] <= MAX_DEPTH, "its trees are misshapen")
        require(leaves.shape == (len(features), 1 << features.shape[1]), "its leaves are misshapen")
        inside = ((features >= 0) & (features < len(self.binning.columns))).all()
        require(inside, "its trees ask about a column that is not there")
        require(is_moderate(leaves), "its leaves are not finite")


@inner_kernel
def is_inside(code: int, low: int, width: int) -> np.bool_:
    # Bytes wrap around, so one comparison tests both ends, on a whole vector of rows at a time.
    return np.uint8(code - low) <= np.uint8(width)


@kernel
def _add_scores(
    features: Int32s, low: Bytes, high: Bytes, leaves: Singles, bins: Bytes, scores: Singles
) -> None:
    if len(scores) < _FEW_ROWS:
        for row in range(len(scores)):
            for tree in range(len(features)):
                leaf = 0
                for level in range(features.shape[1]):
                    code, first = bins[np.uint32(features[tree, level]), row], low[tree, level]
                    leaf |= is_inside(code, first, high[tree, level] - first) << level
                scores[row] += leaves[tree, np.uint8(leaf)]
        return
    chunk = 2048
    leaf_of = np.empty(chunk, dtype=np.uint8)
    for at in range(0, len(scores), chunk):
        size = min(chunk, len(scores) - at)
        out = scores[at : at + size]
        for tree in range(len(features)):
            for i in range(size):
                leaf_of[i] = 0
            for level in range(features.shape[1]):
                codes = bins[features[tree, level], at : at + size]
                first, bit = low[tree, level], np.uint8(1 << level)
                width = np.uint8(high[tree, level] - first)
                for i in range(size):
                    leaf_of[i] |= bit if is_inside(codes[i], first, width) else np.uint8(0)
            values = leaves[tree]
            for i in range(size):
                out[i] += values[leaf_of[i]]

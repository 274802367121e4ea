"""Symmetric trees, which ask every row the same questions, and how they score binned rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarelearn.runtime.arrays import Bytes, Floats, Int32s, Ints, Matrix, Singles, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import inner_kernel, inner_vector_kernel, kernel
from rarelearn.runtime.threads import map_blocks
from rarelearn.trees.binning import Binning

# A leaf's number fits one byte.
MAX_DEPTH = 8
_BLOCK_BYTES = 1 << 19
# Rows are scored this many at a time, so that their bins stay in cache for all the trees.
_CHUNK = 4096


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
        _add_scores(self, bins, scores)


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


@inner_vector_kernel
def descend(codes: Bytes, low: int, high: int, level: int, leaf_of: Bytes) -> None:
    """Set one level's bit in each row's leaf number. `codes` are the bins of its feature."""
    width, bit = np.uint8(high - low), np.uint8(1 << level)
    for row in range(len(leaf_of)):
        leaf_of[row] |= bit if is_inside(codes[row], low, width) else np.uint8(0)


@kernel
def _add_scores(trees: Trees, bins: Bytes, scores: Singles) -> None:
    """Four trees share a pass over the scores."""
    features, low, high, leaves = trees
    found = np.empty((4, min(_CHUNK, len(scores))), dtype=np.uint8)
    for start in range(0, len(scores), _CHUNK):
        out = scores[start : start + _CHUNK]
        for first in range(0, len(leaves), 4):
            n_trees = min(4, len(leaves) - first)
            for at in range(n_trees):
                tree, leaf_of = first + at, found[at, : len(out)]
                for i in range(len(out)):
                    leaf_of[i] = 0
                for level in range(features.shape[1]):
                    codes = bins[features[tree, level], start:]
                    descend(codes, low[tree, level], high[tree, level], level, leaf_of)
            if n_trees == 4:
                a, b, c, d = leaves[first], leaves[first + 1], leaves[first + 2], leaves[first + 3]
                p, q, r, s = found[0], found[1], found[2], found[3]
                for i in range(len(out)):
                    out[i] = out[i] + a[p[i]] + b[q[i]] + c[r[i]] + d[s[i]]
                continue
            for at in range(n_trees):
                for i in range(len(out)):
                    out[i] += leaves[first + at, found[at, i]]

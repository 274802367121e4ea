"""A forest of ordinary trees, and how it scores binned rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarelearn.runtime.arrays import Array, Bytes, Floats, Int32s, Ints, Matrix, Singles
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import map_blocks
from rarelearn.trees.binning import Binning

_BLOCK_BYTES = 1 << 18
# The rows that walk a tree together, and their steps between two looks for those that are done.
_WALKERS, _STRIDE = 1024, 4
# A node is walked as one 64-bit word: its lowest bin, and from these bits on, its count of bins,
# its feature and its child.
_SPAN, _FEATURE, _CHILD = 8, 16, 36
_MAX_FEATURES, _MAX_TREE_NODES = 1 << (_CHILD - _FEATURE), 1 << (63 - _CHILD)


class Nodes(NamedTuple):
    """A row goes to `child`, or to the node after it if its bin is in [low, high].

    A leaf has child 0, and in `values` the share of rare rows that reached it.
    """

    features: Int32s
    low: Bytes
    high: Bytes
    child: Int32s
    values: Singles


@dataclass(frozen=True)
class Forest:
    """Scores the log-odds of the mean leaf, with `floor` added to each side."""

    binning: Binning
    nodes: Nodes
    # Each tree's first node, which its children are counted from; and one past the last tree.
    starts: Ints
    floor: float

    @staticmethod
    def of(binning: Binning, trees: Sequence[Nodes], floor: float) -> "Forest":
        starts = np.cumsum([0, *(len(tree.child) for tree in trees)])
        nodes = Nodes(*map(np.concatenate, zip(*trees, strict=True)))
        return Forest(binning.for_new_rows(), nodes, starts, floor)

    def score(self, X: Matrix, n_threads: int) -> Floats:
        def vote(start: int, stop: int) -> Floats:
            bins = self.binning.transform(X, 1, rows=slice(start, stop))
            return _sum_leaves(words, self.nodes.values, self.starts, np.ascontiguousarray(bins.T))

        words = self._words
        block_rows = min(_BLOCK_BYTES // len(self.binning.columns), len(X) // n_threads + 1)
        shares = np.concatenate(map_blocks(vote, len(X), max(_WALKERS, block_rows), n_threads))
        shares /= len(self.starts) - 1
        return np.log((shares + self.floor) / (1 - shares + self.floor))

    def check(self, n_categories: Ints) -> None:
        self.binning.check(n_categories)
        nodes, starts = self.nodes, self.starts
        require(starts.ndim == 1 and len(starts) > 1 and starts[0] == 0, "its forest is empty")
        shaped = all(array.shape == (starts[-1],) for array in nodes)
        require(shaped and (starts[1:] > starts[:-1]).all(), "its forest is misshapen")
        sizes = np.diff(starts)
        within = sizes.max() < _MAX_TREE_NODES and len(self.binning.columns) <= _MAX_FEATURES
        require(within, "its forest is too large")
        own = locate_nodes(starts)[1]
        # Children come after their parents, so every walk ends.
        onward = (nodes.child > own) & (nodes.child < np.repeat(sizes, sizes) - 1)
        require((onward | (nodes.child == 0)).all(), "its forest has a stray branch")
        inside = (nodes.features >= 0) & (nodes.features < len(self.binning.columns))
        require(inside.all(), "its forest asks about a column that is not there")
        shares = ((nodes.values >= 0) & (nodes.values <= 1)).all()
        require(shares and 0 < self.floor < 1, "its forest's leaves are not shares")

    @cached_property
    def _words(self) -> Array:
        """A leaf takes no bin and is its own child, so that a row may step on the spot."""
        features, low, high, child, _ = self.nodes
        words = np.where(child, child, locate_nodes(self.starts)[1]) << _CHILD
        words |= features.astype(np.int64) << _FEATURE
        words |= ((high - low + 1) * (child > 0)).astype(np.uint16) << _SPAN | low
        return words.view(np.uint64)


def locate_nodes(starts: Ints) -> tuple[Ints, Ints]:
    """Each node's tree, and its number within that tree."""
    trees = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    return trees, np.arange(len(trees)) - starts[trees]


@kernel
def _sum_leaves(words: Array, values: Singles, starts: Ints, bins: Bytes) -> Floats:
    """Many rows step down a tree together, so that none waits on its own last load.

    `bins` is rows by features.
    """
    index, byte = np.uint64, np.uint8
    n_rows, n_features = bins.shape
    totals, cells = np.zeros(n_rows), bins.ravel()
    rows, places = np.empty(_WALKERS, dtype=np.uint32), np.empty(_WALKERS, dtype=np.uint32)
    for root in starts[:-1]:
        tree, shares = words[root:], values[root:]
        for first in range(0, n_rows, _WALKERS):
            n_walking = min(_WALKERS, n_rows - first)
            for i in range(n_walking):
                rows[i], places[i] = first + i, 0
            while n_walking:
                for _ in range(_STRIDE):
                    for i in range(n_walking):
                        word = tree[places[i]]
                        feature = (word >> index(_FEATURE)) & index(_MAX_FEATURES - 1)
                        code = cells[index(rows[i]) * index(n_features) + feature]
                        inside = byte(code - byte(word)) < byte(word >> index(_SPAN))
                        places[i] = (word >> index(_CHILD)) + index(inside)
                kept = index(0)
                for i in range(n_walking):
                    row, place = rows[i], places[i]
                    arrived = byte(tree[place] >> index(_SPAN)) == 0
                    totals[row] += shares[place] * np.float32(arrived)
                    rows[kept], places[kept] = row, place
                    kept += index(not arrived)
                n_walking = np.int64(kept)
    return totals

"""Leaves that never step against a feature's direction. A sum of such trees never does either."""

import numpy as np

from rarelearn.runtime.arrays import Bytes, Ints, Singles
from rarelearn.runtime.kernels import inner_kernel
from rarelearn.trees.bundles import RAISED
from rarelearn.trees.ensemble import Trees

_SWEEPS = 6


@inner_kernel
def hold_directions(
    trees: Trees, tree: int, directions: Ints, leaf_of: Bytes, hessians: Singles
) -> None:
    """Pools the pairs of leaves that are out of order, by weight, then settles what is left."""
    leaves, depth = trees.leaves[tree], trees.features.shape[1]
    # Per level, the bit of the side that must score higher; -1 if either may.
    higher, is_free = np.empty(depth, dtype=np.int64), True
    for level in range(depth):
        direction = directions[trees.features[tree, level]] * (trees.high[tree, level] > 0)
        is_inside_larger = trees.low[tree, level] >= RAISED
        higher[level] = ((direction > 0) == is_inside_larger) << level if direction else -1
        is_free = is_free and direction == 0
    if is_free:
        return
    weights = np.empty(len(leaves))
    for leaf in range(len(leaves)):
        weights[leaf] = 1e-9
    for row in range(len(leaf_of)):
        weights[leaf_of[row]] += hessians[row]
    for sweep in range(_SWEEPS + 1):
        for level in range(depth):
            for upper in range(len(leaves)):
                lower = upper ^ (1 << level)
                if upper & (1 << level) != higher[level] or leaves[upper] >= leaves[lower]:
                    continue
                if sweep < _SWEEPS:
                    total = weights[upper] * leaves[upper] + weights[lower] * leaves[lower]
                    leaves[lower] = total / (weights[upper] + weights[lower])
                # A running maximum along one level after another leaves them all in order.
                leaves[upper] = leaves[lower]

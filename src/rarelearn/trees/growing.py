"""Growing one symmetric tree, on one thread.

A level takes tens of microseconds, less than waking another thread does. So threads share coarser
work: folds, classes, and blocks of rows to bin and to score.
"""

import math
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Bytes, Singles
from rarelearn.runtime.draws import mix, uniform
from rarelearn.runtime.kernels import inner_kernel, inner_vector_kernel, kernel
from rarelearn.trees.binning import Features
from rarelearn.trees.bundles import RAISED, bundle, plan_bundles
from rarelearn.trees.ensemble import Trees, descend
from rarelearn.trees.histograms import (
    GROUP,
    MOST_CUTS,
    NO_NODE,
    PACKED_TOTAL,
    Penalty,
    Split,
    Workspace,
    find_split,
    pack,
    sum_group,
    sum_inside,
    unpack,
)

# Bounds the memory of the sums on very wide tables.
_MAX_CANDIDATES = 4096


@dataclass(frozen=True)
class TreeSettings:
    depth: int
    # A leaf's value is G / (H + l2 + damping·|G|), so it never passes 1 / damping. A plain Newton
    # step is wild on a rare class, whose hessians start near zero.
    damping: float = 0.0
    # The share of the features that each tree may use.
    feature_share: float = 1.0
    # Try one random cut per feature and level. The best of all cuts overfits a few rare rows.
    random_cuts: bool = False


class Grower:
    """Owns the memory that trees are grown in, for one sample of rows after another."""

    def __init__(self, features: Features, settings: TreeSettings) -> None:
        self.bundles, self.settings = plan_bundles(features), settings
        n_bundles = len(self.bundles.n_bins)
        n_groups = math.ceil(min(_MAX_CANDIDATES, settings.feature_share * n_bundles) / GROUP)
        self.n_candidates = min(n_bundles, GROUP * n_groups)
        cells = (int(self.bundles.n_bins.max()) << (settings.depth - 1)) + 8
        self._sums = np.zeros((GROUP * n_groups, cells), dtype=np.int64)

    def workspace(self, bins: Bytes, l2: float = 0.0) -> Workspace:
        n_rows, n_leaves = bins.shape[1], 1 << self.settings.depth
        return Workspace(
            bins,
            bundle(bins, self.bundles),
            *self.bundles,
            l2=float(l2),
            damping=float(self.settings.damping),
            random_cuts=bool(self.settings.random_cuts),
            packed=np.empty(n_rows, dtype=np.int64),
            leaf_of=np.empty(n_rows, dtype=np.uint8),
            leaf_sums=np.empty(n_leaves, dtype=np.int64),
            node_of=np.empty(n_leaves, dtype=np.int16),
            parent_of=np.empty(n_leaves, dtype=np.int64),
            listed_rows=np.empty(n_rows, dtype=np.uint32),
            listed_nodes=np.empty(n_rows, dtype=np.uint8),
            listed_packed=np.empty(n_rows, dtype=np.int64),
            candidates=np.empty(self.n_candidates, dtype=np.int64),
            sums=self._sums,
            gains=np.empty(MOST_CUTS, dtype=np.float32),
        )


@kernel
def grow_tree(
    space: Workspace, gradients: Singles, hessians: Singles, key: int, trees: Trees, tree: int
) -> None:
    """Fill in one of `trees`, and leave each row's leaf in `space.leaf_of`.

    `gradients` point downhill, so a leaf's value has their sign.
    """
    gradient_unit, hessian_unit = _pack_rows(space, gradients, hessians)
    penalty = Penalty(
        np.float32(space.l2 / hessian_unit + 1.0),
        np.float32(space.damping * gradient_unit / hessian_unit),
    )
    _choose_candidates(space, key)
    cut_key = np.int64(mix(key, -2) >> np.uint64(11))
    n_listed, n_summed, n_nodes = _list_all(space), np.int64(0), np.int64(1)
    for level in range(trees.features.shape[1]):
        if level:
            n_summed, n_nodes = n_nodes, _number_nodes(space, level, n_nodes)
            n_listed = _list_new(space, n_summed)
        # If no candidate varies, every row goes inside.
        best = Split(np.float32(-1), 0, 0, space.n_bins[space.candidates[0]] - 1)
        for first in range(0, len(space.candidates), GROUP):
            sum_group(space, first, n_summed, n_nodes, n_listed)
            for slot in range(first, min(first + GROUP, len(space.candidates))):
                split = find_split(space, slot, level, n_nodes, penalty, cut_key)
                best = split if split.gain > best.gain else best
        _apply(space, best, trees, tree, level)
    for leaf in range(trees.leaves.shape[1]):
        g, h = unpack(space.leaf_sums[leaf])
        gradient, hessian = g * gradient_unit, (h + 1.0) * hessian_unit
        trees.leaves[tree, leaf] = gradient / (hessian + space.l2 + space.damping * abs(gradient))


@inner_vector_kernel
def _pack_rows(space: Workspace, gradients: Singles, hessians: Singles) -> tuple[float, float]:
    """Gives what one packed unit of gradient, and of hessian, stands for."""
    g_total, h_total = 1e-30, 1e-30
    for row in range(len(gradients)):
        g_total += abs(gradients[row])
        h_total += hessians[row]
    g_scale, h_scale, packed = PACKED_TOTAL / g_total, PACKED_TOTAL / h_total, space.packed
    for row in range(len(gradients)):
        packed[row] = pack(gradients[row] * g_scale, hessians[row] * h_scale)
    return g_total / PACKED_TOTAL, h_total / PACKED_TOTAL


@inner_kernel
def _choose_candidates(space: Workspace, key: int) -> None:
    """Selection sampling: a uniform subset of the features, in order."""
    n_features, chosen = len(space.n_bins), 0
    for feature in range(n_features):
        if uniform(key, feature) * (n_features - feature) < len(space.candidates) - chosen:
            space.candidates[chosen] = feature
            chosen += 1


@inner_kernel
def _list_all(space: Workspace) -> int:
    leaf_of, rows, nodes = space.leaf_of, space.listed_rows, space.listed_nodes
    packed, listed_packed = space.packed, space.listed_packed
    for row in range(len(leaf_of)):
        leaf_of[row], rows[row], nodes[row], listed_packed[row] = 0, row, 0, packed[row]
    space.node_of[0] = 0
    return len(leaf_of)


@inner_kernel
def _number_nodes(space: Workspace, level: int, n_nodes: int) -> int:
    """Of each leaf that the last split parted, the lighter side becomes a new node.

    The heavier side keeps its parent's sums, less that node's. Gives the new count of nodes.
    """
    n_parents = 1 << (level - 1)
    for outside in range(n_parents):
        inside, parent = outside + n_parents, space.node_of[outside]
        is_lighter = unpack(space.leaf_sums[inside])[1] < unpack(space.leaf_sums[outside])[1]
        light, heavy = (inside, outside) if is_lighter else (outside, inside)
        space.node_of[light], space.node_of[heavy] = NO_NODE, parent
        if space.leaf_sums[light]:
            space.node_of[light], space.parent_of[n_nodes] = n_nodes, parent
            n_nodes += 1
    return n_nodes


@inner_kernel
def _list_new(space: Workspace, first_new: int) -> int:
    """The rows of the nodes that have no sums yet."""
    leaf_of, rows, nodes = space.leaf_of, space.listed_rows, space.listed_nodes
    packed, listed_packed, node_of = space.packed, space.listed_packed, space.node_of
    count = np.uint64(0)
    for row in range(len(leaf_of)):
        rows[count] = row
        count += np.uint64(node_of[leaf_of[row]] >= first_new)
    for i in range(np.int64(count)):
        nodes[i], listed_packed[i] = node_of[leaf_of[rows[i]]], packed[rows[i]]
    return np.int64(count)  # type: ignore[return-value]


@inner_kernel
def _apply(space: Workspace, split: Split, trees: Trees, tree: int, level: int) -> None:
    """Record one level's split, and part the rows and the leaves' sums by it."""
    candidate = space.candidates[split.slot]
    feature, low, high = space.members[candidate, 0], split.low, split.high
    if space.n_flags[candidate]:
        feature, low, high = space.members[candidate, low], RAISED, RAISED
    trees.features[tree, level] = feature
    trees.low[tree, level], trees.high[tree, level] = low, high
    descend(space.bins[feature], np.uint8(low), np.uint8(high), level, space.leaf_of)
    for leaf in range(1 << level):
        node = space.node_of[leaf]
        inside, total = (0, 0) if node == NO_NODE else sum_inside(space, split, node)
        space.leaf_sums[leaf], space.leaf_sums[leaf + (1 << level)] = total - inside, inside

"""Binning and both kinds of tree."""

import numpy as np

from rarelearn.runtime.arrays import Array, Ints
from rarelearn.storage.onnx.graph import ML, Graph, tensor
from rarelearn.trees.binning import Binning
from rarelearn.trees.ensemble import TreeEnsemble, Trees
from rarelearn.trees.forest import Forest, Nodes, locate_nodes

_ABOVE_EVERY_BIN = 256.0
_AT_MOST, _EQUAL = 0, 4


def ensemble_score(graph: Graph, X: str, ensemble: TreeEnsemble) -> str:
    total = _sum_trees(graph, X, ensemble.binning, *_unfold(ensemble.trees))
    return graph.op("Mul", graph.op("Add", total, ensemble.start), ensemble.scale)


def forest_score(graph: Graph, X: str, forest: Forest) -> str:
    total = _sum_trees(graph, X, forest.binning, forest.nodes, forest.starts)
    share = graph.clip(graph.op("Div", total, len(forest.starts) - 1.0), 0, 1)
    odds = graph.op(
        "Div", graph.op("Add", share, forest.floor), graph.op("Sub", 1 + forest.floor, share)
    )
    return graph.op("Log", odds)


def _unfold(trees: Trees) -> tuple[Nodes, Ints]:
    """Symmetric trees as ordinary ones, with their nodes in heap order."""
    trees = trees if len(trees.leaves) else Trees.blank(1, 1)
    n_trees, depth = trees.features.shape
    n_leaves = 1 << depth
    levels = np.repeat(np.arange(depth), 1 << np.arange(depth))
    # Heap order spells the path from its top bit, and a leaf's number from its bottom bit.
    paths = np.arange(n_leaves).reshape([2] * depth).T.ravel()

    def pad(splits: Array) -> Array:
        return np.pad(splits, ((0, 0), (0, n_leaves))).ravel()

    child = np.tile(2 * np.arange(n_leaves - 1, dtype=np.int32) + 1, (n_trees, 1))
    values = np.pad(trees.leaves[:, paths], ((0, 0), (n_leaves - 1, 0))).ravel()
    features, low, high = (pad(array[:, levels]) for array in trees[:3])
    starts = np.arange(n_trees + 1) * (2 * n_leaves - 1)
    return Nodes(features, low, high, pad(child), values), starts


def _sum_trees(graph: Graph, X: str, binning: Binning, nodes: Nodes, starts: Ints) -> str:
    bins = _bins(graph, X, binning)
    # A split [1, t] reads a second copy of the bins, in which a gap is the largest.
    gaps_last = graph.op("Where", graph.op("Less", bins, 0.5), _ABOVE_EVERY_BIN, bins)
    # A root that is a leaf counts as a branch too, with itself on both sides.
    is_leaf, roots = nodes.child == 0, starts[:-1]
    is_branch = ~is_leaf
    is_branch[roots] = True
    branches, branch_numbers = np.flatnonzero(is_branch), is_branch.cumsum() - 1
    outside = starts[locate_nodes(starts)[0][branches]] + nodes.child[branches]
    inside = outside + ~is_leaf[branches]
    # Leaves of one value are written once.
    values = np.unique(nodes.values[is_leaf])
    numbers = branch_numbers.copy()
    numbers[is_leaf] = np.searchsorted(values, nodes.values[is_leaf])
    low = nodes.low[branches]
    total = graph.op(
        "TreeEnsemble",
        graph.cast(graph.join([bins, gaps_last]), np.float32),
        domain=ML,
        n_targets=1,
        tree_roots=branch_numbers[roots],
        nodes_featureids=nodes.features[branches] + len(binning.columns) * (low == 1),
        nodes_modes=tensor(np.where(low > 1, _EQUAL, _AT_MOST).astype(np.uint8)),
        nodes_splits=tensor(nodes.high[branches].astype(np.float32)),
        nodes_truenodeids=numbers[inside],
        nodes_trueleafs=is_leaf[inside].astype(int),
        nodes_falsenodeids=numbers[outside],
        nodes_falseleafs=is_leaf[outside].astype(int),
        leaf_targetids=np.zeros(len(values), dtype=int),
        leaf_weights=tensor(values),
    )
    return graph.cast(total, np.float64)


def _bins(graph: Graph, X: str, binning: Binning) -> str:
    values = graph.columns(X, binning.columns)
    is_gap = graph.op("IsNaN", values)
    n_features, width = binning.edges.shape
    first_edges = np.arange(n_features) * width
    place: str | Array = first_edges
    for step in (width >> np.arange(1, width.bit_length())).tolist():  # A binary search.
        edge = graph.op("Gather", binning.edges.ravel(), graph.op("Add", place, step - 1))
        passed = graph.cast(graph.op("Greater", values, edge), np.int64)
        place = graph.op("Add", place, graph.op("Mul", passed, step))
    ranks = graph.cast(graph.op("Sub", place, first_edges - 1), np.float64)
    bins = graph.op("Where", is_gap, 0.0, ranks)
    is_category = np.diff(binning.starts) > 0
    if not is_category.any():
        return bins
    slots = graph.op(
        "Where", graph.op("Or", is_gap, ~is_category), 0.0, graph.op("Add", values, 1.0)
    )
    cells = graph.op("Add", graph.cast(slots, np.int64), binning.starts[:-1] * is_category)
    looked_up = graph.op("Gather", binning.category_bins[0].astype(np.float64), cells)
    return graph.op("Where", is_category, looked_up, bins)

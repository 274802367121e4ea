"""The engine's kernels against slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import as_task, seeds

from rarelearn.trees.binning import fit_features
from rarelearn.trees.categories import assign_folds, category_rates
from rarelearn.trees.ensemble import Trees
from rarelearn.trees.forest import Forest
from rarelearn.trees.growing import Grower, TreeSettings, grow_tree
from rarelearn.trees.random_trees import grow_random_tree


def binned(seed, n_rows=200, max_bins=8):
    """Two numbers, one with gaps; a category; and eight flags."""
    rng = np.random.default_rng(seed)
    X = np.c_[
        rng.standard_normal((n_rows, 2)),
        rng.integers(5, size=n_rows),
        rng.random((n_rows, 8)) < 0.4,
    ]
    X[rng.random(n_rows) < 0.2, 1] = np.nan
    task = as_task(X, rng.random(n_rows) < 0.3, [0, 0, 5] + [0] * 8)
    features = fit_features(task, max_bins, np.ones(n_rows, dtype=np.uint8))
    return task, features, features.binning.transform(X, 1)


def leaves_of(trees, tree, bins):
    codes = bins[trees.features[tree]]
    inside = (codes >= trees.low[tree, :, None]) & (codes <= trees.high[tree, :, None])
    return (1 << np.arange(len(inside))) @ inside


def grow(features, bins, gradients, hessians, settings, l2=1.0):
    space, trees = Grower(features, settings).workspace(bins, l2), Trees.blank(1, settings.depth)
    grow_tree(space, gradients.astype(np.float32), hessians.astype(np.float32), 0, trees, 0)
    return trees, space.leaf_of


@given(seeds, st.integers(2, 255), st.sampled_from([np.float32, np.float64]), st.sampled_from("CF"))
def test_bins_are_ranks_among_the_edges(seed, max_bins, dtype, order):
    task, features, _ = binned(seed, 700, max_bins)
    X = np.array(task.X, dtype, order=order)
    bins = features.binning.transform(X, 2)
    for at in (0, 1):
        ranks = 1 + np.searchsorted(features.binning.edges[at], X[:, at])
        assert_array_equal(bins[at], np.where(np.isnan(X[:, at]), 0, ranks))
        assert bins[at].max() == max_bins


def test_few_values_get_a_bin_each_and_constants_none():
    X = np.c_[[0.0] * 96 + [1, 2, 4, 8], np.ones(100)]
    binning = fit_features(as_task(X, np.arange(100) % 2), 6, np.ones(100, dtype=np.uint8)).binning
    assert binning.columns.tolist() == [0]
    assert binning.edges[0, :5].tolist() == [0.5, 1.5, 3, 6, np.inf]


def test_a_rows_own_label_never_reaches_its_category_rate():
    rng = np.random.default_rng(0)
    codes = rng.integers(50, size=300) * 1.0
    y = rng.random(300) < 0.2
    folds = assign_folds(300, None, rng)
    folds[1] = 0
    before = category_rates(codes, 50, y, np.ones(300), folds)
    y[:2] = ~y[:2]
    after = category_rates(codes, 50, y, np.ones(300), folds)
    assert_allclose(after[folds[0]], before[folds[0]])
    assert not np.allclose(after[0], before[0])


@given(seeds, st.integers(1, 8), st.sampled_from([0.0, 0.3]))
def test_each_level_takes_the_best_of_all_splits(seed, depth, damping):
    """The deeper trees have many empty leaves."""
    _, features, bins = binned(seed)
    rng = np.random.default_rng(seed)
    g, h = rng.standard_normal(200) + (bins[1] == 0), rng.uniform(0.1, 1, 200)
    trees, leaf_of = grow(features, bins, g, h, TreeSettings(depth, damping))

    def values_and_gain(nodes):
        G, H = np.bincount(nodes, g, 1 << depth), np.bincount(nodes, h, 1 << depth)
        values = G / (H + 1 + damping * np.abs(G))
        return values, values @ G

    assert_array_equal(leaf_of, leaves_of(trees, 0, bins))
    assert_allclose(trees.leaves[0], values_and_gain(leaf_of)[0], atol=1e-4)
    for level in range(depth):
        above = leaf_of & ((1 << level) - 1)
        best = max(
            values_and_gain(above + (1 << level) * ((codes >= low) & (codes <= high)))[1]
            for codes, n_bins, isolates in zip(
                bins, features.n_bins, features.isolates, strict=True
            )
            for high in range(0 if (codes == 0).any() else 1, n_bins - 1)
            for low in {0, min(1, high), high * isolates}
        )
        assert values_and_gain(leaf_of & ((2 << level) - 1))[1] == pytest.approx(best, rel=1e-4)


@given(seeds, st.integers(1, 8))
def test_scores_are_sums_of_leaves(seed, depth):
    rng, trees = np.random.default_rng(seed), Trees.blank(5, depth)
    bins = rng.integers(256, size=(6, 2100), dtype=np.uint8)
    trees.features[:] = rng.integers(6, size=(5, depth))
    trees.leaves[:] = rng.random(trees.leaves.shape)
    trees.low[:], trees.high[:] = np.sort(rng.integers(256, size=(2, 5, depth)), axis=0)
    trees.add_scores(bins, scores := np.zeros(2100, dtype=np.float32))
    assert_allclose(
        scores, sum(trees.leaves[at, leaves_of(trees, at, bins)] for at in range(5)), rtol=1e-6
    )


@given(seeds)
def test_a_random_trees_leaves_hold_their_rows_rare_share(seed):
    task, features, bins = binned(seed)
    weight = np.random.default_rng(seed).uniform(0.5, 2, 200)
    nodes = grow_random_tree(bins, task.y, weight, 3, 4, seed)

    def walk(codes, node=0):
        if not nodes.child[node]:
            return node
        return walk(
            codes,
            nodes.child[node]
            + (nodes.low[node] <= codes[nodes.features[node]] <= nodes.high[node]),
        )

    reached = np.array([walk(codes) for codes in bins.T])
    assert np.unique(reached, return_counts=True)[1].min() >= 4
    shares = np.bincount(reached, weight * task.y)[reached] / np.bincount(reached, weight)[reached]
    scores = Forest.of(features.binning, [nodes] * 2, 0.1).score(np.tile(task.X, (13, 1)), 2)
    assert_allclose(scores, np.tile(np.log((shares + 0.1) / (1.1 - shares)), 13), atol=1e-5)

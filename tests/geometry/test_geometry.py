"""Each step against a full distance matrix or a library, and against a case worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import calinski_harabasz_score
from support import points, same_grouping, seeds

from rarelearn.geometry.density import cutoff_distance, density_peaks, overlap_region
from rarelearn.geometry.distances import closest, gaussian_sums
from rarelearn.geometry.kmeans import calinski_harabasz, kmeans
from rarelearn.geometry.linkage import dbscan, density_radii, multi_density_dbscan, single_linkage
from rarelearn.geometry.neighbours import nearest, nearest_within
from rarelearn.geometry.partitions import PARTITIONS, partition
from rarelearn.geometry.row_types import BORDER, NOISE, SAFE, type_rows
from rarelearn.geometry.sampling import apportion, draw_by_weight, keep_hardest
from rarelearn.geometry.space import fit_space


def line(*values):
    return np.array(values, dtype=np.float32)[:, None]


def place(X, n_categories):
    return fit_space(X, np.array(n_categories), 1).transform(X, 1)


@given(seeds)
def test_numbers_are_standardised(seed):
    X = points(seed, 50).astype(float) * [1, 1e-9, 1e9] + [1e6, 0, 0]
    assert_allclose(place(X, [0, 0, 0]), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-5)


def test_a_gap_sits_at_the_mean_with_a_flag():
    assert place(np.array([[np.nan], [1.0], [3.0]]), [0]).tolist() == [[0, 1], [-1, 0], [1, 0]]


@pytest.mark.parametrize("count", [2, 5, 16, 500])
def test_different_categories_are_two_apart_in_few_axes(count):
    placed = place(np.arange(count)[:, None] * 1.0, [count])
    assert placed.shape[1] <= 16
    assert pdist(placed, "sqeuclidean").mean() == pytest.approx(2, rel=0.02)


@given(seeds, st.integers(2, 1200), st.integers(1, 9), st.integers(1, 7))
def test_neighbours_are_the_nearest_other_rows(seed, n_rows, n_axes, k):
    rows = points(seed, n_rows, n_axes)
    found, distances = nearest_within(rows, k, 2)
    full = cdist(rows, rows) + np.diag([np.inf] * n_rows)
    assert_allclose(distances, np.sort(full)[:, : min(k, n_rows - 1)], rtol=1e-5)
    assert_allclose(np.take_along_axis(full, found, axis=1), distances, rtol=1e-5)


def test_the_tree_search_agrees_with_the_scan():
    rows, own = points(0, 12_000, 2), np.arange(300)
    by_tree = nearest(rows[own], rows, 4, 2, own=own)
    by_scan = nearest(rows[own], rows, 4, 2, own=own, limits=np.full(300, 12_000))
    assert_array_equal(by_tree[0], by_scan[0])
    assert_allclose(by_tree[1], by_scan[1], rtol=1e-5)


@given(seeds, st.integers(1, 600))
def test_closest_centres_and_gaussian_sums(seed, n_centres):
    rows, centres = points(seed, 700), points(seed + 1, n_centres)
    squares, weights = cdist(rows, centres, "sqeuclidean"), np.linspace(-1, 2, n_centres)
    assert_allclose(
        squares[np.arange(700), closest(rows, centres, 2)], squares.min(axis=1), rtol=1e-5
    )
    assert_allclose(
        gaussian_sums(rows, centres, weights, 0.3, 2), np.exp(-0.3 * squares) @ weights, atol=1e-4
    )


@given(seeds, st.integers(20, 700), st.sampled_from([0.02, 0.3]))
def test_density_peaks_match_the_definition(seed, n_rows, quantile):
    rows = (points(seed, n_rows) * 8).round()  # Whole numbers: exact distances, ties and repeats.
    peaks, full = density_peaks(rows, np.arange(n_rows), quantile, 2), cdist(rows, rows)
    cutoff = np.quantile(full[full > 0], quantile, method="inverted_cdf")
    density = (full <= cutoff).sum(axis=1)
    order = np.argsort(-density, kind="stable")
    separation = np.empty(n_rows)
    for rank, row in enumerate(order):
        separation[row] = full[row, order[:rank]].min() if rank else full[row].max()
    assert peaks.cutoff == pytest.approx(cutoff)
    assert_array_equal(peaks.density, density)
    assert_allclose(peaks.separation, separation, rtol=1e-6)


def test_density_peaks_by_hand():
    peaks = density_peaks(line(0, 1, 2, 10), np.arange(4), 0.02, 1)
    assert (peaks.cutoff, peaks.density.tolist(), peaks.separation.tolist()) == (
        1,
        [2, 3, 2, 1],
        [1, 9, 1, 8],
    )
    assert_allclose(peaks.prominence, [2 / 27, 1, 2 / 27, 8 / 27])
    assert cutoff_distance(line(4, 4, 4), 0.02, 1) == 0


def test_the_overlap_needs_neighbouring_balls():
    common = line(-3, 0, 3)
    assert overlap_region(line(3, 5), common).tolist() == [False, False, True]
    assert not overlap_region(line(5, 7), common).any()


@given(seeds, st.integers(2, 6))
def test_kmeans_is_near_the_librarys_best(seed, k):
    rows = points(seed, 300)
    centres, labels = kmeans(rows, k, np.random.default_rng(seed))
    assert_allclose(centres, [rows[labels == at].mean(axis=0) for at in range(k)], atol=1e-5)
    assert (
        np.square(rows - centres[labels]).sum()
        < 1.25 * KMeans(k, random_state=0).fit(rows).inertia_
    )
    assert calinski_harabasz(rows, centres, labels) == pytest.approx(
        calinski_harabasz_score(rows, labels), rel=1e-4
    )


@given(seeds, st.integers(1, 30))
def test_single_linkage_matches_scipy(seed, n_clusters):
    rows = points(seed, 120)
    assert same_grouping(
        single_linkage(rows, n_clusters), fcluster(linkage(rows), n_clusters, "maxclust")
    )


@given(seeds, st.floats(0.2, 1.0), st.integers(2, 5))
def test_dbscan_matches_scikit_learn(seed, radius, min_points):
    rows = points(seed, 150)
    ours = dbscan(rows, radius, min_points, 1)
    theirs = DBSCAN(radius, min_samples=min_points).fit(rows)
    assert_array_equal(ours < 0, theirs.labels_ < 0)
    assert same_grouping(
        ours[theirs.core_sample_indices_], theirs.labels_[theirs.core_sample_indices_]
    )


def test_each_radius_finds_the_clusters_of_its_density():
    rows = line(0, 1, 2, 100, 110, 120, 900)
    assert multi_density_dbscan(rows, [1, 10], 3, 1).tolist() == [0, 0, 0, 1, 1, 1, -1]
    assert density_radii(rows, 1, 3, np.random.default_rng(0), 1) == [1, 10, 780]


@pytest.mark.parametrize("kind", PARTITIONS)
@pytest.mark.parametrize(
    "rows", [points(0, 400), points(0, 400).clip(0, 1).round()], ids=["spread", "repeated"]
)
def test_no_part_is_empty(kind, rows):
    sizes = np.bincount(partition(rows, kind, 30, 100, np.random.default_rng(0), 2))
    assert sizes.all()
    assert len(sizes) == (30 if kind == "random" else min(30, len(np.unique(rows, axis=0))))


@given(seeds)
def test_row_types_match_the_definition(seed):
    rows = points(seed, 200)
    y = rows[:, 0] + np.random.default_rng(seed + 1).standard_normal(200) > 1
    others = (y[np.argsort(cdist(rows, rows))[:, 1:6]] != y[:, None]).sum(axis=1)
    expected = np.array([SAFE, SAFE, SAFE, BORDER, BORDER, NOISE])[others]
    assert_array_equal(type_rows(rows, y, 5, None, np.random.default_rng(0), 2), expected)
    assert (type_rows(rows, y, 5, 80, np.random.default_rng(0), 2) == expected).mean() > 0.95


@given(st.lists(st.integers(1, 100), min_size=1), st.integers(0, 500))
def test_quotas_add_up_and_stay_within_one(shares, total):
    quotas = apportion(np.array(shares), total)
    assert quotas.sum() == total
    assert np.abs(quotas - np.array(shares) * total / sum(shares)).max() < 1


def test_thinning_keeps_the_hard_rows_and_the_totals():
    y = np.arange(1000) < 30
    kept, counts = keep_hardest(y, np.arange(1000.0), 50, np.random.default_rng(0))
    assert_allclose(np.bincount(y[kept], counts), [970, 30])
    assert kept[counts == 1].tolist() == [*range(30), *range(950, 1000)]


@given(seeds)
def test_a_draw_follows_the_weights_and_holds_both_classes(seed):
    y, weight = np.arange(3000) == 7, np.repeat([0.0, 1.0, 3.0], 1000)
    rows = draw_by_weight(y, weight, np.random.default_rng(seed))
    assert set(y[rows]) == {False, True}
    assert_allclose(np.bincount(rows // 1000) / len(rows), [0, 0.25, 0.75], atol=0.04)

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale
from support import SAMPLERS, blobs, imbalanced_learn, mixed, quick, seeds

from rarelearn import InputError
from rarelearn.geometry.row_types import BORDER, NOISE
from rarelearn.samplers.swarm import swarm
from rarelearn.samplers.synthesis import spread_evenly

samplers = pytest.mark.parametrize("name", SAMPLERS)


@given(seeds, st.integers(2, 30), st.integers(1, 6))
def test_smote_rows_lie_between_a_row_and_a_near_one(seed, n_rare, k):
    X, y = blobs(80, n_rare, seed=seed)
    sampler = quick("SMOTE", k_neighbors=k)
    new, labels = sampler.fit_resample(X, y)
    assert_array_equal(new[:80], X)
    assert labels[80:].tolist() == [1] * (80 - 2 * n_rare)
    distances = cdist(scale(X), scale(X)) + np.where(y, 0, np.inf)
    for row, (start, end) in zip(new[80:], sampler.source_rows_[80:], strict=True):
        assert end in distances[start].argsort()[1 : min(k + 1, n_rare)]
        steps = (row - X[start]) / (X[end] - X[start])
        assert_allclose(steps, np.clip(steps[0], 0, 1), atol=1e-6)


@pytest.mark.parametrize(
    "strategy", ["auto", "all", "minority", "not minority", "not majority", {1: 45}, 0.5]
)
def test_counts_are_imbalanced_learns(strategy):
    X, y = blobs(150, 20)
    y[:30] = y[:30] if strategy == 0.5 else 2
    added = imbalanced_learn("utils").check_sampling_strategy(strategy, y, "over-sampling")
    expected = [count + added.get(label, 0) for label, count in enumerate(np.bincount(y))]
    assert (
        np.bincount(quick("SMOTE", sampling_strategy=strategy).fit_resample(X, y)[1]).tolist()
        == expected
    )


@given(seeds, st.sampled_from([0.6, 1.0, {1: 77}, {0: 100, 1: 60}]))
def test_dbscan_smote_meets_its_counts_after_cleaning(seed, strategy):
    X, y = blobs(130, 30, shift=1, seed=seed)
    sampler = quick("DBSCANSMOTE", sampling_strategy=strategy, k_neighbors=3, n_iterations=0)
    counts = np.bincount(sampler.fit_resample(X, y)[1])
    wanted = strategy if isinstance(strategy, dict) else {1: int(strategy * counts[0])}
    assert {label: counts[label] for label in wanted} == wanted


@given(seeds)
def test_dbscan_smote_follows_its_steps(seed):
    X, y = blobs(300, 110, n_columns=2, shift=0.8, seed=seed)
    sampler = quick("DBSCANSMOTE", k_neighbors=5, n_iterations=0)
    new, labels = sampler.fit_resample(X, y)
    types, clusters, made = sampler.row_types_, sampler.clusters_, sampler.is_synthetic_
    merged = (y == 0) & (clusters >= 0)
    assert (types[merged] == BORDER).all()
    assert_array_equal(new[~made], X[(y == 1) | ~(merged | (types == NOISE))])
    centroids = [X[merged & (clusters == at)].mean(axis=0) for at in np.unique(clusters[merged])]
    assert_allclose(new[made & (labels == 0)], np.reshape(centroids, (-1, 2)))
    starts, ends = sampler.source_rows_[made & (labels == 1)].T
    assert (types[starts] != NOISE).all()
    assert_array_equal(clusters[starts], clusters[ends])


def test_dbscan_smote_by_hand():
    # The common row at 101.5 has only rare neighbours, and the rare row at 4.5 only common ones.
    X = np.array([*range(10), 101.5, 100, 101, 102, 103, 4.5])[:, None]
    sampler = quick("DBSCANSMOTE", k_neighbors=3, n_densities=1, n_iterations=0)
    new, labels = sampler.fit_resample(X, np.repeat([0, 1], [11, 5]))
    assert new[labels == 0, 0].tolist() == list(range(10))
    assert sampler.is_synthetic_.sum() == 5
    assert ((new[sampler.is_synthetic_] >= 100) & (new[sampler.is_synthetic_] <= 103)).all()


@samplers
def test_pandas_comes_back_with_its_dtypes(name):
    X, y = mixed(library="pandas")
    X = X.astype({"shop": "category", "count": "Int16", "size": "float32"})
    X = X.assign(born=X["born"].dt.tz_localize("Asia/Tokyo"), big=2**60 + np.arange(300)).set_index(
        X.index[::-1]
    )
    new, labels = quick(name).fit_resample(X, pd.Series(y, X.index, "category", "label"))
    pd.testing.assert_series_equal(new.dtypes, X.dtypes)
    assert (labels.name, labels.dtype) == ("label", "category")
    assert new.index.equals(labels.index)
    assert new["big"][0] == 2**60
    assert set(new["shop"][labels == "fraud"]) == set(X["shop"][y == "fraud"])
    assert new["born"].between(X["born"].min(), X["born"].max()).all()


@samplers
def test_polars_comes_back_with_its_dtypes(name):
    X, y = mixed()
    X = X.with_columns(
        pl.col("born").cast(pl.Date), pl.col("shop").cast(pl.Categorical), wait=dt.timedelta(1)
    )
    new, labels = quick(name).fit_resample(X, pl.Series("label", y))
    assert (new.schema, labels.name) == (X.schema, "label")
    assert new["size"].has_nulls()
    assert not new["size"].is_nan().any()


@samplers
@pytest.mark.parametrize(
    "convert", [np.float32, np.int16, np.ndarray.tolist, pd.DataFrame, pl.DataFrame]
)
def test_plain_containers_come_back_as_they_came(name, convert):
    X, y = blobs()
    table = convert(X * 100)
    new, labels = quick(name).fit_resample(table, y)
    assert (type(new), np.asarray(new).dtype) == (type(table), np.asarray(table).dtype)
    assert np.shape(new) == (len(labels), 4)


@samplers
@pytest.mark.parametrize(
    ("strategy", "message"),
    [({1: 3}, "at least 40"), ({"x": 50}, "classes are"), ({1: 10**13}, "GB")],
)
def test_an_impossible_strategy_is_named(name, strategy, message):
    with pytest.raises(InputError, match=message):
        quick(name, sampling_strategy=strategy).fit_resample(*blobs())


@given(
    seeds,
    st.lists(st.sampled_from([0.0, 0.1, 0.5, 1.0]), min_size=1).filter(any),
    st.integers(0, 999),
)
def test_seeds_get_their_share_exactly(seed, rates, total):
    counts = spread_evenly(total, np.array(rates), np.random.default_rng(seed))
    assert counts.sum() == total
    assert np.abs(counts - np.array(rates) * total / sum(rates)).max() < 1


@pytest.mark.parametrize(("lead", "moves"), [(0.01, True), (5.0, False)])
def test_the_swarm_leaves_its_start_only_for_a_clear_lead(lead, moves):
    def fitness(rates, bits):
        return bits[:, 0] - np.abs(rates - 0.2).sum(axis=1) - bits[:, 1]

    rates, bits, history = swarm(fitness, np.ones(2), 2, lead, 10, 30, np.random.default_rng(0))
    assert_allclose(rates, 0.2 if moves else 1, atol=0.05)
    assert bits.tolist() == [True, not moves]
    assert (np.diff(history) >= 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_swarm_finds_a_planted_optimum(seed):
    rng = np.random.default_rng(seed)
    best_rates, best_bits = rng.uniform(0.1, 0.9, 3), rng.random(5) < 0.5

    def fitness(rates, bits):
        return -np.abs(rates - best_rates).sum(axis=1) - (bits != best_bits).sum(axis=1) / 10

    rates, bits, _ = swarm(fitness, np.ones(3), 5, 0, 20, 60, rng)
    assert_allclose(rates, best_rates, atol=0.03)
    assert_array_equal(bits, best_bits)


def test_the_published_selection_takes_any_lead():
    X, y = blobs(300, 40, shift=1)
    cautious, published = (
        quick("dbscan-smote", selection=rule, n_particles=10).fit(X, y)
        for rule in ("clear_lead", "best")
    )
    assert (cautious.rates_ == [1, 0.5]).all()
    assert (published.rates_ != [1, 0.5]).any()


@samplers
@pytest.mark.parametrize("n_rare", [20, 60])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_polars_frame_of_floats_equals_the_array(name, n_rare, dtype):
    X, y = blobs(120, n_rare, shift=1)
    X = np.where(X > 1.8, np.nan, X).astype(dtype)
    frame = pl.DataFrame(X).fill_nan(None)
    result, expected = (quick(name).fit_resample(table, y)[0] for table in (frame, X))
    assert result.schema == frame.schema
    assert_array_equal(result.to_numpy(), expected)
    assert sum(result.null_count().row(0)) == np.isnan(expected).sum()

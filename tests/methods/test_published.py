"""Each published method against a slow, literal version, and a case worked by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import blobs, mixed, quick, seeds

import rarelearn
from rarelearn.geometry.partitions import PARTITIONS
from rarelearn.methods.svm import Pool

ADAPTIVE = ["adaboost", "adacost", "rusboost", "uscboost", "dpbcpusboost"]


def literal_density(points):
    full = cdist(points, points)
    return (full <= np.quantile(full[full > 0], 0.02, method="inverted_cdf")).sum(axis=1)


def test_adaboost_takes_scikit_learns_steps():
    X, y = blobs(200, 50, shift=1)
    ours = rarelearn.AdaBoostM1Classifier(8).fit(X, y)
    theirs = AdaBoostClassifier(n_estimators=8).fit(X, y)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, rtol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("name", ADAPTIVE)
@pytest.mark.parametrize(
    "learner",
    [
        {"max_depth": 3},
        {"estimator": DecisionTreeClassifier(max_depth=2)},
        {"estimator": KNeighborsClassifier()},
    ],
)
def test_stages_are_the_shorter_fits(name, learner):
    X, y = mixed()
    model = quick(name, n_estimators=4, **learner).fit(X, y)
    stages = list(model.staged_predict_proba(X))
    assert_allclose(
        stages[0], quick(name, n_estimators=1, **learner).fit(X, y).predict_proba(X), atol=1e-6
    )
    assert_allclose(stages[-1], model.predict_proba(X), atol=1e-6)
    *_, last = model.staged_decision_function(X)
    assert_allclose(last, model.decision_function(X), atol=1e-5)
    assert (list(model.staged_predict(X))[-1] == y).mean() > 0.8


@given(seeds)
def test_dpbcpusboost_weights_and_costs(seed):
    X, y = blobs(120, 30, shift=1, seed=seed)
    model, Z = quick("dpbcpusboost").fit(X, y), scale(X)
    gamma, costs = np.zeros(120), np.zeros(120)
    for rows, class_cost in ((y == 1, 1.0), (y == 0, 0.5)):
        assert_array_equal(model.density_[rows], literal_density(Z[rows]))
        density, separation = model.density_[rows], model.separation_[rows]
        gamma[rows] = density / density.max() * separation / separation.max()
        costs[rows] = class_cost * (1 + gamma[rows] / gamma[rows].max()) / 2
    rare_centre, common_centre = Z[y == 1].mean(axis=0), Z[y == 0].mean(axis=0)
    region = (
        np.linalg.norm(Z - rare_centre, axis=1) <= np.linalg.norm(rare_centre - common_centre) / 2
    )
    weights = (gamma + region * gamma[y == 0].mean()) * (y == 0)
    assert_allclose(model.costs_, costs)
    assert_allclose(model.sampling_weights_, weights / weights.sum(), atol=1e-9)


def test_dpbcpusboost_by_hand():
    X = np.array([[0.0], [1], [2], [10], [11], [13]])
    model = quick("dpbcpusboost", cutoff_quantile=0.3).fit(X, [0, 0, 0, 0, 1, 1])
    # γ is 2/27, 1, 2/27 and 8/27; the row at 10 is in the region, and gains their mean, 39/108.
    assert_allclose(model.sampling_weights_[:4], np.array([8, 108, 8, 71]) / 195, rtol=1e-5)


@given(seeds, st.sampled_from(PARTITIONS), st.sampled_from([1, 3, 5]))
def test_partition_knn_votes_in_the_nearest_part(seed, kind, k):
    (X, y), new = blobs(150, 25, shift=1, seed=seed), blobs(40, 10, seed=seed + 1)[0]
    model = quick("pknn", partition=kind, n_neighbors=k).fit(X, y)
    Z, queries, parts = scale(X), (new - X.mean(axis=0)) / X.std(axis=0), model.parts_
    assert parts.max() + 1 == 10
    centroids = [Z[parts == part].mean(axis=0) for part in range(10)]
    for query, part, said in zip(
        queries, cdist(queries, centroids).argmin(axis=1), model.predict(new), strict=True
    ):
        rows = (parts == part) | (y == 1)
        assert said == (y[rows][cdist([query], Z[rows])[0].argsort()[:k]].mean() > 0.5)


def test_partition_knn_by_hand():
    X, y = np.array([[0.0], [1], [2], [8], [9], [10], [3.5], [6.2]]), [0, 0, 0, 0, 0, 0, 1, 1]
    model = quick("pknn-hierarchical", n_parts=2).fit(X, y)
    # At 4.9 the voters are 6.2, 3.5 and 2; at 2.4 they are 2, 3.5 and 1. Each gains half a vote.
    assert_allclose(model.predict_proba([[4.9], [2.4]])[:, 1], [2.5 / 4, 1.5 / 4])


def test_partition_knn_with_smote_doubles_the_rare_rows():
    assert len(quick("pknn-smote").fit(*blobs(300, 40)).model_.scorers[0].points) == 340


@settings(max_examples=10)
@given(seeds)
def test_imsvm_matches_a_literal_version(seed):
    X, y = blobs(250, 25, shift=1, seed=seed)
    model, Z = quick("imsvm").fit(X, y), scale(X).astype(np.float32)
    rare, common = np.flatnonzero(y), np.flatnonzero(y == 0)
    ranked = common[np.argsort(literal_density(Z[common]), kind="stable")]

    def train(rows):
        svm = SVC(gamma=1 / 4, class_weight="balanced").fit(Z[rows], y[rows])
        return svm, rows[svm.support_]

    support = np.union1d(train(np.r_[rare, ranked[:25]])[1], train(np.r_[rare, ranked[25:50]])[1])
    waiting, rounds = ranked[50:], []
    while len(waiting) and not (rounds and rounds[-1][0] >= 0.9):
        added, waiting = waiting[: len(support)], waiting[len(support) :]
        svm, support = train(np.r_[support, added])
        rounds.append((g_mean(svm, Z, y), svm))
    assert_same_rounds(model, X, Z, rounds)


def g_mean(svm, Z, y):
    said = svm.predict(Z)
    return np.sqrt(said[y == 1].mean() * (1 - said[y == 0]).mean())


def assert_same_rounds(model, X, Z, rounds):
    assert_allclose(model.round_scores_, [score for score, _ in rounds])
    best = max(rounds, key=lambda one: one[0])[1]
    assert_allclose(model.decision_function(X), best.decision_function(Z), atol=5e-3)


@pytest.mark.parametrize("seed", range(5))
def test_wsvm_matches_a_literal_version(seed):
    X, y = blobs(250, 25, shift=1, seed=seed)
    # Two far piles of common rows, in the ratio 3 to 2, leave k-means no choice.
    piles = np.split(np.flatnonzero(y == 0), [135])
    X[piles[0], 2:] += 12
    X[np.flatnonzero(y)[:15], 2:] += 12
    model = quick("wsvm", n_clusters=2, target_gmean=0.99).fit(X, y)
    Z, used, rounds = scale(X).astype(np.float32), set(np.flatnonzero(y)), []
    for pile, quota in zip(piles, (15, 10), strict=True):
        to_centre = np.linalg.norm(Z[pile] - Z[pile].mean(axis=0), axis=1)
        used |= set(pile[np.argsort(-to_centre)[:quota]])
    while True:
        svm = SVC(gamma=1 / 4, class_weight="balanced").fit(Z[sorted(used)], y[sorted(used)])
        rounds.append((g_mean(svm, Z, y), svm))
        mistaken = set(np.flatnonzero(svm.predict(Z))) - used
        if not mistaken or rounds[-1][0] >= 0.99:
            break
        used |= mistaken
    assert len(rounds) > 1
    assert_same_rounds(model, X, Z, rounds)


@pytest.mark.parametrize("seed", range(5))
def test_alsmote_svm_matches_a_literal_version(seed, monkeypatch):
    """The draws are read from the model, and each is checked to be one that SMOTE could make."""
    draws, train = [], Pool.round

    def recorded(pool, rows, made):
        order = cdist(pool.points, Z).argmin(axis=1)
        draws.append((order[rows], made))
        return train(pool, rows, made)

    monkeypatch.setattr(Pool, "round", recorded)
    X, y = blobs(150, 20, shift=1, seed=seed)
    Z, rare, rounds = scale(X).astype(np.float32), np.flatnonzero(y), []
    model = quick("alsmote-svm", target_gmean=1).fit(X, y)
    partners = rare[np.argsort(cdist(Z[rare], Z[rare]))[:, 1:6]]
    lengths = np.linalg.norm(Z[rare][:, None] - Z[partners], axis=2)
    used = [row for row in draws[0][0] if not y[row]]
    assert len(set(used)) == 40
    for rows, made in draws:
        assert sorted(rows) == sorted([*rare, *used])
        assert len(made) + len(rare) == len(used)
        for point in made:
            to_rows = np.linalg.norm(Z - point, axis=1)
            assert (to_rows[rare][:, None] + to_rows[partners] - lengths).min() < 1e-4
        svm = SVC(gamma=1 / 4).fit(np.r_[Z[rows], made], np.r_[y[rows], np.ones(len(made), int)])
        rounds.append((g_mean(svm, Z, y), svm))
        waiting = sorted(set(np.flatnonzero(y == 0)) - set(used))
        used += sorted(waiting, key=lambda row: abs(svm.decision_function(Z[[row]])[0]))[:20]
    assert not waiting
    assert_same_rounds(model, X, Z, rounds)


def test_imsvm_by_hand():
    # Near balance it is one plain SVM, whose boundary here lies halfway by symmetry.
    model = quick("imsvm").fit([[-2.0], [-1], [1], [2]], [0, 0, 1, 1])
    assert not len(model.round_scores_)
    assert model.predict([[-0.01], [0.01]]).tolist() == [0, 1]
    # Otherwise the outlier is the sparsest common row, and the first to face the rare one.
    model = quick("imsvm", cutoff_quantile=0.5).fit(
        [[0.0], [1], [2], [3], [9], [20]], [0, 0, 0, 0, 0, 1]
    )
    assert model.density_[:5].tolist() == [3, 4, 4, 3, 1]


@given(seeds, st.sampled_from([0.0, 0.5, 0.8]))
def test_multiset_weights_and_quotas(seed, alpha):
    X, y = blobs(200, 30, seed=seed)
    model, Z = quick("multiset", alpha=alpha, n_estimators=1).fit(X, y), scale(X)
    sizes = np.bincount(model.clusters_)
    assert 3 <= len(sizes) <= 8
    assert model.quotas_.sum() == 30
    assert np.abs(model.quotas_ - sizes * 30 / 170).max() < 1
    for cluster in np.flatnonzero(sizes > 1):
        own = Z[model.pool_[model.clusters_ == cluster]]
        to_own, to_rare = np.sort(cdist(own, own))[:, 1:6], np.sort(cdist(own, Z[y == 1]))[:, :5]
        inverse = [1 / (d.mean(axis=1) + d.mean() / 10) for d in (to_own, to_rare)]
        expected = (
            alpha * inverse[0] / inverse[0].sum() + (1 - alpha) * inverse[1] / inverse[1].sum()
        )
        assert_allclose(model.sampling_weights_[model.clusters_ == cluster], expected, rtol=1e-4)


def test_multiset_by_hand():
    # Three piles of equal rows are the clusters, and the rows of a pile are equally likely.
    X = np.repeat([0.0, 10, 20, 30], [10, 6, 4, 5])[:, None]
    model = quick("multiset").fit(X, X[:, 0] == 30)
    assert sorted(model.quotas_) in ([1, 1, 3], [1, 2, 2])
    assert_allclose(model.sampling_weights_, np.repeat([1 / 10, 1 / 6, 1 / 4], [10, 6, 4]))


def test_dbscan_smote_drops_no_column_that_matters():
    X, y = blobs(300, 40, n_columns=2, shift=2)
    model = quick("dbscan-smote").fit(X, y)
    assert model.feature_mask_.all()
    assert (model.rates_[:, 1] <= model.rates_[:, 0]).all()
    assert 0.7 < model.swarm_scores_[-1] <= 1


@pytest.mark.parametrize(
    "name", ["multiset", "dpbcpusboost", "pknn", "pknn-hierarchical", "imsvm", "dbscan-smote"]
)
def test_a_small_sample_size_still_learns(name):
    model = quick(name, sample_size=60).fit(*blobs(1500, 150, shift=3))
    X, y = blobs(600, 300, shift=3, seed=1)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("pknn", {"partition": "ward"}),
        ("imsvm", {"C": 0}),
        ("rusboost", {"estimator": "tree"}),
        ("multiset", {"alpha": 2}),
    ],
)
def test_a_bad_setting_is_named(name, setting):
    with pytest.raises(rarelearn.InputError, match=f"{next(iter(setting))}="):
        quick(name, **setting).fit(*blobs())


@pytest.mark.parametrize("n_parts", [3, 4, 40, 3000])
def test_pknn_searches_one_part_whatever_its_size(n_parts):
    (X, y), queries = blobs(8300, 100, shift=1), blobs(1100, 500, shift=1, seed=1)[0]
    model = quick("pknn", n_parts=n_parts).fit(X, y)
    Z, queries_z = ((table - X.mean(axis=0)) / X.std(axis=0) for table in (X, queries))
    centres = [Z[model.parts_ == part].mean(axis=0) for part in range(model.parts_.max() + 1)]
    own = cdist(queries_z, centres).argmin(axis=1)
    visible = (model.parts_ == own[:, None]) | (y == 1)
    votes = y[np.argsort(np.where(visible, cdist(queries_z, Z), np.inf))[:, :3]].sum(axis=1)
    assert_allclose(model.predict_proba(queries)[:, 1], (votes + 0.5) / 4)

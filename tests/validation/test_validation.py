import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from support import blobs, seeds

from rarelearn.validation.intervals import estimate_outcomes
from rarelearn.validation.logistic import fit_logistic
from rarelearn.validation.ranks import rank_methods
from rarelearn.validation.scores import Outcomes, score_outcomes
from rarelearn.validation.splitter import Splitter


def outcomes_of(y, chances, units=None):
    units = np.arange(len(y)) if units is None else units
    return Outcomes(y, np.c_[1 - chances, chances], np.ones(len(y)), units, 1)


@given(seeds, st.integers(2, 40), st.integers(2, 7))
def test_folds_score_each_row_once_and_spread_the_rare(seed, n_rare, n_folds):
    y = blobs(100, n_rare, seed=seed)[1]
    folds = Splitter().folds(y, n_folds, seed)
    assert len(folds) == min(n_folds, n_rare)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(100))
    assert all(sorted([*train, *test]) == list(range(100)) for train, test in folds)
    assert np.ptp([y[test].sum() for _, test in folds]) <= 1


@given(seeds, st.booleans(), st.booleans())
def test_folds_respect_groups_time_and_the_gap(seed, grouped, timed):
    rng, y = np.random.default_rng(seed), blobs(400, 80, seed=seed)[1]
    groups, time = rng.integers(150, size=400), rng.integers(100, size=400) * 1.0
    splitter = Splitter(groups if grouped else None, time if timed else None, 5.0 * timed)
    folds, (held, idle) = splitter.folds(y, 5, seed), splitter.holdout(y, 0.2, seed)
    assert len(folds) == 5
    assert 8 <= y[held].sum() <= 28
    for train, test in [*folds, (np.setdiff1d(np.arange(400), [*held, *idle]), held)]:
        assert not (grouped and set(groups[train]) & set(groups[test]))
        assert not timed or time[train].max() + 5 < time[test].min()


@given(seeds, st.sampled_from([2, 4]))
def test_metrics_equal_scikit_learns(seed, n_classes):
    rng = np.random.default_rng(seed)
    y, said = np.arange(80) % n_classes, rng.integers(n_classes, size=80)
    chances = rng.dirichlet(np.ones(n_classes), 20)[rng.integers(20, size=80)]  # With ties.
    weight = {"sample_weight": rng.uniform(0.1, 3, 80)}
    ours = score_outcomes(Outcomes(y, chances, weight["sample_weight"], np.arange(80), 1), said)
    truth, scores = (y, chances[:, 1]) if n_classes == 2 else (np.eye(4)[y], chances)
    decided = weight | {"average": "binary" if n_classes == 2 else "macro"}
    squares = metrics.mean_squared_error(truth, scores, **weight)
    theirs = {
        "average_precision": metrics.average_precision_score(truth, scores, **weight),
        "roc_auc": metrics.roc_auc_score(truth, scores, **weight),
        "f1": metrics.f1_score(y, said, **decided),
        "recall": metrics.recall_score(y, said, **decided),
        "precision": metrics.precision_score(y, said, **decided),
        "accuracy": metrics.accuracy_score(y, said, **weight),
        "mcc": metrics.matthews_corrcoef(y, said, **weight),
        "brier": metrics.brier_score_loss(y, scores, **weight) if n_classes == 2 else 4 * squares,
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


def test_specificity_and_g_mean_by_hand():
    y, said = np.array([1, 1, 0, 0, 0, 0]), np.array([1, 0, 1, 0, 0, 0])
    scores = score_outcomes(outcomes_of(y, said * 1.0), said)
    assert (scores["specificity"], scores["g_mean"]) == pytest.approx((3 / 4, (3 / 8) ** 0.5))


@pytest.mark.parametrize("shift", [1.0, 2.5])
def test_intervals_cover_the_truth_with_thirty_rare_rows(shift):
    def draw(n_rows, rng):
        y = (np.arange(n_rows) < n_rows * 0.03).astype(int)
        scores = rng.standard_normal(n_rows) + shift * y
        chances = 1 / (1 + 97 / 3 * np.exp(shift**2 / 2 - shift * scores))
        return outcomes_of(y, chances), (scores > 1.8).astype(int)

    rng = np.random.default_rng(0)
    truth = score_outcomes(*draw(1_000_000, rng))
    runs = [estimate_outcomes(*draw(1000, rng)) for _ in range(200)]
    for name, value in truth.items():
        assert np.mean([run[name].low <= value <= run[name].high for run in runs]) >= 0.9, name
    assert np.mean([run["f1"].high - run["f1"].low for run in runs]) < 0.3


def test_copies_of_a_unit_add_no_confidence():
    X, y = blobs()
    chances, again = 1 / (1 + np.exp(2 - X[:, 0])), np.tile(np.arange(300), 9)
    once = estimate_outcomes(outcomes_of(y, chances), 1 * (chances > 0.4))
    copied = estimate_outcomes(
        outcomes_of(y[again], chances[again], again), 1 * (chances[again] > 0.4)
    )
    assert_allclose(list(copied.values()), list(once.values()), atol=0.01)


@given(seeds)
def test_logistic_regression_matches_scikit_learn(seed):
    (X, y), weight = blobs(seed=seed), np.random.default_rng(seed).uniform(0.5, 2, 300)
    ours = fit_logistic(np.c_[X, np.ones(300)].T, y, weight, np.r_[[2.0] * 4, 0], np.zeros(5))
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(X, y, sample_weight=weight)
    assert_allclose(ours, np.r_[theirs.coef_[0], theirs.intercept_], atol=1e-3)


def test_ranks_by_hand():
    scores = np.array([[1, 3, 2, 9], [1, 3, 2, 9], [0, 3, 2, np.nan], [1, 2, 3, 9]])
    ranks = rank_methods(list("abcd"), scores)
    assert ranks.names == list("bca")
    assert (ranks.means.tolist(), ranks.wins.tolist()) == ([1.25, 1.75, 3], [3, 1, 0])
    # Friedman's statistic is 6.5 on two degrees of freedom; Nemenyi's q for three methods is 2.343.
    assert ranks.friedman_p == pytest.approx(np.exp(-6.5 / 2))
    assert ranks.critical_difference == pytest.approx(2.343 * (12 / 24) ** 0.5, abs=1e-3)
    assert ranks.tied_groups() == [(0, 1), (1, 2)]
    assert ranks.nemenyi_p()[0, 2] < 0.05 < ranks.nemenyi_p()[0, 1]

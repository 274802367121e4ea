import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from support import blobs, logistic_rows, quick

from rarelearn import RareBoostClassifier


def test_probabilities_are_near_the_true_ones():
    X, y, _ = logistic_rows(150_000, -6)
    new, truth, chances = logistic_rows(100_000, -6, seed=1)
    said = RareBoostClassifier(random_state=0).fit(X, y).predict_proba(new)[:, 1]
    assert said.mean() == pytest.approx(chances.mean(), rel=0.1)
    assert average_precision_score(truth, said) > 0.85 * average_precision_score(truth, chances)


def test_it_stops_early_on_noise_and_stays_at_the_prevalence():
    rng = np.random.default_rng(0)
    X, y = rng.random((20_000, 5)), rng.random(20_000) < 0.05
    model = RareBoostClassifier(random_state=0).fit(X, y)
    assert model.n_estimators_ < 300
    assert np.abs(model.predict_proba(rng.random((2000, 5)))[:, 1] - 0.05).mean() < 0.015


def test_weights_move_the_probabilities():
    X, y, _ = logistic_rows(20_000)
    weight = np.where(y, 5.0, 1.0)
    said = RareBoostClassifier(100, random_state=0).fit(X, y, weight).predict_proba(X)[:, 1]
    assert np.average(said, weights=weight) == pytest.approx(np.average(y, weights=weight), rel=0.1)


def test_fewer_trees_learn_faster():
    X, y, _ = logistic_rows(2000)
    rates = [RareBoostClassifier(count).fit(X, y).learning_rate_ for count in (25, 100, 400)]
    assert rates[0] > rates[1] > rates[2]


def test_many_categories_are_learned_and_an_id_is_not():
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(400, size=40_000), rng.normal(-3, 1.5, 400)
    y = rng.logistic(size=40_000) < effects[shops]
    X = pl.DataFrame({"shop": shops, "id": rng.permutation(40_000)})
    model = RareBoostClassifier(categorical=["shop", "id"], random_state=0).fit(
        X[:30_000], y[:30_000]
    )
    best = roc_auc_score(y[30_000:], effects[shops[30_000:]])
    assert roc_auc_score(y[30_000:], model.predict_proba(X[30_000:])[:, 1]) > best - 0.03


def test_a_few_rows_score_as_they_do_in_a_batch():
    X, y = blobs()
    model = quick("rareboost").fit(X, y)
    for n_rows in range(1, 6):
        assert (model.predict_proba(X[:n_rows]) == model.predict_proba(X)[:n_rows]).all()

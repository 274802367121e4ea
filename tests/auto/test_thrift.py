"""On a large table, the default model gives up what costs much and gains next to nothing."""

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from support import as_task, assert_runs_alike, logistic_rows, quick, seeds

from rarelearn import load, save
from rarelearn.auto.blend import Thrift, fit_mix
from rarelearn.auto.members import thrift_for
from rarelearn.trees.forest import Forest


def noisy_members(seed, noises, n_rows=20_000):
    rng = np.random.default_rng(seed)
    logits = rng.normal(-5, 2, n_rows)
    scores = logits + rng.normal(size=(len(noises), n_rows)) * np.array(noises)[:, None]
    return scores, rng.random(n_rows) < expit(logits), np.ones(n_rows)


def test_a_member_stays_only_if_it_earns_its_cost():
    scores, y, weight = noisy_members(0, [0.5, 0.5])
    near_copy = scores[0] + np.random.default_rng(1).normal(0, 0.01, len(y))
    scores = np.vstack([scores, near_copy])
    assert fit_mix(scores, y, weight, Thrift()).weights.all()
    assert (fit_mix(scores, y, weight, Thrift((2, 1))).weights > 0).tolist() == [True, True, False]


@given(seeds)
def test_a_screened_row_does_not_depend_on_the_other_members(seed):
    scores, y, weight = noisy_members(seed, [0.3, 0.3], 5000)
    mix = fit_mix(scores, y, weight, Thrift(may_screen=True))
    spared = scores[0] <= mix.screen.low
    assert spared.mean() >= 0.6
    assert_array_equal(mix.apply(scores * [[1], [0]])[spared], mix.apply(scores)[spared])


@pytest.fixture(scope="module")
def screened():
    X, y = make_classification(60_000, 10, n_informative=6, weights=[0.97], random_state=1)
    return quick("auto", cv=3, features=None).fit(X[:30_000], y[:30_000]), X[30_000:], y[30_000:]


def test_most_rows_are_spared_the_forest_at_next_to_no_loss(screened, monkeypatch):
    (model, X, y), seen, score = screened, [], Forest.score
    (blend,) = model.model_.scorers
    whole = blend.mix.weights @ [member.score(X, 1) for member in blend.members]
    monkeypatch.setattr(Forest, "score", lambda *given: seen.append(len(given[1])) or score(*given))
    chances = model.predict_proba(X)[:, 1]
    assert 0 < sum(seen) < 0.45 * len(X)
    assert average_precision_score(y, chances) > average_precision_score(y, whole) - 0.002
    assert chances.mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_screened_model_is_the_same_row_by_row_saved_and_exported(screened, tmp_path):
    model, X, _ = screened
    chances = model.predict_proba(X[:300])
    assert_allclose([model.predict_proba(row[None])[0] for row in X[:300]], chances, rtol=1e-9)
    save(model, tmp_path / "model.rare")
    assert_array_equal(load(tmp_path / "model.rare").predict_proba(X[:300]), chances)
    assert_runs_alike(model, X[:3000])


def test_named_members_all_stay_and_directions_allow_no_screen(screened):
    _, X, y = screened
    assert thrift_for(["forest"], ["forest"], as_task(X, y)) == Thrift()
    directed = quick("auto", monotone={3: 1}, features=None).fit(X, y)
    assert len(directed.model_.scorers[0].members) > 1
    assert directed.model_.scorers[0].mix.screen is None


def test_a_forest_keeps_within_its_nodes():
    X, y, _ = logistic_rows(2000, -2)
    (whole,), (capped,) = (
        quick("forest", max_nodes=limit).fit(X, y).model_.scorers for limit in (None, 3000)
    )
    assert_array_equal(capped.starts, whole.starts[whole.starts <= 3000])

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import GroupKFold
from support import blobs, logistic_rows, mixed

from rarelearn import InputError, RareClassifier
from rarelearn.auto.blend import Thrift, fit_mix
from rarelearn.auto.cutoffs import UnreachableGoalWarning, choose_rule
from rarelearn.auto.goals import parse_goal
from rarelearn.methods.logistic import AdditiveClassifier
from rarelearn.methods.registry import METHODS
from rarelearn.validation.scores import Outcomes


def linear(**settings):
    return RareClassifier("linear", random_state=0, **settings)


@pytest.fixture(scope="module")
def new_rows():
    return logistic_rows(100_000, seed=99)


@pytest.mark.parametrize("methods", ["auto", "rusboost", "multiset", "pknn"])
def test_probabilities_are_true_whatever_is_inside(methods, new_rows):
    model = RareClassifier(methods, random_state=0).fit(*logistic_rows(20_000)[:2])
    said, chances = model.predict_proba(new_rows[0][:20_000])[:, 1], new_rows[2][:20_000]
    assert said.mean() == pytest.approx(chances.mean(), rel=0.1)
    # As ratios, since the lower fifths' probabilities are all near zero.
    for rows in np.array_split(np.argsort(said), 5):
        assert 1 / 1.6 < said[rows].mean() / chances[rows].mean() < 1.6


def test_imsvm_is_brought_back_to_the_prevalence(new_rows):
    """It ranks classes that overlap this much poorly and unsteadily, so only its mean is held."""
    model = RareClassifier("imsvm", random_state=0).fit(*logistic_rows(4000)[:2])
    assert model.predict_proba(new_rows[0][:20_000])[:, 1].mean() == pytest.approx(
        new_rows[1].mean(), rel=0.2
    )


def test_the_blend_favours_the_better_member_and_bends_to_the_truth():
    rng = np.random.default_rng(0)
    logits = rng.normal(-3, 2, 60_000)
    y = rng.logistic(size=60_000) < logits
    scores = np.array(
        [np.where(logits > -2, 3 * logits + 4, logits), rng.standard_normal(60_000), -logits]
    )
    mix = fit_mix(scores, y, np.ones(60_000), Thrift())
    assert mix.weights[0] > 10 * mix.weights[1]
    assert mix.weights[2] == 0
    assert np.abs(mix.apply(scores) - logits)[np.abs(logits + 2) < 4].mean() < 0.15


def test_all_methods_show_a_score_and_a_weight():
    members = RareClassifier("all", cv=2, random_state=0).fit(*blobs(100, 20)).members_
    assert list(members) == list(METHODS)
    assert sum(member["weight"] for member in members.values()) == pytest.approx(1)
    assert min(member["average_precision"] for member in members.values()) > 0.4


def test_coin_flips_score_at_chance():
    fits = (
        RareClassifier(random_state=seed).fit(*blobs(300, 45, shift=0, seed=seed))
        for seed in range(12)
    )
    assert np.mean([model.estimates_["roc_auc"].value for model in fits]) == pytest.approx(
        0.5, abs=0.04
    )


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_groups_stop_copies_from_flattering(cv):
    (X, y), groups = blobs(150, 40, shift=0), np.tile(np.arange(150), 4)
    model = RareClassifier("forest", precautions=False, random_state=0)
    assert model.fit(X[groups], y[groups]).estimates_["roc_auc"].value > 0.95
    assert (
        model.set_params(cv=cv).fit(X[groups], y[groups], groups=groups).estimates_["roc_auc"].value
        < 0.65
    )


def test_time_folds_leave_the_gap_and_the_final_model_sees_every_row(monkeypatch):
    X, y = blobs(600, 120)
    days = np.random.default_rng(1).permutation(600)
    X[:, 3] = days + 0.5  # Whole, they would be left out as ids.
    last_days, fit_task = [], AdditiveClassifier.fit_task

    def spy(self, task):
        last_days.append(task.X[:, 3].max())
        return fit_task(self, task)

    monkeypatch.setattr(AdditiveClassifier, "fit_task", spy)
    dates = np.datetime64("2024-01-01") + days
    for gap in (0, dt.timedelta(30)):
        linear(gap=gap, n_jobs=1).fit(X, y, time=dates)
    assert last_days[0] == last_days[6] == 599.5
    assert_array_equal(np.subtract(last_days[1:6], last_days[7:]), 30)


@pytest.mark.parametrize(
    ("goal", "metric", "floor"),
    [("recall>=0.8", recall_score, 0.8), ("precision>=30%", precision_score, 0.3)],
)
def test_floors_hold_on_new_rows_without_much_to_spare(goal, metric, floor, new_rows):
    X, y = new_rows[0][:30_000], new_rows[1][:30_000]
    got = [
        metric(y, linear(goal=goal).fit(*logistic_rows(3000, seed=seed)[:2]).predict(X))
        for seed in range(20)
    ]
    assert np.mean(np.array(got) >= floor) >= 0.85
    assert np.mean(got) < floor + 0.1


@pytest.mark.parametrize("goal", ["recall>=0.99", "precision>=0.99"])
def test_an_unreachable_floor_is_said(goal):
    with pytest.warns(UnreachableGoalWarning, match="cannot be promised"):
        assert linear(goal=goal).fit(*blobs(shift=1)).goal_shortfall_


def test_goals_change_the_cut_off_but_not_the_probabilities(new_rows):
    model, X = linear().fit(*logistic_rows(20_000)[:2]), new_rows[0]
    before, cutoffs = model.predict_proba(X), []
    for goal in ("f0.5", "F1", "f2", "gmean"):
        cutoffs.append(model.set_params(goal=goal).threshold_)
    assert cutoffs == sorted(cutoffs, reverse=True)
    assert model.set_goal("alerts<=2%").predict(X).mean() == pytest.approx(0.02, rel=0.15)
    for goal in (
        "cost:fn=9,fp=1",
        [[0, 1], [9, 0]],
        "cost:0,1;9,0",
        {"fn": 18, "fp": 2},
        "threshold=0.1",
    ):
        assert model.set_goal(goal).threshold_ == pytest.approx(0.1)
    assert_array_equal(model.predict_proba(X), before)
    assert_array_equal(model.predict(X), before[:, 1] >= 0.1)


def test_a_fold_in_time_learns_its_blend_and_cut_off_from_earlier_folds_alone():
    X, y, _ = logistic_rows(6000)
    changed = y.copy()
    changed[-300:] = np.random.default_rng(0).permutation(y[-300:])
    one, other = (linear(cv="time").fit(X, labels).model_ for labels in (y, changed))
    is_earlier = one.evidence.fold < 4
    for part in (lambda m: m.evidence.outcomes.probabilities, lambda m: m.held_out_decisions()):
        assert_array_equal(part(one)[is_earlier], part(other)[is_earlier])
    assert len(one.evidence.judged.y) == np.count_nonzero(one.evidence.fold > 0)


def test_the_figures_follow_the_goal_in_use(new_rows):
    model = linear().fit(*logistic_rows(5000)[:2])
    before = model.estimates_
    model.goal = "recall>=0.9"
    assert model.estimates_ == before
    caught = model.set_params(goal="recall>=0.9", n_jobs=1).predict(new_rows[0])[new_rows[1] == 1]
    assert model.estimates_["recall"].value == pytest.approx(caught.mean(), abs=0.05)
    assert caught.mean() > 0.85


@pytest.mark.filterwarnings("ignore:Only 0.0%")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("goal", "flagged"),
    [("alerts<=8%", 0), ("alerts<=14%", 0.1), ("alerts<=35%", 0.3), ("recall>=0.5", 0.1)],
)
def test_tied_scores_fall_on_the_side_that_was_reported(goal, flagged, seed):
    rng = np.random.default_rng(seed)
    X = rng.choice(3, (24_000, 1), p=[0.7, 0.2, 0.1])
    y = rng.random(24_000) < np.array([0.005, 0.05, 0.3])[X[:, 0]]
    model = RareClassifier(goal=goal, random_state=seed).fit(X[:4000], y[:4000])
    alerts = model.predict(X[4000:])
    assert alerts.mean() == pytest.approx(flagged, abs=0.01)
    assert model.estimates_["recall"].value == pytest.approx(alerts[y[4000:]].mean(), abs=0.08)
    assert ("share one score" in model.goal_shortfall_) == (not flagged)


def test_a_lucky_streak_earns_no_promise_of_precision():
    """Of 50 rare rows, at cut-offs that all but never reach the floor, and at ones that do."""

    def promises(shift):
        for seed in range(300):
            y = (np.arange(1000) < 50).astype(int)
            scores = np.random.default_rng(seed).standard_normal(1000) + shift * y
            chances = 1 / (1 + 19 * np.exp(shift**2 / 2 - shift * scores))
            outcomes = Outcomes(y, np.c_[1 - chances, chances], np.ones(1000), np.arange(1000), 1)
            rule, shortfall = choose_rule(parse_goal("precision>=0.5"), outcomes)
            cut = (np.log(19 * rule.cutoff / (1 - rule.cutoff)) + shift**2 / 2) / shift
            yield from [] if shortfall else [norm.sf(cut - shift) >= 19 * norm.sf(cut)]

    assert sum(not held for held in promises(1.3)) <= 3
    assert len(strong := list(promises(2.5))) > 200
    assert np.mean(strong) >= 0.9


def test_a_gap_in_a_cost_column_counts_as_the_median_of_its_values():
    X, y = blobs(shift=1)
    amounts = np.where(np.arange(300) % 5 < 3, np.nan, np.arange(300.0) / 10)
    table = pd.DataFrame({"x": X[:, 0], "amount": amounts})
    for model in (
        linear(goal="cost:fn=amount,fp=2").fit(table, y),
        linear().fit(table, y).set_goal("cost:fn=amount,fp=2"),
    ):
        chances = model.predict_proba(table)[:, 1]
        costs = table["amount"].fillna(np.nanmedian(amounts))
        assert_array_equal(model.predict(table), chances * costs > (1 - chances) * 2)


def test_a_cost_column_flags_by_expected_loss():
    X, y = blobs(shift=1)
    table = pd.DataFrame({"x": X[:, 0], "amount": np.exp(2 * X[:, 3])})
    model = linear(goal="cost:fn=amount,fp=2").fit(table, y)
    chances = model.predict_proba(table)[:, 1]
    assert_array_equal(model.predict(table), chances * table["amount"] > (1 - chances) * 2)
    assert "recall" in model.estimates_
    assert "recall" not in model.set_goal("cost:fn=x,fp=2").estimates_


def test_goals_with_three_classes():
    X, y = blobs(900, 200)
    y[X[:, 2] > 1.6] = 2
    model = linear(goal="recall>=0.8").fit(X, y)
    assert model.pos_label_ == 2
    assert (model.predict(X)[y == 2] == 2).mean() >= 0.8
    costs = np.array([[0, 1, 1], [20, 0, 1], [1, 1, 0]])
    assert_array_equal(
        model.set_goal(costs).predict(X), (model.predict_proba(X) @ costs).argmin(axis=1)
    )


def test_prevalence_undoes_downsampling(new_rows):
    X, y, _ = logistic_rows(40_000)
    kept = (y == 1) | (np.arange(40_000) % 10 == 0)
    model, whole = linear(prevalence=y.mean()).fit(X[kept], y[kept]), linear().fit(X, y)
    assert model.predict_proba(new_rows[0])[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)
    assert model.estimates_["precision"].value == pytest.approx(
        whole.estimates_["precision"].value, abs=0.05
    )


def test_weights_reach_the_calibration_and_the_metrics():
    X, y, _ = logistic_rows(5000)
    plain, heavy = linear().fit(X, y), linear().fit(X, y, np.where(y, 10, 1))
    assert heavy.predict_proba(X)[:, 1].mean() > 3 * plain.predict_proba(X)[:, 1].mean()
    assert heavy.estimates_["precision"].low > plain.estimates_["precision"].high


def test_pos_label_may_be_the_common_class():
    X, y = mixed()
    model = linear(pos_label="fine", goal="recall>=0.95").fit(X, y)
    assert (model.predict(X)[y == "fine"] == "fine").mean() >= 0.95
    assert model.estimates_["average_precision"].value > 0.95


def test_thinned_held_out_rows_give_the_full_figures(new_rows):
    X, y, chances = new_rows
    model = linear().fit(X, y)
    assert len(model.model_.evidence.fold) < 40_000
    assert model.estimates_["brier"].value == pytest.approx(np.mean((chances - y) ** 2), rel=0.02)


def test_explanations_point_at_the_columns_that_matter():
    model = linear().fit(*logistic_rows(20_000)[:2])
    assert_allclose(model.feature_importances_, [0.64, 0.36, 0, 0], atol=0.07)
    assert_allclose(model.explain([[1.0, -1, 1, 0]]), [[1.5, -1, 0, 0]], atol=0.2)


def test_a_tiny_time_budget_leaves_one_small_member():
    model = RareClassifier(time_budget=1e-6).fit(*blobs())
    assert list(model.members_) == ["rareboost"]
    assert len(model.model_.scorers[0].members[0].trees.leaves) <= 10
    assert len(RareClassifier(time_budget=1e6, cv=2).fit(*blobs()).members_) == 4


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"goal": "best"}, "use f1"),
        ({"goal": "recall>=90"}, "90%"),
        ({"goal": "cost:fn=price,fp=1"}, "'price'"),
        ({"goal": [[0, 1]]}, "square"),
        ({"methods": ["magic"]}, "'rareboost'"),
        ({"pos_label": 7}, "classes are"),
        ({"gap": 3}, "time order"),
        ({"cv": 1}, "at least 2"),
        ({"cv": [(np.arange(300), np.arange(100))]}, "trains on"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        RareClassifier(**setting).fit(*blobs())

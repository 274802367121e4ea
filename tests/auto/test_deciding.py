"""Limits on alerts, money, and the baselines."""

import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import logistic_rows, onnx_feed

from rarelearn import InputError, RareClassifier, evaluate, load, save, to_onnx
from rarelearn.auto.goals import Capacity, parse_goal

COSTS = "cost:fn=amount,fp=5,tp=3"


def days(n_days, seed):
    """500 rows a day."""
    X, y, _ = logistic_rows(500 * n_days, -3.0, seed)
    rng = np.random.default_rng(seed + 9)
    at = np.datetime64("2025-01-06", "ms") + np.sort(
        rng.integers(86_400 * n_days, size=len(y))
    ).astype("m8[s]")
    return pl.DataFrame(
        {"at": at, "a": X[:, 0], "b": X[:, 1], "amount": rng.lognormal(4, 1, len(y)).round()}
    ), y


@pytest.fixture(scope="module")
def model():
    return RareClassifier("linear", COSTS, random_state=0).fit(*days(40, 0))


@pytest.mark.parametrize(
    ("goal", "kind", "capacity"),
    [
        ("alerts<=1%", "alerts", Capacity(0.01)),
        ("Alerts ≤ 100 per Day", "alerts", Capacity(100, 86_400, True)),
        ("alerts<=40/8hours", "alerts", Capacity(40, 28_800, True)),
        ("alerts<=5/24", "alerts", Capacity(5, 24)),
        ("f2 and alerts<=7/week", "f", Capacity(7, 604_800, True)),
        ("alerts<=2%, f1", "f", Capacity(0.02)),
        (f"{COSTS},alerts<=9/h", "costs", Capacity(9, 3600, True)),
        ({"fn": "amount", "fp": 5, "tp": 3, "alerts": "2%"}, "costs", Capacity(0.02)),
    ],
)
def test_limits_as_people_write_them(goal, kind, capacity):
    assert (parse_goal(goal).kind, parse_goal(goal).capacity) == (kind, capacity)


@pytest.mark.parametrize(
    "goal",
    [
        "alerts<=100",
        "alerts<=0/day",
        "alerts<=9/moon",
        "alerts<=9/",
        "gmean,alerts<=1%",
        "cost:fn=2,fp=1,tp=2",
    ],
)
def test_goals_that_cannot_be_met(goal):
    with pytest.raises(InputError):
        parse_goal(goal)


@given(st.text("alerts<=/%,f1 day.0", max_size=25))
def test_any_goal_is_read_or_refused(text):
    try:
        parse_goal(f"alerts<={text}").check()
    except InputError as error:
        assert "not valid" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    "goal", ["alerts<=50/day", "f5,alerts<=50/day", f"{COSTS},alerts<=50/day", "alerts<=350/week"]
)
def test_a_limit_holds_in_most_periods_and_is_mostly_used(model, goal):
    flagged = model.set_goal(goal).predict(days(70, 1)[0])
    length = 7 if "week" in goal else 1
    counts = flagged.reshape(-1, 500 * length).sum(axis=1) / (50 * length)
    assert (counts <= 1).mean() >= 0.8
    assert counts.mean() > 0.75


def test_a_limit_that_is_not_reached_changes_nothing(model):
    assert model.set_goal("f1").threshold_ == model.set_goal("f1,alerts<=400/day").threshold_


def test_under_a_limit_the_alerts_that_save_most_are_kept(model, tmp_path):
    X, y = days(20, 2)
    by_chance = model.set_goal("alerts<=20/day").predict(X)
    by_money = model.set_goal(f"{COSTS},alerts<=20/day").predict(X)
    gains = np.where(y, X["amount"] - 3, -5)
    assert gains @ by_money > 1.2 * gains @ by_chance
    save(model, tmp_path / "m")
    session = onnxruntime.InferenceSession(to_onnx(load(tmp_path / "m")).SerializeToString())
    assert_array_equal(session.run(["label"], onnx_feed(X))[0], by_money)


def test_a_period_needs_a_time_in_its_units():
    X, y = days(4, 0)
    with pytest.raises(InputError, match="need a time"):
        RareClassifier(goal="alerts<=5/day").fit(X.drop("at"), y)
    model = RareClassifier("linear", "alerts<=50/500").fit(X.drop("at"), y, time=np.arange(len(y)))
    assert 0.06 < model.predict(X.drop("at")).mean() < 0.11
    with pytest.raises(InputError, match="in its units"):
        model.set_goal("alerts<=5/day")
    with pytest.raises(InputError, match="Fit it with this goal"):
        model.set_goal(f"{COSTS},alerts<=1%")


def test_the_saving_is_the_sum_worked_by_hand(model):
    at = days(1, 0)[0]["at"][:5]
    X = pl.DataFrame(
        {"at": at, "a": [9.0, 9, 9, -9, -9], "b": 0.0, "amount": [100.0, 40, 70, 25, 10]}
    )
    result = evaluate(model.set_goal(COSTS), X, [1, 1, 0, 1, 0])
    # Two frauds are reviewed at 3, one false alarm costs 5, and a fraud of 25 is missed.
    assert [result[name].value for name in ("cost", "cost_without_model", "saving")] == [
        36,
        165,
        129,
    ]
    assert "it saves 129" in str(result)


def test_the_reported_saving_and_its_interval_hold_on_new_rows(model):
    own = evaluate(model.set_goal(COSTS))
    X, y = days(100, 3)
    real = np.where(y, X["amount"] - 3, -5) @ model.predict(X) * own.n_rows / len(y)
    assert own["saving"].low < real < own["saving"].high < 1.5 * own["saving"].low


def test_a_review_cost_raises_the_cut_off(model):
    assert model.set_goal("cost:fn=10,fp=1,tp=2").threshold_ == pytest.approx(1 / 9)


@pytest.mark.parametrize(
    ("signal", "verdict"),
    [
        ("none", "no better than guessing"),
        ("one", "no better than that column"),
        ("kind", "no better than that column"),
        ("two", ""),
    ],
)
def test_a_model_says_when_it_is_no_better(signal, verdict):
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.standard_normal((6000, 3)), ["a", "b", "c"]).with_columns(
        kind=rng.choice(list("pqrs"), 6000)
    )
    logits = {
        "none": 0,
        "one": -2 * X["b"],
        "kind": 3.0 * (X["kind"] == "r"),
        "two": 1.5 * (X["a"] + X["b"]),
    }[signal]
    model = RareClassifier("linear", random_state=0).fit(
        X, rng.logistic(size=6000) < np.asarray(logits) - 3.5
    )
    said = str(evaluate(model))
    assert verdict in said if verdict else "no better" not in said
    assert model.baselines_.column == {"one": "b", "kind": "kind"}.get(
        signal, model.baselines_.column
    )


def test_a_hundred_alerts_a_day_on_the_public_payments(public_data):
    old, new = (
        pl.read_parquet(public_data / f"field/payments.{part}.parquet")
        for part in ("train", "test")
    )
    model = RareClassifier(goal="alerts<=100/day", random_state=0).fit(old[:, :-1], old[:, -1])
    daily = np.bincount(new["TX_DATETIME"].dt.day() - 1, model.predict(new[:, :-1]))
    assert (daily <= 100).sum() >= 6
    assert daily.mean() >= 80

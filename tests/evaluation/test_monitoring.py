"""`evaluate` with no labels, beside the fit, and by period or segment."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from support import blobs

from rarelearn import InputError, RareClassifier, evaluate, save
from rarelearn.cli.main import run

START = dt.datetime(2020, 1, 6)


def table(n_days, seed, shift=0.0, link=1.0):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((2, 1000 * n_days)) + np.array([[shift], [0]])
    at = np.datetime64(START, "ms") + np.linspace(0, 86_399_000 * n_days, len(a)).astype("m8[ms]")
    X = pl.DataFrame({"at": at, "a": a, "b": b, "region": rng.choice(["north", "south"], len(a))})
    return X, (rng.logistic(size=len(a)) < link * 2 * a + b - 4).astype(int)


@pytest.fixture(scope="module")
def model():
    return RareClassifier("linear", gap=dt.timedelta(days=2), random_state=0).fit(*table(30, 0))


@pytest.mark.parametrize("shift", [-0.7, 0, 1])
def test_with_no_labels_precision_and_recall_are_implied_under_drift(model, shift):
    X, y = table(40, 1, shift)
    implied, real = evaluate(model, X), evaluate(model, X, y, as_of="2021-01-01")
    for name in ("precision", "recall", "alert_rate"):
        assert implied[name].value == pytest.approx(real[name].value, abs=0.05)
    assert (implied.drift["a"] > 0.2) == (implied.weighted_drift > 0.1) == bool(shift)
    assert implied.drift["b"] < 0.05
    assert "with no labels" in str(implied)


def test_with_labels_a_broken_promise_is_named(model):
    assert "does not fall clearly short" in str(evaluate(model, *table(10, 2)))
    result = evaluate(model, *table(10, 2, link=-1))
    assert "falls clearly short of what the fit promised in average precision" in str(result)
    assert result.promised["recall"] == model.estimates_["recall"]


def test_labels_that_are_not_due_are_left_out(model):
    X, y = table(10, 3)
    due = evaluate(model, X[:8000], y[:8000], as_of=START + dt.timedelta(days=99))
    unripe = evaluate(model, X, np.r_[y[:8000], np.zeros(2000, dtype=int)])
    missing = evaluate(model, X, [*y[:8000], *[None] * 2000], as_of="2021-01-01")
    for result in (unripe, missing):
        assert result["precision"].value == pytest.approx(due["precision"].value, abs=0.002)
        assert result.n_not_due == pytest.approx(2000, abs=2)
    assert evaluate(model, X[:1000], y[:1000]).n_rows == 1000


def test_each_period_and_segment_has_the_figures_of_its_own_rows(model):
    X, y = table(14, 4)
    weeks = evaluate(model, X, y, by="week", as_of="2021-01-01")
    assert list(weeks.by) == ["2020-01-06", "2020-01-13"]
    is_north = (X["region"] == "north").to_numpy()
    north = evaluate(model, X.filter(is_north), y[is_north], as_of="2021-01-01")
    for by, rows in (("region", X), ("zone", X.with_columns(zone="region")), (X["region"], X)):
        assert (
            evaluate(model, rows, y, by=by, as_of="2021-01-01").by["north"]["recall"]
            == north["recall"]
        )
    assert len(evaluate(model, X, by="at").by) == 14
    assert list(evaluate(model, X, by="a").sizes.values()) == pytest.approx([2800] * 5, abs=2)


def test_a_segment_with_no_positives_has_no_recall():
    X, y = blobs()
    result = evaluate(LogisticRegression().fit(X, y), X, y, by=np.where(y, "all", "none"))
    assert ("recall" in result.by["all"], "recall" in result.by["none"]) == (True, False)
    assert "By segment" in result.to_html()
    with pytest.raises(InputError, match="column of dates"):
        evaluate(RareClassifier("linear").fit(X, y), X, y, by="day")


def test_the_command_needs_no_labels(model, tmp_path, capsys):
    X, y = table(7, 5)
    save(model, tmp_path / "m")
    X.with_columns(pl.col("a") * 100, y=y).write_csv(tmp_path / "t.csv")
    command = f"evaluate {tmp_path}/m {tmp_path}/t.csv --report {tmp_path}/r.html".split()
    assert run([*command, "--by", "Day"]) == 0
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("with no labels", "'a' has moved far", "2020-01-12"))
    assert run([*command, "--by", "REGION", "--target", "y", "--as-of", "2020-01-13"]) == 0
    assert "Left out 2,000 rows" in capsys.readouterr().out

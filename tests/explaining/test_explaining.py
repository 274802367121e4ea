import datetime as dt
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from support import CLASSIFIERS, blobs, logistic_rows, mixed, quick, seeds, skimmed_shops

from benchmarks.exact import exact_shapley
from rarelearn import RareClassifier, load, save
from rarelearn.explaining.shapley import Explainer
from rarelearn.explaining.usual import Usual


def log_odds(model, X):
    chances, at = model.predict_proba(X), model.model_.positive
    return np.log(chances[:, at] / np.delete(chances, at, axis=1).sum(axis=1))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifiers_parts_add_up(name, tmp_path):
    X, y = mixed()
    model = quick(name).fit(X, y)
    parts = model.explain(X[:40])
    assert_allclose(parts.sum(axis=1) + model.base_value_, log_odds(model, X[:40]), atol=1e-9)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert X.columns[model.feature_importances_.argmax()] in ("size", "count", "colour")
    save(model, tmp_path / "m")
    assert_allclose(load(tmp_path / "m").explain(X[7:9]), parts[7:9], atol=1e-5)


@pytest.mark.parametrize("name", ["auto", "rareboost"])
def test_three_classes_speak_of_the_rarest(name):
    X, y = blobs()
    y[X[:, 3] > 0.5] = 2
    model = quick(name).fit(X, y)
    assert model.model_.positive == 1
    assert_allclose(model.explain(X).sum(axis=1) + model.base_value_, log_odds(model, X), atol=1e-9)


@given(seeds)
def test_parts_are_exact_for_sums_of_curves(seed):
    rng = np.random.default_rng(seed)
    usual = np.sort(rng.random((100, 4)), axis=0)
    X = rng.random((9, 4))
    weights = rng.normal(size=4)
    X[rng.random(X.shape) < 0.3] = usual[25, 0]
    explainer = Explainer(lambda rows: rows**2 @ weights, Usual(usual, usual), np.arange(4), 2)
    assert_allclose(explainer.parts(X), (X**2 - (usual**2).mean(axis=0)) * weights, atol=1e-12)


def test_the_top_column_is_that_of_exact_shapley_values():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 8))
    y = rng.logistic(size=6000) < X[:, :4] @ [1.2, 1, -0.8, 0.6] + X[:, 4] * X[:, 5] - 4
    model = quick("auto").fit(X, y)
    exact, parts = exact_shapley(model, X[:50], X[-60:]), model.explain(X[:50])
    assert np.mean(np.abs(exact).argmax(axis=1) == np.abs(parts).argmax(axis=1)) >= 0.9


def test_a_reason_sets_the_value_beside_what_is_usual():
    X, y, _ = logistic_rows(8000)
    table = pl.DataFrame(
        {"debt": 5000 + 1000 * X[:, 0], "late": np.where(X[:, 1] > 1, "yes", "no")}
    )
    (first, second), (_, new) = (
        quick("linear")
        .fit(table, y)
        .reasons([{"debt": 9123.456, "late": "yes"}, {"debt": 9000, "late": "yes"}])
    )
    assert re.fullmatch(
        r"debt is 9123, where 3\d{3} to 6\d{3} is usual \(odds up \d+-fold\)", first
    )
    assert re.fullmatch(r"late is 'yes', as in 1\d% of the rows \(odds up [\d.]+-fold\)", second)
    assert new.startswith("late")


@pytest.mark.parametrize("labels", [("ham", "spam"), ("ok", "bad")])
def test_a_reason_names_the_words(labels):
    rng = np.random.default_rng(0)
    words = ["".join(word) for word in rng.choice(list("abcdefgh"), (300, 5))]
    y = rng.random(1500) < 0.1
    texts = [" ".join(rng.choice(words, 6)) + " Prize" * int(is_rare) for is_rare in y]
    model = quick("auto").fit(pl.DataFrame({"message": texts}), np.array(labels)[y * 1])
    ((reason,),) = model.reasons({"message": f"{words[0]} {words[1]} PRIZE {words[2]} {words[3]}"})
    assert re.fullmatch(r"message says 'prize', .* \(odds up .*\)", reason)


def test_a_reason_speaks_of_history():
    X, y = skimmed_shops()
    model = RareClassifier("rareboost", cv=2, entities=["card", "shop"], random_state=0).fit(
        X[:-99], y[:-99]
    )
    new = X[-99:]
    parts, reasons = model.explain(new), model.reasons(new)
    assert_allclose(parts.sum(axis=1) + model.base_value_, log_odds(model, new), atol=1e-9)
    assert re.search("this shop.* positive", reasons[parts.sum(axis=1).argmax()][0])


def follow(rules, row):
    """Reads the printed rules as a person would."""

    def holds(condition):
        if found := re.fullmatch(r"(\w+) (<=|>) (.+?)( \(or is missing\))?", condition):
            name, sign, bar, takes_gaps = found.groups()
            if row[name] is None:
                return bool(takes_gaps) or (sign == "<=" and "(and not missing)" not in bar)
            bar = bar.removesuffix(" (and not missing)")
            bar = dt.datetime.fromisoformat(bar) if name == "born" else float(bar.replace(",", ""))
            return (row[name] > bar) == (sign == ">")
        name, negated, values = re.fullmatch(r"(\w+) is (not )?(.*)", condition).groups()
        spelled = "missing" if row[name] is None else repr(row[name]).lower()
        return (spelled in re.split(", | or ", values)) != bool(negated)

    total = float(re.search(r"start at (-?[\d.]+\d)", rules[0])[1])
    for rule in rules[1:]:
        conditions, points = re.fullmatch(r"If (.*), add (.*)\.", rule).groups()
        total += float(points) * all(map(holds, re.split(r" and (?!not missing)", conditions)))
    return total


@pytest.mark.parametrize(("name", "depth"), [("dpbcpusboost", 1), ("rusboost", 1), ("adaboost", 3)])
def test_the_printed_rules_are_the_model(name, depth):
    X, y = mixed()
    X = X.drop("shop")
    model = quick(name, max_depth=depth).fit(X, y)
    assert "'fraud'" in model.rules_[0]
    assert_allclose(
        [follow(model.rules_, row) for row in X.to_dicts()], model.decision_function(X), atol=0.08
    )


def test_only_adaptive_boosters_have_rules():
    X, y = mixed()
    assert str(RareClassifier("rusboost", cv=2).fit(X, y).rules_).count("\nIf ") > 2
    assert len(quick("dbscan-smote").fit(X, y).rules_) > 2
    assert not hasattr(quick("auto").fit(X, y), "rules_")


def test_importances_find_the_columns_that_matter_in_a_wide_table():
    X = np.random.default_rng(0).normal(size=(400, 1500))
    model = quick("adaboost").fit(X, X[:, 777] + X[:, 1301] > 1.5)
    assert set(np.argsort(model.feature_importances_)[-2:]) == {777, 1301}
    assert model.feature_importances_[[776, 778, 1300]].max() == 0

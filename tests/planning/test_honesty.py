"""With no options, the reported figure is neither flattering nor uselessly gloomy."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score
from support import imbalanced_learn, logistic_rows, quick

from benchmarks.leaks import FAMILIES, make_leaky
from rarelearn import RareClassifier, compare, load, profile, read_table
from rarelearn.cli.main import run
from rarelearn.planning.planner import Controls, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import read_training


def reported(model):
    return model.estimates_["average_precision"].value


@pytest.mark.filterwarnings("ignore:Only 2 rows")
@pytest.mark.parametrize(
    "families",
    [*((one,) for one in FAMILIES), ("smote", "relatives"), ("copies", "drift")],
    ids=" and ".join,
)
def test_each_leak_under_neutral_names(families):
    imbalanced_learn("over_sampling")
    tables = [make_leaky(families, seed) for seed in range(3)]
    models = [table.fit() for table in tables]
    real = np.mean([table.real_ap(model) for table, model in zip(tables, models, strict=True)])
    assert 0.75 * real < np.mean(list(map(reported, models))) < real + 0.06
    if families[0] not in ("counter", "stray"):  # Those two are mended with no precautions too.
        assert reported(tables[0].fit(precautions=False)) > real + 0.1


@pytest.mark.parametrize("family", ["copies", "smote", "counter"])
def test_such_a_table_gives_the_very_model_of_its_original(family):
    X, y, _ = logistic_rows(2000)
    frame = pd.DataFrame(X).add_prefix("x")
    if family == "smote":
        more, labels = quick("SMOTE").fit_resample(frame, y)
    else:
        rows = np.r_[:2000, np.tile(np.flatnonzero(y), 3 * (family == "copies"))]
        more, labels = frame.iloc[rows], y[rows]
    model = quick("auto").fit(more.assign(n=np.arange(len(more))), labels)
    assert_array_equal(model.predict_proba(frame), quick("auto").fit(frame, y).predict_proba(frame))
    assert model.plan_.n_dropped == len(more) - 2000


def test_groups_and_time_work_on_a_panel():
    who, month = np.tile(np.arange(300), 30), np.repeat(np.arange(30), 300)
    X, y, _ = logistic_rows(9000)
    # Each person's constant quirk gives their luck away, but says nothing of anyone else.
    quirk, is_unlucky = np.random.default_rng(0).normal(size=300)[who], who % 25 == 0
    table = pd.DataFrame(X).add_prefix("x").assign(quirk=quirk, who=who, month=month)
    model = RareClassifier(random_state=0).fit(table, y | is_unlucky, groups="who", time="month")
    new, truth, _ = logistic_rows(20_000, seed=1)
    new = pd.DataFrame(new).add_prefix("x").assign(quirk=np.linspace(-2, 2, 20_000), month=30)
    real = average_precision_score(
        truth | (np.arange(20_000) % 25 == 0), model.predict_proba(new)[:, 1]
    )
    assert 0.6 * real < reported(model) < real + 0.12
    assert (
        reported(RareClassifier(random_state=0).fit(table, y | is_unlucky, time="month"))
        > real + 0.12
    )


def test_compare_and_profile_follow_the_same_plan():
    table = make_leaky(("copies", "relatives"), 0)
    model = table.fit()
    result = compare(table.X, table.y, ["forest"], n_jobs=1)
    assert result.plans["table"] == model.plan_ == profile(table.X, table.y).plan
    assert result.scores[0, "average_precision"] == pytest.approx(reported(model), abs=0.1)
    assert "are related" in str(result)
    careless = compare(table.X, table.y, ["forest"], precautions=False, n_jobs=1)
    assert careless.scores[0, "average_precision"] > 0.9


@pytest.mark.parametrize("name", ["machines", "claims", "shoppers", "tweets", "ratings"])
def test_python_and_the_command_line_agree(public_data, tmp_path, name):
    (path,) = (public_data / "field").glob(f"{name}.train.*")
    with warnings.catch_warnings(action="ignore"):
        table = read_table(path)
        X, y = table[:, :-1], table[:, -1]
        model = RareClassifier(random_state=0).fit(X, y)
    assert run(["fit", str(path), "--target", y.name, "--model", str(tmp_path / "m")]) == 0
    saved = load(tmp_path / "m")
    assert_array_equal(saved.predict_proba(X[:500]), model.predict_proba(X[:500]))
    assert (saved.estimates_, saved.plan_) == (model.estimates_, model.plan_)


@pytest.mark.parametrize("categorical", [None, "TERMINAL_ID"])
def test_a_recall_floor_holds_on_later_payments(public_data, categorical):
    old, new = (
        pl.read_parquet(public_data / "field" / f"payments.{part}.parquet")
        for part in ("train", "test")
    )
    model = RareClassifier(goal="recall>=0.7", categorical=categorical, random_state=0)
    frauds = new.filter(TX_FRAUD=1)[:, :-1]
    assert 0.65 <= model.fit(old[:, :-1], old[:, -1]).predict(frauds).mean() < 0.9
    assert model.plan_.time_column == "TX_DATETIME"


def test_made_rows_that_crowd_a_segments_end_nearly_all_go():
    """Ten thousand rows are made between relatives that are a few hundred rounding steps apart."""
    table = make_leaky(("smote", "relatives"), 6)
    training = read_training(table.X, table.y, Roles(), None, None, 1)
    kept = table.X.index[make_plan(training, Controls()).rows]
    n_real = (table.original["y"] == "bad").sum()
    assert (kept >= len(table.original)).sum() < n_real / 10
    assert (kept < len(table.original)).sum() > len(table.original) - n_real / 10

"""On a real cluster of two worker processes."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score
from support import logistic_rows, quick

from rarelearn import InputError, RareBoostClassifier, RareClassifier, load
from rarelearn.cli.main import run
from rarelearn.cluster.rows import ClusterRows

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        Client(cluster) as client,
    ):
        yield client


def table(n_rows, seed=0):
    X, y, _ = logistic_rows(n_rows, seed=seed)
    band = np.array(["low", "middle", "high"])[np.digitize(X[:, 1], [-0.5, 0.5])]
    return pd.DataFrame({"a": X[:, 0], "band": band, "c": X[:, 2], "y": np.where(y, "bad", "ok")})


def awkward(rows):
    """Sorted by label, with an empty partition, and with each partition's own categories."""
    rows = rows.sort_values(["y", "band"])
    parts = [rows.iloc[start:stop] for start, stop in [(0, 700), (0, 0), (700, 9000), (9000, None)]]
    return dd.from_map(
        lambda at: parts[at].astype({"band": "category"}), range(4), enforce_metadata=False
    )


@pytest.mark.parametrize("kind", [RareBoostClassifier, RareClassifier])
def test_awkward_partitions_give_a_right_model(client, kind):
    rows, new = table(30_000), table(30_000, seed=1)
    frame, X, truth = awkward(rows), new.drop(columns="y"), new["y"] == "bad"
    model = kind(random_state=0).fit(frame.drop(columns="y"), frame["y"])
    local = RareBoostClassifier(random_state=0).fit(rows.drop(columns="y"), rows["y"])
    said, expected = model.predict_proba(X)[:, 0], local.predict_proba(X)[:, 0]
    assert average_precision_score(truth, said) > average_precision_score(truth, expected) - 0.02
    assert said.mean() == pytest.approx(truth.mean(), rel=0.1)
    lazy = awkward(new).drop(columns="y")
    assert_array_equal(model.predict_proba(lazy).compute(), model.predict_proba(lazy.compute()))
    assert_array_equal(model.predict(lazy).compute(), model.predict(lazy.compute()))


def test_weights_and_three_classes(client):
    rows = table(12_000)
    rows = rows.assign(
        y=rows["y"].where(rows["c"] < 1.5, "odd"), weight=np.where(rows["y"] == "bad", 4.0, 1.0)
    )
    model = RareBoostClassifier(40, random_state=0).fit(dd.from_pandas(rows, 3), "y", "weight")
    said = np.average(model.predict_proba(rows[["a", "band", "c"]]), 0, rows["weight"])
    assert said == pytest.approx(
        rows.groupby("y")["weight"].sum().to_numpy() / rows["weight"].sum(), rel=0.15
    )


def test_an_ignored_column_is_not_a_feature(client):
    frame = dd.from_pandas(table(12_000), 3)
    model = RareClassifier(ignore="c", random_state=0).fit(frame, "y")
    assert (model.feature_importances_ > 0).tolist() == [True, True, False]
    X = frame.drop(columns="y")
    assert_array_equal(
        model.predict_proba(X).compute(), model.predict_proba(X[["a", "band"]].compute())
    )


def test_losing_a_worker_changes_nothing(client, monkeypatch):
    rows = table(20_000)
    frame, model = dd.from_pandas(rows, 4), RareBoostClassifier(60, random_state=0)
    expected = model.fit(frame, "y").predict_proba(rows.drop(columns="y"))
    ask, firsts = ClusterRows._ask, []

    def ask_and_kill(self, partitions, trees, first, draw):
        firsts.append(first)
        if len(firsts) == 5:
            holder = next(iter(client.who_has(partitions[:1]).values()))[0]
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        return ask(self, partitions, trees, first, draw)

    monkeypatch.setattr(ClusterRows, "_ask", ask_and_kill)
    assert_array_equal(model.fit(frame, "y").predict_proba(rows.drop(columns="y")), expected)
    assert 0 in firsts[5:], "no partition had to catch up"
    client.wait_for_workers(2)


@pytest.mark.parametrize("model", [quick("imsvm"), quick("SMOTE"), RareClassifier("forest")])
def test_other_methods_name_those_that_can(client, model):
    with pytest.raises(InputError, match=r"(?i)cannot run on Dask.*rareboost"):
        model.fit(dd.from_pandas(table(100), 2), "y")


def test_a_cluster_saves_the_schema_of_a_fit_in_memory(client, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for at in range(2):
        rows = table(4000, at)
        rows.assign(
            a=pd.to_timedelta((rows["a"] * 100).round() + 1000, "s"),
            c=rows["c"].map("{:.2f}".format).str.replace(".", ","),
            born=pd.date_range("1990-01-01", periods=4000).strftime("%d/%m/%Y"),
        ).to_parquet(folder / f"{at}.parquet")
    fit = ["fit", str(folder), "--target", "y", "--method", "rareboost", "--plain-folds", "--model"]
    assert run([*fit, str(tmp_path / "here")]) == 0
    assert run([*fit, str(tmp_path / "there"), "--scheduler", client.scheduler.address]) == 0
    here, there = load(tmp_path / "here"), load(tmp_path / "there")
    kinds = [(column.kind, column.spelling) for column in there.model_.schema.columns]
    assert kinds == [("time", ""), ("category", ""), ("number", ","), ("date", "day-first")]
    assert there.model_.schema == here.model_.schema
    X = pd.read_parquet(folder).drop(columns="y")
    assert there.predict_proba(X)[:, 0].mean() == pytest.approx(
        here.predict_proba(X)[:, 0].mean(), rel=0.2
    )


def test_the_commands_use_the_cluster(client, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for at in range(3):
        rows = table(4000, at).assign(row_id=np.arange(4000))
        rows.loc[::7, "band"] = rows["band"].str.title()
        rows.assign(y=rows["y"].str.upper() if at == 2 else rows["y"]).to_csv(
            folder / f"{at}.csv", index=False
        )
    model, scheduler = str(tmp_path / "m"), ["--scheduler", client.scheduler.address]
    assert run(["fit", str(folder), "--target", "y", "--model", model, *scheduler]) == 0
    assert load(model).classes_.tolist() == ["bad", "ok"]
    assert load(model).feature_names_in_.tolist() == ["a", "band", "c"]
    assert load(model).model_.schema.columns[1].categories == ("high", "low", "middle")
    for name, extra in (("there.csv", scheduler), ("here.csv", [])):
        assert run(["predict", model, str(folder), "-o", str(tmp_path / name), *extra]) == 0
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
    arguments = [
        str(folder / "0.csv"),
        "--target",
        "y",
        "--method",
        "rusboost,knn",
        "-o",
        str(tmp_path / "c.csv"),
    ]
    n_tasks = client.cluster.scheduler.n_tasks
    assert run(["compare", *arguments, "--journal", str(tmp_path / "journal"), *scheduler]) == 0
    assert pl.read_csv(tmp_path / "c.csv")["roc_auc"].count() == 10
    assert client.cluster.scheduler.n_tasks >= n_tasks + 10

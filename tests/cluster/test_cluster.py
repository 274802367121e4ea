"""On a real cluster of two worker processes."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from support import logistic_rows, quick, skimmed_shops

from examples.make_synthetic import card_events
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


def test_events_follow_the_plan_and_keep_the_history_of_a_fit_in_memory(client):
    X, y = skimmed_shops()
    old, new = X[:-1500].to_pandas().assign(y=y[:-1500]), X[-1500:].to_pandas()
    frame = dd.from_pandas(old.sample(frac=1, random_state=0), 5, sort=False)
    settings = {"random_state": 0}
    model = RareClassifier(**settings).fit(frame, "y")
    local = RareClassifier("rareboost", **settings).fit(old.drop(columns="y"), old["y"])
    assert model.plan_.time_column == "at"
    values, expected = model.history_values(new), local.history_values(new)
    assert_array_equal(values["last label of shop"], expected["last label of shop"])
    found, wanted = (
        average_precision_score(y[-1500:], one.predict_proba(new)[:, 1]) for one in (model, local)
    )
    assert found > wanted - 0.05
    frozen, fed_back = (
        model.estimates_[f"average_precision{end}"].value for end in ("", "_with_feedback")
    )
    assert frozen < found + 0.1 < fed_back + 0.2
    assert frozen < fed_back
    # The memory and the table's own rows meet in the shuffle, some of them twice.
    model.update(new[:300], y[-1500:-1200])
    parts = [new[900:], new[:0], new[:900]]
    lazy = dd.from_map(lambda at: parts[at], range(3))
    assert_array_equal(model.predict_proba(lazy).compute(), model.predict_proba(pd.concat(parts)))


@pytest.mark.parametrize("given", ["found", "named", "series", "with time"])
def test_related_rows_are_tested_together(client, given):
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(1500), 8))
    rows = pd.DataFrame(
        rng.random((1500, 3))[patient] + rng.normal(0, 1e-3, (12_000, 3))
    ).add_prefix("x")
    frame = dd.from_pandas(
        rows.assign(
            patient=patient, day=rng.integers(99, size=12_000), y=(rng.random(1500) < 0.15)[patient]
        ),
        3,
    )
    roles = (
        {} if given == "found" else {"groups": frame["patient"] if given == "series" else "patient"}
    )
    roles |= {"time": frame["day"]} if given == "with time" else {}
    model = RareClassifier(random_state=0).fit(frame, "y", **roles)
    assert model.estimates_["roc_auc"].value < 0.65
    careless = RareClassifier(precautions=False, random_state=0).fit(frame, "y")
    assert careless.estimates_["roc_auc"].value > 0.9


def test_text_is_read_and_does_not_give_a_row_its_own_label(client):
    rng, rows = np.random.default_rng(0), table(9000)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(3000)])
    hints = np.where(rng.random(9000) < np.where(rows["y"] == "bad", 0.4, 0.05), "urgent ", "")
    rows["note"] = hints + [" ".join(some) for some in words[rng.integers(3000, size=(9000, 6))]]
    old, X, truth = rows[:6000], rows[6000:].drop(columns="y"), rows["y"][6000:] == "bad"
    model = RareClassifier(random_state=0).fit(dd.from_pandas(old, 3), "y")
    local = RareClassifier("rareboost", random_state=0).fit(old.drop(columns="y"), old["y"])
    assert "wording of note" in str(model.features_)
    found, wanted = (
        average_precision_score(truth, one.predict_proba(X)[:, 0]) for one in (model, local)
    )
    assert found > wanted - 0.05


def test_the_commands_follow_events_on_the_cluster(client, tmp_path):
    events, scheduler = card_events(500, 60, np.random.default_rng(0)), client.scheduler.address
    for name, rows in (("old", events[:-2000]), ("new", events[-2000:])):
        (tmp_path / name).mkdir()
        for at in range(2):
            rows[at::2].write_csv(tmp_path / name / f"{at}.csv")
    model = tmp_path / "m"
    assert (
        run(
            [
                *f"fit {tmp_path}/old --target stolen --time at --gap 1d --model {model}".split(),
                "--scheduler",
                scheduler,
            ]
        )
        == 0
    )
    saved, predict = model.read_bytes(), f"predict {model} {tmp_path}/new -o {tmp_path}"
    assert run(f"update {model} {tmp_path}/old".split()) == 0
    assert model.read_bytes() == saved
    assert (
        run(f"{predict}/a.csv".split())
        == run(f"{predict}/b.csv --scheduler {scheduler}".split())
        == 0
    )
    here, there = (pl.read_csv(tmp_path / name)["probability"] for name in ("a.csv", "b.csv"))
    assert_allclose(here, there)
    truth = pl.read_csv(tmp_path / "new/*.csv")["stolen"]
    assert average_precision_score(truth, here) > 0.5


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
        rows = table(4000, at).assign(row_id=4000 * at + np.arange(4000))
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

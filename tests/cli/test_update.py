"""The commands on a table of events."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import skimmed_shops

from rarelearn import load
from rarelearn.cli.commands import update
from rarelearn.cli.main import run
from rarelearn.tables.files import cells, delimited

pytestmark = pytest.mark.xdist_group("update")


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder, (X, y) = tmp_path_factory.mktemp("events"), skimmed_shops()
    rows = X.with_columns(fraud=np.where(y, "yes", "no"))
    rows[:-1500].write_csv(folder / "old.csv")
    rows[-1500:].sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "new.csv")
    fit = f"fit {folder}/old.csv --target fraud --cv 3 --entities Card,shop --model {folder}/m"
    assert run(fit.split()) == 0
    return folder


@pytest.fixture(autouse=True)
def folder(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(fitted, tmp_path / "own"))
    for module in (cells, delimited):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 9000)
    return tmp_path / "own"


def predicted(data="new.csv", *more):
    assert run(["predict", "m", data, "-o", "out.parquet", *more]) == 0
    return pl.read_parquet("out.parquet")


def test_a_row_sees_earlier_ones_in_any_batch_file_or_pipe(folder):
    new, model = pl.read_csv("new.csv").drop("fraud"), load("m")
    expected = model.predict_proba(new)[:, 1]
    assert_allclose(predicted()["probability"], expected, rtol=1e-12)
    (folder / "parts").mkdir()
    new[:700].write_csv("parts/a.csv")
    new[700:].write_parquet("parts/b.parquet")
    scored = predicted("parts", "--history")
    assert_allclose(scored["probability"], expected, rtol=1e-12)
    assert scored.columns[2:] == list(model.history_values(new))
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit((folder / "pipe").write_text, new.write_csv())
        assert_allclose(predicted("pipe")["probability"], expected, rtol=1e-12)


def test_events_and_then_their_labels_are_added_once(folder, capsys):
    new, model = pl.read_csv("new.csv"), load("m")
    new.drop("fraud").write_csv("events.csv")
    partly = new.with_columns(pl.when(pl.col("amount") > 20).then("fraud"))
    partly.rename({"fraud": "FRAUD"}).write_csv("some.csv", separator=";")
    for name, y in (("events.csv", None), ("some.csv", partly["fraud"]), ("new.csv", new["fraud"])):
        assert run(["update", "m", name]) == 0
        saved, X = (folder / "m").read_bytes(), new.drop("fraud")
        assert_allclose(predicted()["probability"], model.update(X, y).predict_proba(X)[:, 1])
        assert run(["update", "m", name]) == 0
        assert (folder / "m").read_bytes() == saved
        assert "nothing changed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [("fraud", "maybe", "line 1501, column 'fraud'"), ("at", "2525-01-01", "erase")],
)
def test_a_bad_update_leaves_the_file_as_it_was(folder, capsys, column, cell, message):
    new, saved = pl.read_csv("new.csv"), (folder / "m").read_bytes()
    new[-1, column] = cell
    new.write_csv("bad.csv")
    assert run(["update", "m", "bad.csv"]) == 1
    assert message in capsys.readouterr().err
    assert (folder / "m").read_bytes() == saved


def test_an_update_does_not_overwrite_another(monkeypatch, capsys):
    monkeypatch.setattr(update, "count_threads", lambda _: os.utime("m", (1, 1)) or 1)
    assert run(["update", "m", "new.csv"]) == 1
    assert "changed by another program" in capsys.readouterr().err


def test_history_can_be_turned_off(capsys):
    assert (
        run(
            [
                "fit",
                "old.csv",
                "--target",
                "fraud",
                "--method",
                "linear",
                "--entities",
                "none",
                "--model",
                "m",
            ]
        )
        == 0
    )
    assert run(["update", "m", "new.csv"]) == 0
    assert "keeps no history" in capsys.readouterr().out

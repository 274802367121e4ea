"""Broken input at prediction."""

import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import seeds

from rarelearn import InputError, RareClassifier, load, save
from rarelearn.auto.guards import DriftWarning
from rarelearn.cli.main import run
from rarelearn.tables.files import cells, delimited

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.xdist_group("guards")]


def table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    amount = rng.lognormal(4, 1, n_rows)
    abroad = rng.random(n_rows) < 0.3
    shop = rng.integers(200, size=n_rows)
    words = np.array(
        ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefgh"), (500, 5))]
    )
    is_urgent = rng.random(n_rows) < 0.1
    X = pl.DataFrame(
        {
            "amount": amount.round(2),
            "abroad": np.where(abroad, "Yes", "No"),
            "shop": [f"s{number}" for number in shop],
            "note": np.where(is_urgent, "urgent ", "")
            + list(map(" ".join, rng.choice(words, (n_rows, 4)))),
            "unused": np.ones(n_rows),
        }
    )
    logits = 1.5 * np.log(amount) + 2.5 * abroad + 2 * (shop < 40) + 3 * is_urgent - 12
    return X, (rng.logistic(size=n_rows) < logits).astype(int)


@pytest.fixture(scope="module")
def model():
    return RareClassifier("rareboost", cv=3, random_state=0).fit(*table(8000))


@pytest.fixture(scope="module")
def new():
    return table(2000, 1)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"abroad": pl.col("abroad").str.head(1)}, "'abroad' has values that training never saw"),
        ({"amount": None}, "'amount' is empty in all 2,000 rows"),
        ({"shop": pl.lit("#REF!")}, "'shop' is empty"),
        ({"note": pl.lit("")}, "'note' is empty"),
    ],
)
def test_an_unusable_column_is_refused_by_name(model, new, change, message, tmp_path):
    broken = new.with_columns(**change)
    with pytest.raises(InputError, match=f'{message}.*guards="warn"'):
        model.predict_proba(broken)
    model.predict(broken[:1])
    save(model, tmp_path / "m")
    with pytest.warns(DriftWarning, match=message):
        load(tmp_path / "m").set_params(guards="warn").predict(broken)
    load(tmp_path / "m").set_params(guards="off").predict(broken)


def test_a_moved_column_and_alert_rate_are_named_once(model, new):
    with pytest.warns(DriftWarning, match="'amount' has moved far.*The alert rate is") as said:
        model.predict(new.with_columns(pl.col("amount") * 100))
    assert len(said) == 1
    assert said[0].filename == __file__


def test_fresh_ids_and_columns_that_do_not_matter_pass(model, new):
    model.predict(new.with_columns(shop="new" + pl.col("shop"), unused=None))


def test_one_usable_row_is_enough_not_to_be_refused(model, new):
    with pytest.warns(DriftWarning, match="'amount' has moved far"):
        model.predict(pl.concat([new.with_columns(amount=None), new[:1]], how="vertical_relaxed"))


@given(seeds, st.sampled_from([1, 10, 50, 2000]))
def test_ordinary_batches_pass_in_silence(model, new, seed, size):
    model.predict(new.sample(size, seed=seed))


def test_the_command_judges_the_whole_file(model, new, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for module in (cells, delimited):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 3000)
    warnings.simplefilter("default")
    save(model, "m")
    blank = new.with_columns(amount=None)
    pl.concat([blank[:200], new], how="vertical_relaxed").write_csv("mostly.csv")
    assert run(["predict", "m", "mostly.csv", "-o", "out.csv"]) == 0
    assert (len(pl.read_csv("out.csv")), capsys.readouterr().err) == (2200, "")
    blank.write_csv("blank.csv")
    assert run(["predict", "m", "blank.csv"]) == 1
    out, err = capsys.readouterr()
    assert (out, "--guards warn" in err) == ("", True)
    assert run(["predict", "m", "blank.csv", "--guards", "warn", "-o", "out.csv"]) == 0
    assert (len(pl.read_csv("out.csv")), capsys.readouterr().err.count("'amount'")) == (2000, 1)

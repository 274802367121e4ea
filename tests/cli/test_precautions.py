"""With no options, `fit` must not be flattered by copies, related rows or drift."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score
from support import logistic_rows

from rarelearn import load
from rarelearn.cli.main import run


def frame(X, y, **columns):
    return pl.DataFrame(X).with_columns(
        **{name: pl.Series(values) for name, values in columns.items()}, y=y
    )


def copied_rows(rng):
    X, y, _ = logistic_rows(3000, -3.5)
    rows = rng.permutation(np.r_[np.arange(3000), np.tile(np.flatnonzero(y), 4)])
    return frame(X[rows], y[rows], row=np.arange(len(rows))), frame(
        *logistic_rows(20_000, -3.5, 1)[:2]
    )


def related_rows(rng, name="customer_id"):
    X, y, _ = logistic_rows(900, -3)
    who = rng.integers(900, size=5000)
    train = frame(X[who] + 0.02 * rng.standard_normal((5000, 4)), y[who], **{name: who})
    return train, frame(*logistic_rows(20_000, -3, 1)[:2], **{name: np.arange(20_000) + 900})


def unnamed_relatives(rng):
    return related_rows(rng, "k")


def drifting_rows(rng):
    X, days = rng.standard_normal((12_000, 2)), rng.integers(1000, size=12_000)
    turn = days / 150
    y = rng.logistic(size=12_000) < -5 + 3 * (np.cos(turn) * X[:, 0] + np.sin(turn) * X[:, 1])
    table = frame(X, y, day=np.datetime64("2020-01-01") + days)
    return table.filter(days < 900), table.filter(days >= 900)


@pytest.mark.parametrize(
    ("make", "phrase"),
    [
        (copied_rows, "copied rows"),
        (related_rows, "tested together"),
        (unnamed_relatives, "tested together"),
        (drifting_rows, "later rows"),
    ],
)
def test_the_reported_ap_is_honest(make, phrase, tmp_path, capsys):
    train, new = make(np.random.default_rng(0))
    train.write_csv(tmp_path / "t.csv")
    command = ["fit", str(tmp_path / "t.csv"), "--target", "y", "--model", str(tmp_path / "m")]
    assert run(command) == 0
    assert phrase in capsys.readouterr().out
    model = load(tmp_path / "m")
    reported = model.estimates_["average_precision"].value
    said = model.predict_proba(new.select(model.feature_names_in_.tolist()))[:, 1]
    assert reported < average_precision_score(new["y"], said) + 0.05
    assert run([*command, "--plain-folds"]) == 0
    assert load(tmp_path / "m").estimates_["average_precision"].value > reported + 0.05

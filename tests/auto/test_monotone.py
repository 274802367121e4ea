import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given, settings
from sklearn.metrics import average_precision_score
from support import blobs, mixed, onnx_feed, seeds

from examples.make_synthetic import card_events
from rarelearn import InputError, RareBoostClassifier, RareClassifier, load, save, to_onnx
from rarelearn.cli.main import run

pytestmark = pytest.mark.xdist_group("monotone")
# The direction of `wavy` is false.
DIRECTIONS = {"debt": 1, "income": -1, "wavy": 1, "late": 1}


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    debt, income = rng.lognormal(3, 1.5, (2, n_rows))
    wavy = rng.integers(40, size=n_rows)
    late = rng.random(n_rows) < 0.2
    other = rng.standard_normal(n_rows)
    logits = 6.0 * (debt > 12 * income) + np.sin(wavy) + 0.3 * late + other - 5
    columns = {
        "debt": np.where(rng.random(n_rows) < 0.05, np.nan, debt),
        "income": income,
        "wavy": wavy,
        "late": late,
        "other": other,
    }
    return pl.DataFrame(columns), np.where(rng.logistic(size=n_rows) < logits, "bad", "good")


@pytest.fixture(scope="module", params=["auto", "rareboost", "foreign to constraints"])
def fitted(request):
    model = {
        "auto": RareClassifier(cv=3, guards="off"),
        "rareboost": RareBoostClassifier(),
        "foreign to constraints": RareClassifier(
            ["rusboost", "imsvm", "linear"], cv=2, guards="off"
        ),
    }[request.param]
    model.set_params(monotone=DIRECTIONS, random_state=0).fit(*loans(6000, 0))
    assert (
        request.param != "auto"
        or "debt / income" in str(model.features_)
        or "income / debt" in str(model.features_)
    )
    return model, onnxruntime.InferenceSession(to_onnx(model).SerializeToString())


@settings(max_examples=15)
@given(seeds)
def test_no_step_goes_against_a_direction(fitted, seed):
    (model, session), rng = fitted, np.random.default_rng(seed)
    rows = loans(8, seed)[0].with_columns(pl.col("income") * rng.choice([1, 1, 0, -1], 8))
    for name, direction in DIRECTIONS.items():
        grid = (
            np.sort(np.r_[rng.lognormal(3, 2, 60), -5, 0])
            if name != "late"
            else np.array([False, True])
        )
        X = rows[np.repeat(np.arange(8), len(grid))].with_columns(pl.Series(name, np.tile(grid, 8)))
        for chances in (model.predict_proba(X), session.run(None, onnx_feed(X))[1]):
            assert (direction * np.diff(chances[:, 0].reshape(8, -1))).min() >= -1e-15


@pytest.mark.parametrize("kind", [RareClassifier, RareBoostClassifier])
def test_true_directions_cost_nothing(kind):
    (X, y), (new, truth) = loans(6000, 1), loans(30_000, 2)
    free, held = (
        average_precision_score(
            truth == "bad",
            kind(monotone=monotone, random_state=0).fit(X, y).predict_proba(new)[:, 0],
        )
        for monotone in (None, {"debt": 1, "income": -1, "other": 1})
    )
    assert held > free - 0.01


def test_an_amount_against_its_history_keeps_its_direction():
    events = card_events(300, 60, np.random.default_rng(0)).drop("note")
    model = RareClassifier(
        cv=2, entities="card", monotone={"amount": 1}, guards="off", random_state=0
    )
    model.fit(events[:-20, :-1], events[:-20, -1])
    for event in events[-20:].to_dicts():
        chances = model.predict_proba(
            [event | {"amount": amount} for amount in np.geomspace(0.1, 1e4, 50)]
        )
        assert np.diff(chances[:, 1]).min() >= 0


def test_a_positive_class_that_is_the_common_one_and_positions(tmp_path):
    X, y = blobs()
    save(RareClassifier(pos_label=0, monotone={0: -1}, cv=2).fit(X, y), tmp_path / "m")
    chances = load(tmp_path / "m").predict_proba(np.c_[np.linspace(-3, 5, 9), np.ones((9, 3))])[
        :, 0
    ]
    assert np.diff(chances).max() <= 0 < chances[0] - chances[-1] - 0.3


def test_the_command_takes_directions(tmp_path, capsys):
    X, y = loans(1500, 0)
    X.with_columns(y=y).write_csv(tmp_path / "t.csv")
    fit = f"fit {tmp_path}/t.csv --target y --cv 2 --model {tmp_path}/m --monotone".split()
    assert run([*fit, "Debt=1,income=-1"]) == 0
    assert load(tmp_path / "m").monotone == {"debt": 1, "income": -1}
    assert run([*fit, "debt"]) == 1
    assert "debt=1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("monotone", "message"),
    [
        ({"colour": 1}, "no order"),
        ({"hue": 1}, "not a column"),
        ({"size": 2}, "one of 1, -1"),
        ([1], "a dict"),
    ],
)
@pytest.mark.parametrize("kind", [RareClassifier, RareBoostClassifier])
def test_directions_that_make_no_sense(kind, monotone, message):
    with pytest.raises(InputError, match=message):
        kind(monotone=monotone).fit(*mixed())

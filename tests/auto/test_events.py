"""RareClassifier on tables of events."""

import copy
import datetime as dt
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score
from support import onnx_feed, seeds, skimmed_shops

from examples.make_synthetic import card_events
from rarelearn import Features, InputError, RareClassifier, evaluate, load, save, to_onnx
from rarelearn.features.history.history import StaleHistoryWarning

GAP = dt.timedelta(days=1)
pytestmark = pytest.mark.xdist_group("events")


def fit(X, y, **settings):
    return RareClassifier(**{"cv": 3, "random_state": 0} | settings).fit(X, y)


@pytest.fixture(scope="module")
def tables():
    X, y = skimmed_shops()
    return X[:-1500], y[:-1500], X[-1500:], y[-1500:]


@pytest.fixture(scope="module")
def fitted(tables):
    return fit(*tables[:2], gap=GAP, entities=["card", "shop"], guards="off")


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


def chances(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize("is_renamed", [False, True])
def test_thefts_that_no_row_gives_away_are_found(is_renamed):
    events = card_events(700, 60, np.random.default_rng(1)).drop("note")
    if is_renamed:
        events.columns = [f"c{at}" for at in range(events.width)]
    X, y = events[:, :-1], events[:, -1]
    model, stateless = fit(X[:-3000], y[:-3000]), fit(X[:-3000], y[:-3000], entities=[])
    assert "History" in str(model.features_)
    assert "History" not in str(stateless.features_)
    found = average_precision_score(y[-3000:], chances(model, X[-3000:]))
    assert found > 0.6 > 0.3 > average_precision_score(y[-3000:], chances(stateless, X[-3000:]))
    assert model.estimates_["average_precision"].value < found + 0.1


@pytest.mark.parametrize("signal", ["amount", "shop"])
def test_a_model_that_needs_no_history_keeps_none(tables, signal):
    """A shop's lasting risk is learned as well without one."""
    X, rng = tables[0], np.random.default_rng(0)
    risk = np.log(X["amount"]) if signal == "amount" else rng.normal(3, 1.5, 999)[X["shop"]]
    model = fit(X, rng.logistic(size=len(X)) < np.asarray(risk) * 1.5 - 9)
    before = model.model_
    assert model.history_values(X[:3]) == {}
    assert model.update(X).model_ is before


def test_the_headline_assumes_no_new_labels_and_the_other_figure_stands_beside_it(tables):
    X, y, new, truth = tables
    model = fit(X, y)
    frozen, fed_back = (
        model.estimates_[f"average_precision{end}"].value for end in ("", "_with_feedback")
    )
    assert fed_back > frozen + 0.1
    assert frozen < average_precision_score(truth, chances(model, new)) + 0.1
    real = average_precision_score(truth, chances(model.update(new, truth), new))
    assert fed_back == pytest.approx(real, abs=0.12)
    assert "if no label arrives after the fit" in str(evaluate(model))


@settings(max_examples=15)
@given(seeds, st.integers(1, 1499))
def test_no_later_row_and_no_label_inside_the_gap_changes_a_score(fitted, tables, seed, row):
    _, _, new, truth = tables
    rng, now = np.random.default_rng(seed), new["at"][row]
    is_later = (new["at"] >= now).to_numpy() & (np.arange(len(new)) != row)
    others = new.select("at", pl.exclude("at").shuffle(seed % 99))
    others = others.with_columns(card=pl.lit(new["card"][row]), shop=new["shop"][row])
    changed = pl.concat([new.filter(~is_later), others.filter(is_later)], how="vertical_relaxed")
    place = int((~is_later)[:row].sum())
    labels = np.r_[truth[~is_later], truth[is_later]]
    labels = np.where(changed["at"] >= now - GAP, rng.integers(2, size=len(new)), labels)
    expected = chances(copy.copy(fitted).update(new, truth), new)[row]
    assert chances(copy.copy(fitted).update(changed, labels), changed)[place] == expected
    assert chances(fitted, changed)[place] == chances(fitted, new)[row]


@pytest.mark.parametrize("has_labels", [False, True])
def test_one_batch_equals_one_event_at_a_time_across_save_and_load(
    model, tables, tmp_path, has_labels
):
    _, _, new, truth = tables
    labels = truth if has_labels else [None] * len(new)
    expected, found = chances(copy.copy(model).update(new, labels), new), []
    for at, event in enumerate(new.to_dicts()):
        if at % 400 == 399:
            save(model, tmp_path / "m")
            model = load(tmp_path / "m")
        found.append(chances(model, event)[0])
        model.update(event, labels[at])
    assert_allclose(found, expected, rtol=1e-9)


def test_the_order_and_the_container_do_not_matter(model, tables):
    new, order = tables[2], np.random.default_rng(0).permutation(1500)
    expected, before = chances(model, new), model.model_
    as_text = new.select(pl.all().cast(pl.String))
    for X in (new[order], new[order].to_pandas(), as_text[order], new[order].to_dicts()):
        assert_array_equal(chances(model, X), expected[order])
    assert_array_equal(chances(pickle.loads(pickle.dumps(model)), new), expected)
    assert model.model_ is before


def test_rows_that_are_known_change_nothing(model, tables):
    X, y, new, truth = tables
    before = model.model_
    assert model.update(X, y).update(X.to_pandas()).model_ is before
    after = model.update(new).update(new, truth).model_
    assert model.update(new.select(pl.all().cast(pl.String)), truth).update(new).model_ is after


def test_a_training_row_never_sees_its_own_label(tables):
    X, y, _, _ = tables
    model = fit(X, y, entities="shop", methods="linear")
    before = model.history_values(X)
    after = model.update(X[-1:], 1 - y[-1:]).history_values(X)
    for name, values in before.items():
        assert_array_equal(after[name][-100:], values[-100:])
    event = X[-1:].with_columns(pl.col("at") + dt.timedelta(seconds=1))
    assert model.history_values(event)["last label of shop"] == 1 - y[-1]


def test_new_entities_long_ids_and_gaps(model, tables):
    start = tables[2]["at"][0]
    rows = [
        {"at": start + dt.timedelta(seconds=at), "card": card, "shop": shop, "amount": 9.0}
        for at, (card, shop) in enumerate([("new", 2**60), (" new", 2**60 + 1), (None, 2**60)])
    ]
    values = model.history_values([*rows, rows[0] | {"at": None}])
    assert_array_equal(values["time since last card"].ravel(), [np.nan, 1, np.nan, np.nan])
    assert_array_equal(values["time since last shop"].ravel(), [np.nan, np.nan, 2, np.nan])
    with pytest.raises(InputError, match="X has no key 'amount'"):
        model.predict_proba({"at": start, "card": "a", "shop": 1})
    with pytest.raises(InputError, match="the classes are"):
        model.update(rows[0], "maybe")


@pytest.mark.filterwarnings("error")
def test_a_memory_older_than_any_that_was_tested_is_named(model, tables):
    _, _, new, truth = tables
    model.predict(new)
    late = new.with_columns(pl.col("at") + dt.timedelta(days=30))
    with pytest.warns(StaleHistoryWarning, match="days after the last event"):
        model.predict(late)
    with pytest.warns(StaleHistoryWarning, match="after the last label"):
        model.update(late[:700]).predict(late[700:])
    model.update(late[:700], truth[:700]).predict(late[700:])


def test_threads_predict_and_update_at_once(model, tables):
    new, whole = tables[2], copy.copy(model)
    expected = chances(whole, new)
    with ThreadPoolExecutor(4) as pool:
        updates = [pool.submit(model.update, new[at : at + 10]) for at in range(0, 1500, 10)]
        for _ in range(10):
            assert_array_equal(chances(model, new), expected)
    assert all(update.result() is model for update in updates)
    assert_array_equal(chances(model, new[-20:]), expected[-20:])


def test_onnx_takes_the_history_from_the_model(model, tables):
    new = tables[2].with_columns(pl.col("at").dt.truncate("1s"))
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    exported = session.run(None, onnx_feed(new) | model.history_values(new))[1]
    assert_allclose(exported, model.predict_proba(new), rtol=1e-4)


def test_explanations_speak_of_the_tables_own_columns(model, tables):
    assert model.explain(tables[2][:5]).shape == (5, 4)
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "shop"


def test_features_gives_history_to_other_models(tables):
    X, y, new, truth = tables
    features = Features(random_state=0).fit(X, y)
    at = features.get_feature_names_out().tolist().index("last label of shop")
    assert average_precision_score(truth, np.nan_to_num(features.transform(new)[:, at])) > 0.2


def test_entities_that_never_return_have_a_history_too():
    rng = np.random.default_rng(0)
    is_bot = rng.random(2000) < 0.05
    visit = np.repeat(np.arange(2000), 6)
    waits = rng.exponential(np.where(is_bot, 2, 60), (6, 2000)).cumsum(axis=0).T.ravel()
    at = np.datetime64("2025-01-01", "ms") + (1e6 * visit + 1000 * waits).astype("m8[ms]")
    X = pl.DataFrame({"at": at, "visit": [f"v{one}" for one in visit], "size": rng.random(12_000)})
    model = fit(X, is_bot[visit])
    assert model.plan_.group_column == "visit"
    assert "visit" in model.plan_.left_out
    assert model.estimates_["average_precision"].value > 0.5


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        ({"entities": "card"}, ["card", "amount"], "needs a column of times"),
        ({"entities": "till"}, ["at", "card"], "not a column"),
        ({"entities": "at"}, ["at", "card"], "time cannot be an entity"),
        ({"entities": "card", "features": None}, ["at", "card"], "derives nothing"),
    ],
)
def test_entities_that_cannot_be_followed(tables, settings, columns, message):
    with pytest.raises(InputError, match=message):
        fit(tables[0][columns], tables[1], **settings)


@pytest.mark.filterwarnings("ignore:Rows come more than")
@pytest.mark.parametrize(("name", "least"), [("payments", 0.83), ("ratings", 0.2)])
def test_the_public_tables_of_events(public_data, name, least):
    old, new = (
        pl.read_parquet(public_data / f"field/{name}.{part}.parquet") for part in ("train", "test")
    )
    model = RareClassifier(random_state=0).fit(old[:, :-1], old[:, -1])
    said = chances(model, new[:, :-1])
    found = average_precision_score(new[:, -1], said)
    assert found >= least
    assert model.estimates_["average_precision"].value <= found + 0.05
    assert said.mean() == pytest.approx(new[:, -1].mean(), rel=0.25)

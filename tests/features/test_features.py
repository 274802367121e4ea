import datetime as dt
import tracemalloc
import unicodedata

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from support import onnx_feed, seeds

from rarelearn import Features, RareBoostClassifier, RareClassifier, load, read_table, save, to_onnx
from rarelearn.features import grams
from rarelearn.features.calendar import PERIODS, CalendarPart
from rarelearn.features.derivation import Derivation
from rarelearn.features.formulas import ALONE, best_intervals
from rarelearn.features.keys import Key, Levels, shared_errors
from rarelearn.features.text import Corpus, TextModel
from rarelearn.storage.onnx.derived import derived_matrix
from rarelearn.storage.onnx.graph import Graph
from rarelearn.storage.onnx.text import text_columns

WORDS = {
    "English": [
        "please",
        "call",
        "about",
        "order",
        "late",
        "Thanks",
        "card",
        "shop",
        "today",
        "café",
    ],
    "Chinese": ["请问", "订单", "今天", "已经", "发货", "谢谢", "商店", "客服", "电话", "地址"],
}
SIGNALS = {"English": "Refund!", "Chinese": "退款"}


def draw(rng, logits):
    return rng.logistic(size=len(logits)) < logits


def texts(n_rows, rng, language="English"):
    is_hit = rng.random(n_rows) < 0.1
    joiner = " " if language == "English" else ""
    rows = [
        [*rng.choice(WORDS[language], 7), *[SIGNALS[language]] * hit] for hit in is_hit.tolist()
    ]
    notes = [
        joiner.join(rng.permutation(row)[:8] if len(row) > 7 else [*row, row[0]]) for row in rows
    ]
    return {"note": notes}, np.where(is_hit, 1.5, -5)


def chinese(n_rows, rng):
    return texts(n_rows, rng, "Chinese")


def calendar(n_rows, rng):
    opened = np.datetime64("2020-01-01", "ms") + rng.integers(10**8, size=n_rows) * 1000
    paid = opened + rng.integers(60 * 86400, size=n_rows) * 1000
    is_night = pd.DatetimeIndex(paid).hour < 3
    return {"opened": opened, "paid": paid}, -6 + 4.5 * is_night + 4.5 * (
        paid - opened < np.timedelta64(4, "D")
    )


def codes(n_rows, rng):
    shops = np.random.default_rng(0).choice(10**6, 400)
    risks = np.random.default_rng(1).normal(-4, 2.5, 400)
    which = rng.integers(400, size=n_rows)
    return {"shop": shops[which]}, risks[which]


def crosses(n_rows, rng):
    values = rng.integers(6, size=(5, n_rows))
    columns = {f"k{at}": np.array(list("abcdef"))[column] for at, column in enumerate(values)}
    return columns, np.where(
        (values[0] + 2 * values[1] + values[2] * (values[0] + 1)) % 11 == 0, 1, -5
    )


def formulas(n_rows, rng):
    a, b, c, d = rng.lognormal(0, 1, (4, n_rows))
    return {"a": a, "b": b, "c": c, "d": d}, np.where(np.abs(a / b - 1) < 0.07, 2, -5)


KINDS = {
    texts: "wording of note",
    chinese: "wording of note",
    calendar: "hour of paid",
    codes: "shop as codes",
    crosses: " x ",
    formulas: "a [-/] b|b [-/] a",
}


def table(make, n_rows, seed):
    rng = np.random.default_rng(seed)
    columns, logits = make(n_rows, rng)
    return pl.DataFrame(columns | {"noise": rng.normal(size=n_rows)}), draw(rng, logits), logits


def run_graph(graph, feed):
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, feed)


@pytest.mark.parametrize("make", KINDS)
def test_each_kind_is_found_saved_and_exported(make, tmp_path):
    (X, y, _), (new, truth, logits) = table(make, 6000, 0), table(make, 6000, 1)
    model = RareClassifier(random_state=0).fit(X, y)
    assert pl.Series([str(model.features_)]).str.contains(KINDS[make]).item()
    chances = model.predict_proba(new)
    got = average_precision_score(truth, chances[:, 1])
    assert got > 0.8 * average_precision_score(truth, logits)
    assert model.estimates_["average_precision"].value < got + 0.06
    assert model.feature_importances_.shape == (X.width,) == model.explain(new[:3]).shape[1:]
    assert model.feature_importances_[-1] < 0.15
    save(model, tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict_proba(new), chances)
    assert load(tmp_path / "m").features_ == model.features_
    assert_array_equal(model.predict_proba(new[7:8]), chances[7:8])
    assert_allclose(run_graph(to_onnx(model), onnx_feed(new))[1], chances, rtol=1e-4)


@pytest.mark.parametrize("make", KINDS)
def test_coin_flips_derive_no_score(make):
    X, y, _ = table(make, 3000, 0)
    model = RareClassifier(random_state=0).fit(X, np.random.default_rng(0).permutation(y))
    assert model.estimates_["roc_auc"].value == pytest.approx(0.5, abs=0.07)


def test_none_derives_nothing_and_takes_free_text_for_an_id():
    X, y, _ = table(texts, 1000, 0)
    model = RareClassifier(features=None, random_state=0).fit(X, y)
    assert (str(model.features_), model.plan_.left_out) == ("No columns were derived.", ("note",))


def test_three_classes_and_threads():
    X, y, _ = table(texts, 2000, 0)
    labels = np.where(y, "refund", np.where(X["note"].str.starts_with("late"), "late", "other"))
    one, two = (RareClassifier(cv=2, random_state=0, n_jobs=n).fit(X, labels) for n in (1, 2))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    assert_allclose(run_graph(to_onnx(one), onnx_feed(X))[1], one.predict_proba(X), rtol=1e-4)
    assert "wording of note for refund" in str(one.features_)


def test_a_saved_model_holds_no_free_text_and_a_huge_cell_costs_little(tmp_path):
    X, y, _ = table(texts, 1000, 0)
    X[0, "note"] = "sesquipedalian " * 66_000
    RareClassifier(cv=2).fit(X[1:300], y[1:300])
    tracemalloc.start()
    model = RareClassifier(cv=2, random_state=0).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert model.model_.schema.columns[0].categories == ()


def test_a_raw_time_is_a_feature_only_if_later_rows_want_it():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "x": rng.normal(size=4000),
            "when": np.datetime64("2020-01-01") + np.sort(rng.integers(900, size=4000)),
        }
    )
    model = RareClassifier(random_state=0).fit(X, draw(rng, -4 + 2 * X["x"].to_numpy()))
    assert "'when' itself did not help" in str(model.features_)
    assert_array_equal(
        model.predict_proba(X), model.predict_proba(X.with_columns(when=dt.date(2040, 1, 1)))
    )


TEXTS = st.lists(
    st.text(
        st.characters(exclude_categories=["Cs", "Cn", "Co"], min_codepoint=1, max_codepoint=0x2FFFF)
        | st.sampled_from("ab é…\n1"),
        max_size=12,
    ),
    min_size=1,
    max_size=5,
)


def slow_grams(text, alphabet):
    symbols = [2, *grams.symbols_of(list(text), alphabet).ravel().tolist(), 2]
    symbols = [one for one in symbols if one]
    symbols = [one for at, one in enumerate(symbols) if not (at and one == symbols[at - 1] == 2)]
    runs = [
        tuple(symbols[at:end])
        for at in range(len(symbols))
        for end in range(at + 1, min(at + 5, len(symbols)) + 1)
    ]
    words = (
        "".join(chr(one) if one % 2 else "\0" for one in symbols).replace("\0", " \0 ").split(" ")
    )
    words = [word for word in words if word.strip("\0")]
    return runs + [
        one for at, word in enumerate(words) for one in (word, (words[at - 1] if at else "", word))
    ]


@given(TEXTS)
def test_equal_words_and_runs_and_only_those_share_a_bucket(cells):
    alphabet = np.array([ord(one) for one in "0.abe"], dtype=np.int32)
    buckets, _ = grams.Documents.of(cells, alphabet).grams(np.arange(len(cells)), 1 << 31)
    slow = [gram for cell in cells for gram in slow_grams(cell, alphabet)]
    assert len(set(zip(slow, buckets.tolist(), strict=True))) == len(set(slow))
    assert len(set(buckets.tolist())) >= 0.98 * len(set(slow))


@pytest.fixture(scope="module")
def random_text_model():
    rng, alphabet = np.random.default_rng(0), grams.alphabet_of(["ab é… 1 退款 한"])
    model = TextModel(0, alphabet, *rng.random((2, 2, 1024), dtype=np.float32), np.array([0.5, -1]))
    graph = Graph(["t"])
    output = text_columns(graph, graph.input("t", object, 1), model)
    built = graph.finish({"out": (output, np.float64, [None, 3])})
    return model, onnxruntime.InferenceSession(built.SerializeToString())


@settings(max_examples=150)
@given(TEXTS)
def test_any_text_scores_alike_in_onnx_and_in_any_normal_form(random_text_model, cells):
    model, session = random_text_model

    def read(cells):
        return model.read(Corpus.of(np.array(cells, dtype=object), 0, "t", model.alphabet), 1)

    assert_allclose(
        session.run(None, {"t": np.array(cells, dtype=object)[:, None]})[0], read(cells), 1e-9
    )
    assert_allclose(
        read([unicodedata.normalize("NFC", f" {cell}\t") for cell in cells]), read(cells)
    )


@given(st.lists(st.datetimes(dt.datetime(1000, 1, 1), dt.datetime(2900, 1, 1)), min_size=1))
def test_calendar_parts_here_and_in_onnx(moments):
    moments = [moment.replace(microsecond=0, tzinfo=dt.UTC) for moment in moments]
    X = np.array([*(moment.timestamp() for moment in moments), np.nan])[:, None]
    expected = [
        [m.hour + m.minute / 60 + m.second / 3600, m.weekday(), m.day, m.month] for m in moments
    ]
    derivation = Derivation(np.arange(1), tuple(CalendarPart(0, one) for one in PERIODS))
    graph = Graph(["X"])
    built = graph.finish(
        {
            "out": (
                derived_matrix(graph, graph.input("X", np.float64, 1), derivation),
                np.float64,
                [None, 5],
            )
        }
    )
    for wide in (derivation.transform(X, 1), run_graph(built, {"X": X})[0]):
        assert_allclose(wide[:, 1:], [*expected, [np.nan] * 4])


def test_a_training_row_does_not_count_itself_and_unseen_cells_are_gaps():
    X = np.array([[7, 0.5], [7, 0.7], [9, 0.5], [7, 3]])
    count = Key.fit([Levels(0, "code", np.array([7.0, 9])), Levels(1, "range", np.ones(1))], X)
    derivation = Derivation(np.zeros(0, dtype=np.int64), (count.key, count))
    assert derivation.transform(X, 1, is_training=True).tolist() == [[0, 1], [0, 1], [2, 0], [1, 0]]
    assert_array_equal(
        derivation.transform(np.array([[7, 0.1], [8, 0.1], [9, 5]]), 1),
        [[0, 2], [np.nan, 0], [np.nan, 0]],
    )


@given(seeds)
def test_the_search_kernels_equal_slow_ones(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(9, size=(1, 60)) * 1.0
    gradients = rng.normal(size=60)
    variances = rng.random(60)
    best_intervals(
        values, np.array([[0, 0, ALONE]]), gradients, variances, found := np.empty((1, 3))
    )

    def chi_square(inside):
        share = variances[inside].sum() / variances.sum()
        return (gradients[inside].sum() - share * gradients.sum()) ** 2 / (
            variances[inside].sum() * (1 - share) + 1
        )

    ranges = [(values[0] > low) & (values[0] <= high) for low in range(-1, 9) for high in range(9)]
    assert found[0, 0] == pytest.approx(max(map(chi_square, ranges)))
    shared_errors(
        values.astype(np.int32), np.zeros((1, 3), dtype=np.int64), gradients, variances, found
    )
    cells = [values[0] == value for value in range(9)]
    slow = sum(
        (gradients[one].sum() ** 2 - (gradients[one] ** 2).sum()) / (variances[one].sum() + 1)
        for one in cells
    )
    assert found[0, 0] == pytest.approx(slow)


def test_a_category_that_flips_a_slope_does_as_well_as_one_hot():
    rng = np.random.default_rng(1)
    kind, x = rng.integers(24, size=24_000), rng.normal(size=24_000)
    X = pd.DataFrame({"kind": kind.astype(str), "x": x})
    y = draw(rng, -5 + np.where(kind % 2, 2.5, -2.5) * x)
    got, best = (
        average_precision_score(
            y[12_000:],
            RareBoostClassifier(random_state=0)
            .fit(one[:12_000], y[:12_000])
            .predict_proba(one[12_000:])[:, 1],
        )
        for one in (X, pd.get_dummies(X))
    )
    assert got > 0.93 * best


@pytest.mark.parametrize("method", ["additive", "kernel"])
def test_smooth_members_withstand_gaps_written_as_a_huge_number(method):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(10_000, 5))
    y, is_gap = draw(rng, -4 + X[:, :3] @ [1.5, -1, 1]), rng.random(X.shape) < 0.04
    got, best = (
        average_precision_score(
            y[5000:],
            RareClassifier(method, features=None, random_state=0)
            .fit(one[:5000], y[:5000])
            .predict_proba(one[5000:])[:, 1],
        )
        for one in (np.where(is_gap, -99999, X), np.where(is_gap, np.nan, X))
    )
    assert got > 0.88 * best


def test_the_transformer_in_a_pipeline():
    (X, y, _), (new, truth, _) = table(texts, 3000, 0), table(texts, 3000, 1)
    X, new = (
        one.with_columns(
            way=np.resize(["web", "shop"], 3000), till=pl.format("t{}", pl.int_range(3000) % 50)
        )
        for one in (X, new)
    )
    pipeline = make_pipeline(
        Features(random_state=0).set_output(transform="polars"), LogisticRegression()
    )
    assert roc_auc_score(truth, pipeline.fit(X, y).predict_proba(new)[:, 1]) > 0.9
    names = pipeline[0].transform(new).columns
    assert names == pipeline[0].get_feature_names_out().tolist()
    assert {"noise", "way is web", "rate by till", "wording of note"} <= set(names)


def test_fit_transform_shows_no_row_its_own_label():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"k": [f"k{n}" for n in rng.integers(600, size=3000)]})
    y = rng.random(3000) < 0.1
    features = Features(random_state=0)
    assert roc_auc_score(y, features.fit_transform(X, y)[:, 0]) < 0.56
    assert roc_auc_score(y, features.transform(X)[:, 0]) > 0.75


@pytest.mark.filterwarnings("ignore")
def test_the_transformer_passes_scikit_learns_checks():
    expected = {"check_dtype_object": "A nested cell is refused by name, with a ValueError."}
    results = check_estimator(
        Features(random_state=0), expected_failed_checks=expected, on_fail=None
    )
    assert not {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}


@pytest.mark.filterwarnings("ignore:In column")
@pytest.mark.parametrize(
    ("name", "least"), [("sms", 0.98), ("machines", 0.83), ("bankruptcy", 0.95)]
)
def test_public_tables(public_data, name, least):
    old, new = (
        read_table(public_data / "field" / f"{name}.{part}.csv") for part in ("train", "test")
    )
    model = RareClassifier(random_state=0).fit(old[:, :-1], old[:, -1])
    chances = model.predict_proba(new[:, :-1])
    assert average_precision_score(new[:, -1] == model.pos_label_, chances[:, 1]) >= least
    assert_allclose(run_graph(to_onnx(model), onnx_feed(new[:, :-1]))[1], chances, rtol=1e-4)

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier
from support import CLASSIFIERS, blobs, mixed, onnx_feed, quick

from rarelearn import InputError, RareClassifier, read_table, to_onnx


def assert_runs_alike(model, X):
    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    feed = onnx_feed(X)
    labels, chances = onnxruntime.InferenceSession(graph.SerializeToString()).run(
        ["label", "probabilities"], feed
    )
    assert_allclose(chances, model.predict_proba(X), atol=1e-5, rtol=0)
    assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if not name.startswith("pknn")])
def test_text_gaps_dates_and_unseen_categories(name):
    new = mixed(seed=3)[0].with_columns(pl.col("shop").replace({"s1": "unseen", "s2": "S2"}))
    assert_runs_alike(quick(name).fit(*mixed()), new)


def test_columns_that_are_left_out_stay_inputs():
    X, y = mixed()
    X = X.with_row_index("n").with_columns(key=pl.format("k{}", "n"))
    assert_runs_alike(quick("auto", ignore="shop").fit(X, y), X)
    array = np.c_[np.arange(300.0), blobs()[0]]
    assert_runs_alike(quick("auto", goal="cost:fn=x2,fp=1").fit(array, blobs()[1]), array)


def test_other_spellings_of_training_and_placeholder_dates():
    X, y = mixed()
    X = X.with_columns(
        pl.col("colour").replace({"red": " red ", "blue": "N/A"}),
        born=pl.when("member").then(pl.datetime(9999, 12, 31)).otherwise("born"),
    ).drop("member")
    assert_runs_alike(quick("auto").fit(X, y), X)


@pytest.mark.parametrize("goal", ["f1", "recall>=0.7", "cost:fn=x1,fp=0.5"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_arrays_codes_goals_and_classes(goal, n_classes):
    X, y = blobs(400, 60)
    X[:, 2], X[::9, 1], y[X[:, 3] > 1.2] = X[:, 2].round(), np.nan, n_classes - 1
    model = RareClassifier(goal=goal, cv=2, prevalence=0.05, categorical=[2], random_state=0).fit(
        X, y
    )
    assert_runs_alike(model, X + np.array([0.1, 0.1, 2, 0.1]))


def test_a_column_may_share_an_outputs_name():
    X, y = blobs()
    graph = to_onnx(quick("adaboost").fit(pl.DataFrame(X, ["label", "v0", "v_1", "x"]), y))
    onnx.checker.check_model(graph, full_check=True)
    assert [entry.name for entry in graph.graph.input] == ["label_input", "v0", "v_1", "x"]


@pytest.mark.parametrize(
    "model",
    [
        quick("pknn"),
        quick("adaboost", estimator=DecisionTreeClassifier()),
        DecisionTreeClassifier(),
    ],
)
def test_anything_else_is_refused(model):
    with pytest.raises(InputError, match=r"cannot be exported|rarelearn classifier"):
        to_onnx(model.fit(*blobs()))


def test_public_tables_with_text_and_gaps(public_data):
    for path in (public_data / "tables").iterdir():
        table = read_table(path)
        assert_runs_alike(
            RareClassifier(cv=2, random_state=0).fit(table[::2, :-1], table[::2, -1]),
            table[1::2, :-1],
        )

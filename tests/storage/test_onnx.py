import numpy as np
import onnx
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import CLASSIFIERS, assert_runs_alike, blobs, mixed, quick

from rarelearn import InputError, RareClassifier, read_table, to_onnx
from rarelearn.storage.onnx import graph as builder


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


def test_a_graph_past_the_formats_limit_is_refused(monkeypatch):
    model = quick("forest").fit(*blobs())
    monkeypatch.setattr(builder, "_MAX_BYTES", to_onnx(model).ByteSize() // 2)
    with pytest.raises(InputError, match="fewer trees"):
        to_onnx(model)


def test_trees_that_are_one_leaf():
    X, y = blobs()
    assert_runs_alike(quick("forest", min_samples_leaf=140).fit(X, y), X)

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, recall_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from support import blobs, imbalanced_learn, mixed, quick

from rarelearn import InputError, compare, evaluate, profile
from rarelearn.evaluation.baselines import BASELINES
from rarelearn.runtime.progress import listening
from rarelearn.validation.splitter import Splitter

TIMES = ["fit_time", "predict_time"]


@pytest.mark.parametrize("model", [quick("auto"), quick("rusboost"), LogisticRegression()])
def test_evaluate_scores_the_models_own_decisions(model):
    X, y = blobs(seed=1)
    result = evaluate(model.fit(*blobs()), X, y)
    assert result["recall"].value == pytest.approx(recall_score(y, model.predict(X)))
    assert result["average_precision"].value == pytest.approx(
        average_precision_score(y, model.predict_proba(X)[:, 1])
    )
    assert "Average precision" in str(result)
    with pytest.raises(InputError, match="classes are"):
        evaluate(model, X, y + 5)


def test_compare_equals_cross_validation_on_the_same_folds():
    X, y = blobs(shift=1)
    trials = compare(X, y, LogisticRegression(), repeats=2, n_jobs=1).trials
    folds = Splitter().folds(y, 5, 0) + Splitter().folds(y, 5, 1)
    expected = cross_val_score(LogisticRegression(), X, y, cv=folds, scoring="average_precision")
    assert trials["average_precision"].to_list() == pytest.approx(expected)


def test_baselines_and_estimators_take_a_mixed_table():
    imbalanced_learn("over_sampling")
    scores = compare(*mixed(), [*BASELINES, LogisticRegression()], cv=2, n_jobs=1).scores
    assert (scores["roc_auc"] > 0.75).sum() == len(BASELINES) + 1


def test_resampling_stays_inside_the_folds():
    imbalanced_learn("over_sampling")
    scores = compare(
        *blobs(900, 150, shift=0), ["oversample", "smote", "pknn-smote"], n_jobs=1
    ).scores
    assert scores["roc_auc"].max() < 0.58


def test_a_method_that_fails_is_left_out_of_the_ranks_with_each_of_its_errors():
    methods = {"broken": KNeighborsClassifier(9999), "guess": DummyClassifier(), "good": "rusboost"}
    result = compare({"a": blobs(), "b": blobs(400)}, methods=methods, cv=2, n_jobs=1)
    assert result.ranks().names == ["good", "guess"]
    (failures,) = [sheet for sheet in result.page().sheets if sheet.title == "Failures"]
    assert [row[:2] for row in failures.rows] == [["broken", 1]] * 2
    assert all("n_neighbors" in row[2] for row in failures.rows)


def test_an_interrupted_comparison_resumes_to_the_same_result(tmp_path):
    given, progress = (*blobs(), ["rusboost", "pknn-random"]), []

    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        compare(*given, journal=tmp_path / "journal", n_jobs=1)
    with (tmp_path / "journal").open("a") as journal:
        journal.write('["cut sho')
    with listening(lambda stage, done, total: progress.append(done)):
        resumed = compare(*given, journal=tmp_path / "journal", n_jobs=2)
    assert progress[0] == 4
    assert_frame_equal(resumed.trials.drop(TIMES), compare(*given, n_jobs=1).trials.drop(TIMES))
    other = compare(*blobs(seed=1), given[2], journal=tmp_path / "journal", n_jobs=1)
    assert not other.trials["roc_auc"].equals(resumed.trials["roc_auc"])


def test_workers_give_the_same_trials():
    given = *blobs(), ["rusboost", LogisticRegression()]
    one, two = (compare(*given, n_jobs=n_jobs).trials.drop(TIMES) for n_jobs in (1, 2))
    assert_frame_equal(one, two)


def test_keel_pairs_are_ready_made_folds(tmp_path):
    header = "@relation t\n@attribute x real\n@attribute c {p, n}\n@data\n"
    (tmp_path / "t-5-1tra.dat").write_text(header + "1, p\n0, n\n0, n\n0, n\n")
    (tmp_path / "t-5-1tst.dat").write_text(header + "1, p\n0, p\n0, n\n0, n\n0, n\n")
    trials = compare(tmp_path, methods="adaboost", n_jobs=1).trials
    assert trials.select("table", "recall", "accuracy").rows() == [("t", 0.5, 0.8)]


def test_compare_keeps_groups_whole():
    (X, y), groups = blobs(150, 50, shift=0), np.tile(np.arange(150), 4)
    table = pl.DataFrame(X[groups]).with_columns(customer=groups)
    assert compare(table, y[groups], "knn", groups="customer", n_jobs=1).scores[0, "roc_auc"] < 0.62


def test_profile_finds_what_was_planted():
    X, y = blobs(400, 60, n_columns=2, shift=12)
    X[np.flatnonzero(y)[:20], 0] *= -1
    table = pl.DataFrame(
        {"x": X[:, 0], "z": X[:, 1], "row": [f"r{n}" for n in range(400)], "label": y}
    )
    copies = table.filter(label=0)[:3].with_columns(label=pl.Series([0, 0, 1]))
    table = pl.concat([table, copies])
    found = profile(table.drop("label"), table["label"])
    assert (found.positive, found.n_repeated, found.n_conflicting) == (1, 2, 2)
    assert found.row_types == pytest.approx({"safe": 60 / 61, "border": 0, "noise": 1 / 61})
    assert (found.id_columns, list(found.leaks)) == (["row"], ["z"])
    assert len(found.cluster_sizes) >= 2


def test_ordinary_columns_raise_no_alarm():
    X, y = mixed(2000)
    found = profile(
        X.with_columns(income=np.random.default_rng(0).choice(10**7, 2000, replace=False)), y
    )
    assert (found.id_columns, found.group_column, found.time_column, found.leaks) == (
        [],
        None,
        None,
        {},
    )

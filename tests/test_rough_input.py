"""Every classifier and sampler on rough tables."""

import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score
from support import CLASSIFIERS, SAMPLERS, blobs, mixed, quick

from rarelearn import InputError

classifiers = pytest.mark.parametrize("name", CLASSIFIERS)
samplers = pytest.mark.parametrize("name", SAMPLERS)
everything = pytest.mark.parametrize("name", CLASSIFIERS + SAMPLERS)


def outcome(name, X, y, **settings):
    """Something numeric that depends on the whole fit."""
    model = quick(name, **settings)
    if name in SAMPLERS:
        model.fit_resample(X, y)
        return model.source_rows_
    return model.fit(X, y).predict_proba(X)


def assert_copes(name, X, y):
    if name in SAMPLERS:
        counts = np.unique(quick(name).fit_resample(X, y)[1], return_counts=True)[1]
        assert len(counts) == len(set(y))
        assert len(set(counts)) == 1
    else:
        chances = outcome(name, X, y)
        assert chances.shape == (len(y), len(set(y)))
        assert (chances >= 0).all()
        assert_allclose(chances.sum(axis=1), 1)


@everything
@pytest.mark.parametrize("n_rare", [2, 3, 5])
def test_a_handful_of_rare_rows(name, n_rare):
    assert_copes(name, *blobs(60, n_rare))


@everything
def test_one_rare_row(name):
    if name != "auto":
        assert_copes(name, *blobs(60, 1))
        return
    with pytest.raises(InputError, match="Class 1 has 1 row"):
        quick(name).fit(*blobs(60, 1))


@everything
def test_unusable_tables_are_named(name):
    X, y = blobs(60, 10)
    with_infinity = pd.DataFrame(X, columns=list("abcd")).assign(c=np.inf)
    for table, labels, message in [
        (X, np.zeros(60), "only one class"),
        (X[:0], y[:0], "no rows"),
        (X[:, :0], y, "no columns"),
        (X, np.where(np.arange(60) == 3, np.nan, y), "1 missing labels"),
        (X, ["a", None, "b"] * 20, "20 missing labels"),
        (X, X[:, 0], "continuous"),
        (X, np.arange(60), "looks like an id"),
        (with_infinity, y, "'c' contains infinity"),
    ]:
        with pytest.raises(InputError, match=message):
            quick(name).fit(table, labels)


@everything
@pytest.mark.parametrize(
    "case", ["separated", "noise", "same rare", "constant", "all gaps", "few distinct"]
)
def test_degenerate_tables(name, case):
    X, y = blobs(120, 15, shift={"separated": 100, "noise": 0}.get(case, 2))
    if case == "same rare":
        X[y == 1] = 1.0
    elif case == "constant":
        X[:] = 7.0
    elif case == "all gaps":
        X[:, 1], X[::3, 0], X[y == 1, 2] = np.nan, np.nan, np.nan
    elif case == "few distinct":
        X = (X[:, :1] > 1).astype(float)
    assert_copes(name, X, y)


@everything
def test_pandas_and_polars_agree_on_a_mixed_table(name):
    assert_array_equal(outcome(name, *mixed(library="pandas")), outcome(name, *mixed()))


@classifiers
def test_learns_from_text_alone_and_scores_unseen_text(name):
    X, y = mixed(600)
    model = quick(name).fit(X.select("colour", "shop"), y)
    new, truth = mixed(600, seed=5)
    assert (
        roc_auc_score(truth == "fraud", model.predict_proba(new.select("colour", "shop"))[:, 1])
        > 0.55
    )
    unseen = pl.DataFrame({"colour": ["mauve", None], "shop": ["s1", "s1"]})
    assert_array_equal(*model.predict_proba(unseen))


@everything
def test_memory_ignores_the_count_of_categories(name):
    n_rows = 4000
    X, y = blobs(n_rows, 100)
    table = pl.DataFrame({"x": X[:, 0], "code": [f"c{number}" for number in range(n_rows)]})
    outcome(name, table[:300], y[:300])
    tracemalloc.start()
    outcome(name, table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * n_rows * n_rows / 2


@classifiers
@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_column_names_follow_scikit_learn(name, library):
    X, y = mixed(library=library)
    model = quick(name).fit(X, y)
    with pytest.raises(ValueError, match="colour"):
        model.predict(X[[column for column in X.columns if column != "colour"]])
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])


@classifiers
def test_labels_of_any_type_give_the_same_model(name):
    X, y = blobs(150, 20)
    expected = quick(name).fit(X, y)
    for common, rare, dtype in [
        ("ok", "bad", "string"),
        (False, True, "boolean"),
        (-1, 1, "Int64"),
        (1, 0, "int8"),
        ("z", "a", "category"),
    ]:
        model = quick(name).fit(
            X, pd.Series([rare if label else common for label in y], dtype=dtype)
        )
        at = model.classes_.tolist().index(rare)
        assert_allclose(model.predict_proba(X)[:, at], expected.predict_proba(X)[:, 1], atol=1e-12)
        assert_array_equal(model.predict(X) == rare, expected.predict(X) == 1)


@samplers
def test_samplers_ignore_what_the_classes_are_called(name):
    X, y = blobs(150, 20)
    assert_array_equal(outcome(name, X, y), outcome(name, X, np.where(y, "a", "z")))


@everything
def test_sparse_equals_dense(name):
    X, y = blobs(120, 15)
    X[X < 0] = 0
    assert_array_equal(outcome(name, sparse.csr_matrix(X), y), outcome(name, X, y))


@everything
def test_a_sparse_matrix_too_big_to_densify(name):
    with pytest.raises(InputError, match="when dense"):
        quick(name).fit(sparse.coo_matrix((10**8, 10**4)), None)


@classifiers
def test_weights_decide_between_conflicting_labels(name):
    X, y = blobs(400, 120, n_columns=2, shift=0)
    right = X[:, 0] > 0
    model = quick(name).fit(X, y, sample_weight=np.where(right == y, 1, 0.001))
    new = blobs(400, n_columns=2, shift=0, seed=1)[0]
    assert roc_auc_score(new[:, 0] > 0, model.predict_proba(new)[:, 1]) > 0.7


@classifiers
def test_rows_of_no_weight_are_absent(name):
    X, y = blobs(200, 40)
    weight = (np.arange(200) >= 50).astype(float)
    without = quick(name).fit(X[50:], y[50:], sample_weight=weight[50:])
    assert_array_equal(quick(name).fit(X, y, weight).predict_proba(X), without.predict_proba(X))


@everything
def test_several_classes_of_which_one_has_a_single_row(name):
    X, y = blobs(200, 40)
    y[X[:, 2] > 1.3], y[0] = 2, 3
    assert_copes(name, X, y)


@everything
def test_any_thread_count_and_any_caller_give_the_same_result(name):
    X, y = blobs(6500, 550, n_columns=9, shift=2.5)
    alone = outcome(name, X, y, n_jobs=1)
    with ThreadPoolExecutor(2) as pool:
        for result in pool.map(lambda n_jobs: outcome(name, X, y, n_jobs=n_jobs), [2, 3]):
            assert_array_equal(result, alone)


def _outcomes_of_all():
    return [outcome(name, *blobs(), n_jobs=2) for name in CLASSIFIERS + SAMPLERS]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_gives_the_same_results():
    here = _outcomes_of_all()
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(_outcomes_of_all()), daemon=True)
    child.start()
    for theirs, ours in zip(queue.get(timeout=120), here, strict=True):
        assert_array_equal(theirs, ours)


def _predict_or_complain(model, tables, queue):
    for X in tables:
        try:
            queue.put(model.predict(X).tolist())
        except InputError as error:
            queue.put(str(error))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_forked_after_polars_was_used_refuses_only_polars():
    (X, y), context = mixed(), multiprocessing.get_context("fork")
    model, queue = quick("auto").fit(X, y), context.Queue()
    tables = X, mixed(library="pandas")[0], X.to_dicts()
    context.Process(target=_predict_or_complain, args=(model, tables, queue), daemon=True).start()
    assert "spawn" in queue.get(timeout=60)
    assert queue.get(timeout=60) == queue.get(timeout=60) == model.predict(X).tolist()


@everything
def test_scale_and_offset_change_nothing(name):
    X, y = blobs(200, 30)
    X = (X * 1024).round() / 1024  # So that the offset loses no digits.
    moved = X * [2.0**-40, 2.0**40, 1, 1] + [0, 0, 1e9, -1e9]
    assert_allclose(outcome(name, moved, y), outcome(name, X, y), atol=1e-3)

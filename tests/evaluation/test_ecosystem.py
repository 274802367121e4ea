"""With scikit-learn and imbalanced-learn: their estimators, samplers, splitters and searches."""

import joblib
import numpy as np
import polars as pl
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, f1_score
from sklearn.model_selection import ShuffleSplit, cross_val_score
from support import SAMPLERS, blobs, imbalanced_learn, mixed, quick

from rarelearn import SMOTE, InputError, compare, scorer

_NEEDS_SETTINGS = {
    "SMOTENC": {"categorical_features": "auto"},
    "KMeansSMOTE": {"cluster_balance_threshold": 0.1},
}
_CANNOT = {("SMOTENC", "numeric"): "It refuses a table that has no categories."}


@pytest.mark.parametrize("kind", ["numeric", "mixed"])
@pytest.mark.parametrize("module", ["over_sampling", "under_sampling", "combine", "ensemble"])
def test_all_of_imbalanced_learn_runs_through_compare(module, kind):
    theirs = imbalanced_learn(module)
    methods = {
        name: getattr(theirs, name)(**_NEEDS_SETTINGS.get(name, {})) for name in theirs.__all__
    }
    X, y = blobs(300, 50) if kind == "numeric" else mixed()
    scores = compare(X, y, methods, cv=2, n_jobs=1).scores
    failed = scores.filter(pl.col("roc_auc").is_null())["method"].to_list()
    assert failed == [name for name in methods if (name, kind) in _CANNOT]
    assert scores["roc_auc"].min() > 0.6


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_a_pipeline_with_a_sampler_gets_a_form_that_it_accepts(library):
    sampler = imbalanced_learn("over_sampling").ADASYN()
    pipeline = imbalanced_learn("pipeline").make_pipeline(sampler, LogisticRegression())
    assert compare(*mixed(library=library), pipeline, cv=2, n_jobs=1).scores[0, "roc_auc"] > 0.85


def test_a_bare_sampler_of_ours_equals_its_name():
    scores = compare(*mixed(), [SMOTE(), "smote"], cv=2, n_jobs=1).scores
    assert scores[0, "roc_auc"] == scores[1, "roc_auc"]


def test_compare_takes_a_splitter_and_balanced_accuracy():
    (X, y), cv, model = blobs(shift=1), ShuffleSplit(3, random_state=0), LogisticRegression()
    trials = compare(X, y, model, cv=cv, metric="balanced_accuracy", n_jobs=1).trials
    expected = cross_val_score(model, X, y, cv=cv, scoring="balanced_accuracy")
    assert trials["balanced_accuracy"].to_list() == pytest.approx(expected)


def test_compare_takes_columns_of_codes():
    codes = np.random.default_rng(0).integers(8, size=(400, 1))
    y = np.isin(codes[:, 0], [2, 5])
    as_numbers, as_codes = (
        compare(codes, y, ["linear", LogisticRegression()], categorical=named, n_jobs=1).scores
        for named in (None, [0])
    )
    assert as_numbers["roc_auc"].max() < 0.7 < 0.99 < as_codes["roc_auc"].min()


def test_compare_under_the_multiprocessing_backend():
    given = *mixed(), ["rusboost", LogisticRegression()]
    with joblib.parallel_config("multiprocessing"):
        pooled = compare(*given, n_jobs=2).trials
    assert pooled["roc_auc"].equals(compare(*given, n_jobs=1).trials["roc_auc"])


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_inside_balanced_bagging(name):
    X, y = blobs()
    bagging = imbalanced_learn("ensemble").BalancedBaggingClassifier(
        n_estimators=3, sampler=quick(name), random_state=0
    )
    assert f1_score(y, bagging.fit(X, y).predict(X)) > 0.7


def test_groups_are_routed_to_a_sampler():
    (X, y), make_pipeline = blobs(), imbalanced_learn("pipeline").make_pipeline
    with config_context(enable_metadata_routing=True):
        sampler = quick("DBSCANSMOTE").set_fit_resample_request(groups=True)
        pipeline = make_pipeline(sampler, LogisticRegression())
        assert pipeline.fit(X, y, groups=np.arange(300) // 2).score(X, y) > 0.8
        with pytest.raises(InputError, match="groups"):
            pipeline.fit(X, y, groups=np.arange(7))


@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_scorer_speaks_of_the_rare_class(rare):
    X, y = blobs(shift=1)
    labels, weight = np.where(y, rare, "m"), np.linspace(1, 3, 300)
    model = LogisticRegression().fit(X, labels)
    said, chances = model.predict(X), model.predict_proba(X)[:, int(rare == "z")]
    expected = {
        "f1": f1_score(labels, said, pos_label=rare, sample_weight=weight),
        "balanced_accuracy": balanced_accuracy_score(labels, said, sample_weight=weight),
        "brier": -brier_score_loss(y, chances, sample_weight=weight),
    }
    found = {metric: scorer(metric)(model, X, labels, weight) for metric in expected}
    assert found == pytest.approx(expected)
    assert scorer("f1", pos_label="m")(model, X, labels) == pytest.approx(
        f1_score(labels, said, pos_label="m")
    )
    with pytest.raises(InputError, match="g_mean"):
        scorer("gmeans")

"""Estimators as members of a RareClassifier: ours with settings, and other libraries'."""

import pickle
from typing import ClassVar

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from support import blobs, mixed, quick

import rarelearn
from rarelearn import InputError, RareBoostClassifier


class Listening(LogisticRegression):
    heard: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None, groups=None):
        self.heard.append((y, sample_weight, groups))
        return super().fit(X, y, sample_weight)


def test_lightgbm_beside_a_forest_fits_explains_and_reports(tmp_path):
    (X, y), (new, truth) = mixed(900), mixed(seed=5)
    rng = np.random.default_rng(0)
    model = quick("auto", methods=[LGBMClassifier(verbose=-1), "forest"], goal="recall>=0.8")
    model.fit(X, y, rng.uniform(1, 2, 900), groups=np.arange(900) // 3)
    chances = model.predict_proba(new)[:, 1]
    assert list(model.members_) == ["lgbmclassifier", "forest"]
    assert roc_auc_score(truth == "fraud", chances) > 0.9
    assert (model.predict(new)[truth == "fraud"] == "fraud").mean() > 0.7
    parts = np.asarray(model.explain(new[:20]))
    assert_allclose(parts.sum(axis=1) + model.base_value_, logit(chances[:20]), atol=1e-6)
    rarelearn.evaluate(model).to_html(tmp_path / "report.html")
    assert "lgbmclassifier" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_member_gets_each_folds_own_weights_and_groups():
    (X, y), groups = blobs(), np.arange(300) // 3
    Listening.heard.clear()
    quick("auto", methods=Listening(), features=None).fit(X, y, 1.0 + 2 * y, groups=groups)
    *folds, whole = sorted(Listening.heard, key=lambda told: len(told[0]))
    assert (len(folds), len(whole[0])) == (2, 300)
    for labels, weight, own_groups in Listening.heard:
        assert_allclose(weight / weight.min(), 1 + 2 * labels)
        assert set(np.unique(own_groups, return_counts=True)[1]) == {3}
    assert not set(folds[0][2]) & set(folds[1][2])


@pytest.mark.parametrize(
    "member",
    [
        RandomForestClassifier(20),
        KNeighborsClassifier(15),
        LinearSVC(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=GroupKFold(2)),
    ],
)
def test_any_classifier_is_a_member_on_a_mixed_table(member):
    (X, y), (new, truth) = mixed(), mixed(seed=5)
    model = quick("auto", methods=member)
    model.fit(X, y, np.linspace(1, 2, 300), groups=np.arange(300) // 2)
    assert roc_auc_score(truth == "fraud", model.predict_proba(new)[:, 1]) > 0.85
    assert_array_equal(clone(model).fit(X, y, groups=np.arange(300) // 2).classes_, model.classes_)


def test_a_pipeline_may_choose_columns_by_name():
    X, y = mixed()
    by_colour = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"]))
    model = quick("auto", methods=make_pipeline(by_colour, LogisticRegression()), features=None)
    assert len(np.unique(model.fit(X, y).predict_proba(X)[:, 1].round(9))) == X["colour"].n_unique()


def test_a_grid_search_reaches_a_members_settings():
    X, y = blobs()
    model = quick("auto", methods=[("near", KNeighborsClassifier()), "linear"])
    grid = {"near__n_neighbors": [1, 25], "linear__C": [1e-6]}
    search = GridSearchCV(model, grid, scoring=rarelearn.scorer(), cv=2, error_score="raise")
    assert len(set(search.fit(X, y).cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_.get_params()["linear__C"] == 1e-6
    assert model.get_params()["near__n_neighbors"] == 5


def test_our_estimators_keep_their_settings_through_a_file(tmp_path):
    X, y = blobs()
    stumps = quick("auto", methods=[RareBoostClassifier(30, max_depth=1), "linear"]).fit(X, y)
    rarelearn.save(stumps, tmp_path / "model.rare")
    loaded = rarelearn.load(tmp_path / "model.rare")
    assert loaded.get_params()["rareboostclassifier__max_depth"] == 1
    assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), stumps.predict_proba(X))
    deep = loaded.set_params(rareboostclassifier__max_depth=4).fit(X, y)
    assert not np.allclose(deep.predict_proba(X), stumps.predict_proba(X))


@pytest.mark.parametrize("write", [rarelearn.save, lambda model, _: rarelearn.to_onnx(model)])
def test_a_foreign_member_is_pickled_not_saved(write, tmp_path):
    X, y = mixed()
    model = quick("auto", methods=[LogisticRegression(), "linear"]).fit(X, y)
    with pytest.raises(InputError, match="pickle"):
        write(model, tmp_path / "model")
    assert not list(tmp_path.iterdir())
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (LinearRegression(), "predict_proba or decision_function"),
        (LogisticRegression, "predict_proba or decision_function"),
        (RareBoostClassifier(monotone={0: 1}), "to RareClassifier"),
        (LogisticRegression(C=-1), "LogisticRegression could not be fitted"),
    ],
)
def test_a_member_that_cannot_be_used_is_named(member, message):
    with pytest.raises(InputError, match=message):
        quick("auto", methods=[member]).fit(*blobs())

"""The classic baselines, and the wrapper that lets any scikit-learn classifier take any table."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.metaestimators import available_if

from rarelearn.geometry.space import fit_space
from rarelearn.methods.adaboost import AdaBoostM1Classifier
from rarelearn.runtime.arrays import Matrix
from rarelearn.runtime.errors import import_extra
from rarelearn.samplers.smote import SMOTE
from rarelearn.tables.inference import fit_schema

# Name: imbalanced-learn's module and class.
_BORROWED_SAMPLERS = {
    "oversample": ("over_sampling", "RandomOverSampler"),
    "undersample": ("under_sampling", "RandomUnderSampler"),
    "borderline-smote": ("over_sampling", "BorderlineSMOTE"),
    "nearmiss": ("under_sampling", "NearMiss"),
    "adasyn": ("over_sampling", "ADASYN"),
    "tomek": ("under_sampling", "TomekLinks"),
    "enn": ("under_sampling", "EditedNearestNeighbours"),
    "smote-enn": ("combine", "SMOTEENN"),
}
_BORROWED_ENSEMBLES = {
    "easy-ensemble": "EasyEnsembleClassifier",
    "balanced-forest": "BalancedRandomForestClassifier",
}
BASELINES = (
    "none",
    "smote",
    *_BORROWED_SAMPLERS,
    *_BORROWED_ENSEMBLES,
    "knn",
    "svm",
    "weighted-svm",
)
# As many as DBSCANSMOTEClassifier has, so that only the resampling differs.
_STUMPS = 80


class Prepared(ClassifierMixin, BaseEstimator):
    """A classifier on the metric space, after a sampler if one is given.

    With `keeps_columns`, both get a pandas frame of the table's own columns, with no gaps.
    """

    def __init__(
        self,
        estimator: Any,
        sampler: Any = None,
        categorical: Any = None,
        keeps_columns: bool = False,
    ) -> None:
        self.estimator = estimator
        self.sampler = sampler
        self.categorical = categorical
        self.keeps_columns = keeps_columns

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        self.schema_, matrix = fit_schema(X, self.categorical)
        if self.keeps_columns:
            self.means_ = np.ma.masked_invalid(matrix).mean(axis=0).filled(0)
        else:
            self.space_ = fit_space(matrix, self.schema_.n_categories, 1)
        points = self._from_matrix(matrix)
        if self.sampler is not None:
            points, y = _shrunk(clone(self.sampler), y).fit_resample(points, y)
        self.estimator_ = clone(self.estimator).fit(points, y, **fit_params)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(self._place(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(self._place(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Any:
        return self.estimator_.decision_function(self._place(X))

    def _place(self, X: Any) -> Any:
        return self._from_matrix(self.schema_.encode(X))

    def _from_matrix(self, matrix: Matrix) -> Any:
        if not self.keeps_columns:
            return self.space_.transform(matrix, 1)
        import pandas as pd

        is_category, names = self.schema_.n_categories > 0, self.schema_.names
        filled = np.where(np.isnan(matrix), np.where(is_category, -1, self.means_), matrix)
        categories = dict.fromkeys(np.compress(is_category, names), "category")
        return pd.DataFrame(filled, columns=names).astype(categories)


def make_baseline(name: str) -> Prepared:
    if name == "knn":
        return Prepared(KNeighborsClassifier(3))
    if name in ("svm", "weighted-svm"):
        return Prepared(SVC(gamma="auto", class_weight=None if name == "svm" else "balanced"))
    if name in _BORROWED_ENSEMBLES:
        return Prepared(_borrow(name, "ensemble", _BORROWED_ENSEMBLES[name]))
    if name in _BORROWED_SAMPLERS:
        return after_sampler(_borrow(name, *_BORROWED_SAMPLERS[name]))
    return after_sampler(SMOTE() if name == "smote" else None)


def after_sampler(sampler: Any) -> Prepared:
    return Prepared(AdaBoostM1Classifier(_STUMPS), sampler)


def _borrow(name: str, module: str, class_name: str) -> Any:
    return getattr(
        import_extra(f"imblearn.{module}", "compare", f"The baseline {name!r}"), class_name
    )()


def _shrunk(sampler: Any, y: Any) -> Any:
    """imbalanced-learn raises when a class has fewer rows than a sampler's neighbours."""
    most = max(1, int(np.unique(y, return_counts=True)[1].min()) - 1)
    settings = sampler.get_params(deep=False)
    names = [name for name in ("k_neighbors", "n_neighbors") if isinstance(settings.get(name), int)]
    return sampler.set_params(**{name: min(settings[name], most) for name in names})

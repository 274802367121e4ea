"""`evaluate`: how well a fitted model does on labelled rows."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.classifier import RareClassifier
from rarelearn.evaluation.verdict import Evaluation, Truth, by_column, judge, judge_own
from rarelearn.features.history.measures import describe_span
from rarelearn.methods.base import TableClassifier
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import codes_among


def evaluate(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
) -> Evaluation:
    """Score a fitted classifier, ours or any with `predict_proba`, on rows that it never saw.

    With no rows, a RareClassifier gives its own out-of-fold figures. Rows that share a value of
    `groups` count as one piece of evidence in the intervals.
    """
    check_is_fitted(model)
    if X is None:
        return _out_of_fold(model)
    truth = Truth(y, sample_weight, groups, pos_label)
    if isinstance(model, TableClassifier):
        importances = getattr(model, "feature_importances_", None)
        return judge_own(model.model_, *model.predict_both(X), truth, importances)
    require(hasattr(model, "predict_proba"), "evaluate needs a model that has predict_proba.")
    classes, probabilities = np.asarray(model.classes_), np.asarray(model.predict_proba(X), float)
    predicted = codes_among(classes, np.ravel(model.predict(X)), len(probabilities))
    return judge(classes, probabilities, predicted, truth)


def _out_of_fold(model: Any) -> Evaluation:
    require(
        isinstance(model, RareClassifier),
        "evaluate needs X and y: only a RareClassifier keeps figures about itself.",
    )
    history = model.model_.history
    return Evaluation(
        model.estimates_,
        model.model_.evidence.judged,
        model.classes_,
        model.threshold_,
        importances=by_column(model.model_, model.feature_importances_),
        members=model.members_,
        horizon=describe_span(history.horizon, history.in_seconds),
    )

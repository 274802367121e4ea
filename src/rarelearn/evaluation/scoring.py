"""Our metrics of any fitted classifier, for a comparison's trials and for `scoring=`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.planning.classes import choose_positive
from rarelearn.planning.roles import encode_weights
from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice
from rarelearn.tables.labels import codes_among
from rarelearn.validation.scores import METRIC_NAMES, Outcomes, score_outcomes


def class_scores(model: Any, X: Any) -> Floats:
    """Rows by classes: probabilities, or else anything that ranks the rows."""
    rank = model.predict_proba if hasattr(model, "predict_proba") else model.decision_function
    scores = np.asarray(rank(X), dtype=float)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores


@dataclass(frozen=True)
class MetricScorer:
    metric: str
    pos_label: Any = None

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        classes, scores = np.asarray(estimator.classes_), class_scores(estimator, X)
        codes = codes_among(classes, y, len(scores))
        weight = encode_weights(sample_weight, len(scores))
        label = getattr(estimator, "pos_label_", None) if self.pos_label is None else self.pos_label
        positive = choose_positive(classes, np.bincount(codes, minlength=len(classes)), label)[0]
        weight = np.ones(len(codes)) if weight is None else weight
        outcomes = Outcomes(codes, scores, weight, np.arange(len(codes)), positive)
        predicted = codes_among(classes, np.ravel(estimator.predict(X)), len(codes))
        value = score_outcomes(outcomes, predicted)[self.metric]
        return -value if self.metric == "brier" else value


@documented
def scorer(metric: str = "average_precision", *, pos_label: Any = None) -> MetricScorer:
    """One of our metrics, for scikit-learn's `scoring=`. It speaks of the rare class.

    Parameters
    ----------
    metric : str, default="average_precision"
        Or "roc_auc", "f1", "g_mean", "recall", "specificity", "precision", "accuracy",
        "balanced_accuracy", "mcc" or "brier". The last is negated, so that higher is better.

    Returns
    -------
    callable
        Of a fitted classifier, a table and its labels.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> scoring = rarelearn.scorer("g_mean")
    >>> scores = cross_val_score(rarelearn.RUSBoostClassifier(), X, y, scoring=scoring)
    """
    check_choice("metric", metric, METRIC_NAMES)
    return MetricScorer(metric, pos_label)

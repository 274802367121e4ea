"""`evaluate`: how a fitted model does on new rows, or on its own held-out ones."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.classifier import RareClassifier
from rarelearn.evaluation.monitoring import Batch, event_times, monitor
from rarelearn.evaluation.result import Evaluation
from rarelearn.evaluation.segments import PERIODS, Segments
from rarelearn.evaluation.verdict import Scored, Truth, by_column, judge
from rarelearn.methods.base import TableClassifier
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.containers import as_table
from rarelearn.tables.labels import codes_among


@documented
def evaluate(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    by: Any = None,
    as_of: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    pos_label: Any = None,
) -> Evaluation:
    """Score a fitted classifier, ours or any with `predict_proba`, on rows that it never saw.

    Parameters
    ----------
    model : classifier
        A fitted one.
    X : table or None, default=None
        With None, a RareClassifier gives its own out-of-fold figures.
    y : array-like or None, default=None
        The labels. Rows with a gap there are left out. With None, the result has the alert rate,
        each column's drift, and the precision and recall that the probabilities imply.
    by : str, array-like or None, default=None
        A column's name, one value per row, or "hour", "day", "week", "month" or "year".
    as_of : date, float or None, default=None
        When the labels were collected. Rows within the model's `gap` of then are left out. None is
        the table's last moment.
    sample_weight : array-like or None, default=None
        One weight per row.
    groups : array-like or None, default=None
        Rows that share a value count as one piece of evidence in the intervals.
    pos_label : label or None, default=None
        The class that matters, if not the model's own.

    Returns
    -------
    Evaluation
        It prints as tables, gives each metric by name, and has `to_html`.

    Examples
    --------
    >>> model = rarelearn.RareBoostClassifier().fit(X[:300], y[:300])
    >>> value, low, high = rarelearn.evaluate(model, X[300:], y[300:])["recall"]
    """
    check_is_fitted(model)
    if X is None:
        require(by is None, "by needs rows to split. Pass X.")
        return _out_of_fold(model)
    X, segments = _split_off(model, X, by)
    truth = Truth(y, sample_weight, groups, pos_label)
    if isinstance(model, TableClassifier):
        table, fitted, n_threads = model.open_rows(X), model.model_, thread_count(model.n_jobs)
        batch = Batch(table, fitted.encode(table, n_threads), n_threads)
        if by is not None and not segments:
            segments = Segments.of_period(by, event_times(fitted, batch.X))
        return monitor(
            fitted, batch, truth, vars(model).get("feature_importances_"), segments, as_of
        )
    require(hasattr(model, "predict_proba"), "evaluate needs a model that has predict_proba.")
    require(by is None or segments, f"by={by!r} needs a rarelearn model. Name a column of dates.")
    classes, probabilities = np.asarray(model.classes_), np.asarray(model.predict_proba(X), float)
    predicted = codes_among(classes, np.ravel(model.predict(X)), len(probabilities))
    return judge(Scored(classes, probabilities, predicted), truth, segments)


def _split_off(model: Any, X: Any, by: Any) -> tuple[Any, Segments | None]:
    """X without a column that is only there to split by. A period is left for later."""
    if by is None:
        return X, None
    if not isinstance(by, str):
        return X, Segments.of_values("segment", by, len(X) if isinstance(X, list) else X.shape[0])
    table = as_table(X)
    if by in PERIODS and by not in table.names:
        return X, None
    at = table.position(by, "by")
    segments = Segments.of_values(by, table.column(at), table.shape[0])
    if by not in getattr(model, "feature_names_in_", [by]):
        X = table.select([other for other in range(table.shape[1]) if other != at]).native
    return X, segments


def _out_of_fold(model: Any) -> Evaluation:
    require(
        isinstance(model, RareClassifier),
        "evaluate needs X: only a RareClassifier keeps figures about itself.",
    )
    fitted, judged = model.model_, model.model_.evidence.is_judged
    outcomes, prices = fitted.evidence.judged, fitted.held_out_prices()
    return Evaluation(
        model.estimates_,
        outcomes,
        model.classes_,
        fitted.positive,
        model.threshold_,
        round(outcomes.weight.sum()),
        prices=None if prices is None else prices[judged],
        importances=by_column(fitted, model.feature_importances_),
        members=model.members_,
        model=fitted,
        baselines=model.baselines_,
    )

"""`evaluate`: how well a fitted model does on labelled rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.model import CalibratedModel
from rarelearn.methods.base import TableClassifier
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Sheet, percent
from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Table
from rarelearn.tables.labels import (
    class_position,
    encode_groups,
    encode_weights,
    match_label,
    positive_position,
    read_labels,
)
from rarelearn.validation.intervals import Estimate, estimate_outcomes
from rarelearn.validation.scores import METRIC_NAMES, Outcomes


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """`estimates` maps each metric to its value and 95% interval; so does indexing."""

    estimates: dict[str, Estimate]
    outcomes: Outcomes
    classes: Array
    cutoff: float | None
    # Empty for a model's figures about itself; else which rows were scored.
    rows: str = ""
    importances: dict[str, float] = field(default_factory=dict)
    members: dict[str, dict[str, float]] = field(default_factory=dict)

    def __getitem__(self, metric: str) -> Estimate:
        return self.estimates[metric]

    def page(self) -> Page:
        rows = [[METRIC_NAMES[name], *estimate] for name, estimate in self.estimates.items()]
        note = "Averaged over the classes." if len(self.classes) > 2 else ""
        title = f"On {self.rows or 'rows that the model never saw'}"
        sheets = [Sheet(title, ["Metric", "Value", "95% from", "to"], rows, note)]
        if len(self.members) > 1:
            rows = [
                [name, got["average_precision"], got["weight"]]
                for name, got in self.members.items()
            ]
            sheets.append(
                Sheet("Methods in the blend", ["Method", "Average precision", "Weight"], rows)
            )
        label = str(self.classes[self.outcomes.positive])
        return Page(
            "How good is the model?",
            self._lead(label),
            sheets,
            self.outcomes,
            label,
            self.cutoff,
            self.importances,
        )

    def _lead(self, label: str) -> list[str]:
        shares = [self.outcomes.prevalence(at) for at in self.outcomes.scored_classes()]
        value = {name: estimate.value for name, estimate in self.estimates.items()}
        lines = [
            f"Average precision is {value['average_precision']:.3f}. A perfect ranking scores 1, "
            f"and guessing scores the prevalence, {np.mean(shares):.3g}."
        ]
        if "recall" in value and len(self.classes) == 2:
            opening = "The" if self.cutoff is None else f"At a cut-off of {self.cutoff:.3g}, the"
            recall, precision = percent(value["recall"]), percent(value["precision"])
            lines.append(
                f"{opening} model catches {recall} of the {label!r} "
                f"rows (recall), and {precision} of its alerts are right (precision)."
            )
        return lines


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
    fitted: Any = getattr(model, "model_", None)
    extras: dict[str, Any] = {"cutoff": 0.5 if len(model.classes_) == 2 else None}
    if isinstance(fitted, CalibratedModel):
        importances = dict(
            zip(fitted.encoding.names, model.feature_importances_.tolist(), strict=True)
        )
        extras = {"cutoff": fitted.threshold, "importances": importances}
        if X is None:
            outcomes = fitted.evidence.outcomes
            return Evaluation(
                model.estimates_, outcomes, fitted.classes, members=model.members_, **extras
            )
    require(
        X is not None, "evaluate needs X and y: only a RareClassifier keeps figures about itself."
    )

    classes, n_rows = np.asarray(model.classes_), Table(X).shape[0]
    codes = codes_among(classes, y, n_rows)
    weight = encode_weights(sample_weight, n_rows)
    weight = np.ones(n_rows) if weight is None else weight
    require(
        len(np.unique(codes[weight > 0])) > 1,
        "The rows are all of one class. Give rows of at least two.",
    )
    positive = positive_position(classes, np.bincount(codes, minlength=len(classes)), pos_label)
    if pos_label is None and isinstance(model, TableClassifier):
        positive = fitted.positive if len(classes) == 2 or hasattr(fitted, "rule") else positive
    elif isinstance(fitted, CalibratedModel) and positive != fitted.positive:
        extras["cutoff"] = None
    units = encode_groups(groups, n_rows)
    probabilities, predicted = _predictions(model, X, classes)
    outcomes = Outcomes(
        codes, probabilities, weight, np.arange(n_rows) if units is None else units, positive
    )
    outcomes, predicted = outcomes.take(weight > 0), predicted[weight > 0]
    return Evaluation(
        estimate_outcomes(outcomes, predicted), outcomes, classes, rows=f"{n_rows:,} rows", **extras
    )


def codes_among(classes: Array, labels: Any, n_rows: int) -> Ints:
    found, codes = read_labels(labels, n_rows)
    return np.array(
        [class_position(classes, match_label(classes, label), "y") for label in found.tolist()]
    )[codes]


def _predictions(model: Any, X: Any, classes: Array) -> tuple[Floats, Ints]:
    require(hasattr(model, "predict_proba"), "evaluate needs a model that has predict_proba.")
    if isinstance(model, TableClassifier):
        return model.predict_both(X)
    probabilities = np.asarray(model.predict_proba(X), dtype=float)
    return probabilities, codes_among(classes, np.ravel(model.predict(X)), len(probabilities))

"""Predictions held against their labels. With no scikit-learn here, the command starts fast."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rarelearn.auto.model import FED_BACK, CalibratedModel
from rarelearn.methods.model import Model
from rarelearn.planning.classes import choose_positive
from rarelearn.planning.roles import encode_groups, encode_weights
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Sheet, percent
from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import codes_among
from rarelearn.validation.intervals import Estimate, estimate_outcomes
from rarelearn.validation.scores import METRIC_NAMES, Outcomes

_TITLES = METRIC_NAMES | {FED_BACK: "Average precision, with labels fed back"}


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
    # For a model's figures about itself, how long past its history they were tested for.
    horizon: str = ""

    def __getitem__(self, metric: str) -> Estimate:
        return self.estimates[metric]

    def page(self) -> Page:
        rows = [[_TITLES[name], *estimate] for name, estimate in self.estimates.items()]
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
        if FED_BACK in value:
            lines.append(
                f"That holds for up to {self.horizon} if no label arrives after the fit. With "
                f"labels fed back through update, average precision is {value[FED_BACK]:.3f}."
            )
        return lines


@dataclass(frozen=True)
class Truth:
    """What the user says of the rows that were scored."""

    y: Any
    sample_weight: Any = None
    groups: Any = None
    pos_label: Any = None


def judge(classes: Array, probabilities: Floats, predicted: Ints, truth: Truth) -> Evaluation:
    """Of any classifier. `predicted` holds positions in `classes`."""
    n_rows = len(predicted)
    codes = codes_among(classes, truth.y, n_rows)
    weight = encode_weights(truth.sample_weight, n_rows)
    require(
        np.count_nonzero(np.bincount(codes, weight)) > 1,
        "The rows are all of one class. Give rows of at least two.",
    )
    units = encode_groups(truth.groups, n_rows)
    outcomes = Outcomes(
        codes,
        probabilities,
        np.ones(n_rows) if weight is None else weight,
        np.arange(n_rows) if units is None else units,
        choose_positive(classes, np.bincount(codes, minlength=len(classes)), truth.pos_label)[0],
    )
    if weight is not None:
        outcomes, predicted = outcomes.take(weight > 0), predicted[weight > 0]
    estimates, cutoff = estimate_outcomes(outcomes, predicted), 0.5 if len(classes) == 2 else None
    return Evaluation(estimates, outcomes, classes, cutoff, f"{n_rows:,} rows")


def judge_own(
    model: Model, probabilities: Floats, predicted: Ints, truth: Truth, importances: Any
) -> Evaluation:
    """Of one of our models, which knows its positive class and may have a cut-off for it."""
    is_calibrated = isinstance(model, CalibratedModel)
    if truth.pos_label is None and (is_calibrated or len(model.classes) == 2):
        truth = replace(truth, pos_label=model.classes.tolist()[model.positive])
    result = judge(model.classes, probabilities, predicted, truth)
    if not isinstance(model, CalibratedModel):
        return result
    cutoff = model.threshold if result.outcomes.positive == model.positive else None
    return replace(result, cutoff=cutoff, importances=by_column(model, importances))


def by_column(model: Model, values: Floats) -> dict[str, float]:
    return dict(zip(model.schema.inputs, values.tolist(), strict=True))

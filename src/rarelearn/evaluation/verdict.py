"""Predictions held against their labels, or against their own probabilities if there are none.

With no scikit-learn here, the command starts fast.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.auto.money import estimate_money
from rarelearn.evaluation.result import Evaluation
from rarelearn.evaluation.segments import Segments
from rarelearn.methods.model import Model
from rarelearn.planning.classes import choose_positive
from rarelearn.planning.roles import encode_groups, encode_weights
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, rows_by_label
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import known_codes_among
from rarelearn.validation.intervals import (
    Estimate,
    estimate_alerts,
    estimate_implied,
    estimate_outcomes,
)
from rarelearn.validation.scores import Outcomes


@dataclass(frozen=True)
class Truth:
    """What the user says of the rows that were scored."""

    y: Any
    sample_weight: Any = None
    groups: Any = None
    pos_label: Any = None
    # Per row, whether its label should have arrived.
    is_due: Bools | bool = True


@dataclass(frozen=True)
class Scored:
    classes: Array
    probabilities: Floats
    # Positions in `classes`.
    predicted: Ints
    # From the rows' classes to what each decision would cost for them, if the goal has costs.
    prices: Callable[[Ints], Floats | None] = lambda y: None


def judge(scored: Scored, truth: Truth, segments: Segments | None = None) -> Evaluation:
    """Of any classifier. A gap in the labels is one that has not arrived."""
    classes, predicted, n_rows = scored.classes, scored.predicted, len(scored.predicted)
    codes = np.full(n_rows, -1)
    if truth.y is not None:
        codes = np.where(truth.is_due, known_codes_among(classes, truth.y, n_rows), -1)
    weight, units = encode_weights(truth.sample_weight, n_rows), encode_groups(truth.groups, n_rows)
    weight = np.ones(n_rows) if weight is None else weight
    is_judged, sizes = weight > 0, scored.probabilities.sum(axis=0).round().astype(np.int64)
    if has_labels := bool((codes[is_judged] >= 0).any()):
        is_judged &= codes >= 0
        sizes = np.bincount(codes[is_judged], minlength=len(classes))
        require(
            np.count_nonzero(sizes) > 1, "The rows are all of one class. Give rows of at least two."
        )
    positive = choose_positive(classes, sizes, truth.pos_label)[0]
    units = np.arange(n_rows) if units is None else units
    outcomes = Outcomes(codes.clip(0), scored.probabilities, weight, units, positive)
    prices = scored.prices(outcomes.y) if has_labels else None

    def figures(rows: Array, is_segment: bool) -> dict[str, Estimate]:
        own, decided = outcomes.take(rows), predicted[rows]
        alerts = {"alert_rate": estimate_alerts(own, decided)}
        if not has_labels:
            return alerts | estimate_implied(own, decided)
        found = estimate_outcomes(own, decided)
        money = {} if prices is None else estimate_money(own, prices[rows], decided)
        return (_defined(found, own, decided) if is_segment else found) | alerts | money

    rows = np.flatnonzero(is_judged)
    result = Evaluation(
        figures(rows, is_segment=False),
        outcomes.take(rows) if has_labels else None,
        classes,
        positive,
        0.5 if len(classes) == 2 else None,
        len(rows),
        is_new=True,
        n_not_due=0 if truth.y is None else int(np.count_nonzero(codes < 0)),
        prices=None if prices is None else prices[rows],
    )
    if segments is None:
        return result
    parts = {
        segments.labels[segments.codes[rows[own[0]]]]: rows[own]
        for own in rows_by_label(segments.codes[rows])
    }
    return replace(
        result,
        split=segments,
        by={label: figures(own, is_segment=True) for label, own in parts.items()},
        sizes={label: len(own) for label, own in parts.items()},
    )


def by_column(model: Model, values: Floats) -> dict[str, float]:
    return dict(zip(model.schema.inputs, values.tolist(), strict=True))


def _defined(
    found: dict[str, Estimate], outcomes: Outcomes, predicted: Ints
) -> dict[str, Estimate]:
    """A segment may have no alerts, or rows of one class. Zero would read as a failure."""
    is_positive = outcomes.y == outcomes.positive
    names = set(found) if len(np.unique(outcomes.y)) > 1 else {"accuracy", "brier", "precision"}
    names |= {"recall"} if is_positive.any() else set()
    names -= set() if (predicted == outcomes.positive).any() else {"precision"}
    return {name: estimate for name, estimate in found.items() if name in names}

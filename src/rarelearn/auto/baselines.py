"""The model beside guessing, and beside sorting the rows by the best single column."""

from dataclasses import dataclass

import numpy as np

from rarelearn.auto.evidence import Evidence, informing
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.tables.schema import Schema
from rarelearn.task import Task
from rarelearn.trees.categories import slots_of
from rarelearn.validation.intervals import estimate_precision
from rarelearn.validation.metrics import Ranking

_CHOICE_CELLS, _FEWEST_ROWS, _MOST_ROWS = 100_000, 200, 4000


@dataclass(frozen=True, repr=False)
class Baselines:
    """Average precisions for the positive class, on held-out rows. It prints as sentences."""

    model: float
    # Of the model's 95% interval.
    low: float
    guessing: float
    # "" if the table has only text, or the model is of format 1.
    column: str
    by_column: float

    def __repr__(self) -> str:
        lines = [f"Guessing scores {self.guessing:.3g}"]
        if self.column:
            lines.append(f"the best single column, {self.column!r}, scores {self.by_column:.3f}")
        text = f"{', and '.join(lines)}, against the model's {self.model:.3f}."
        if self.low <= self.guessing:
            return f"{text} The model is no better than guessing."
        if self.column and self.by_column >= (self.model + self.low) / 2:
            return f"{text} The model is no better than that column alone."
        return text


def set_beside(evidence: Evidence, schema: Schema, X: Matrix | None) -> Baselines:
    """`X` has the held-out rows. Each half of the folds takes the column that the other prefers."""
    outcomes, judged = evidence.outcomes, evidence.is_judged
    y = outcomes.y == outcomes.positive
    precision, low, _ = estimate_precision(evidence.judged, outcomes.positive)
    guessing = evidence.judged.prevalence(outcomes.positive)
    columns = [at for at, one in enumerate(schema.columns) if one.kind not in ("text", "empty")]
    if X is None or not columns:
        return Baselines(precision, low, guessing, "", 0.0)
    values = np.array(X[:, columns].T, dtype=np.float64)
    for at in np.flatnonzero(schema.n_categories[columns]):
        values[at] = _rates(slots_of(values[at]), y, evidence)
    ranks, halves, merits = np.zeros(len(y)), evidence.fold % 2, []
    has_two = len(np.unique(halves)) == 2
    for half in np.unique(halves):
        others = np.flatnonzero(halves != half if has_two else halves == half)
        merits.append(_merits(values, y, outcomes.weight, others))
        sign, best = divmod(int(merits[-1].argmax()), len(columns))
        own = halves == half
        ranks[own] = _shares_below(_oriented(values[best, own], sign), outcomes.weight[own])
    best = columns[int(np.sum(merits, axis=0).argmax()) % len(columns)]
    found = Ranking.of(y[judged], ranks[judged], outcomes.weight[judged]).average_precision()
    return Baselines(precision, low, guessing, schema.names[best], float(found))


def _rates(slots: Ints, y: Bools, evidence: Evidence) -> Floats:
    """Each row's category's, from the folds that inform its own."""
    rates, weight = np.zeros(len(y)), evidence.outcomes.weight
    for number in np.unique(evidence.fold):
        own = evidence.fold == number
        known = weight * (informing(evidence.fold, number, evidence.is_forward) & ~own)
        found, rows = (np.bincount(slots, known * side) for side in (y, 1))
        expected = rows * found.sum() / (rows.sum() or 1)
        rates[own] = ((found + 1) / (expected + 1))[slots[own]]
    return rates


def _merits(values: Floats, y: Bools, weight: Floats, rows: Ints) -> Floats:
    """Each column's average precision with its highest first, then each one's with its lowest."""
    limit = int(np.clip(_CHOICE_CELLS // len(values), _FEWEST_ROWS, _MOST_ROWS))
    task = Task(values.T, y, np.zeros(len(values), dtype=np.int64), weight).take(rows)
    if 0 < task.n_rare < len(rows):
        kept, weight = task.thinning(limit, task.rng("best column"))
        both = np.vstack([_oriented(task.X[kept].T, sign) for sign in (0, 1)])
        return np.array([Ranking.of(task.y[kept], one, weight).average_precision() for one in both])
    return np.zeros(2 * len(values))


def _oriented(values: Floats, is_reversed: int) -> Floats:
    return np.where(np.isnan(values), -np.inf, -values if is_reversed else values)


def _shares_below(values: Floats, weight: Floats) -> Floats:
    """So that halves that took different columns can be pooled."""
    places = np.unique(values, return_inverse=True)[1]
    sums = np.bincount(places, weight)
    return ((sums.cumsum() - sums / 2) / sums.sum())[places]

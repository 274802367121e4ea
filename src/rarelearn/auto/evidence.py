"""Held-out rows, scored by members and by a blend that were both fitted without them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarelearn.auto.capacity import Arrivals
from rarelearn.runtime.arrays import Bools, Floats, Ints, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.validation.scores import Outcomes

# A tie matters to a cut-off if it holds this many rows of a fold, and this share of them.
_TIE_ROWS, _TIE_SHARE = 5, 0.0025
# A fall in average precision of this many standard errors is a trend.
_DECLINE = 1.5


@dataclass(frozen=True)
class Evidence:
    outcomes: Outcomes
    fold: Ints
    # The values of any columns that the goal at fitting took costs from.
    cost_columns: Ints
    cost_values: Floats
    # Whether each fold is later than the one before.
    is_forward: bool
    # Rows that share their score with many, and what the final model says of them.
    tied_rows: Ints
    tied_probabilities: Floats
    # The probabilities had each label been fed back when due. No rows if none would be used.
    fed_back: Floats
    # With no rows if there is no time.
    arrivals: Arrivals

    @cached_property
    def is_current(self) -> Bools:
        """Where the last two of forward folds are clearly the worst, only they tell what comes."""
        is_late = self.fold >= self.fold.max() - 1
        if self.is_forward and not is_late.all():
            early, late = (self.outcomes.take(side) for side in (~is_late, is_late))
            counts = [one.effective_count(one.y == one.positive) for one in (early, late)]
            before, now = (one.ranking(one.positive).average_precision() for one in (early, late))
            variance = (
                before * (1 - before) * np.reciprocal(counts).sum() if min(counts) else np.inf
            )
            if before - now > _DECLINE * np.sqrt(variance):
                return is_late
        return np.ones(len(self.fold), dtype=bool)

    @property
    def is_judged(self) -> Bools:
        """The first of forward folds has none before it to calibrate on, so it gives no figures."""
        is_later = self.is_current & (self.fold > self.fold.min())
        can_spare = self.is_forward and len(np.unique(self.outcomes.y[is_later])) > 1
        return is_later if can_spare else np.ones(len(self.fold), dtype=bool)

    @property
    def judged(self) -> Outcomes:
        return self.outcomes.take(self.is_judged)

    def as_the_model_scores(self) -> Outcomes:
        """Each fold scores a tie its own way, so a cut-off among those could miss all of it."""
        probabilities = self.outcomes.probabilities.copy()
        probabilities[self.tied_rows] = self.tied_probabilities
        return replace(self.outcomes, probabilities=probabilities)

    def as_the_fold_scores(self, number: int) -> Outcomes:
        """Likewise for one fold's model. The final one only says which rows are one tie."""
        rows, probabilities = self.tied_rows, self.outcomes.probabilities.copy()
        ties = np.unique(self.tied_probabilities[:, self.outcomes.positive], return_inverse=True)[1]
        own_row, is_own = np.full(len(rows), -1), self.fold[rows] == number
        own_row[ties[is_own]] = rows[is_own]
        is_moved = ~is_own & (own_row[ties] >= 0)
        probabilities[rows[is_moved]] = probabilities[own_row[ties[is_moved]]]
        return replace(self.outcomes, probabilities=probabilities)

    def check(self, n_classes: int) -> None:
        outcomes, n_rows = self.outcomes, self.fold.size
        arrays = outcomes.y, outcomes.weight, outcomes.units, self.fold
        shaped = n_rows and all(array.shape == (n_rows,) for array in arrays)
        shaped = shaped and outcomes.probabilities.shape == (n_rows, n_classes)
        shaped = shaped and self.cost_values.shape == (n_rows, *self.cost_columns.shape)
        shaped = shaped and self.tied_probabilities.shape == (*self.tied_rows.shape, n_classes)
        shaped = shaped and self.fed_back.shape in ((0, n_classes), (n_rows, n_classes))
        times, counts = self.arrivals.times, self.arrivals.counts
        shaped = shaped and times.shape == counts.shape in ((0,), (n_rows,))
        shaped = shaped and is_moderate(times, counts)
        require(
            shaped and self.cost_columns.ndim == self.tied_rows.ndim == 1,
            "its evidence is misshapen",
        )
        ends = (
            (outcomes.y, n_classes),
            (outcomes.units, n_rows),
            (self.fold, n_rows),
            (self.tied_rows, n_rows),
        )
        for numbers, end in ends:
            require(((numbers >= 0) & (numbers < end)).all(), "its evidence is out of range")
        chances = np.r_[outcomes.probabilities, self.tied_probabilities, self.fed_back]
        sound = ((chances >= 0) & (chances <= 1)).all() and 0 <= outcomes.positive < n_classes
        weighted = (np.isfinite(outcomes.weight) & (outcomes.weight > 0)).all()
        require(sound and weighted, "its evidence is out of range")


def informing(fold: Ints, number: int, is_forward: bool) -> Bools:
    """The rows that a fold's blend and cut-off are fitted on; its own if there are no others."""
    others = fold < number if is_forward else fold != number
    return others if others.any() else fold == number


def tied_rows(scores: Floats, fold: Ints, counts: Floats) -> Ints:
    is_tied = np.zeros(len(fold), dtype=bool)
    for number in np.unique(fold):
        inside = fold == number
        _, ties, sizes = np.unique(scores[inside], return_inverse=True, return_counts=True)
        shares = np.bincount(ties, counts[inside]) / counts[inside].sum()
        is_tied[inside] = ((sizes >= _TIE_ROWS) & (shares >= _TIE_SHARE))[ties]
    return np.flatnonzero(is_tied)

"""A fitted RareClassifier as plain data: calibrated scorers, their evidence, and a rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.auto.cutoffs import choose_rule, cost_rule
from rarelearn.auto.explain import N_TYPICAL, contributions
from rarelearn.auto.goals import Goal, parse_goal
from rarelearn.auto.rules import RowCosts, Rule, Threshold
from rarelearn.methods.model import Model
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.validation.intervals import Estimate, estimate_outcomes
from rarelearn.validation.scores import Outcomes

COST_GOALS = ("matrix", "costs")


@dataclass(frozen=True)
class Evidence:
    """Held-out rows, scored by members and by a blend that were both fitted without them."""

    outcomes: Outcomes
    fold: Ints
    # The values of any columns that the goal at fitting took costs from.
    cost_columns: Ints
    cost_values: Floats

    def check(self, n_classes: int) -> None:
        outcomes, n_rows = self.outcomes, self.fold.size
        arrays = outcomes.y, outcomes.weight, outcomes.units, self.fold
        shaped = n_rows and all(array.shape == (n_rows,) for array in arrays)
        shaped = shaped and outcomes.probabilities.shape == (n_rows, n_classes)
        shaped = shaped and self.cost_values.shape == (n_rows, *self.cost_columns.shape)
        require(shaped and self.cost_columns.ndim == 1, "its evidence is misshapen")
        for numbers, end in (
            (outcomes.y, n_classes),
            (outcomes.units, n_rows),
            (self.fold, n_rows),
        ):
            require(numbers.min() >= 0 and numbers.max() < end, "its evidence is out of range")
        chances = (outcomes.probabilities >= 0) & (outcomes.probabilities <= 1)
        sound = chances.all() and (np.isfinite(outcomes.weight) & (outcomes.weight > 0)).all()
        require(sound and 0 <= outcomes.positive < n_classes, "its evidence is out of range")


@dataclass(frozen=True)
class CalibratedModel(Model):
    # Multiplies each class's probability, to move from the training prevalence to the real one.
    class_odds: Floats
    evidence: Evidence
    typical: Floats
    rule: Rule

    @property
    def positive(self) -> int:
        return self.evidence.outcomes.positive

    @property
    def threshold(self) -> float | None:
        return self.rule.cutoff if isinstance(self.rule, Threshold) else None

    def probabilities(self, X: Matrix, n_threads: int) -> Floats:
        return shift(super().probabilities(X, n_threads), self.class_odds)

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        return self.rule.decide(probabilities, X)

    def log_odds(self, X: Matrix, n_threads: int) -> Floats:
        """Of the positive class."""
        chances = self.probabilities(X, n_threads).clip(1e-300)
        others = np.delete(chances, self.positive, axis=1).sum(axis=1)
        return np.log(chances[:, self.positive]) - np.log(others)

    def explain(self, X: Matrix, n_threads: int) -> Floats:
        return contributions(lambda rows: self.log_odds(rows, n_threads), X, self.typical)

    def with_goal(self, goal: Any) -> tuple["CalibratedModel", str]:
        """The model that serves this goal, and how it falls short of a floor, if it does."""
        rule, shortfall = self._rule_for(parse_goal(goal), self.evidence.outcomes)
        return replace(self, rule=rule), shortfall

    def estimates(self, goal: Any) -> dict[str, Estimate]:
        return estimate_outcomes(self.evidence.outcomes, self.held_out_decisions(parse_goal(goal)))

    def held_out_decisions(self, goal: Goal) -> Ints | None:
        """Each fold's, under a rule chosen on the other folds. None if costs were not kept."""
        evidence, outcomes, rule = self.evidence, self.evidence.outcomes, self.rule
        if isinstance(rule, RowCosts):
            places = {-1: -1} | {column: at for at, column in enumerate(evidence.cost_columns)}
            if not set(rule.columns) <= set(places):
                return None
            narrow = replace(rule, columns=np.array([places[column] for column in rule.columns]))
            return narrow.decide(outcomes.probabilities, evidence.cost_values)
        decisions = np.empty(len(outcomes.y), dtype=np.int64)
        for fold in np.unique(evidence.fold):
            inside = evidence.fold == fold
            rule, _ = self._rule_for(goal, outcomes if inside.all() else outcomes.take(~inside))
            decisions[inside] = rule.decide(outcomes.probabilities[inside], evidence.cost_values)
        return decisions

    def check(self) -> None:
        super().check()
        n_classes, n_columns = len(self.classes), len(self.schema.columns)
        shaped = self.class_odds.shape == (n_classes,)
        shaped &= self.typical.shape == (N_TYPICAL, n_columns)
        sound = (np.isfinite(self.class_odds) & (self.class_odds > 0)).all()
        require(shaped and sound, "its calibration is misshapen")
        self.evidence.check(n_classes)
        self.rule.check(n_classes, n_columns)

    def _rule_for(self, goal: Goal, outcomes: Outcomes) -> tuple[Rule, str]:
        if goal.kind not in COST_GOALS:
            return choose_rule(goal, outcomes)
        medians = self.typical[N_TYPICAL // 2]
        return cost_rule(goal, self.schema, len(self.classes), self.positive, medians), ""


def shift(probabilities: Floats, class_odds: Floats) -> Floats:
    if (class_odds == 1).all():
        return probabilities
    shifted = probabilities * class_odds
    return shifted / shifted.sum(axis=1, keepdims=True)

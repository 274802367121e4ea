"""A fitted RareClassifier as plain data: calibrated scorers, their evidence, and a rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.auto.cutoffs import choose_rule, cost_rule
from rarelearn.auto.evidence import Evidence, informing
from rarelearn.auto.explain import N_TYPICAL, contributions
from rarelearn.auto.goals import Goal, parse_goal
from rarelearn.auto.rules import RowCosts, Rule, Threshold
from rarelearn.features.extras import Extras
from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.methods.model import Model
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import known_codes_among
from rarelearn.validation.intervals import Estimate, estimate_outcomes
from rarelearn.validation.scores import Outcomes

COST_GOALS = ("matrix", "costs")
FED_BACK = "average_precision_with_feedback"


@dataclass(frozen=True)
class CalibratedModel(Model):
    # Multiplies each class's probability, to move from the training prevalence to the real one.
    class_odds: Floats
    evidence: Evidence
    typical: Floats
    # Of each column, gaps left out. One stands in for a gap in a column of costs.
    medians: Floats
    goal: Goal
    extras: Extras
    rule: Rule

    @property
    def positive(self) -> int:
        return self.evidence.outcomes.positive

    @property
    def threshold(self) -> float | None:
        return self.rule.cutoff if isinstance(self.rule, Threshold) else None

    @property
    def n_categories(self) -> Ints:
        return np.pad(self.schema.n_categories, (0, len(self.extras.owners)))

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        return self.extras.encode(X, self.schema, n_threads)

    @property
    def history(self) -> History:
        return self.extras.history

    def with_history(self, history: History) -> "CalibratedModel":
        if history is self.history:
            return self
        return replace(self, extras=replace(self.extras, history=history))

    def events(self, X: Any, y: Any = None, n_threads: int = 1) -> Events:
        """A gap in `y` is a label that is not known yet."""
        events = self.extras.events(X, self.schema, n_threads)
        if y is None:
            return events
        codes = known_codes_among(self.classes, y, len(events))
        return events.labelled(codes == self.positive, codes >= 0)

    def history_values(self, X: Matrix) -> dict[str, Floats]:
        names = self.history.names(self.schema.names)
        columns = X[:, X.shape[1] - len(names) :].T
        return dict(zip(names, np.ascontiguousarray(columns), strict=True))

    def by_source(self, values: Floats) -> Floats:
        """From a last axis over the encoded columns to one over the table's, by adding up."""
        n_own = len(self.schema.columns)
        sums = values[..., :n_own].copy()
        for at, owner in enumerate(self.extras.owners, n_own):
            sums[..., owner] += values[..., at]
        return sums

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
        return self.by_source(
            contributions(lambda rows: self.log_odds(rows, n_threads), X, self.typical)
        )

    def with_goal(self, goal: Any) -> tuple["CalibratedModel", str]:
        """The model that serves this goal, and how it falls short of it, if it does."""
        parsed = parse_goal(goal)
        rule, shortfall = self._rule_for(parsed, self.evidence.as_the_model_scores())
        return replace(self, goal=parsed, rule=rule), shortfall

    def estimates(self) -> dict[str, Estimate]:
        evidence, decisions = self.evidence, self.held_out_decisions()
        judged = evidence.is_judged
        found = estimate_outcomes(evidence.judged, None if decisions is None else decisions[judged])
        if len(evidence.fed_back):
            fed_back = replace(evidence.judged, probabilities=evidence.fed_back[judged])
            found[FED_BACK] = estimate_outcomes(fed_back, None)["average_precision"]
        return found

    def held_out_decisions(self) -> Ints | None:
        """Each fold's, under a rule chosen without it. None if the costs were not kept."""
        evidence, outcomes, rule = self.evidence, self.evidence.outcomes, self.rule
        if isinstance(rule, RowCosts):
            places = {-1: -1} | {column: at for at, column in enumerate(evidence.cost_columns)}
            if not set(rule.columns) <= set(places):
                return None
            narrow = replace(rule, columns=np.array([places[column] for column in rule.columns]))
            return narrow.decide(outcomes.probabilities, evidence.cost_values)
        decisions = np.empty(len(outcomes.y), dtype=np.int64)
        for number in np.unique(evidence.fold):
            inside = evidence.fold == number
            known = informing(evidence.fold, number, evidence.is_forward)
            rule, _ = self._rule_for(self.goal, evidence.as_the_fold_scores(number).take(known))
            decisions[inside] = rule.decide(outcomes.probabilities[inside], evidence.cost_values)
        return decisions

    def check(self) -> None:
        self.extras.check(self.schema)
        super().check()
        n_classes, n_columns = len(self.classes), len(self.n_categories)
        shaped = self.class_odds.shape == (n_classes,)
        shaped &= self.typical.shape == (N_TYPICAL, n_columns) and self.medians.shape == (
            n_columns,
        )
        sound = (np.isfinite(self.class_odds) & (self.class_odds > 0)).all()
        require(shaped and sound, "its calibration is misshapen")
        self.evidence.check(n_classes)
        self.goal.check()
        self.rule.check(n_classes, n_columns)

    def _rule_for(self, goal: Goal, outcomes: Outcomes) -> tuple[Rule, str]:
        if goal.kind not in COST_GOALS:
            return choose_rule(goal, outcomes)
        return cost_rule(goal, self.schema, len(self.classes), self.positive, self.medians), ""


def shift(probabilities: Floats, class_odds: Floats) -> Floats:
    if (class_odds == 1).all():
        return probabilities
    shifted = probabilities * class_odds
    return shifted / shifted.sum(axis=1, keepdims=True)

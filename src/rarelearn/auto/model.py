"""A fitted RareClassifier as plain data: calibrated scorers, their evidence, and a rule."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.auto.deciding import Decider
from rarelearn.auto.evidence import Evidence
from rarelearn.auto.goals import Goal, parse_goal
from rarelearn.auto.money import MONEY_NAMES, estimate_money
from rarelearn.auto.rules import Rule, Threshold
from rarelearn.auto.watch import Watch
from rarelearn.features.history.events import Events
from rarelearn.features.history.history import History
from rarelearn.methods.model import Model
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import known_codes_among
from rarelearn.validation.intervals import Estimate, estimate_alerts, estimate_outcomes

FED_BACK = "average_precision_with_feedback"


@dataclass(frozen=True)
class CalibratedModel(Model):
    # Multiplies each class's probability, to move from the training prevalence to the real one.
    class_odds: Floats
    evidence: Evidence
    # Of each column, gaps left out. One stands in for a gap in a column of costs.
    medians: Floats
    watch: Watch
    goal: Goal
    rule: Rule
    # Of the held-out rows, under that rule; -1 if their costs were not kept.
    alert_share: float
    # A blend is smoother than its members, and dearer to score.
    n_starts = 2

    @property
    def threshold(self) -> float | None:
        return self.rule.cutoff if isinstance(self.rule, Threshold) else None

    def probabilities(self, X: Matrix, n_threads: int) -> Floats:
        return shift(super().probabilities(X, n_threads), self.class_odds)

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        return self.rule.decide(probabilities, X)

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

    def with_goal(self, goal: Any) -> tuple["CalibratedModel", str]:
        """The model that serves this goal, and how it falls short of it, if it does."""
        decider = self._decider(parse_goal(goal))
        rule, shortfall = decider.final_rule()
        return replace(
            self, goal=decider.goal, rule=rule, alert_share=decider.alert_share(rule)
        ), shortfall

    def estimates(self) -> dict[str, Estimate]:
        evidence, decisions = self.evidence, self.held_out_decisions()
        judged, prices = evidence.is_judged, self.held_out_prices()
        found = estimate_outcomes(evidence.judged, None if decisions is None else decisions[judged])
        if len(evidence.fed_back):
            fed_back = replace(evidence.judged, probabilities=evidence.fed_back[judged])
            found[FED_BACK] = estimate_outcomes(fed_back, None)["average_precision"]
        if decisions is not None:
            found["alert_rate"] = estimate_alerts(evidence.judged, decisions[judged])
        if decisions is not None and prices is not None:
            found |= estimate_money(evidence.judged, prices[judged], decisions[judged])
        return found

    def promised(self) -> dict[str, Estimate]:
        """The figures that do not depend on how many rows there are."""
        return {name: found for name, found in self.estimates().items() if name not in MONEY_NAMES}

    def held_out_decisions(self) -> Ints | None:
        """Each fold's, under a rule chosen without it. None if the costs were not kept."""
        return self._decider(self.goal).held_out_decisions()

    def prices(self, y: Ints, X: Matrix) -> Floats | None:
        """Rows by classes: what each decision costs for rows of these classes, if the goal says."""
        return self._decider(self.goal).prices(y, X)

    def held_out_prices(self) -> Floats | None:
        return self._decider(self.goal).prices(self.evidence.outcomes.y, None)

    def check(self) -> None:
        super().check()
        n_classes, n_columns = len(self.classes), len(self.n_categories)
        shaped = self.class_odds.shape == (n_classes,) and self.medians.shape == (n_columns,)
        sound = (np.isfinite(self.class_odds) & (self.class_odds > 0)).all()
        require(shaped and sound, "its calibration is misshapen")
        self.evidence.check(n_classes)
        self.watch.check(len(self.schema.columns), n_columns)
        self.goal.check()
        self.rule.check(n_classes, n_columns)

    def _decider(self, goal: Goal) -> Decider:
        return Decider(goal, self.evidence, self.schema, self.medians)


def shift(probabilities: Floats, class_odds: Floats) -> Floats:
    if (class_odds == 1).all():
        return probabilities
    shifted = probabilities * class_odds
    return shifted / shifted.sum(axis=1, keepdims=True)

"""One goal on the held-out rows: its rule, within any capacity, and each fold's decisions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarelearn.auto.capacity import meet_capacity
from rarelearn.auto.cutoffs import choose_rule, cost_rule, row_costs
from rarelearn.auto.evidence import Evidence, informing
from rarelearn.auto.goals import COST_GOALS, Goal
from rarelearn.auto.rules import RowCosts, Rule, Threshold
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError
from rarelearn.tables.schema import Schema
from rarelearn.validation.scores import Outcomes


@dataclass(frozen=True)
class Decider:
    goal: Goal
    evidence: Evidence
    schema: Schema
    # Fills the gaps of a cost column.
    medians: Floats

    def final_rule(self) -> tuple[Rule, str]:
        """Also how it falls short of the goal, or "" if it does not."""
        return self._rule(self.evidence.as_the_model_scores(), self.evidence.is_current)

    def alert_share(self, rule: Rule) -> float:
        """-1 if the costs were not kept."""
        outcomes, rows = self.evidence.as_the_model_scores(), self.evidence.is_current
        if not self._can_decide:
            return -1.0
        flagged = self._decide(rule, outcomes, rows) == outcomes.positive
        return float(np.average(flagged, weights=outcomes.weight[rows]))

    def held_out_decisions(self) -> Ints | None:
        evidence = self.evidence
        if not self._can_decide:
            return None
        decisions = np.empty(len(evidence.fold), dtype=np.int64)
        for number in np.unique(evidence.fold):
            known = informing(evidence.fold, number, evidence.is_forward)
            inside = evidence.fold == number
            rule, _ = self._rule(evidence.as_the_fold_scores(number), known)
            decisions[inside] = self._decide(rule, evidence.outcomes, inside)
        return decisions

    def prices(self, y: Ints, X: Matrix | None) -> Floats | None:
        """Rows by classes: what each decision costs. With no `X`, of the held-out rows."""
        if self.goal.kind == "matrix":
            return self.goal.matrix[y]
        if self._costs is None or (X is None and not self._can_decide):
            return None
        costs = self._costs if X is not None else self._on_kept_columns(self._costs)
        miss, false_alarm, review = costs.of_rows(self.evidence.cost_values if X is None else X)
        is_positive, n_classes = y == costs.positive, self.evidence.outcomes.n_classes
        prices = np.tile((miss * is_positive)[:, None], n_classes)
        prices[:, costs.positive] = np.where(is_positive, review, false_alarm)
        return prices

    @cached_property
    def _costs(self) -> RowCosts | None:
        if self.goal.kind != "costs":
            return None
        return row_costs(self.goal, self.schema, self.evidence.outcomes.positive, self.medians)

    @property
    def _can_decide(self) -> bool:
        return self._costs is None or set(self._costs.columns) <= {-1, *self.evidence.cost_columns}

    def _on_kept_columns(self, costs: RowCosts) -> RowCosts:
        places = {-1: -1} | {column: at for at, column in enumerate(self.evidence.cost_columns)}
        return replace(costs, columns=np.array([places[column] for column in costs.columns]))

    def _decide(self, rule: Rule, outcomes: Outcomes, rows: Bools) -> Ints:
        rule = self._on_kept_columns(rule) if isinstance(rule, RowCosts) else rule
        return rule.decide(outcomes.probabilities[rows], self.evidence.cost_values[rows])

    def _rule(self, outcomes: Outcomes, rows: Bools) -> tuple[Rule, str]:
        goal, outcomes = self.goal, outcomes.take(rows)
        if goal.kind in COST_GOALS:
            classes = outcomes.n_classes, outcomes.positive
            rule, shortfall = cost_rule(goal, self.schema, *classes, self.medians), ""
        else:
            rule, shortfall = choose_rule(goal, outcomes)
        if not goal.capacity.limit:
            return rule, shortfall
        scores = outcomes.probabilities[:, outcomes.positive]
        arrivals = self.evidence.arrivals.take(rows)
        if isinstance(rule, Threshold):
            bar, shortfall = meet_capacity(goal.capacity, scores, outcomes.weight, arrivals)
            return (replace(rule, cutoff=bar), shortfall) if bar > rule.cutoff else (rule, "")
        if not (isinstance(rule, RowCosts) and self._can_decide):
            raise InputError(
                "A limit on alerts needs the costs of the held-out rows, and this model kept none "
                "from that column. Fit it with this goal."
            )
        gains = self._on_kept_columns(rule).gains(scores, self.evidence.cost_values[rows])
        bar, shortfall = meet_capacity(goal.capacity, gains, outcomes.weight, arrivals)
        return (replace(rule, bar=bar), shortfall) if bar > 0 else (rule, "")

"""From a goal and held-out outcomes to a rule.

F-scores and G-mean are maximised in expectation under the calibrated probabilities, which moves
far less with a few rare rows than their labels do. Floors are promises, so they rest on the labels.
"""

import numpy as np

from rarelearn.auto.goals import Goal
from rarelearn.auto.rules import Payoff, RowCosts, Rule, Threshold
from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import column_positions
from rarelearn.tables.schema import Schema
from rarelearn.validation.intervals import wilson
from rarelearn.validation.metrics import Ranking, ratio
from rarelearn.validation.scores import Outcomes

# A floor is met at one-sided 95% confidence.
_RISK = 0.05
# A precision at 98%, as its cut-off is searched for. Set by the suite `honesty`.
_Z = 2.05


class UnreachableGoalWarning(UserWarning):
    """The held-out rows cannot vouch for a floor, or tied scores leave a budget unused."""


def choose_rule(goal: Goal, outcomes: Outcomes) -> tuple[Rule, str]:
    """The rule, and how it falls short of a floor, or "" if it does not."""
    positive = outcomes.positive
    if goal.kind in ("recall", "precision"):
        meet = _meet_recall if goal.kind == "recall" else _meet_precision
        cutoff, shortfall = meet(goal.level, outcomes)
        return Threshold(positive, cutoff), shortfall
    if goal.kind in ("threshold", "alerts"):  # Alerts have only their capacity to meet.
        return Threshold(positive, goal.level), ""
    if outcomes.n_classes == 2 or goal.capacity.limit:
        return Threshold(positive, _best_cutoff(goal, outcomes, positive)), ""
    labels = range(outcomes.n_classes)
    if goal.kind == "gmean":
        bars = np.average(outcomes.probabilities, axis=0, weights=outcomes.weight)
    else:
        bars = np.array([_best_cutoff(goal, outcomes, label) for label in labels])
    return Payoff(np.diag(1 / bars.clip(1e-12))), ""


def cost_rule(goal: Goal, schema: Schema, n_classes: int, positive: int, usual: Floats) -> Rule:
    """Costs need no outcomes, only true probabilities. `usual` fills the gaps of a cost column."""
    if goal.kind == "matrix":
        matrix = goal.matrix
        require(
            len(matrix) == n_classes,
            f"The cost matrix needs a row for each of {n_classes} classes.",
        )
        if n_classes > 2:
            return Payoff(-matrix)
        regrets = matrix[[0, 1], [1, 0]] - matrix.diagonal()
        require(
            (regrets > 0).all(), "In a cost matrix, a wrong answer must cost more than a right one."
        )
        return Threshold(positive, float(regrets[1 - positive] / regrets.sum()))
    costs = row_costs(goal, schema, positive, usual)
    miss, false_alarm, review = costs.amounts.tolist()
    if costs.columns.max() < 0:
        return Threshold(positive, false_alarm / (miss - review + false_alarm))
    return costs


def row_costs(goal: Goal, schema: Schema, positive: int, usual: Floats) -> RowCosts:
    columns, amounts = [], []
    for cost in goal.costs:
        column = column_positions(cost, schema.names, "goal").pop() if isinstance(cost, str) else -1
        is_number = column < 0 or schema.columns[column].kind in ("number", "time")
        require(is_number, f"The cost column {cost!r} must hold numbers.")
        columns.append(column)
        amounts.append(float(cost) if column < 0 else float(usual[column]))
    return RowCosts(positive, np.array(columns), np.array(amounts))


def _best_cutoff(goal: Goal, outcomes: Outcomes, label: int) -> float:
    """Where flagging one more row stops paying, from the metric's slope at its expected best."""
    chances = outcomes.probabilities[:, label]
    expected = Ranking.of(chances, chances, outcomes.weight).confusions()
    if goal.kind == "f":  # Lipton, Elkan and Naryanaswamy 2014.
        return float(expected.f_score(goal.level).max() / (1 + goal.level**2))
    best = expected.g_mean().argmax()
    caught, cleared = expected.caught[best], expected.cleared[best]
    return float(caught / (caught + cleared)) if cleared > 0 else float(chances.mean())


def _meet_recall(floor: float, outcomes: Outcomes) -> tuple[float, str]:
    from scipy.special import betaincinv

    is_positive = outcomes.y == outcomes.positive
    ranking, count = outcomes.ranking(outcomes.positive), outcomes.effective_count(is_positive)
    at_positives = ranking.positives > 0
    cutoffs, recalls = ranking.scores[at_positives], ranking.confusions().recall()[at_positives]
    # Clopper and Pearson's bound, which is exact for a cut-off placed on a positive row.
    caught = recalls.clip(max=1) * count
    assured = betaincinv(caught, count - caught + 1, _RISK)
    if (assured >= floor).any():
        return float(cutoffs[(assured >= floor).argmax()]), ""
    needed = f"about {np.log(_RISK) / np.log(floor):.0f}" if floor < 1 else "endlessly many"
    return float(cutoffs.min(initial=1) / 2), (
        f"A recall of {floor:g} cannot be promised: that takes {needed} held-out positive rows, "
        f"and there are {count:.0f}. The cut-off is set below all of them."
    )


def _meet_precision(floor: float, outcomes: Outcomes) -> tuple[float, str]:
    label = outcomes.positive
    ranking, is_positive = outcomes.ranking(label), outcomes.y == label
    found = ranking.confusions()
    # Each row carries its unit's weight in its class, so that these sums are Kish's.
    keys = 2 * outcomes.units + is_positive
    carried = outcomes.weight * np.bincount(keys, outcomes.weight)[keys]
    squares = Ranking.of(is_positive, outcomes.probabilities[:, label], carried).confusions()
    flagged, precision = found.caught + found.false_alarms, found.precision()
    # What one independent flagged row weighs, as it bears on the precision.
    of_true = ratio(squares.caught, found.caught)
    of_false = ratio(squares.false_alarms, found.false_alarms)
    of_false = np.where(of_false > 0, of_false, of_false[(of_false > 0).argmax()] or of_true)
    count = ratio(flagged, of_true * (1 - precision) + of_false * precision)
    # The best of many cut-offs may be a lucky streak. So a promise rests on the lesser of
    # what the labels show and what the probabilities expect.
    expected = ratio((ranking.scores * (ranking.positives + ranking.negatives)).cumsum(), flagged)
    half_row = ratio(0.5, count)
    assured = wilson((np.minimum(precision, expected) - half_row).clip(0), count, _Z)[0]
    if (assured >= floor).any():
        bound = wilson((precision - half_row).clip(0), count, _Z)[0]
        return float(ranking.scores[np.flatnonzero(bound >= floor)[-1]]), ""
    return float(ranking.scores[assured.argmax()]), (
        f"A precision of {floor:g} cannot be promised: the most that the held-out rows vouch for "
        f"is {assured.max():.2f}. The cut-off is set there."
    )

"""Reading `goal=`."""

import re
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal

import numpy as np

from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.errors import InputError, check_number, require

GOAL_FORMS = (
    "f1, f2, gmean, recall>=0.9, precision>=0.5, alerts<=1%, alerts<=100/day, threshold=0.3, "
    "cost:fn=10,fp=1,tp=1 (each may name a column), a cost matrix such as cost:0,1;10,0, or "
    "costs or an F-score with a limit, as in f1,alerts<=100/day"
)
COST_GOALS = ("matrix", "costs")
_NUMBER = r"(\d+\.?\d*(?:e-?\d+)?|\.\d+)"
_SHARE = re.compile(rf"(recall>=|precision>=|threshold=){_NUMBER}(%?)")
_ALERTS = re.compile(
    rf"(?i)(?:^|[,;&+]|\band\b|\bunder\b) *alerts *(?:<=|≤) *{_NUMBER} *"
    rf"(?:(%)|(?:/|per\b) *{_NUMBER}? *([a-z]*))? *(?=$|[,;&+]|and\b)"
)
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400}
_SECONDS |= {"month": 2_629_746, "year": 31_556_952}
_SECONDS |= {unit[0]: _SECONDS[unit] for unit in ("hour", "day", "week")} | {"min": 60}


@dataclass(frozen=True)
class Capacity:
    """A share of the rows; or, with a period, a count. A limit of 0 is none."""

    limit: float = 0.0
    period: float = 0.0
    # Whether the period was given as a day or the like, and not in the units of the time.
    in_seconds: bool = False


@dataclass(frozen=True)
class Goal:
    kind: Literal["f", "gmean", "recall", "precision", "alerts", "threshold", "matrix", "costs"]
    level: float = 0.0
    # True class by predicted class.
    matrix: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    # Of a miss, a false alarm and a true alert: a number or a column's name.
    costs: tuple[float | str, ...] = ()
    capacity: Capacity = Capacity()

    @property
    def is_one_sided(self) -> bool:
        """Whether it means something else altogether if another class is the positive one."""
        is_even = self.kind in ("gmean", "matrix") or (self.kind, self.level) == ("f", 1.0)
        return not is_even or self.capacity.limit > 0

    def check(self) -> None:
        is_share = self.kind in ("recall", "precision", "threshold")
        sound = 0 < self.level <= 1 if is_share else self.level >= 0
        sound &= self.capacity.limit >= 0 and self.capacity.period >= 0
        require(sound and len(self.costs) == 3 * (self.kind == "costs"), "its goal is misshapen")


def parse_goal(goal: Any) -> Goal:
    if isinstance(goal, dict) and "alerts" in goal:
        costs = _cost_goal({key: value for key, value in goal.items() if key != "alerts"})
        return replace(costs, capacity=parse_goal(f"alerts<={goal['alerts']}").capacity)
    if not (isinstance(goal, str) and (match := _ALERTS.search(goal))):
        return _parse_aim(goal)
    rest = re.sub(r"^[ ,;&+]*(and\b)?", "", goal[: match.start()] + goal[match.end() :])
    aim = _parse_aim(rest) if rest.strip() else Goal("alerts")
    require(
        aim.kind in ("alerts", "f", "costs"),
        f"goal={goal!r} is not valid; only costs and F-scores take a limit on alerts.",
    )
    return replace(aim, capacity=_capacity(goal, *match.groups()))


def _capacity(
    goal: str, limit: str, percent: str | None, count: str | None, unit: str | None
) -> Capacity:
    if unit is None:
        share = float(limit) / (100 if percent else 1)
        require(0 < share <= 1, f"goal={goal!r} is not valid; use a share such as 1%, or 100/day.")
        return Capacity(share)
    seconds = _SECONDS.get(unit.lower().removesuffix("s"), 0) if unit else bool(count)
    capacity = Capacity(float(limit), float(count or 1) * seconds, bool(unit))
    require(
        0 < capacity.limit < 1e15 and 0 < capacity.period < 1e25,
        f"goal={goal!r} is not valid; use a count for a period, as in 100/day or 40/8hours.",
    )
    return capacity


def _parse_aim(goal: Any) -> Goal:
    if isinstance(goal, list | tuple | np.ndarray):
        return _matrix_goal(goal)
    if isinstance(goal, dict):
        return _cost_goal(goal)
    text = goal if isinstance(goal, str) else ""
    compact = text.lower().replace(" ", "").replace("≥", ">=").replace("≤", "<=")
    if compact in ("gmean", "g-mean", "g_mean"):
        return Goal("gmean")
    if match := re.fullmatch(rf"f(?:beta=)?{_NUMBER}", compact):
        check_number("the goal's beta", float(match[1]), 0, 1000, exclusive=True)
        return Goal("f", float(match[1]))
    if match := _SHARE.fullmatch(compact):
        kind: Any = match[1].rstrip("<>=")
        level = float(match[2]) / (100 if match[3] else 1)
        require(0 < level <= 1, f"goal={goal!r} is not valid; use a share such as 0.9 or 90%.")
        return Goal(kind, level)
    if compact.startswith(("cost:", "costs:")):
        terms = text.split(":", 1)[1]
        if "=" not in terms:
            return _matrix_goal([row.split(",") for row in terms.split(";")])
        pairs = (term.partition("=") for term in terms.split(","))
        return _cost_goal({key.strip().lower(): value.strip() for key, _, value in pairs})
    raise InputError(f"goal={goal!r} is not valid; use {GOAL_FORMS}.")


def _matrix_goal(rows: Any) -> Goal:
    problem = "A cost matrix must be square and finite: a row per true class, in sorted order."
    try:
        matrix = np.array(rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    require(
        matrix.ndim == 2 and len(matrix) == matrix.shape[1] and np.isfinite(matrix).all(), problem
    )
    return Goal("matrix", matrix=matrix)


def _cost_goal(terms: dict[str, Any]) -> Goal:
    require(
        set(terms) - {"tp"} == {"fn", "fp"},
        "Costs need fn (a miss) and fp (a false alarm), and may have tp (a true alert), as in "
        "cost:fn=amount,fp=5,tp=5.",
    )
    costs: list[float | str] = []
    for key in ("fn", "fp", "tp"):
        cost = terms.get(key, 0)
        if isinstance(cost, Real) or re.fullmatch(f"-?{_NUMBER}", str(cost)):
            cost = float(cost)
            check_number(f"the cost {key}", cost, 0, exclusive=key != "tp")
        costs.append(cost)
    miss, _, review = costs
    require(
        isinstance(miss, str) or isinstance(review, str) or miss > review,
        "A miss (fn) must cost more than a true alert (tp), or no alert would ever pay.",
    )
    return Goal("costs", costs=tuple(costs))

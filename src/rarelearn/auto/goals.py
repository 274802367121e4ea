"""Reading `goal=`."""

import re
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np

from rarelearn.runtime.arrays import Floats
from rarelearn.runtime.errors import InputError, check_number, require

GOAL_FORMS = (
    "f1, f2, gmean, recall>=0.9, precision>=0.5, alerts<=1%, threshold=0.3, cost:fn=10,fp=1 "
    "(either may name a column) or a cost matrix such as cost:0,1;10,0"
)
_NUMBER = r"(\d+\.?\d*(?:e-?\d+)?|\.\d+)"
_SHARE = re.compile(rf"(recall>=|precision>=|alerts<=|threshold=){_NUMBER}(%?)")


@dataclass(frozen=True)
class Goal:
    kind: Literal["f", "gmean", "recall", "precision", "alerts", "threshold", "matrix", "costs"]
    level: float = 0.0
    # True class by predicted class.
    matrix: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    # Of a miss and of a false alarm: a number or a column's name.
    costs: tuple[float | str, ...] = ()

    @property
    def is_one_sided(self) -> bool:
        """Whether it means something else altogether if another class is the positive one."""
        return self.kind not in ("gmean", "matrix") and (self.kind, self.level) != ("f", 1.0)

    def check(self) -> None:
        is_share = self.kind in ("recall", "precision", "alerts", "threshold")
        sound = 0 < self.level <= 1 if is_share else self.level >= 0
        require(sound and len(self.costs) == 2 * (self.kind == "costs"), "its goal is misshapen")


def parse_goal(goal: Any) -> Goal:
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
        set(terms) == {"fn", "fp"},
        "Costs need fn (a miss) and fp (a false alarm), as in cost:fn=amount,fp=5.",
    )
    costs: list[float | str] = []
    for key in ("fn", "fp"):
        cost = terms[key]
        if isinstance(cost, Real) or re.fullmatch(f"-?{_NUMBER}", str(cost)):
            cost = float(cost)
            check_number(f"the cost {key}", cost, 0, exclusive=True)
        costs.append(cost)
    return Goal("costs", costs=tuple(costs))

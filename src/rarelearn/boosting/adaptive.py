"""The one adaptive-boosting loop. A rule gives its start, its draws and its costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints
from rarelearn.runtime.kernels import vector_kernel
from rarelearn.runtime.threads import checkpoint

_MIN_ERROR = 1e-6


@dataclass(frozen=True)
class Pick:
    """Which of the common rows a round trains on."""

    # From the common rows' boosting weights and a count, to positions among them.
    choose: Callable[[Floats, int, np.random.Generator], Ints]
    # A draw that followed weights has used them up, so its rows then count equally.
    follows_weights: bool = False
    is_random: bool = True


@dataclass(frozen=True)
class Rule:
    # Whether each class starts with half of the weight.
    balanced: bool = True
    # None trains on all the rows.
    first: Pick | None = None
    later: Pick | None = None
    # Per row, for AdaCost's β. None leaves β at 1.
    cost: Floats | None = None


class Learner(Protocol):
    def train(self, rows: Ints | None, weights: Floats) -> Bools:
        """Fit one more weak model on some rows, or all, and say which of all rows it flags."""


def draw_by(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Without replacement: the first to finish an exponential race."""
    with np.errstate(divide="ignore", over="ignore"):
        return smallest(rng.standard_exponential(len(chances), dtype=np.float32) / chances, count)


def smallest(keys: Array, count: int) -> Ints:
    """Positions of the `count` smallest keys; ties go to the earlier."""
    bar = np.partition(keys, count - 1)[count - 1]
    below = np.flatnonzero(keys < bar)
    return np.concatenate([below, np.flatnonzero(keys == bar)[: count - len(below)]])


UNIFORM = Pick(lambda weights, count, rng: rng.choice(len(weights), count, replace=False))
BY_WEIGHT = Pick(draw_by, follows_weights=True)
HEAVIEST = Pick(lambda weights, count, rng: smallest(-weights, count), is_random=False)


def boost(
    learner: Learner, y: Bools, weight: Floats, rule: Rule, n_rounds: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each round's weight α, which is 0 if it was no better than chance, and its error."""
    rare, common = np.flatnonzero(y), np.flatnonzero(~y)
    spread = weight / np.bincount(y, weight)[y.astype(int)] if rule.balanced else weight.copy()
    spread /= spread.sum()
    alphas, errors = [], []
    for number in range(n_rounds):
        checkpoint()
        pick = rule.later if number else rule.first
        rows, weights = _subset(pick, spread, rare, common, rng) if pick else (None, spread)
        is_wrong = learner.train(rows, weights) != y
        error = max(_MIN_ERROR, _sum_where(is_wrong, spread))
        is_useful = error < 0.5 - 1e-9
        alphas.append(0.5 * math.log((1 - error) / error) if is_useful else 0.0)
        errors.append(error)
        if is_useful:
            # exp(−α·y·h·β), where β is 1, or with costs ½ − ½·y·h·cost.
            step = alphas[-1] if rule.cost is None else alphas[-1] / 2
            if rule.cost is not None:
                spread *= np.exp(rule.cost * step, dtype=np.float32)
            _reweigh(is_wrong, spread, math.exp(2 * step))
        elif pick is None or not pick.is_random:
            break
    return np.array(alphas), np.array(errors)


def _subset(
    pick: Pick, spread: Floats, rare: Ints, common: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """All the rare rows and as many common ones, which carry their whole class's weight."""
    of_common = spread.take(common)
    chosen = np.sort(pick.choose(of_common, min(len(rare), len(common)), rng))
    shares = np.ones(len(chosen)) if pick.follows_weights else of_common[chosen] + 1e-300
    weights = shares * (of_common.sum() / shares.sum())
    return np.concatenate([rare, common[chosen]]), np.concatenate([spread[rare], weights])


@vector_kernel
def _sum_where(chosen: Bools, values: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        total += values[row] * chosen[row]
    return total


@vector_kernel
def _reweigh(is_wrong: Bools, spread: Floats, factor: float) -> None:
    """The wrong rows gain by `factor`, and all still add up to 1."""
    total = 0.0
    for row in range(len(spread)):
        spread[row] *= factor if is_wrong[row] else 1.0
        total += spread[row]
    for row in range(len(spread)):
        spread[row] *= 1 / total

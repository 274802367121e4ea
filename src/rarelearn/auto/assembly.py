"""From fitted members and their held-out scores to one calibrated model."""

from dataclasses import dataclass, replace

import numpy as np

from rarelearn.auto.blend import Blend, Mix, fit_mix
from rarelearn.auto.explain import typical_values
from rarelearn.auto.folds import HeldOut
from rarelearn.auto.model import CalibratedModel, Evidence, shift
from rarelearn.auto.rules import Threshold
from rarelearn.methods.model import Model, task_labels, to_probabilities
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints
from rarelearn.runtime.threads import thread_map
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset, Scorer
from rarelearn.validation.metrics import Ranking
from rarelearn.validation.scores import Outcomes


@dataclass(frozen=True)
class Target:
    """What the classes are, and which of them the user is looking for."""

    classes: Array
    positive: int
    # The positive class's share in use, if it differs from the training table's.
    prevalence: float | None


def assemble(
    schema: Schema,
    target: Target,
    data: Dataset,
    scorers: list[list[Scorer]],
    is_rare: Bools,
    held: HeldOut,
    cost_columns: Ints,
) -> tuple[CalibratedModel, Floats, Floats]:
    """The model, still without its goal; and each member's weight and AP, averaged over tasks."""
    y, weight = data.y[held.rows], held.counts * data.weights()[held.rows]
    weight *= held.counts.sum() / weight.sum()
    labels = task_labels(len(target.classes))
    sides = [(y == label) == rare for label, rare in zip(labels, is_rare, strict=True)]
    pairs = list(zip(held.scores, sides, strict=True))
    n_threads = data.n_threads if len(y) > 5000 else 1
    mixes = thread_map(lambda pair: fit_mix(*pair, weight), pairs, n_threads)
    plain = Model(schema, target.classes, tuple(map(_blend, scorers, mixes)), is_rare)

    class_odds = _class_odds(target, y, weight)
    logits = plain.orient([_cross_fitted(*pair, weight, held.fold, n_threads) for pair in pairs])
    groups = held.rows if data.splitter.groups is None else data.splitter.groups[held.rows]
    outcomes = Outcomes(
        y.astype(np.int64),
        shift(to_probabilities(logits), class_odds),
        weight * class_odds[y],
        np.unique(groups, return_inverse=True)[1],
        target.positive,
    )
    costs = data.X[np.ix_(held.rows, cost_columns)].astype(np.float64)
    model = CalibratedModel(
        **vars(plain),
        class_odds=class_odds,
        evidence=Evidence(outcomes, held.fold, cost_columns, costs),
        typical=typical_values(data.X, held.rows, held.counts, data.rng(9)),
        rule=Threshold(target.positive, 0.5),
    )
    precisions = [
        [Ranking.of(side, member, weight).average_precision() for member in scores]
        for scores, side in pairs
    ]
    shares = [mix.weights / mix.weights.sum() for mix in mixes]
    return model, np.mean(shares, axis=0), np.mean(precisions, axis=0)


def _blend(members: list[Scorer], mix: Mix) -> Blend:
    used = np.flatnonzero(mix.weights)
    return Blend(tuple(members[at] for at in used), replace(mix, weights=mix.weights[used]))


def _cross_fitted(scores: Floats, y: Bools, weight: Floats, fold: Ints, n_threads: int) -> Floats:
    """Each fold's scores, blended and calibrated on the other folds."""
    logits = np.empty(len(y))

    def fill(number: int) -> None:
        inside = fold == number
        mix = fit_mix(scores[:, ~inside], y[~inside], weight[~inside])
        logits[inside] = mix.apply(scores[:, inside])

    thread_map(fill, np.unique(fold), n_threads)
    return logits


def _class_odds(target: Target, y: Ints, weight: Floats) -> Floats:
    odds = np.ones(len(target.classes))
    if target.prevalence is not None:
        share = np.average(y == target.positive, weights=weight)
        odds[target.positive] = target.prevalence / (1 - target.prevalence) * (1 - share) / share
    return odds

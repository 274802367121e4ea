"""From fitted members and their held-out scores to one calibrated model."""

from dataclasses import dataclass, replace

import numpy as np

from rarelearn.auto.blend import Blend, Mix, fit_mix
from rarelearn.auto.capacity import Arrivals
from rarelearn.auto.evidence import Evidence, informing, tied_rows
from rarelearn.auto.folds import Fitted
from rarelearn.auto.goals import Goal
from rarelearn.auto.model import CalibratedModel, shift
from rarelearn.auto.rules import Threshold
from rarelearn.auto.watch import Watch
from rarelearn.explaining.usual import Usual
from rarelearn.features.derivation import Derivation
from rarelearn.geometry.sampling import at_most
from rarelearn.methods.model import Model, task_labels, to_probabilities
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix
from rarelearn.runtime.threads import thread_map
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset, Scorer
from rarelearn.validation.metrics import Ranking
from rarelearn.validation.scores import Outcomes

_MEDIAN_ROWS, _MEDIAN_CELLS = 2000, 1 << 19


@dataclass(frozen=True)
class Target:
    """What the classes are, and which of them the user is looking for."""

    classes: Array
    positive: int
    # The positive class's share in use, if it differs from the training table's.
    prevalence: float | None


def assemble(
    schema: Schema, target: Target, data: Dataset, fitted: Fitted, cost_columns: Ints
) -> tuple[CalibratedModel, Floats, Floats]:
    """The model, still without its goal; and each member's weight and AP, averaged over tasks."""
    held, is_rare, X = fitted.held, fitted.is_rare, fitted.features.data.X
    y, weight = data.y[held.rows], held.counts * data.weights()[held.rows]
    weight *= held.counts.sum() / weight.sum()
    labels = task_labels(len(target.classes))
    sides = [(y == label) == rare for label, rare in zip(labels, is_rare, strict=True)]
    pairs = list(zip(held.scores, sides, strict=True))
    n_threads = data.n_threads if len(y) > 5000 else 1
    mixes = thread_map(lambda pair: fit_mix(*pair, weight, fitted.thrift), pairs, n_threads)
    extras, counts = fitted.features.extras, held.counts if fitted.is_sample else None
    rows = fitted.features.data
    plain = Model(
        schema,
        target.classes,
        tuple(map(_blend, fitted.features.derivations, fitted.scorers, mixes)),
        is_rare,
        target.positive,
        extras,
        Usual.of(rows, target.positive, extras.owners, counts),
    )
    class_odds = _class_odds(target, y, weight)
    crossed = [
        _cross_fitted(scores, fed_back, side, weight, fitted, n_threads)
        for scores, fed_back, side in zip(held.scores, held.fed_back, sides, strict=True)
    ]
    chances, fed_back = (
        shift(to_probabilities(plain.orient(logits)), class_odds)
        for logits in zip(*crossed, strict=True)
    )
    groups = held.rows if data.splitter.groups is None else data.splitter.groups[held.rows]
    outcomes = Outcomes(
        y.astype(np.int64),
        chances,
        weight * class_odds[y],
        np.unique(groups, return_inverse=True)[1],
        target.positive,
    )
    costs = X[np.ix_(held.rows, cost_columns)].astype(np.float64)
    tied = tied_rows(held.scores.sum(axis=(0, 1)), held.fold, held.counts)
    of_tied = (
        plain.probabilities(X[held.rows[tied]], n_threads)
        if len(tied)
        else np.zeros((0, len(class_odds)))
    )
    model = CalibratedModel(
        **vars(plain),
        class_odds=class_odds,
        evidence=Evidence(
            outcomes,
            held.fold,
            cost_columns,
            costs,
            fitted.is_forward,
            tied,
            shift(of_tied, class_odds),
            fed_back if extras.history.uses_labels else fed_back[:0],
            _arrivals(data, fitted, class_odds[y] / class_odds[target.positive]),
        ),
        watch=Watch.none(),
        alert_share=-1.0,
        medians=_medians(X, cost_columns, data.rng("medians")),
        goal=Goal("threshold", 0.5),
        rule=Threshold(target.positive, 0.5),
    )
    watch = Watch.of(fitted.features, counts, schema, _importances(model, rows))
    model = replace(model, watch=watch)
    precisions = [
        [Ranking.of(side, member, weight).average_precision() for member in scores]
        for scores, side in pairs
    ]
    shares = [mix.weights / mix.weights.sum() for mix in mixes]
    return model, np.mean(shares, axis=0), np.mean(precisions, axis=0)


def _importances(model: Model, data: Dataset) -> Floats:
    """On rows drawn evenly from both sides."""
    explainer, rng = model.explainer(data.n_threads), data.rng("probes")
    sides = (np.flatnonzero((data.y == model.positive) == side) for side in (True, False))
    probes = np.concatenate([rng.choice(side, explainer.n_probes // 2) for side in sides])
    return explainer.importances(data.X[probes])


def _medians(X: Matrix, exact: Ints, rng: np.random.Generator) -> Floats:
    """Of each column's values, or 0 if it has none. From a sample, but for the columns `exact`."""

    def middle(values: Matrix) -> Floats:
        ranked, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
        places = np.array([(counts - 1) // 2, counts // 2])
        return np.nan_to_num(np.take_along_axis(ranked, places, 0).mean(axis=0, dtype=np.float64))

    found = middle(X[at_most(len(X), max(_MEDIAN_ROWS, _MEDIAN_CELLS // X.shape[1]), rng)])
    found[exact] = middle(X[:, exact])
    return found


def _arrivals(data: Dataset, fitted: Fitted, scales: Floats) -> Arrivals:
    """`scales` undoes any downsampling of the common rows."""
    if data.splitter.time is None:
        return Arrivals(np.zeros(0), np.zeros(0), False)
    times, counts = data.splitter.time[fitted.held.rows], fitted.held.counts * scales
    # Only a user's own folds score rows that have no time.
    counts, times = counts * ~np.isnan(times), np.nan_to_num(times, nan=np.nanmin(times))
    return Arrivals(times, counts / fitted.tested_share, data.splitter.in_seconds)


def _blend(derivation: Derivation, members: list[Scorer], mix: Mix) -> Blend:
    used = np.flatnonzero(mix.weights)
    return Blend(
        derivation, tuple(members[at] for at in used), replace(mix, weights=mix.weights[used])
    )


def _cross_fitted(
    scores: Floats, fed_back: Floats, y: Bools, weight: Floats, fitted: Fitted, n_threads: int
) -> Floats:
    """Each fold's scores, blended and calibrated on the other folds, or on the earlier ones.

    The second row has those with labels fed back.
    """
    logits, fold = np.empty((2, len(y))), fitted.held.fold

    def fill(number: int) -> None:
        inside, known = fold == number, informing(fold, number, fitted.is_forward)
        # A lone fold has nothing to be calibrated on, so it keeps the members' mean.
        known &= fold.max() > fold.min()
        mix = fit_mix(scores[:, known], y[known], weight[known], fitted.thrift)
        logits[:, inside] = mix.apply(scores[:, inside]), mix.apply(fed_back[:, inside])

    thread_map(fill, np.unique(fold), n_threads)
    return logits


def _class_odds(target: Target, y: Ints, weight: Floats) -> Floats:
    odds = np.ones(len(target.classes))
    if target.prevalence is not None:
        share = np.average(y == target.positive, weights=weight)
        odds[target.positive] = target.prevalence / (1 - target.prevalence) * (1 - share) / share
    return odds

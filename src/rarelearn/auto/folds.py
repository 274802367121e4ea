"""Fitting the members on each fold, for their out-of-fold scores, and on all the rows, to keep."""

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.auto.blend import Thrift
from rarelearn.auto.members import Members, as_it_can_follow
from rarelearn.features.stage import FittedStage, Stage
from rarelearn.geometry.sampling import keep_hardest
from rarelearn.methods.foreign import ForeignMember
from rarelearn.methods.model import split_into_tasks
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.progress import announce
from rarelearn.runtime.threads import thread_map
from rarelearn.task import Dataset, Scorer, Task
from rarelearn.validation.splitter import Fold

# Of a class's held-out rows, this many of the hardest are kept, and as many again by chance.
KEPT_PER_CLASS = 15_000


@dataclass(frozen=True)
class HeldOut:
    """Scored rows, fold after fold."""

    rows: Ints
    fold: Ints
    # How many rows each stands for, since the easy ones of a large class are thinned.
    counts: Floats
    # By task, member and row.
    scores: Floats
    # The same, had each label been fed back as soon as it was due.
    fed_back: Floats


@dataclass(frozen=True)
class Fitted:
    """What the folds produced."""

    names: list[str]
    features: FittedStage
    # Fitted on all the rows, by task and member.
    scorers: list[list[Scorer]]
    # Per task, whether its class is the rare side.
    is_rare: Bools
    held: HeldOut
    # Whether each fold is later than the one before.
    is_forward: bool
    # Of the rows in the tested stretch of time. Beside groups, only some are.
    tested_share: float = 1.0
    # Whether the rows are just the held-out ones, thinned.
    is_sample: bool = False
    thrift: Thrift = field(default_factory=Thrift)


def fit_members(
    members: Members, stage: Stage, data: Dataset, n_classes: int, folds: list[Fold]
) -> Fitted:
    tasks, is_rare = split_into_tasks(data, n_classes)
    n_steps, steps = (len(folds) + 1) * len(tasks) * len(members), itertools.count(1)
    # With few folds or a large table, threads serve better inside the members.
    threads_each = max(1, data.n_threads // (len(folds) + 1))

    def fit_all(rows: Ints | None, seed: int) -> tuple[FittedStage, list[list[Scorer]]]:
        part = replace(data if rows is None else data.take(rows), seed=seed, n_threads=threads_each)
        sides = [task.y if rows is None else task.y[rows] for task in tasks]
        features = (stage if rows is None else stage.take(rows)).fit(part.favouring_recent(), sides)
        fitted: list[list[Scorer]] = [[] for _ in tasks]
        for number, (scorers, y) in enumerate(zip(fitted, sides, strict=True)):
            own = features.task(number, y)
            for member in members.values():
                if isinstance(member, ForeignMember):  # A pipeline may choose columns by name.
                    sources = features.extras.columns(stage.schema, range(len(tasks)))
                    member = ForeignMember(
                        member.estimator, features.derivations[number].columns(sources)
                    )
                scorers.append(member.fit_task(as_it_can_follow(member, own)).scorer)
                announce("Fitting", next(steps), n_steps)
        return features, fitted

    def test_fold(number: int) -> HeldOut:
        train, test = folds[number]
        features, scorers = fit_all(train, data.seed + 1 + number)
        tested, extras = stage.take(test), features.extras

        def matrices(rows: Ints | slice, labelled: Ints) -> list[Matrix]:
            X = tested.take(rows).read(data.X[test[rows]], extras, labelled, threads_each)
            return [derivation.transform(X, threads_each) for derivation in features.derivations]

        part, limit = replace(data, n_threads=threads_each), KEPT_PER_CLASS // len(folds)
        kept, counts, scores = _score_fold(
            scorers, matrices(slice(None), train), tasks, part, test, number, limit
        )
        fed_back = scores
        if extras.history.uses_labels:
            pairs = zip(scorers, matrices(kept, np.arange(len(data.y))), strict=True)
            fed_back = np.array([[one.score(X, threads_each) for one in own] for own, X in pairs])
        return HeldOut(test[kept], np.full(len(kept), number), counts, scores, fed_back)

    announce("Fitting", 0, n_steps)
    jobs: list[Callable[[], Any]] = [partial(fit_all, None, data.seed)]
    jobs += [partial(test_fold, number) for number in range(len(folds))]
    (features, final), *scored = thread_map(operator.call, jobs, data.n_threads)
    fields = zip(*(vars(part).values() for part in scored), strict=True)
    held = HeldOut(*(np.concatenate(arrays, axis=-1) for arrays in fields))
    # The user's own folds may look forward too, as TimeSeriesSplit's do.
    is_forward = data.splitter.time is not None or all(
        train.max() < test.min() for train, test in folds
    )
    times, share = data.splitter.time, 1.0
    if times is not None:
        share = held.counts.sum() / np.count_nonzero(times >= np.nanmin(times[held.rows]))
    return Fitted(list(members), features, final, is_rare, held, is_forward, share)


def _score_fold(
    scorers: list[list[Scorer]],
    matrices: list[Matrix],
    tasks: list[Task],
    data: Dataset,
    test: Ints,
    number: int,
    limit: int,
) -> tuple[Ints, Floats, Floats]:
    """The first member scores every row and picks those that the others need to.

    Gives those rows' places in `test`, how many rows each stands for, and their scores.
    """
    firsts = [
        members[0].score(X, data.n_threads) for members, X in zip(scorers, matrices, strict=True)
    ]
    errors = [
        np.where(task.y[test], -first, first) for task, first in zip(tasks, firsts, strict=True)
    ]
    kept, counts = keep_hardest(
        data.y[test], np.max(errors, axis=0), limit, data.rng("kept rows", number)
    )
    of_kept = (X[kept] for X in matrices)
    scores = [
        [first[kept], *(member.score(X, data.n_threads) for member in members[1:])]
        for first, members, X in zip(firsts, scorers, of_kept, strict=True)
    ]
    return kept, counts, np.array(scores)

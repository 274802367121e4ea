"""RareClassifier's fit on Dask: the booster alone, and one reserved part in place of folds.

The Plan and the derived columns come from the excerpt, by the same steps as in memory.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.auto.cluster_history import TrainingHistory
from rarelearn.auto.folds import KEPT_PER_CLASS, Fitted, HeldOut
from rarelearn.auto.staging import wants_history
from rarelearn.cluster.partitions import Reader, Reserved
from rarelearn.cluster.table import ClusterTable
from rarelearn.cluster.training import ClusterTraining
from rarelearn.features.derivation import Derivation
from rarelearn.features.history.proposing import propose_history
from rarelearn.features.history.timeline import Timeline
from rarelearn.features.stage import FittedStage, Stage
from rarelearn.methods.model import orient, task_labels, to_probabilities
from rarelearn.methods.rareboost import RareBoostClassifier
from rarelearn.planning.planner import Planned
from rarelearn.planning.training import Training
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.task import Dataset, Scorer
from rarelearn.validation.splitter import GROUP_TURNS, Fold, Splitter

_RESERVED_SHARE = 0.15
_CROSS_FITTING_FOLDS = 5
_TOO_FEW = (
    "A class has too few rows to both learn from and test on Dask. Fit in memory, on a sample."
)


class ClusterFit:
    def __init__(self, table: ClusterTable, training: Training, planned: Planned) -> None:
        self.table, self.planned, self.data = table, planned, planned.data
        self.follow = partial(
            table.dealing, training, planned.data, planned.plan.time_column, planned.tied
        )
        self.dealing = self.follow(_RESERVED_SHARE)
        dealt = table.deal(self.dealing)
        self.fold: Fold = np.flatnonzero(dealt.trains), np.flatnonzero(dealt.reserved)
        for rows in self.fold:
            require(len(np.unique(self.data.y[rows])) == len(planned.classes), _TOO_FEW)

    def run(self, stage: Stage, entities: Any) -> tuple[Dataset, Fitted]:
        """Also the reserved rows."""
        stage = self._with_timeline(stage, entities)
        features, reader = self._fit_stage(stage)
        history, booster = features.extras.history, RareBoostClassifier(n_jobs=self.data.n_threads)
        asking = TrainingHistory(history, self.dealing, reader, self.planned.positive)
        of_excerpt, past = None, []
        if stage.timeline and history.measures:
            of_excerpt = stage.timeline.training_values(history.measures, stage.rows, 1)
            past = asking.everywhere(self.table)
        X, _ = reader.read(self.table.rows, self.table.places, of_excerpt)
        wide = replace(
            self.data, X=X, n_categories=features.data.n_categories, monotone=features.data.monotone
        )
        rows = ClusterTraining(self.table, self.dealing, reader, wide, features.derivations, past)
        fits, is_rare = booster.fit_cluster(rows)
        score = partial(_scores, [fit.scorer for fit in fits], features.derivations)
        reserved = rows.reserved(partial(_wrongness, score, is_rare), KEPT_PER_CLASS)
        require(np.bincount(reserved.y, minlength=len(reader.classes)).all(), _TOO_FEW)
        data, held = self._held_out(reserved, wide, score, asking)
        if self.dealing.clock:  # The latest rows are the last that a model should go without.
            rows = ClusterTraining(
                self.table, self.follow(), reader, wide, features.derivations, past
            )
            fits, _ = booster.fit_cluster(rows)
        extras = features.extras
        if history.measures:
            latest = np.nanquantile(self.data.X[:, history.time], 0.98)
            extras = replace(extras, history=asking.remembering(self.table, latest))
        features = FittedStage(extras, data, features.derivations)
        scorers, is_forward = [[fit.scorer] for fit in fits], bool(self.dealing.clock)
        share = 1 / GROUP_TURNS if self.dealing.tied else 1.0
        return data, Fitted(
            ["rareboost"], features, scorers, is_rare, held, is_forward, share, True
        )

    def _with_timeline(self, stage: Stage, entities: Any) -> Stage:
        if stage.pilot is None or not wants_history(entities):
            return stage
        history = propose_history(stage.schema, self.planned, [self.fold], entities is not None)
        if not history.measures:
            return stage
        reader = Reader(stage.schema, self.planned.classes)
        asking = TrainingHistory(history, self.dealing, reader, self.planned.positive)
        values = asking.at(self.table, self.table.places)
        return replace(stage, timeline=Timeline.given(history, entities is not None, values))

    def _fit_stage(self, stage: Stage) -> tuple[FittedStage, Reader]:
        train, classes = self.fold[0], self.planned.classes
        sizes, data = np.bincount(self.data.y, self.table.counts), self.data.take(train)
        sides = [
            (data.y == label) == (2 * sizes[label] <= sizes.sum())
            for label in task_labels(len(classes))
        ]
        features = stage.take(train).fit(data.favouring_recent(), sides)
        first, extras = len(stage.schema.columns), features.extras
        wording = features.data.X[:, first : first + sum(text.width for text in extras.texts)]
        return features, Reader(
            stage.schema, classes, extras, self.table.places[train], wording.copy()
        )

    def _held_out(
        self,
        reserved: Reserved,
        wide: Dataset,
        score: Callable[[Matrix], Floats],
        asking: TrainingHistory,
    ) -> tuple[Dataset, HeldOut]:
        scores = fed_back = score(reserved.X)
        if asking.history.uses_labels:
            X = reserved.X.copy()
            fresh = replace(asking, fed_back=True).at(self.table, reserved.places)
            X[:, -fresh.shape[1] :] = fresh
            fed_back = score(X)
        groups = np.unique(reserved.units, return_inverse=True)[1] if self.dealing.tied else None
        splitter = Splitter(time=reserved.times) if self.dealing.clock else Splitter(groups)
        fold = np.zeros(len(reserved.y), dtype=np.int64)
        # Rows in no fold, as the earliest are, make the first.
        for number, (_, test) in enumerate(
            splitter.folds(reserved.y, _CROSS_FITTING_FOLDS, wide.seed), 1
        ):
            fold[test] = number
        data = replace(
            wide,
            X=reserved.X,
            y=reserved.y,
            weight=reserved.weight,
            splitter=replace(wide.splitter, groups=groups, time=splitter.time),
        )
        return data, HeldOut(np.arange(len(fold)), fold, reserved.counts, scores, fed_back)


def _scores(scorers: Sequence[Scorer], derivations: Sequence[Derivation], X: Matrix) -> Floats:
    """By task, member and row."""
    pairs = zip(scorers, derivations, strict=True)
    return np.array([[scorer.score(derivation.transform(X, 1), 1)] for scorer, derivation in pairs])


def _wrongness(score: Callable[[Matrix], Floats], is_rare: Bools, X: Matrix, y: Ints) -> Floats:
    chances = to_probabilities(orient(list(score(X)[:, 0]), is_rare))
    return 1 - chances[np.arange(len(y)), y]

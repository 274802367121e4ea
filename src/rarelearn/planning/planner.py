"""From a table and the user's controls to the rows, columns and folds to use."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.planning.classes import choose_positive, stray_classes
from rarelearn.planning.copies import equal_sets, find_copies
from rarelearn.planning.drift import half_life, turns_along
from rarelearn.planning.entities import COMMON_SHARE, find_entities
from rarelearn.planning.ids import find_ids
from rarelearn.planning.leaks import find_leaks
from rarelearn.planning.plan import Finding, Plan, Topic
from rarelearn.planning.roles import encode_groups
from rarelearn.planning.sample import Sample
from rarelearn.planning.synthetic import find_filling, find_synthetic
from rarelearn.planning.timing import find_clocks
from rarelearn.planning.training import Training
from rarelearn.runtime.arrays import Array, Bools, Ints
from rarelearn.runtime.errors import count_rows
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset
from rarelearn.validation.splitter import Splitter

# Forward folds score only the newer rows, so they need more rare ones than shuffled folds do.
_FEWEST_RARE_IN_TIME, _FEWEST_TESTED, _FEWEST_RARE_GROUPS = 20, 5, 4
_RETURNING_SHARE = 0.1
_TO_KEEP = "To keep them, pass precautions=False or --plain-folds."


@dataclass(frozen=True)
class Controls:
    precautions: bool = True
    pos_label: Any = None
    # Columns that stay whatever they look like.
    protected: Collection[int] = ()
    # Whether the user has chosen the folds, so that groups and time are not looked for.
    has_folds: bool = False
    # What makes it matter which of two even classes is the positive one, if anything does.
    needs_positive: str = ""
    # Whether free text will be read, and so is not an id.
    reads_text: bool = True
    # Whether the history of an entity that is found will be looked at.
    seeks_history: bool = True
    # A transformer gives back every row, and a cluster's are not all here.
    keeps_rows: bool = False


@dataclass(frozen=True)
class Planned:
    plan: Plan
    schema: Schema
    classes: Array
    positive: int
    data: Dataset
    # Where its rows were in the table.
    rows: Ints
    # Of each class, in the table that they stand for.
    sizes: Ints
    # Columns of the schema that are read for their history, and are no features.
    names_only: list[int]
    # The table's columns that rows share if they are related, where the Plan found that they are.
    tied: list[int]
    # By name, the ROC AUC of each column that all but gives the label away.
    leaks: dict[str, float]

    @property
    def time(self) -> int | None:
        """The schema's column that the folds follow, if they follow one."""
        names = self.schema.names
        return names.index(self.plan.time_column) if self.plan.time_column in names else None


def make_plan(training: Training, controls: Controls) -> Planned:
    planner = _Planner(training, controls)
    if not controls.keeps_rows:
        planner.drop_stray_labels()
    planner.leave_out_ids()
    if controls.precautions and controls.keeps_rows:
        planner.note_copies()
    elif controls.precautions:
        filling = planner.rows[find_filling(planner.sample)]
        planner.drop_copies()
        planner.drop_synthetic()
        planner.drop_filling(filling)
    planner.choose_positive()
    if controls.precautions and not controls.has_folds:
        planner.follow_time()
        planner.tie_relatives()
    if controls.precautions:
        planner.follow_drift()
    planner.name_leaks()
    return planner.result()


class _Planner:
    def __init__(self, training: Training, controls: Controls) -> None:
        self.controls, self.schema, self.names = controls, training.schema, training.schema.names
        self.data, self.classes, self.named = training.data, training.classes, dict(training.named)
        self.rows, self.positive = np.arange(len(self.data.y)), 0
        self.everything = list(range(len(self.names)))
        self.features = training.features
        self.totals, self.names_only = training.sizes, set(training.entities)
        self.tied: list[int] = []
        self.leaks: dict[str, float] = {}
        self.findings: list[Finding] = []
        self.ids: dict[int, Finding] = {}
        # The columns in which rows of all classes are equal beyond chance, if they are.
        self.copied: list[int] = []
        self._keep(self.data.weights() > 0)
        self.n_weighted = len(self.rows)

    def drop_stray_labels(self) -> None:
        """Among three or more real classes a stray stays one, as it changes nothing for them."""
        is_stray = stray_classes(self.classes, self.sample.sizes, self.controls.pos_label)
        if not is_stray.any() or (~is_stray).sum() > 2:
            return
        count = self.sample.sizes[is_stray].sum()
        verb = "has" if count == 1 else "have"
        evidence = f"Only {count_rows(count)} {verb} the label {self._labels(is_stray)}."
        action = "Left out as stray. If it is a class, name it as pos_label or --positive."
        self._note("labels", "", evidence, action)
        warnings.warn(f"{evidence} {action}", stacklevel=5)
        kept, codes = ~is_stray[self.data.y], np.cumsum(~is_stray) - 1
        self.classes, self.data = self.classes[~is_stray], replace(self.data, y=codes[self.data.y])
        self._keep(kept)

    def leave_out_ids(self) -> None:
        self.ids = find_ids(self.sample, self.everything, self.controls.reads_text)
        self.findings += [finding for at, finding in self.ids.items() if self._leave_out(at)]

    def drop_copies(self) -> None:
        copies = find_copies(self.sample, self.features)
        if copies and copies.inflated:
            evidence = (
                f"{copies.repeated:.0%} of the distinct rows of {self._labels(copies.inflated)} "
                f"repeat, where chance explains {copies.by_chance:.0%}, as after oversampling."
            )
            action = f"Dropped {copies.is_extra.sum():,} copied rows. {_TO_KEEP}"
            self._note("copies", "", evidence, action)
            self._keep(~copies.is_extra)
            self.note_copies()
        elif copies:
            self.copied = copies.columns

    def note_copies(self) -> None:
        copies = find_copies(self.sample, self.features)
        self.copied = copies.columns if copies else []

    def drop_synthetic(self) -> None:
        if (is_made := find_synthetic(self.sample, self.features)).any():
            evidence = (
                f"{is_made.sum():,} rows of {self._labels(np.unique(self.data.y[is_made]))} lie on "
                "lines between two others of their class, as SMOTE and its relatives make them."
            )
            self._note("synthetic", "", evidence, f"Dropped those rows. {_TO_KEEP}")
            self._keep(~is_made)
            self.drop_copies()  # Among so many made rows, those of the real ones did not show.

    def drop_filling(self, filling: Ints) -> None:
        is_left = np.isin(self.rows, filling)
        if is_left.sum() > len(filling) / 20:
            evidence = f"The last {len(filling):,} rows, all of one class, even out the classes."
            self._note("synthetic", "", evidence, f"Dropped those rows. {_TO_KEEP}")
            self._keep(~is_left)

    def choose_positive(self) -> None:
        wishes = self.controls.pos_label, self.controls.needs_positive
        self.positive, guess = choose_positive(self.classes, self.sample.sizes, *wishes)
        self.findings += guess

    def follow_time(self) -> None:
        if self.data.splitter.time is not None:
            return
        for clock in find_clocks(self.sample, self.everything, set(self.ids)):
            name, time = self.names[clock.at], self.data.X[:, clock.at].astype(np.float64)
            if clock.is_doubtful and self._names_entities(clock.at):
                continue
            if self._can_look_forward(time):
                self.named["time"] = name
                self._split_by(time=time, in_seconds=self.sample.kind(clock.at) == "date")
                self._note("time", name, f"{name!r} {clock.evidence}.", "Took it as the time.")
                return
            if clock.at not in self.ids:
                action = "Too few rare rows lie along it to test in time order, so drift is missed."
                self._note("time", name, f"{name!r} {clock.evidence}.", action)

    def follow_drift(self) -> None:
        """Else the final model, which sees the most old rows, would be worse than any fold's."""
        time = self.data.splitter.time
        others = [at for at in self.features if self.names[at] != self.named.get("time")]
        if time is not None and turns_along(self.sample, time, others):
            self._split_by(half_life=half_life(self.sample, time))
            evidence = "What makes a row rare turns with time."
            self._note("drift", "", evidence, "Recent rows were given more weight.")

    def tie_relatives(self) -> None:
        """Forward folds already imitate use, so beside a time only those who never return count."""
        splitter, X = self.data.splitter, self.data.X
        if splitter.groups is not None:
            return
        candidates = [at for at in self.everything if at not in self.ids]
        for entity in find_entities(self.sample, candidates, self.features, self.positive):
            name, values = self.names[entity.at], X[:, entity.at]
            if splitter.time is not None and _returns(values, splitter.time):
                continue
            if self._tie(np.unique(values, return_inverse=True)[1], np.isnan(values)):
                self.named["groups"], self.tied = name, [entity.at]
                evidence = (
                    f"Rows that share {name!r} are related: beyond chance, their labels agree "
                    f"{entity.agreement:.0%}, and other columns {max(0, entity.likeness):.0%}."
                )
                has_past = self.controls.seeks_history and "time" in self.named
                leaves = entity.is_name and self._leave_out(entity.at, has_past)
                self._note("groups", name, evidence, "Left the column out." if leaves else "")
                return
        if self.copied and splitter.time is None:
            sets = equal_sets(X, self.copied, np.arange(len(X)))
            if self._tie(sets, np.zeros(len(X), dtype=bool)):
                self.tied = self.copied
                evidence = f"{len(X) - sets.max() - 1:,} rows repeat others, beyond chance."
                self._note("copies", "", evidence, "Kept them, and took equal rows as related.")

    def name_leaks(self) -> None:
        areas = find_leaks(self.sample, self._own_features, self.positive)
        self.leaks = {self.names[at]: area for at, area in areas.items()}
        for name, area in self.leaks.items():
            evidence = f"{name!r} alone all but gives the label away (ROC AUC {area:.3f})."
            action = "Kept it. If it is only known afterwards, pass it to ignore."
            self._note("leak", name, evidence, action)

    def result(self) -> Planned:
        if not self.controls.has_folds:
            self._note("folds", "", "", _describe(self.data.splitter))
        schema = self.schema.using(self.features)
        own = set(self._own_features)
        plan = Plan(
            tuple(self.findings),
            tuple(self.names[at] for at in self.everything if at not in own),
            self.named.get("groups", ""),
            self.named.get("time", ""),
            self.n_weighted - len(self.rows),
        )
        return Planned(
            plan,
            schema,
            self.classes,
            self.positive,
            self.data.select(self.features),
            self.rows,
            self.sample.sizes,
            [self.features.index(at) for at in sorted(self.names_only)],
            self.tied,
            self.leaks,
        )

    @property
    def _own_features(self) -> list[int]:
        return [at for at in self.features if at not in self.names_only]

    def _names_entities(self, at: int) -> bool:
        others = [other for other in self.features if other != at]
        is_entity = find_entities(self.sample, [at], self.features, self.positive)
        return bool(is_entity) and not turns_along(self.sample, self.data.X[:, at], others)

    def _can_look_forward(self, time: Array) -> bool:
        is_rare = self.data.y == self.positive
        folds = Splitter(self.data.splitter.groups, time).folds(self.data.y, 5, 0)
        counts = [np.bincount(is_rare[test], minlength=2) for _, test in folds[1:]]
        if len(counts) < 2 or is_rare.sum() < _FEWEST_RARE_IN_TIME:
            return False
        return bool(np.sum(counts, axis=0).min() >= _FEWEST_TESTED)

    def _tie(self, keys: Ints, is_alone: Bools) -> bool:
        is_alone = is_alone | (np.bincount(keys)[keys] > max(COMMON_SHARE * len(keys), 20))
        keys = np.where(is_alone, keys.max() + 1 + np.arange(len(keys)), keys)
        if len(np.unique(keys[self.data.y == self.positive])) < _FEWEST_RARE_GROUPS:
            return False
        self._split_by(groups=encode_groups(keys, len(keys)))
        return True

    def _split_by(self, **given: Any) -> None:
        self.data = replace(self.data, splitter=replace(self.data.splitter, **given))

    def _leave_out(self, at: int, is_still_read: bool = False) -> bool:
        is_protected = at in self.controls.protected or self.names[at] == self.named.get("time")
        if is_protected or at not in self._own_features or len(self._own_features) < 2:
            return False
        if is_still_read:
            self.names_only.add(at)
        else:
            self.features.remove(at)
        return True

    def _keep(self, kept: Bools) -> None:
        if not kept.all():
            self.rows, self.data = self.rows[kept], self.data.take(np.flatnonzero(kept))
        self.sample = Sample(
            self.schema, self.data.X, self.data.y, self.data.n_threads, self.totals
        )

    def _note(self, topic: Topic, column: str, evidence: str, action: str) -> None:
        self.findings.append(Finding(topic, column, evidence, action))

    def _labels(self, positions: Any) -> str:
        return " and ".join(map(repr, self.classes[positions].tolist()))


def _returns(values: Array, time: Array) -> bool:
    is_late = time > np.nanquantile(time, 0.7)
    return bool(np.isin(values[is_late], values[~is_late]).mean() > _RETURNING_SHARE)


def _describe(splitter: Splitter) -> str:
    if splitter.time is None and splitter.groups is None:
        return "The folds were shuffled, with each class spread evenly."
    if splitter.time is None:
        return "Related rows were tested together, so the figures are for groups never seen."
    others = "" if splitter.groups is None else ", and of other groups"
    return f"Each fold was tested on later rows than it trained on{others}."

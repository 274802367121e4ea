"""What `rarelearn fit` does about a table's hazards, and how it says so."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from rarelearn.evaluation.hazards import Inspection
from rarelearn.runtime.arrays import Array, Bools
from rarelearn.tables.labels import encode_groups
from rarelearn.validation.splitter import Splitter

# Forward folds score only the newer rows, so they need more rare ones than shuffled folds do.
_LEAST_RARE_ROWS_SCORED = 10


@dataclass
class Precautions:
    columns: list[int]
    rows: Bools
    # Per row of the whole table.
    groups: Array | None = None
    time: Array | None = None
    notes: list[str] = field(default_factory=list)


def take_precautions(
    seen: Inspection, protected: Collection[str], plain_folds: bool, given: Splitter
) -> Precautions:
    """`protected` columns stay whatever they look like, and what is `given` is not looked for."""
    names = seen.schema.names
    columns = seen.without_ids(protected)
    ids = sorted(set(seen.id_columns) - set(columns))
    plan = Precautions(columns, np.ones(len(seen.y), dtype=bool), given.groups, given.time)
    plan.notes += [f"Left out {names[at]!r}: it looks like an id." for at in ids]
    if not plain_folds:
        _handle_copies(seen, plan, finds_groups=given.groups is None, protected=protected)
        if given.time is None:
            _handle_time(seen, plan)
    plan.notes += [
        f"{names[at]!r} alone all but gives the label away (ROC AUC {area:.3f}). If it is "
        "only known afterwards, pass it to --ignore."
        for at, area in seen.leaks(plan.columns).items()
    ]
    return plan


def _handle_copies(
    seen: Inspection, plan: Precautions, finds_groups: bool, protected: Collection[str]
) -> None:
    copies = seen.copies(plan.columns)
    if copies.inflate_rare:
        plan.rows = ~copies.is_repeat
        plan.notes.append(
            f"Dropped {copies.is_repeat.sum():,} copied rows: the rare class seems to have been "
            "oversampled. Pass --plain-folds to keep them."
        )
    if not finds_groups:
        return
    unique = (
        Inspection(seen.schema, seen.X[plan.rows], seen.y[plan.rows])
        if copies.inflate_rare
        else seen
    )
    at = unique.group_column(plan.columns)
    groups = None if at is None else encode_groups(seen.X[:, at], len(seen.y))
    if at is not None and _can_split(seen, plan, Splitter(groups, plan.time)):
        plan.groups, name = groups, seen.schema.names[at]
        leaves = seen.is_label(at) and name not in protected and len(plan.columns) > 1
        plan.columns = [column for column in plan.columns if column != at or not leaves]
        plan.notes.append(
            f"Rows that share {name!r} are related, so they were tested together"
            + (" and the column was left out." if leaves else ".")
        )
    elif copies.beyond_chance and not copies.inflate_rare:
        plan.groups = copies.sets
        plan.notes.append(
            f"{copies.is_repeat.sum():,} rows repeat others, so equal rows were tested together."
        )


def _handle_time(seen: Inspection, plan: Precautions) -> None:
    at = seen.time_column(plan.columns)
    if at is None:
        return
    name = seen.schema.names[at]
    if _can_split(seen, plan, Splitter(plan.groups, seen.X[:, at])):
        plan.time = seen.X[:, at]
        plan.notes.append(
            f"{name!r} orders the rows in time, so each fold was tested on later rows than it saw."
        )
    else:
        plan.notes.append(
            f"{name!r} looks like a time, but too few rare rows are left to test in time order. "
            "If the table drifts, the figures flatter."
        )


def _can_split(seen: Inspection, plan: Precautions, splitter: Splitter) -> bool:
    y = seen.y[plan.rows]
    folds = splitter.take(plan.rows).folds(y, 5, 0)
    needed = _LEAST_RARE_ROWS_SCORED if splitter.time is not None else 2
    # Related rows that span all the times can leave forward folds next to nothing to train on.
    learns = len(folds) > 1 and y[folds[-1][0]].sum() >= 0.3 * y.sum()
    return bool(learns) and sum(int(y[test].sum()) for _, test in folds) >= needed

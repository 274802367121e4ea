"""RareClassifier's `cv` and `gap`, turned into folds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rarelearn.geometry.sampling import positions_in
from rarelearn.planning.planner import Planned
from rarelearn.runtime.arrays import Ints
from rarelearn.runtime.errors import check_integer, check_number, count_rows, require
from rarelearn.tables.values import duration_as_seconds
from rarelearn.task import Dataset
from rarelearn.validation.splitter import Fold

# With this many rows in every class, three folds calibrate as well as five.
_AMPLE_ROWS = 10_000


def gap_in_time_units(gap: Any) -> float:
    gap = duration_as_seconds(gap)
    check_number("gap", gap, 0)
    return float(gap)


def with_time_order(cv: Any, gap: Any, data: Dataset) -> Dataset:
    splitter = replace(data.splitter, gap=gap_in_time_units(gap))
    if isinstance(cv, str) and cv == "time" and splitter.time is None:
        splitter = replace(splitter, time=np.arange(len(data.y), dtype=float))
    return replace(data, splitter=splitter)


def is_own_folds(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def choose_folds(cv: Any, whole: Dataset, planned: Planned) -> list[Fold]:
    """Folds of the planned rows. `whole` has all the rows, which the user's own folds count."""
    data, classes, splitter = planned.data, planned.classes, planned.data.splitter
    given = _given_folds(cv, whole, planned.rows) if is_own_folds(cv) else None
    cv = None if isinstance(cv, str) and cv == "time" else cv
    counts = np.bincount(data.y)
    if given is None:
        n_folds = (3 if counts.min() >= _AMPLE_ROWS else 5) if cv is None else cv
        check_integer("cv", n_folds, 2)
        folds = data.splitter.folds(data.y, n_folds, data.seed)
    else:
        folds = [
            (train, test) for train, test in given if len(np.unique(data.y[train])) == len(classes)
        ]
    scored = np.concatenate([[], *(data.y[test] for _, test in folds)])
    rarest, count = counts.argmin(), int(counts.min())
    structured = splitter.groups is not None or splitter.time is not None or given is not None
    remedy = " in these folds. Its rows must span several groups or times."
    require(
        len(np.unique(scored)) > 1,
        f"Class {classes.tolist()[rarest]!r} has {count_rows(count)}, too few to both "
        f"learn from and test on{remedy if structured else '. Add more.'}",
    )
    return folds


def _given_folds(cv: Any, data: Dataset, kept: Ints) -> list[Fold]:
    """A scikit-learn splitter's folds, or a list of them, renumbered past the dropped rows."""
    groups = () if data.splitter.groups is None else (data.splitter.groups,)
    folds = cv.split(data.X, data.y, *groups) if hasattr(cv, "split") else cv
    places = positions_in(kept, len(data.y))
    renumbered = [(places[train], places[test]) for train, test in folds]
    require(
        not any(np.isin(test[test >= 0], train).any() for train, test in renumbered),
        "cv has a fold that is scored on rows it trains on. Keep the two apart.",
    )
    return [(train[train >= 0], test[test >= 0]) for train, test in renumbered if (test >= 0).any()]

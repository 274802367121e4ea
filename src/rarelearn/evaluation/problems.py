"""The tables of a comparison, each with its folds."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from rarelearn.auto.validating import choose_folds, is_own_folds, with_time_order
from rarelearn.planning.plan import Plan
from rarelearn.planning.planner import Controls, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import read_training
from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Table, as_table, column_positions
from rarelearn.tables.files.cells import ReadOptions
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import Files, table_name
from rarelearn.tables.files.typed import typed_frame
from rarelearn.tables.labels import match_label
from rarelearn.tables.schema import Encoded
from rarelearn.validation.splitter import Fold, Splitter

_KEEL_TRAINING_FILE = re.compile(r"(.+)-\d+(?:dobscv)?-(\d+)tra")


@dataclass(frozen=True)
class Problem:
    X: Any
    classes: Array
    y: Ints
    positive: int
    weight: Floats | None
    splitter: Splitter
    # All numbers and no gaps, so any classifier takes it as it is.
    is_plain: bool
    n_cells: int
    fingerprint: str
    plan: Plan
    # Where its rows were in the table.
    rows: Ints
    # Its columns whose numbers are codes, and the user's own folds.
    codes: list[int]
    own_folds: list[Fold] | None


@dataclass(frozen=True)
class Design:
    """How tables are read and split."""

    # A count of folds, a splitter, or the folds themselves.
    cv: Any
    n_repeats: int
    seed: int
    gap: float
    pos_label: Any
    roles: Roles
    precautions: bool
    target: str | None
    ignore: Any
    categorical: Any
    options: ReadOptions


# A table's name, and its folds, each with the rows that it splits.
Folded = tuple[str, list[tuple[Problem, Fold]]]


def plan_tables(source: Any, y: Any, design: Design) -> Iterator[Folded]:
    if isinstance(source, str | PathLike):
        yield from _plan_files(Files.find(source, design.options), design)
        return
    for name, (X, labels) in (
        source.items() if isinstance(source, Mapping) else [("table", (source, y))]
    ):
        yield _split(str(name), _pose(X, labels, design), design)


def _plan_files(found: Files, design: Design) -> Iterator[Folded]:
    files = found.paths
    pairs: dict[str, list[list[Path]]] = defaultdict(list)
    for path in files:
        test = path.with_name("tst".join(path.name.rsplit("tra", 1)))
        if (match := _KEEL_TRAINING_FILE.fullmatch(table_name(path))) and test in files:
            pairs[match[1]].append([path, test])
    paired = {path for folds in pairs.values() for pair in folds for path in pair}
    singles = [path for path in files if path not in paired and table_name(path) not in pairs]
    names = [table_name(path) for path in singles]
    for path, name in zip(singles, names, strict=True):
        yield _split(
            name if names.count(name) == 1 else str(path), _read([path], found, design)[0], design
        )
    for name, folds in pairs.items():
        ready = []
        for pair in folds:
            problem, n_first = _read(pair, found, design)
            n_training = np.count_nonzero(problem.rows < n_first)
            ready.append((problem, (np.arange(n_training), np.arange(n_training, len(problem.y)))))
        yield name, ready


def _read(paths: list[Path], found: Files, design: Design) -> tuple[Problem, int]:
    """Also how many of its rows are the first file's."""
    listed = [design.categorical] if isinstance(design.categorical, str) else design.categorical
    options = replace(found.options, categorical=[*found.options.categorical, *(listed or ())])
    table = Labelled.of(replace(found, paths=paths, options=options).read(), design.target)
    cells = table.cells
    roles = replace(
        design.roles, **{role: table.name_of(name) for role, name in design.roles.named.items()}
    )
    ignore = cells.match_listed(design.ignore or ())
    read = table.encode({*ignore, roles.named.get("groups", table.y.name)}, 1)
    X = Encoded(typed_frame(read, cells, [*ignore, roles.groups]), read.schema, read.matrix)
    codes = [name for name in cells.match_listed(options.categorical) if name in X.names]
    problem = _pose(
        X, table.y, replace(design, roles=roles, ignore=ignore, categorical=codes), len(paths) > 1
    )
    return problem, int((cells.places["file"] == str(paths[0])).sum())


def _pose(X: Any, y: Any, design: Design, has_folds: bool = False) -> Problem:
    table = as_table(X)
    training = read_training(table, y, design.roles, design.categorical, design.ignore, 1)
    training = replace(training, data=with_time_order(design.cv, design.gap, training.data))
    pos_label = match_label(training.classes, design.pos_label)
    protected = column_positions(design.categorical, table.names, "categorical")
    planned = make_plan(
        training,
        Controls(design.precautions, pos_label, protected, has_folds or is_own_folds(design.cv)),
    )
    schema, data = planned.schema, planned.data
    require(not design.gap or data.splitter.time is not None, "gap needs a time order: pass time.")
    own_folds = choose_folds(design.cv, training.data, planned) if is_own_folds(design.cv) else None
    codes = [at for at, place in enumerate(schema.used_among(table.names)) if place in protected]
    table = table.select(schema.used_among(table.names)) if schema.unused else table
    table = Table(table.take(planned.rows)) if len(planned.rows) < table.shape[0] else table
    is_plain = schema.all_numbers and not np.isnan(data.X).any()
    known = data.y, planned.positive, data.weight, data.splitter
    fingerprint = joblib.hash((data.X, schema.columns, known))
    return Problem(
        table.native,
        planned.classes,
        *known,
        is_plain,
        data.X.size,
        fingerprint,
        planned.plan,
        planned.rows,
        codes,
        own_folds,
    )


def _split(name: str, problem: Problem, design: Design) -> Folded:
    repeats = range(design.n_repeats if problem.splitter.time is None else 1)
    drawn = (
        problem.splitter.folds(problem.y, design.cv, design.seed + repeat) for repeat in repeats
    )
    folds = [
        (problem, (train, test))
        for train, test in problem.own_folds or itertools.chain.from_iterable(drawn)
        if len(np.unique(problem.y[test])) > 1
    ]
    require(folds, f"{name} has too few rare rows, groups or times to split into folds.")
    return name, folds

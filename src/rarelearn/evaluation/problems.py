"""The tables of a comparison, each with its folds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Table, as_table
from rarelearn.tables.files.cells import ReadOptions
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import Files, table_name
from rarelearn.tables.files.typed import typed_frame
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.labels import (
    encode_groups,
    encode_labels,
    encode_time,
    encode_weights,
    match_label,
    positive_position,
)
from rarelearn.tables.schema import Encoded
from rarelearn.validation.splitter import Fold, Splitter

_ROLES = ("groups", "time", "weight")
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


@dataclass(frozen=True)
class Design:
    """How tables are read and split. `groups`, `time` and `weight` are values or column names."""

    n_folds: int
    n_repeats: int
    seed: int
    gap: float
    pos_label: Any
    groups: Any
    time: Any
    weight: Any
    target: str | None
    ignore: list[str]
    options: ReadOptions


# A table's name, and its folds, each with the rows that it splits.
Plan = tuple[str, list[tuple[Problem, Fold]]]


def plan_tables(source: Any, y: Any, design: Design) -> Iterator[Plan]:
    if isinstance(source, str | PathLike):
        yield from _plan_files(Files.find(source, design.options), design)
        return
    for name, (X, labels) in (
        source.items() if isinstance(source, Mapping) else [("table", (source, y))]
    ):
        yield _split(str(name), _pose(X, labels, design), design)


def _plan_files(found: Files, design: Design) -> Iterator[Plan]:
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
            problem, n_training = _read(pair, found, design)
            ready.append((problem, (np.arange(n_training), np.arange(n_training, len(problem.y)))))
        yield name, ready


def _read(paths: list[Path], found: Files, design: Design) -> tuple[Problem, int]:
    """Also how many of its rows are the first file's."""
    table = Labelled.of(replace(found, paths=paths).read(), design.target)
    named = {role: name for role in _ROLES if isinstance(name := getattr(design, role), str)}
    aside = [name for role, name in named.items() if role != "time"]
    read = table.features([*design.ignore, *aside], 1)
    frame = typed_frame(read, table.cells)
    given: dict[str, Any] = {
        role: (table.column if role == "groups" else table.numbers)(name)
        for role, name in named.items()
    }
    problem = _pose(Encoded(frame, read.schema, read.matrix), table.y, replace(design, **given))
    return problem, int((table.cells.places["file"] == str(paths[0])).sum())


def _pose(X: Any, y: Any, design: Design) -> Problem:
    table, given = as_table(X), {role: getattr(design, role) for role in _ROLES}
    for role, name in given.items():
        if isinstance(name, str):
            require(
                table.is_frame and name in table.names,
                f"The table has no column {name!r} for {role}.",
            )
            given[role] = table.data[name].to_native()
    if dropped := [name for name in (design.groups, design.weight) if isinstance(name, str)]:
        table = Table(table.data.drop(dropped).to_native())
    schema, matrix = fit_schema(table)
    n_rows = len(matrix)
    classes, codes = encode_labels(y, n_rows)
    pos_label = match_label(classes, design.pos_label)
    positive = positive_position(classes, np.bincount(codes), pos_label)
    splitter = Splitter(
        encode_groups(given["groups"], n_rows), encode_time(given["time"], n_rows), design.gap
    )
    weight = encode_weights(given["weight"], n_rows)
    is_plain = schema.all_numbers and not np.isnan(matrix).any()
    fingerprint = joblib.hash((matrix, schema.n_categories, codes, positive, weight, splitter))
    return Problem(
        table.native, classes, codes, positive, weight, splitter, is_plain, matrix.size, fingerprint
    )


def _split(name: str, problem: Problem, design: Design) -> Plan:
    n_repeats = design.n_repeats if problem.splitter.time is None else 1
    folds = [
        (problem, (train, test))
        for repeat in range(n_repeats)
        for train, test in problem.splitter.folds(problem.y, design.n_folds, design.seed + repeat)
        if len(np.unique(problem.y[test])) > 1
    ]
    require(folds, f"{name} has too few rare rows, groups or times to split into folds.")
    return name, folds

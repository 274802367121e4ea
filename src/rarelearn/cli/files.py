"""The commands' tables, in and out."""

import sys
from argparse import Namespace
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl

from rarelearn.cli.console import say
from rarelearn.report.writing import write_csv, write_table
from rarelearn.runtime.errors import count_rows, require
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.files.cells import ReadOptions
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import match_label, read_labels
from rarelearn.tables.schema import Encoded


def read_options(arguments: Namespace, **more: Any) -> ReadOptions:
    names = {field.name for field in fields(ReadOptions)} & vars(arguments).keys()
    return ReadOptions(**{name: getattr(arguments, name) for name in names}, **more)


def find_data(arguments: Namespace, **more: Any) -> Files:
    return Files.find(arguments.data, read_options(arguments, **more))


def count_threads(arguments: Namespace) -> int:
    """polars has counted the cores, which spares the import of joblib."""
    return pl.thread_pool_size() if arguments.jobs is None else thread_count(arguments.jobs)


def split_names(values: Sequence[str]) -> list[str]:
    return [name.strip().lower() for value in values for name in value.split(",") if name.strip()]


def read_labelled(files: Files, target: str | None, classes: Collection[Any] = ()) -> Labelled:
    table = Labelled.of(files.read(), target, classes)
    note_unlabelled(table.n_unlabelled)
    return table


def read_training_rows(
    arguments: Namespace, files: Files
) -> tuple[Labelled, Encoded, dict[str, Any]]:
    """The rows, their columns, and the library's arguments, by the file's own names and labels."""
    table = read_labelled(files, arguments.target)
    wishes = library_arguments(arguments, table)
    wishes["pos_label"] = match_label(read_labels(table.y, len(table.y))[0], arguments.positive)
    return table, table.encode(unread_columns(wishes), count_threads(arguments)), wishes


def library_arguments(arguments: Namespace, table: Labelled) -> dict[str, Any]:
    """The options that name columns."""

    def columns(listed: Iterable[str]) -> list[str]:
        return [name for name in table.cells.match_listed(listed) if name != table.y.name]

    given = {
        "groups": arguments.groups,
        "time": arguments.time,
        "sample_weight": getattr(arguments, "weight", None),
    }
    wishes: dict[str, Any] = {
        role: table.name_of(name) for role, name in given.items() if name is not None
    }
    wishes["ignore"] = columns(arguments.ignore) or None
    wishes["categorical"] = columns(arguments.categorical) or None
    if entities := getattr(arguments, "entities", None):
        wishes["entities"] = [] if split_names(entities) == ["none"] else columns(entities)
    if listed := getattr(arguments, "monotone", None):
        pairs = [term.rpartition("=") for one in listed for term in one.split(",")]
        ways = {"1": 1, "+1": 1, "-1": -1}
        require(
            all(name and way.strip() in ways for name, _, way in pairs),
            "--monotone takes columns with 1 or -1, as in debt=1,income=-1.",
        )
        wishes["monotone"] = {table.name_of(name): ways[way.strip()] for name, _, way in pairs}
    return wishes


def unread_columns(wishes: dict[str, Any]) -> set[str]:
    """Those that are left out, and so are never refused."""
    left_out = {*(wishes["ignore"] or ()), *filter(None, [wishes.get("groups")])}
    return left_out - set(wishes.get("entities", ()))


def note_unlabelled(count: int) -> None:
    if count:
        say(f"Dropped {count_rows(count)} with no label.")


def write_rows(batches: Iterable[pl.DataFrame], output: Path | None) -> None:
    if output is None:
        write_csv(batches, sys.stdout.buffer)
    else:
        write_table(batches, output)


def unused_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name

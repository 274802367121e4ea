"""The commands' tables, in and out."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from rarelearn.cli.console import say
from rarelearn.tables.files.labelled import Labelled, read_labelled
from rarelearn.tables.files.options import ReadOptions
from rarelearn.tables.files.writing import write_csv, write_table


def read_options(arguments: Namespace) -> ReadOptions:
    settings = {
        name: getattr(arguments, name) for name in vars(ReadOptions()) if name != "categorical"
    }
    return ReadOptions(getattr(arguments, "categorical", []), **settings)


def split_names(values: Sequence[str]) -> list[str]:
    return [name.strip().lower() for value in values for name in value.split(",") if name.strip()]


def read_training_table(
    arguments: Namespace, files: list[Path], unread: Sequence[str] = ()
) -> Labelled:
    table = read_labelled(
        files, read_options(arguments), arguments.target, [*arguments.ignore, *unread]
    )
    note_unlabelled(table.n_unlabelled)
    return table


def note_unlabelled(count: int) -> None:
    if count:
        say(f"Dropped {count:,} row{'s' * (count > 1)} with no label.")


def write_rows(batches: Iterable[pl.DataFrame], output: Path | None) -> None:
    if output is None:
        write_csv(batches, sys.stdout.buffer)
    else:
        write_table(batches, output)


def unused_name(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "_"
    return name

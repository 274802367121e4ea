"""A file as training rows, and as rows for a fitted model to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.encoding import Encoding
from rarelearn.tables.files.kinds import type_columns
from rarelearn.tables.files.numbers import whole_as_integers
from rarelearn.tables.files.options import Cells, ReadOptions
from rarelearn.tables.files.reading import (
    infer_types,
    match_columns,
    match_listed_columns,
    read_cells,
)
from rarelearn.tables.files.spellings import commonest_spellings, merge_cases
from rarelearn.tables.limits import MAX_CLASSES
from rarelearn.tables.values import CERTAIN_GAP_WORDS


@dataclass(frozen=True)
class Labelled:
    X: pl.DataFrame
    y: pl.Series
    # How the file wrote its numbers and dates.
    style: dict[str, str]
    n_unlabelled: int
    # The labelled rows as they were written, with every column.
    cells: Cells


def read_labelled(
    files: Sequence[Path], options: ReadOptions, target: str | None, ignore: Sequence[str] = ()
) -> Labelled:
    """The target is the last column unless it is named."""
    cells, y, n_unlabelled = split_off_labels(read_cells(files, options), options, target)
    dropped = {y.name, *match_listed_columns(ignore, cells)}
    require(
        len(dropped) < cells.frame.width,
        f"{cells.path} has no columns to learn from. Check --separator.",
    )
    codes = [
        name for name in match_listed_columns(options.categorical, cells) if name not in dropped
    ]
    features = replace(cells, frame=cells.frame.drop(dropped))
    X, style = infer_types(features, replace(options, categorical=codes))
    X = merge_cases(X, features)
    # An empty column has no kind. As a category with no values, it accepts whatever comes later.
    empty = [column for column in X if column.null_count() == len(X)]
    X = X.with_columns(column.cast(pl.String).cast(pl.Categorical) for column in empty)
    return Labelled(X, y, style, n_unlabelled, cells)


def split_off_labels(
    cells: Cells, options: ReadOptions, target: str | None
) -> tuple[Cells, pl.Series, int]:
    """The rows that have a label, their labels, and how many had none."""
    name = match_columns([target], cells)[0] if target is not None else cells.frame.columns[-1]
    labels = cells.frame[name]
    if labels.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = labels.cast(pl.String)
        distinct, typed = classes_of(
            text.drop_nulls().value_counts(name=f"{name} count"), cells, options
        )
        labels = text.replace_strict(distinct, typed, default=None, return_dtype=typed.dtype)
    if labels.dtype.is_float():
        labels = whole_as_integers(labels.fill_nan(None))
    known = labels.is_not_null()
    require(
        known.any(),
        f"Column {name!r} of {cells.path} is empty. Name the column of labels with --target.",
    )
    return cells.filter(known), labels.drop_nulls(), labels.null_count()


def classes_of(
    counts: pl.DataFrame, cells: Cells, options: ReadOptions
) -> tuple[pl.Series, pl.Series]:
    """From labels and their counts to their classes: the commonest spelling, or null."""
    label = counts.columns[0]
    require(
        counts.height <= 10 * MAX_CLASSES,
        f"The target {label!r} has {counts.height:,} distinct values, so it looks like an id or a "
        "measurement. Name the column that holds the class.",
    )
    spellings, text = commonest_spellings(counts)
    keys = text.str.to_lowercase()
    is_gap = keys.is_in(CERTAIN_GAP_WORDS)
    # Beside exactly two other labels, NA is R's gap, not North America.
    if keys.filter(~is_gap).n_unique() == 3:
        is_gap |= keys == "na"
    text = text.set(is_gap, None).alias(label)
    try:
        typed = type_columns(
            replace(cells, frame=text.to_frame(), kinds={}, untyped=True), options, {}, {}
        )[0][label]
    except InputError:  # Labels may well mix numbers and words.
        typed = text
    is_plain = typed.dtype.is_numeric() or typed.dtype == pl.Boolean
    return spellings, whole_as_integers(typed) if is_plain else text


def conform(
    cells: Cells, encoding: Encoding, options: ReadOptions, style: Mapping[str, str]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The model's columns, in its order, read by its kinds. Also the style for the next batch."""
    by_position = not encoding.from_frame and not set(encoding.names) <= set(cells.frame.columns)
    require(
        not by_position or cells.frame.width == len(encoding.names),
        f"The model was fitted on an array of {len(encoding.names)} unnamed columns, but "
        f"{cells.path} has {cells.frame.width}. Give exactly those columns, in order.",
    )
    names = cells.frame.columns if by_position else match_columns(encoding.names, cells)
    chosen = replace(cells, frame=cells.frame[list(dict.fromkeys(names))])
    kinds = {name: column.kind for name, column in zip(names, encoding.columns, strict=True)}
    frame, found = type_columns(chosen, options, kinds, style)
    if names != encoding.names:
        frame = pl.DataFrame(dict(zip(encoding.names, map(frame.get_column, names), strict=True)))
    return frame, found

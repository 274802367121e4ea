"""Deciding what each text column of a file holds, or reading it as a model says.

A column can have two readings (1.234, 01/02/2024). The file's other columns settle it where they
can, then the style of the training file; if nothing does, the user is asked.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.threads import thread_map
from rarelearn.tables.columns import Kind
from rarelearn.tables.files.dates import read_dates, split_dates
from rarelearn.tables.files.numbers import (
    are_codes,
    could_be_thousands,
    read_numbers,
    whole_as_integers,
)
from rarelearn.tables.files.options import Cells, ReadOptions
from rarelearn.tables.files.spellings import tidy
from rarelearn.tables.files.styles import STYLES
from rarelearn.tables.limits import MAX_CELL_CHARACTERS
from rarelearn.tables.values import CERTAIN_GAP_WORDS, GAP_WORDS, TRUTHS

_MORE_TRUTHS = TRUTHS | dict.fromkeys(["1", "1.0", "yes"], True)
_MORE_TRUTHS |= dict.fromkeys(["0", "0.0", "no"], False)
# With more distinct numbers or dates than this, a few other cells are slips, not categories.
_FEW_VALUES = 12
_THREADED_ROWS, _WIDE_COLUMNS = 10_000, 50


@dataclass(frozen=True)
class _Reading:
    """A column's values; or, while `option` is unsettled, its values under each choice."""

    values: pl.Series | None = None
    option: str = ""
    choices: dict[str, pl.Series] = field(default_factory=dict)


def type_columns(
    cells: Cells,
    options: ReadOptions,
    kinds: Mapping[str, Kind],
    usual_style: Mapping[str, str],
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The typed frame, and the style that the file was found to have."""
    given = {name: value for name in STYLES if (value := getattr(options, name))}
    settled, kinds = cells.style | given, cells.kinds | dict(kinds)

    decimals = {} if settled.get("decimal") == "," else _read_decimals(cells, kinds)

    def read(column: pl.Series) -> _Reading:
        kind = kinds.get(column.name)
        if column.name in decimals:
            return _Reading(None, "decimal", {".": decimals[column.name]})
        if column.dtype != pl.String or (not cells.untyped and kind in (None, "category")):
            return _Reading(column)
        return _read_text(column, kind, cells, settled)

    n_threads = pl.thread_pool_size() if cells.frame.height >= _THREADED_ROWS else 1
    readings = thread_map(read, cells.frame.iter_columns(), n_threads)
    style = dict(usual_style)
    for option in STYLES:
        shown = {
            c for r in readings if r.option == option and len(r.choices) == 1 for c in r.choices
        }
        if len(shown) == 1:
            style[option] = shown.pop()
    style |= settled
    pairs = zip(readings, cells.frame.iter_columns(), strict=True)
    columns = [_settle(reading, text, cells, style).alias(text.name) for reading, text in pairs]
    return pl.DataFrame(columns), style


def _read_decimals(cells: Cells, kinds: Mapping[str, Kind]) -> dict[str, pl.Series]:
    """Columns of plain numerals whose point cannot mark thousands, all at once for a wide file."""
    names = [
        name
        for name, dtype in cells.frame.schema.items()
        if dtype == pl.String
        and (kinds.get(name) == "number" or (cells.untyped and name not in kinds))
    ]
    if len(names) < _WIDE_COLUMNS:
        return {}
    text = cells.frame[names]
    numbers = text.cast(pl.Float64, strict=False)
    values = numbers.to_numpy()
    all_read = np.isnan(values).sum(axis=0) == text.null_count().row(0)
    sizes = np.abs(values[:200])
    is_sure = all_read & ((sizes > 0) & (sizes < 1)).any(axis=0)
    return {column.name: column for column in itertools.compress(numbers, is_sure)}


def _read_text(
    column: pl.Series, kind: Kind | None, cells: Cells, settled: dict[str, str]
) -> _Reading:
    may_be_number = kind in (None, "number")
    if may_be_number and (plain := _read_plain_numbers(column, kind, settled)):
        return plain
    text = tidy(column)
    distinct = text.drop_nulls().unique(maintain_order=True)
    if (distinct.str.len_bytes() > MAX_CELL_CHARACTERS).any():
        limit = f"is past the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it"
        raise InputError(f"{cells.place(text.str.len_bytes().arg_max() or 0, text.name)} {limit}.")
    lower = distinct.str.to_lowercase()
    present = distinct.filter(~lower.is_in(GAP_WORDS))
    may_be_typed = kind != "category" and (kind or len(present) or len(distinct) < 2)
    if may_be_typed and (reading := _read_typed(text, present, kind, cells, settled)):
        return reading
    gaps = [""] if cells.kinds else distinct.filter(lower.is_in(CERTAIN_GAP_WORDS)).to_list()
    text = text.set(text.is_in(gaps).fill_null(False), None) if gaps else text
    # Marked as categories, or the encoding would look for numbers in them again.
    return _Reading(text.cast(pl.Categorical) if kind or are_codes(present) else text)


def _read_plain_numbers(
    text: pl.Series, kind: Kind | None, settled: dict[str, str]
) -> _Reading | None:
    """The common case, at the speed of one cast."""
    if text.head(50).cast(pl.Float64, strict=False).null_count() > text.head(50).null_count():
        return None
    for dtype in (pl.Int64, pl.Float64):
        if text.head(50).cast(dtype, strict=False).null_count() > text.head(50).null_count():
            continue
        numbers = text.cast(dtype, strict=False)
        if numbers.null_count() > text.null_count():
            continue
        if dtype == pl.Int64 or numbers.null_count() == len(text):
            return None if kind is None and are_codes(text) else _Reading(numbers)
        doubtful = could_be_thousands(text.head(50)) and could_be_thousands(text)
        if (
            doubtful
            or settled.get("decimal") == ","
            or (kind is None and are_codes(text.head(1000)))
        ):
            return None
        return _Reading(None, "decimal", {".": numbers.fill_nan(None)})
    return None


def _read_typed(
    text: pl.Series, present: pl.Series, kind: Kind | None, cells: Cells, settled: dict[str, str]
) -> _Reading | None:
    """Read the distinct values, then spread the result over the rows. None: it is text."""

    def spread(values: pl.Series) -> pl.Series:
        values = whole_as_integers(values)
        return text.replace_strict(present, values, default=None, return_dtype=values.dtype)

    if not len(present):
        return _Reading(pl.Series([None] * len(text), dtype=pl.Float64))
    truths = _MORE_TRUTHS if kind == "boolean" else TRUTHS
    booleans = present.str.to_lowercase().replace_strict(
        truths, default=None, return_dtype=pl.Boolean
    )
    if kind != "date" and not booleans.has_nulls():
        return _Reading(spread(booleans))
    if kind is None and (are_codes(present) or not present.str.contains("[0-9]").any()):
        return None
    attempts = [("boolean", booleans)] if kind == "boolean" else []
    for option, wanted in (("decimal", "number"), ("dates", "date")):
        if kind in (None, wanted):
            choices = _read_choices(present, option, settled)
            whole = {choice: values for choice, values in choices.items() if not values.has_nulls()}
            readings = list(whole.values())
            if len(readings) == 2 and readings[0].equals(readings[1]):
                return _Reading(spread(readings[0]))
            if whole:
                return _Reading(None, option, {c: spread(values) for c, values in whole.items()})
            attempts += [(wanted, values) for values in choices.values()]
    wanted, closest = min(attempts, key=lambda attempt: attempt[1].null_count())
    _refuse_strays(text, present, closest, wanted, kind is not None, cells)
    return None


def _read_choices(present: pl.Series, option: str, settled: dict[str, str]) -> dict[str, pl.Series]:
    choices = [settled[option]] if option in settled else STYLES[option]
    if option == "decimal":
        return {mark: read_numbers(present, mark) for mark in choices}
    parts = split_dates(present)
    return {order: read_dates(parts, order) for order in choices}


def _refuse_strays(
    text: pl.Series,
    present: pl.Series,
    values: pl.Series,
    wanted: str,
    declared: bool,
    cells: Cells,
) -> None:
    """A column of numbers with a few other cells must not pass as thousands of categories."""
    is_stray = text.is_in(present.filter(values.is_null()).implode()).fill_null(False)
    n_read = len(values) - values.null_count()
    mostly = n_read > 4 * values.null_count() or int(is_stray.sum()) * 5 < text.count()
    if declared or (n_read > _FEW_VALUES and mostly):
        row = is_stray.arg_max() or 0
        remedy = "" if declared else ", or name the column in --categorical or --ignore"
        raise InputError(
            f"{cells.place(row, text.name)}: {text[row][:50]!r} is not a {wanted} like the rest of "
            f"the column. Correct or empty the cell{remedy}."
        )


def _settle(reading: _Reading, text: pl.Series, cells: Cells, style: dict[str, str]) -> pl.Series:
    if reading.values is not None:
        return reading.values
    first, *others = reading.choices.values()
    if not others:
        return first
    if reading.option in style:
        return reading.choices[style[reading.option]]
    row = (first != others[0]).arg_max() or 0
    # Programs that write decimal commas separate with semicolons, or else with tabs.
    point_is_usual = cells.separator == "," or (cells.separator != ";" and "," not in text[row])
    one, other = STYLES[reading.option]
    require(
        reading.option == "decimal" and point_is_usual,
        f"{cells.place(row, text.name)}: {text[row]!r} could be {first[row]} or {others[0][row]}. "
        f"Pass --{reading.option} '{one}' or --{reading.option} '{other}'.",
    )
    return reading.choices["."]

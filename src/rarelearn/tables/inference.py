"""Fitting the Schema: each column is surveyed alone, then the whole table settles its doubts."""

import warnings
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Matrix
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Column, as_text, factorize, is_gap
from rarelearn.tables.containers import Source, Table, as_table, column_positions
from rarelearn.tables.limits import MAX_CATEGORIES, MAX_CELL_CHARACTERS
from rarelearn.tables.schema import ColumnSchema, Encoded, Schema
from rarelearn.tables.spelling import SPELLINGS
from rarelearn.tables.spelling.words import (
    CERTAIN_GAP_WORDS,
    are_slips_of_case,
    commonest_cases,
    tidy,
)
from rarelearn.tables.survey import FEW_VALUES, Survey, survey_column
from rarelearn.tables.values import OPTION_OF


def fit_schema(
    X: Any, categorical: Any = None, n_threads: int = 1, ignored: Collection[int] = ()
) -> tuple[Schema, Matrix]:
    """Learn how to read X, and read it. `categorical` holds names, positions or a mask.

    An `ignored` column is never refused, and has no say in how the others are read.
    """
    table = as_table(X)
    if isinstance(table, Encoded):
        return table.schema, table.matrix
    codes = column_positions(categorical, table.names, "categorical")
    matrix = None if codes or ignored or table.source.kinds else table.numbers()
    if matrix is None:
        matrix = np.empty(table.shape, order="F")
        columns = _fit_columns(table, codes, ignored, matrix, n_threads)
    else:
        columns = [ColumnSchema(name, "number") for name in table.names]
    schema = Schema(tuple(columns), table.is_frame)
    return schema, schema.refuse_infinity(matrix, table.source, n_threads)


def _fit_columns(
    table: Table, codes: set[int], ignored: Collection[int], out: Matrix, n_threads: int
) -> list[ColumnSchema]:
    names, source = table.names, table.source

    def survey(at: int, column: Column) -> Survey:
        declared = "category" if at in codes else source.kinds.get(names[at])
        try:
            return survey_column(column, names[at], declared, source, out[:, at])
        except InputError:
            if at not in ignored:
                raise
        return Survey(names[at], column, "empty", True)

    surveys = table.map_columns(survey, n_threads)
    voters = [found for at, found in enumerate(surveys) if at not in ignored]
    usual = _usual_spellings(voters, source)
    # Where a table keeps even its numbers as text, being text says nothing about a column.
    typed = [found for found in voters if found.kind not in ("category", "empty")]
    is_raw = source.is_raw or (bool(typed) and all(found.is_text for found in typed))

    def settle(at: int, column: Column) -> ColumnSchema:
        found, option = surveys[at], OPTION_OF.get(surveys[at].kind, "")
        if found.kind == "category" or _only_looks_numeric(found, usual, is_raw):
            merges_case = is_raw and not found.is_declared
            return _fit_categories(found, merges_case, source, out[:, at])
        spelling = source.spellings.get(option) or found.spelling or usual.get(option, "")
        fitted = ColumnSchema(found.name, found.kind, spelling)
        if found.readings:
            remedy = (
                "" if found.is_declared else ", or name the column as categorical or leave it out"
            )
            out[:, at] = fitted.read(found.readings, source, remedy)
        elif found.kind != "number":
            out[:, at] = (
                np.nan if found.kind == "empty" else fitted.without_placeholders(out[:, at])
            )
        return fitted

    def settle_or_skim(at: int, column: Column) -> ColumnSchema:
        if at not in ignored:
            return settle(at, column)
        if surveys[at].kind != "category":
            with suppress(InputError):
                fitted = settle(at, column)
                out[np.isinf(out[:, at]), at] = np.nan
                return fitted
        rows, _ = surveys[at].distinct or factorize(column, names[at])
        out[:, at] = np.where(rows < 0, np.nan, rows)
        return ColumnSchema(names[at], "category")

    return table.map_columns(settle_or_skim, n_threads)


def _usual_spellings(surveys: list[Survey], source: Source) -> dict[str, str]:
    """Those that the columns agree on, or else that go without saying."""
    doubts = [found.doubt for found in surveys if found.doubt and found.kind == "number"]
    usual = {"decimal": "."} if any(map(source.assumes_point, doubts)) else {}
    shown = {found.spelling for found in surveys if not found.may_be_lists}
    for option, choices in SPELLINGS.items():
        if len(agreed := shown.intersection(choices)) == 1:
            usual[option] = agreed.pop()
    return usual


def _only_looks_numeric(found: Survey, usual: dict[str, str], is_raw: bool) -> bool:
    """A few lists such as 1,2; or whole numbers that someone chose to store as text."""
    may_be_codes = not (is_raw or found.spelling)
    if found.kind != "number" or found.is_declared or not (may_be_codes or found.may_be_lists):
        return False
    _, values = found.distinct or factorize(found.column, found.name)
    if found.may_be_lists:
        return usual.get("decimal") == "." and len(values) <= FEW_VALUES
    return found.is_text and all(is_gap(value) or value.isdecimal() for value in values)


def _fit_categories(found: Survey, merges_case: bool, source: Source, out: Floats) -> ColumnSchema:
    codes, values = found.distinct or factorize(found.column, found.name)
    require(
        len(values) <= MAX_CATEGORIES,
        f"Column {found.name!r} has {len(values):,} distinct values, past the limit of "
        f"{MAX_CATEGORIES:,}. It is probably an id; leave it out.",
    )
    written = [v if type(v) is str else None if is_gap(v) else as_text(v) for v in values]
    names = [text and tidy(text) for text in written] if found.is_text else written
    if found.is_text:
        names = [None if not n or n.lower() in CERTAIN_GAP_WORDS else n for n in names]
    if len(longest := max(filter(None, written), key=len, default="")) > MAX_CELL_CHARACTERS:
        place = source.place(int((codes == written.index(longest)).argmax()), found.name)
        raise InputError(
            f"{place} is past the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it."
        )
    if merges_case:
        names = _merge_cases(names, codes, found.name)
    # Sorted, so that codes depend on neither the container nor the order of the rows.
    categories = sorted(name for name in dict.fromkeys(names) if name is not None)
    variants = sorted(
        {text for text, name in zip(written, names, strict=True) if text and name and text != name}
    )
    fitted = ColumnSchema(found.name, "category", "", tuple(categories), tuple(variants))
    out[:] = fitted.look_up(codes, values)
    return fitted


def _merge_cases(names: list[Any], codes: Array, column: str) -> list[Any]:
    """Web, web and WEB become one."""
    words = set(filter(None, names))
    if len(set(map(str.lower, words))) == len(words):
        return names
    counts = np.bincount(codes[codes >= 0], minlength=len(names)).tolist()
    usual = commonest_cases(pair for pair in zip(names, counts, strict=True) if pair[0])
    slips = {word: meant for word, meant in usual.items() if word != meant}
    (slip, meant), merges = next(iter(slips.items())), are_slips_of_case(slips)
    if not merges and " " in slip:  # Sentences, which nobody spells alike.
        return names
    outcome = (
        "were read as one. If case matters there, name the column as categorical"
        if merges
        else "were kept apart. If they mean the same, spell them alike"
    )
    warnings.warn(
        f"In column {column!r}, {slip[:50]!r} and {meant[:50]!r} {outcome}.", stacklevel=2
    )
    return [slips.get(name, name) for name in names] if merges else names

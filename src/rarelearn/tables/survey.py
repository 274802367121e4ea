"""What one column shows by itself: its kind, and maybe its spelling."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Floats
from rarelearn.tables.columns import Column, Kind, factorize, stored_kind, to_numbers
from rarelearn.tables.containers import Source
from rarelearn.tables.spelling import SPELLINGS
from rarelearn.tables.spelling.words import CERTAIN_GAP_WORDS, CODE, GAP_WORDS, TRUTHS
from rarelearn.tables.values import OPTION_OF, Readings, plain_dates, plain_numbers, stored_value

# With more distinct numbers or dates than this, a few other cells are slips, not categories.
FEW_VALUES = 12
_SAMPLE_CELLS = 100
# A decimal comma, or just as well a list of two.
_PAIR = re.compile(r"[1-9]\d*(,[1-9]\d*)?")


@dataclass(frozen=True)
class Survey:
    name: str
    column: Column
    kind: Kind
    # By the user, the format or the column's type, so that its values cannot change the kind.
    is_declared: bool
    is_text: bool = True
    # The only one that its cells fit; or else a cell that has two readings.
    spelling: str = ""
    doubt: str = ""
    may_be_lists: bool = False
    distinct: tuple[Array, list[Any]] | None = None
    readings: Readings | None = None


def survey_column(
    column: Column, name: str, kind: Kind | None, source: Source, out: Floats
) -> Survey:
    """`kind` is the declared one, if any. Numbers that leave no doubt are written to `out`."""
    stored, is_declared = stored_kind(column.dtype), kind is not None
    if "category" in (kind, stored):
        is_text = stored != "category"
        return Survey(name, column, "category", True, is_text, distinct=factorize(column, name))
    if stored:
        out[:] = to_numbers(column)
        return Survey(name, column, stored, True, is_text=False)
    plain = None if kind == "date" else plain_numbers(column, source.spellings.get("decimal"))
    if plain and not np.isnan(plain[0]).all():
        out[:] = plain[0]
        return Survey(name, column, "number", is_declared, spelling=plain[1])
    if kind != "number" and (seconds := plain_dates(column)) is not None:
        out[:] = seconds
        return Survey(name, column, "date", is_declared)
    distinct = factorize(column, name)
    found = Survey(name, column, kind or _likeliest_kind(*distinct), is_declared, distinct=distinct)
    if found.kind in ("category", "empty"):
        return found
    return _confirmed(found, Readings.of(*distinct, found.kind), source)


def _likeliest_kind(codes: Array, values: list[Any]) -> Kind:
    """From a sample of the rows and one of the values, as strays may abound in either."""
    picks = [at[:: 1 + len(at) // _SAMPLE_CELLS] for at in (codes, np.arange(len(values)))]
    sample = [values[at] for at in np.concatenate(picks).tolist() if at >= 0]
    words = {value.strip().lower() for value in sample if isinstance(value, str)}
    kinds = {stored_value(value)[0] for value in sample if not isinstance(value, str)} - {"empty"}
    if not kinds and words <= CERTAIN_GAP_WORDS | {"na", "nat"}:
        return "empty" if len(values) < _SAMPLE_CELLS else "category"
    words -= GAP_WORDS
    if (kinds or words) and kinds <= {"boolean"} and words <= TRUTHS.keys():
        return "boolean"
    candidates: list[Kind] = ["time"] if "time" in kinds else ["number", "date", "time"]
    if not (kinds - {"category", "boolean"} or re.search(r"\d", "".join(words))):
        return "category"
    tries = [Readings.of(codes, sample, kind) for kind in candidates]
    unread = [one.misfits[:, ~one.is_gap].all(axis=0).mean() for one in tries]
    return candidates[np.argmin(unread)] if min(unread) < 0.75 else "category"


def _confirmed(found: Survey, readings: Readings, source: Source) -> Survey:
    """The kind stands if all the cells fit it, or if those that do not can only be slips."""
    option, n_misfits = OPTION_OF.get(found.kind, ""), readings.misfits.sum(axis=1)
    stated = source.spellings.get(option)
    best = SPELLINGS[option].index(stated) if stated else int(n_misfits.argmin())
    present = [readings.values[at] for at in np.flatnonzero(~readings.is_gap).tolist()]
    texts = [value.strip() for value in present if isinstance(value, str)]
    n_read = len(present) - n_misfits[best]
    rows = np.bincount(readings.codes + 1, minlength=len(readings.values) + 1)[1:]
    are_rare = 5 * rows[readings.misfits[best]].sum() < rows[~readings.is_gap].sum()
    are_slips = n_read > FEW_VALUES and (n_read > 4 * n_misfits[best] or are_rare)
    are_whole = found.kind == "number" and not re.search(r"\d[.,]\d", " ".join(texts))
    are_codes = are_whole and any(map(CODE.fullmatch, texts))
    if not found.is_declared and (are_codes or (n_misfits[best] and not are_slips)):
        return replace(found, kind="category")
    spelling = SPELLINGS[option][best] if n_misfits[0] != n_misfits[1] else ""
    doubtful = np.flatnonzero(readings.doubtful)
    is_odd_comma = spelling == "," and not stated and source.separator != ";"
    return replace(
        found,
        is_text=len(texts) == len(present),
        spelling=spelling,
        doubt=readings.values[doubtful[0]] if len(doubtful) and not spelling else "",
        may_be_lists=is_odd_comma and all(map(_PAIR.fullmatch, texts)),
        readings=readings,
    )

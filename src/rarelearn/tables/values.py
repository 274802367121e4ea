"""What the distinct values of an untyped column (text or Python objects) stand for."""

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from rarelearn.runtime.errors import InputError
from rarelearn.tables.columns import Kind, is_gap

# These mean "no value" in any column of a file, in any letter case.
CERTAIN_GAP_WORDS = frozenset(
    {"", "n/a", "nan", "null", "<null>", "<na>", "\\n", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
# In a column of numbers or dates, so do these. In text they can be real: NA is Namibia.
GAP_WORDS = CERTAIN_GAP_WORDS | {"na", "nat", "n.a.", "none", "nil", "missing"}
GAP_WORDS |= {"-", "--", "–", "—", "."}
TRUTHS = {"true": True, "false": False}
_NUMERAL = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_DECIMAL = re.compile(r"[+-]?\d+[.,]\d+")
_WHOLE_NUMBER = re.compile(r"0*([1-9]\d*|0)(\.0*)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


def infer_kind(values: list[Any], typed: bool) -> Kind:
    """`typed` is false for an array of strings, where text says nothing of the user's intent."""
    kinds = set()
    for value in values:
        if not _is_blank(value):
            kinds.add(_kind_of(value))
            if "category" in kinds:
                return "category"
    if kinds == {"boolean", "number"}:
        return "number"
    if len(kinds) > 1:
        return "category"
    # Whole numbers that someone chose to store as text are codes.
    present = [value for value in values if not is_gap(value)]
    if typed and present and all(isinstance(value, str) and value.isdecimal() for value in present):
        return "category"
    return kinds.pop() if kinds else "number"


def refuse_spoiled_numbers(values: list[Any], name: str) -> None:
    """Decimals with a stray word, or with commas, must not pass as thousands of categories."""
    some = values[:: 1 + len(values) // 1000]
    n_decimals = sum(bool(_DECIMAL.fullmatch(str(value).strip())) for value in some)
    if len(some) > 50 and n_decimals > 0.8 * len(some):
        stray = next((v for v in values if not _is_blank(v) and _kind_of(v) != "number"), None)
        raise InputError(
            f"Column {name!r} holds numbers as text, and {stray!r} cannot be read as one. Convert "
            "the column, or name it as categorical."
        )


def to_number(value: Any, kind: Kind, name: str) -> float:
    if _is_blank(value):
        return np.nan
    try:
        if kind == "date":
            return _seconds(value)
        if isinstance(value, dt.timedelta):
            return value.total_seconds()
        return float(TRUTHS.get(value.strip().lower(), value) if isinstance(value, str) else value)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Column {name!r} held a {kind} in each row when the model was fitted, "
            f"but here it has {value!r}. Correct or empty that cell."
        ) from error


def duration_as_seconds(value: Any) -> Any:
    """Any other value stays as it is."""
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    return value


def loose_spelling(text: str) -> str:
    """What survives retyping or a spreadsheet: not case, outer spaces, nor the zeros of 007.0."""
    key = unicodedata.normalize("NFKC", text).strip().casefold()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else key


def _is_blank(value: Any) -> bool:
    return value.strip().lower() in GAP_WORDS if isinstance(value, str) else is_gap(value)


def _kind_of(value: Any) -> Kind:
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, Real | Decimal | dt.timedelta):
        return "number"
    if isinstance(value, dt.date | np.datetime64):
        return "date"
    if isinstance(value, str) and _NUMERAL.fullmatch(value.strip()):
        return "number"
    return "date" if isinstance(value, str) and _is_iso_date(value.strip()) else "category"


def _is_iso_date(text: str) -> bool:
    try:
        return bool(_ISO_DATE.fullmatch(text) and dt.datetime.fromisoformat(text))
    except ValueError:
        return False


def _seconds(value: Any) -> float:
    moment = dt.datetime.fromisoformat(str(value).strip())
    return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()

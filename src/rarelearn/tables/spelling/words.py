"""Words for a gap or a truth, and one value that was typed in several ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Ints

# These mean "no value" in any column of text, in any letter case.
CERTAIN_GAP_WORDS = frozenset(
    {"", "n/a", "nan", "null", "<null>", "<na>", "\\n", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?"}
)
# In a column of numbers or dates, so do these. In text they can be real: NA is Namibia.
GAP_WORDS = CERTAIN_GAP_WORDS | {"na", "nat", "n.a.", "none", "nil", "missing"}
GAP_WORDS |= {"-", "--", "–", "—", "."}
TRUTHS = {"true": 1.0, "false": 0.0}
# Leading zeros, or more digits than a float holds, mark an identifier.
CODE = re.compile(r"0\d+|\d{19,}")
_WHOLE_NUMBER = re.compile(r"0*([1-9]\d*|0)(\.0*)?")
# Three letters in a row make a word. In anything shorter, as in the genotype Aa, case may count.
_WORD = re.compile(r"[^\W\d_]{3}")

normalise = partial(unicodedata.normalize, "NFKC")


def tidy(text: str) -> str:
    """No outer spaces, and one spelling of accents and full-width letters."""
    return normalise(text).strip()


def loose_spelling(text: str) -> str:
    """What survives retyping or a spreadsheet: not case, outer spaces, nor the zeros of 007.0."""
    key = tidy(text).casefold()
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(key)) else key


def number_distinct(values: list[Any]) -> tuple[Ints, list[Any]]:
    """Each value's position among the distinct ones, which are in order of first appearance."""
    positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(positions.__getitem__, values), np.int64, len(values)), list(positions)


def commonest_cases(counts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """From words and their counts to the commonest letter case of each."""
    totals: Counter[str] = Counter()
    for word, count in counts:
        totals[word] += count
    usual: dict[str, str] = {}
    ranked = sorted(totals, key=lambda word: (-totals[word], word))
    return {word: usual.setdefault(word.lower(), word) for word in ranked}


def are_slips_of_case(meant_by: dict[str, str]) -> bool:
    """Web for web is a slip. In codes such as xYz or Aa, case may count."""
    return any(map(_WORD.search, meant_by)) and all(
        word in (word.lower(), word.upper(), word.title(), word.capitalize())
        for word in (*meant_by, *meant_by.values())
    )

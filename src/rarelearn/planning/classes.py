"""Which class matters. A stray label or an even split must not decide it by accident."""

from difflib import get_close_matches
from typing import Any

import numpy as np

from rarelearn.planning.plan import Finding
from rarelearn.runtime.arrays import Array, Bools, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.labels import class_position
from rarelearn.tables.spelling.words import GAP_WORDS, loose_spelling

# With a smaller class of this share, either of two classes could be the one that matters.
_EVEN_SHARE = 0.4
_POSITIVE_WORDS = {"1", "true", "t", "yes", "y", "positive", "pos"}
_NEGATIVE_WORDS = {"0", "-1", "false", "f", "no", "n", "negative", "neg"}
_NO_CLASS = GAP_WORDS - {"none", "nil"} | {"unknown", "total", "totals"}


def stray_classes(classes: Array, sizes: Ints, pos_label: Any) -> Bools:
    """Beside two real classes: one of a handful of rows, or a small one that respells another."""
    is_stray = np.zeros(len(classes), dtype=bool)
    words = list(map(_word, classes))
    largest, second, *rest = np.argsort(-sizes, kind="stable")
    real = [largest, second]
    for at in rest:
        size, next_size = sizes[at], sizes[real[-1]]
        is_slip = words[at] in _NO_CLASS or any(_respells(words[at], words[one]) for one in real)
        is_handful = size == 1 or (size < 5 and 50 * size <= next_size)
        is_named = classes.tolist()[at] == pos_label
        is_stray[at] = (is_slip or is_handful) and 10 * size <= next_size and not is_named
        real += [] if is_stray[at] else [at]
    return is_stray


def choose_positive(
    classes: Array, sizes: Ints, pos_label: Any, needed_by: str = ""
) -> tuple[int, list[Finding]]:
    """Its position, and a finding if that is a guess. If something is `needed_by`, none is made."""
    if pos_label is not None:
        return class_position(classes, pos_label, "pos_label"), []
    real = np.flatnonzero(~stray_classes(classes, sizes, None))[::-1]
    rarest = int(real[sizes[real].argmin()])
    if len(real) > 2 or sizes[rarest] < _EVEN_SHARE * sizes[real].sum():
        return rarest, []
    for one, other in (real, real[::-1]):
        if _word(classes[one]) in _POSITIVE_WORDS and _word(classes[other]) in _NEGATIVE_WORDS:
            return int(one), []
    last, first = classes[real].tolist()
    evidence = f"The classes {first!r} and {last!r} are about equally common."
    remedy = "Name the one that matters as pos_label or --positive"
    require(not needed_by, f"{evidence} {remedy}: {needed_by} depends on it.")
    action = f"Took {classes.tolist()[rarest]!r} as positive. {remedy}."
    return rarest, [Finding("labels", "", evidence, action)]


def _word(label: Any) -> str:
    return loose_spelling(str(label))


def _respells(word: str, other: str) -> bool:
    """Y for yes, 1 for true or fruad for fraud; but not type 3 for type 2."""
    if any({word, other} <= synonyms for synonyms in (_POSITIVE_WORDS, _NEGATIVE_WORDS)):
        return True
    word = word.rstrip(".")
    if not (word + other).isalpha():
        return word == other
    is_shuffled = sorted(word) == sorted(other)
    return other.startswith(word) or is_shuffled or bool(get_close_matches(word, [other], 1, 0.85))

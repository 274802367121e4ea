"""Labels of any type to class numbers."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Ints
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import factorize, gap_rows, is_gap, stored_kind
from rarelearn.tables.containers import as_column
from rarelearn.tables.limits import MAX_CLASSES
from rarelearn.tables.spelling import words
from rarelearn.tables.values import Readings

# With more classes than this, a target whose typical class has one or two rows is an id.
_FEW_CLASSES = 20
# Among labels that are numbers, these are gaps, unless one is the commonest label.
_NO_NUMBER = words.GAP_WORDS - {"none", "nil"}


def read_labels(y: Any, n_rows: int) -> tuple[Array, Ints]:
    """The sorted distinct labels, and each row's position among them."""
    require(y is not None, "This estimator requires y to be passed, but the target y is None.")
    if len(np.shape(y) if isinstance(y, list) else getattr(y, "shape", ())) == 2:
        y = _only_column(np.asarray(y))
    column = as_column(y, n_rows, "y")
    if stored_kind(column.dtype) in ("number", "boolean"):
        numbers = column if isinstance(column, np.ndarray) else column.to_numpy()
        if numbers.dtype.kind in "biu" and (found := _small_integers(numbers)):
            return found
    codes, values = factorize(column, "y")
    missing = gap_rows(codes, values).sum()
    require(not missing, f"y has {missing} missing labels (NaN or None). Drop or label those rows.")
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError as error:
        raise InputError("y mixes text with other types. Convert it to one type.") from error
    classes = np.array([values[at] for at in order])
    require(
        classes.dtype.kind != "f" or (np.isfinite(classes) & (classes == classes.round())).all(),
        "Unknown label type: continuous. The target must hold classes, not measurements or "
        "infinity; name another column, or turn this one into classes with a threshold.",
    )
    return classes, np.argsort(order)[codes]


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Ints]:
    """`read_labels` for training, where there must be two classes and not too many."""
    classes, codes = read_labels(y, n_rows)
    require(
        len(classes) > 1,
        f"The target has only one class, {classes.tolist()[0]!r}. Give rows of at least two.",
    )
    id_like = len(classes) > _FEW_CLASSES and 2 * len(classes) > n_rows
    require(
        len(classes) <= MAX_CLASSES and not id_like,
        f"The target has {len(classes):,} distinct values in {n_rows:,} rows, so it looks like an "
        f"id or a measurement. Name the column that holds the class (at most {MAX_CLASSES:,}).",
    )
    return classes, codes


def name_classes(counts: Mapping[str, int], column: str, known: Collection[Any]) -> dict[str, Any]:
    """From a file's labels and their counts to each one's class, or None for a gap.

    Unlike in other columns, a word that is a whole class, or is `known` as one, is never a gap.
    """
    require(
        len(counts) <= 10 * MAX_CLASSES,
        f"The target {column!r} has {len(counts):,} distinct values, so it looks like an id or a "
        "measurement. Name the column that holds the class.",
    )
    usual = words.commonest_cases((words.tidy(label), count) for label, count in counts.items())
    spelled = {word.lower(): meant for word, meant in usual.items()}  # The commonest first.
    readings = np.fmin(*Readings.of(np.arange(0), list(spelled), "number").both).tolist()
    numbers = {word: n for word, n in zip(spelled, readings, strict=True) if abs(n) < 2**53}
    present = [word for word in spelled if word not in words.CERTAIN_GAP_WORDS]
    gaps = set(words.CERTAIN_GAP_WORDS) if len(present) > 1 or known else {"", "nan", "?"}
    if len(present) == 3:  # Beside exactly two other labels, NA is R's gap, not North America.
        gaps.add("na")
    if len(numbers) > 1 and set(present) - numbers.keys() <= _NO_NUMBER - {present[0]}:
        gaps |= _NO_NUMBER
    kept = spelled.keys() - (gaps - {str(label).lower() for label in known})
    classes: dict[str, Any] = {word: spelled[word] for word in kept}
    if kept <= words.TRUTHS.keys():
        classes = {word: bool(words.TRUTHS[word]) for word in kept}
    elif kept <= numbers.keys() and not any(map(words.CODE.fullmatch, kept)):
        number = int if all(numbers[word].is_integer() for word in kept) else float
        classes = {word: number(numbers[word]) for word in kept}
    return {label: classes.get(words.tidy(label).lower()) for label in counts}


def class_position(classes: Array, label: Any, parameter: str) -> int:
    known = classes.tolist()
    require(label in known, f"{parameter} names {label!r}, but the classes are {known}.")
    return known.index(label)


def match_label(classes: Array, label: Any) -> Any:
    """The class that a label from a file or a command line spells; the label itself if none."""
    known = classes.tolist()
    if label is None or label in known:
        return label
    matches = [
        one for one in known if words.loose_spelling(str(one)) == words.loose_spelling(str(label))
    ]
    return matches[0] if len(matches) == 1 else label


def codes_among(classes: Array, labels: Any, n_rows: int) -> Ints:
    """Each label's position among a fitted model's classes."""
    found, codes = read_labels(labels, n_rows)
    spelled = (match_label(classes, label) for label in found.tolist())
    return np.array([class_position(classes, label, "y") for label in spelled])[codes]


def known_codes_among(classes: Array, labels: Any, n_rows: int) -> Ints:
    """The same, with -1 for a gap."""
    codes, values = factorize(as_column(labels, n_rows, "y"), "y")
    places = [
        -1 if is_gap(label) else class_position(classes, match_label(classes, label), "y")
        for label in values
    ]
    return np.array([*places, -1])[codes]


def _only_column(y: Array) -> Array:
    from sklearn.exceptions import DataConversionWarning

    require(y.shape[1] == 1, f"y has {y.shape[1]} columns. Give one column of labels.")
    message = "A column-vector y was passed when a 1d array was expected."
    warnings.warn(message, DataConversionWarning, stacklevel=2)
    return y[:, 0]


def _small_integers(labels: Array) -> tuple[Array, Ints] | None:
    """Counting, where it applies, is many times faster than the sort in `np.unique`."""
    low, high = int(labels.min()), int(labels.max())
    if max(abs(low), abs(high)) > MAX_CLASSES:
        return None
    offsets = np.subtract(labels, low, dtype=np.int64, casting="unsafe")
    if high - low <= 1:
        return np.arange(low, high + 1).astype(labels.dtype), offsets
    present = np.bincount(offsets) > 0
    return (np.flatnonzero(present) + low).astype(labels.dtype), (present.cumsum() - 1)[offsets]

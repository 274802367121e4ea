"""Labels of any type to class numbers, and the other per-row inputs."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints
from rarelearn.runtime.errors import InputError, require
from rarelearn.tables.columns import Column, factorize, is_gap, stored_kind, to_numbers
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.limits import MAX_CLASSES
from rarelearn.tables.spelling import words
from rarelearn.tables.values import Readings

# With more classes than this, a target whose typical class has one or two rows is an id.
_FEW_CLASSES = 20
# Among labels that are numbers, these are gaps, unless one is the commonest label.
_NO_NUMBER = words.GAP_WORDS - {"none", "nil"}


def as_column(values: Any, n_rows: int, name: str) -> Column:
    is_array = type(values) is np.ndarray
    column = values if is_array else nw.from_native(values, series_only=True, pass_through=True)
    if not isinstance(column, nw.Series):
        column = np.asarray(values)
        if column.dtype.kind == "U" and not is_array:
            column = np.asarray(values, dtype=object)  # Or a gap would become the text "nan".
    require(
        tuple(column.shape) == (n_rows,),
        f"{name} has shape {tuple(column.shape)}, but X has {n_rows} rows. Give one value per row.",
    )
    return column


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
    missing = _gap_rows(codes, values).sum()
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


def positive_position(classes: Array, sizes: Array, pos_label: Any) -> int:
    """The rarest class unless `pos_label` names one; on a tie the last, so 1 beats 0."""
    if pos_label is not None:
        return class_position(classes, pos_label, "pos_label")
    return len(classes) - 1 - int(sizes[::-1].argmin())


def encode_amounts(values: Any, n_rows: int, name: str) -> Floats:
    """Per-row weights or costs: finite and not negative."""
    column = as_column(np.full(n_rows, values) if np.isscalar(values) else values, n_rows, name)
    problem = f"{name} must hold finite numbers of zero or more, with no gaps."
    try:
        amounts = np.ascontiguousarray(to_numbers(column))
    except (TypeError, ValueError) as error:
        raise InputError(problem) from error
    require(np.isfinite(amounts).all() and amounts.min() >= 0, problem)
    return amounts


def encode_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = encode_amounts(sample_weight, n_rows, "sample_weight")
    require(weights.any(), "Every sample_weight is zero; at least one weight must be above zero.")
    return weights


def encode_groups(groups: Any, n_rows: int) -> Ints | None:
    """Group numbers in order of first appearance. A row with no group is one of its own."""
    if groups is None:
        return None
    codes, values = factorize(as_column(groups, n_rows, "groups"), "groups")
    keys = np.where(_gap_rows(codes, values), len(values) + np.arange(n_rows), codes)
    _, first_rows, positions = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[positions]


def encode_time(time: Any, n_rows: int) -> Floats | None:
    """Numbers as they are, dates as seconds."""
    if time is None:
        return None
    column = as_column(time, n_rows, "time")
    is_array = isinstance(column, np.ndarray)
    schema, matrix = fit_schema(
        column[:, None] if is_array else column.alias("time").to_frame().to_native()
    )
    require(not schema.n_categories[0], "time must hold dates or numbers. Convert it first.")
    moments = matrix[:, 0].astype(np.float64)
    require(np.isfinite(moments).all(), "time has gaps. Give every row a time, or drop the row.")
    return moments


def _gap_rows(codes: Array, values: list[Any]) -> Bools:
    return np.array([*map(is_gap, values), True])[codes]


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

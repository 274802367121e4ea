"""Equal rows: copied to inflate a class, copied by accident, or truly alike."""

from dataclasses import dataclass

import numpy as np

from rarelearn.planning.sample import Sample, are_whole, cells, distinct, some
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix

_FEWEST_DISTINCT, _FEWEST_REPEATED = 5, 3
# Where shuffled columns make this share of the distinct rows meet, the columns are too coarse.
_COARSE = 0.15
# Rows are only dropped if this share repeats, or there are this many for each distinct one.
# Fewer may be real, and can inflate little once they are tested together.
_SURELY_REPEATED, _SURE_FACTOR = 0.25, 1.6
_JUDGED_CELLS = 2_000_000


@dataclass(frozen=True)
class Copies:
    # The columns that they agree on.
    columns: list[int]
    # Classes that were oversampled. If there is none, all the classes repeat alike.
    inflated: list[int]
    # Per row, whether it is a copy to drop.
    is_extra: Bools
    # The share of a class's distinct rows that repeat, and the share that chance explains.
    repeated: float
    by_chance: float


def find_copies(sample: Sample, columns: list[int]) -> Copies | None:
    """None if rows repeat no more than their columns' few values explain."""
    found = [_judge(sample, columns, label) for label in range(len(sample.sizes))]
    copied = [one for one in found if one]
    if not copied:
        return None
    first = max(copied, key=lambda one: one.repeated)
    sets = [equal_sets(sample.X, first.columns, rows) for rows in sample.class_rows]
    n_distinct = np.array([one.max() + 1 for one in sets])
    factors, reference = np.bincount(sample.y) / n_distinct, n_distinct.argmax()
    # Beyond the reference class's own repeats: a twentieth, two standard errors, and half as many.
    repeats = factors[reference] - 1
    margin = 1.05 + 2 * np.sqrt(repeats / n_distinct) + repeats / 2
    inflated = [
        one.label
        for one in copied
        if factors[one.label] > margin[one.label] * factors[reference]
        and (one.repeated >= _SURELY_REPEATED or factors[one.label] >= _SURE_FACTOR)
    ]
    is_extra = np.zeros(len(sample.y), dtype=bool)
    # A table that was also duplicated whole loses those copies too, or its prevalence would change.
    for one in copied if inflated else ():
        if one.label in inflated or one.repeated >= _SURELY_REPEATED:
            is_extra[sample.class_rows[one.label]] = _beyond_real(sets[one.label])
    return Copies(first.columns, inflated, is_extra, first.repeated, first.by_chance)


@dataclass(frozen=True)
class _Repeats:
    label: int
    columns: list[int]
    repeated: float
    by_chance: float


def _judge(sample: Sample, columns: list[int], label: int) -> _Repeats | None:
    rows = sample.class_rows[label]
    # The largest class's copies only matter beside a rarer one's, so a first look at it is enough.
    rows = (
        some(rows, max(5000, _JUDGED_CELLS // len(columns)))
        if _is_contested(sample, label)
        else sample.drawn[label][:5000]
    )
    values = sample.values[label]
    # Copies may have been given ids of their own.
    columns = [
        at
        for at in columns
        if not (are_whole(values[at, :50]) and len(distinct(values[at])) == values.shape[1])
    ]
    if not columns:
        return None
    X = cells(sample.X, rows, columns)
    _, firsts, counts = np.unique(_hash_rows(X), return_index=True, return_counts=True)
    repeated = float((counts > 1).mean())
    if len(counts) < _FEWEST_DISTINCT or (counts > 1).sum() < _FEWEST_REPEATED or repeated < 0.05:
        return None
    shuffle = np.random.default_rng(0).permuted
    if _share_repeated(shuffle(X[firsts], axis=0)) > _COARSE:
        return None
    others = some(np.flatnonzero(sample.y != label), len(rows))
    of_others = _share_repeated(cells(sample.X, others, columns))
    by_chance = _share_repeated(shuffle(X, axis=0))
    # Shuffling hides how coarse columns go together. The other classes show it.
    is_fine = sum(2 * len(distinct(column)) > len(counts) for column in X[firsts].T) > 1
    is_unusual = repeated > 0.05 + 4 * by_chance and (is_fine or repeated > 0.15 + 2 * of_others)
    # Real repeats leave many rows alone. After heavy copying none is, however few the columns.
    if is_unusual or 1 - repeated < (1 - of_others) / 3:
        return _Repeats(label, columns, repeated, min(by_chance, of_others))
    return None


def _is_contested(sample: Sample, label: int) -> bool:
    return bool(sample.sizes[label] <= 2 * np.sort(sample.sizes)[-2])


def equal_sets(X: Matrix, columns: list[int], rows: Ints) -> Ints:
    """A number for each set of equal rows."""
    return np.unique(_hash_rows(cells(X, rows, columns)), return_inverse=True)[1]


def _beyond_real(sets: Ints) -> Bools:
    """All but each set's first row. A set too large for copying alone keeps its share."""
    counts = np.bincount(sets)
    factor = counts[counts <= np.quantile(counts, 0.9)].mean()
    kept = np.where(counts > factor + 5 * np.sqrt(factor) + 5, counts / factor, 1)
    order = np.argsort(sets, kind="stable")
    places = np.empty(len(sets))
    places[order] = np.arange(len(sets)) - np.repeat(counts.cumsum() - counts, counts)
    return places >= kept[sets]


def _share_repeated(X: Floats) -> float:
    return float((np.unique(_hash_rows(X), return_counts=True)[1] > 1).mean())


def _hash_rows(X: Matrix) -> Array:
    bits = np.where(np.isnan(X), np.inf, X + 0.0).astype(np.float64).view(np.uint64)
    keys = np.random.default_rng(0).integers(2**63, size=(2, X.shape[1]), dtype=np.uint64) * 2 + 1
    # A float's differences lie in its high bits, so those are folded down between the products.
    bits = (bits ^ (bits >> 32)) * keys[0]
    return (bits ^ (bits >> 29)) @ keys[1]

"""Categories are ranked by how rich in rare rows they are, so one column stays one column."""

import numpy as np

from rarelearn.runtime.arrays import Array, Bytes, Floats, Ints
from rarelearn.runtime.kernels import kernel
from rarelearn.task import Task

# A training row's rate comes from the other folds, or a tree would read its label back from it.
# Fold 0 stands for new rows: they count towards no rate, and take the rate from all the folds.
N_FOLDS = 8
# Each rate is shrunk towards the average as if this many more rare rows had been expected.
_PRIOR_RARE_ROWS = 2.0
_FEW_CATEGORIES = 8
_AMPLE_RARE_ROWS_EACH = 50


def assign_folds(n_rows: int, groups: Ints | None, rng: np.random.Generator) -> Bytes:
    count = n_rows if groups is None else groups.max() + 1
    folds = rng.integers(1, N_FOLDS + 1, count, dtype=np.uint8)
    return folds if groups is None else folds[groups]


def folds_of(task: Task) -> Bytes:
    return assign_folds(len(task.y), task.splitter.groups, task.rng("category folds"))


def slots_of(codes: Array) -> Ints:
    """Slot 0 is for gaps and unseen categories."""
    return np.fmax(codes + 1, 0).astype(np.int64)


def is_well_known(n_categories: int, n_rare: int) -> bool:
    """Whether a row's own label is too small a part of its category's rate to matter."""
    return n_categories <= max(_FEW_CATEGORIES, n_rare / _AMPLE_RARE_ROWS_EACH)


def category_rates(
    codes: Array,
    n_categories: int,
    y: Array,
    weight: Floats,
    folds: Bytes,
    always_apart: bool = False,
) -> Floats:
    """Log of rare rows found over rare rows expected, by fold and slot."""
    totals = np.zeros((N_FOLDS + 1, n_categories + 1, 2))
    _tally(slots_of(codes), y.view(np.uint8), weight, folds, totals)
    totals[0] = 0
    others = totals.sum(axis=0) - totals
    if not always_apart and is_well_known(n_categories, int(np.count_nonzero(y))):
        others[1:] = others[0]
    rare, rows = others[..., 1], others.sum(axis=2)
    prevalence = rare.sum(axis=1, keepdims=True) / rows.sum(axis=1, keepdims=True).clip(1e-300)
    return np.log((rare + _PRIOR_RARE_ROWS) / (rows * prevalence + _PRIOR_RARE_ROWS))


@kernel
def _tally(slots: Ints, y: Bytes, weight: Floats, folds: Bytes, totals: Floats) -> None:
    for row in range(len(slots)):
        totals[folds[row], slots[row], y[row]] += weight[row]

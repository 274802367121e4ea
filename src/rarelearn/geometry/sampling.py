"""How costly steps are bounded. A `sample_size` of None makes every step exact."""

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints
from rarelearn.runtime.errors import check_integer

SAMPLE_SIZE = 5000


def check_sample_size(sample_size: int | None) -> None:
    if sample_size is not None:
        check_integer("sample_size", sample_size, 50)


def at_most(n_rows: int, limit: int | None, rng: np.random.Generator) -> Ints:
    """Row numbers in order: all of them, or a uniform sample of `limit`."""
    if limit is None or n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, limit, replace=False, shuffle=False))


def reference_rows(n_rows: int, sample_size: int | None, rng: np.random.Generator) -> Ints:
    """The rows to measure against: all up to `sample_size`, past it two fifths of that many."""
    exact = sample_size is None or n_rows <= sample_size
    return at_most(n_rows, None if exact else 2 * (sample_size or 0) // 5, rng)


def pool_rows(n_rows: int, needed: int, sample_size: int | None, rng: np.random.Generator) -> Ints:
    """The rows to draw from: at least `needed`, and all up to `sample_size`."""
    return at_most(n_rows, sample_size and max(sample_size, needed), rng)


def keep_hardest(
    y: Array, wrongness: Floats, limit: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Per class, the `limit` most wrong rows and as many of the rest, with their counts."""
    counts = np.ones(len(y))
    for label in np.flatnonzero(np.bincount(y) > 2 * limit):
        rows = np.flatnonzero(y == label)
        rest = np.sort(rows[np.argpartition(-wrongness[rows], limit)[limit:]])
        counts[rest] = 0
        counts[rng.choice(rest, limit, replace=False)] = len(rest) / limit
    kept = np.flatnonzero(counts)
    return kept, counts[kept]


def positions_in(sample: Ints, n_rows: int) -> Ints:
    """Each row's place in a sample of the rows, or -1."""
    positions = np.full(n_rows, -1)
    positions[sample] = np.arange(len(sample))
    return positions


def apportion(shares: Array, total: int) -> Ints:
    """Whole numbers in proportion to `shares` that add up to `total`, by largest remainder."""
    exact = shares * (total / shares.sum())
    counts = np.floor(exact).astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts


def draw_by_weight(y: Array, weight: Floats, rng: np.random.Generator) -> Ints:
    """For a classifier that takes no weights. Most need both classes, so each is certain."""
    return np.r_[y.argmax(), y.argmin(), rng.choice(len(y), len(y), p=weight / weight.sum())]

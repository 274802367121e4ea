"""How costly steps are bounded. A `sample_size` of None makes every step exact."""

import numpy as np

from rarelearn.runtime.arrays import Ints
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


def positions_in(sample: Ints, n_rows: int) -> Ints:
    """Each row's place in a sample of the rows, or -1."""
    positions = np.full(n_rows, -1)
    positions[sample] = np.arange(len(sample))
    return positions


def apportion(shares: np.ndarray, total: int) -> Ints:
    """Whole numbers in proportion to `shares` that add up to `total`, by largest remainder."""
    exact = shares * (total / shares.sum())
    counts = np.floor(exact).astype(np.int64)
    counts[np.argsort(counts - exact, kind="stable")[: total - counts.sum()]] += 1
    return counts

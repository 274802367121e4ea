"""Safe, border and noise rows, by the classes of their nearest rows in the whole table."""

import numpy as np

from rarelearn.geometry.distances import closest
from rarelearn.geometry.neighbours import nearest
from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Bools, Bytes, Ints, Singles

SAFE, BORDER, NOISE = range(3)
TYPE_NAMES = ("safe", "border", "noise")


def types_of(rows: Ints, points: Singles, y: Bools, k: int, n_threads: int) -> Bytes:
    """Noise if all k neighbours are of the other class; border if more than half are."""
    return _judge(y[nearest(points[rows], points, k, n_threads, own=rows)[0]], y[rows])


def type_rows(
    points: Singles,
    y: Bools,
    k: int,
    sample_size: int | None,
    rng: np.random.Generator,
    n_threads: int,
) -> Bytes:
    """Every row's type, with at most `sample_size` searches for each class.

    Past that, a rare row takes the type of the nearest one searched. A common row can only be
    unsafe among rare rows, so those that most often lie near one are searched; the rest are safe.
    """
    rare, common = np.flatnonzero(y), np.flatnonzero(~y)
    searched = rare[at_most(len(rare), sample_size, rng)]
    around = nearest(points[searched], points, k + 5, n_threads, own=searched)[0]
    rare_types = _judge(y[around[:, :k]], y[searched])
    types = np.full(len(y), SAFE, dtype=np.uint8)
    if len(searched) < len(rare):
        types[rare] = rare_types[closest(points[rare], points[searched], n_threads)]
    types[searched] = rare_types
    if sample_size is not None and len(common) > sample_size:
        mentions = np.bincount(around.ravel(), minlength=len(y)) * ~y
        common = np.flatnonzero(mentions > 1)
        common = common[np.argsort(-mentions[common], kind="stable")[:sample_size]]
    types[common] = types_of(common, points, y, k, n_threads)
    return types


def _judge(neighbour_is_rare: Bools, is_rare: Bools) -> Bytes:
    k = neighbour_is_rare.shape[1]
    n_other = (neighbour_is_rare != is_rare[:, None]).sum(axis=1)
    return np.select([n_other == k, 2 * n_other > k], [NOISE, BORDER], SAFE).astype(np.uint8)

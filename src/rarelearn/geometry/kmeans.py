"""k-means. Ours, because scikit-learn's sums depend on the thread count, and it starts slowly."""

import numpy as np

from rarelearn.geometry.distances import BUNCH, closest_tiled, tiled
from rarelearn.runtime.arrays import Floats, Ints, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import checkpoint

_MAX_ROUNDS = 30
# Stop when a round lowers the sum of squares by less than this share.
_TOLERANCE = 1e-3


def kmeans(
    points: Singles, k: int, rng: np.random.Generator, n_threads: int = 1
) -> tuple[Singles, Ints]:
    """Centres and labels, from a k-means++ start. Fewer than k if there are fewer distinct rows."""
    tiles = tiled(points, n_threads)
    centres = _spread_out(points, tiles, k, rng, n_threads)
    previous = np.inf
    for _ in range(_MAX_ROUNDS):
        checkpoint()
        labels, squares = closest_tiled(tiles, len(points), centres, n_threads)
        labels = compact(labels)
        centres, total = centroids(points, labels), squares.sum(dtype=np.float64)
        if total >= previous * (1 - _TOLERANCE):
            break
        previous = total
    return centres, labels


def compact(labels: Ints) -> Ints:
    """Renumbered so that no label is unused."""
    return (np.bincount(labels) > 0).cumsum()[labels] - 1


def centroids(points: Singles, labels: Ints) -> Singles:
    """Of labels that are compact."""
    sizes = np.bincount(labels)
    return (_sum_by_label(points, labels, len(sizes)) / sizes[:, None]).astype(np.float32)


def calinski_harabasz(points: Singles, centres: Singles, labels: Ints) -> float:
    sizes = np.bincount(labels)
    between = sizes @ ((centres - sizes @ centres / len(points)) ** 2).sum(axis=1)
    within = np.square(points - centres[labels]).sum(dtype=np.float64)
    k = len(centres)
    return float(between * (len(points) - k) / max(within * (k - 1), 1e-30))


def _spread_out(
    points: Singles, tiles: Singles, k: int, rng: np.random.Generator, n_threads: int
) -> Singles:
    chosen = [int(rng.integers(len(points)))]
    squares = np.full(len(points), np.inf, dtype=np.float32)
    # Many centres are drawn in bunches, each against the centres before it.
    bunch, fresh = max(1 + k // 64, min(BUNCH, 1 + k // 10)), chosen.copy()
    while len(chosen) < k:
        checkpoint()
        squares = np.minimum(
            squares, closest_tiled(tiles, len(points), points[fresh], n_threads)[1]
        )
        cumulative = squares.cumsum(dtype=np.float64)
        if cumulative[-1] == 0:
            break
        draws = rng.random(min(bunch, k - len(chosen))) * cumulative[-1]
        fresh = np.unique(np.searchsorted(cumulative, draws, side="right")).tolist()
        chosen += fresh
    return points[chosen]


@kernel
def _sum_by_label(points: Singles, labels: Ints, k: int) -> Floats:
    sums = np.zeros((k, points.shape[1]))
    for row in range(len(points)):
        total, point = sums[labels[row]], points[row]
        for axis in range(len(point)):
            total[axis] += point[axis]
    return sums

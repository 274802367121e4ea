"""Clusters that are chains of near rows: single linkage and DBSCAN, from one spanning tree."""

import numpy as np

from rarelearn.geometry.kmeans import kmeans
from rarelearn.geometry.neighbours import nearest, nearest_within
from rarelearn.runtime.arrays import Bools, Ints, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import checkpoint

UNCLUSTERED = -1
_WORK_PER_CALL = 1 << 30


def single_linkage(points: Singles, n_clusters: int) -> Ints:
    """Cut the longest links. Repeated rows are never parted, so there may be fewer clusters."""
    order, lengths = _chain(points)
    cut = np.zeros(len(points), dtype=bool)
    cut[np.argsort(-lengths, kind="stable")[:n_clusters]] = True
    return _runs(order, cut & (lengths > 0))


def dbscan(points: Singles, radius: float, min_points: int, n_threads: int) -> Ints:
    """`min_points` counts the row itself. A border row joins its nearest core row."""
    labels = np.full(len(points), UNCLUSTERED)
    if len(points) < min_points:
        return labels
    reach = nearest(points, points, min_points, n_threads)[1][:, -1]
    is_core = reach <= radius
    if is_core.any():
        order, lengths = _chain(points[is_core])
        labels[is_core] = core_labels = _runs(order, lengths > radius)
        found, distances = nearest(points[~is_core], points[is_core], 1, n_threads)
        labels[~is_core] = np.where(
            distances[:, 0] <= radius, core_labels[found[:, 0]], UNCLUSTERED
        )
    return labels


def density_radii(
    points: Singles, k: int, n_levels: int, rng: np.random.Generator, n_threads: int
) -> list[float]:
    """The means, ascending, of groups of the rows' mean distances to their k nearest."""
    if len(points) < 2:
        return []
    spacing = nearest_within(points, k, n_threads)[1].mean(axis=1, keepdims=True)
    return sorted(kmeans(spacing, n_levels, rng)[0][:, 0].tolist())


def multi_density_dbscan(
    points: Singles, radii: list[float], min_points: int, n_threads: int
) -> Ints:
    """DBSCAN at each radius in turn, on the rows that the radii before it left over."""
    labels = np.full(len(points), UNCLUSTERED)
    for radius in radii:
        left = np.flatnonzero(labels == UNCLUSTERED)
        found = dbscan(points[left], radius, min_points, n_threads)
        labels[left] = np.where(found == UNCLUSTERED, UNCLUSTERED, found + labels.max() + 1)
    return labels


def _chain(points: Singles) -> tuple[Ints, Singles]:
    """The order in which Prim's algorithm adds the rows, and each one's link to those before.

    It finishes a cluster before it leaves it, at every scale, so clusters are runs of this order.
    """
    axes, order = np.array(points.T, order="C"), np.arange(len(points))
    squares = np.full(len(points), np.inf, dtype=np.float32)
    steps = max(1, _WORK_PER_CALL // points.size)
    for start in range(1, len(points), steps):
        checkpoint()
        _extend_chain(axes, order, squares, start, min(start + steps, len(points)))
    return order, np.sqrt(squares)


def _runs(order: Ints, starts_cluster: Bools) -> Ints:
    labels = np.empty(len(order), dtype=np.int64)
    labels[order] = starts_cluster.cumsum() - 1
    return labels


@kernel
def _extend_chain(axes: Singles, order: Ints, squares: Singles, start: int, stop: int) -> None:
    """Rows already in the chain are swapped to the front, so that the rest stay contiguous."""
    to_newest = np.empty(len(order), dtype=np.float32)
    # Floats that are not negative sort like their bits, and an integer minimum vectorises.
    bits = squares.view(np.int32)
    for size in range(start, stop):
        n_left, links, left_bits = len(order) - size, squares[size:], bits[size:]
        for j in range(n_left):
            to_newest[j] = 0
        for axis in range(len(axes)):
            newest, others = axes[axis, size - 1], axes[axis, size:]
            for j in range(n_left):
                to_newest[j] += (others[j] - newest) * (others[j] - newest)
        for j in range(n_left):
            links[j] = to_newest[j] if to_newest[j] < links[j] else links[j]
        least = left_bits[0]
        for j in range(n_left):
            least = min(least, left_bits[j])
        best = size
        while bits[best] != least:
            best += 1
        order[size], order[best] = order[best], order[size]
        squares[size], squares[best] = squares[best], squares[size]
        for axis in range(len(axes)):
            axes[axis, size], axes[axis, best] = axes[axis, best], axes[axis, size]

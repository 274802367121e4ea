"""Cut-off density and density peaks (Rodriguez and Laio 2014), and balls (Xia et al. 2022)."""

from typing import NamedTuple

import numpy as np

from rarelearn.geometry.distances import map_distances
from rarelearn.geometry.neighbours import nearest
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles

_PILOT_ROWS, _LEAST_STRIDE = 256, 4


class Peaks(NamedTuple):
    cutoff: float
    density: Ints
    # Distance to the nearest denser row.
    separation: Floats
    # Density times separation, each as a share of its largest value.
    prominence: Floats


def cutoff_distance(points: Singles, quantile: float, n_threads: int) -> float:
    """The least distance that covers `quantile` of the non-zero pairwise distances; 0 if none.

    A pilot sample bounds it from above, so only the distances below that bound are ever held.
    """
    pilot = points[:: max(_LEAST_STRIDE, len(points) // _PILOT_ROWS)]
    sampled = np.concatenate(map_distances(lambda block: block[block > 0], pilot, pilot, 1))
    share = 1.5 * quantile
    while True:
        bound = float(np.quantile(sampled, share)) if share < 1 and len(sampled) else np.inf

        def collect(block: Singles, bound: float = bound) -> Singles:
            return block[block <= bound]

        small = np.concatenate(map_distances(collect, points, points, n_threads))
        n_zero = len(small) - np.count_nonzero(small)
        if n_zero == len(points) ** 2:
            return 0.0
        rank = n_zero + max(1, int(np.ceil(quantile * (len(points) ** 2 - n_zero)))) - 1
        if rank < len(small):
            return float(np.sqrt(np.float64(np.partition(small, rank)[rank])))
        share *= 2


def cutoff_density(points: Singles, references: Singles, cutoff: float, n_threads: int) -> Ints:
    """How many references lie within the cut-off of each point."""
    bound = np.float32(cutoff**2)

    def count(block: Singles) -> Ints:
        return np.bitwise_count(np.packbits(block <= bound, axis=1)).sum(axis=1, dtype=np.int64)

    return np.concatenate(map_distances(count, points, references, n_threads))


def density_peaks(points: Singles, references: Ints, quantile: float, n_threads: int) -> Peaks:
    """Measured against the rows `references`. On a tie, the earlier row counts as denser."""
    cutoff = cutoff_distance(points[references], quantile, n_threads)
    density = cutoff_density(points, points[references], cutoff, n_threads)
    order = np.argsort(-density, kind="stable")
    is_reference = np.isin(order, references)
    n_denser = is_reference.cumsum() - is_reference
    ranked = points[order]
    distances = nearest(ranked, ranked[is_reference], 1, n_threads, limits=n_denser)[1][:, 0]
    for top in np.flatnonzero(n_denser == 0):  # With no denser reference, look at every row.
        to_all = np.linalg.norm(ranked[: top or None] - ranked[top], axis=1)
        distances[top] = to_all.min() if top else to_all.max()
    separation = np.empty(len(points))
    separation[order] = distances
    prominence = density / density.max() * separation / (separation.max() or 1.0)
    return Peaks(cutoff, density, separation, prominence)


def overlap_region(rare: Singles, common: Singles) -> Bools:
    """The common rows that the rare class's ball claims: none unless the balls are neighbours."""
    rare_centre, common_centre = rare.mean(axis=0, dtype=float), common.mean(axis=0, dtype=float)
    reach = np.linalg.norm(rare_centre - common_centre) / 2
    if reach >= np.linalg.norm(common - common_centre, axis=1).max():
        return np.zeros(len(common), dtype=bool)
    return np.linalg.norm(common - rare_centre, axis=1) <= reach

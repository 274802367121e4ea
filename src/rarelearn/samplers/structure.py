"""DBSCAN-SMOTE's view of a table: typed rows, a cleaned common class, and clusters of seeds."""

from dataclasses import dataclass

import numpy as np

from rarelearn.geometry.distances import closest
from rarelearn.geometry.kmeans import centroids
from rarelearn.geometry.linkage import UNCLUSTERED, density_radii, multi_density_dbscan
from rarelearn.geometry.row_types import BORDER, NOISE, SAFE, type_rows
from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints, Matrix, Singles, rows_by_label
from rarelearn.samplers.synthesis import Plan, plan_rows, spread_evenly


@dataclass(frozen=True)
class Settings:
    k: int
    n_densities: int
    min_points: int
    sample_size: int | None


@dataclass(frozen=True)
class Structure:
    """Per row of a table, in which `y` marks the class to be raised."""

    points: Singles
    y: Bools
    types: Bytes
    # For rows of `y`, the cluster that they seed; for the others, the one they are merged into.
    clusters: Ints

    @property
    def n_seed_clusters(self) -> int:
        return int(self.clusters[self.y].max()) + 1

    def take(self, rows: Ints) -> "Structure":
        return Structure(self.points[rows], self.y[rows], self.types[rows], self.clusters[rows])

    def rate_places(self, rows: Ints) -> Ints:
        """Each row's place among the rates: per cluster, its border rows', then its safe rows'."""
        return 2 * self.clusters[rows] + (self.types[rows] == SAFE)

    def plan(
        self,
        total: int,
        rates: Floats,
        settings: Settings,
        rng: np.random.Generator,
        n_threads: int,
    ) -> Plan:
        """SMOTE inside each cluster, with the rates scaled to give `total` rows."""
        seeds = np.flatnonzero(self.y & (self.clusters != UNCLUSTERED))
        if not (total and len(seeds)):
            return Plan.join([])
        shares = rates.ravel()[self.rate_places(seeds)]
        counts = spread_evenly(total, shares if shares.any() else shares + 1, rng)
        plans = []
        for members in rows_by_label(self.clusters[seeds]):
            points = self.points[seeds[members]]
            plan = plan_rows(
                points, counts[members], settings.k, settings.sample_size, rng, n_threads
            )
            plans.append(plan.among(seeds[members]))
        return Plan.join(plans)

    def clean(self, X: Matrix, at_least: int) -> tuple[Ints, Matrix, Ints]:
        """Drop the common noise and merge the common border, if `at_least` common rows remain.

        Gives the rows that stay, the clusters' centroids, and the member nearest to each.
        """
        merges = ~self.y & (self.clusters != UNCLUSTERED)
        stays = self.y | ~(merges | (self.types == NOISE))
        members = np.flatnonzero(merges)
        groups = [members[group] for group in rows_by_label(self.clusters[members])]
        if np.count_nonzero(stays & ~self.y) + len(groups) < at_least:
            stays, groups = np.ones(len(X), dtype=bool), []
        means, medoids = np.empty((len(groups), X.shape[1])), np.empty(len(groups), dtype=np.int64)
        for at, rows in enumerate(groups):
            with np.errstate(invalid="ignore"):
                means[at] = np.nansum(X[rows], axis=0) / (~np.isnan(X[rows])).sum(axis=0)
            centre = centroids(self.points[rows], np.zeros(len(rows), dtype=np.int64))
            medoids[at] = rows[np.linalg.norm(self.points[rows] - centre, axis=1).argmin()]
        return np.flatnonzero(stays), means, medoids


def find_structure(
    points: Singles, y: Bools, settings: Settings, rng: np.random.Generator, n_threads: int
) -> Structure:
    types = type_rows(points, y, settings.k, settings.sample_size, rng, n_threads)
    clusters = np.full(len(y), UNCLUSTERED)
    for rows in (np.flatnonzero(y), np.flatnonzero(~y & (types == BORDER))):
        clusters[rows] = cluster_rows(points[rows], settings, rng, n_threads)
    clusters[types == NOISE] = UNCLUSTERED
    seeds = y & (clusters != UNCLUSTERED)
    if seeds.any():
        clusters[seeds] = np.unique(clusters[seeds], return_inverse=True)[1]
    else:
        clusters[y] = 0
    return Structure(points, y, types, clusters)


def cluster_rows(
    points: Singles, settings: Settings, rng: np.random.Generator, n_threads: int
) -> Ints:
    """Multi-density DBSCAN. Past `sample_size`, a row follows the nearest row of a sample."""
    sample = points[at_most(len(points), settings.sample_size, rng)]
    radii = density_radii(sample, settings.k, settings.n_densities, rng, n_threads)
    labels = multi_density_dbscan(sample, radii, settings.min_points, n_threads)
    return labels if len(sample) == len(points) else labels[closest(points, sample, n_threads)]

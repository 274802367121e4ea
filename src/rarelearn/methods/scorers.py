"""Fitted models on the metric space. With no scikit-learn here, `predict` starts fast."""

from dataclasses import dataclass

import numpy as np

from rarelearn.geometry.distances import closest, gaussian_sums
from rarelearn.geometry.neighbours import nearest
from rarelearn.geometry.space import MetricSpace
from rarelearn.runtime.arrays import Floats, Ints, Matrix, Singles, is_moderate, rows_by_label
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import map_blocks, thread_map

_BLOCK_CELLS = 1 << 18
_SHARED_ROWS = 2048


@dataclass(frozen=True)
class GaussianSum:
    """A weighted sum of Gaussian bumps: an SVM, or a kernel logistic regression."""

    space: MetricSpace
    centres: Singles
    weights: Floats
    gamma: float
    intercept: float

    def score(self, X: Matrix, n_threads: int) -> Floats:
        return self.score_points(self.space.transform(X, n_threads), n_threads)

    def score_points(self, points: Singles, n_threads: int) -> Floats:
        sums = gaussian_sums(points, self.centres, self.weights, self.gamma, n_threads)
        return sums + self.intercept

    def check(self, n_categories: Ints) -> None:
        self.space.check(n_categories)
        self.space.check_points(self.centres, "centres")
        sound = self.weights.shape == (len(self.centres),) and is_moderate(self.weights)
        require(sound and 0 < self.gamma < 1e20, "its kernel weights are misshapen")


@dataclass(frozen=True)
class AdditiveCurves:
    """A sum of ramps: each is one axis, clipped to an interval, times a slope."""

    space: MetricSpace
    axes: Ints
    low: Singles
    high: Singles
    slopes: Floats
    intercept: float

    def score(self, X: Matrix, n_threads: int) -> Floats:
        def score_block(start: int, stop: int) -> Floats:
            points = self.space.transform(X[start:stop], 1).take(self.axes, axis=1)
            return np.einsum("ra,a->r", points.clip(self.low, self.high), self.slopes, dtype=float)

        blocks = map_blocks(score_block, len(X), max(1, _BLOCK_CELLS // len(self.axes)), n_threads)
        return np.concatenate(blocks) + self.intercept

    def check(self, n_categories: Ints) -> None:
        self.space.check(n_categories)
        numbers = self.low, self.high, self.slopes
        shaped = self.axes.ndim == 1 and all(part.shape == self.axes.shape for part in numbers)
        require(shaped and self.axes.size and is_moderate(*numbers), "its ramps are misshapen")
        inside = self.axes.min() >= 0 and self.axes.max() < len(self.space.columns)
        require(inside, "its ramps name an axis that is not there")


@dataclass(frozen=True)
class PartitionVote:
    """k-NN among the rare rows and the part of the common rows whose centroid is nearest."""

    space: MetricSpace
    k: int
    centroids: Singles
    # The common rows part by part, then the rare rows; `starts` marks where each of those begins.
    points: Singles
    weights: Floats
    starts: Ints

    def score(self, X: Matrix, n_threads: int) -> Floats:
        queries = self.space.transform(X, n_threads)
        first_rare = self.starts[-1]
        rare, to_rare = nearest(queries, self.points[first_rare:], self.k, n_threads)
        common, to_common = self._search_parts(queries, n_threads)
        # On equal distances the sort keeps the rare rows first.
        distances = np.hstack([to_rare, to_common])
        closest_k = np.argsort(distances, axis=1, kind="stable")[:, : self.k]
        voters = np.take_along_axis(np.hstack([rare + first_rare, common]), closest_k, axis=1)
        votes = self.weights[voters] * np.isfinite(np.take_along_axis(distances, closest_k, axis=1))
        for_rare, against = (
            (votes * side).sum(axis=1) for side in (voters >= first_rare, voters < first_rare)
        )
        # Half an average vote for each side keeps the log-odds finite and the majority unchanged.
        return np.log((for_rare + 0.5) / (against + 0.5))

    def _search_parts(self, queries: Singles, n_threads: int) -> tuple[Ints, Singles]:
        parts = closest(queries, self.centroids, n_threads)
        width = min(self.k, np.diff(self.starts).max())
        found = np.zeros((len(queries), width), dtype=np.int64)
        distances = np.full((len(queries), width), np.inf, dtype=np.float32)

        firsts, limits = self.starts[parts], self.starts[parts + 1]
        is_small = limits - firsts < _SHARED_ROWS

        def search(group: Ints) -> None:
            rows = group[np.argsort(parts[group])]
            start, stop = firsts[rows[0]], limits[rows[-1]]
            bounds = {"firsts": firsts[rows] - start, "limits": limits[rows] - start}
            # Single linkage makes one huge part, which is worth all the threads and maybe a tree.
            threads = n_threads if 2 * len(rows) > len(queries) else 1
            near, lengths = nearest(
                queries[rows],
                self.points[start:stop],
                self.k,
                threads,
                **(bounds if is_small[rows[0]] else {}),
            )
            near, lengths = near[:, :width], lengths[:, :width]
            found[rows, : near.shape[1]], distances[rows, : near.shape[1]] = near + start, lengths

        # Small parts that lie side by side share a search, as each search has a fixed cost.
        groups = rows_by_label(2 * (firsts // _SHARED_ROWS) + ~is_small)
        thread_map(search, groups, n_threads if len(queries) > 1000 else 1)
        return found, distances

    def check(self, n_categories: Ints) -> None:
        self.space.check(n_categories)
        self.space.check_points(self.centroids, "centroids")
        self.space.check_points(self.points, "stored rows")
        require(self.starts.shape == (len(self.centroids) + 1,), "its parts are misshapen")
        bounds = np.r_[self.starts, len(self.points)]
        require(bounds[0] == 0 and (bounds[1:] > bounds[:-1]).all(), "its parts are out of order")
        sound = self.weights.shape == (len(self.points),) and is_moderate(self.weights)
        require(sound and (self.weights > 0).all(), "its row weights are misshapen")
        require(0 < self.k <= len(self.points), "its k is out of range")

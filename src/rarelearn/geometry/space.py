"""The one metric space: an encoded table to points whose Euclidean distances make sense.

A number is standardised, so two random rows differ in it by 2 in squared distance on average. Two
different categories are placed that same distance apart. A gap sits at its column's mean, and
raises a flag on an axis of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Int32s, Ints, Matrix, Singles, flat_view
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import map_blocks

# More categories than this get random corners of a cube of this many axes, which are all about
# equally far apart, so memory never grows with rows × categories.
MAX_CATEGORY_AXES = 16
# Keeps squared distances within float32, however wild a new row is.
MAX_COORDINATE = 1e6
_BLOCK_CELLS = 1 << 18


@dataclass(frozen=True)
class MetricSpace:
    """One entry per axis."""

    columns: Int32s
    centre: Floats
    scale: Floats
    at_gap: Floats
    # A category's coordinate, by code, lies between its axis's start and the next.
    starts: Ints
    coordinates: Singles
    # Past this many deviations, a number's coordinate grows only as its logarithm.
    knee: float = MAX_COORDINATE

    def transform(self, X: Matrix, n_threads: int) -> Singles:
        points = np.empty((len(X), len(self.columns)), dtype=np.float32)
        source = flat_view(X)
        axes = (
            self.columns,
            self.centre,
            self.scale,
            self.at_gap,
            self.starts,
            self.coordinates,
            self.knee,
        )
        map_blocks(
            lambda start, stop: _place(*source, *axes, start, points[start:stop]),
            len(X),
            max(1, _BLOCK_CELLS // len(self.columns)),
            n_threads,
        )
        return points

    def check(self, n_categories: Ints) -> None:
        shape = self.columns.shape
        shaped = (
            len(shape) == 1 and shape == self.centre.shape == self.scale.shape == self.at_gap.shape
        )
        require(shaped and shape[0] and self.coordinates.ndim == 1, "its metric space is misshapen")
        inside = self.columns.min() >= 0 and self.columns.max() < len(n_categories)
        require(inside, "its metric space names a column that is not there")
        starts = np.r_[0, n_categories[self.columns].cumsum()]
        matched = np.array_equal(self.starts, starts) and len(self.coordinates) == starts[-1]
        require(matched, "its metric space does not match its categories")
        placed = (np.abs(np.r_[self.at_gap, self.coordinates]) <= MAX_COORDINATE).all()
        require(
            placed and self.knee > 0 and np.isfinite([self.centre, self.scale]).all(),
            "its metric space is not finite",
        )

    def check_points(self, points: Singles, name: str) -> None:
        shaped = points.ndim == 2 and len(points) and points.shape[1] == len(self.columns)
        require(shaped and (np.abs(points) <= MAX_COORDINATE).all(), f"its {name} are misshapen")


def fit_space(
    X: Matrix, n_categories: Ints, n_threads: int, lines: Mapping[int, Floats] | None = None
) -> MetricSpace:
    """`lines` puts the categories of some columns on one axis each, at the places that it gives."""
    counts, centre, spread = _moments(X, n_threads)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    numeric = np.flatnonzero(n_categories == 0)
    gappy = numeric[(counts[numeric] > 0) & (counts[numeric] < len(X))]
    lines = lines or {}
    tables = [
        (column, lines[column][None] if column in lines else _corners(n_categories[column], column))
        for column in np.flatnonzero(n_categories).tolist()
    ]
    columns = np.concatenate([numeric, gappy, *([column] * len(table) for column, table in tables)])
    columns = columns.astype(np.int32)
    axis = np.arange(len(columns))
    return MetricSpace(
        columns,
        centre[columns],
        scale[columns] * (axis < len(numeric)),
        at_gap=((axis >= len(numeric)) & (n_categories[columns] == 0)).astype(np.float64),
        starts=np.r_[0, n_categories[columns].cumsum()],
        coordinates=np.concatenate([[], *(table.ravel() for _, table in tables)], dtype=np.float32),
    )


def _corners(n_categories: int, column: int) -> Array:
    """Axes by categories."""
    if n_categories == 2:
        return np.array([[-1.0, 1.0]]) / np.sqrt(2)
    if n_categories <= MAX_CATEGORY_AXES:
        return np.eye(n_categories)
    signs = np.random.default_rng(column).choice([-1.0, 1.0], (MAX_CATEGORY_AXES, n_categories))
    return signs / np.sqrt(MAX_CATEGORY_AXES)


def _moments(X: Matrix, n_threads: int) -> tuple[Floats, Floats, Floats]:
    """Each column's count, mean and standard deviation, gaps left out."""
    source = flat_view(X)
    # Sums are of differences from a real value, so that a large offset costs no precision.
    origin = X[0].astype(np.float64)
    for column in np.flatnonzero(np.isnan(origin)):
        origin[column] = np.nan_to_num(X[np.isnan(X[:, column]).argmin(), column])
    block_rows = max(1, _BLOCK_CELLS // X.shape[1])
    sums = map_blocks(lambda *rows: _sum(*source, origin, *rows), len(X), block_rows, n_threads)
    counts, first, second = np.sum(sums, axis=0)
    with np.errstate(all="ignore"):
        mean = first / counts
        spread = np.sqrt(second / counts - mean**2)
    return counts, np.nan_to_num(origin + mean), np.nan_to_num(spread, posinf=0)


@kernel
def _sum(
    cells: Array, row_step: int, column_step: int, origin: Floats, start: int, stop: int
) -> Floats:
    sums = np.zeros((3, len(origin)))
    for at in range(start, stop, 256):
        for column in range(len(origin)):
            count, first, second = 0.0, 0.0, 0.0
            for row in range(at, min(at + 256, stop)):
                value = cells[np.uint64(row * row_step + column * column_step)] - origin[column]
                if not np.isnan(value):
                    count, first, second = count + 1, first + value, second + value * value
            sums[0, column] += count
            sums[1, column] += first
            sums[2, column] += second
    return sums


@kernel
def _place(
    cells: Array,
    row_step: int,
    column_step: int,
    columns: Int32s,
    centre: Floats,
    scale: Floats,
    at_gap: Floats,
    starts: Ints,
    coordinates: Singles,
    knee: float,
    first_row: int,
    points: Singles,
) -> None:
    for at in range(0, len(points), 128):
        for axis in range(len(columns)):
            n_categories = starts[axis + 1] - starts[axis]
            offset = first_row * row_step + columns[axis] * column_step
            middle, factor, gap = centre[axis], scale[axis], at_gap[axis]
            for row in range(at, min(at + 128, len(points))):
                value = cells[np.uint64(offset + row * row_step)]
                if n_categories:
                    known = 0 <= value < n_categories
                    place = coordinates[starts[axis] + int(value)] if known else 0.0
                else:
                    place = (value - middle) * factor
                    if abs(place) > knee:
                        place = np.copysign(knee + np.log1p(abs(place) - knee), place)
                    place = (
                        gap if np.isnan(place) else min(max(place, -MAX_COORDINATE), MAX_COORDINATE)
                    )
                points[np.uint64(row), np.uint64(axis)] = place

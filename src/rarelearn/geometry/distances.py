"""Squared distances in blocks, so that memory never grows with the square of the rows.

The blocks are laid out like a matrix product's, but sum squared differences. That is as fast, puts
a repeated row at exactly 0, and gives a pair the same distance whatever else is in the batch.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Ints, Singles
from rarelearn.runtime.kernels import inner_kernel, kernel
from rarelearn.runtime.threads import map_blocks

Result = TypeVar("Result")

# Points per tile, and how many queries and axes one pass over a tile serves.
TILE, BUNCH = 512, 4
_BLOCK_CELLS = 1 << 18
_BLOCK_WORK = 1 << 25


def padded(points: Array) -> Singles:
    """With zero axes up to a multiple of BUNCH."""
    result = np.zeros((len(points), -(-points.shape[1] // BUNCH) * BUNCH), dtype=np.float32)
    result[:, : points.shape[1]] = points
    return result


def tiled(points: Array, n_threads: int = 1) -> Singles:
    """One row per tile, holding its points axis by axis."""
    n_tiles, n_axes = -(-len(points) // TILE), -(-points.shape[1] // BUNCH) * BUNCH
    tiles = np.zeros((n_tiles, n_axes, TILE), dtype=np.float32)
    n_full, rest = divmod(len(points), TILE)
    full = points[: n_full * TILE].reshape(n_full, TILE, points.shape[1])

    def turn(start: int, stop: int) -> None:
        tiles[start:stop, : points.shape[1]] = full[start:stop].transpose(0, 2, 1)

    map_blocks(turn, n_full, max(1, _BLOCK_CELLS // (TILE * n_axes)), n_threads)
    tiles[n_full:, : points.shape[1], :rest] = points[n_full * TILE :].T
    return tiles.reshape(n_tiles, n_axes * TILE)


def queries_per_block(n_references: int, n_axes: int) -> int:
    """Enough work to be worth a thread, and little enough to notice Ctrl-C."""
    return min(max(_BLOCK_WORK // (n_references * (n_axes + 8)), 32), 8192)


def map_distances(
    function: Callable[[Singles], Result], queries: Singles, references: Singles, n_threads: int
) -> list[Result]:
    """Apply a function to the squared distances of each block of queries to all the references."""
    tiles = tiled(references)

    def run(start: int, stop: int) -> Result:
        squares = np.empty((stop - start, len(references)), dtype=np.float32)
        _fill_squares(padded(queries[start:stop]), tiles, squares)
        return function(squares)

    return map_blocks(run, len(queries), max(BUNCH, _BLOCK_CELLS // len(references)), n_threads)


def gaussian(squares: Singles, gamma: float) -> Singles:
    """In place. The floor keeps clear of subnormal floats, which are slow."""
    squares *= np.float32(-gamma)
    return np.exp(np.maximum(squares, np.float32(-30), out=squares), out=squares)


def gaussian_sums(
    queries: Singles, centres: Singles, weights: Floats, gamma: float, n_threads: int
) -> Floats:
    """Σ weight × exp(−gamma × squared distance to the centre), for each query."""

    def weigh(squares: Singles) -> Floats:
        return np.einsum("qc,c->q", gaussian(squares, gamma), weights, dtype=np.float64)

    return np.concatenate(map_distances(weigh, queries, centres, n_threads))


def closest(points: Singles, centres: Singles, n_threads: int) -> Ints:
    """Each point's nearest centre; the first on a tie."""
    block_rows = TILE * max(2, queries_per_block(*centres.shape) // TILE)

    def run(start: int, stop: int) -> Ints:
        return closest_tiled(tiled(points[start:stop]), stop - start, centres, 1)[0]

    return np.concatenate(map_blocks(run, len(points), block_rows, n_threads))


def closest_tiled(
    tiles: Singles, n_points: int, centres: Singles, n_threads: int
) -> tuple[Ints, Singles]:
    """With the squared distances. The points are the tiled side, as centres may be few."""
    centres = padded(centres)
    labels, least = np.empty(n_points, dtype=np.int64), np.empty(n_points, dtype=np.float32)

    def run(start: int, stop: int) -> None:
        rows = slice(start * TILE, stop * TILE)
        _fill_closest(tiles[start:stop], centres, labels[rows], least[rows])

    map_blocks(run, len(tiles), max(1, _BLOCK_WORK // (8 * TILE * centres.size)), n_threads)
    return labels, least


@inner_kernel
def bunch_squares(queries: Singles, first: int, tile: Singles, size: int, out: Singles) -> None:
    """Four queries against one tile, into four runs of `out`. The last query may repeat."""
    last = len(queries) - 1
    p, q = queries[first], queries[min(first + 1, last)]
    r, s = queries[min(first + 2, last)], queries[min(first + 3, last)]
    for cell in range(BUNCH * TILE):
        out[cell] = 0
    for axis in range(0, queries.shape[1], BUNCH):
        from_p = p[axis], p[axis + 1], p[axis + 2], p[axis + 3]
        from_q = q[axis], q[axis + 1], q[axis + 2], q[axis + 3]
        from_r = r[axis], r[axis + 1], r[axis + 2], r[axis + 3]
        from_s = s[axis], s[axis + 1], s[axis + 2], s[axis + 3]
        rows = tile[axis * TILE :]
        for j in range(min(TILE, (size + 15) & ~15)):
            to = rows[j], rows[j + TILE], rows[j + 2 * TILE], rows[j + 3 * TILE]
            out[j] = _add_squares(out[j], from_p, to)
            out[j + TILE] = _add_squares(out[j + TILE], from_q, to)
            out[j + 2 * TILE] = _add_squares(out[j + 2 * TILE], from_r, to)
            out[j + 3 * TILE] = _add_squares(out[j + 3 * TILE], from_s, to)


def _add_squares(total: float, one: tuple[float, ...], other: tuple[float, ...]) -> float:
    a, b, c, d = one[0] - other[0], one[1] - other[1], one[2] - other[2], one[3] - other[3]
    return total + a * a + b * b + c * c + d * d


# Fused but not reordered, so that the four queries of a bunch are rounded alike.
_add_squares = inner_kernel(_add_squares, fastmath={"contract"})


@kernel
def _fill_squares(queries: Singles, tiles: Singles, squares: Singles) -> None:
    out = np.empty(BUNCH * TILE, dtype=np.float32)
    for tile in range(len(tiles)):
        size = min(TILE, squares.shape[1] - tile * TILE)
        for first in range(0, len(queries), BUNCH):
            bunch_squares(queries, first, tiles[tile], size, out)
            for query in range(first, min(first + BUNCH, len(queries))):
                source, target = out[(query - first) * TILE :], squares[query, tile * TILE :]
                for j in range(size):
                    target[j] = source[j]


@kernel
def _fill_closest(tiles: Singles, centres: Singles, labels: Ints, least: Singles) -> None:
    out = np.empty(BUNCH * TILE, dtype=np.float32)
    for j in range(len(labels)):
        labels[j], least[j] = 0, np.inf
    for tile in range(len(tiles)):
        size = min(TILE, len(labels) - tile * TILE)
        best, label = least[tile * TILE :], labels[tile * TILE :]
        for first in range(0, len(centres), BUNCH):
            bunch_squares(centres, first, tiles[tile], size, out)
            for centre in range(first, min(first + BUNCH, len(centres))):
                squares = out[(centre - first) * TILE :]
                for j in range(size):
                    label[j] = centre if squares[j] < best[j] else label[j]
                    best[j] = min(best[j], squares[j])

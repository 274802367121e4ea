"""Nearest neighbours, by a k-d tree where that pays and by blocks of distances elsewhere."""

import numpy as np

from rarelearn.geometry.distances import (
    BUNCH,
    TILE,
    bunch_squares,
    padded,
    queries_per_block,
    tiled,
)
from rarelearn.runtime.arrays import Ints, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import map_blocks

_RUN = 64
_TREE_BLOCK_ROWS = 4096


def nearest(
    queries: Singles,
    references: Singles,
    k: int,
    n_threads: int,
    *,
    own: Ints | None = None,
    limits: Ints | None = None,
    firsts: Ints | None = None,
) -> tuple[Ints, Singles]:
    """Each query's k nearest references, nearest first, with their distances.

    `own` gives each query's place among the references, or -1, so that it is not its own
    neighbour; k shrinks to what is there. With `limits`, a query sees only the references before
    its limit, from its entry of `firsts` on. Any place left unfilled has an infinite distance.
    """
    k = min(k, len(references) - (own is not None and bool((own >= 0).any())))
    own = np.full(len(queries), -1) if own is None else own
    found = np.zeros((len(queries), k), dtype=np.int64)
    squares = np.full((len(queries), k), np.inf, dtype=np.float32)
    if k == 0:
        return found, squares
    if limits is None and _suits_tree(*references.shape):
        return _search_tree(queries, references, k, own, n_threads)
    seen = np.full(len(queries), len(references)) if limits is None else limits
    firsts = np.zeros(len(queries), dtype=np.int64) if firsts is None else firsts
    tiles = tiled(references, n_threads)

    def search(start: int, stop: int) -> None:
        rows = slice(start, stop)
        _search_tiles(
            padded(queries[rows]),
            tiles,
            own[rows],
            firsts[rows],
            seen[rows],
            found[rows],
            squares[rows],
        )

    map_blocks(search, len(queries), queries_per_block(*references.shape), n_threads)
    return found, np.sqrt(squares)


def nearest_within(points: Singles, k: int, n_threads: int) -> tuple[Ints, Singles]:
    return nearest(points, points, k, n_threads, own=np.arange(len(points)))


def _suits_tree(n_references: int, n_axes: int) -> bool:
    """A tree's query grows dearer with each axis, a scan's with each reference."""
    return n_axes <= 8 and n_references > 4000 * 1.55**n_axes


def _search_tree(
    queries: Singles, references: Singles, k: int, own: Ints, n_threads: int
) -> tuple[Ints, Singles]:
    from scipy.spatial import KDTree

    tree = KDTree(references, leafsize=32, balanced_tree=False)

    def search(start: int, stop: int) -> tuple[Ints, Singles]:
        distances, found = tree.query(queries[start:stop], k + 1)
        kept = np.argsort(found == own[start:stop, None], axis=1, kind="stable")[:, :k]
        return np.take_along_axis(found, kept, 1), np.take_along_axis(distances, kept, 1)

    found, distances = zip(
        *map_blocks(search, len(queries), _TREE_BLOCK_ROWS, n_threads), strict=True
    )
    return np.concatenate(found), np.concatenate(distances, dtype=np.float32)


@kernel
def _search_tiles(
    queries: Singles,
    tiles: Singles,
    own: Ints,
    firsts: Ints,
    limits: Ints,
    found: Ints,
    squares: Singles,
) -> None:
    # One tile to spare, as `bunch_squares` clears a whole bunch from wherever it starts.
    out = np.zeros((BUNCH + 1) * TILE, dtype=np.float32)
    last = found.shape[1] - 1
    for tile in range(len(tiles)):
        for first in range(0, len(queries), BUNCH):
            stop, skipped, size = min(first + BUNCH, len(queries)), TILE, 0
            for query in range(first, stop):
                # Nothing beats k copies of the query.
                if squares[query, last] > 0 and firsts[query] < (tile + 1) * TILE:
                    size = max(size, min(TILE, limits[query] - tile * TILE))
                    skipped = min(skipped, max(0, firsts[query] - tile * TILE) & -_RUN)
            if size <= skipped:
                continue
            bunch_squares(queries, first, tiles[tile, skipped:], size - skipped, out[skipped:])
            for query in range(first, stop):
                worst, base = squares[query, last], (query - first) * TILE
                seen = min(size, limits[query] - tile * TILE)
                hidden = max(0, firsts[query] - tile * TILE)
                for run in range(max(skipped, hidden & -_RUN), seen, _RUN):
                    # Most runs hold nothing near, which one vector test shows.
                    any_nearer = False
                    for j in range(_RUN):
                        any_nearer |= out[np.uint64(base + run + j)] < worst
                    if not any_nearer:
                        continue
                    for j in range(max(run, hidden), min(run + _RUN, seen)):
                        square = out[np.uint64(base + j)]
                        if square < worst and tile * TILE + j != own[query]:
                            at = last
                            while at > 0 and squares[query, at - 1] > square:
                                squares[query, at] = squares[query, at - 1]
                                found[query, at] = found[query, at - 1]
                                at -= 1
                            squares[query, at], found[query, at] = square, tile * TILE + j
                            worst = squares[query, last]

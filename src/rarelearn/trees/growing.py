"""Growing one symmetric tree on all cores.

A level takes tens of microseconds, less than a thread pool needs to wake a worker. So one thread
leads and posts each level's groups of features as jobs on a board; helpers, started once for many
trees, poll it. Each thread starts from its own place in the list, which keeps a group's sums in one
core's cache. The leader takes whatever is left and waits only for jobs that were taken, so a tree
is the same with any number of helpers, or none.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Bytes, Singles
from rarelearn.runtime.atomics import atomic_add, atomic_raise, atomic_read
from rarelearn.runtime.draws import mix, uniform
from rarelearn.runtime.kernels import inner_kernel, inner_vector_kernel, kernel
from rarelearn.runtime.threads import shared_pool
from rarelearn.trees.binning import Features
from rarelearn.trees.bundles import RAISED, bundle, plan_bundles
from rarelearn.trees.ensemble import MAX_DEPTH, Trees, is_inside
from rarelearn.trees.histograms import (
    CUT_KEY,
    DAMPING,
    GRADIENT_UNIT,
    GROUP,
    HESSIAN_UNIT,
    L2,
    N_LISTED,
    PACKED_TOTAL,
    SIDE,
    STEP,
    RowLists,
    Workspace,
    find_split,
    pack,
    sum_group,
    sum_raised,
    unpack,
)

# Cells of the board, a cache line apart. A step is a level of a tree, counted over all the trees.
# Each job's cell holds the last step at which it was taken.
_LINE = 16
_POSTED_STEP, _FINISHED, _JOBS_DONE, _FIRST_JOB = 0, 1, _LINE, 2 * _LINE
# Bounds the memory of the sums on very wide tables.
_MAX_CANDIDATES = 4096
# A helper must have this many cells per level to itself to be worth waking.
_CELLS_PER_THREAD = 10_000
# A helper that polls this often in vain, for some milliseconds, gives its core back.
_PATIENCE = 20_000_000


@dataclass(frozen=True)
class TreeSettings:
    depth: int
    # A leaf's value is G / (H + l2 + damping·|G|), so it never passes 1 / damping. A plain Newton
    # step is wild on a rare class, whose hessians start near zero.
    damping: float = 0.0
    # The share of the features that each tree may use.
    feature_share: float = 1.0
    # Try one random cut per feature and level. The best of all cuts overfits a few rare rows.
    random_cuts: bool = False


class Grower:
    """Owns the memory that trees are grown in, for one sample of rows after another."""

    def __init__(self, features: Features, settings: TreeSettings, n_threads: int) -> None:
        self.bundles, self.settings, self.n_threads = plan_bundles(features), settings, n_threads
        n_features = len(self.bundles.n_bins)
        wanted = min(
            _MAX_CANDIDATES, GROUP * math.ceil(settings.feature_share * n_features / GROUP)
        )
        self.n_candidates = min(n_features, wanted)
        cells = (int(self.bundles.n_bins.max()) << (settings.depth - 1)) + 8
        self._sums = np.zeros((wanted, cells), dtype=np.int64)

    def workspace(self, bins: Bytes, l2: float = 0.0) -> Workspace:
        n_rows, n_jobs = bins.shape[1], len(self._sums) // GROUP
        return Workspace(
            bins,
            bundle(bins, self.bundles),
            *self.bundles,
            packed=np.empty(n_rows, dtype=np.int64),
            splits=np.zeros((MAX_DEPTH, 3), dtype=np.int64),
            candidates=np.empty(self.n_candidates, dtype=np.int64),
            sums=self._sums,
            gains=np.empty(self.n_candidates),
            intervals=np.zeros((self.n_candidates, 2), dtype=np.int64),
            board=np.zeros(_FIRST_JOB + n_jobs * _LINE, dtype=np.int64),
            terms=np.array([1.0, 1.0, l2, self.settings.damping, self.settings.random_cuts, 0]),
        )

    @contextmanager
    def helped(self, space: Workspace) -> Iterator[RowLists]:
        """The leader's lists for `grow_tree`. Helper threads stand by until the block ends."""
        n_rows, n_jobs = len(space.packed), len(self._sums) // GROUP
        n_workers = min(self.n_threads, n_jobs, n_rows * self.n_candidates // _CELLS_PER_THREAD)
        space.board[_FINISHED] = 0
        try:
            for worker in range(1, n_workers):
                home = worker * n_jobs // n_workers
                shared_pool().submit(_take_jobs, space, _blank_lists(n_rows), home, _PATIENCE)
            yield _blank_lists(n_rows)
        finally:
            space.board[_FINISHED] = 1


def _blank_lists(n_rows: int) -> RowLists:
    arrays = (np.empty(n_rows, dtype) for dtype in (np.uint8, np.uint32, np.uint8, np.int64))
    return RowLists._make([*arrays, np.zeros(_LINE, dtype=np.int64)])


@kernel
def _take_jobs(space: Workspace, lists: RowLists, home: int, patience: int) -> None:
    board, n_jobs = space.board, len(space.sums) // GROUP
    gains = np.empty(264, dtype=np.float32)
    seen, idle = 0, 0
    while idle <= patience and not atomic_read(board, _FINISHED):
        step = atomic_read(board, _POSTED_STEP)
        idle = idle + 1 if step == seen or not patience else 0
        if step == seen:
            continue
        seen, n_done = step, 0
        for turn in range(n_jobs):
            # Its own jobs first; then back through the others', which their owners reach last.
            job = home + turn if home + turn < n_jobs else n_jobs - 1 - turn
            cell = _FIRST_JOB + job * _LINE
            if atomic_read(board, cell) >= step or atomic_raise(board, cell, step) >= step:
                continue
            _catch_up(space, lists, step)
            sum_group(space, lists, job * GROUP, step % MAX_DEPTH)
            for slot in range(job * GROUP, min((job + 1) * GROUP, len(space.candidates))):
                find_split(space, slot, step % MAX_DEPTH, gains)
            n_done += 1
        atomic_add(board, _JOBS_DONE, n_done)


@inner_kernel
def _catch_up(space: Workspace, lists: RowLists, step: int) -> None:
    """Bring a thread's lists to this step: all rows at the root, below it the smaller side."""
    leaf_of, rows, nodes, listed_packed, state = lists
    packed, level, n_rows = space.packed, step % MAX_DEPTH, len(leaf_of)
    if state[STEP] == step:
        return
    if state[STEP] < step - level:
        state[STEP] = step - level
        for row in range(n_rows):
            leaf_of[row] = 0
    count, n_inside = np.uint64(0), 0
    for passed in range(state[STEP] % MAX_DEPTH, level):
        n_inside = _descend(space, leaf_of, passed)
    state[STEP], state[SIDE] = step, 2 * n_inside < n_rows
    if level == 0:
        for row in range(n_rows):
            rows[row], nodes[row], listed_packed[row] = row, 0, packed[row]
        state[N_LISTED] = n_rows
        return
    bit, side = np.uint8(1 << (level - 1)), state[SIDE] == 1
    for row in range(n_rows):
        rows[count] = row
        count += np.uint64((leaf_of[row] >= bit) == side)
    state[N_LISTED] = count
    for i in range(state[N_LISTED]):
        nodes[i], listed_packed[i] = leaf_of[rows[i]] | bit, packed[rows[i]]


@inner_kernel
def _descend(space: Workspace, leaf_of: Bytes, level: int) -> np.int64:
    """Apply one level's split, and count the rows inside it."""
    split = space.splits[level]
    codes, bit = space.bins[split[0]], np.uint8(1 << level)
    low, width = np.uint8(split[1]), np.uint8(split[2] - split[1])
    n_inside = np.uint32(0)
    for row in range(len(codes)):
        inside = is_inside(codes[row], low, width)
        leaf_of[row] |= bit if inside else np.uint8(0)
        n_inside = np.uint32(n_inside + inside)
    return np.int64(n_inside)


@inner_vector_kernel
def _pack_rows(space: Workspace, gradients: Singles, hessians: Singles) -> None:
    g_total, h_total = 1e-30, 1e-30
    for row in range(len(gradients)):
        g_total += abs(gradients[row])
        h_total += hessians[row]
    space.terms[GRADIENT_UNIT] = g_total / PACKED_TOTAL
    space.terms[HESSIAN_UNIT] = h_total / PACKED_TOTAL
    g_scale, h_scale, packed = PACKED_TOTAL / g_total, PACKED_TOTAL / h_total, space.packed
    for row in range(len(gradients)):
        packed[row] = pack(gradients[row] * g_scale, hessians[row] * h_scale)


@inner_kernel
def _choose_candidates(space: Workspace, key: int) -> None:
    """Selection sampling: a uniform subset of the features, in order."""
    n_features, chosen = len(space.n_bins), 0
    for feature in range(n_features):
        if uniform(key, feature) * (n_features - feature) < len(space.candidates) - chosen:
            space.candidates[chosen] = feature
            chosen += 1


@inner_kernel
def _fill_leaves(space: Workspace, slot: int, leaves: Singles) -> None:
    cells, terms = space.sums[slot], space.terms
    n_bins, n_nodes = space.n_bins[space.candidates[slot]], len(leaves) // 2
    low, high = space.intervals[slot, 0], space.intervals[slot, 1]
    for leaf in range(len(leaves)):
        base = leaf % n_nodes * n_bins
        if space.n_flags[space.candidates[slot]]:
            inside = sum_raised(cells, base, n_bins, low)
        else:
            inside = cells[base + high] - (cells[base + low - 1] if low else 0)
        g, h = unpack(inside if leaf >= n_nodes else cells[base + n_bins - 1] - inside)
        gradient, hessian = g * terms[GRADIENT_UNIT], (h + 1.0) * terms[HESSIAN_UNIT]
        leaves[leaf] = gradient / (hessian + terms[L2] + terms[DAMPING] * abs(gradient))


@kernel
def grow_tree(
    space: Workspace,
    lists: RowLists,
    gradients: Singles,
    hessians: Singles,
    key: int,
    trees: Trees,
    tree: int,
) -> None:
    """Fill in one of `trees`, and leave each row's leaf in `lists.leaf_of`.

    `gradients` point downhill, so a leaf's value has their sign.
    """
    board, depth = space.board, trees.features.shape[1]
    n_jobs = len(space.sums) // GROUP
    _pack_rows(space, gradients, hessians)
    _choose_candidates(space, key)
    space.terms[CUT_KEY] = np.int64(mix(key, -2) >> np.uint64(11))
    best, root = 0, (board[_POSTED_STEP] // MAX_DEPTH + 1) * MAX_DEPTH
    for level in range(depth):
        all_done = atomic_read(board, _JOBS_DONE) + n_jobs
        atomic_raise(board, _POSTED_STEP, root + level)
        _catch_up(space, lists, root + level)
        _take_jobs(space, lists, np.int64(0), np.int64(0))
        while atomic_read(board, _JOBS_DONE) < all_done:
            pass
        best = 0
        for slot in range(len(space.candidates)):
            best = slot if space.gains[slot] > space.gains[best] else best
        if space.gains[best] < 0:  # No candidate varies: every row goes inside.
            space.intervals[0, 0] = 0
            space.intervals[0, 1] = space.n_bins[space.candidates[0]] - 1
        members = space.members[space.candidates[best]]
        feature, low, high = members[0], space.intervals[best, 0], space.intervals[best, 1]
        if space.n_flags[space.candidates[best]]:
            feature, low, high = members[low], RAISED, RAISED
        trees.features[tree, level] = feature
        trees.low[tree, level], trees.high[tree, level] = low, high
        space.splits[level, 0], space.splits[level, 1], space.splits[level, 2] = feature, low, high
    _descend(space, lists.leaf_of, depth - 1)
    _fill_leaves(space, best, trees.leaves[tree])

"""Sums of gradients by node and bin, and the best split that they offer.

A row's gradient and hessian are rounded to integers and packed into one int64, high half and low.
One addition then serves both, and sums are exact: the same in any order, and a
node's sibling follows by subtraction with no drift.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarelearn.runtime.arrays import Bools, Bytes, Ints, Singles
from rarelearn.runtime.draws import uniform
from rarelearn.runtime.kernels import inner_kernel, inner_vector_kernel

# Bundles are summed this many at a time, which shares the loads of each row.
GROUP = 4
# The gradients' magnitudes, and the hessians, each add up to this before rounding.
PACKED_TOTAL = 2.0**30
# The most bins, rounded up to whole vectors.
MOST_CUTS = 264
# The node of a leaf with nothing to sum. Deep levels have many, and they cost nothing.
NO_NODE = -1


class Workspace(NamedTuple):
    """What trees are grown from, and in."""

    # Features by rows, bundles by rows, and the fields of `Bundles`.
    bins: Bytes
    codes: Bytes
    members: Ints
    n_flags: Ints
    n_bins: Ints
    isolates: Bools
    # As in `TreeSettings`.
    l2: float
    damping: float
    random_cuts: bool
    # Per row.
    packed: Ints
    leaf_of: Bytes
    # Per leaf so far: its packed sum, and its node, which is its place in `sums`.
    leaf_sums: Ints
    node_of: NDArray[np.int16]
    # Per node.
    parent_of: Ints
    # The rows to sum at this level.
    listed_rows: NDArray[np.uint32]
    listed_nodes: Bytes
    listed_packed: Ints
    # Per candidate bundle: its number, and its cumulative sums by node and bin.
    candidates: Ints
    sums: Ints
    # Per cut of one candidate.
    gains: Singles


class Penalty(NamedTuple):
    """In units of the packed hessian, which leaves the gain scaled alike for every candidate."""

    l2: np.float32
    damping: np.float32


class Split(NamedTuple):
    gain: np.float32
    # The candidate's place.
    slot: int
    # An interval of bins; or, in `low`, a flag's bit.
    low: int
    high: int


@inner_kernel
def pack(gradient: float, hessian: float) -> np.int64:
    return (np.int64(np.int32(np.rint(gradient))) << 32) + np.int64(np.int32(np.rint(hessian)))


@inner_kernel
def unpack(packed: int) -> tuple[np.float32, np.float32]:
    return np.float32(np.int32(packed >> 32)), np.float32(np.int32(packed))


@inner_kernel
def sum_group(space: Workspace, first: int, n_summed: int, n_nodes: int, n_listed: int) -> None:
    """Bring a group of candidates' sums to this level, reading the listed rows only.

    Those are the rows of the nodes from `n_summed` on, whose sums are taken off their parents'.
    """
    sums, bins = space.sums, space.codes
    last = len(space.candidates) - 1
    features = space.candidates
    for slot in range(first, first + GROUP):
        n_bins = space.n_bins[features[min(slot, last)]]
        for cell in range(n_summed * n_bins, n_nodes * n_bins):
            sums[slot, np.uint64(cell)] = 0

    # A short last group repeats its last feature into spare slots.
    a, b = features[first], features[min(first + 1, last)]
    c, d = features[min(first + 2, last)], features[min(first + 3, last)]
    bins_a, bins_b, bins_c, bins_d = bins[a], bins[b], bins[c], bins[d]
    sums_a, sums_b, sums_c, sums_d = sums[first], sums[first + 1], sums[first + 2], sums[first + 3]
    size_a, size_b = np.uint64(space.n_bins[a]), np.uint64(space.n_bins[b])
    size_c, size_d = np.uint64(space.n_bins[c]), np.uint64(space.n_bins[d])
    listed, listed_node, listed_packed = space.listed_rows, space.listed_nodes, space.listed_packed
    for i in range(n_listed):
        row, own, packed = listed[i], np.uint64(listed_node[i]), listed_packed[i]
        sums_a[own * size_a + bins_a[row]] += packed
        sums_b[own * size_b + bins_b[row]] += packed
        sums_c[own * size_c + bins_c[row]] += packed
        sums_d[own * size_d + bins_d[row]] += packed

    for slot in range(first, min(first + GROUP, last + 1)):
        n_bins = space.n_bins[features[slot]]
        cells = sums[slot]
        for node in range(n_summed, n_nodes):
            running = 0
            for cell in range(node * n_bins, (node + 1) * n_bins):
                running += cells[np.uint64(cell)]
                cells[np.uint64(cell)] = running
        for node in range(max(1, n_summed), n_nodes):
            own, parent = node * n_bins, space.parent_of[node] * n_bins
            for cell in range(n_bins):
                cells[np.uint64(parent + cell)] -= cells[np.uint64(own + cell)]


@inner_kernel
def sum_inside(space: Workspace, split: Split, node: int) -> tuple[int, int]:
    """A node's sum inside the split, and its whole sum."""
    cells, candidate = space.sums[split.slot], space.candidates[split.slot]
    n_bins = space.n_bins[candidate]
    base = node * n_bins
    if space.n_flags[candidate]:
        inside = _sum_raised(cells, base, n_bins, split.low)
    else:
        inside = cells[base + split.high] - (cells[base + split.low - 1] if split.low else 0)
    return inside, cells[base + n_bins - 1]


@inner_kernel
def _sum_raised(cells: Ints, base: int, n_bins: int, flag: int) -> int:
    """A node's sum over the codes that have this bit, which lie in runs."""
    run, total = 1 << flag, 0
    for start in range(base + run, base + n_bins, 2 * run):
        total += cells[np.uint64(start + run - 1)] - cells[np.uint64(start - 1)]
    return total


@inner_vector_kernel
def _gain(inside: int, total: int, penalty: Penalty) -> np.float32:
    g_in, h_in = unpack(inside)
    g_out, h_out = unpack(total - inside)
    h_in += penalty.l2 + penalty.damping * abs(g_in)
    h_out += penalty.l2 + penalty.damping * abs(g_out)
    return g_in * g_in / h_in + g_out * g_out / h_out


@inner_vector_kernel
def find_split(
    space: Workspace, slot: int, level: int, n_nodes: int, penalty: Penalty, key: int
) -> Split:
    """The split of one candidate that gains most over all the level's nodes."""
    feature, cells, gains = space.candidates[slot], space.sums[slot], space.gains
    n_bins = space.n_bins[feature]
    best = Split(np.float32(-1), slot, 0, 0)
    for flag in range(space.n_flags[feature]):
        gain = np.float32(0)
        for base in range(0, n_nodes * n_bins, n_bins):
            raised = _sum_raised(cells, base, n_bins, flag)
            gain += _gain(raised, cells[base + n_bins - 1], penalty)
        if gain > best.gain:
            best = Split(gain, slot, flag, flag)
    if space.n_flags[feature]:
        return best

    has_gaps = False
    for node in range(n_nodes):
        has_gaps |= cells[node * n_bins] != 0
    for form in range(3):  # [0, t], [1, t], [t, t]
        if (form == 1 and not has_gaps) or (form == 2 and not space.isolates[feature]):
            continue
        first = int(form > 0 or not has_gaps)
        n_cuts = n_bins - 1 - first
        if space.random_cuts and n_cuts:
            first += int(n_cuts * uniform(key, (feature * 8 + level) * 3 + form))
            n_cuts = 1
        # Whole vectors of eight; the cells past the node's end are read and ignored.
        size = (n_cuts + 7) & ~7 if n_cuts > 2 else n_cuts
        for t in range(size):
            gains[t] = 0
        for node in range(n_nodes):
            base = node * n_bins
            total, gaps = cells[base + n_bins - 1], cells[base] if form == 1 else 0
            for t in range(size):
                cell = np.uint64(base + first + t)
                inside = cells[cell] - (cells[cell - np.uint64(1)] if form == 2 else gaps)
                gains[t] += _gain(inside, total, penalty)
        for t in range(n_cuts):
            if gains[t] > best.gain:
                best = Split(gains[t], slot, first + t if form == 2 else form, first + t)
    return best

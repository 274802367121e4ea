"""Growing extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on binned rows."""

import numpy as np

from rarelearn.runtime.arrays import Bools, Bytes, Floats, Int32s, Singles
from rarelearn.runtime.draws import uniform
from rarelearn.runtime.kernels import inner_kernel, inner_vector_kernel, kernel
from rarelearn.trees.ensemble import is_inside
from rarelearn.trees.forest import Nodes


def grow_random_tree(
    bins: Bytes, y: Bools, weight: Floats, n_tries: int, min_leaf: int, key: int
) -> Nodes:
    """Cuts are drawn uniformly over bins, so by rank, which outliers cannot stretch."""
    dtypes = np.int32, np.uint8, np.uint8, np.int32, np.float32
    nodes = Nodes._make(np.zeros(2 * len(y), dtype) for dtype in dtypes)
    signed = np.where(y, weight, -weight).astype(np.float32)
    count = _grow(bins, signed, n_tries, min_leaf, key, nodes)
    return Nodes._make(array[:count].copy() for array in nodes)


@inner_kernel
def _load(column: Bytes, rows: Int32s, codes: Bytes) -> tuple[np.int64, np.int64, bool]:
    """Gather a node's bins; give the lowest and highest that are not gaps, and whether any is."""
    for i in range(len(rows)):
        codes[i] = column[np.uint32(rows[i])]
    least, below_least, most = np.uint8(255), np.uint8(255), np.uint8(0)
    for i in range(len(rows)):
        least, most = min(least, codes[i]), max(most, codes[i])
        below_least = min(below_least, np.uint8(codes[i] - np.uint8(1)))
    return np.int64(below_least) + 1, np.int64(most), least == 0


@inner_vector_kernel
def _tally(codes: Bytes, signed: Singles, low: int, high: int) -> tuple[np.int64, float, float]:
    """Rows inside the interval, their weight, and their rare weight less their common weight."""
    first, width, zero = np.uint8(low), np.uint8(high - low), np.float32(0)
    count, total, balance = np.int32(0), zero, zero
    for i in range(len(signed)):
        inside = is_inside(codes[i], first, width)
        value = signed[i] if inside else zero
        count, total, balance = np.int32(count + inside), total + abs(value), balance + value
    return np.int64(count), np.float64(total), np.float64(balance)


@kernel
def _grow(
    bins: Bytes,
    signed: Singles,
    n_tries: int,
    min_leaf: int,
    key: int,
    nodes: Nodes,
) -> int:
    n_features, n_rows = bins.shape
    rows, order = np.empty(n_rows, dtype=np.int32), np.empty(n_features, dtype=np.int64)
    for row in range(n_rows):
        rows[row] = row
    for feature in range(n_features):
        order[feature] = feature
    codes, spans = np.empty(n_rows, dtype=np.uint8), np.empty((2 * n_rows, 2), dtype=np.int64)
    spans[0, 0], spans[0, 1] = 0, n_rows
    node, n_nodes, draws = -1, 1, 0
    while node + 1 < n_nodes:
        node += 1
        start, stop = spans[node, 0], spans[node, 1]
        own_rows, own_signed = rows[start:stop], signed[start:stop]
        size, total, balance = _tally(codes, own_signed, np.int64(0), np.int64(255))
        nodes.values[node] = min(max((1 + balance / max(total, 1e-30)) / 2, 0.0), 1.0)
        if size < 2 * min_leaf or abs(balance) >= total:
            continue
        best_gain, tried = -1.0, 0
        for at in range(n_features):  # A shuffle, carried only as far as it is needed.
            if tried == n_tries:
                break
            draws += 3
            other = at + int(uniform(key, draws) * (n_features - at))
            order[at], order[other] = order[other], order[at]
            least, most, has_gaps = _load(bins[order[at]], own_rows, codes)
            if most < least + (not has_gaps):
                continue
            tried += 1
            high = least + int((most - least) * uniform(key, draws + 1))
            low = int(has_gaps and (most == least or uniform(key, draws + 2) < 0.5))
            count, weight, lead = _tally(codes, own_signed, low, high)
            if min(count, size - count) < min_leaf or not 0 < weight < total:
                continue
            gain = lead * lead / weight + (balance - lead) ** 2 / (total - weight)  # Gini's.
            if gain > best_gain:
                best_gain = gain
                nodes.features[node], nodes.low[node], nodes.high[node] = order[at], low, high
        if best_gain < 0:
            continue
        column, first = bins[nodes.features[node]], nodes.low[node]
        width, n_outside = np.uint8(nodes.high[node] - first), np.uint64(0)
        for i in range(size):  # Lomuto's partition, with no branch to mispredict.
            row, value = own_rows[i], own_signed[i]
            own_rows[i], own_signed[i] = own_rows[n_outside], own_signed[n_outside]
            own_rows[n_outside], own_signed[n_outside] = row, value
            n_outside += np.uint64(not is_inside(column[np.uint32(row)], first, width))
        nodes.child[node], middle = n_nodes, start + np.int64(n_outside)
        spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
        spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, stop
        n_nodes += 2
    return n_nodes

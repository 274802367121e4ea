"""A quick judge of many weightings of the same rows: boosted stumps, side by side.

Each weighting is one lane of a vector, so one pass over the rows serves them all. This only ranks
candidates, and keeps no model. So its stumps are the plainest: one cut, at the least error.
"""

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Bytes, Floats, Int32s, Singles
from rarelearn.runtime.kernels import inner_kernel, kernel
from rarelearn.runtime.lanes import LANES, add_lanes, scale_lanes

# A stump with this edge ends its lane. Sums in float32 resolve no finer.
_PERFECT = 1 - 1e-5


def score_weightings(
    bins: Bytes, y: Bools, weights: Floats, masks: Bools, n_stumps: int, test_bins: Bytes
) -> Singles:
    """Each weighting's sum of votes on the test rows. Its row of `masks` marks its features."""
    scores = np.zeros((len(weights), test_bins.shape[1]), dtype=np.float32)
    for first in range(0, len(weights), LANES):
        lanes = slice(first, first + LANES)
        _boost(bins, y, weights[lanes], masks[lanes], n_stumps, test_bins, scores[lanes])
    return scores


@kernel
def _boost(
    bins: Bytes,
    y: Bools,
    weights: Floats,
    masks: Bools,
    n_stumps: int,
    test_bins: Bytes,
    scores: Singles,
) -> None:
    signed, places = _lay_out(bins, y, weights)
    sums = np.zeros((bins.max() + 1, len(bins) * LANES), dtype=np.float32)
    work = np.empty((3, len(bins) * LANES), dtype=np.float32)
    wrong, factors = np.zeros(len(y), dtype=np.uint16), np.ones((2, LANES), dtype=np.float32)
    ended = np.zeros(LANES, dtype=np.bool_)
    for _ in range(n_stumps):
        _find_cuts(signed, places, sums, work)
        for lane in range(len(weights)):
            best, edge = 0, 0.0
            for feature in range(len(bins)):
                if masks[lane, feature] and abs(work[0, feature * LANES + lane]) > abs(edge):
                    best, edge = feature, work[0, feature * LANES + lane]
            edge = 0.0 if ended[lane] else min(max(edge, -_PERFECT), _PERFECT)
            ended[lane] |= abs(edge) == _PERFECT
            # The new weights in closed form: the right rows and the wrong ones get half each.
            factors[0, lane], factors[1, lane] = 1 / (1 + edge), 1 / (1 - edge)
            cut, vote = np.uint8(work[1, best * LANES + lane]), np.float32(np.arctanh(edge))
            _apply(bins[best], y, cut, lane, wrong, test_bins[best], vote, scores[lane])
        for row in range(len(y)):
            scale_lanes(signed, row * LANES, factors, wrong[row])
            wrong[row] = 0


@inner_kernel
def _lay_out(bins: Bytes, y: Bools, weights: Floats) -> tuple[Singles, Int32s]:
    """By row and lane, shares of the weight, negative if common. By row and feature, its sums."""
    signed = np.zeros(len(y) * LANES, dtype=np.float32)
    for lane in range(len(weights)):
        share = 1 / weights[lane].sum()
        for row in range(len(y)):
            signed[row * LANES + lane] = weights[lane, row] * (share if y[row] else -share)
    places = np.empty((len(y), len(bins)), dtype=np.int32)
    for row in range(len(y)):
        for feature in range(len(bins)):
            places[row, feature] = (bins[feature, row] * len(bins) + feature) * LANES
    return signed, places


@inner_kernel
def _find_cuts(signed: Singles, places: Int32s, sums: Singles, work: Singles) -> None:
    """Per feature and lane, the largest edge in `work[0]`, and its cut in `work[1]`.

    An edge is the weight that is right, less the weight that is wrong, if the bins up to the cut
    are called rare. It may be negative. `sums` is by bin, feature and lane, and is left empty.
    """
    for row in range(len(places)):
        for feature in range(places.shape[1]):
            add_lanes(sums, places[row, feature], signed, row * LANES)
    edges, cuts, running = work[0], work[1], work[2]
    for j in range(len(running)):
        edges[j], cuts[j], running[j] = 0, 0, 0
    for code in range(len(sums)):
        add_lanes(running, 0, sums, code * len(running))
    for j in range(len(running) - 1, -1, -1):
        running[j] = -running[j % LANES]
    for code in range(len(sums)):
        cells, cut = sums[code], np.float32(code)
        for j in range(len(running)):
            edge, best = running[j] + np.float32(2) * cells[j], edges[j]
            running[j], cells[j] = edge, 0
            cuts[j] = cut if abs(edge) > abs(best) else cuts[j]
            edges[j] = edge if abs(edge) > abs(best) else best


@inner_kernel
def _apply(
    codes: Bytes,
    y: Bools,
    cut: int,
    lane: int,
    wrong: Array,
    test_codes: Bytes,
    vote: float,
    scores: Singles,
) -> None:
    """Set the lane's bit on the rows that a stump gets wrong, and vote on the test rows."""
    bit = np.uint16(1 << lane)
    for row in range(len(y)):
        wrong[row] |= bit if (codes[row] <= cut) != y[row] else np.uint16(0)
    for row in range(len(scores)):
        scores[row] += vote if test_codes[row] <= cut else -vote

"""Whether a row lies on the segment between two of its neighbours, to within rounding."""

import numpy as np

from rarelearn.runtime.arrays import Bools, Floats, Ints
from rarelearn.runtime.kernels import inner_kernel, kernel

# One bit for each.
MAX_COLUMNS = 62


@kernel
def mark_between(
    values: Floats,
    slack: Floats,
    rows: Ints,
    near: Ints,
    needed: float,
    least_step: float,
    found: Bools,
) -> None:
    """`slack` is how far rounding may have moved each cell, and `needed` the least surprise.

    A row near one end counts as if it were `least_step` of the way along.
    """
    # A few columns may not have been blended: codes that are written as numbers.
    allowed = values.shape[1] // 4
    above, below = np.zeros(near.shape[1], np.int64), np.zeros(near.shape[1], np.int64)
    for query in range(len(rows)):
        row = rows[query]
        for one in range(near.shape[1]):
            if found[query]:
                break
            start, above[one], below[one] = near[query, one], 0, 0
            for at in range(values.shape[1]):
                above[one] |= np.int64(values[start, at] - values[row, at] > slack[row, at]) << at
                below[one] |= np.int64(values[row, at] - values[start, at] > slack[row, at]) << at
            for other in range(one):
                same_side = (above[one] & above[other]) | (below[one] & below[other])
                for _ in range(allowed):
                    same_side &= same_side - 1
                if not (same_side or found[query]):
                    found[query] = (
                        _surprise(
                            values, slack, row, start, near[query, other], allowed, least_step
                        )
                        > needed
                    )


@inner_kernel
def _surprise(
    values: Floats, slack: Floats, row: int, start: int, end: int, allowed: int, least_step: float
) -> float:
    """Minus the log of the chance that a row between two others lies so near their segment."""
    most_room, finest = 0.0 if least_step else 1.0, -1
    for at in range(values.shape[1]):
        behind, ahead = values[row, at] - values[start, at], values[end, at] - values[row, at]
        room = min(abs(behind), abs(ahead)) / max(slack[start, at], slack[end, at])
        if behind * ahead > 0 and room > most_room:
            most_room, finest = room, at
    if finest < 0:
        return 0.0
    span = values[end, finest] - values[start, finest]
    step = (values[row, finest] - values[start, finest]) / span
    blur = max(slack[start, finest], slack[end, finest]) / abs(span)
    total, n_off = 0.0, 0
    for at in range(values.shape[1]):
        span = values[end, at] - values[start, at]
        tolerance = max(slack[start, at], slack[end, at]) + blur * abs(span)
        miss = abs(values[start, at] + step * span - values[row, at])
        reach = max(least_step, min(step, 1 - step)) * abs(span) / tolerance
        if miss > tolerance:
            n_off += 1
        elif at != finest and reach > 1:
            # No random step lands on a whole number, but counts in a fixed ratio do.
            if miss < 1e-9 * abs(span) and values[row, at] % 1 == 0:
                return 0.0
            total += np.log(reach)
        if n_off > allowed:
            return 0.0
    return total - n_off * np.log(4.0 * values.shape[1])

"""Whether a row lies on the segment between two of its neighbours, to within rounding."""

import numpy as np

from rarelearn.geometry.neighbours import nearest, nearest_within
from rarelearn.geometry.sampling import positions_in
from rarelearn.planning.sample import are_whole, distinct
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix, Singles
from rarelearn.runtime.kernels import inner_kernel, kernel
from rarelearn.runtime.threads import map_blocks

# One bit for each.
MAX_COLUMNS = 62


class Cloud:
    """Rows of one class, and how far rounding could have moved each cell."""

    def __init__(self, X: Matrix, n_threads: int) -> None:
        self.values = values = X.astype(np.float64, order="C")
        self._n_threads = n_threads
        steps = [np.diff(distinct(column[:5000])).min(initial=np.inf) for column in values.T]
        self._slack = np.fmax(steps, np.abs(values) * _relative_precision(values[:200]))
        # A column or two of whole numbers may be codes, which are not blended.
        self._n_free = min(2, values.shape[1] // 4, sum(map(are_whole, values[:200].T)))
        means = np.nansum(values, axis=0) / np.maximum(1, (~np.isnan(values)).sum(axis=0))
        centred = np.nan_to_num(values - means)
        spread = centred.std(axis=0) + 1e-300
        # Samplers pick their neighbours among columns as they are, or standardised.
        scales = [spread] if spread.max() < 2 * spread.min() else [spread, spread.max()]
        self._spaces: list[Singles] = [(centred / scale).astype(np.float32) for scale in scales]

    def between(
        self, rows: Ints, ends: Ints, k: int, surprise: float, least_step: float = 0.0
    ) -> Bools:
        """Whether each row lies between two of its k nearest ends, by `surprise` nats or more.

        A row near one end counts as if it were `least_step` of the way along.
        """
        found, own = np.zeros(len(rows), dtype=bool), positions_in(ends, len(self.values))[rows]
        limits = self._n_free, surprise + 2 * np.log(max(2, min(k, len(ends))) / 2), least_step

        def search(start: int, stop: int) -> None:
            part = slice(start, stop)
            _mark_between(self.values, self._slack, rows[part], near[part], *limits, found[part])

        for points in self._spaces[: 1 if k >= len(ends) else None]:
            near = ends[nearest(points[rows], points[ends], k, self._n_threads, own=own)[0]]
            map_blocks(search, len(rows), 256, self._n_threads)
        return found

    def twins(self, rows: Ints) -> Ints:
        """Each one's nearest, as a position among them."""
        return nearest_within(self._spaces[0][rows], 1, self._n_threads)[0][:, 0]


def _relative_precision(values: Floats) -> Floats:
    """Per column: that of a file written with few significant digits, or else of a float."""
    sizes = 10.0 ** np.floor(np.log10(np.abs(np.nan_to_num(values)) + 1e-290))
    precision = np.full(values.shape[1], 1e-12)
    with np.errstate(over="ignore"):
        precision[((values.astype(np.float32) == values) | np.isnan(values)).all(axis=0)] = 5e-7
    for digits in (9, 8, 7, 6, 5):
        scaled = np.nan_to_num(values) / sizes * 10.0 ** (digits - 1)
        precision[(np.abs(scaled - scaled.round()) < 1e-4).all(axis=0)] = 10.0 ** (1 - digits)
    return precision


@kernel
def _mark_between(
    values: Floats,
    slack: Floats,
    rows: Ints,
    near: Ints,
    allowed: int,
    needed: float,
    least_step: float,
    found: Bools,
) -> None:
    """In all but `allowed` columns. Most pairs lie on one side of the row, as their bits show."""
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
        return -np.inf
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
            if miss < 1e-9 * abs(span) and reach > 3 and values[row, at] % 1 == 0:
                return -np.inf
            total += np.log(reach)
        if n_off > allowed:
            return -np.inf
    return total - n_off * np.log(4.0 * values.shape[1])

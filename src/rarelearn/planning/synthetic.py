"""Rows that SMOTE or a relative made. Each lies on the segment between two others of its class."""

import numpy as np

from rarelearn.geometry.neighbours import nearest, nearest_within
from rarelearn.geometry.sampling import positions_in
from rarelearn.planning.sample import Sample, are_whole, cells, distinct, some
from rarelearn.planning.segments import MAX_COLUMNS, mark_between
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles
from rarelearn.runtime.threads import map_blocks

_PILOT_ROWS, _PILOT_NEIGHBOURS, _PILOT_CELLS = 100, 48, 1_000_000
# A class was oversampled if this share of it lies between others, and far less of another class.
_LEAST_SHARE, _LEAST_ROWS = 0.1, 5
# Each sweep removes rows, so that the next one's neighbours reach further.
_SWEEPS, _SWEEP_PAIRS = (24, 48, 96, 384, 1536), 2e9
# How unlikely a chance alignment must be, in nats: to suspect a class, and then to drop a row.
_TO_SUSPECT, _TO_DROP = 4.0, 3.0


def find_synthetic(sample: Sample, columns: list[int]) -> Bools:
    """Per row. Oversampling stops near the size of the largest class, so that one is real."""
    numbers = [at for at in columns if sample.kind(at) in ("number", "date", "time")]
    is_made = np.zeros(len(sample.y), dtype=bool)
    for label in np.flatnonzero(sample.sizes <= 3 * np.sort(sample.sizes)[-2]).tolist():
        rows, blended = sample.class_rows[label], _blended_columns(sample, numbers, label)
        if len(rows) < 2 * _LEAST_ROWS or len(blended) < 2:
            continue
        share = _pilot(sample, rows, blended)
        if share >= max(_LEAST_SHARE, _LEAST_ROWS / len(rows)):
            rivals = [some(other, len(rows)) for other in sample.class_rows if other is not rows]
            if any(
                4 * _pilot(sample, other, blended) < share for other in rivals if len(other) > 9
            ):
                is_made[rows] = _Cloud(sample, rows, blended).sweep()
    return is_made


def _blended_columns(sample: Sample, numbers: list[int], label: int) -> list[int]:
    """Those of most values. Whole numbers may be codes or fresh ids, so they come last."""
    values = sample.values[label][:, :2000]
    counts = {at: len(distinct(values[at])) for at in numbers}
    whole = {at: are_whole(values[at]) for at in numbers}
    fine = [at for at in numbers if counts[at] > (12 if whole[at] else 4)]
    repeating = [at for at in fine if not whole[at] or counts[at] < values.shape[1]]
    fractions = [at for at in fine if not whole[at]]
    chosen = fractions if len(fractions) > 3 else repeating if len(repeating) > 2 else fine
    return sorted(chosen, key=lambda at: -counts[at])[:MAX_COLUMNS]


def _pilot(sample: Sample, rows: Ints, columns: list[int]) -> float:
    """The share of some rows that lie between others."""
    cloud = _Cloud(sample, some(rows, _PILOT_CELLS // len(columns)), columns)
    everyone = np.arange(len(cloud.values))
    return float(
        cloud.between(some(everyone, _PILOT_ROWS), everyone, _PILOT_NEIGHBOURS, _TO_SUSPECT).mean()
    )


class _Cloud:
    """One class's rows, and how far from a segment rounding could have moved each cell."""

    def __init__(self, sample: Sample, rows: Ints, columns: list[int]) -> None:
        self.values = values = cells(sample.X, rows, columns).astype(np.float64, order="C")
        self.n_threads = sample.n_threads
        steps = [np.diff(distinct(column[:5000])).min(initial=np.inf) for column in values.T]
        self.slack = np.fmax(steps, np.abs(values) * _relative_precision(values[:200]))
        means = np.nansum(values, axis=0) / np.maximum(1, (~np.isnan(values)).sum(axis=0))
        centred = np.nan_to_num(values - means)
        spread = centred.std(axis=0) + 1e-300
        # Samplers pick their neighbours among columns as they are, or standardised.
        scales = [spread] if spread.max() < 2 * spread.min() else [spread, spread.max()]
        self.spaces: list[Singles] = [(centred / scale).astype(np.float32) for scale in scales]

    def between(
        self, queries: Ints, references: Ints, k: int, surprise: float, least_step: float = 0.0
    ) -> Bools:
        found = np.zeros(len(queries), dtype=bool)
        own = positions_in(references, len(self.values))[queries]
        for points in self.spaces[: 1 if k >= len(references) else None]:
            near = references[
                nearest(points[queries], points[references], k, self.n_threads, own=own)[0]
            ]
            needed = surprise + 2 * np.log(max(1, near.shape[1]) / 2)

            def mark(start: int, stop: int, near: Ints = near, needed: float = needed) -> None:
                part = slice(start, stop)
                mark_between(
                    self.values,
                    self.slack,
                    queries[part],
                    near[part],
                    needed,
                    least_step,
                    found[part],
                )

            map_blocks(mark, len(queries), 256, self.n_threads)
        return found

    def sweep(self) -> Bools:
        is_made = np.zeros(len(self.values), dtype=bool)
        for k in _SWEEPS:
            left = np.flatnonzero(~is_made)
            if k > _SWEEPS[1] and len(left) * min(k, len(left)) ** 2 > _SWEEP_PAIRS:
                break
            is_made[left] = self.between(left, left, k, _TO_DROP)
        # What is left of them lies at the very end of a segment. There a row and its parent may
        # each seem to be between the other and a third, and only one of the two must go.
        left = np.flatnonzero(~is_made)
        is_near_end = self.between(left, left, _SWEEPS[2], _TO_DROP, 0.5)
        twins = nearest_within(self.spaces[0][left], 1, self.n_threads)[0][:, 0]
        is_made[left] = is_near_end & (~is_near_end[twins] | (twins < np.arange(len(left))))
        return is_made


def _relative_precision(values: Floats) -> Floats:
    """Per column: that of a file written with few significant digits, or else of a float."""
    sizes = 10.0 ** np.floor(np.log10(np.abs(np.nan_to_num(values)) + 1e-300))
    precision = np.full(values.shape[1], 1e-12)
    precision[((values.astype(np.float32) == values) | np.isnan(values)).all(axis=0)] = 5e-7
    for digits in (9, 8, 7, 6, 5):
        scaled = np.nan_to_num(values) / sizes * 10.0 ** (digits - 1)
        precision[(np.abs(scaled - scaled.round()) < 1e-4).all(axis=0)] = 10.0 ** (1 - digits)
    return precision

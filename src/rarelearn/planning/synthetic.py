"""Rows that SMOTE or a relative made. Each lies on the segment between two others of its class.

Cheap signs name most of them at once: more decimals than any real row has, or a place in one block
after the real rows. Those rows go only if some prove to lie between the others.
"""

import numpy as np

from rarelearn.planning.sample import Sample, are_whole, cells, distinct, some
from rarelearn.planning.segments import MAX_COLUMNS, Cloud
from rarelearn.runtime.arrays import Bools, Floats, Ints

_PILOT_ROWS, _PILOT_NEIGHBOURS, _PILOT_CELLS = 100, 48, 1_000_000
# A class was oversampled if this share of it lies between others, and far less of another class.
_LEAST_SHARE, _FEWEST_ROWS = 0.1, 5
# Each sweep removes rows, so that the next one's neighbours reach further.
_SWEEPS, _SWEEP_PAIRS, _END_ROUNDS = (24, 48, 96, 384, 1536), 1e9, 6
# How unlikely a chance alignment must be, in nats: to suspect a class, to drop one of its rows,
# and to bear out another sign, which a control then keeps honest.
_TO_SUSPECT, _TO_DROP, _TO_CONFIRM = 4.0, 3.0, (3.0, -3.0, -6.0)
_MOST_DECIMALS, _MOSTLY = 6, 0.8


def find_synthetic(sample: Sample, columns: list[int]) -> Bools:
    """Per row. Oversampling stops near the size of the largest class, so a larger one is real."""
    numbers = [at for at in columns if sample.kind(at) in ("number", "date", "time")]
    is_made = np.zeros(len(sample.y), dtype=bool)
    for label in np.flatnonzero(sample.sizes <= 3 * np.sort(sample.sizes)[-2]).tolist():
        rows, blended = sample.class_rows[label], _blended_columns(sample, numbers, label)
        if len(rows) < 2 * _FEWEST_ROWS or len(blended) < 2:
            continue
        rival = max((at for at in range(len(sample.sizes)) if at != label), key=sample.sizes.item)
        is_off_grid = _off_grid(sample, rows, blended, sample.values[rival])
        for suspects in (_appended(rows), is_off_grid):
            if (suspects := suspects & ~is_made[rows]).any():
                is_left = ~is_made[rows]
                is_made[rows[is_left]] = _confirmed(
                    sample, rows[is_left], suspects[is_left], blended
                )
        left = rows[~is_made[rows]]
        share = _pilot(sample, left, blended)
        is_plain = share >= max(_LEAST_SHARE, _FEWEST_ROWS / len(left))
        is_remnant = share > 0 and len(left) < len(rows)
        if is_plain or is_remnant:
            control = some(sample.class_rows[rival], len(left))
            if 4 * _pilot(sample, control, blended) < share:
                is_made[left] = _sweep(_cloud(sample, left, blended))
    return is_made


def find_filling(sample: Sample) -> Bools:
    """A last block that makes a class, found here and there before it, exactly as large as another.

    Rounded to a few coarse values, made rows give no other sign.
    """
    is_filling = np.zeros(len(sample.y), dtype=bool)
    rows = sample.class_rows[sample.y[-1]]
    in_block = _appended(rows)
    is_scattered = np.count_nonzero(np.diff(rows[~in_block]) > 1) >= 2 * _FEWEST_ROWS
    if is_scattered and np.count_nonzero(sample.sizes == len(rows)) > 1:
        is_filling[rows[in_block]] = True
    return is_filling


def _blended_columns(sample: Sample, numbers: list[int], label: int) -> list[int]:
    """Those of most values. Whole numbers may be codes or fresh ids, so they come last."""
    values = sample.values[label][:, :2000]
    counts = {at: len(distinct(values[at])) for at in numbers}
    whole = {at: are_whole(values[at]) for at in numbers}
    fine = [at for at in numbers if counts[at] > (8 if whole[at] else 4)]
    repeating = [at for at in fine if not whole[at] or counts[at] < values.shape[1]]
    fractions = [at for at in fine if not whole[at]]
    chosen = fractions if len(fractions) > 3 else repeating if len(repeating) > 2 else fine
    return sorted(chosen, key=lambda at: -counts[at])[:MAX_COLUMNS]


def _appended(rows: Ints) -> Bools:
    """The class's last unbroken run of rows, if it is long."""
    in_run = rows[-1] - rows == np.arange(len(rows))[::-1]
    return in_run & (in_run.sum() >= max(4 * _FEWEST_ROWS, _LEAST_SHARE * len(rows)))


def _off_grid(sample: Sample, rows: Ints, columns: list[int], real: Floats) -> Bools:
    """Rows with more decimals in some column than another class ever has there."""

    def fits(values: Floats, decimals: int) -> Bools:
        return ~(np.abs(values - values.round(decimals)) > 2e-7 * np.abs(values))

    is_off = np.zeros(len(rows), dtype=bool)
    for at in columns:
        if fits(real[at, :20], _MOST_DECIMALS).all():
            grids = (n for n in range(_MOST_DECIMALS + 1) if fits(real[at, :2000], n).all())
            if (decimals := next(grids, None)) is not None:
                is_off |= ~fits(sample.X[rows, at].astype(np.float64), decimals)
    return is_off & (is_off.mean() >= _LEAST_SHARE)


def _confirmed(sample: Sample, rows: Ints, suspects: Bools, columns: list[int]) -> Bools:
    """The suspects, if far more of them than of the other rows lie between two of those."""
    others, tried = np.flatnonzero(~suspects), np.flatnonzero(suspects)
    if len(others) < 3 or len(tried) < _FEWEST_ROWS:
        return np.zeros(len(rows), dtype=bool)
    others, first = some(others, _PILOT_CELLS // len(columns)), tried[:10]
    tried = np.r_[first, some(tried, _PILOT_ROWS // 2)]
    cloud = _cloud(sample, rows[np.r_[tried, others]], columns)
    parents = len(tried) + np.arange(len(others))
    queries = np.r_[: len(tried), some(parents, _PILOT_ROWS // 2)]
    for k in (_PILOT_NEIGHBOURS, 8 * _PILOT_NEIGHBOURS):
        for surprise in _TO_CONFIRM:
            found, control = np.split(
                cloud.between(queries, parents, k, surprise, 0.5), [len(tried)]
            )
            if found.mean() > 0.25 + 2.5 * control.mean():
                # A block of made rows may begin with real ones, the table's last.
                is_block = found.mean() >= _MOSTLY and np.ptp(first) < len(first)
                suspects = suspects.copy()
                suspects[first[: found[: len(first)].argmax()]] = not is_block
                return suspects
    return np.zeros(len(rows), dtype=bool)


def _pilot(sample: Sample, rows: Ints, columns: list[int]) -> float:
    """The share of some rows that lie between others."""
    cloud = _cloud(sample, some(rows, _PILOT_CELLS // len(columns)), columns)
    everyone = np.arange(len(cloud.values))
    found = cloud.between(some(everyone, _PILOT_ROWS), everyone, _PILOT_NEIGHBOURS, _TO_SUSPECT)
    return float(found.mean())


def _sweep(cloud: Cloud) -> Bools:
    is_made = np.zeros(len(cloud.values), dtype=bool)
    for k in _SWEEPS:
        left = np.flatnonzero(~is_made)
        if k > _SWEEPS[1] and len(left) * min(k, len(left)) ** 2 > _SWEEP_PAIRS:
            break
        is_made[left] = cloud.between(left, left, k, _TO_DROP)
    # What is left of them lies at the very end of a segment. There a row and its parent may each
    # seem to be between the other and a third, and only one of the two must go. If both were made,
    # the other goes in a later round.
    for _ in range(_END_ROUNDS):
        left = np.flatnonzero(~is_made)
        is_near_end = cloud.between(left, left, _SWEEPS[2], _TO_DROP, 0.5)
        if not is_near_end.any():
            break
        twins = cloud.twins(left)
        is_made[left] = is_near_end & (~is_near_end[twins] | (twins < np.arange(len(left))))
    return is_made


def _cloud(sample: Sample, rows: Ints, columns: list[int]) -> Cloud:
    return Cloud(cells(sample.X, rows, columns), sample.n_threads)

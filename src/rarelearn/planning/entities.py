"""A column that names a customer, a patient or the like, whose rows are not independent.

A useful category also has rows that share labels. An entity's rows share nearly all of theirs, or
they also look alike, so that a model can recognise the entity without its name.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarelearn.planning.sample import Sample, are_whole, distinct, present, ranks_of, some
from rarelearn.runtime.arrays import Bools, Floats, Ints

_FEWEST_VALUES, _FEWEST_PAIRS = 12, 10
# A value that this share of the rows has stands for "unknown", not for someone.
COMMON_SHARE = 0.1
# Of the rare rows, at least this share has a relative.
_LEAST_RELATED = 0.25
_MOST_PAIRS, _MOST_COLUMNS, _FEWEST_THROUGHOUT = 400, 50, 3
# Shared labels are enough if the groups are this many and this small.
_MANY_VALUES, _SMALL_GROUP = 50, 100
# The less that labels agree, the more alike the rows must be; at last, in fine-grained columns.
_SAME_LABELS, _SIMILAR_LABELS, _RELATED_LABELS = 0.8, 0.4, 0.08
_A_LITTLE_ALIKE, _ALIKE = 0.4, 0.65


@dataclass(frozen=True)
class Entity:
    at: int
    # How often a rare row's relative is rare too, from 0 for chance to 1 for always.
    agreement: float
    # How much closer relatives are in the other columns, from 0 for not at all to 1 for equal.
    likeness: float
    n_values: int
    # Whether its values are mere names, or also an amount that the entity has.
    is_name: bool


def find_entities(
    sample: Sample, candidates: list[int], features: list[int], positive: int
) -> list[Entity]:
    """The one that leaks most comes first."""
    others = np.delete(np.arange(len(sample.sizes)), positive)
    rare, common = sample.values[positive], np.hstack([sample.values[label] for label in others])
    scales = np.array(
        [sample.sizes[positive] / rare.shape[1], sample.sizes[others].sum() / common.shape[1]]
    )
    compared = _Compared(sample, rare, some(np.array(features), _MOST_COLUMNS))
    found = (
        _measure(sample, at, _Tally(rare[at], common[at], scales), compared) for at in candidates
    )

    def leak(entity: Entity) -> tuple[float, ...]:
        return entity.is_name, round(entity.agreement * (1 + entity.likeness), 1), entity.n_values

    return sorted(filter(None, found), key=leak, reverse=True)


class _Tally:
    """One column's values in the drawn rows. A rare and a common one stand for `scales` rows."""

    def __init__(self, rare: Floats, common: Floats, scales: Floats) -> None:
        self.order = np.argsort(rare, kind="stable")
        self.rare = present(rare[self.order])
        self.common = np.sort(present(common))
        self.scales = scales
        self.totals = scales * (len(self.rare), len(self.common))

    def rows_with(self, values: Floats) -> Floats:
        """In the whole table: the rare ones, and the common ones."""
        sides = self.rare, self.common
        counts = [
            np.searchsorted(side, values, "right") - np.searchsorted(side, values) for side in sides
        ]
        return self.scales[:, None] * counts

    def agreement(self, relatives: Floats) -> float:
        prevalence = self.totals[0] / self.totals.sum()
        return float(
            (relatives[0].sum() / max(relatives.sum(), 1) - prevalence) / max(1 - prevalence, 1e-9)
        )


class _Compared:
    """The rare rows' ranks in some columns."""

    def __init__(self, sample: Sample, rare: Floats, columns: Ints) -> None:
        self._rare, self._columns, self._is_category = rare, columns, sample.is_category[columns]

    @cached_property
    def _ranks(self) -> Ints:
        return ranks_of(self._rare[self._columns])

    @cached_property
    def _is_fine(self) -> Bools:
        return np.array(
            [
                not are_whole(column) and len(distinct(column)) > 20
                for column in self._rare[self._columns]
            ]
        )

    def differ(self, rows: Ints, relatives: Ints, own: int) -> Bools:
        ranks = self._ranks[self._columns != own]
        return (ranks[:, rows] != ranks[:, relatives]).any(axis=0)

    def likeness(self, rows: Ints, relatives: Ints, strangers: Ints, own: int) -> list[float]:
        """In any columns, and in fine ones. Of the closer half, as the rest may vary freely."""
        near, far = (
            np.abs(self._ranks[:, rows] - self._ranks[:, to]) for to in (relatives, strangers)
        )
        varies = ((far > 0).mean(axis=1) > 0.25) & (self._columns != own)
        throughout = _likeness_throughout(near[varies & self._is_fine], far[varies & self._is_fine])
        near, far = (
            np.where(self._is_category[:, None], gaps > 0, gaps).mean(axis=1)
            for gaps in (near, far)
        )
        gains = (np.sort(1 - near[used] / far[used]) for used in (varies, varies & self._is_fine))
        in_any, in_fine = (
            float(one[-max(2, len(one) // 2) :].mean()) if len(one) > 1 else 0.0 for one in gains
        )
        return [in_any, max(in_fine, throughout)]


def _likeness_throughout(near: Ints, far: Ints) -> float:
    """Of the median pair, as some rows may bear another's id: reused, or copied by a sampler.

    Columns derived from one another pass that test too, so the least alike column counts.
    """
    if len(near) < _FEWEST_THROUGHOUT:
        return 0.0
    return float((1 - np.median(near, axis=1) / np.median(far, axis=1).clip(1)).min())


def _measure(sample: Sample, at: int, tally: _Tally, compared: _Compared) -> Entity | None:
    rare, order = tally.rare, tally.order
    pairs = np.flatnonzero(rare[1:] == rare[:-1])
    if len(pairs) < _FEWEST_PAIRS:
        return None
    values = distinct(np.r_[rare, tally.common])
    if len(values) < _FEWEST_VALUES:
        return None
    own = tally.rows_with(rare)
    is_someone = own.sum(axis=0) < COMMON_SHARE * tally.totals.sum()
    shared = tally.agreement(own[:, is_someone] - [[tally.scales[0]], [0]])
    if shared < _RELATED_LABELS or is_someone.mean() < 0.5:
        return None
    # Wholly equal rows are copies, which any column would seem to tie.
    pairs = pairs[is_someone[pairs] & compared.differ(order[pairs], order[pairs + 1], at)]
    if len(pairs) < max(_FEWEST_PAIRS, _LEAST_RELATED * len(rare) / 2 / tally.scales[0]):
        return None
    # An amount makes rows alike too, and as much so at the next value as at the same one.
    pairs = some(pairs, _MOST_PAIRS)
    beside = np.searchsorted(rare, rare[pairs], "right") % len(rare)
    likeness, fine_likeness = compared.likeness(order[pairs], order[pairs + 1], order[beside], at)
    following = values[np.searchsorted(values, rare[is_someone], "right") % len(values)]
    excess = shared - max(0.0, tally.agreement(tally.rows_with(following)))
    is_small = len(values) >= _MANY_VALUES and tally.totals.sum() <= _SMALL_GROUP * len(values)
    share_labels = excess >= _SAME_LABELS and (is_small or likeness >= _A_LITTLE_ALIKE)
    look_alike = (excess >= _SIMILAR_LABELS or shared >= _SAME_LABELS) and likeness >= _ALIKE
    are_many = len(pairs) >= 3 * _FEWEST_PAIRS
    match_finely = excess >= _RELATED_LABELS and fine_likeness >= _ALIKE and are_many
    if not (share_labels or look_alike or match_finely):
        return None
    # Measurements repeat for many reasons. One stands for an entity only if it ties most rare rows.
    is_code = sample.is_category[at] or are_whole(values)
    n_tying = len(distinct(rare[pairs]))
    ties_most = (own[0] > tally.scales[0]).mean() > 0.5 and n_tying >= _FEWEST_PAIRS
    if not (is_code or (ties_most and max(shared, likeness) >= _SAME_LABELS)):
        return None
    is_dense = np.ptp(values) < 10 * max(len(values), tally.totals.sum() / own.sum(axis=0).mean())
    is_name = sample.is_category[at] or (is_code and (is_dense or not _has_trend(rare, values)))
    return Entity(at, shared, likeness, len(values), bool(is_name))


def _has_trend(rare: Floats, values: Floats) -> bool:
    """Whether the values of rare rows are higher or lower than others, beyond chance."""
    places = np.searchsorted(values, distinct(rare)) / len(values)
    return bool(abs(places.mean() - 0.5) * np.sqrt(12 * len(places)) > 3)

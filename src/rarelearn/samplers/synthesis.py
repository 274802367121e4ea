"""SMOTE's one step (Chawla et al. 2002): new rows on the lines between neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarelearn.geometry.neighbours import nearest
from rarelearn.geometry.sampling import at_most, positions_in
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, Singles
from rarelearn.runtime.kernels import kernel
from rarelearn.runtime.threads import map_blocks

_BLOCK_CELLS = 1 << 18


class Plan(NamedTuple):
    """Each new row lies `steps` of the way from its seed row to its partner."""

    seeds: Ints
    partners: Ints
    steps: Floats

    @staticmethod
    def join(plans: Sequence["Plan"]) -> "Plan":
        empty = Plan(np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64), np.zeros(0))
        return (
            plans[0]
            if len(plans) == 1
            else Plan(*map(np.concatenate, zip(empty, *plans, strict=True)))
        )

    def among(self, rows: Ints) -> "Plan":
        """From positions in `rows` to the rows themselves."""
        return Plan(rows[self.seeds], rows[self.partners], self.steps)

    def donors(self) -> Ints:
        """The nearer of the two rows, which gives the cells that cannot be averaged."""
        return np.where(self.steps < 0.5, self.seeds, self.partners)


def plan_rows(
    points: Singles,
    counts: Ints,
    k: int,
    sample_size: int | None,
    rng: np.random.Generator,
    n_threads: int,
) -> Plan:
    """`counts` rows from each point, towards one of its k nearest. A lone point is copied."""
    used = np.flatnonzero(counts)
    references = at_most(len(points), sample_size, rng)
    own = positions_in(references, len(points))[used]
    neighbours = references[nearest(points[used], points[references], k, n_threads, own=own)[0]]
    if not neighbours.shape[1]:
        neighbours = used[:, None]
    places = np.repeat(np.arange(len(used)), counts[used])
    choices = rng.integers(neighbours.shape[1], size=len(places))
    partners = neighbours.ravel()[places * neighbours.shape[1] + choices]
    return Plan(used[places], partners, rng.random(len(places)))


def spread_evenly(total: int, rates: Floats, rng: np.random.Generator) -> Ints:
    """Counts that add up to `total`, each within 1 of its share, with remainders left to chance."""
    order = rng.permutation(len(rates))
    marks = np.floor(rates[order].cumsum() * (total / rates.sum()) + rng.random() * (1 - 1e-6))
    marks[np.flatnonzero(rates[order])[-1] :] = total
    counts = np.empty(len(rates), dtype=np.int64)
    counts[order] = np.diff(marks.clip(max=total), prepend=0)
    return counts


def interpolate(
    X: Matrix, is_discrete: Bools, plan: Plan, n_threads: int, out: Matrix | None = None
) -> Matrix:
    """Discrete cells, and those where either row has a gap, come from the nearer row."""
    made = np.empty((len(plan.seeds), X.shape[1]), dtype=X.dtype) if out is None else out
    # The few rows that are read, packed together so that they stay in cache.
    is_parent = np.zeros(len(X), dtype=bool)
    is_parent[plan.seeds] = is_parent[plan.partners] = True
    parents = np.flatnonzero(is_parent)
    source, places = np.ascontiguousarray(X[parents]), positions_in(parents, len(X))

    def fill(start: int, stop: int) -> None:
        part = (array[start:stop] for array in plan)
        _interpolate(source, places, is_discrete, *part, made[start:stop])

    map_blocks(fill, len(made), max(1, _BLOCK_CELLS // X.shape[1]), n_threads)
    return made


@kernel
def _interpolate(
    source: Array,
    places: Ints,
    is_discrete: Bools,
    seeds: Ints,
    partners: Ints,
    steps: Floats,
    made: Array,
) -> None:
    for row in range(len(made)):
        seed, partner, step = places[seeds[row]], places[partners[row]], steps[row]
        for column in range(made.shape[1]):
            start, end = source[seed, column], source[partner, column]
            between = start + step * (end - start)
            nearer = start if step < 0.5 else end
            made[row, column] = nearer if is_discrete[column] | np.isnan(between) else between

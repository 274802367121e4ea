"""Which candidates explain more of the pilot's errors than chance would, the best first."""

import itertools
from collections.abc import Mapping

import numpy as np

from rarelearn.features.formulas import ALONE, OPERATORS, Formula, best_intervals
from rarelearn.features.keys import Levels, shared_errors
from rarelearn.features.pilot import Errors, Pilot
from rarelearn.runtime.arrays import Floats, Ints, Matrix

# One, two or three columns.
Cross = tuple[int, ...]

_SEARCHED_ROWS, _RESCORED = 1500, 60
# A triple must explain this many times as much as each of its pairs.
_TRIPLE_MARGIN = 1.2


def strongest(numbers: list[int], pilot: Pilot, rng: np.random.Generator) -> list[int]:
    """By how well each splits the labels alone."""
    balanced = np.where(pilot.y, 1 / pilot.y.mean(), -1 / (1 - pilot.y.mean()))
    rows = rng.permutation(len(balanced))[:_SEARCHED_ROWS]
    columns = pilot.X[rows][:, numbers].T
    found = _intervals(columns, alone(len(numbers)), balanced[rows], balanced[rows] ** 2)
    return [numbers[at] for at in np.argsort(-found[:, 0], kind="stable")]


def best_splits(
    columns: Floats, candidates: Ints, errors: Errors, rng: np.random.Generator, limit: int
) -> list[int]:
    """Greedily: what one candidate explains leaves the errors before the next is chosen."""
    if not len(candidates):
        return []
    rows, gradients, variances = errors.telling_rows(_SEARCHED_ROWS, rng)
    columns = columns[:, rows]
    # What the best of so many candidates, each with its many ranges, reaches by chance.
    bar = 2 * np.log(len(candidates)) + 10
    gains = _intervals(columns, candidates, gradients, variances)[:, 0]
    waiting = np.argsort(-gains, kind="stable")[:_RESCORED]
    chosen: list[int] = []
    while len(waiting) and len(chosen) < limit:
        found = _intervals(columns, candidates[waiting], gradients, variances)
        best = found[:, 0].argmax()
        gain, low, high = found[best]
        if gain < bar:
            break
        a, b, step = candidates[waiting[best]]
        values = columns[a] if step == ALONE else Formula(a, b, OPERATORS[step]).values(columns.T)
        inside = (values > low) & (values <= high)
        for side in (inside, ~inside):
            shift = gradients[side].sum() / (variances[side].sum() + 1e-12)
            gradients[side] -= variances[side] * shift
        chosen.append(int(waiting[best]))
        waiting = np.delete(waiting, best)
    return chosen


def erring(
    crosses: list[Cross], levels: Mapping[int, Levels], X: Matrix, errors: Errors
) -> list[Cross]:
    """Those in whose cells the rows err together."""
    if not crosses:
        return []
    used = sorted({at for cross in crosses for at in cross})
    codes = np.array([levels[at].of(X) for at in used], dtype=np.int32)
    triples = np.searchsorted(used, [(*cross, cross[0], cross[0])[:3] for cross in crosses])
    found = np.empty((len(crosses), 2))
    shared_errors(codes, triples, errors.gradients, errors.variances, found)
    shared, noise = found.T
    # The more crosses are tried, the more standard errors the luckiest reaches.
    is_clear = shared > np.maximum(5, (2.5 + 0.4 * np.log(len(crosses))) * noise)
    gains = dict(zip(crosses, shared, strict=True))

    def adds_to_its_parts(cross: Cross) -> bool:
        parts = itertools.combinations(cross, len(cross) - 1)
        return all(gains[cross] > _TRIPLE_MARGIN * gains.get(part, 0) for part in parts)

    clear = filter(adds_to_its_parts, itertools.compress(crosses, is_clear))
    return sorted(clear, key=lambda cross: -gains[cross])


def alone(count: int) -> Ints:
    """Candidates that are each of so many columns as it is."""
    return np.c_[np.arange(count), np.arange(count), np.full(count, ALONE)]


def _intervals(columns: Floats, candidates: Ints, gradients: Floats, variances: Floats) -> Floats:
    found = np.empty((len(candidates), 3))
    columns = np.ascontiguousarray(columns, np.float64)
    best_intervals(columns, candidates, gradients, variances, found)
    return found

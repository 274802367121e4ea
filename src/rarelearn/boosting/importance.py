"""Importance sampling: a row's chance of being drawn grows with how wrong the model is on it."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from rarelearn.boosting.rows import Shard
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles
from rarelearn.runtime.draws import mix
from rarelearn.runtime.kernels import kernel

# chance = exp(level + SLOPE × wrongness), between exp(floor) and 1. Wrongness is the log-odds of
# the class that the row is not in. A slope of 1 would follow the gradient; less allows for scores
# going stale.
SLOPE = 0.75
# Chances come in steps of one over this, so a sample must hold a row in every MOST_ROWS_PER_DRAWN.
_STEPS = 1 << 16
MOST_ROWS_PER_DRAWN = 4000
_RUN = 4096
_WRONGNESS = np.linspace(-40, 0, 161)


@dataclass(frozen=True)
class ImportanceDraw:
    level: float
    floor: float
    start: float
    key: int

    def __call__(self, shard: Shard) -> tuple[Ints, Singles]:
        key = hash((self.key, *shard.number))
        return _draw(
            shard.scores, shard.y, self.start, self.level, self.floor, _log_uniforms(), key
        )


def floor_for(size: float, n_rows: int) -> float:
    """No row stands for more than about a thousand, unless easy rows would then fill the sample."""
    return min(-7.0, math.log(0.2 * size / n_rows))


def level_for(size: float, floor: float, wrongness: Singles, counts: Singles) -> float:
    """The level that draws about `size` rows, from a sample whose rows each stand for `counts`."""
    buckets = (wrongness.clip(_WRONGNESS[0], 0) * 4 + 160.5).astype(np.intp)
    levels, chances = _chance_table(floor)
    return float(np.interp(size, chances @ np.bincount(buckets, counts, len(_WRONGNESS)), levels))


@lru_cache(8)
def _chance_table(floor: float) -> tuple[Floats, Floats]:
    levels = np.linspace(floor, 30, 75)
    return levels, np.exp((levels[:, None] + SLOPE * _WRONGNESS).clip(floor, 0))


@cache
def _log_uniforms() -> Singles:
    """Runs of rows read this from a random offset, so a draw costs one comparison per row."""
    evenly = (np.random.default_rng(0).permutation(_STEPS) + 0.5) / _STEPS
    return np.log(np.resize(evenly, _STEPS + _RUN)).astype(np.float32)


@kernel
def _draw(
    scores: Singles,
    y: Bools,
    start: float,
    level: float,
    floor: float,
    log_uniforms: Singles,
    key: int,
) -> tuple[Ints, Singles]:
    single = np.float32
    rows, counts = np.empty(len(y), dtype=np.int64), np.empty(len(y), dtype=np.float32)
    log_chances, drawn = np.empty(_RUN, dtype=np.float32), np.zeros(_RUN, dtype=np.uint8)
    count = 0
    for at in range(0, len(y), _RUN):
        size = min(_RUN, len(y) - at)
        offset = np.int64(mix(key, at) % np.uint64(_STEPS))
        bars, run_scores, run_y = log_uniforms[offset:], scores[at:], y[at:]
        for i in range(size):
            logit = run_scores[i] + single(start)
            wrongness = min(-logit if run_y[i] else logit, single(0))
            log_chances[i] = max(single(level) + single(SLOPE) * wrongness, single(floor))
            drawn[i] = bars[i] < log_chances[i]
        first = count
        for i in range(size):
            rows[np.uint64(count)] = at + i
            count += drawn[i]
        for i in range(first, count):
            log_chance = log_chances[rows[i] - at]
            counts[i] = _STEPS / np.rint(np.exp(log_chance) * _STEPS) if log_chance < 0 else 1.0
    return rows[:count], counts[:count]

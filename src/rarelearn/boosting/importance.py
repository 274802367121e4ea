"""Importance sampling: a row is drawn with a chance that grows with how wrong the model is on it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rarelearn.boosting.rows import SHARD_ROWS, Shard
from rarelearn.runtime.arrays import Bools, Floats, Ints, Singles
from rarelearn.runtime.kernels import kernel, mix

# chance = min(1, exp(level + SLOPE × wrongness)), where wrongness is the log-odds of the class
# that the row is not in. A slope of 1 would follow the gradient; less allows for scores going stale.
SLOPE = 0.75
# No row stands for more than e^7, about a thousand.
_MIN_LOG_CHANCE = -7.0
_RUN = 4096


@dataclass(frozen=True)
class ImportanceDraw:
    level: float
    start: float
    key: int

    def __call__(self, shard: Shard) -> tuple[Ints, Singles]:
        key = hash((self.key, *shard.number))
        return _draw(shard.scores, shard.y, self.start, self.level, _log_uniforms(), key)


def level_for(size: float, wrongness: Singles, counts: Singles) -> float:
    """The level that draws about `size` rows, from a sample whose rows each stand for `counts`."""
    steps = np.linspace(-40, 0, 161)
    buckets = (wrongness.clip(steps[0], 0) * 4 + 160.5).astype(np.intp)
    population = np.bincount(buckets, counts, len(steps))
    levels, chances = _chance_table()
    return float(np.interp(size, chances @ population, levels))


@cache
def _chance_table() -> tuple[Floats, Floats]:
    levels = np.linspace(_MIN_LOG_CHANCE, 30, 75)
    log_chances = levels[:, None] + SLOPE * np.linspace(-40, 0, 161)
    return levels, np.exp(log_chances.clip(_MIN_LOG_CHANCE, 0))


@cache
def _log_uniforms() -> Singles:
    """Runs of rows read this from a random offset, so a draw costs one comparison per row."""
    evenly = (np.random.default_rng(0).permutation(SHARD_ROWS) + 0.5) / SHARD_ROWS
    return np.log(np.resize(evenly, SHARD_ROWS + _RUN)).astype(np.float32)


@kernel
def _draw(
    scores: Singles, y: Bools, start: float, level: float, log_uniforms: Singles, key: int
) -> tuple[Ints, Singles]:
    single = np.float32
    rows, weights = np.empty(len(y), dtype=np.int64), np.empty(len(y), dtype=np.float32)
    log_chances, drawn = np.empty(_RUN, dtype=np.float32), np.zeros(_RUN, dtype=np.uint8)
    count = 0
    for at in range(0, len(y), _RUN):
        size = min(_RUN, len(y) - at)
        offset = np.int64(mix(key, at) % np.uint64(len(log_uniforms) - _RUN))
        bars, run_scores, run_y = log_uniforms[offset:], scores[at:], y[at:]
        for i in range(size):
            logit = run_scores[i] + single(start)
            wrongness = min(-logit if run_y[i] else logit, single(0))
            log_chances[i] = max(single(level) + single(SLOPE) * wrongness, single(_MIN_LOG_CHANCE))
            drawn[i] = bars[i] < log_chances[i]
        first = count
        for i in range(size):
            rows[np.uint64(count)] = at + i
            count += drawn[i]
        for i in range(first, count):
            log_chance = log_chances[rows[i] - at]
            weights[i] = np.exp(-log_chance) if log_chance < 0 else single(1)
    return rows[:count], weights[:count]

"""RareBoost's plan: how many rows to draw, how fast to learn, and when to stop."""

import math
from dataclasses import dataclass

import numpy as np

from rarelearn.boosting.gradient import Batch
from rarelearn.boosting.importance import MOST_ROWS_PER_DRAWN, ImportanceDraw, floor_for, level_for
from rarelearn.boosting.rows import JUDGES, Sample
from rarelearn.runtime.arrays import Singles
from rarelearn.task import Task
from rarelearn.validation.logistic import fit_logistic, log_losses

# With fewer rare rows than this, the best of all cuts mostly fits noise, so cuts are random.
_FEW_RARE, _MANY_CATEGORIES = 500, 50
HELD_SHARE = 0.12
# With fewer rare rows than this, a held-out share is too noisy to steer by and too dear to lose.
MIN_RARE_TO_HOLD = 200
_TREES_PER_DRAW = 16
# Held-out gains below this share of the total are mostly noise.
_LEAST_PROGRESS = 2e-3
# Once the held-out rows have had their say, this share of trees more is grown on all the rows.
_CLOSING_SHARE = 0.2
# A batch is undone if it raises the held-out loss by more than this many standard errors.
_SETBACK_ERRORS = 0.7
# Each setback scales the learning rate and the L2 penalty; each success forgives part of one.
_RATE_PER_SETBACK, _L2_PER_SETBACK, _FORGIVEN = 0.7, 3.0, 0.3
# Pulls the held-out slope and intercept towards 1 and 0, where separated classes leave them free.
_CALIBRATION_PENALTY = np.array([10.0, 1.0])


@dataclass(frozen=True)
class Census:
    """What the plan needs to know of the rows, which may be on other machines."""

    n_rows: int
    n_rare: int
    # Log-odds of the rare class, by weight.
    start: float
    # The most in any one column.
    n_categories: int = 0

    @staticmethod
    def of(task: Task) -> "Census":
        return Census(len(task.y), task.n_rare, task.log_odds(), int(task.n_categories.max()))

    @property
    def sample_size(self) -> float:
        for_rare = min(3.5 * self.n_rare, 150 * math.sqrt(self.n_rare))
        return max(6000.0, for_rare, self.n_rows / MOST_ROWS_PER_DRAWN)

    @property
    def l2(self) -> float:
        """About the hessian of a hundred average rows."""
        return max(1.0, 100 * self.n_rare / self.n_rows)

    @property
    def has_few_rare(self) -> bool:
        # The rates of many categories are noisy themselves, which doubles what is needed.
        return self.n_rare < _FEW_RARE * (2 if self.n_categories > _MANY_CATEGORIES else 1)

    @property
    def depth(self) -> int:
        """Leaves of some 16 rows or more."""
        return min(7, max(3, self.n_rows.bit_length() - 5))

    @property
    def n_bins(self) -> int:
        return 31 if self.has_few_rare else 127

    def n_estimators(self, n_columns: int) -> int:
        """Short tables run out of things to learn, and wide ones of time."""
        return max(100, min(600, self.n_rows // 4, 300_000 // n_columns))

    def learning_rate(self, n_estimators: int) -> float:
        """Higher with fewer trees, with further to climb, and with more evidence."""
        climb = max(0.3, math.log(self.n_rows / self.n_rare - 1 + 1e-9) / 3.6) ** 1.5
        pace = max(min(1.5, climb), min(1.0, math.sqrt(self.n_rare / 50_000)))
        return min(0.8, (0.35 if self.has_few_rare else 0.5) * (100 / n_estimators) ** 0.45 * pace)


class ImportancePlan:
    """Draws by importance and, while some rows are held out, steers by their loss.

    That loss is taken after recalibration. Raw log loss turns up as soon as the model grows
    overconfident, long before its ranking stops improving; and the recalibration, kept as
    `calibration`, is what corrects the overconfidence.
    """

    def __init__(
        self, census: Census, n_estimators: int, learning_rate: float, watches: bool, seed: int
    ) -> None:
        self.start, self._census, self._rate, self._seed = census.start, census, learning_rate, seed
        self.calibration = np.array([1.0, 0.0])
        self._floor, self._last_tree = floor_for(census.sample_size, census.n_rows), n_estimators
        self._watch_until = int(n_estimators / (1 + _CLOSING_SHARE)) if watches else 0
        self._n_grown = self._batch_size = self._best_at = 0
        self._setbacks = self._gain = self._best_gain = 0.0
        counts = np.array([census.n_rows - census.n_rare, census.n_rare], dtype=np.float32)
        self._aim(np.array([self.start, -self.start], dtype=np.float32), counts)

    def next_batch(self) -> Batch | None:
        watching = self._n_grown < self._watch_until
        left = (self._watch_until if watching else self._last_tree) - self._n_grown
        if left <= 0:
            return None
        # The first trees move the scores most, so their samples go stale soonest.
        fresh_for = min(_TREES_PER_DRAW, max(2, self._n_grown // 2))
        sees_every_row = self._level == math.inf and not watching
        self._batch_size = min(left, 4 * _TREES_PER_DRAW if sees_every_row else fresh_for)
        return Batch(
            ImportanceDraw(self._level, self._floor, self.start, hash((self._seed, self._n_grown))),
            self._batch_size,
            self._rate * _RATE_PER_SETBACK**self._setbacks,
            self._census.l2 * _L2_PER_SETBACK**self._setbacks,
            trains_on_held=not watching,
        )

    def observe(self, sample: Sample, before: Singles, after: Singles) -> bool:
        watching = self._n_grown < self._watch_until
        self._n_grown += self._batch_size
        keep = self._judge(sample, before, after) if watching else True
        if keep and self._level < math.inf:
            logits = np.log(after)
            self._aim(np.where(sample.y, -logits, logits), sample.counts)
        return keep

    def _aim(self, wrongness: Singles, counts: Singles) -> None:
        size = self._census.sample_size
        self._level = (
            level_for(size, self._floor, wrongness, counts)
            if size < self._census.n_rows
            else math.inf
        )

    def _judge(self, sample: Sample, before: Singles, after: Singles) -> bool:
        held = np.flatnonzero(sample.roles == JUDGES)
        y, weight = sample.y[held].astype(float), sample.weight[held].astype(float)
        losses, calibrations = [], []
        for odds in (before, after):
            features = np.array([np.log(odds[held]), np.ones(len(held))])
            identity = np.array([1.0, 0.0])
            fitted = fit_logistic(
                features, y, weight, _CALIBRATION_PENALTY, identity, self.calibration, 0.05
            )
            # A slope near zero would erase the ranking on the word of a few held-out rows.
            calibrations.append(fitted if fitted[0] > 0.05 else self.calibration)
            losses.append(log_losses(calibrations[-1] @ features, y) * weight)
        gains = losses[0] - losses[1]
        keep = bool(gains.sum() >= -_SETBACK_ERRORS * math.sqrt(gains @ gains))
        self.calibration = calibrations[keep]
        self._setbacks = max(0.0, self._setbacks - _FORGIVEN) if keep else self._setbacks + 1
        self._gain += gains.sum() if keep else 0.0
        self._stop_if_stalled()
        return keep

    def _stop_if_stalled(self) -> None:
        if self._gain > self._best_gain * (1 + _LEAST_PROGRESS):
            self._best_gain, self._best_at = self._gain, self._n_grown
        elif self._n_grown - self._best_at >= max(30, 0.3 * self._best_at):
            self._watch_until = self._n_grown
            closing = math.ceil(_CLOSING_SHARE * self._best_at)
            self._last_tree = min(self._last_tree, self._n_grown + closing)

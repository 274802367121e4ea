"""RareBoost's plan: which rows to draw, when to slow down, and when to stop."""

import math

import numpy as np

from rarelearn.boosting.defaults import Census
from rarelearn.boosting.gradient import Batch
from rarelearn.boosting.importance import ImportanceDraw, floor_for, level_for
from rarelearn.boosting.rows import JUDGES, Sample
from rarelearn.runtime.arrays import Singles
from rarelearn.validation.logistic import fit_logistic, log_losses

HELD_SHARE = 0.12
# With fewer rare rows than this, a held-out share is too noisy to steer by and too dear to lose.
MIN_RARE_TO_HOLD = 200
_TREES_PER_DRAW = 16
# The first trees move the scores most, so their samples go stale soonest; less so an ample one.
_FIRST_TREES, _FIRST_TREES_IF_AMPLE, _AMPLE_SHARE = 2, 4, 1 / 8
# Held-out gains below this share of the total are mostly noise.
_LEAST_PROGRESS = 2e-3
# Once the held-out rows have had their say, this share of trees more is grown on all the rows.
_CLOSING_SHARE = 0.2
# Each setback scales the learning rate; each success forgives part of one.
_RATE_PER_SETBACK, _FORGIVEN = 0.7, 0.3
# Pulls the held-out slope and intercept towards 1 and 0, where separated classes leave them free.
_CALIBRATION_PENALTY = np.array([10.0, 1.0])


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
        is_ample = census.sample_size >= _AMPLE_SHARE * census.n_rows
        self._first_trees = _FIRST_TREES_IF_AMPLE if is_ample else _FIRST_TREES
        self._n_grown = self._batch_size = self._best_at = 0
        self._setbacks = self._gain = self._best_gain = 0.0
        counts = np.array([census.n_rows - census.n_rare, census.n_rare], dtype=np.float32)
        self._aim(np.array([self.start, -self.start], dtype=np.float32), counts)

    def next_batch(self) -> Batch | None:
        watching = self._n_grown < self._watch_until
        left = (self._watch_until if watching else self._last_tree) - self._n_grown
        if left <= 0:
            return None
        fresh_for = min(_TREES_PER_DRAW, max(self._first_trees, self._n_grown // 2))
        sees_every_row = self._level == math.inf and not watching
        self._batch_size = min(left, 4 * _TREES_PER_DRAW if sees_every_row else fresh_for)
        return Batch(
            ImportanceDraw(self._level, self._floor, self.start, hash((self._seed, self._n_grown))),
            self._batch_size,
            self._rate * _RATE_PER_SETBACK**self._setbacks,
            self._census.l2,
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
        # A batch is undone if it raises the loss by more than a standard error.
        keep = bool(gains.sum() >= -math.sqrt(gains @ gains))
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

"""What DBSCAN-SMOTE's swarm maximises: AdaBoost's AUC and F-measure on inner folds."""

from dataclasses import dataclass

import numpy as np

from rarelearn.boosting.adaptive import Rule, boost
from rarelearn.boosting.learners import TreeLearner
from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints
from rarelearn.samplers.base import Resampling
from rarelearn.samplers.structure import Settings, Structure
from rarelearn.samplers.swarm import swarm
from rarelearn.task import Task
from rarelearn.trees.binning import Features, fit_features
from rarelearn.trees.categories import assign_folds
from rarelearn.validation.metrics import Ranking, confusion

_N_FOLDS, _MAX_BINS = 3, 63
_START_RATES = (1.0, 0.5)
_BANK_PER_RARE_ROW = 3
# A few dozen stumps cannot use more columns than this, so wider tables are screened.
_MAX_FEATURES = 64


@dataclass(frozen=True)
class Search:
    n_particles: int
    n_iterations: int
    n_stumps: int
    masks_columns: bool


@dataclass(frozen=True)
class _Fold:
    """An inner fold, binned once for every particle.

    It holds a bank of synthetic rows made from its training rows alone. A particle weighs the bank
    by its rates, which is its SMOTE in expectation, and spares the swarm the noise of fresh draws.
    """

    features: Features
    bins: Bytes
    y: Bools
    weight: Floats
    structure: Structure
    bank_seeds: Ints
    n_missing: float
    test_bins: Bytes
    test_y: Bools
    test_weight: Floats

    def fitness(self, rates: Floats, mask: Bools, n_stumps: int) -> float:
        weight = self.weight.copy()
        shares = self.structure.rates_of(self.bank_seeds, rates) + 1e-9
        weight[len(weight) - len(shares) :] *= shares * (self.n_missing / max(shares.sum(), 1e-9))
        kept = np.flatnonzero(mask[self.features.binning.columns])
        if not len(kept):
            return 0.0
        learner = TreeLearner(self.features.select(kept), self.bins[kept], self.y, 1, 1)
        rule, rng = Rule(balanced=False), np.random.default_rng(0)
        alphas, _ = boost(learner, self.y, weight, rule, n_stumps, rng)
        scores = np.zeros(len(self.test_y), dtype=np.float32)
        learner.weighted_trees(alphas).add_scores(self.test_bins[kept], scores)
        f1 = confusion(self.test_y, scores > 0, self.test_weight).f_score()
        return float(Ranking.of(self.test_y, scores, self.test_weight).roc_auc() + f1) / 2


def tune(
    task: Task, structure: Structure, ratio: float, settings: Settings, search: Search
) -> tuple[Floats, Bools, Floats]:
    """Each cluster's border and safe rates, the mask of columns, and the swarm's progress.

    `ratio` is the wanted count of the raised class over the other's.
    """
    start = np.tile(_START_RATES, structure.n_seed_clusters)
    all_columns = np.ones(task.X.shape[1], dtype=bool)
    folds = _make_folds(task, structure, ratio, settings) if search.n_iterations else []
    if not folds:
        return _as_rates(start), all_columns, np.zeros(0)

    def fitness(rates: Floats, bits: Bools) -> float:
        mask = bits if search.masks_columns else all_columns
        return float(
            np.mean([fold.fitness(_as_rates(rates), mask, search.n_stumps) for fold in folds])
        )

    n_bits = len(all_columns) * search.masks_columns
    # The best of a hundred noisy scores always beats the start, by more the fewer the rare rows.
    lead = 0.01 + 0.35 / np.sqrt(sum(np.count_nonzero(fold.test_y) for fold in folds))
    budget = search.n_particles, search.n_iterations
    # Tiny fits are mostly Python, which threads would only queue for.
    n_threads = task.n_threads if folds[0].bins.size > 50_000 else 1
    rates, bits, history = swarm(fitness, start, n_bits, lead, *budget, task.rng(4), n_threads)
    judged = np.concatenate([fold.features.binning.columns for fold in folds])
    all_columns[judged] = bits[judged] if search.masks_columns else True
    return _as_rates(rates), all_columns, history


def _as_rates(position: Floats) -> Floats:
    """A cluster's safe rows never seed faster than its border rows."""
    return np.minimum.accumulate(position.reshape(-1, 2), axis=1)


def _make_folds(task: Task, structure: Structure, ratio: float, settings: Settings) -> list[_Fold]:
    rng, sides, limit = task.rng(5), task.sides(), settings.sample_size
    if limit is not None and len(task.y) > limit:
        limit //= 2
        # The raised class gets up to a quarter of the sample; weights restore the true prevalence.
        raised = sides[0][at_most(len(sides[0]), limit // 4, rng)]
        sides = raised, sides[1][at_most(len(sides[1]), limit - len(raised), rng)]
    rows = np.sort(np.concatenate(sides))
    stands_for = (np.bincount(task.y) / np.bincount(task.y[rows]))[task.y[rows].astype(int)]
    task, structure = task.take(rows), structure.take(rows)
    return [
        _make_fold(task, structure, stands_for, train, test, ratio, settings, rng)
        for train, test in task.splitter.folds(task.y, _N_FOLDS, task.seed)
        if 0 < np.count_nonzero(task.y[test]) < len(test)
    ]


def _most_telling(bins: Bytes, y: Bools) -> Ints:
    gaps = np.abs(bins[:, y].mean(axis=1) - bins[:, ~y].mean(axis=1)) / (bins.std(axis=1) + 1e-9)
    return np.sort(np.argsort(-gaps, kind="stable")[:_MAX_FEATURES])


def _make_fold(
    task: Task,
    structure: Structure,
    stands_for: Floats,
    train: Ints,
    test: Ints,
    ratio: float,
    settings: Settings,
    rng: np.random.Generator,
) -> _Fold:
    inner, structure = task.take(train), structure.take(train)
    n_raised = inner.n_rare
    kept, merged, medoids = structure.clean(inner.X, n_raised)
    even = np.ones((max(1, structure.n_seed_clusters), 2))
    bank = structure.plan(_BANK_PER_RARE_ROW * n_raised, even, settings, rng, 1)
    result = Resampling(kept, bank, merged, medoids)
    sources, n_old = result.sources(), len(kept) + len(medoids)
    counts = np.r_[stands_for[train][sources[:n_old]], np.ones(len(bank.seeds))]
    n_other, n_own = np.bincount(inner.y[sources[:n_old]], counts[:n_old])
    folds = assign_folds(len(train), inner.splitter.groups, rng)
    features = fit_features(inner, _MAX_BINS, folds)
    if len(features.n_bins) > _MAX_FEATURES:
        features = features.select(
            _most_telling(features.binning.transform(inner.X, 1, folds), inner.y)
        )
    values = result.values(inner.X, task.n_categories > 0, 1)
    return _Fold(
        features,
        features.binning.transform(values, 1, folds[sources]),
        inner.y[sources],
        counts * inner.weights()[sources],
        structure,
        bank.seeds,
        max(0.0, ratio * n_other - n_own),
        features.binning.transform(task.X[test], 1),
        task.y[test],
        (stands_for * task.weights())[test],
    )

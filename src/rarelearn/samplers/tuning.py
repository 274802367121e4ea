"""What DBSCAN-SMOTE's swarm maximises: AdaBoost's AUC and F-measure on inner folds."""

from dataclasses import dataclass

import numpy as np

from rarelearn.boosting.adaptive import Rule, boost
from rarelearn.boosting.learners import TreeLearner
from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints, Singles
from rarelearn.runtime.threads import thread_map
from rarelearn.samplers.base import Resampling
from rarelearn.samplers.structure import Settings, Structure
from rarelearn.samplers.swarm import swarm
from rarelearn.task import Task
from rarelearn.trees.binning import Features, fit_features
from rarelearn.trees.categories import folds_of
from rarelearn.validation.metrics import Ranking, confusion

_N_FOLDS, _MAX_BINS = 3, 31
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
    # Whether a particle must clearly beat the start; in the source, the best one simply wins.
    needs_lead: bool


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
    # For each row of the bank, which comes last, its place among the rates.
    rate_places: Ints
    n_missing: float
    test_bins: Bytes
    test_y: Bools
    test_weight: Floats

    def score(self, rates: Floats, mask: Bools, n_stumps: int, rng: np.random.Generator) -> Singles:
        """One particle's votes on the test rows."""
        shares, weight = rates[self.rate_places] + 1e-9, self.weight.copy()
        weight[len(weight) - len(shares) :] *= shares * self.n_missing / (shares.sum() + 1e-300)
        # A masked column is all gaps, so no stump gains by it.
        bins = self.bins * mask[self.features.binning.columns, None]
        learner = TreeLearner(self.features, bins, self.y, 1)
        alphas, _ = boost(learner, self.y, weight, Rule(balanced=False), n_stumps, rng)
        votes = np.zeros(len(self.test_y), dtype=np.float32)
        learner.weighted(alphas).add_scores(self.test_bins, votes)
        return votes


def tune(
    task: Task, structure: Structure, ratio: float, settings: Settings, search: Search
) -> tuple[Floats, Bools, Floats]:
    """Each cluster's border and safe rates, the mask of columns, and the swarm's progress.

    `ratio` is the wanted count of the raised class over the other's.
    """
    start = np.tile(_START_RATES, structure.n_seed_clusters)
    mask = np.ones(task.X.shape[1], dtype=bool)
    folds = _make_folds(task, structure, ratio, settings) if search.n_iterations else []
    if not folds:
        return start.reshape(-1, 2), mask, np.zeros(0)
    y, weight = np.hstack([f.test_y for f in folds]), np.hstack([f.test_weight for f in folds])
    # Smaller fits are mostly Python, which runs on one thread at a time.
    n_threads, rng = task.n_threads if folds[0].bins.size > 30_000 else 1, task.rng("swarm")

    def fitness_of(position: Floats, bits: Bools) -> float:
        given = _as_rates(position), bits if search.masks_columns else mask, search.n_stumps, rng
        votes = np.concatenate([fold.score(*given) for fold in folds])
        f1 = confusion(y, votes > 0, weight).f_score()
        return float(Ranking.of(y, votes, weight).roc_auc() + f1) / 2

    def fitness(positions: Floats, bits: Bools) -> Floats:
        particles = zip(positions, bits, strict=True)
        return np.array(thread_map(lambda one: fitness_of(*one), particles, n_threads))

    # The best of a hundred noisy scores always beats the start, by more the fewer the rare rows.
    lead = 0.01 + 0.35 / np.sqrt(np.count_nonzero(y)) if search.needs_lead else 0.0
    n_bits, budget = len(mask) * search.masks_columns, (search.n_particles, search.n_iterations)
    position, bits, history = swarm(fitness, start, n_bits, lead, *budget, rng)
    if search.masks_columns:
        judged = np.concatenate([fold.features.binning.columns for fold in folds])
        mask[judged] = bits[judged]
    return _as_rates(position).reshape(-1, 2), mask, history


def _as_rates(positions: Floats) -> Floats:
    """A cluster's safe rows never seed faster than its border rows."""
    return np.minimum(positions, positions[..., ::2].repeat(2, axis=-1))


def _make_folds(task: Task, structure: Structure, ratio: float, settings: Settings) -> list[_Fold]:
    rng, limit = task.rng("inner folds"), settings.sample_size or len(task.y)
    rows, weight = task.thinning(limit // 2 if len(task.y) > limit else limit, rng)
    task, structure = task.take(rows), structure.take(rows)
    stands_for = weight / task.weights()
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
    folds = folds_of(inner)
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
        structure.rate_places(bank.seeds),
        max(0.0, ratio * n_other - n_own),
        features.binning.transform(task.X[test], 1),
        task.y[test],
        (stands_for * task.weights())[test],
    )

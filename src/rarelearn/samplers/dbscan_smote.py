"""DBSCAN-SMOTE (Zhang, patent application CN105930856A, 2016)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rarelearn.estimator import TableEstimator
from rarelearn.geometry.sampling import SAMPLE_SIZE, check_sample_size
from rarelearn.geometry.space import fit_space
from rarelearn.runtime.arrays import Array, Ints
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice, check_integer
from rarelearn.samplers.base import Resampling, Sampler
from rarelearn.samplers.strategy import wanted_counts
from rarelearn.samplers.structure import Settings, find_structure
from rarelearn.samplers.synthesis import Plan
from rarelearn.samplers.tuning import Search, tune
from rarelearn.task import Dataset


class DBSCANSMOTESteps(TableEstimator):
    """The settings and the steps that the sampler and the classifier share.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        As in SMOTE. Ratios refer to the common class after it is cleaned.
    k_neighbors : int, default=20
        The K that types rows, measures density and picks SMOTE's partners.
    n_densities : int, default=3
        The N radii of multi-density DBSCAN.
    min_points : int, default=3
        DBSCAN's MinPts.
    n_particles : int, default=10
        The size of the swarm.
    n_iterations : int, default=10
        Its steps. 0 keeps the starting rates.
    selection : str, default="clear_lead"
        "best" takes the best particle, as published. "clear_lead" keeps the starting rates unless a
        particle beats them by more than chance would.
    n_estimators : int, default=80
        The stumps of the classifier's AdaBoost.M1. The swarm judges by at most 30.

    Attributes
    ----------
    row_types_ : ndarray
        Per input row, 0 for safe, 1 for border and 2 for noise.
    clusters_ : ndarray
        The cluster that a rare row seeds, or a common row is merged into; else -1.
    rates_ : ndarray
        Per cluster of seeds, the rates of its border rows and its safe rows.
    swarm_scores_ : ndarray
        The best fitness after each iteration.
    """

    def __init__(
        self,
        sampling_strategy: Any = "auto",
        *,
        k_neighbors: int = 20,
        n_densities: int = 3,
        min_points: int = 3,
        n_particles: int = 10,
        n_iterations: int = 10,
        selection: str = "clear_lead",
        n_estimators: int = 80,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.n_densities = n_densities
        self.min_points = min_points
        self.n_particles = n_particles
        self.n_iterations = n_iterations
        self.selection = selection
        self.n_estimators = n_estimators
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        for name in ("k_neighbors", "n_densities", "min_points", "n_particles", "n_estimators"):
            check_integer(name, getattr(self, name), 1)
        check_integer("n_iterations", self.n_iterations, 0)
        check_choice("selection", self.selection, ["best", "clear_lead"])
        check_sample_size(self.sample_size)

    def _resample(self, data: Dataset, classes: Array, strategy: Any, masks: bool) -> Resampling:
        """Clean the largest class against the rest, then raise each class that is short."""
        threads, counts = data.n_threads, np.bincount(data.y)
        settings = Settings(self.k_neighbors, self.n_densities, self.min_points, self.sample_size)
        search = Search(
            self.n_particles,
            self.n_iterations,
            min(30, self.n_estimators),
            masks,
            self.selection != "best",
        )
        points = fit_space(data.X, data.n_categories, threads).transform(data.X, threads)
        largest = counts.argmax()
        whole = find_structure(points, data.y != largest, settings, data.rng("structure"), threads)
        kept, merged, medoids = whole.clean(data.X, _least_common(strategy, classes, counts))
        counts[largest] -= len(data.y) - len(kept) - len(medoids)
        wanted = wanted_counts(strategy, classes, counts)

        plans, shown = [], []
        # The smallest class is always shown, even if it needs no rows.
        for label in sorted({*np.flatnonzero(wanted > counts), np.bincount(data.y).argsort()[0]}):
            task = data.task(data.y == label)
            rng, structure = data.rng("raised class", int(task.y.argmax())), whole
            if not np.array_equal(task.y, whole.y):
                structure = find_structure(points, task.y, settings, rng, threads)
            ratio = wanted[label] / (wanted.sum() - wanted[label])
            rates, mask, history = tune(task, structure, ratio, settings, search)
            plans.append(
                structure.plan(wanted[label] - counts[label], rates, settings, rng, threads)
            )
            shown.append({"row_types": structure.types, "clusters": structure.clusters})
            shown[-1] |= {"rates": rates, "swarm_scores": history}
            shown[-1] |= {"feature_mask": mask} if masks else {}
        working = {name: [entry[name] for entry in shown] for name in shown[0]}
        return Resampling(
            kept, Plan.join(plans), merged, medoids, shown[0] if len(classes) == 2 else working
        )


@documented
class DBSCANSMOTE(DBSCANSMOTESteps, Sampler):
    """Cleans the common class's border, and runs SMOTE inside the rare class's clusters.

    A pipeline skips samplers when it predicts, so this one searches the rates but drops no columns.
    With more than two classes, the working has one list entry for each class that was raised.
    """

    def resample(self, data: Dataset, classes: Array, strategy: Any) -> Resampling:
        return self._resample(data, classes, strategy, masks=False)


def _least_common(strategy: Any, classes: Array, counts: Ints) -> int:
    """How few rows the largest class may be left with, if the strategy is still to be met."""
    if isinstance(strategy, Mapping) and classes[counts.argmax()] in strategy:
        return int(counts.max())
    ratio = strategy if isinstance(strategy, float) else 1.0
    return int(np.ceil(np.sort(counts)[-2] / ratio))

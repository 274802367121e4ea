"""SMOTE (Chawla et al. 2002) for any mix of columns."""

from typing import Any

import numpy as np

from rarelearn.geometry.sampling import SAMPLE_SIZE, check_sample_size
from rarelearn.geometry.space import fit_space
from rarelearn.runtime.arrays import Array
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_integer
from rarelearn.samplers.base import Resampling, Sampler
from rarelearn.samplers.strategy import wanted_counts
from rarelearn.samplers.synthesis import Plan, plan_rows, spread_evenly
from rarelearn.task import Dataset


@documented
class SMOTE(Sampler):
    """Adds rows between neighbours of one class. The original rows come first, unchanged.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="auto"
        "auto", "minority", "not minority", "not majority", "all", the wanted ratio of rare to
        common rows, a dict from label to count, or a function of y that gives one.
    k_neighbors : int, default=5
        How many nearest rows a partner is drawn from. Shrinks to fit a small class.
    sample_size : int or None, default=5000
        Past this many rows in a class, partners come from a sample of this many.
    """

    def __init__(
        self,
        sampling_strategy: Any = "auto",
        *,
        k_neighbors: int = 5,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.sample_size = sample_size
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        check_integer("k_neighbors", self.k_neighbors, 1)
        check_sample_size(self.sample_size)

    def resample(self, data: Dataset, classes: Array, strategy: Any) -> Resampling:
        counts = np.bincount(data.y)
        missing = wanted_counts(strategy, classes, counts) - counts
        space = fit_space(data.X, data.n_categories, data.n_threads)
        plans = []
        for label in np.flatnonzero(missing):
            # Keyed by the class's first row, so that renaming the classes changes nothing.
            rows = np.flatnonzero(data.y == label)
            rng = data.rng("smote", rows[0])
            points = space.transform(data.X[rows], data.n_threads)
            each = spread_evenly(missing[label], np.ones(len(rows)), rng)
            plan = plan_rows(points, each, self.k_neighbors, self.sample_size, rng, data.n_threads)
            plans.append(plan.among(rows))
        return Resampling(np.arange(len(data.y)), Plan.join(plans))

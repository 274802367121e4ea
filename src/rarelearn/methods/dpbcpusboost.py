"""DPBCPUSBoost (Liu, Wang et al. 2022, doi 10.11772/j.issn.1001-9081.2021050736)."""

from typing import Any

import numpy as np

from rarelearn.boosting.adaptive import BY_WEIGHT, Pick, Rule, draw_by
from rarelearn.geometry.density import density_peaks, overlap_region
from rarelearn.geometry.sampling import SAMPLE_SIZE, check_sample_size, pool_rows, reference_rows
from rarelearn.geometry.space import fit_space
from rarelearn.methods.adaboost import AdaptiveBooster, class_costs
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_number
from rarelearn.task import Task

# Repeated rows have no separation, and would otherwise never be drawn.
_WEIGHT_FLOOR = 1e-12
_POOL_PER_RARE_ROW = 2


@documented
class DPBCPUSBoostClassifier(AdaptiveBooster):
    """Undersampled, cost-sensitive boosting, steered by density peaks and a ball partition.

    Parameters
    ----------
    cutoff_quantile : float, default=0.02
        d_c, as a quantile of a class's non-zero pairwise distances.

    Attributes
    ----------
    density_ : ndarray
        ρ of each training row; NaN outside the pool of a large class.
    separation_ : ndarray
        δ of each training row, likewise.
    overlap_ : ndarray
        The common rows in the easily misclassified region.
    sampling_weights_ : ndarray
        Each common row's chance in round 1.
    costs_ : ndarray
        Each row's cost.
    is_rare_ : ndarray
        Each row's side.
    """

    def __init__(
        self,
        n_estimators: int = 15,
        *,
        max_depth: int = 1,
        estimator: Any = None,
        cutoff_quantile: float = 0.02,
        sample_size: int | None = SAMPLE_SIZE,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_estimators,
            max_depth=max_depth,
            estimator=estimator,
            categorical=categorical,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.cutoff_quantile = cutoff_quantile
        self.sample_size = sample_size

    def check_settings(self) -> None:
        super().check_settings()
        check_number("cutoff_quantile", self.cutoff_quantile, 0, 1, exclusive=True)
        check_sample_size(self.sample_size)

    def rule(self, task: Task) -> tuple[Rule, dict[str, Any]]:
        space, rng = fit_space(task.X, task.n_categories, task.n_threads), task.rng("peaks")
        rare, common = task.sides()
        rare_pool = rare[pool_rows(len(rare), 0, self.sample_size, rng)]
        pool = common[pool_rows(len(common), _POOL_PER_RARE_ROW * len(rare), self.sample_size, rng)]
        density, separation = np.full((2, len(task.y)), np.nan)
        prominence, relative, points = np.zeros(len(task.y)), np.zeros(len(task.y)), []
        for side, rows in ((rare, rare_pool), (common, pool)):
            points.append(space.transform(task.X[rows], task.n_threads))
            references = reference_rows(len(side), self.sample_size, rng)
            references = rng.choice(len(rows), len(references), replace=False)
            peaks = density_peaks(points[-1], references, self.cutoff_quantile, task.n_threads)
            density[rows], separation[rows], prominence[rows] = peaks[1:]
            relative[rows] = peaks.prominence / (peaks.prominence.max() or 1.0)

        overlap, chances = np.zeros(len(task.y), dtype=bool), np.zeros(len(task.y))
        overlap[pool] = overlap_region(*points)
        chances[pool] = prominence[pool] + _WEIGHT_FLOOR
        chances[overlap] += chances[pool].mean()
        chances /= chances.sum()
        costs = class_costs(task) * (1 + relative) / 2

        # The loop's own weights start as the user's, so they count in the first draw too.
        of_common = chances[common]
        first = Pick(lambda weights, count, rng: draw_by(of_common * weights, count, rng), True)
        working = {"density": density, "separation": separation, "overlap": overlap}
        working |= {"sampling_weights": chances, "costs": costs, "is_rare": task.y}
        return Rule(first=first, later=BY_WEIGHT, cost=costs), working

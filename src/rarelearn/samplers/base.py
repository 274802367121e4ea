"""The samplers' base class: it validates, and gives back the kind of table that came in."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from rarelearn.estimator import TableEstimator, all_or_nothing
from rarelearn.planning.roles import Roles
from rarelearn.runtime.arrays import Array, Bools, Ints, Matrix
from rarelearn.runtime.errors import import_extra, require
from rarelearn.runtime.memory import free_memory
from rarelearn.runtime.threads import map_blocks
from rarelearn.samplers.containers import discrete_columns, restore_labels, restore_table
from rarelearn.samplers.strategy import wanted_counts
from rarelearn.samplers.synthesis import Plan, interpolate
from rarelearn.tables.containers import as_table
from rarelearn.tables.limits import MAX_DENSE_SHARE
from rarelearn.task import Dataset

_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Resampling:
    """The result's rows: the kept ones, then any that replace a group, then the synthetic ones."""

    kept: Ints
    plan: Plan
    # Encoded rows that each stand for a group, and the member nearest to each.
    merged: Matrix | None = None
    merged_sources: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    working: dict[str, Any] = field(default_factory=dict)

    def sources(self) -> Ints:
        """For each row, the original that gives it its label, weight and discrete cells."""
        return np.concatenate([self.kept, self.merged_sources, self.plan.donors()])

    def values(self, X: Matrix, discrete: Bools, n_threads: int) -> Matrix:
        n_kept, n_old = len(self.kept), len(self.kept) + len(self.merged_sources)
        values = np.empty((n_old + len(self.plan.seeds), X.shape[1]), dtype=X.dtype)

        def copy(start: int, stop: int) -> None:
            values[start:stop] = X[start:stop] if n_kept == len(X) else X[self.kept[start:stop]]

        map_blocks(copy, n_kept, max(1, _BLOCK_CELLS // X.shape[1]), n_threads)
        if self.merged is not None:
            values[n_kept:n_old] = np.where(discrete, X[self.merged_sources], self.merged)
        interpolate(X, discrete, self.plan, n_threads, out=values[n_old:])
        return values


class Sampler(TableEstimator):
    """Subclasses give `resample`.

    Attributes
    ----------
    source_rows_ : ndarray
        Two input positions per output row: its seed and its partner. They are equal for a row that
        was kept, and for a centroid, where they give its nearest member.
    is_synthetic_ : ndarray
        Per output row, whether it was made.

    Examples
    --------
    >>> X_new, y_new = rarelearn.{name}(0.5, random_state=0).fit_resample(X, y)
    """

    sampling_strategy: Any
    # imbalanced-learn's ensembles ask a sampler for this.
    _sampling_type = "over-sampling"

    def resample(self, data: Dataset, classes: Array, strategy: Any) -> Resampling:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, *, groups: Any = None, time: Any = None) -> Self:
        """Resample, keeping only the attributes."""
        self.fit_resample(X, y, groups=groups, time=time)
        return self

    def set_fit_resample_request(self, **requests: bool | str | None) -> Self:
        """For metadata routing. scikit-learn writes this only if imbalanced-learn came first."""
        import_extra("imblearn", "compare", "Routing to a sampler")
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            for method in (routing.fit, routing.fit_resample):  # A pipeline asks about both.
                method.add_request(param=name, alias=alias)
        self._metadata_request = routing
        return self

    @all_or_nothing
    def fit_resample(
        self, X: Any, y: Any, *, groups: Any = None, time: Any = None
    ) -> tuple[Any, Any]:
        """The rebalanced table and labels. `groups` and `time` steer any split that is made."""
        table = as_table(X)
        # A column that is named for a role is resampled like any other.
        roles = Roles(None, groups, time)
        named = {
            role: table.column(table.position(name, role)) for role, name in roles.named.items()
        }
        training = self._read_training(table, y, replace(roles, **named))
        schema, classes, data = training.schema, training.classes, training.data
        strategy = self.sampling_strategy
        strategy = strategy(classes[data.y]) if callable(strategy) else strategy
        n_rows = wanted_counts(strategy, classes, np.bincount(data.y)).sum(dtype=float)
        n_bytes = 8 * n_rows * data.X.shape[1]
        require(
            n_bytes < 1e8 or n_bytes < 2 * MAX_DENSE_SHARE * free_memory(),
            f"The resampled table would take {n_bytes / 1e9:.1f} GB, too much for the free memory. "
            "Ask for fewer rows with sampling_strategy.",
        )
        result = self.resample(data, classes, strategy)
        self._show(result)
        discrete, sources = discrete_columns(table, schema), result.sources()
        values = result.values(data.X, discrete, data.n_threads)
        resampled = restore_table(table, values, sources, len(result.kept), discrete)
        return resampled, restore_labels(y, sources)

    def _show(self, result: Resampling) -> None:
        old = result.kept, result.merged_sources
        ends = [*old, result.plan.seeds, *old, result.plan.partners]
        self.source_rows_ = np.concatenate(ends).reshape(2, -1).T
        self.is_synthetic_ = np.arange(len(self.source_rows_)) >= len(result.kept)
        for name, value in result.working.items():
            setattr(self, f"{name}_", value)

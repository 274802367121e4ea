"""The public boundary that every estimator and sampler shares: tables in, a Dataset out."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from rarelearn.cluster.table import ClusterTable
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import Training, read_training
from rarelearn.runtime.errors import InputError, check_integer
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.containers import as_table
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset

Fitting = TypeVar("Fitting", bound=Callable[..., Any])


def all_or_nothing(fit: Fitting) -> Fitting:
    """A fit that fails, or is interrupted, leaves the estimator as it was."""

    @wraps(fit)
    def guarded(self: Any, *arguments: Any, **keywords: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *arguments, **keywords)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fitting, guarded)


class TableEstimator(BaseEstimator):
    """Subclasses take these three settings in `__init__`, beside their own."""

    categorical: Any
    random_state: Any
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def check_settings(self) -> None:
        """Raise InputError for a setting that is not valid."""

    def _read_training(
        self, X: Any, y: Any, roles: Roles, ignore: Any = None, entities: Any = None
    ) -> Training:
        self.check_settings()
        table = as_table(X)
        training = read_training(
            table, y, roles, self.categorical, ignore, thread_count(self.n_jobs), entities
        )
        self._remember_columns(table.native)
        return replace(training, data=replace(training.data, seed=self._draw_seed()))

    def _open_cluster(self, X: Any, y: Any, roles: Roles, is_planned: bool) -> ClusterTable:
        self.check_settings()
        table = ClusterTable(X, y, roles, self.categorical, self._draw_seed(), is_planned)
        self._remember_columns(table.features)
        return table

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31 - 1))
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_integer("random_state", self.random_state, 0, 2**32 - 1)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _remember_columns(self, X: Any) -> None:
        # Older scikit-learn does not see the names of newer polars frames.
        if names := _column_names(X):
            self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)
        else:
            validate_data(self, X, skip_check_array=True)

    def _check_columns(self, X: Any, schema: Schema) -> None:
        """scikit-learn's rule on column names and counts, except that unused ones are optional."""
        names, known = _column_names(X), list(getattr(self, "feature_names_in_", []))
        if names == known and getattr(X, "shape", ())[1:] == (self.n_features_in_,):
            return
        if names and known and [names[at] for at in schema.used_among(names)] == schema.names:
            return
        if names and known and not nw.dependencies.is_pandas_dataframe(X):
            missing = sorted(set(known) - set(names))
            raise InputError(
                "The feature names should match those that were passed during fit, in the same "
                f"order. Missing: {missing[:20]}. Select model.feature_names_in_."
            )
        validate_data(self, X, reset=False, skip_check_array=True)


def _column_names(X: Any) -> list[str]:
    is_arrow = nw.dependencies.is_pyarrow_table(X)
    columns: Any = X.column_names if is_arrow else getattr(X, "columns", [])
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)  # Far quicker.
    return names if all(isinstance(name, str) for name in names) else []


def without_weightless_rows(data: Dataset) -> Dataset:
    if data.weight is None or data.weight.all():
        return data
    return data.take(np.flatnonzero(data.weight))

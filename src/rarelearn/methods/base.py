"""The base classes. A method supplies its settings and `fit_task`; the rest is here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rarelearn.cluster.table import map_rows
from rarelearn.estimator import TableEstimator, all_or_nothing, without_weightless_rows
from rarelearn.methods.model import Model, split_into_tasks
from rarelearn.planning.roles import Roles
from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.errors import import_extra
from rarelearn.runtime.threads import thread_count, thread_map
from rarelearn.tables.containers import Table, as_table, is_dask_frame
from rarelearn.tables.records import Records, are_records
from rarelearn.task import Fit, Task


class TableClassifier(ClassifierMixin, TableEstimator):
    """Predicts from `model_`, which holds everything that was learned."""

    model_: Model

    @property
    def classes_(self) -> Array:
        check_is_fitted(self, "model_")
        return self.model_.classes

    def predict_proba(self, X: Any) -> Floats:
        """One row of probabilities per row of X, in the order of `classes_`.

        X may also be one row as a dict, or a list of dicts. On Dask the result is lazy.
        """
        if is_dask_frame(X):
            empty = np.zeros((0, len(self.classes_)))
            return self._on_cluster(X, type(self.model_).probabilities, empty)
        matrix, n_threads = self._read_new(X)
        return self.model_.probabilities(matrix, n_threads)

    def predict(self, X: Any) -> Array:
        """One label per row of X. Lazy on Dask."""
        if is_dask_frame(X):
            return self._on_cluster(X, Model.labels, self.classes_[:0])
        matrix, n_threads = self._read_new(X)
        return self.model_.labels(matrix, n_threads)

    def predict_both(self, X: Any) -> tuple[Floats, Ints]:
        """The probabilities and each prediction's position in `classes_`, in one pass."""
        matrix, n_threads = self._read_new(X)
        return self.model_.predict_both(matrix, n_threads)

    def _read_new(self, X: Any) -> tuple[Matrix, int]:
        table, n_threads = self._open_new(X), thread_count(self.n_jobs)
        return self.model_.encode(table, n_threads), n_threads

    def _open_new(self, X: Any) -> Table:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        if are_records(X):
            return Records(X, self.model_.schema)
        table = as_table(X)
        self._check_columns(table.native, self.model_.schema)
        return table

    def _on_cluster(self, X: Any, method: Callable[..., Array], empty: Array) -> Any:
        header = import_extra("pandas", "dask", "Dask").DataFrame(columns=X.columns)
        self._check_columns(header, self.model_.schema)
        return self._score_lazily(X, method, empty)

    def _score_lazily(self, X: Any, method: Callable[..., Array], empty: Array) -> Any:
        return map_rows(partial(_score_partition, self.model_, method), empty, X.to_delayed())


def _score_partition(model: Model, method: Callable[..., Array], frame: Any) -> Array:
    return method(model, model.encode(frame), 1)


class Method(TableClassifier):
    """A two-class method, extended to any table and any number of classes.

    Its working appears as attributes: as they are for two classes, as one list entry per class
    for more. Per-row working skips the rows whose `sample_weight` is zero.
    """

    def fit_task(self, task: Task) -> Fit:
        raise NotImplementedError

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """`groups` and `time`, as values or as a column's name, steer any split that is made."""
        training = self._read_training(X, y, Roles(sample_weight, groups, time))
        features, classes = training.features, training.classes
        schema, data = training.schema.using(features), training.data.select(features)
        tasks, is_rare = split_into_tasks(without_weightless_rows(data), len(classes))
        threads_each = max(1, data.n_threads // len(tasks))
        tasks = [replace(task, n_threads=threads_each) for task in tasks]
        with one_blas_thread():
            fits = thread_map(self.fit_task, tasks, data.n_threads)
        self._keep(Model(schema, classes, tuple(fit.scorer for fit in fits), is_rare), fits)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Log-odds: of `classes_[1]` for two classes, otherwise of each class against the rest."""
        matrix, n_threads = self._read_new(X)
        return squeeze_two_classes(self.model_.logits(matrix, n_threads))

    def _keep(self, model: Model, fits: list[Fit]) -> None:
        self.model_ = model
        for name in fits[0].working:
            values = [fit.working[name] for fit in fits]
            setattr(self, f"{name}_", values[0] if len(fits) == 1 else values)


def squeeze_two_classes(logits: Floats) -> Floats:
    return np.ascontiguousarray(logits[:, 0]) if logits.shape[1] == 1 else logits

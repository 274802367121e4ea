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
from rarelearn.explaining.rules import Rules
from rarelearn.explaining.shapley import Explainer
from rarelearn.explaining.usual import Usual
from rarelearn.features.extras import Extras
from rarelearn.methods.model import Model, split_into_tasks
from rarelearn.planning.classes import choose_positive
from rarelearn.planning.directions import with_directions
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import Training
from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.errors import check_integer, import_extra
from rarelearn.runtime.threads import thread_count, thread_map
from rarelearn.tables.containers import Table, as_table, is_dask_frame
from rarelearn.tables.records import Records, are_records
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset, Fit, Task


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
        return self._score(X)[0]

    def predict(self, X: Any) -> Array:
        """One label per row of X. Lazy on Dask."""
        if is_dask_frame(X):
            return self._on_cluster(X, Model.labels, self.classes_[:0])
        scored = self._score(X)
        return self.model_.classes[self.model_.decide(*scored)]

    def predict_both(self, X: Any) -> tuple[Floats, Ints]:
        """The probabilities and each prediction's position in `classes_`, in one pass."""
        probabilities, matrix = self._score(X)
        return probabilities, self.model_.decide(probabilities, matrix)

    def explain(self, X: Any) -> Floats:
        """Rows by columns: each value's part in the row's log-odds of being positive.

        They are sampled Shapley values. With `base_value_`, a row's parts add up to its log-odds.
        """
        matrix, n_threads = self._read_new(X)
        return self.model_.schema.widen(self.model_.explainer(n_threads).parts(matrix))

    def reasons(self, X: Any, count: int = 3) -> list[list[str]]:
        """For each row, up to `count` sentences on what took its score furthest from the usual."""
        check_integer("count", count, 1)
        table, n_threads = self.open_rows(X), thread_count(self.n_jobs)
        return self.model_.reasons(table, self.model_.encode(table, n_threads), count, n_threads)

    @property
    def base_value_(self) -> float:
        """The log-odds of a usual row, which `explain` starts from."""
        return self._explainer().base_value

    def _explainer(self) -> Explainer:
        check_is_fitted(self, "model_")
        if not len(self.model_.usual.rows):
            raise AttributeError("This model was saved without its usual values. Refit it.")
        return self.model_.explainer(thread_count(self.n_jobs))

    def _score(self, X: Any) -> tuple[Floats, Matrix]:
        table, n_threads = self.open_rows(X), thread_count(self.n_jobs)
        matrix = self.model_.encode(table, n_threads)
        probabilities = self.model_.probabilities(matrix, n_threads)
        self._guard(table, matrix, probabilities)
        return probabilities, matrix

    def _guard(self, table: Table, matrix: Matrix, probabilities: Floats) -> None:
        """May refuse these rows, or warn of them."""

    def _read_new(self, X: Any) -> tuple[Matrix, int]:
        table, n_threads = self.open_rows(X), thread_count(self.n_jobs)
        return self.model_.encode(table, n_threads), n_threads

    def open_rows(self, X: Any) -> Table:
        """Rows to score, with their columns checked."""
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

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    feature_importances_ : ndarray
        Each column's share of the movement in the scores.
    base_value_ : float
        The log-odds that `explain` starts from.

    Examples
    --------
    >>> model = rarelearn.{name}(random_state=0).fit(X, y)
    >>> chances = model.predict_proba(X[:5])
    """

    # Whether `fit_task` follows a task's `monotone`.
    keeps_directions = False

    def fit_task(self, task: Task) -> Fit:
        raise NotImplementedError

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the movement in the scores. It is worked out when asked for."""
        shares = self._explainer().importances()
        return self.model_.schema.widen(shares)

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """`groups` and `time`, as values or as a column's name, steer any split that is made."""
        training = self._read_training(X, y, Roles(sample_weight, groups, time))
        schema, data, positive = self._prepare(training)
        data, classes = without_weightless_rows(data), training.classes
        tasks, is_rare = split_into_tasks(data, len(classes))
        threads_each = max(1, data.n_threads // len(tasks))
        tasks = [replace(task, n_threads=threads_each) for task in tasks]
        with one_blas_thread():
            fits = thread_map(self.fit_task, tasks, data.n_threads)
        self._keep(
            Model(schema, classes, (), is_rare, positive, Extras(), Usual.of(data, positive)), fits
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """Log-odds: of `classes_[1]` for two classes, otherwise of each class against the rest."""
        matrix, n_threads = self._read_new(X)
        return squeeze_two_classes(self.model_.logits(matrix, n_threads))

    def _prepare(self, training: Training) -> tuple[Schema, Dataset, int]:
        """The columns to learn from, and the positive class."""
        schema = training.schema.using(training.features)
        data = training.data.select(training.features)
        sizes = np.bincount(data.y) if training.sizes is None else training.sizes
        positive = choose_positive(training.classes, sizes, None)[0]
        return (
            schema,
            with_directions(data, vars(self).get("monotone"), schema, sizes, positive),
            positive,
        )

    def _keep(self, model: Model, fits: list[Fit]) -> None:
        self.model_ = replace(model, scorers=tuple(fit.scorer for fit in fits))
        for name in fits[0].working:
            values = [fit.working[name] for fit in fits]
            setattr(self, f"{name}_", values[0] if len(fits) == 1 else values)


class HasRules:
    """For a method whose model is a few small trees."""

    model_: Model

    @property
    def rules_(self) -> Rules:
        """The whole model, in the user's units. It prints as one rule a line."""
        model = self.model_
        return model.rules([(scorer, model.schema.columns) for scorer in model.scorers])


def squeeze_two_classes(logits: Floats) -> Floats:
    return np.ascontiguousarray(logits[:, 0]) if logits.shape[1] == 1 else logits

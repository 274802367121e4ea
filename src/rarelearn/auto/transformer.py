"""`Features`: RareClassifier's reading and derived columns, for other libraries' models."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.members import fit_pilot
from rarelearn.auto.staging import remembering, with_timeline
from rarelearn.estimator import TableEstimator, all_or_nothing
from rarelearn.features.derivation import Derivation
from rarelearn.features.stage import FittedStage, Stage
from rarelearn.methods.model import split_into_tasks, task_labels
from rarelearn.planning.planner import Controls, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.runtime.arrays import Array, Floats, Matrix
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.containers import as_table, column_positions
from rarelearn.trees.categories import category_rates, folds_of, slots_of

# A column of up to this many categories becomes one flag for each.
_FLAGGED = 12
# Labels are made as old as they would be in the last of so many forward folds.
_N_FOLDS = 5


@documented
class Features(TransformerMixin, TableEstimator):
    """Any table as a matrix of numbers, with the columns that RareClassifier would derive.

    Ids are left out, a few categories become flags, and many become the log of their rare rate
    over the average. Gaps stay NaN. `fit_transform` is cross-fitted: no row's columns depend on
    its own label, so it differs from `fit` and then `transform`.

    Attributes
    ----------
    plan_ : Plan
        What was found in the table. It prints as sentences.
    features_ : Derived
        What was derived. It prints as sentences.

    Examples
    --------
    >>> numbers = rarelearn.Features(random_state=0).fit_transform(X, y)
    """

    def __init__(
        self,
        *,
        ignore: Any = None,
        entities: Any = None,
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.ignore = ignore
        self.entities = entities
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any, *, groups: Any = None, time: Any = None) -> Self:
        """`groups` and `time`, as values or as a column's name, steer the inner folds."""
        self.fit_transform(X, y, groups=groups, time=time)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any, *, groups: Any = None, time: Any = None) -> Floats:
        """One row for each of X's."""
        table = as_table(X)
        training = self._read_training(
            table, y, Roles(None, groups, time), self.ignore, self.entities
        )
        codes = column_positions(self.categorical, table.names, "categorical")
        planned = make_plan(
            training,
            Controls(protected=codes, seeks_history=self.entities is None, keeps_rows=True),
        )
        stage = Stage.of(table, planned, codes, fit_pilot)
        if planned.time is not None or self.entities is not None:
            folds = planned.data.splitter.folds(planned.data.y, _N_FOLDS, planned.data.seed)
            stage = with_timeline(stage, table, planned, folds, self.entities)
        sides = [task.y for task in split_into_tasks(planned.data, len(planned.classes))[0]]
        with one_blas_thread():
            fitted = stage.fit(planned.data, sides)
        labels = planned.classes[task_labels(len(planned.classes))].tolist()
        self.plan_, self.features_ = planned.plan, fitted.describe(stage.schema, labels)
        self.schema_, self.extras_ = stage.schema, remembering(stage, fitted).extras
        return self._fit_numbers(fitted, sides, labels)

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self, "derivation_")
        table, n_threads = as_table(X), thread_count(self.n_jobs)
        self._check_columns(table.native, self.schema_)
        matrix = self.extras_.encode(table, self.schema_, n_threads)
        return self._as_numbers(self.derivation_.transform(matrix, n_threads))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "derivation_")
        if input_features is not None:
            require(
                len(input_features) == self.n_features_in_,
                "input_features should have length equal to the count of X's columns.",
            )
            known = getattr(self, "feature_names_in_", input_features)
            require(
                list(input_features) == list(known),
                "input_features is not equal to feature_names_in_.",
            )
        return np.array(self.names_, dtype=object)

    def _fit_numbers(self, fitted: FittedStage, sides: list[Array], labels: list[Any]) -> Floats:
        """Learns a table of numbers for each column of codes, and gives the training rows'."""
        data, sources = fitted.data, fitted.extras.names(self.schema_, labels)
        self.derivation_ = derivation = _union(fitted.derivations, sources)
        wide = derivation.transform(data.X, data.n_threads, is_training=True)
        counts, folds = derivation.n_categories(data.n_categories), folds_of(data.task(sides[0]))
        suffixes = [f" for {label}" for label in labels] if len(labels) > 1 else [""]
        self.tables_: dict[int, Floats] = {}
        columns, self.names_ = [], []
        for at, name in enumerate(derivation.names(sources)):
            if not counts[at]:
                columns.append(wide[:, [at]])
                self.names_.append(name)
            elif at < len(derivation.kept) and counts[at] <= _FLAGGED:
                self.tables_[at] = np.eye(counts[at] + 1)[:, 1:]
                columns.append(self.tables_[at][slots_of(wide[:, at])])
                categories = self.schema_.columns[derivation.kept[at]].categories
                self.names_ += [f"{name} is {category}" for category in categories]
            else:
                rates = _rates(wide[:, at], counts[at], sides, folds)
                self.tables_[at] = rates[0]
                columns.append(rates[folds, slots_of(wide[:, at])])
                self.names_ += [f"rate by {name}{suffix}" for suffix in suffixes]
        return np.hstack(columns, dtype=np.float64)

    def _as_numbers(self, wide: Matrix) -> Floats:
        columns = [
            self.tables_[at][slots_of(values)] if at in self.tables_ else values[:, None]
            for at, values in enumerate(wide.T)
        ]
        return np.hstack(columns, dtype=np.float64)


def _rates(codes: Array, count: int, sides: list[Array], folds: Array) -> Floats:
    """By the fold held out, the category and the task. Fold 0 holds none out."""
    weight = np.ones(len(codes))
    rates = [category_rates(codes, count, y, weight, folds, always_apart=True) for y in sides]
    return np.stack(rates, axis=-1)


def _union(derivations: list[Derivation], names: list[str]) -> Derivation:
    """What any task wants."""
    parts = {part.describe(names): part for one in derivations for part in one.parts}
    return Derivation(
        np.unique(np.concatenate([one.kept for one in derivations])), tuple(parts.values())
    )

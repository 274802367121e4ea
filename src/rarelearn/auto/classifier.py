"""RareClassifier, the default model."""

import threading
import time as clock
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.assembly import Target, assemble
from rarelearn.auto.baselines import Baselines, set_beside
from rarelearn.auto.blend import Blend
from rarelearn.auto.capacity import check_period
from rarelearn.auto.cluster import ClusterFit
from rarelearn.auto.cluster_history import score_with_history
from rarelearn.auto.cutoffs import UnreachableGoalWarning, cost_rule
from rarelearn.auto.folds import Fitted, fit_members
from rarelearn.auto.goals import COST_GOALS, parse_goal
from rarelearn.auto.guards import FEWEST_ROWS, GUARDS, guard
from rarelearn.auto.members import (
    as_estimator,
    choose_members,
    fit_pilot,
    name_members,
    thrift_for,
    within_budget,
)
from rarelearn.auto.model import CalibratedModel
from rarelearn.auto.rules import RowCosts
from rarelearn.auto.staging import remembering, wants_history, with_timeline
from rarelearn.auto.validating import choose_folds, gap_in_time_units, is_own_folds, with_time_order
from rarelearn.estimator import all_or_nothing
from rarelearn.explaining.rules import Rules
from rarelearn.features.derivation import Derived
from rarelearn.features.stage import Stage
from rarelearn.methods.base import HasRules, TableClassifier
from rarelearn.methods.model import task_labels
from rarelearn.methods.registry import make_method
from rarelearn.planning.directions import check_monotone, with_directions
from rarelearn.planning.plan import Plan
from rarelearn.planning.planner import Controls, Planned, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import Training
from rarelearn.runtime.arrays import Array, Floats, Ints, Matrix
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import InputError, check_choice, check_number, require
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.containers import Table, as_table, column_positions, is_dask_frame
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset
from rarelearn.validation.intervals import Estimate

# Updates take turns, so that none is lost. It is not an attribute, as a lock cannot be pickled.
_UPDATING = threading.Lock()


@documented
class RareClassifier(TableClassifier):
    """Blends several methods out of fold, calibrates the blend, and sets a cut-off for a goal.

    Parameters
    ----------
    methods : str, estimator or list, default="auto"
        "auto", "all", or a list of methods' names, scikit-learn classifiers and (name, classifier)
        pairs; or just one of those.
    goal : str, dict or matrix, default="f1"
        What `predict` aims at: "f1", "f2", "gmean", "recall>=0.9", "precision>=0.5", "alerts<=1%",
        "alerts<=100/day", "threshold=0.3", "cost:fn=amount,fp=5,tp=5", or a cost matrix. Costs and
        F-scores take a limit too: "f2,alerts<=100/day".
    cv : int, "time", splitter or None, default=None
        The count of folds (None: 5, or 3 with 10,000 rare rows), "time" if the rows are in time
        order, or a scikit-learn splitter.
    prevalence : float or None, default=None
        The positive class's real share, if the training table was itself downsampled.
    time_budget : float or None, default=None
        Seconds. Members are shrunk or dropped to fit, so results vary with the machine.
    features : str or None, default="auto"
        "auto" derives columns from text, dates, codes and pairs of numbers, where held-out rows
        gain by them. None derives nothing.
    guards : str, default="refuse"
        What prediction does with a batch in which a column that matters is unusable: "refuse",
        "warn" or "off". The first two also warn of a column or alert rate that has moved.

    Attributes
    ----------
    plan_ : Plan
        What was found in the table, and what was done about it. It prints as sentences.
    features_ : Derived
        What was derived. It prints as sentences.
    estimates_ : dict
        Each metric on held-out rows, with its 95% interval, for the whole procedure.
    baselines_ : Baselines
        The model beside guessing and the best single column. It prints as sentences.
    threshold_ : float or None
        The cut-off on the positive class's probability; None if there is no single one.
    pos_label_ : label
        The positive class.
    members_ : dict
        Per member, its out-of-fold average precision and its share of the weight.
    feature_importances_ : ndarray
        Each column's share of the movement in the scores.
    base_value_ : float
        The log-odds that `explain` starts from.
    rules_ : Rules
        If `methods` is one adaptive booster, its rules.
    goal_shortfall_ : str
        How a floor was missed or a budget left unused, or "".

    Examples
    --------
    >>> model = rarelearn.RareClassifier(goal="recall>=0.8", random_state=0).fit(X, y)
    >>> precision, labels = model.estimates_["precision"], model.predict(X[:5])
    """

    model_: CalibratedModel
    plan_: Plan
    features_: Derived
    baselines_: Baselines
    # Set by `rarelearn fit`: the column of labels, and all the columns of a file with no header.
    target_name_: str
    file_columns_: list[str]

    def __init__(
        self,
        methods: Any = "auto",
        goal: Any = "f1",
        cv: Any = None,
        pos_label: Any = None,
        prevalence: float | None = None,
        *,
        gap: Any = 0,
        time_budget: float | None = None,
        ignore: Any = None,
        precautions: bool = True,
        features: str | None = "auto",
        entities: Any = None,
        monotone: Mapping[Any, int] | None = None,
        guards: str = "refuse",
        categorical: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.methods = methods
        self.goal = goal
        self.cv = cv
        self.pos_label = pos_label
        self.prevalence = prevalence
        self.gap = gap
        self.time_budget = time_budget
        self.ignore = ignore
        self.precautions = precautions
        self.features = features
        self.entities = entities
        self.monotone = monotone
        self.guards = guards
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        parse_goal(self.goal)
        name_members(self.methods)
        gap_in_time_units(self.gap)
        check_choice("precautions", self.precautions, [True, False])
        check_monotone(self.monotone)
        check_choice("guards", self.guards, GUARDS)
        check_choice("features", self.features, ["auto", None])
        require(
            self.features or self.entities is None or not wants_history(self.entities),
            "entities asks for history, but features=None derives nothing. Drop one of them.",
        )
        if self.prevalence is not None:
            check_number("prevalence", self.prevalence, 0, 1, exclusive=True)
        if self.time_budget is not None:
            check_number("time_budget", self.time_budget, 0, exclusive=True)

    @all_or_nothing
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Rows that share a value of `groups` stay together; with `time`, folds look forward.

        Those two and `sample_weight` are each one value per row, or the name of a column of X.
        """
        roles = Roles(sample_weight, groups, time)
        if is_dask_frame(X):
            return self._fit_on_cluster(X, y, roles)
        started, table = clock.monotonic(), as_table(X)
        training = self._read_training(table, y, roles, self.ignore, self.entities)
        planned, stage = self._plan(table, training, keeps_rows=False)
        data, n_classes = planned.data, len(planned.classes)
        folds = choose_folds(self.cv, training.data, planned)
        del training  # Its matrix may be a second one.
        stage = with_timeline(stage, table, planned, folds, self.entities)
        members = choose_members(self.methods, data)
        with one_blas_thread():
            if self.time_budget is not None:
                n_fits = (len(folds) + 1) * (1 if n_classes == 2 else n_classes)
                members = within_budget(members, data, n_fits, started + self.time_budget)
            fitted = fit_members(members, stage, data, n_classes, folds)
            features = remembering(stage, fitted.features)
            thrift = thrift_for(self.methods, list(members), data)
            fitted = replace(fitted, features=features, thrift=thrift)
            return self._finish(stage.schema, planned, data, fitted)

    def set_goal(self, goal: Any) -> Self:
        """Change what `predict` aims at, without refitting."""
        check_is_fitted(self, "model_")
        with _UPDATING:
            self.model_, self.goal_shortfall_ = self.model_.with_goal(goal)
        self.goal = goal
        if self.goal_shortfall_:
            warnings.warn(self.goal_shortfall_, UnreachableGoalWarning, stacklevel=2)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """As in scikit-learn. A listed member's settings are under its name: `kernel__C`."""
        params = super().get_params(deep)
        for name, member in self._listed_members().items() if deep else ():
            settings = (make_method(member) if isinstance(member, str) else member).get_params()
            params |= {f"{name}__{key}": value for key, value in settings.items()}
        return params

    @all_or_nothing
    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, except that a fitted model follows a new `goal` at once."""
        self.methods = params.pop("methods", self.methods)
        members = self._listed_members()
        for key in [key for key in params if "__" in key and key.partition("__")[0] in members]:
            name, _, setting = key.partition("__")
            members[name] = as_estimator(members[name]).set_params(**{setting: params.pop(key)})
            self.methods = list(members.items())
        super().set_params(**params)
        return self.set_goal(self.goal) if "goal" in params and "model_" in vars(self) else self

    def update(self, X: Any, y: Any = None) -> Self:
        """Add events to the model's history, with their labels or without. Nothing is refitted.

        Give the rows again when their labels arrive; a gap in `y` is a label that has not. Rows
        that it knows change nothing, and neither does any row if it keeps no history. Other
        threads may predict meanwhile.
        """
        table = self.open_rows(X)
        if self.model_.history.measures:
            labels = [y] if isinstance(X, Mapping) and y is not None and not np.ndim(y) else y
            events = self.model_.events(table, labels, thread_count(self.n_jobs))
            with _UPDATING:
                self.model_ = self.model_.with_history(self.model_.history.updated(events))
        return self

    def history_values(self, X: Any) -> dict[str, Floats]:
        """By name, each column of history for these rows, as the ONNX graph takes it."""
        values = self.model_.history_values(self._read_new(X)[0])
        return {name: column[:, None] for name, column in values.items()}

    @property
    def rules_(self) -> Rules:
        """If its one member is an adaptive booster: that one's rules, before calibration."""
        members = list(name_members(self.methods).values())
        if len(members) != 1 or not isinstance(as_estimator(members[0]), HasRules):
            raise AttributeError("Only a model of one adaptive booster has rules_.")
        columns = self.model_.encoded_columns()
        blends = cast(tuple[Blend, ...], self.model_.scorers)
        return self.model_.rules(
            [(one.members[0], one.derivation.columns(columns)) for one in blends]
        )

    @property
    def estimates_(self) -> dict[str, Estimate]:
        return self.model_.estimates()

    @property
    def threshold_(self) -> float | None:
        return self.model_.threshold

    @property
    def pos_label_(self) -> Any:
        return self.classes_.tolist()[self.model_.positive]

    def _listed_members(self) -> dict[str, Any]:
        """scikit-learn itself reaches a lone estimator, and lets a setting be wrong until `fit`."""
        with suppress(InputError):
            return {} if hasattr(self.methods, "fit") else name_members(self.methods)
        return {}

    def _plan(self, table: Table, training: Training, keeps_rows: bool) -> tuple[Planned, Stage]:
        goal, names = parse_goal(self.goal), training.schema.names
        codes = column_positions(self.categorical, names, "categorical")
        needs = "prevalence" if self.prevalence else "the goal" if goal.is_one_sided else ""
        controls = Controls(
            self.precautions,
            self.pos_label,
            protected=codes
            | {at for at, name in enumerate(names) if name in goal.costs}
            | column_positions(list(self.monotone or ()), names, "monotone"),
            has_folds=is_own_folds(self.cv),
            needs_positive=needs,
            reads_text=bool(self.features),
            seeks_history=bool(self.features) and self.entities is None,
            keeps_rows=keeps_rows,
        )
        data = with_time_order(self.cv, self.gap, training.data)
        planned = make_plan(replace(training, data=data), controls)
        require(
            not data.splitter.gap or planned.data.splitter.time is not None,
            'gap needs a time order: pass time, or cv="time".',
        )
        # A goal that does not fit the table is refused before any time is spent.
        self._cost_columns(planned.schema, planned)
        data, splitter = planned.data, planned.data.splitter
        check_period(goal.capacity, splitter.time is not None, splitter.in_seconds)
        data = with_directions(data, self.monotone, planned.schema, planned.sizes, planned.positive)
        planned = replace(planned, data=data)
        return planned, Stage.of(table, planned, codes, fit_pilot if self.features else None)

    def _fit_on_cluster(self, X: Any, y: Any, roles: Roles) -> Self:
        require(
            self.methods in ("auto", "rareboost", ["rareboost"], ("rareboost",)),
            f'methods={self.methods!r} cannot run on Dask. Use "rareboost" or "auto".',
        )
        in_memory_only = self.cv is not None or self.time_budget
        require(not in_memory_only, "cv and time_budget are not supported on Dask. Drop them.")
        table = self._open_cluster(X, y, roles, is_planned=True)
        training = table.read(self.ignore, self.entities, thread_count(self.n_jobs))
        planned, stage = self._plan(as_table(table.features), training, keeps_rows=True)
        with one_blas_thread():
            data, fitted = ClusterFit(table, training, planned).run(stage, self.entities)
            return self._finish(stage.schema, planned, data, fitted)

    def _guard(self, table: Table, matrix: Matrix, probabilities: Floats) -> None:
        if len(matrix) >= FEWEST_ROWS and self.guards != "off":
            guard(self.model_, table, matrix, probabilities, self.guards)

    def _score_lazily(self, X: Any, method: Callable[..., Array], empty: Array) -> Any:
        if self.model_.history.measures:
            return score_with_history(self.model_, X, method, empty)
        return super()._score_lazily(X, method, empty)

    def _cost_columns(self, schema: Schema, planned: Planned) -> Ints:
        goal, unknown = parse_goal(self.goal), np.zeros(len(schema.columns))
        if goal.kind in COST_GOALS:
            rule = cost_rule(goal, schema, len(planned.classes), planned.positive, unknown)
            if isinstance(rule, RowCosts):
                return rule.columns[rule.columns >= 0]
        return np.zeros(0, dtype=np.int64)

    def _finish(self, schema: Schema, planned: Planned, data: Dataset, fitted: Fitted) -> Self:
        target = Target(planned.classes, planned.positive, self.prevalence)
        cost_columns, self.plan_ = self._cost_columns(schema, planned), planned.plan
        model, shares, precisions = assemble(schema, target, data, fitted, cost_columns)
        self.feature_importances_ = schema.widen(model.watch.importances)
        held = fitted.features.data.X[fitted.held.rows, : len(schema.columns)]
        self.baselines_ = set_beside(model.evidence, schema, held)
        labels = target.classes[task_labels(len(target.classes))].tolist()
        self.features_ = fitted.features.describe(schema, labels)
        self.members_ = {
            name: {"average_precision": float(precision), "weight": float(share)}
            for name, precision, share in zip(fitted.names, precisions, shares, strict=True)
        }
        self.model_ = model
        return self.set_goal(self.goal)

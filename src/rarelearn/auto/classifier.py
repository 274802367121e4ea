"""RareClassifier, the default model."""

import time as clock
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rarelearn.auto.assembly import Target, assemble
from rarelearn.auto.cluster import RESERVED_SHARE, fit_on_cluster
from rarelearn.auto.cutoffs import UnreachableGoalWarning, cost_rule
from rarelearn.auto.explain import importances
from rarelearn.auto.folds import Fitted, fit_members
from rarelearn.auto.goals import parse_goal
from rarelearn.auto.members import choose_members, fit_pilot, member_names, within_budget
from rarelearn.auto.model import COST_GOALS, CalibratedModel
from rarelearn.auto.rules import RowCosts
from rarelearn.auto.validating import choose_folds, gap_in_time_units, is_own_folds, with_time_order
from rarelearn.estimator import all_or_nothing
from rarelearn.features.stage import Derived, Stage, describe
from rarelearn.methods.base import TableClassifier
from rarelearn.methods.model import task_labels
from rarelearn.planning.classes import choose_positive
from rarelearn.planning.plan import Finding, Plan
from rarelearn.planning.planner import Controls, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.runtime.blas import one_blas_thread
from rarelearn.runtime.errors import check_choice, check_number, require
from rarelearn.tables.containers import as_table, column_positions, is_dask_frame
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset
from rarelearn.validation.intervals import Estimate


class RareClassifier(TableClassifier):
    """Blends several methods out of fold, calibrates the blend, and sets a cut-off for a goal.

    Parameters
    ----------
    methods : "auto", "all", a method's name or a list of names.
    goal : what `predict` aims at: "f1", "f2", "gmean", "recall>=0.9", "precision>=0.5",
        "alerts<=1%", "threshold=0.3", "cost:fn=amount,fp=5", or a cost matrix.
    cv : the count of folds (None: 5, or 3 with 10,000 rare rows), "time" if the rows are in
        time order, or a scikit-learn splitter.
    pos_label : the class that matters. None is the rarest; or, near an even split, 1, true or yes.
    prevalence : the positive class's real share, if the training table was itself downsampled.
    gap : with time-ordered folds, how long before the scored rows training must end, for labels
        that arrive late: a timedelta, or a number in the units of `time`.
    time_budget : seconds. Members are shrunk or dropped to fit, so results vary with the machine.
    ignore : names, positions or a mask of columns that are not features. They may still show
        which rows are related, or in what order they happened.
    precautions : whether to look for oversampling, copies, related rows and time.
    features : "auto" derives columns from text, dates, codes and pairs of numbers, where held-out
        rows gain by them. None derives nothing.
    categorical, random_state, n_jobs : as in RareBoostClassifier.

    Attributes
    ----------
    plan_ : what was found in the table, and what was done about it. It prints as sentences.
    features_ : what was derived. It prints as sentences.
    estimates_ : each metric on held-out rows, with its 95% interval, for the whole procedure.
    threshold_ : the cut-off on the positive class's probability; None if there is no single one.
    pos_label_ : the positive class.
    members_ : per member, its out-of-fold average precision and its share of the weight.
    feature_importances_ : each column's share of the movement in the scores.
    goal_shortfall_ : how a floor was missed or a budget left unused, or "".
    """

    model_: CalibratedModel
    plan_: Plan
    features_: Derived
    # Set by `rarelearn fit`: the column of labels, and all the columns of a file with no header.
    target_name_: str
    file_columns_: list[str]

    def __init__(
        self,
        methods: str | Sequence[str] = "auto",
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
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_settings(self) -> None:
        parse_goal(self.goal)
        member_names(self.methods)
        gap_in_time_units(self.gap)
        check_choice("precautions", self.precautions, [True, False])
        check_choice("features", self.features, ["auto", None])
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
        if is_dask_frame(X):
            return self._fit_on_cluster(X, y, sample_weight, groups, time)
        started = clock.monotonic()
        table = as_table(X)
        training = self._read_training(table, y, Roles(sample_weight, groups, time), self.ignore)
        training = replace(training, data=with_time_order(self.cv, self.gap, training.data))
        planned = make_plan(training, self._controls(training.schema.names))
        schema, classes, data = planned.schema, planned.classes, planned.data
        folds = choose_folds(self.cv, training.data, planned)
        del training  # Its matrix may be a second one.
        target = Target(classes, planned.positive, self.prevalence)
        cost_columns = self._cost_columns(schema, target)
        self.plan_ = planned.plan
        codes = column_positions(self.categorical, table.names, "categorical")
        stage = Stage.of(table, planned, codes, fit_pilot) if self.features else Stage(schema)
        members = choose_members(self.methods, data)
        with one_blas_thread():
            if self.time_budget is not None:
                n_fits = (len(folds) + 1) * (1 if len(classes) == 2 else len(classes))
                members = within_budget(members, data, n_fits, started + self.time_budget)
            fitted = fit_members(members, stage, data, len(classes), folds)
            return self._finish(stage.schema, target, data, fitted, cost_columns)

    def set_goal(self, goal: Any) -> Self:
        """Change what `predict` aims at, without refitting."""
        check_is_fitted(self, "model_")
        self.model_, self.goal_shortfall_ = self.model_.with_goal(goal)
        self.goal = goal
        if self.goal_shortfall_:
            warnings.warn(self.goal_shortfall_, UnreachableGoalWarning, stacklevel=2)
        return self

    @all_or_nothing
    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, except that a fitted model follows a new `goal` at once."""
        super().set_params(**params)
        return self.set_goal(self.goal) if "goal" in params and "model_" in vars(self) else self

    def explain(self, X: Any) -> Floats:
        """Rows by columns: how much each value raises the row's log-odds of being positive."""
        matrix, n_threads = self._read_new(X)
        return self.model_.schema.widen(self.model_.explain(matrix, n_threads))

    @property
    def estimates_(self) -> dict[str, Estimate]:
        return self.model_.estimates()

    @property
    def threshold_(self) -> float | None:
        return self.model_.threshold

    @property
    def pos_label_(self) -> Any:
        return self.classes_.tolist()[self.model_.positive]

    def _controls(self, names: list[str]) -> Controls:
        goal = parse_goal(self.goal)
        protected = column_positions(self.categorical, names, "categorical")
        protected |= {at for at, name in enumerate(names) if name in goal.costs}
        needs = "prevalence" if self.prevalence else "the goal" if goal.is_one_sided else ""
        return Controls(
            self.precautions,
            self.pos_label,
            protected,
            is_own_folds(self.cv),
            needs,
            bool(self.features),
        )

    def _fit_on_cluster(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> Self:
        require(
            self.methods in ("auto", "rareboost", ["rareboost"], ("rareboost",)),
            f'methods={self.methods!r} cannot run on Dask. Use "rareboost" or "auto".',
        )
        in_memory_only = self.cv is not None or self.gap or self.time_budget
        require(not in_memory_only, "cv, gap and time_budget are not supported on Dask. Drop them.")
        table = self._read_cluster(
            X, y, Roles(sample_weight, groups, time), RESERVED_SHARE, self.ignore
        )
        controls = self._controls(table.schema.inputs)
        positive, guess = choose_positive(
            table.classes, table.sizes, self.pos_label, controls.needs_positive
        )
        shuffled = Finding(
            "folds",
            "",
            "On a cluster, copies, related rows and time are not looked for.",
            "Tested on a random share.",
        )
        self.plan_ = Plan((*guess, shuffled), tuple(column.name for column in table.schema.unused))
        target = Target(table.classes, positive, self.prevalence)
        cost_columns = self._cost_columns(table.schema, target)
        data, fitted = fit_on_cluster(table, self.n_jobs)
        with one_blas_thread():
            return self._finish(table.schema, target, data, fitted, cost_columns)

    def _cost_columns(self, schema: Schema, target: Target) -> Ints:
        """Also refuses costs that do not fit the table, before any time is spent."""
        goal, unknown = parse_goal(self.goal), np.zeros(len(schema.columns))
        if goal.kind in COST_GOALS:
            rule = cost_rule(goal, schema, len(target.classes), target.positive, unknown)
            if isinstance(rule, RowCosts):
                return rule.columns[rule.columns >= 0]
        return np.zeros(0, dtype=np.int64)

    def _finish(
        self, schema: Schema, target: Target, data: Dataset, fitted: Fitted, cost_columns: Ints
    ) -> Self:
        model, shares, precisions = assemble(schema, target, data, fitted, cost_columns)
        sizes = model.by_source(
            importances(
                partial(model.log_odds, n_threads=data.n_threads),
                fitted.features.data.X,
                data.y == target.positive,
                data.rng(10),
            )
        )
        self.feature_importances_ = schema.widen(sizes / (sizes.sum() or 1.0))
        labels = target.classes[task_labels(len(target.classes))].tolist()
        self.features_ = describe(schema, fitted.features, labels)
        self.members_ = {
            name: {"average_precision": float(precision), "weight": float(share)}
            for name, precision, share in zip(fitted.names, precisions, shares, strict=True)
        }
        self.model_ = model
        return self.set_goal(self.goal)

"""The methods of a comparison, and one trial of one of them."""

import time
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from rarelearn.auto.classifier import RareClassifier
from rarelearn.estimator import TableEstimator
from rarelearn.evaluation.baselines import BASELINES, Prepared, make_baseline
from rarelearn.evaluation.problems import Problem
from rarelearn.methods.registry import METHODS, make_method
from rarelearn.runtime.errors import check_choice, require
from rarelearn.tables.containers import Table
from rarelearn.tables.labels import codes_among
from rarelearn.validation.scores import Outcomes, score_outcomes
from rarelearn.validation.splitter import Fold

_MEMBERS_ONLY = ("forest", "kernel", "additive", "linear")
NAMES = ("auto", *METHODS, *BASELINES)
DEFAULT_NAMES = tuple(name for name in NAMES if name not in ("auto", *_MEMBERS_ONLY))


def name_contenders(methods: Any) -> dict[str, Any]:
    """Each contender is a name from NAMES, or an estimator."""
    if methods is None or (isinstance(methods, str) and methods == "all"):
        methods = DEFAULT_NAMES if methods is None else NAMES
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    if not isinstance(methods, Mapping):
        labels = [item if isinstance(item, str) else type(item).__name__ for item in methods]
        numbered = [
            f"{label} {labels[: at + 1].count(label)}" if labels.count(label) > 1 else label
            for at, label in enumerate(labels)
        ]
        methods = dict(zip(numbered, methods, strict=True))
    require(methods, "methods is empty. Name at least one.")
    for contender in methods.values():
        if not hasattr(contender, "fit"):
            check_choice("method", contender, NAMES)
    return {str(name): contender for name, contender in methods.items()}


def run_trial(contender: Any, problem: Problem, fold: Fold, seed: int) -> dict[str, Any]:
    """Fit on one side of a fold and score the other. A failure is recorded, not raised."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _fit_and_score(_build(contender, problem, seed), problem, *fold)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}


def _build(contender: Any, problem: Problem, seed: int) -> Any:
    if not isinstance(contender, str):
        model = clone(contender)
        if not (
            problem.is_plain or isinstance(model, TableEstimator | Prepared) or _has_pipeline(model)
        ):
            model = Prepared(model)
    elif contender == "auto":
        model = RareClassifier(
            pos_label=problem.classes.tolist()[problem.positive],
            gap=problem.splitter.gap,
            precautions=False,
        )
    else:
        model = make_method(contender) if contender in METHODS else make_baseline(contender)
    unset = [name for name, value in model.get_params().items() if value is None]
    values = {"random_state": seed, "n_jobs": 1}
    leaves = {name: name.rpartition("__")[2] for name in unset}
    return model.set_params(
        **{name: values[leaf] for name, leaf in leaves.items() if leaf in values}
    )


def _has_pipeline(model: Any) -> bool:
    """A pipeline does its own preparation, perhaps by column name."""
    return any(isinstance(part, Pipeline) for part in (model, *model.get_params().values()))


def _fit_and_score(model: Any, problem: Problem, train: Any, test: Any) -> dict[str, Any]:
    table, labels = Table(problem.X), problem.classes[problem.y]
    X_train, X_test = table.take(train), table.take(test)
    extras = {} if problem.weight is None else {"sample_weight": problem.weight[train]}
    if isinstance(model, TableEstimator):
        inner = problem.splitter.take(train)
        extras |= {"groups": inner.groups, "time": inner.time}
    elif extras:
        inner_model = (
            model.estimator if isinstance(model, Prepared) and model.sampler is None else model
        )
        require(
            has_fit_parameter(inner_model, "sample_weight"), "This method takes no sample_weight."
        )
    started = time.perf_counter()
    model.fit(X_train, labels[train], **extras)
    fitted = time.perf_counter()
    has_chances = hasattr(model, "predict_proba")
    scores = np.asarray(
        (model.predict_proba if has_chances else model.decision_function)(X_test), dtype=float
    )
    times = {"fit_time": fitted - started, "predict_time": time.perf_counter() - fitted}
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    weight = np.ones(len(test)) if problem.weight is None else problem.weight[test]
    outcomes = Outcomes(problem.y[test], scores, weight, test, problem.positive)
    metrics = score_outcomes(
        outcomes, codes_among(problem.classes, np.ravel(model.predict(X_test)), len(test))
    )
    return metrics | ({} if has_chances else {"brier": None}) | times

"""The methods of a comparison, and one trial of one of them."""

import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import clone

from rarelearn.auto.classifier import RareClassifier
from rarelearn.estimator import TableEstimator
from rarelearn.evaluation.baselines import BASELINES, Prepared, after_sampler, make_baseline
from rarelearn.evaluation.problems import Problem
from rarelearn.evaluation.scoring import class_scores
from rarelearn.methods.foreign import gives_scores, has_pipeline, keyword_for, with_unset
from rarelearn.methods.registry import METHODS, make_method
from rarelearn.runtime.arrays import Ints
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
    errors = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for variant in _label_forms(problem):
            try:
                for model, X in _forms(contender, variant):
                    try:
                        return _fit_and_score(with_unset(model, seed, 1), X, variant, *fold)
                    except Exception as error:
                        errors.append(error)
            except Exception as error:  # It could not even be built.
                errors.append(error)
    texts = (f"{type(error).__name__}: {' '.join(str(error).split())[:300]}" for error in errors)
    return {"error": " Then, on another form of the table: ".join(dict.fromkeys(texts))}


def _label_forms(problem: Problem) -> Iterator[Problem]:
    """The user's labels, which its settings may name; then numbers, as some take nothing else."""
    yield problem
    numbers = np.arange(len(problem.classes))
    if problem.classes.tolist() != numbers.tolist():
        yield replace(problem, classes=numbers)


def _forms(contender: Any, problem: Problem) -> Iterator[tuple[Any, Any]]:
    """Models, each with a form of the table, to be tried in turn until one is accepted."""
    model = _build(contender, problem)
    if isinstance(model, TableEstimator | Prepared):
        if model.categorical is None:
            model.set_params(categorical=problem.codes or None)
        if isinstance(model, Prepared) and hasattr(model.sampler, "categorical_features"):
            model.set_params(keeps_columns=True)
        yield model, problem.X
        return
    if problem.is_plain or has_pipeline(model):
        yield clone(model), problem.X
        if (frame := _as_pandas(problem.X)) is not problem.X:
            yield clone(model), frame
    if not problem.is_plain:
        yield Prepared(model, categorical=problem.codes or None), problem.X


def _build(contender: Any, problem: Problem) -> Any:
    if not isinstance(contender, str):
        is_sampler = hasattr(contender, "fit_resample") and not gives_scores(contender)
        return after_sampler(clone(contender)) if is_sampler else clone(contender)
    if contender == "auto":
        positive = problem.classes.tolist()[problem.positive]
        return RareClassifier(
            pos_label=positive, gap=problem.splitter.gap, precautions=False, guards="off"
        )
    return make_method(contender) if contender in METHODS else make_baseline(contender)


def _as_pandas(X: Any) -> Any:
    """What most of scikit-learn's neighbours expect. With no pandas, an array."""
    table = Table(X)
    if not table.is_frame or table.data.implementation.is_pandas():
        return X
    if not find_spec("pandas"):
        return table.data.to_numpy()
    # Column by column, which needs no pyarrow.
    return import_module("pandas").DataFrame(
        {one.name: one.to_numpy() for one in table.data.iter_columns()}
    )


def _told(model: Any, problem: Problem, train: Ints) -> dict[str, Any]:
    """The weights, groups and times, as its `fit` takes them."""
    splitter = problem.splitter.take(train)
    weight = None if problem.weight is None else problem.weight[train]
    if isinstance(model, TableEstimator):
        return {"sample_weight": weight, "groups": splitter.groups, "time": splitter.time}
    inner = model.estimator if isinstance(model, Prepared) else model
    told: dict[str, Any] = {}
    is_resampled = isinstance(model, Prepared) and model.sampler is not None
    if weight is not None:
        keyword = None if is_resampled else keyword_for(inner, "sample_weight")
        require(keyword, "This method takes no sample_weight.")
        told[str(keyword)] = weight
    if (
        splitter.groups is not None
        and not is_resampled
        and (keyword := keyword_for(inner, "groups"))
    ):
        told[keyword] = splitter.groups
    return told


def _fit_and_score(model: Any, X: Any, problem: Problem, train: Ints, test: Ints) -> dict[str, Any]:
    table, labels, extras = Table(X), problem.classes[problem.y], _told(model, problem, train)
    X_train, X_test = table.take(train), table.take(test)
    started = time.perf_counter()
    model.fit(X_train, labels[train], **extras)
    fitted = time.perf_counter()
    has_chances, scores = hasattr(model, "predict_proba"), class_scores(model, X_test)
    times = {"fit_time": fitted - started, "predict_time": time.perf_counter() - fitted}
    weight = np.ones(len(test)) if problem.weight is None else problem.weight[test]
    outcomes = Outcomes(problem.y[test], scores, weight, test, problem.positive)
    metrics = score_outcomes(
        outcomes, codes_among(problem.classes, np.ravel(model.predict(X_test)), len(test))
    )
    return metrics | ({} if has_chances else {"brier": None}) | times

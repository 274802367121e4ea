"""Figures of how well models do, on scikit-learn's displays."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import PrecisionRecallDisplay, RocCurveDisplay
from sklearn.model_selection import LearningCurveDisplay, cross_validate

from rarelearn.evaluation.result import Evaluation
from rarelearn.evaluation.scoring import scorer
from rarelearn.evaluation.standings import Comparison
from rarelearn.planning.classes import choose_positive
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import read_training
from rarelearn.plots.axes import axes, literal
from rarelearn.report.curves import calibration_points
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import InputError, check_integer, require
from rarelearn.validation.scores import METRIC_NAMES, Outcomes

_N_SIZES, _FEWEST_RARE = 6, 5


@documented
def plot_precision_recall(result: Evaluation, ax: Any = None, *, name: str | None = None) -> Any:
    """The positive class's precision against its recall. Give the same `ax` to add a model.

    Examples
    --------
    >>> result = rarelearn.evaluate(rarelearn.RareClassifier("linear").fit(X, y))
    >>> ax = rarelearn.plots.plot_precision_recall(result, name="linear")
    """
    return _curve(PrecisionRecallDisplay, result, ax, name, "Recall", "Precision")


@documented
def plot_roc(result: Evaluation, ax: Any = None, *, name: str | None = None) -> Any:
    """The positive class's ROC curve. Give the same `ax` to add a model.

    Examples
    --------
    >>> ax = rarelearn.plots.plot_roc(rarelearn.evaluate(rarelearn.RareClassifier().fit(X, y)))
    """
    return _curve(RocCurveDisplay, result, ax, name, "False positive rate", "Recall")


@documented
def plot_calibration(result: Evaluation, ax: Any = None, *, name: str | None = None) -> Any:
    """Predicted against true probability, in bins that each expect as many positives.

    Examples
    --------
    >>> result = rarelearn.evaluate(rarelearn.RareClassifier("linear").fit(X, y))
    >>> ax = rarelearn.plots.plot_calibration(result)
    """
    outcomes, ax = _outcomes(result), axes(ax)
    points = calibration_points(outcomes)
    said, seen, low, high = (
        np.array([one[key] for one in points]) for key in ("said", "seen", "low", "high")
    )
    display = CalibrationDisplay(seen, said, outcomes.probabilities[:, outcomes.positive])
    ax.vlines(
        said, low, high, color=display.plot(ax=ax, name=name and literal(name)).line_.get_color()
    )
    ax.set(xlabel="Predicted probability", ylabel="Share that were positive")
    return ax


@documented
def plot_critical_difference(
    comparison: Comparison, ax: Any = None, *, metric: str | None = None
) -> Any:
    """Mean ranks across tables. A bar joins methods that Nemenyi's test cannot tell apart.

    Parameters
    ----------
    comparison : Comparison
        What `compare` gave for two tables or more.
    metric : str or None, default=None
        What to rank by. None is the comparison's own.

    Examples
    --------
    >>> tables = {"even": (X[::2], y[::2]), "odd": (X[1::2], y[1::2])}
    >>> comparison = rarelearn.compare(tables, methods=["rusboost", "pknn", "imsvm"])
    >>> ax = rarelearn.plots.plot_critical_difference(comparison)
    """
    ranks = comparison.ranks(metric)
    count, groups = len(ranks.names), ranks.tied_groups() if len(ranks.names) > 1 else []
    require(
        count > 1 and ranks.n_tables > 1,
        "This needs two methods that ran on two tables. Compare more.",
    )
    ax, n_left = axes(ax), (count + 1) // 2
    for row, (first, last) in enumerate(groups, 1):
        ax.plot(
            ranks.means[[first, last]] + [-0.03, 0.03], [0.4 * row] * 2, color="black", linewidth=3
        )
    for at, (name, mean) in enumerate(zip(ranks.names, ranks.means, strict=True)):
        is_left = at < n_left
        depth = 0.4 * len(groups) + 1 + (at if is_left else count - 1 - at)
        end = 0.9 if is_left else count + 0.1
        ax.plot([mean, mean, end], [0, depth, depth], color="black", linewidth=0.8, clip_on=False)
        ax.text(
            end,
            depth,
            f" {literal(name)} ({mean:.2f}) ",
            ha="right" if is_left else "left",
            va="center",
        )
    ax.set(xlim=(1, count), ylim=(0.4 * len(groups) + n_left + 0.5, 0), yticks=[])
    ax.set_xticks(range(1, count + 1, 1 + count // 16))
    ax.set_title(
        f"Mean rank on {ranks.n_tables} tables; critical difference {ranks.critical_difference:.2f}"
    )
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    return ax


@documented
def plot_learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    ax: Any = None,
    *,
    metric: str = "average_precision",
    cv: int = 5,
    groups: Any = None,
    time: Any = None,
    pos_label: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Any:
    """A metric against the count of rare rows that were trained on. The common rows all stay.

    Parameters
    ----------
    estimator : classifier
        It is cloned, and gets the table as it is.
    metric : str, default="average_precision"
        As in `scorer`.
    cv : int, default=5
        Folds. The band is one standard deviation over them.
    random_state : int, default=0
        Seeds the folds and the choice of rare rows.
    n_jobs : int or None, default=None
        Worker processes, as in scikit-learn.

    Examples
    --------
    >>> ax = rarelearn.plots.plot_learning_curve(rarelearn.RUSBoostClassifier(), X, y)
    """
    check_integer("cv", cv, 2)
    training = read_training(X, y, Roles(None, groups, time), None, None, 1)
    codes, rng = training.data.y, np.random.default_rng(random_state)
    positive = choose_positive(training.classes, np.bincount(codes), pos_label)[0]
    folds = training.data.splitter.folds(codes, cv, random_state)
    rare = [rng.permutation(train[codes[train] == positive]) for train, _ in folds]
    most = min(map(len, rare), default=0)
    require(
        most > _FEWEST_RARE, f"Each fold needs over {_FEWEST_RARE} rare rows to train on. Add more."
    )
    sizes = np.unique(
        np.geomspace(max(_FEWEST_RARE, most / 32), most, _N_SIZES).round().astype(int)
    )
    splits = [
        (np.setdiff1d(train, own[size:]), test)
        for size in sizes
        for (train, test), own in zip(folds, rare, strict=True)
    ]
    scoring = scorer(metric, pos_label=training.classes.tolist()[positive])
    found = cross_validate(
        estimator, X, y, cv=splits, scoring=scoring, n_jobs=n_jobs, error_score="raise"
    )
    scores, ax = found["test_score"].reshape(len(sizes), -1), axes(ax)
    display = LearningCurveDisplay(train_sizes=sizes, train_scores=scores, test_scores=scores)
    display.plot(
        ax, negate_score=metric == "brier", score_name=METRIC_NAMES[metric], score_type="test"
    )
    display.lines_[0].set_label(type(estimator).__name__)
    ax.set(xlabel="Rare rows in training", xscale="log")
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    ax.legend()
    return ax


def _outcomes(result: Evaluation) -> Outcomes:
    if not isinstance(result, Evaluation) or result.outcomes is None:
        raise InputError("This plot takes what evaluate gives for rows with labels.")
    return result.outcomes


def _curve(
    display: Any, result: Evaluation, ax: Any, name: str | None, across: str, up: str
) -> Any:
    outcomes, ax = _outcomes(result), axes(ax)
    display.from_predictions(
        outcomes.y == outcomes.positive,
        outcomes.probabilities[:, outcomes.positive],
        sample_weight=outcomes.weight,
        name=name and literal(name),
        ax=ax,
        plot_chance_level=not ax.lines,
    )
    ax.set(xlabel=across, ylabel=up)
    return ax

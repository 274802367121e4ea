"""`compare`: many methods, on the same folds of one table or many."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import polars as pl
from joblib.parallel import LokyBackend, get_active_backend
from sklearn.base import clone

from rarelearn import __version__
from rarelearn.auto.validating import gap_in_time_units, is_own_folds
from rarelearn.evaluation.contenders import name_contenders, run_trial
from rarelearn.evaluation.journal import Journal
from rarelearn.evaluation.problems import Design, plan_tables
from rarelearn.evaluation.standings import MEASURES, Comparison
from rarelearn.methods.registry import METHODS
from rarelearn.planning.roles import Roles
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.errors import check_choice, check_integer, require
from rarelearn.runtime.progress import announce, listening
from rarelearn.runtime.threads import thread_count
from rarelearn.tables.files.cells import ReadOptions

_BRIEF_TRIALS, _BRIEF_CELLS = 50, 10_000_000


@documented
def compare(
    X: Any,
    y: Any = None,
    methods: Any = None,
    *,
    cv: Any = 5,
    repeats: int = 1,
    metric: str = "average_precision",
    groups: Any = None,
    time: Any = None,
    gap: Any = 0,
    sample_weight: Any = None,
    pos_label: Any = None,
    target: str | None = None,
    ignore: Any = (),
    categorical: Any = None,
    precautions: bool = True,
    read_options: ReadOptions | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate methods side by side. Preparation and resampling happen inside the folds.

    Each table gets one Plan, which all the methods follow.

    Parameters
    ----------
    X : table, dict or path
        A table; a dict from name to (X, y); or a file or a folder. KEEL's `-5-1tra` and `-5-1tst`
        pairs are used as ready-made folds.
    y : array-like or None, default=None
        The labels of a single table.
    methods : list, dict or None, default=None
        Names, classifiers, pipelines and samplers; or a dict of them by name. None is RareBoost,
        the published methods and the baselines. "all" adds RareClassifier and its members.
    cv : int or splitter, default=5
        Stratified folds, a scikit-learn splitter, or a list of folds.
    repeats : int, default=1
        How many times stratified folds are reshuffled.
    metric : str, default="average_precision"
        What methods are ranked by.
    target : str or None, default=None
        For files, the column of labels. None is the last.
    read_options : ReadOptions or None, default=None
        For files, what `read_table` would be told.
    journal : path or None, default=None
        A file that records each finished trial. Give it again to resume.
    random_state : int, default=0
        Seeds the folds, and each method that has no seed of its own.
    n_jobs : int or None, default=None
        Worker processes. Under joblib's Dask backend, the cluster's workers are used instead.

    Returns
    -------
    Comparison
        It prints as tables, and has `scores`, `trials`, `ranks`, `paired_tests` and `to_latex`.

    Examples
    --------
    >>> comparison = rarelearn.compare(X, y, ["rareboost", "rusboost"])
    """
    if not is_own_folds(cv):
        check_integer("cv", cv, 2)
    cv = list(cv) if isinstance(cv, Iterator) else cv  # Each table goes through it.
    check_integer("repeats", repeats, 1)
    check_integer("random_state", random_state, 0)
    check_choice("metric", metric, MEASURES)
    contenders = name_contenders(methods)
    wishes = pos_label, Roles(sample_weight, groups, time), precautions, target, ignore, categorical
    design = Design(
        cv, repeats, random_state, gap_in_time_units(gap), *wishes, read_options or ReadOptions()
    )
    settings = {name: _fingerprint(contender) for name, contender in contenders.items()}

    places, jobs, plans, overlaps = [], {}, {}, {}
    for table, folds in plan_tables(X, y, design):
        plans[table] = folds[0][0].plan
        overlaps[table] = sum(len(test) / len(train) for _, (train, test) in folds) / len(folds)
        splits = [
            joblib.hash((__version__, random_state, problem.fingerprint, fold))
            for problem, fold in folds
        ]
        for name, contender in contenders.items():
            for number, (problem, fold) in enumerate(folds):
                key = f"{splits[number]}-{settings[name]}"
                places.append(({"table": table, "method": name, "fold": number}, key))
                jobs[key] = contender, problem, fold, random_state
    require(jobs, "There are no tables to compare on.")
    record = Journal(None if journal is None else Path(journal))
    _run(jobs, record, thread_count(n_jobs))
    schema: dict[str, Any] = {"table": pl.String, "method": pl.String, "fold": pl.Int64}
    schema |= dict.fromkeys(MEASURES, pl.Float64) | {"error": pl.String}
    return Comparison(
        pl.DataFrame([place | record.trials[key] for place, key in places], schema),
        metric,
        plans,
        overlaps,
    )


def _fingerprint(contender: Any) -> str:
    try:
        return joblib.hash(contender if isinstance(contender, str) else clone(contender))
    except Exception:
        # It holds a lambda or the like, so it cannot be told from another: never resume.
        return os.urandom(8).hex()


def _run(jobs: dict[str, tuple[Any, ...]], record: Journal, n_workers: int) -> None:
    # The largest tables first, so that no worker is left alone with one at the end.
    waiting = sorted(
        jobs.keys() - record.trials.keys(), key=lambda key: (-len(jobs[key][1].y), key)
    )
    if _is_brief([jobs[key] for key in waiting]):
        n_workers = 1
    announce("Comparing", len(jobs) - len(waiting), len(jobs))
    calls = (joblib.delayed(_keyed_trial)(key, *jobs[key]) for key in waiting)
    # Trials differ a thousandfold in length, which misleads joblib's own batching.
    settings = {"return_as": "generator_unordered", "batch_size": 1, "pre_dispatch": "8*n_jobs"}
    # The multiprocessing backend forks, which hangs polars, and gives no result until the last.
    backend = None if get_active_backend()[0].supports_return_generator else "loky"
    parallel = joblib.Parallel(n_workers, backend, **settings)
    for done, (key, trial) in enumerate(parallel(calls), len(jobs) - len(waiting) + 1):
        record.record(key, trial)
        announce("Comparing", done, len(jobs))


def _is_brief(jobs: list[tuple[Any, ...]]) -> bool:
    """Whether they would be done before local workers could start. Only our own speed is known."""
    return (
        isinstance(get_active_backend()[0], LokyBackend)
        and len(jobs) <= _BRIEF_TRIALS
        and all(isinstance(contender, str) and contender in METHODS for contender, *_ in jobs)
        and sum(problem.n_cells for _, problem, *_ in jobs) <= _BRIEF_CELLS
    )


def _keyed_trial(key: str, *job: Any) -> tuple[str, dict[str, Any]]:
    with listening(None):
        return key, run_trial(*job)

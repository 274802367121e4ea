"""Which methods a RareClassifier runs."""

import itertools
import time
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rarelearn.auto.blend import Thrift
from rarelearn.boosting.defaults import Census
from rarelearn.geometry.space import MAX_CATEGORY_AXES
from rarelearn.methods.base import Method
from rarelearn.methods.foreign import ForeignMember, gives_scores
from rarelearn.methods.registry import METHODS, make_method
from rarelearn.runtime.errors import check_choice, require
from rarelearn.task import Dataset, Scorer, Task

Members = dict[str, Method]

# The default members' sizes, as set on the suites `small`, `large` and `serving`.
_SHORT_ROWS, _SMALL_ROWS = 3000, 20_000
# Past this many axes, distances blur and a Newton step outweighs all the trees.
_MAX_SMOOTH_AXES = 500
# The blend gains from a longer booster than a small table gets alone, unless it is very wide.
_SHORT_BOOSTER = {"n_estimators": 300, "max_depth": 6, "max_bins": 32}
_SMALL_BOOSTER = _SHORT_BOOSTER | {"n_estimators": 400}
_SMALL_FOREST_TREES, _LARGE_FOREST_TREES = 150, 100
# These nodes are 4 MB in ONNX. Leaves grow with the rare rows, so that most trees fit in them.
_MOST_FOREST_NODES = 420_000
_RARE_PER_LEAF_ROW, _LEAF_ROWS = 700, (2, 14)
_DEAREST_FIRST = ("forest", "kernel", "additive")
_PILOT, _SHORT_PILOT = {"n_estimators": 60, "max_depth": 5}, {"n_estimators": 32, "max_depth": 4}
# With a time budget: the share of a member's trees that is timed, and the fewest that it keeps.
_PILOT_SHARE, _FEWEST_TREES = 0.1, 10


def name_members(methods: Any) -> dict[str, Any]:
    """By name, each a method's name or an estimator. Empty for "auto"."""
    if isinstance(methods, str):
        methods = {"auto": [], "all": list(METHODS)}.get(methods, [methods])
    elif hasattr(methods, "fit"):
        methods = [methods]
    else:
        require(
            isinstance(methods, list | tuple) and methods,
            f'methods={methods!r} is not valid; use "auto", "all", or names and estimators.',
        )
    named: dict[str, Any] = {}
    for entry in methods:
        name = entry if isinstance(entry, str) else type(entry).__name__.lower()
        name, member = entry if isinstance(entry, tuple) and len(entry) == 2 else (name, entry)
        _check_member(member)
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        named[next(one for one in itertools.chain([name], numbered) if one not in named)] = member
    return named


def as_estimator(member: Any) -> Any:
    """A copy, which may be changed."""
    return make_method(member) if isinstance(member, str) else clone(member)


def choose_members(methods: Any, data: Dataset) -> Members:
    estimators = {name: as_estimator(member) for name, member in name_members(methods).items()}
    members = {
        name: one if isinstance(one, Method) else ForeignMember(one)
        for name, one in estimators.items()
    }
    return members or _default_members(data)


def thrift_for(methods: Any, names: list[str], data: Dataset) -> Thrift:
    """None with members that the user chose, or on a small table, whose weights are uncertain."""
    if name_members(methods) or len(data.y) <= _SMALL_ROWS:
        return Thrift()
    dispensable = tuple(names.index(name) for name in _DEAREST_FIRST if name in names)
    # A screen fades from one score to another, which could step against a direction.
    return Thrift(dispensable, may_screen=data.monotone is None)


def _check_member(member: Any) -> None:
    if isinstance(member, str):
        check_choice("method", member, METHODS)
    elif isinstance(member, Method):
        member.check_settings()
        require(
            not vars(member).get("monotone") and member.categorical is None,
            "A member gets derived columns, so pass monotone and categorical to RareClassifier.",
        )
    else:
        require(
            gives_scores(member) and hasattr(member, "get_params") and not isinstance(member, type),
            f"methods holds {member!r}. Use a method's name, or a scikit-learn classifier that has "
            "predict_proba or decision_function.",
        )


def as_it_can_follow(member: Method, task: Task) -> Task:
    """A member that cannot keep a column's direction sees that column as constant."""
    if task.monotone is None or member.keeps_directions:
        return task
    return replace(task, X=np.where(task.monotone, 0, task.X))


def fit_pilot(task: Task) -> Scorer:
    """The quick booster that judges derived columns."""
    size = _SHORT_PILOT if len(task.y) < _SHORT_ROWS else _PILOT
    return make_method("rareboost", max_bins=32, early_stopping=False, **size).fit_task(task).scorer


def _default_members(data: Dataset) -> Members:
    n_rows, n_columns = data.X.shape
    booster = _SHORT_BOOSTER if n_rows < _SHORT_ROWS else _SMALL_BOOSTER
    booster = booster if n_rows <= _SMALL_ROWS and n_columns <= _MAX_SMOOTH_AXES else {}
    members = {"rareboost": make_method("rareboost", **booster), "forest": _default_forest(data)}
    counts = data.n_categories
    if np.where(counts <= MAX_CATEGORY_AXES, counts, 1).clip(1).sum() <= _MAX_SMOOTH_AXES:
        members |= {name: make_method(name) for name in ("additive", "kernel")}
    return members


def _default_forest(data: Dataset) -> Method:
    if len(data.y) <= _SMALL_ROWS:
        return make_method("forest", n_estimators=_SMALL_FOREST_TREES)
    leaf_rows = np.clip(np.bincount(data.y).min() // _RARE_PER_LEAF_ROW, *_LEAF_ROWS)
    return make_method(
        "forest",
        n_estimators=_LARGE_FOREST_TREES,
        min_samples_leaf=int(leaf_rows),
        max_nodes=_MOST_FOREST_NODES,
    )


def within_budget(members: Members, data: Dataset, n_fits: float, deadline: float) -> Members:
    """Time a short fit of each member in turn; keep, shrink or drop it. The first always stays."""
    task, _ = data.against_rest(1)
    kept: Members = {}
    promised = 0.0
    for name, member in members.items():
        if kept and time.monotonic() + promised >= deadline:
            break
        n_trees = getattr(member, "n_estimators", 0)
        n_trees = Census.of(task).n_estimators(data.X.shape[1]) if n_trees is None else n_trees
        pilot_trees = max(1, round(n_trees * _PILOT_SHARE))
        pilot = copy(member).set_params(n_estimators=pilot_trees) if n_trees else member
        started = time.monotonic()
        pilot.fit_task(task)
        cost = (time.monotonic() - started) * n_fits * max(1, n_trees / pilot_trees)
        share = min(1.0, (deadline - time.monotonic() - promised) / max(cost, 1e-9))
        if n_trees and (not kept or share * n_trees >= _FEWEST_TREES):
            member.set_params(n_estimators=min(n_trees, max(_FEWEST_TREES, int(share * n_trees))))
        elif kept and share < 1:
            continue
        kept[name] = member
        promised += cost * max(share, 0)
    return kept

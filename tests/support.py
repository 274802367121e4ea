"""Small generated tables and quick settings that many tests share."""

import datetime as dt

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rarelearn import DBSCANSMOTE, SMOTE, RareClassifier, to_onnx
from rarelearn.methods.registry import METHODS, make_method
from rarelearn.task import Task

seeds = st.integers(0, 2**32 - 1)

_SHORT_SWARM = {"n_particles": 3, "n_iterations": 2, "n_estimators": 15}
_QUICK = {
    "rareboost": {"n_estimators": 40},
    "multiset": {"n_estimators": 30},
    "forest": {"n_estimators": 30},
    "kernel": {"n_centres": 50},
    "dbscan-smote": _SHORT_SWARM,
}
CLASSIFIERS = ["auto", *METHODS]
SAMPLERS = ["SMOTE", "DBSCANSMOTE"]


def quick(name, **settings):
    """Any classifier or sampler by name, seeded, with a small budget."""
    settings = {"random_state": 0} | settings
    if name == "auto":
        return RareClassifier(**{"cv": 2} | settings)
    if name in SAMPLERS:
        return SMOTE(**settings) if name == "SMOTE" else DBSCANSMOTE(**_SHORT_SWARM | settings)
    return make_method(name, **_QUICK.get(name, {}) | settings)


def imbalanced_learn(module):
    """It caps the version of scikit-learn, so the newest may have to be tested without it."""
    return pytest.importorskip(f"imblearn.{module}", exc_type=ImportError)


def blobs(n_rows=300, n_rare=40, n_columns=4, shift=2.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < n_rare).astype(int)
    X = rng.standard_normal((n_rows, n_columns))
    X[:, :2] += shift * y[:, None]
    return X, y


def logistic_rows(n_rows, intercept=-4.0, seed=0):
    """Also each row's true probability."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 4))
    chances = 1 / (1 + np.exp(-(intercept + 1.5 * X[:, 0] + X[:, 1])))
    return X, (rng.random(n_rows) < chances).astype(int), chances


def mixed(n_rows=300, seed=0, library="polars"):
    """Numbers with gaps, whole numbers, text of few and of many values, booleans and dates."""
    X, y = blobs(n_rows, n_rows // 6, seed=seed)
    rng = np.random.default_rng(seed + 1)
    colour = np.where(
        rng.random(n_rows) < 0.2 + 0.5 * y, "red", rng.choice(["green", "blue"], n_rows)
    )
    columns = {
        "size": [None if gap else value for gap, value in zip(X[:, 2] > 1.2, X[:, 0], strict=True)],
        "count": (X[:, 1] * 10).astype(int),
        "colour": [
            None if gap else str(name) for gap, name in zip(X[:, 3] > 1.5, colour, strict=True)
        ],
        "shop": [f"s{number}" for number in rng.integers(30, size=n_rows)],
        "member": rng.random(n_rows) < 0.3 + 0.3 * y,
        "born": [
            dt.datetime(1980, 1, 1) + dt.timedelta(int(day))
            for day in rng.integers(9000, size=n_rows)
        ],
    }
    frame = (pl if library == "polars" else pd).DataFrame(columns)
    return frame, np.where(y == 1, "fraud", "fine")


def skimmed_shops(n_rows=16_000, seed=0):
    """Events over 60 days. For 12 days at a time, most payments at some shop are frauds."""
    rng = np.random.default_rng(seed)
    days, shop = np.sort(rng.uniform(0, 60, n_rows)), rng.integers(150, size=n_rows)
    card = rng.integers(400, size=n_rows)
    starts = np.linspace(-12, 200, 150)[rng.permutation(150)[shop]]
    is_skimmed = (days > starts) & (days < starts + 12)
    columns = {
        "at": np.datetime64("2025-01-01", "ms") + (1440 * days).astype("m8[m]"),
        "card": [f"card {number}" for number in card],
        "shop": shop,
        "amount": rng.lognormal(3 + card % 3 / 2, 0.5).round(2),
    }
    return pl.DataFrame(columns), (rng.random(n_rows) < np.where(is_skimmed, 0.9, 0.003)).astype(
        int
    )


def _as_input(column):
    if column.dtype in (pl.String, pl.Categorical):
        return column.cast(pl.String).fill_null("").to_numpy()[:, None]
    return (
        (column.dt.epoch("s") if column.dtype.is_temporal() else column)
        .cast(pl.Float64)
        .to_numpy()[:, None]
    )


def onnx_feed(X):
    return {"X": X} if isinstance(X, np.ndarray) else {one.name: _as_input(one) for one in X}


def assert_runs_alike(model, X):
    """In ONNX. The relative bound is for small probabilities, which the other could not fail."""
    graph = to_onnx(model)
    onnx.checker.check_model(graph, full_check=True)
    feed = onnx_feed(X)
    labels, chances = onnxruntime.InferenceSession(graph.SerializeToString()).run(
        ["label", "probabilities"], feed
    )
    assert_allclose(chances, model.predict_proba(X), atol=1e-5, rtol=0)
    assert_allclose(chances, model.predict_proba(X), rtol=1e-4, atol=0)
    assert_array_equal(labels, model.predict(X))


def as_task(X, y, n_categories=None, **fields):
    counts = (
        np.zeros(X.shape[1], dtype=np.int64) if n_categories is None else np.array(n_categories)
    )
    return Task(X, np.asarray(y, dtype=bool), counts, **fields)


def points(seed, n_rows, n_axes=3):
    return np.random.default_rng(seed).standard_normal((n_rows, n_axes)).astype(np.float32)


def same_grouping(one, other):
    """Whether two labellings make the same groups, whatever they call them."""
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))

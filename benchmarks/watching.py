"""Alerts for each day, explanations, monotone columns, the guards, and figures with no labels."""

import itertools
import timeit
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split

from benchmarks.exact import exact_shapley
from benchmarks.field import EVENTS, NAMES, split
from benchmarks.generated import draw_labels
from benchmarks.measure import print_table
from benchmarks.tables import Tables
from rarelearn import InputError, RareBoostClassifier, RareClassifier, evaluate, read_table
from rarelearn.auto.guards import DriftWarning


def run(tables: Tables) -> None:
    for part in (capacity, shapley, monotone, guards, without_labels):
        if tables.wants(part.__name__):
            part(tables)


def capacity(tables: Tables) -> None:
    (X, y, new, truth), rows = split(tables, "payments"), []
    for seed in range(3):
        model = RareClassifier(goal="cost:fn=TX_AMOUNT,fp=5,tp=5", random_state=seed).fit(X, y)
        for goal in ("alerts<=100/day", "cost:fn=TX_AMOUNT,fp=5,tp=5,alerts<=50/day"):
            found = evaluate(model.set_goal(goal), new, truth, by="day")
            daily = [
                round(own["alert_rate"].value * found.sizes[day]) for day, own in found.by.items()
            ]
            rows.append(
                {"seed": seed, "goal": goal, "each day": str(daily), "mean": np.mean(daily)}
            )
    print_table("Alerts on the test days of `payments`", rows)


def _risk(X: np.ndarray) -> np.ndarray:
    """It rises with the first three columns, and falls with the fourth."""
    smooth = X[:, 0] + 0.8 * np.maximum(X[:, 1], 0) ** 1.5 + 0.6 * X[:, 2] - 0.7 * X[:, 3]
    return smooth + 1.2 * (X[:, 0] > 0.5) * (X[:, 4] > 0) + 0.4 * X[:, 5] * X[:, 6]


def _generated(n_rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 8))
    return X, draw_labels(_risk(X), 0.05, rng)


def shapley(tables: Tables) -> None:
    found = {"generated": _generated(10_000, 0)}
    for name in ("keel/pima", "keel/yeast3"):
        table = read_table(tables.files(f"{name}.*")[0])
        found[name] = table[:, :-1].to_numpy().astype(float), table[:, -1].to_numpy()
    rows, rng = [], np.random.default_rng(0)
    for (name, (X, y)), kind in itertools.product(
        found.items(), (RareClassifier, RareBoostClassifier)
    ):
        model, some = kind(random_state=0).fit(X, y), X[rng.choice(len(X), 100, replace=False)]
        exact = exact_shapley(model, some, X[rng.choice(len(X), 100, replace=False)])
        parts = model.explain(some)
        agrees = np.abs(exact).argmax(axis=1) == np.abs(parts).argmax(axis=1)
        rows.append({"table": name, "model": kind.__name__, "top column agrees": agrees.mean()})
    print_table("Against exact Shapley values on 8 columns", rows)


def monotone(tables: Tables) -> None:
    (new, truth), rows = _generated(50_000, 99), []
    for n_rows, kind in itertools.product(
        (1000, 10_000, 100_000), (RareClassifier, RareBoostClassifier)
    ):
        row: dict[str, Any] = {"rows": n_rows, "model": kind.__name__}
        for name, directions in (("free", None), ("monotone", {0: 1, 1: 1, 2: 1, 3: -1})):
            models = (
                kind(monotone=directions, random_state=0).fit(*_generated(n_rows, seed))
                for seed in range(3)
            )
            row[name] = np.mean(
                [average_precision_score(truth, one.predict_proba(new)[:, 1]) for one in models]
            )
        rows.append(row)
    print_table("AP with true constraints, mean of three tables", rows)


def _splits(tables: Tables) -> Any:
    for name in (*NAMES, *EVENTS):
        X, y, new, _ = split(tables, name)
        yield X, y, new
    for path in (
        path
        for folder in ("keel", "arff", "multiclass", "tables", "large")
        for path in tables.files(f"{folder}/*")
    ):
        table = read_table(path)
        rows = np.arange(len(table))
        old, new = map(np.sort, train_test_split(rows, random_state=0, stratify=table[:, -1]))
        yield table[old, :-1], table[old, -1], table[new, :-1]


def _outcome(model: RareClassifier, batch: Any) -> str:
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            model.predict(batch)
        except InputError:
            return "refused"
    return "warned" if any(one.category is DriftWarning for one in said) else ""


def guards(tables: Tables) -> None:
    outcomes: dict[tuple[str, str], list[str]] = {}
    costs: dict[int, list[float]] = {50: [], 1000: []}
    for X, y, new in _splits(tables):
        model = RareClassifier(cv=3, random_state=0).fit(X, y)
        orders = {"as they are": new, "shuffled": new.sample(fraction=1, shuffle=True, seed=0)}
        for (order, rows), size in itertools.product(orders.items(), (1, 50, len(new))):
            starts = range(0, len(new), size)[: 20 if size == 1 else 200]
            found = outcomes.setdefault((order, "all" if size == len(new) else str(size)), [])
            found += [_outcome(model, rows[start : start + size]) for start in starts]
        for size, ratios in costs.items():
            batch, took = orders["shuffled"][:size], {"off": [], "warn": []}
            for guard in ["off", "warn"] * 5:
                predict = partial(model.set_params(guards=guard).predict, batch)
                took[guard].append(timeit.timeit(predict, number=1))
            ratios.append(min(took["warn"]) / min(took["off"]) - 1)
    rows = [
        {
            "rows": order,
            "in batches of": size,
            "batches": len(found),
            "refused": found.count("refused"),
            "warned": found.count("warned"),
        }
        for (order, size), found in outcomes.items()
    ]
    print_table("The guards on held-out rows of every table", rows)
    rows = [
        {"rows": size, "median": np.median(added), "most": max(added)}
        for size, added in costs.items()
    ]
    print_table("The share that they add to a prediction", rows)


def without_labels(tables: Tables) -> None:
    rows = []
    drifts = {"none": (0, 1), "towards risk": (0.5, 1), "away": (-0.5, 1), "wider": (0, 1.3)}
    for (name, (shift, scale)), seed in itertools.product(drifts.items(), range(3)):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((70_000, 8))
        X[20_000:, :3] = X[20_000:, :3] * scale + shift
        y = rng.logistic(size=len(X)) < _risk(X) - 5.5
        model = RareClassifier(random_state=0).fit(X[:20_000], y[:20_000])
        implied, real = (
            evaluate(model, X[20_000:], labels)["precision"].value for labels in (None, y[20_000:])
        )
        rows.append(
            {"drift": name, "seed": seed, "implied": implied, "real": real, "error": implied - real}
        )
    print_table("Precision with no labels", rows)

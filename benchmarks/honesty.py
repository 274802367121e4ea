"""Simulations of what the model says about itself."""

import contextlib
import io
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import average_precision_score, precision_score, recall_score

from benchmarks import leaks
from benchmarks.generated import numeric_table
from benchmarks.measure import print_table
from benchmarks.tables import Tables
from rarelearn import RareClassifier, evaluate, load
from rarelearn.cli.main import run as command

LEAKS = (leaks.copied_rows, leaks.related_rows, leaks.unnamed_relatives, leaks.drifting_rows)
FLOORS = {"recall>=0.9": (recall_score, 0.9), "precision>=0.5": (precision_score, 0.5)}


def run(tables: Tables) -> None:
    for part in (coin_flips, flattery, floors, coverage):
        if tables.wants(part.__name__):
            part()


def coin_flips() -> None:
    areas = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        model = RareClassifier(random_state=seed).fit(
            rng.random((1000, 8)), rng.random(1000) < 0.05
        )
        areas.append(model.estimates_["roc_auc"].value)
    print_table(
        "Coin flips, 20 seeds", [{"mean reported ROC AUC": np.mean(areas), "spread": np.std(areas)}]
    )


def reported_less_real(make: Callable, seed: int, *options: str) -> float:
    """The AP that `rarelearn fit` reports, less the AP on truly new rows."""
    train, new = make(np.random.default_rng(seed))
    with TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        train.write_csv(data := Path(folder, "table.csv"))
        command(["fit", str(data), "--target", "y", "--model", f"{folder}/model", *options])
        model = load(f"{folder}/model")
    said = model.predict_proba(new.select(model.feature_names_in_.tolist()))[:, 1]
    return model.estimates_["average_precision"].value - average_precision_score(new["y"], said)


def flattery() -> None:
    rows = []
    for make in LEAKS:
        gaps = [reported_less_real(make, seed) for seed in range(10)]
        plain = reported_less_real(make, 0, "--plain-folds")
        rows.append(
            {
                "leak": make.__name__,
                "mean": np.mean(gaps),
                "worst": max(gaps),
                "with --plain-folds": plain,
            }
        )
    print_table("Reported AP less AP on new rows, 10 seeds", rows)


def floors() -> None:
    rows = []
    for n_rows in (1000, 5000):
        reached: dict[str, list[float]] = {goal: [] for goal in FLOORS}
        for seed in range(60):
            X, y = numeric_table(n_rows + 20_000, 8, 0.05, seed)
            model = RareClassifier(random_state=seed).fit(X[:n_rows], y[:n_rows])
            for goal, (metric, _) in FLOORS.items():
                if not model.set_goal(goal).goal_shortfall_:
                    reached[goal].append(metric(y[n_rows:], model.predict(X[n_rows:])))
        for goal, values in reached.items():
            held = np.mean(np.array(values) >= FLOORS[goal][1])
            rows.append(
                {
                    "rows": n_rows,
                    "goal": goal,
                    "promised": len(values),
                    "held": held,
                    "mean": np.mean(values),
                }
            )
    print_table("Floors on new rows, 60 simulations at 5% rare", rows)


def coverage() -> None:
    X, y = numeric_table(503_000, 8, 0.03)
    model, X, y = RareClassifier(random_state=0).fit(X[:3000], y[:3000]), X[3000:], y[3000:]
    truth, rng, covered = evaluate(model, X, y).estimates, np.random.default_rng(0), []
    sides = np.flatnonzero(y), np.flatnonzero(1 - y)
    for _ in range(400):
        rows = np.r_[rng.choice(sides[0], 30), rng.choice(sides[1], 970)]
        got = evaluate(model, X[rows], y[rows]).estimates
        covered.append([got[name].low <= truth[name].value <= got[name].high for name in truth])
    print_table(
        "Coverage of 95% intervals, 30 rare rows",
        [dict(zip(truth, np.mean(covered, axis=0), strict=True))],
    )

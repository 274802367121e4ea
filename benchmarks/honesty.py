"""Simulations of what the model says about itself."""

import numpy as np
from sklearn.metrics import precision_score, recall_score

from benchmarks.generated import numeric_table
from benchmarks.leaks import ALONE_AND_IN_PAIRS, make_leaky
from benchmarks.measure import print_table
from benchmarks.tables import Tables
from rarelearn import RareClassifier, evaluate

FLOORS = {"recall>=0.9": (recall_score, 0.9)}
FLOORS |= {f"precision>={floor}": (precision_score, floor) for floor in (0.3, 0.5)}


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


def flattery(n_seeds: int = 20) -> None:
    rows = []
    for families in ALONE_AND_IN_PAIRS:
        flattered, behind = [], []
        for seed in range(n_seeds):
            table = make_leaky(families, seed)
            model = table.fit()
            real = table.real_ap(model)
            flattered.append(model.estimates_["average_precision"].value - real)
            behind.append(table.real_ap(table.fit_declared()) - real)
        careless = table.fit(precautions=False)
        rows.append(
            {
                "leak": " and ".join(families),
                "reported less real": np.mean(flattered),
                "at worst": max(flattered),
                "behind the declared fit": np.mean(behind),
                "reported less real, one seed with no precautions": careless.estimates_[
                    "average_precision"
                ].value
                - table.real_ap(careless),
            }
        )
    print_table(f"AP with no options, {n_seeds} seeds", rows)


def floors() -> None:
    rows = []
    for n_rows, n_seeds in ((1000, 200), (5000, 60)):
        reached: dict[str, list[float]] = {goal: [] for goal in FLOORS}
        for seed in range(n_seeds):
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
                    "simulations": n_seeds,
                    "goal": goal,
                    "promised": len(values),
                    "held": held,
                    "mean": np.mean(values),
                }
            )
    print_table("Floors on new rows, at 5% rare", rows)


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

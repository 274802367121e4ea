"""The large tables: first fold only."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.measure import geometric_mean, print_table, timed
from benchmarks.tables import LARGE, Tables
from rarelearn import MultiSetBoostClassifier, RareBoostClassifier, RareClassifier

LADDER = (25, 50, 100, 200, 400, 800)
BOOSTERS = ("LightGBM", "XGBoost", "CatBoost")
NEAR, RATIO_CAP = 0.005, 20


class Result(NamedTuple):
    fit: float
    predict: float
    ap: float
    chances: np.ndarray


def measure(model: Any, X: Any, y: np.ndarray, X_test: Any, y_test: np.ndarray) -> Result:
    fit, _ = timed(lambda: model.fit(X, y))
    predict, chances = timed(lambda: model.predict_proba(X_test)[:, 1])
    return Result(fit, predict, average_precision_score(y_test, chances), chances)


def time_to_match(peer_results: dict[str, Result], split: tuple) -> dict[str, Any]:
    """For each peer, the first rung of the ladder that comes near its AP, and our lead there."""
    row: dict[str, Any] = {}
    for n_estimators in LADDER:
        ours = measure(RareBoostClassifier(n_estimators, random_state=0), *split)
        for name, peer in peer_results.items():
            if name not in row and ours.ap >= peer.ap - NEAR:
                row |= {f"{name} trees": n_estimators, name: peer.fit / ours.fit}
        if all(name in row for name in peer_results):
            break
    # A peer that is never matched counts as no lead at all.
    return row | {name: np.nan for name in peer_results if name not in row}


def run(tables: Tables) -> None:
    sections: dict[str, list[dict[str, Any]]] = {}
    for name in filter(tables.wants, LARGE):
        for title, row in _measure_table(tables.first_fold(name)).items():
            sections.setdefault(title, []).append({"table": name} | row)
    for title, rows in sections.items():
        print_table(title, [*rows, _summary(rows, title)])


def _measure_table(split: tuple) -> dict[str, dict[str, Any]]:
    y, y_test = split[1], split[3]
    models = {
        "LightGBM": peers.lightgbm(),
        "XGBoost": peers.xgboost(),
        "CatBoost": peers.catboost(),
        "bagged LightGBM": peers.balanced_lightgbm(y.mean()),
        "RareBoost": RareBoostClassifier(random_state=0),
        "multi-set": MultiSetBoostClassifier(random_state=0),
        "RareClassifier": RareClassifier(random_state=0),
    }
    got = {name: measure(model, *split) for name, model in models.items()}
    logits = logit(got["RareClassifier"].chances.clip(1e-15, 1 - 1e-15))[:, None]
    return {
        "Average precision": {name: result.ap for name, result in got.items()},
        "Seconds to fit": {name: result.fit for name, result in got.items()},
        "Times faster": {
            "RareBoost, CatBoost": got["CatBoost"].fit / got["RareBoost"].fit,
            "RareClassifier, CatBoost": got["CatBoost"].fit / got["RareClassifier"].fit,
            "multi-set, bagged LightGBM": got["bagged LightGBM"].fit / got["multi-set"].fit,
            "RareBoost predicting, fastest peer": min(got[name].predict for name in BOOSTERS)
            / got["RareBoost"].predict,
        },
        "Times faster to equal AP": time_to_match(
            {name: got[name] for name in BOOSTERS[:2]}, split
        ),
        "Calibration": {
            "RareBoost mean over prevalence": got["RareBoost"].chances.mean() / y_test.mean(),
            "RareClassifier slope": LogisticRegression(C=1e6, tol=1e-8)
            .fit(logits, y_test)
            .coef_[0, 0],
        },
    }


def _summary(rows: list[dict[str, Any]], title: str) -> dict[str, Any]:
    columns = {
        name: [row[name] for row in rows] for name in rows[0] if isinstance(rows[0][name], float)
    }
    if title in ("Average precision", "Calibration"):
        return {"table": "mean"} | {
            name: float(np.mean(values)) for name, values in columns.items()
        }
    cap = RATIO_CAP if "equal" in title else np.inf
    means = {name: geometric_mean(np.minimum(values, cap)) for name, values in columns.items()}
    return {"table": "geometric mean"} | means

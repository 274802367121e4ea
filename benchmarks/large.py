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

BOOSTERS = ("LightGBM", "XGBoost", "CatBoost")


class Result(NamedTuple):
    fit: float
    predict: float
    ap: float
    chances: np.ndarray


def measure(model: Any, X: Any, y: np.ndarray, X_test: Any, y_test: np.ndarray) -> Result:
    fit, _ = timed(lambda: model.fit(X, y))
    predict, chances = timed(lambda: model.predict_proba(X_test)[:, 1])
    return Result(fit, predict, average_precision_score(y_test, chances), chances)


def run(tables: Tables) -> None:
    sections: dict[str, list[dict[str, Any]]] = {}
    for name in filter(tables.wants, LARGE):
        for title, row in _measure_table(tables.first_fold(name)).items():
            sections.setdefault(title, []).append({"table": name} | row)
    for title, rows in sections.items():
        print_table(title, [*rows, *_summaries(rows, title)])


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
        "Calibration": {
            "RareBoost mean over prevalence": got["RareBoost"].chances.mean() / y_test.mean(),
            "RareClassifier slope": LogisticRegression(C=1e6, tol=1e-8)
            .fit(logits, y_test)
            .coef_[0, 0],
        },
    }


def _summaries(rows: list[dict[str, Any]], title: str) -> list[dict[str, Any]]:
    mean = np.mean if title in ("Average precision", "Calibration") else geometric_mean
    names = [name for name in rows[0] if name != "table"]
    return [
        {"table": summary.__name__}
        | {name: float(summary([row[name] for row in rows])) for name in names}
        for summary in (mean, np.median)
    ]

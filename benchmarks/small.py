"""RareClassifier beside CatBoost under five folds. Fold seed 27 took no part in any tuning."""

import time
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, recall_score

from benchmarks import peers
from benchmarks.measure import print_table
from benchmarks.tables import Tables, folds, one_hot
from rarelearn import RareClassifier

FOLD_SEEDS = (0, 27)


def g_mean(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(recall_score(y, predicted, average=None).prod()))


def run(tables: Tables) -> None:
    rows = []
    for seed in FOLD_SEEDS if tables.wants("binary") else ():
        rows += _both(tables.small(), seed)
    print_table("Small tables", rows)
    if tables.wants("multiclass"):
        print_table("Multiclass tables", _both(tables.multiclass(), 0))


def _both(named: dict[str, tuple], seed: int) -> list[dict[str, Any]]:
    rows = []
    for name, model in (
        ("RareClassifier", RareClassifier(random_state=0)),
        ("CatBoost", peers.catboost()),
    ):
        results = [_cross_validate(model, *table, seed) for table in named.values()]
        means = {key: float(np.mean([result[key] for result in results])) for key in results[0]}
        means["fit seconds"] *= len(results)
        rows.append({"model": name, "fold seed": seed} | means)
    return rows


def _cross_validate(model: Any, X: Any, y: np.ndarray, seed: int) -> dict[str, float]:
    is_ours = isinstance(model, RareClassifier)
    X = X if is_ours else one_hot(X)
    chances, predicted, balanced = np.zeros(len(y)), y.copy(), y.copy()
    seconds, precisions, reported = 0.0, [], []
    for train, test in folds(y, seed):
        started = time.perf_counter()
        model.fit(X[train], y[train])
        seconds += time.perf_counter() - started
        chances[test], predicted[test] = (
            model.predict_proba(X[test])[:, 1],
            model.predict(X[test]).ravel(),
        )
        precisions.append(average_precision_score(y[test] == 1, chances[test]))
        if is_ours:
            estimates = model.estimates_
            reported.append([estimates[name].value for name in ("average_precision", "f1")])
            balanced[test] = model.set_goal("gmean").predict(X[test])
            model.set_goal("f1")
    if y.max() > 1:
        return {"macro F1": f1_score(y, predicted, average="macro"), "fit seconds": seconds}
    result = {"AP": np.mean(precisions), "Brier": np.mean((chances - y) ** 2)}
    result |= {"F1": f1_score(y, predicted), "fit seconds": seconds}
    if is_ours:
        said_ap, said_f1 = np.mean(reported, axis=0)
        result["G-mean, as the goal"] = g_mean(y, balanced)
        result["reported AP less pooled"] = said_ap - average_precision_score(y, chances)
        result["reported F1 less pooled"] = said_f1 - result["F1"]
    return result

"""RareClassifier beside CatBoost under five folds. Fold seed 27 took no part in any tuning."""

import time
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score, recall_score, roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict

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
        headline = next(iter(means))
        means[f"median {headline}"] = float(np.median([result[headline] for result in results]))
        rows.append({"model": name, "fold seed": seed} | means)
    return rows


def _tuned_cutoffs(X: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """CatBoost's best for F1 and for G-mean on five inner folds, as ours are. Not timed."""
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    peer = peers.catboost(thread_count=1)
    chances = cross_val_predict(peer, X, y, cv=inner, method="predict_proba", n_jobs=-1)[:, 1]
    false_alarms, recall, cutoffs = roc_curve(y, chances, drop_intermediate=False)
    f1 = 2 * recall / (1 + recall + false_alarms * (len(y) / y.sum() - 1))
    return cutoffs[f1.argmax()], cutoffs[(recall * (1 - false_alarms)).argmax()]


def _cross_validate(model: Any, X: Any, y: np.ndarray, seed: int) -> dict[str, float]:
    is_ours = isinstance(model, RareClassifier)
    X, tunes_peer = X if is_ours else one_hot(X), seed == FOLD_SEEDS[0]
    chances, predicted, balanced = np.zeros(len(y)), y.copy(), y.copy()
    tuned, seconds, precisions, reported = y.copy(), 0.0, [], []
    for train, test in folds(y, seed):
        started = time.perf_counter()
        model.fit(X[train], y[train])
        seconds += time.perf_counter() - started
        chances[test] = model.predict_proba(X[test])[:, 1]
        predicted[test] = model.predict(X[test]).ravel()
        precisions.append(average_precision_score(y[test] == 1, chances[test]))
        if is_ours:
            estimates = model.estimates_
            reported.append([estimates[name].value for name in ("average_precision", "f1")])
            balanced[test] = model.set_goal("gmean").predict(X[test])
            model.set_goal("f1")
        elif y.max() == 1 and tunes_peer:
            tuned[test], balanced[test] = (
                chances[test] >= cut for cut in _tuned_cutoffs(X[train], y[train])
            )
    if y.max() > 1:
        return {"macro F1": f1_score(y, predicted, average="macro"), "fit seconds": seconds}
    result = {"AP": np.mean(precisions), "Brier": np.mean((chances - y) ** 2)}
    result |= {"F1": f1_score(y, predicted), "fit seconds": seconds}
    if tunes_peer and not is_ours:
        result |= {
            "F1, tuned cut-off": f1_score(y, tuned),
            "G-mean, as the goal": g_mean(y, balanced),
        }
    if is_ours:
        said_ap, said_f1 = np.mean(reported, axis=0)
        result["G-mean, as the goal"] = g_mean(y, balanced)
        result["reported AP less pooled"] = said_ap - average_precision_score(y, chances)
        result["reported F1 less pooled"] = said_f1 - result["F1"]
    return result

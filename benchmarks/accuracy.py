"""Every method at its defaults on the paper tables, by pooled out-of-fold predictions."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score

from benchmarks.measure import print_table
from benchmarks.small import g_mean
from benchmarks.tables import MULTISET_SOURCE, Tables, folds, load
from rarelearn.methods.registry import METHODS, make_method


def pooled_scores(model: Any, X: Any, y: np.ndarray) -> tuple[float, float]:
    predicted = y.copy()
    for train, test in folds(y):
        predicted[test] = model.fit(X[train], y[train]).predict(X[test])
    return g_mean(y, predicted), f1_score(y, predicted)


def run(tables: Tables) -> None:
    paper, rows = tables.paper(), []
    in_source = np.isin(list(paper), MULTISET_SOURCE)
    others = [load(path) for path in tables.files("tables/*", "multiclass/*", "large/*")]
    for name in filter(tables.wants, METHODS):
        model = make_method(name, random_state=0)
        scores = np.array(Parallel(-1)(delayed(pooled_scores)(model, *t) for t in paper.values()))
        means = [*scores.mean(axis=0), *scores[in_source].mean(axis=0)]
        titles = "G-mean", "F1", "G-mean, five tables", "F1, five tables"
        finite = sum(np.isfinite(model.fit(X, y).predict_proba(X[:1000])).all() for X, y in others)
        rows.append({"method": name, **dict(zip(titles, means, strict=True))})
        rows[-1]["other tables fitted"] = f"{finite} of {len(others)}"
    print_table("Paper tables", rows)

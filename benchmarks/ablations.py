"""The figures behind two choices of default."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import cross_val_score

from benchmarks.accuracy import pooled_scores
from benchmarks.measure import print_table
from benchmarks.tables import Tables, folds
from rarelearn import DBSCANSMOTEClassifier, RareClassifier

DEFAULT_MEMBERS = ["rareboost", "forest", "additive", "kernel"]
PUBLISHED = ["multiset", "dpbcpusboost", "pknn", "imsvm", "dbscan-smote"]


def run(tables: Tables) -> None:
    for part in (members, neighbours):
        if tables.wants(part.__name__):
            part(tables)


def members(tables: Tables) -> None:
    small, rows = tables.small().values(), []
    for added in ([], *([name] for name in PUBLISHED)):
        model = RareClassifier(DEFAULT_MEMBERS + added, random_state=0, n_jobs=1)
        precisions = Parallel(-1)(delayed(_mean_ap)(model, *table) for table in small)
        rows.append({"added": "".join(added) or "nothing", "AP": np.mean(precisions)})
    print_table("A published method as a fifth member, on the small tables", rows)


def neighbours(tables: Tables) -> None:
    paper, rows = tables.paper().values(), []
    for k in (5, 20):
        model = DBSCANSMOTEClassifier(k_neighbors=k, random_state=0)
        scores = Parallel(-1)(delayed(pooled_scores)(model, *table) for table in paper)
        rows.append({"K": k, "G-mean": np.mean(scores, axis=0)[0]})
    print_table("DBSCAN-SMOTE on the paper tables", rows)


def _mean_ap(model: Any, X: Any, y: np.ndarray) -> float:
    return cross_val_score(model, X, y, cv=folds(y), scoring="average_precision").mean()

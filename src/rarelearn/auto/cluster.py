"""RareClassifier's fit on Dask: the booster, and a reserved share of the rows in place of folds."""

import numpy as np

from rarelearn.auto.folds import KEPT_PER_CLASS, Fitted, HeldOut
from rarelearn.cluster.table import ClusterTable
from rarelearn.features.stage import Stage
from rarelearn.methods.rareboost import RareBoostClassifier
from rarelearn.runtime.errors import require
from rarelearn.task import Dataset

RESERVED_SHARE = 0.15
_CROSS_FITTING_FOLDS = 5


def fit_on_cluster(table: ClusterTable, n_jobs: int | None) -> tuple[Dataset, Fitted]:
    """Also the reserved rows."""
    model, _ = RareBoostClassifier(n_jobs=n_jobs).fit_cluster(table)
    data, counts = table.reserved(model.wrongness, KEPT_PER_CLASS)
    require(
        np.bincount(data.y, minlength=len(table.classes)).all(),
        "A class has too few rows to calibrate on Dask. Fit in memory, on a sample.",
    )
    scores = np.array([[scorer.score(data.X, 1)] for scorer in model.scorers])
    rows = np.arange(len(data.y))
    fold = np.argsort(np.argsort(data.y, kind="stable")) % _CROSS_FITTING_FOLDS
    scorers = [[scorer] for scorer in model.scorers]
    features = Stage(table.schema).fit(data, [data.y] * len(scorers))
    return data, Fitted(
        ["rareboost"], features, scorers, model.is_rare, HeldOut(rows, fold, counts, scores)
    )

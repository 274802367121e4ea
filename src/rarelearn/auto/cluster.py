"""RareClassifier's fit on Dask: the booster, and a reserved share of the rows in place of folds."""

import numpy as np

from rarelearn.auto.folds import KEPT_PER_CLASS, HeldOut
from rarelearn.cluster.table import ClusterTable
from rarelearn.methods.rareboost import RareBoostClassifier
from rarelearn.runtime.arrays import Bools
from rarelearn.runtime.errors import require
from rarelearn.task import Dataset, Scorer

RESERVED_SHARE = 0.15
_CROSS_FITTING_FOLDS = 5


def fit_on_cluster(
    table: ClusterTable, n_jobs: int | None
) -> tuple[Dataset, tuple[list[list[Scorer]], Bools, HeldOut]]:
    """The reserved rows, and what `fit_members` gives."""
    model, _ = RareBoostClassifier(n_jobs=n_jobs).fit_cluster(table)
    data, counts = table.reserved(model.wrongness, KEPT_PER_CLASS)
    require(
        np.bincount(data.y, minlength=len(table.classes)).all(),
        "A class has too few rows to calibrate on Dask. Fit in memory, on a sample.",
    )
    scores = np.array([[scorer.score(data.X, 1)] for scorer in model.scorers])
    rows = np.arange(len(data.y))
    fold = np.argsort(np.argsort(data.y, kind="stable")) % _CROSS_FITTING_FOLDS
    return data, (
        [[scorer] for scorer in model.scorers],
        model.is_rare,
        HeldOut(rows, fold, counts, scores),
    )

"""Each publication's experiment, by its protocol, on the paper tables. Scores are fold means."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import load_iris, make_blobs
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.measure import print_table
from benchmarks.tables import MULTISET_SOURCE, Tables
from rarelearn import SMOTE, compare
from rarelearn.evaluation.baselines import Prepared
from rarelearn.methods.registry import make_method

ADAPTIVE = ("adaboost", "adacost", "rusboost", "uscboost", "dpbcpusboost")


def run(tables: Tables) -> None:
    paper = tables.paper()
    for experiment in (dpbcpusboost, partition_knn, dbscan_smote, imsvm, multiset):
        if tables.wants(experiment.__name__):
            experiment(paper)


def report(
    title: str, named: dict, methods: Any, metrics: list[str], **protocol: Any
) -> pl.DataFrame:
    """Each metric's mean, with the count of tables won in brackets."""
    result = compare(named, methods=methods, **protocol)
    means = result.scores.group_by("method", maintain_order=True).agg(pl.col(metrics).mean())
    wins = {
        metric: dict(zip((ranks := result.ranks(metric)).names, ranks.wins, strict=True))
        for metric in metrics
    }
    rows = [
        {"method": row["method"]} | {m: f"{row[m]:.4f} ({wins[m][row['method']]})" for m in metrics}
        for row in means.to_dicts()
    ]
    print_table(title, rows)
    return result.scores


def by_table(title: str, scores: pl.DataFrame, metric: str, names: Any = None) -> None:
    chosen = scores if names is None else scores.filter(pl.col("table").is_in(names))
    print_table(title, chosen.pivot("table", index="method", values=metric).to_dicts())


def dpbcpusboost(paper: dict) -> None:
    for rounds in (1, 10):
        methods = {name: make_method(name, n_estimators=rounds) for name in ADAPTIVE}
        report(
            f"DPBCPUSBoost, round {rounds}",
            paper,
            methods,
            ["accuracy", "f1", "g_mean", "roc_auc", "fit_time"],
        )


def partition_knn(paper: dict) -> None:
    metrics = ["recall", "g_mean", "f1", "roc_auc"]
    methods: dict[str, Any] = {
        name: name for name in ("knn", "pknn", "pknn-random", "pknn-hierarchical", "pknn-smote")
    }
    methods["SMOTE, then k-NN"] = Prepared(KNeighborsClassifier(3), SMOTE())
    report("PkNN, 10 × 10 folds", paper, methods, metrics, cv=10, repeats=10)
    sweep = {f"k = {k}": make_method("pknn", n_neighbors=k) for k in (1, 3, 5, 7, 9)}
    report("PkNN by k, 10 folds", paper, sweep, metrics, cv=10)
    frames = []
    for name, (X, y) in paper.items():
        ratio = (y == 0).sum() / y.sum()
        sweep = {
            f"m = {f} × ratio": make_method("pknn", n_parts=int(np.ceil(f * ratio)))
            for f in (0.5, 1, 2, 4, 8)
        }
        frames.append(compare({name: (X, y)}, methods=sweep, cv=10).scores)
    means = pl.concat(frames).group_by("method", maintain_order=True).agg(pl.col(metrics).mean())
    print_table("PkNN by m, 10 folds", means.to_dicts())


def dbscan_smote(paper: dict) -> None:
    scores = report(
        "DBSCAN-SMOTE",
        paper,
        {name: name for name in ("none", "oversample", "smote")}
        | {rule: make_method("dbscan-smote", selection=rule) for rule in ("clear_lead", "best")},
        ["roc_auc", "f1", "accuracy", "g_mean", "average_precision"],
        repeats=3,
    )
    for metric in ("roc_auc", "f1"):
        by_table(
            f"DBSCAN-SMOTE's claimed ties, {metric}", scores, metric, ["yeast5", "page-blocks0"]
        )


def imsvm(paper: dict) -> None:
    X, cluster = make_blobs(
        [600, 320, 98],
        centers=[[0, 0], [3, 0], [2, 3]],
        cluster_std=[0.4, 0.9, 1.5],
        random_state=0,
    )
    iris = load_iris()
    named = {name: paper[name] for name in ("glass0", "spectfheart", "ecoli3")}
    named |= {"iris": (iris.data, iris.target == 1), "three densities": (X, cluster == 2)}
    methods: dict[str, Any] = {name: name for name in ("svm", "wsvm", "alsmote-svm", "imsvm")}
    metrics = ["g_mean", "f1", "roc_auc", "fit_time"]
    report("IMSVM, its own five tables, 20 runs", named, methods, metrics, repeats=4)
    report("IMSVM, the paper tables", paper, methods, metrics)
    sweep = {
        f"d_c at {q:.1%}": make_method("imsvm", cutoff_quantile=q) for q in (0.005, 0.02, 0.1, 0.3)
    }
    by_table("IMSVM's F1 by d_c", compare(named, methods=sweep, repeats=4).scores, "f1")


def multiset(paper: dict) -> None:
    methods: dict[str, Any] = {
        name: name
        for name in (
            "none",
            "smote",
            "borderline-smote",
            "undersample",
            "nearmiss",
            "rusboost",
            "multiset",
        )
    }
    methods["multiset, one weight per tree"] = make_method("multiset", step="tree")
    scores = report(
        "Multi-set boosting",
        {name: paper[name] for name in MULTISET_SOURCE},
        methods,
        ["f1", "g_mean"],
    )
    for metric in ("f1", "g_mean"):
        by_table(f"Multi-set boosting, {metric}", scores.filter(method="multiset"), metric)

"""What the default model costs to score and to ship, on numeric tables of 200,000 rows."""

from functools import partial

import numpy as np
import onnxruntime
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.generated import numeric_table
from benchmarks.measure import print_table, timed
from benchmarks.tables import Tables
from rarelearn import ForestClassifier, RareClassifier, to_onnx

N_TRAINED, N_ROWS = 200_000, 300_000


def _clusters(n_columns: int, rare_share: float, seed: int) -> tuple:
    shape = {"n_informative": n_columns // 2, "n_clusters_per_class": 3, "flip_y": 0.002}
    return make_classification(
        N_ROWS, n_columns, weights=[1 - rare_share], random_state=seed, **shape
    )


TABLES = {
    "clusters-2%": partial(_clusters, 20, 0.02, 1),
    "smooth-2%": partial(numeric_table, N_ROWS, 20, 0.02, 1),
    "smooth-20%": partial(numeric_table, N_ROWS, 12, 0.2, 2),
    "clusters-0.5%": partial(_clusters, 24, 0.005, 11),
    "smooth-5%": partial(numeric_table, N_ROWS, 30, 0.05, 12),
}


def run(tables: Tables) -> None:
    rows = [{"table": name} | _measure(*TABLES[name]()) for name in filter(tables.wants, TABLES)]
    print_table("Scoring 100,000 rows", rows)


def _measure(X: np.ndarray, y: np.ndarray) -> dict:
    row, new, truth = {}, X[N_TRAINED:], y[N_TRAINED:]
    ours = RareClassifier(random_state=0)
    for name, model in {"ours": ours, "CatBoost": peers.catboost()}.items():
        model.fit(X[:N_TRAINED], y[:N_TRAINED])
        seconds, chances = timed(partial(model.predict_proba, new), most=15)
        row |= {f"{name}, AP": average_precision_score(truth, chances[:, 1])}
        row |= {f"{name}, ms": 1000 * seconds}
    # Members that are named are all kept, at their full size, and score every row.
    members = ["rareboost", ForestClassifier(100), "additive", "kernel"]
    whole = RareClassifier(members, random_state=0).fit(X[:N_TRAINED], y[:N_TRAINED])
    row["no thrift, AP"] = average_precision_score(truth, whole.predict_proba(new)[:, 1])
    graph = to_onnx(ours).SerializeToString()
    exported = onnxruntime.InferenceSession(graph).run(["probabilities"], {"X": new[:10_000]})[0]
    error = np.abs(exported / ours.predict_proba(new[:10_000]) - 1).max()
    return row | {
        "ONNX, MB": len(graph) / 1e6,
        "ONNX, relative error": f"{error:.0e}",
        "members": ", ".join(name for name, one in ours.members_.items() if one["weight"]),
    }

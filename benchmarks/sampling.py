"""The default `sample_size` beside the exact setting, on tables small enough to do both."""

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.measure import print_table
from benchmarks.small import g_mean
from benchmarks.tables import Tables
from rarelearn.methods.registry import make_method

BOUNDED = (
    "multiset",
    "dpbcpusboost",
    "pknn",
    "pknn-hierarchical",
    "pknn-smote",
    "imsvm",
    "dbscan-smote",
)
N_ROWS, SEEDS = 25_000, (0, 1)


def run(tables: Tables) -> None:
    splits = [tables.first_fold(name) for name in ("campaign", "aloi", "celeba", "cover")]
    rows = []
    for name in filter(tables.wants, BOUNDED):
        row = {"method": name}
        for title, settings in (("sampled", {}), ("exact", {"sample_size": None})):
            scores = []
            for X, y, X_test, y_test in splits:
                for seed in SEEDS:
                    kept = np.random.default_rng(seed).permutation(len(y))[:N_ROWS]
                    model = make_method(name, random_state=seed, **settings).fit(X[kept], y[kept])
                    chances = model.predict_proba(X_test)[:, 1]
                    scores.append(
                        [g_mean(y_test, chances > 0.5), average_precision_score(y_test, chances)]
                    )
            row[f"G-mean, {title}"], row[f"AP, {title}"] = np.mean(scores, axis=0)
        rows.append(row)
    print_table(f"Sampled and exact, on {N_ROWS:,} rows of four tables", rows)

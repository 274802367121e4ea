"""Tables as users hold them, beside CatBoost and skrub; and generated ones of crossed categories.

We get no options. The peers are rid of row ids, and CatBoost is told which numbers are codes.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline, make_union

from benchmarks import peers
from benchmarks.generated import draw_labels
from benchmarks.measure import print_table, timed
from benchmarks.tables import Tables
from rarelearn import Features, RareClassifier, read_table, to_onnx

NAMES = ("sms", "tweets", "access", "machines", "bankruptcy", "claims", "shoppers")
EVENTS = ("payments", "ratings")
_TEXTS = {"sms": "message", "tweets": "text"}
_ROW_IDS = ["UDI", "Product ID", "TRANSACTION_ID"]


def run(tables: Tables) -> None:
    for part in (accuracy, checks, text_speed, growth, crossed_categories):
        if tables.wants(part.__name__):
            part(tables)


def split(tables: Tables, name: str) -> tuple[Any, ...]:
    old, new = (read_table(tables.files(f"field/{name}.{part}.*")[0]) for part in ("train", "test"))
    rare = old[:, -1].value_counts().sort("count")[0, 0]
    return (
        old[:, :-1],
        (old[:, -1] == rare).to_numpy(),
        new[:, :-1],
        (new[:, -1] == rare).to_numpy(),
    )


def _fit_and_score(
    model: Any, X: Any, y: Any, new: Any, truth: Any, **told: Any
) -> tuple[float, float]:
    seconds, _ = timed(partial(model.fit, X, y, **told))
    return average_precision_score(truth, model.predict_proba(new)[:, 1]), seconds


def accuracy(tables: Tables) -> None:
    import skrub

    rows = []
    for name in (*NAMES, *EVENTS):
        X, y, new, truth = split(tables, name)
        model, row = RareClassifier(random_state=0), {"table": name}
        row["AP"], row["seconds"] = _fit_and_score(model, X, y, new, truth)
        row["reported AP"] = model.estimates_["average_precision"].value
        X, new = (one.drop(_ROW_IDS, strict=False).to_pandas() for one in (X, new))
        row["skrub"] = _fit_and_score(skrub.tabular_pipeline("classifier"), X, y, new, truth)[0]
        if name in NAMES and name not in _TEXTS:
            codes = list(X if name == "access" else X.select_dtypes(exclude=["number", "bool"]))
            row["CatBoost"], row["its seconds"] = _fit_and_score(
                peers.catboost(), X, y, new, truth, cat_features=codes
            )
        rows.append(row | {key: row.get(key, "") for key in ("CatBoost", "its seconds")})
    print_table("Field tables", rows)


def checks(tables: Tables) -> None:
    import onnxruntime

    rows = []
    for name in NAMES:
        X, y, new, truth = split(tables, name)
        model = RareClassifier(random_state=0).fit(X, y)
        feed = {
            column.name: (
                column.cast(pl.String).fill_null("")
                if column.dtype in (pl.String, pl.Categorical)
                else column.cast(pl.Float64)
            ).to_numpy()[:, None]
            for column in new
        }
        exported = onnxruntime.InferenceSession(to_onnx(model).SerializeToString()).run(None, feed)
        error = np.abs(exported[1] / model.predict_proba(new) - 1).max()
        flipped = RareClassifier(random_state=0).fit(X, np.random.default_rng(0).permutation(y))
        pipeline = make_pipeline(Features(random_state=0), peers.lightgbm())
        rows.append(
            {
                "table": name,
                "ONNX's relative error": f"{error:.0e}",
                "ROC AUC reported for coin flips": flipped.estimates_["roc_auc"].value,
                "AP of Features with LightGBM": _fit_and_score(pipeline, X, y, new, truth)[0],
            }
        )
    print_table("Checks", rows)


def text_speed(tables: Tables) -> None:
    words = TfidfVectorizer(ngram_range=(1, 2))
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
    peer, rows = make_pipeline(make_union(words, characters), LogisticRegression()), []
    for name, column in _TEXTS.items():
        X, y, _, _ = split(tables, name)
        ours, _ = timed(partial(RareClassifier(random_state=0).fit, X, y))
        theirs, _ = timed(
            partial(cross_val_predict, peer, X[column].to_list(), y, n_jobs=-1), 10, 2
        )
        rows.append({"table": name, "seconds": ours, "five folds of TF-IDF, on all cores": theirs})
    print_table("Tables with text", rows)


def crossed_table(n_rows: int, seed: int, order: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Ten categories and three numbers. The signal is in two combinations of `order` categories."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(4, 25 if order == 2 else 12, size=10)
    codes, numbers = rng.integers(sizes, size=(n_rows, 10)), rng.standard_normal((n_rows, 3))
    logits = 0.5 * numbers[:, 0]
    for columns in rng.permutation(10)[: 2 * order].reshape(2, order):
        logits += rng.normal(0, 1.5, sizes[columns])[tuple(codes[:, columns].T)]
    table = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("k")
    return table.join(pd.DataFrame(numbers).add_prefix("x")), draw_labels(logits, 0.04, rng)


def crossed_categories(tables: Tables) -> None:
    rows = []
    for seed, (n_rows, order) in enumerate([(20_000, 2), (20_000, 3), (100_000, 2), (100_000, 3)]):
        X, y = crossed_table(n_rows + 50_000, seed, order)
        split = X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]
        ours = _fit_and_score(RareClassifier(random_state=0), *split)
        theirs = _fit_and_score(peers.catboost(), *split, cat_features=list(X)[:10])
        rows.append(
            {
                "rows": n_rows,
                "crossed": order,
                "AP": ours[0],
                "CatBoost": theirs[0],
                "times faster": theirs[1] / ours[1],
            }
        )
    print_table("Signal in combinations of categories", rows)


def growth(tables: Tables) -> None:
    rng, rows = np.random.default_rng(0), []
    vocabulary = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(5000)])
    for n_rows in (2000, 20_000, 200_000):
        X, y = crossed_table(n_rows, 0, 2)
        drawn = (5000 * rng.random((n_rows, 12)) ** (2 + y[:, None])).astype(int)
        X["note"] = [" ".join(words) for words in vocabulary[drawn].tolist()]
        rows.append(
            {"rows": n_rows, "seconds": timed(partial(RareClassifier(random_state=0).fit, X, y))[0]}
        )
    print_table("Categories, numbers and a text", rows)

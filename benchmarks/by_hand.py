"""Each step of the workflow, as a user of pandas and CatBoost would write it.

As a script it takes a step, a CSV and a model file.
"""

import sys
import time
from types import SimpleNamespace
from typing import Any

import pandas as pd
from catboost import CatBoostClassifier, Pool

N_EXPLAINED = 1000


def read(path: Any) -> pd.DataFrame:
    table = pd.read_csv(path)
    return table.assign(at=pd.to_datetime(table["at"])) if "at" in table else table


def pool(X: pd.DataFrame, y: Any = None) -> Pool:
    X = X.assign(at=X["at"].astype("int64")) if "at" in X else X
    texts = [name for name in X if name == "note"]
    codes = [name for name in X if name in ("card", "shop", "kind")]
    return Pool(X, y, cat_features=codes, text_features=texts)


def fit(X: pd.DataFrame, y: Any, limit: float = 1e9, **settings: Any) -> CatBoostClassifier:
    """Cut short after `limit` seconds."""
    end = time.perf_counter() + limit
    stopper = SimpleNamespace(after_iteration=lambda _: time.perf_counter() < end)
    model = CatBoostClassifier(verbose=0, allow_writing_files=False, **settings)
    return model.fit(pool(X, y), callbacks=[stopper])


def predict(model: CatBoostClassifier, X: pd.DataFrame) -> Any:
    return model.predict_proba(pool(X))


def explain(model: CatBoostClassifier, X: pd.DataFrame) -> Any:
    return model.get_feature_importance(pool(X[:N_EXPLAINED]), type="ShapValues")


def watch(model: CatBoostClassifier, X: pd.DataFrame) -> Any:
    from scipy.stats import ks_2samp

    before, numbers = X[:2000], X.select_dtypes("number")
    drift = [ks_2samp(before[name], X[name], method="asymp").statistic for name in numbers]
    return predict(model, X).mean(axis=0), drift


def update(model: CatBoostClassifier, X: pd.DataFrame) -> Any:
    """Each card's and shop's recent counts and means, worked out again."""
    windows = (X.groupby(name).rolling("7D", on="at")["amount"] for name in ("card", "shop"))
    return pd.concat([window.agg(["count", "mean"]) for window in windows])


if __name__ == "__main__":
    step, data, saved = sys.argv[1:]
    table = read(data)
    if step == "fit":
        fit(table, table.pop("y")).save_model(saved + ".new")
    else:
        result = globals()[step](CatBoostClassifier().load_model(saved), table)
        print(pd.DataFrame(result).to_csv() if step in ("predict", "explain") else result)

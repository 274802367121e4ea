"""Two worker processes of one thread each, on this machine."""

import logging
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
from distributed import Client, LocalCluster
from sklearn.metrics import average_precision_score

from benchmarks.generated import draw_labels, signal
from benchmarks.measure import extra_memory, print_table, timed
from benchmarks.tables import Tables
from examples.make_synthetic import card_events
from rarelearn import RareBoostClassifier, RareClassifier

N_FILES, ROWS_PER_FILE = 80, 500_000


def run(tables: Tables) -> None:
    for part, memory in ((forty_million, "1.5GB"), (beside_xgboost, "4GB"), (events, "3GB")):
        if tables.wants(part.__name__):
            with (
                _cluster(memory) as cluster,
                Client(cluster) as client,
                TemporaryDirectory() as folder,
            ):
                part(tables, client, Path(folder))


def _cluster(memory: str) -> LocalCluster:
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=memory,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
    )


def _frame(X: np.ndarray, **columns: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(**columns)


def _generate(seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((ROWS_PER_FILE, 20), dtype=np.float32)
    return X, draw_labels(signal(X), 0.001, rng)


def _write_part(seed: int, folder: Path) -> None:
    X, y = _generate(seed)
    _frame(X, y=y).to_parquet(folder / f"{seed}.parquet", compression=None, use_dictionary=False)


def forty_million(tables: Tables, client: Client, folder: Path) -> None:
    import psutil

    client.gather(client.map(_write_part, range(N_FILES), folder=folder))
    frame = dd.read_parquet(folder)
    model = RareBoostClassifier(random_state=0)
    workers = set(client.nthreads())

    def train_and_score() -> dict[str, float]:
        fit, _ = timed(lambda: model.fit(frame, "y"), most=1)
        started = time.perf_counter()
        mean = model.predict_proba(frame.drop(columns="y"))[:, 1].mean().compute()
        return {
            "fit seconds": fit,
            "score seconds": time.perf_counter() - started,
            "mean probability": mean,
        }

    before = psutil.Process().memory_info().rss
    extra, row = extra_memory(train_and_score)
    X, y = _generate(N_FILES)
    row |= {
        "client peak MB": (before + extra) / 1e6,
        "workers lost": len(workers - set(client.nthreads())),
    }
    row["AP"] = average_precision_score(y, model.predict_proba(_frame(X))[:, 1])
    row["true model's AP"] = average_precision_score(y, signal(X))
    print_table(f"{N_FILES * ROWS_PER_FILE:,} rows on two workers of 1.5 GB", [row])


def _write_events(seed: int, folder: Path) -> int:
    """Each file has cards and shops of its own."""
    rows = card_events(17_000, 60, np.random.default_rng(seed)).drop("note")
    rows = rows.with_columns(card=pl.col("card") + f"-{seed}", shop=pl.col("shop") + 6000 * seed)
    is_new = pl.col("at").dt.ordinal_day() > 59
    rows.filter(~is_new).write_parquet(folder / f"old{seed}.parquet")
    rows.filter(is_new).write_parquet(folder / f"new{seed}.parquet")
    return len(rows.filter(~is_new))


def events(tables: Tables, client: Client, folder: Path) -> None:
    n_rows = sum(client.gather(client.map(_write_events, range(40), folder=folder)))
    old, new = (tables.files(f"field/payments.{part}.*")[0] for part in ("train", "test"))
    splits = {
        "payments": (dd.read_parquet(old).repartition(npartitions=8), dd.read_parquet(new)),
        f"{n_rows:,} generated": [dd.read_parquet(f"{folder}/{one}*") for one in ("old", "new")],
    }
    rows, workers = [], set(client.nthreads())
    for name, (old, new) in splits.items():
        model, target = RareClassifier(random_state=0), old.columns[-1]
        memory, (seconds, _) = extra_memory(partial(timed, partial(model.fit, old, target), most=1))
        chances = model.predict_proba(new.drop(columns=target)).compute()[:, 1]
        row = {"table": name, "seconds": seconds, "client's extra MB": memory / 1e6}
        row["AP"] = average_precision_score(new[target].compute(), chances)
        row["reported AP"] = model.estimates_["average_precision"].value
        rows.append(row | {"workers lost": len(workers - set(client.nthreads()))})
    print_table("Events on two workers of 3 GB", rows)


def beside_xgboost(tables: Tables, client: Client, folder: Path) -> None:
    from xgboost.dask import DaskXGBClassifier

    X, y, X_test, y_test = tables.first_fold("million")
    for part, rows in enumerate(np.array_split(np.arange(len(y)), 8)):
        _frame(X[rows], y=y[rows]).to_parquet(folder / f"{part}.parquet")
    frame, new, rows = dd.read_parquet(folder).persist(), _frame(X_test), []
    local = RareBoostClassifier(random_state=0).fit(X, y)
    rows.append(
        {
            "model": "RareBoost in memory",
            "AP": average_precision_score(y_test, local.predict_proba(X_test)[:, 1]),
        }
    )
    models = {
        f"RareBoost, {count} trees": RareBoostClassifier(count, random_state=0)
        for count in (600, 50)
    }
    for name, model in (models | {"xgboost.dask": DaskXGBClassifier()}).items():
        seconds, _ = timed(
            lambda m=model: m.fit(frame.drop(columns="y"), frame["y"]), patience=10, most=2
        )
        chances = (
            model.predict_proba(new)[:, 1]
            if name in models
            else model.get_booster().inplace_predict(new)
        )
        rows.append(
            {"model": name, "AP": average_precision_score(y_test, chances), "seconds": seconds}
        )
    print_table("`million` on the cluster", rows)

"""Tables of events: accuracy, speed beside CatBoost, one event at a time, and growth."""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.field import EVENTS, split
from benchmarks.measure import extra_memory, print_table, timed
from benchmarks.tables import Tables
from examples.make_synthetic import card_events
from rarelearn import RareClassifier


def run(tables: Tables) -> None:
    for part in (accuracy, stolen_cards, beside_catboost, growth):
        if tables.wants(part.__name__):
            part(tables)


def _precision(model: Any, new: Any, truth: Any) -> float:
    return average_precision_score(truth, model.predict_proba(new)[:, 1])


def accuracy(tables: Tables) -> None:
    rows = []
    for name in EVENTS:
        X, y, new, truth = split(tables, name)
        for seed in range(3):
            if seed == 2:
                X.columns = new.columns = [f"c{at}" for at in range(X.width)]
            model = RareClassifier(random_state=seed).fit(X, y)
            row = {"table": name, "seed": seed, "first column": X.columns[0]}
            row["AP"] = _precision(model, new, truth)
            row["reported"] = model.estimates_["average_precision"].value
            row["mean over rate"] = model.predict_proba(new)[:, 1].mean() / truth.mean()
            fed_back = model.estimates_.get("average_precision_with_feedback")
            row["fed back"] = _precision(model.update(new, truth), new, truth)
            rows.append(row | {"reported, fed back": fed_back.value if fed_back else ""})
    print_table("Tables of events", rows)


def by_hand(events: pl.DataFrame) -> pl.DataFrame:
    """What someone who knew how the thefts were made would write."""
    logs, ones = pl.col("amount").log(), pl.col("amount") * 0 + 1

    def earlier(values: pl.Expr, window: str) -> pl.Expr:
        return values.rolling_sum_by("at", window, closed="left").over("card").fill_null(0)

    counts = {window: earlier(ones, window) for window in ("1h", "6h", "1d", "7d", "30d")}
    mean = earlier(logs, "30d") / counts["30d"]
    visits = pl.int_range(pl.len()).over("card", "shop")
    return events.select(
        "at",
        "amount",
        *(count.alias(f"count {window}") for window, count in counts.items()),
        since=pl.col("at").diff().over("card").dt.total_seconds(),
        odd=logs - mean,
        how_odd=(logs - mean).abs(),
        visits=visits,
    )


def stolen_cards(tables: Tables) -> None:
    rows = []
    for seed, (n_cards, n_days) in enumerate([(1000, 60), (3000, 90), (10_000, 45)], 1):
        events = card_events(n_cards, n_days, np.random.default_rng(seed))
        y, cut, row = events["stolen"], 17 * len(events) // 20, {"rows": len(events)}
        raw = events.drop("stolen", "note")
        for name, X, entities in (
            ("AP", raw, None),
            ("by hand", by_hand(raw), []),
            ("none", raw, []),
        ):
            model = RareClassifier(entities=entities, random_state=0).fit(X[:cut], y[:cut])
            row[name] = _precision(model, X[cut:], y[cut:])
        rows.append(row)
    print_table("Stolen cards: history derived, written by hand, and none", rows)


def beside_catboost(tables: Tables) -> None:
    X, y, new, truth = split(tables, "payments")
    model, peer = RareClassifier(random_state=0), peers.catboost()
    row = {
        "seconds": timed(partial(model.fit, X, y), 20, 2)[0],
        "AP": _precision(model, new, truth),
    }
    X, new = (one.drop("TRANSACTION_ID").to_pandas() for one in (X, new))
    fit = partial(peer.fit, X, y, cat_features=["CUSTOMER_ID", "TERMINAL_ID"])
    row |= {"CatBoost's seconds": timed(fit, most=1)[0], "its AP": _precision(peer, new, truth)}
    print_table("Fitting `payments`", [row])


def growth(tables: Tables) -> None:
    """Each size in a fresh process, so that no memory is left over from a smaller one."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(_fit_and_follow, (1000, 10_000, 100_000)))
    print_table("Fitting; then scoring one event and adding it", rows)


def _fit_and_follow(n_cards: int) -> dict[str, Any]:
    events = card_events(n_cards, 60, np.random.default_rng(0)).drop("note")
    X, y, model = events.drop("stolen"), events["stolen"], RareClassifier(random_state=0)
    few = card_events(300, 30, np.random.default_rng(1)).drop("note")
    model.fit(few.drop("stolen"), few["stolen"])  # Loads the kernels.
    fit = partial(timed, partial(model.fit, X[:-2000], y[:-2000]), most=1)
    memory, (seconds, _) = extra_memory(fit)
    took = []
    for event in X[-2000:].to_dicts():
        started = time.perf_counter()
        model.predict_proba(event)
        model.update(event)
        took.append(1000 * (time.perf_counter() - started))
    row = {"rows": len(X), "seconds to fit": seconds, "extra MB": memory / 1e6}
    return row | {"ms an event": np.median(took), "their mean": np.mean(took[1:])}

"""Who reaches a peer's default AP soonest, when both sides may choose their size and rate."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.generated import text_table
from benchmarks.measure import geometric_mean, print_table, timed
from benchmarks.tables import LARGE, Tables
from rarelearn import RareBoostClassifier

PEERS = {"LightGBM": peers.lightgbm, "XGBoost": peers.xgboost}
SIZES = (3, 5, 8, 12, 18, 25, 35, 50, 70, 100, 140, 200, 300, 450)
# None is each side's own default.
RATES = (None, 0.1, 0.2, 0.4, 0.7, 1.0)
NEAR, DEFAULT_SIZE = 0.005, 100
CATEGORIES = [10, 10, 30, 30, 100, 100, 300, 300, 1000, 1000, 20, 50, 200, 500, 15]
# Training rows, rare share and numeric columns.
TEXT = {
    "text-30k-2%": (30_000, 0.02, 5),
    "text-30k-10%": (30_000, 0.1, 5),
    "text-300k-2%": (300_000, 0.02, 5),
    "text-300k-10%": (300_000, 0.1, 5),
    "mixed-100k-9%": (100_000, 0.09, 15),
}


class Rung(NamedTuple):
    n_estimators: int
    learning_rate: float | None
    seconds: float


def splits(tables: Tables) -> Iterator[tuple[str, tuple]]:
    for name in filter(tables.wants, LARGE):
        yield name, tables.first_fold(name)
    for name in filter(tables.wants, TEXT):
        n_rows, rare_share, n_numbers = TEXT[name]
        X, y = text_table(n_rows * 4 // 3, CATEGORIES, rare_share, n_numbers=n_numbers)
        yield name, (X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def ours(**settings: Any) -> RareBoostClassifier:
    return RareBoostClassifier(random_state=0, **settings)


def _model(make: Callable[..., Any], size: int, rate: float | None) -> Any:
    return make(n_estimators=size, **({} if rate is None else {"learning_rate": rate}))


def scorer_of(make: Callable[..., Any], split: tuple) -> Callable[[int, float | None], float]:
    """AP by size and rate. A peer's first trees do not depend on the size, so one fit serves."""
    X, y, X_test, y_test = split

    @cache
    def fitted(size: int, rate: float | None) -> Any:
        return _model(make, size, rate).fit(X, y)

    def ap(size: int, rate: float | None) -> float:
        if make is ours:
            chances = fitted(size, rate).predict_proba(X_test)
        else:
            is_lightgbm = make is peers.lightgbm
            first = {"num_iteration": size} if is_lightgbm else {"iteration_range": (0, size)}
            chances = fitted(DEFAULT_SIZE, rate).predict_proba(X_test, **first)
        return average_precision_score(y_test, chances[:, 1])

    return ap


def quickest(make: Callable[..., Any], ap: Callable, target: float, split: tuple) -> Rung:
    """The fewest trees that reach the target at any rate. Never reaching it takes for ever."""
    for size in SIZES:
        if rates := [rate for rate in RATES if ap(size, rate) >= target]:
            fits = (partial(_model(make, size, rate).fit, *split[:2]) for rate in rates)
            seconds = [timed(fit, 1.0, 9)[0] for fit in fits]
            return Rung(size, rates[np.argmin(seconds)], min(seconds))
    return Rung(0, None, np.inf)


def run(tables: Tables) -> None:
    rows, leads = [], {name: [] for name in PEERS}
    for table, split in splits(tables):
        row: dict[str, Any] = {"table": table}
        our_ap = scorer_of(ours, split)
        for name, peer in PEERS.items():
            their_ap = scorer_of(peer, split)
            default = their_ap(DEFAULT_SIZE, None)
            theirs = quickest(peer, their_ap, default - NEAR, split)
            own = quickest(ours, our_ap, default - NEAR, split)
            leads[name].append(theirs.seconds / own.seconds)
            row |= {f"{name} AP": default, f"{name} lead": leads[name][-1]}
            row[f"{name} rungs"] = " against ".join(map(_describe, (own, theirs)))
        rows.append(row)
        print(f"<!-- {row} -->", flush=True)
    for summary in (geometric_mean, np.median):
        means = {f"{name} lead": float(summary(each)) for name, each in leads.items()}
        rows.append({"table": summary.__name__} | means)
    print_table("Times sooner to the peer's default AP, each on its quickest rung", rows)


def _describe(rung: Rung) -> str:
    return f"{rung.n_estimators} at {rung.learning_rate or 'default'} in {rung.seconds:.3f} s"

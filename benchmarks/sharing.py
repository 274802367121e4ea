"""The default `n_jobs` against one thread, on a machine that others are using too."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack

import numpy as np

from benchmarks.generated import numeric_table
from benchmarks.measure import print_table
from benchmarks.tables import Tables
from rarelearn import MultiSetBoostClassifier, RareBoostClassifier, RareClassifier

# The estimator, the table's rows and columns, and the fits in one turn.
FITS = {
    "RareBoost, 30,000 rows": (RareBoostClassifier, 30_000, 20, 6),
    "RareBoost, 300,000 rows": (RareBoostClassifier, 300_000, 30, 2),
    "Multi-set boosting, 100,000 rows": (MultiSetBoostClassifier, 100_000, 20, 3),
    "RareClassifier, 1,000 rows": (RareClassifier, 1000, 10, 2),
    "RareClassifier, 30,000 rows": (RareClassifier, 30_000, 20, 1),
}
N_TURNS, AT_ONCE = 3, 4


def seconds(name: str, n_jobs: int | None) -> float:
    estimator, n_rows, n_columns, n_fits = FITS[name]
    (X, y), started = numeric_table(n_rows, n_columns, 0.03), time.perf_counter()
    for _ in range(n_fits):
        estimator(random_state=0, n_jobs=n_jobs).fit(X, y)
    return time.perf_counter() - started


def ratio(name: str, n_at_once: int, pool: ProcessPoolExecutor) -> float:
    """The default's median time over one thread's, taking turns after a first run to warm up."""
    turns = [
        [max(pool.map(seconds, [name] * n_at_once, [n_jobs] * n_at_once)) for n_jobs in (None, 1)]
        for _ in range(1 + N_TURNS)
    ]
    return float(np.divide(*np.median(turns[1:], axis=0)))


def run(tables: Tables) -> None:
    with ProcessPoolExecutor(AT_ONCE, multiprocessing.get_context("spawn")) as pool:
        rows = {name: {"fit": name, "four at once": ratio(name, AT_ONCE, pool)} for name in FITS}
        for name in FITS:
            rows[name]["idle machine"] = ratio(name, 1, pool)
        with ExitStack() as stack:
            for core in os.sched_getaffinity(0):
                busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: 0"]))
                stack.callback(busy.kill)
                os.sched_setaffinity(busy.pid, {core})
            for name in FITS:
                rows[name]["every core busy"] = ratio(name, 1, pool)
    print_table("Time at the default n_jobs, over the time on one thread", list(rows.values()))

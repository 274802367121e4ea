"""Each method on `million`, in a fresh process so that its memory is its own."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import rarelearn
from benchmarks.measure import extra_memory, print_table, timed
from benchmarks.tables import Tables
from rarelearn.methods.registry import METHODS, make_method

SAMPLERS = ("SMOTE", "DBSCANSMOTE")


def run(tables: Tables) -> None:
    X, y, *_ = tables.first_fold("million")
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "million.npz"), X=X, y=y)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            names = list(filter(tables.wants, [*METHODS, *SAMPLERS]))
            rows = list(pool.map(_measure, names, [path] * len(names)))
    print_table(f"A million rows, which take {X.nbytes / 1e6:.0f} MB", rows)


def _measure(name: str, path: Path) -> dict[str, Any]:
    with np.load(path) as saved:
        X, y = saved["X"], saved["y"]
    model = (
        getattr(rarelearn, name)(random_state=0)
        if name in SAMPLERS
        else make_method(name, random_state=0)
    )
    model.fit(X[:3000], y[:3000])
    extra, (whole, _) = extra_memory(lambda: timed(lambda: model.fit(X, y), most=1))
    whole = min(whole, timed(lambda: model.fit(X, y))[0]) if whole < 3 else whole
    tenth, _ = timed(lambda: model.fit(X[: len(X) // 10], y[: len(X) // 10]))
    return {
        "method": name,
        "seconds": whole,
        "times a tenth's": whole / tenth,
        "extra MB": round(extra / 1e6),
    }

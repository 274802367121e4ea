"""The speed matrix's tables. No default was tuned on them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.generated import numeric_table, text_table


def _repeats() -> tuple:
    X, y = numeric_table(2000, 12, 0.03, seed=5)
    rows = np.random.default_rng(5).integers(2000, size=60_000)
    return X[rows].round(1), y[rows]


def _classes() -> tuple:
    rng = np.random.default_rng(8)
    X = rng.standard_normal((12_000, 15))
    pulls = X @ rng.standard_normal((15, 10)) * 0.6 - 0.7 * np.arange(10)
    return X, (pulls + rng.gumbel(size=pulls.shape)).argmax(axis=1)


SHAPES: dict[str, Callable[[], tuple[np.ndarray | pd.DataFrame, np.ndarray]]] = {
    "300-rows": lambda: numeric_table(300, 10, 0.1, seed=1),
    "2M-rows": lambda: numeric_table(2_000_000, 10, 0.003, seed=2),
    "2000-columns": lambda: numeric_table(2500, 2000, 0.05, seed=3),
    "text": lambda: text_table(25_000, [4, 8, 12, 25, 60, 150, 400, 7, 35, 90], 0.04, seed=4),
    "repeats": _repeats,
    "30%-rare": lambda: numeric_table(20_000, 16, 0.3, seed=6),
    "0.01%-rare": lambda: numeric_table(400_000, 12, 0.0001, seed=7),
    "10-classes": _classes,
}

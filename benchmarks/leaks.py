"""Tables that flatter shuffled folds. Each function gives a training table and truly new rows."""

import numpy as np
import polars as pl

N_NEW = 40_000


def copied_rows(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every rare row five times over, numbered afterwards."""
    table = _rows(4000, rng)
    table = pl.concat([table, *[table.filter("y")] * 4])
    return table[rng.permutation(len(table))].with_row_index("row"), _rows(N_NEW, rng)


def related_rows(
    rng: np.random.Generator, name: str = "customer_id"
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """About six nearly equal rows per customer."""
    who = rng.integers(2500, size=15_000)
    table = _rows(2500, rng)[who]
    table = table.with_columns(pl.exclude("y") + pl.Series(0.02 * rng.standard_normal(len(who))))
    return table.with_columns(pl.Series(name, who)), _rows(N_NEW, rng).with_row_index(name, 2500)


def unnamed_relatives(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    return related_rows(rng, "k")


def drifting_rows(rng: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The risky direction turns a full circle in 950 days; new rows are the next hundred days'."""
    days = np.r_[rng.integers(900, size=11_000), rng.integers(900, 1000, size=N_NEW)]
    a, b = rng.standard_normal((2, len(days)))
    y = rng.logistic(size=len(days)) < -5 + 3 * (np.cos(days / 150) * a + np.sin(days / 150) * b)
    table = pl.DataFrame({"a": a, "b": b, "day": np.datetime64("2020-01-01") + days, "y": y})
    return table[:11_000], table[11_000:]


def _rows(n_rows: int, rng: np.random.Generator) -> pl.DataFrame:
    X = rng.standard_normal((n_rows, 4))
    y = rng.logistic(size=n_rows) < -3.5 + 1.5 * X[:, 0] + X[:, 1]
    return pl.DataFrame(X, list("abcd")).with_columns(y=y)

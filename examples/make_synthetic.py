"""Write a small synthetic table of payments, and some new rows to score. No row is real."""

import sys
from pathlib import Path

import numpy as np
import polars as pl


def payments(n_rows: int, first_id: int, rng: np.random.Generator) -> pl.DataFrame:
    amount = rng.lognormal(3.5, 1.1, n_rows).round(2)
    hour = rng.integers(24, size=n_rows)
    account_days = rng.exponential(600, n_rows).round()
    channel = rng.choice(["shop", "web", "app", "phone"], n_rows, p=[0.45, 0.3, 0.2, 0.05])
    abroad = rng.random(n_rows) < 0.1
    attempts = rng.poisson(0.3, n_rows)
    risk = -13 + 1.2 * np.log(amount) + 2.5 * (hour < 5) + 3 * (account_days < 60) + 1.5 * attempts
    risk += 3.5 * (abroad & (channel != "shop")) + 1.5 * (channel == "phone")
    return pl.DataFrame(
        {
            "payment_id": [f"P{number:06}" for number in range(first_id, first_id + n_rows)],
            "amount": amount,
            "hour": hour,
            "account_days": pl.Series(account_days).set(pl.Series(rng.random(n_rows) < 0.05), None),
            "channel": channel,
            "abroad": abroad,
            "failed_attempts": attempts,
            "fraud": np.where(rng.logistic(size=n_rows) < risk, "yes", "no"),
        }
    )


if __name__ == "__main__":
    folder, generator = Path(sys.argv[1]), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    payments(12_000, 0, generator).write_csv(folder / "synthetic.csv")
    payments(3_000, 12_000, generator).write_csv(folder / "synthetic_new.csv")

"""Write small synthetic tables of payments, and some new rows to score. No row is real."""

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


DAY = 86_400
GOODS = ["coffee", "groceries", "fuel", "lunch", "books", "shoes", "gift cards", "a phone"]
WORDS = ["paid for", "order of", "quick stop for", "weekly", "bought", "pickup of", "more"]


def card_events(n_cards: int, n_days: int, rng: np.random.Generator) -> pl.DataFrame:
    """A thief spends in a burst, at shops new to the card, sums that suit some other card."""
    usual, n_shops = rng.normal(3.5, 0.9, n_cards), max(20, n_cards // 3)
    haunts = rng.integers(n_shops, size=(n_cards, 6))
    # An outing is a few payments by one card, within hours.
    n_outings, n_thefts = n_cards * n_days // 3, n_cards * n_days // 400
    is_theft = np.arange(n_outings) < n_thefts
    card = rng.integers(n_cards, size=n_outings)
    size = np.where(is_theft, usual[rng.integers(n_cards, size=n_outings)], usual[card])
    start = rng.uniform(0, n_days * DAY, n_outings)
    outing = np.repeat(np.arange(n_outings), 1 + rng.poisson(np.where(is_theft, 3, 0.5)))
    card, stolen, n_rows = card[outing], is_theft[outing], len(outing)
    seconds = start[outing] + rng.exponential(np.where(stolen, 1800, 7200))
    is_elsewhere = rng.random(n_rows) < np.where(stolen, 0.9, 0.15)
    haunt = haunts[card, rng.integers(6, size=n_rows)]
    goods = (len(GOODS) * rng.random(n_rows) ** np.where(stolen, 0.6, 1.2)).astype(int)
    return (
        pl.DataFrame(
            {
                "at": np.datetime64("2025-01-01", "ms") + seconds.astype("m8[s]"),
                "card": card,
                "shop": np.where(is_elsewhere, rng.integers(n_shops, size=n_rows), haunt),
                "amount": np.exp(rng.normal(size[outing], 0.4)).round(2),
                "note": rng.choice(WORDS, n_rows) + " " + np.array(GOODS)[goods],
                "stolen": stolen.astype(np.int8),
            }
        )
        .with_columns(card="C" + pl.col("card").cast(pl.String))
        .filter(seconds < n_days * DAY)
        .sort("at")
    )


if __name__ == "__main__":
    folder, generator = Path(sys.argv[1]), np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    payments(12_000, 0, generator).write_csv(folder / "synthetic.csv")
    payments(3_000, 12_000, generator).write_csv(folder / "synthetic_new.csv")
    events = card_events(1000, 60, generator)
    events[:-3000].write_csv(folder / "events.csv", datetime_format="%F %T")
    events[-3000:].write_csv(folder / "events_new.csv", datetime_format="%F %T")

"""Generated tables whose true model is known."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit


def draw_labels(logits: np.ndarray, rare_share: float, rng: np.random.Generator) -> np.ndarray:
    offset = brentq(lambda shift: expit(logits[:200_000] + shift).mean() - rare_share, -60, 60)
    return (rng.random(len(logits)) < expit(logits + offset)).astype(int)


def signal(X: np.ndarray) -> np.ndarray:
    return 1.5 * X[:, 0] + X[:, 1] * X[:, 2] + 1.5 * np.abs(X[:, 3]) - (X[:, 4] > 0.5)


def numeric_table(n_rows: int, n_columns: int, rare_share: float, seed: int = 0) -> tuple:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    return X, draw_labels(signal(X), rare_share, rng)


def text_table(
    n_rows: int, sizes: list[int], rare_share: float, seed: int = 0, n_numbers: int = 5
) -> tuple:
    """Numeric columns, five with an effect; and one of text per size, every other with one."""
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((n_rows, n_numbers))
    columns, logits = {f"n{at}": numbers[:, at] for at in range(n_numbers)}, 0.5 * signal(numbers)
    for at, size in enumerate(sizes):
        popularity = 1 / np.arange(1, size + 1) ** 0.7
        codes = rng.choice(size, n_rows, p=popularity / popularity.sum())
        columns[f"t{at}"] = pd.Categorical.from_codes(codes, [f"v{code}" for code in range(size)])
        if at % 2 == 0:
            logits += 0.7 * rng.standard_normal(size)[codes]
            logits += 0.3 * rng.standard_normal(size)[codes] * numbers[:, at % 5]
    return pd.DataFrame(columns), draw_labels(logits, rare_share, rng)

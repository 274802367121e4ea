"""Slow and exact twins, which the tests use too."""

import itertools
import math
from typing import Any

import numpy as np


def exact_shapley(model: Any, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """By the definition, over every set of columns, against real rows."""
    width, parts = X.shape[1], np.zeros(X.shape)
    for inside in map(np.array, itertools.product([False, True], repeat=width)):
        mixed = np.where(inside, X[:, None], background).reshape(-1, width)
        worth = model.model_.log_odds(mixed, 2).reshape(len(X), -1).mean(axis=1)
        others = inside.sum() - inside
        shares = [1 / (width * math.comb(width - 1, count)) for count in others]
        parts += worth[:, None] * np.where(inside, 1, -1) * shares
    return parts

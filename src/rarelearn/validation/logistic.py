"""Penalised logistic regression by Newton's method, for calibrators, blends and linear members."""

import numpy as np

from rarelearn.runtime.arrays import Array, Floats
from rarelearn.runtime.threads import checkpoint

_HALVINGS = 30


def log_losses(logits: Array, y: Array) -> Array:
    """Per row. `y` may hold probabilities as well as labels."""
    return np.maximum(logits, 0) - logits * y + np.log1p(np.exp(-np.abs(logits)))


def fit_logistic(
    features: Array,
    y: Array,
    weight: Array,
    penalty: Floats,
    centre: Floats,
    start: Floats | None = None,
    tolerance: float = 1e-4,
    max_steps: int = 50,
) -> Floats:
    """Minimise the weighted log loss plus ½ Σ penalty × (coefficient − centre)².

    `features` is features by rows, and holds any intercept as a row of ones. The search ends when
    a step promises less than `tolerance` of loss.
    """
    dtype = features.dtype

    def objective(coefficients: Floats) -> tuple[float, Array]:
        logits = (coefficients.astype(dtype) @ features).astype(np.float64)
        return log_losses(logits, y) @ weight + penalty @ (coefficients - centre) ** 2 / 2, logits

    coefficients = centre if start is None else start
    loss, logits = objective(coefficients)
    for _ in range(max_steps):
        checkpoint()
        chances = 0.5 + 0.5 * np.tanh(logits / 2)
        gradient = features @ (weight * (chances - y)).astype(dtype)
        gradient = gradient + penalty * (coefficients - centre)
        scaled = features * np.sqrt(weight * chances * (1 - chances)).astype(dtype)
        hessian = (scaled @ scaled.T).astype(np.float64)
        # The last term outweighs rounding, which could make the matrix singular.
        hessian.flat[:: len(hessian) + 1] += (
            penalty + 1e-9 + 10 * np.finfo(dtype).eps * hessian.diagonal()
        )
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 2 * tolerance:
            return coefficients - step if np.abs(step).max() < 0.1 else coefficients
        for _ in range(_HALVINGS):
            tried, tried_logits = objective(coefficients - step)
            if tried < loss:
                break
            step /= 2
        else:
            break
        coefficients, loss, logits = coefficients - step, tried, tried_logits
    return coefficients

"""Logistic regression on the TF-IDF of hashed grams, whose matrix is never built."""

import numpy as np

from rarelearn.runtime.arrays import Array, Floats, Int32s, Ints, Singles
from rarelearn.runtime.kernels import inner_vector_kernel, kernel

# As `Documents.grams` gives them. A document's runs and its words are normalised apart.
Grams = tuple[Array, Ints]


def score(grams: Grams, scales: Singles, weights: Singles) -> Floats:
    """Each document's log-odds, less the intercept."""
    return _scores(*grams, scales, weights, _norms(*grams, scales))


class Regression:
    """Training documents, weighed once for the fits of all the folds."""

    def __init__(self, grams: Grams, n_buckets: int) -> None:
        buckets, starts = grams
        counts = np.zeros((n_buckets, 2), dtype=np.int32)
        _count(buckets, starts, counts)
        n_documents, n_holding = len(starts) // 2, counts[:, 0]
        rarity = np.log(n_documents / (n_holding + 1)) + 2
        self.scales = (rarity * (n_holding > 1)).astype(np.float32)
        values = self.scales[buckets]
        _normalise(values, starts, _norms(buckets, starts, self.scales))
        self._rows = buckets, starts, values
        self._squares = _squares(*self._rows, np.zeros_like(self.scales))

    def fit(self, y: Array, costs: Floats, intercept: float, order: Ints) -> tuple[Singles, float]:
        """Weights and intercept, after visiting rows in `order`. A cost of 0 holds a row out."""
        weights, signs = np.zeros_like(self.scales), np.where(y, 1.0, -1.0)
        intercept = _descend(*self._rows, self._squares, signs, costs, intercept, order, weights)
        return weights, intercept

    def score(self, weights: Singles, chosen: Ints) -> Floats:
        return _dots(*self._rows, weights, chosen)


@kernel
def _count(buckets: Array, starts: Ints, counts: Int32s) -> None:
    """Per bucket: the documents that have it, and the last of them."""
    for document in range(len(starts) // 2):
        for bucket in buckets[starts[2 * document] : starts[2 * document + 2]]:
            counts[bucket, 0] += counts[bucket, 1] <= document
            counts[bucket, 1] = document + 1


@kernel
def _norms(buckets: Array, starts: Ints, scales: Singles) -> Floats:
    norms = np.empty(len(starts) - 1)
    for stretch in range(len(norms)):
        total = 1.0
        for bucket in buckets[starts[stretch] : starts[stretch + 1]]:
            total += np.float64(scales[bucket]) ** 2
        norms[stretch] = np.sqrt(total)
    return norms


@kernel
def _scores(
    buckets: Array, starts: Ints, scales: Singles, weights: Singles, norms: Floats
) -> Floats:
    scores = np.zeros(len(norms) // 2)
    for stretch in range(len(norms)):
        total = 0.0
        for bucket in buckets[starts[stretch] : starts[stretch + 1]]:
            total += np.float64(scales[bucket]) * weights[bucket]
        scores[stretch // 2] += total / norms[stretch]
    return scores


@kernel
def _normalise(values: Singles, starts: Ints, norms: Floats) -> None:
    for stretch in range(len(norms)):
        for at in range(starts[stretch], starts[stretch + 1]):
            values[at] /= norms[stretch]


@kernel
def _squares(buckets: Array, starts: Ints, values: Singles, scratch: Singles) -> Floats:
    """Each document's squared length, in which repeats of a bucket add up first."""
    squares = np.zeros(len(starts) // 2)
    for document in range(len(squares)):
        span = range(starts[2 * document], starts[2 * document + 2])
        for at in span:
            scratch[buckets[at]] += values[at]
        for at in span:
            squares[document] += scratch[buckets[at]] ** 2
            scratch[buckets[at]] = 0
    return squares


@inner_vector_kernel
def _dot(buckets: Array, values: Singles, weights: Singles) -> float:
    total = np.float32(0)
    for at in range(len(buckets)):
        total += values[at] * weights[buckets[at]]
    return float(total)


@kernel
def _dots(buckets: Array, starts: Ints, values: Singles, weights: Singles, chosen: Ints) -> Floats:
    dots = np.empty(len(chosen))
    for number, document in enumerate(chosen):
        first, last = starts[2 * document], starts[2 * document + 2]
        dots[number] = _dot(buckets[first:last], values[first:last], weights)
    return dots


@kernel
def _descend(
    buckets: Array,
    starts: Ints,
    values: Singles,
    squares: Floats,
    signs: Floats,
    costs: Floats,
    intercept: float,
    order: Ints,
    weights: Singles,
) -> float:
    """Coordinate ascent on the dual (Shalev-Shwartz and Zhang 2013). Gives the intercept."""
    shares = np.zeros(len(signs))
    for document in order:
        if costs[document] == 0:
            continue
        first, last = starts[2 * document], starts[2 * document + 2]
        own, amounts = buckets[first:last], values[first:last]
        reach = costs[document] * (squares[document] + 0.1)
        # Without this row, its margin would be `alone`; with it, the root of a rising function.
        margin = signs[document] * (_dot(own, amounts, weights) + intercept)
        alone = margin - reach * shares[document]
        low, high = alone, alone + reach
        for _ in range(20):
            margin = (low + high) / 2
            is_short = margin < alone + reach / (1 + np.exp(margin))
            low, high = (margin, high) if is_short else (low, margin)
        share = 1 / (1 + np.exp(margin))
        step = np.float32((share - shares[document]) * costs[document] * signs[document])
        if abs(step) > 1e-3:
            shares[document] = share
            intercept += 0.1 * float(step)
            for at in range(len(own)):
                weights[own[at]] += step * amounts[at]
    return intercept

"""What a text says of the label: a logistic regression on its words and runs of characters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.features.grams import Documents, alphabet_of
from rarelearn.runtime.arrays import Array, Floats, Int32s, Ints, Singles, is_moderate
from rarelearn.runtime.errors import require
from rarelearn.runtime.kernels import inner_vector_kernel, kernel
from rarelearn.runtime.threads import checkpoint, map_blocks
from rarelearn.tables.columns import Column, as_text, factorize, is_gap
from rarelearn.task import Task
from rarelearn.trees.categories import folds_of

_N_FOLDS, _EPOCHS, _C = 4, 3, 6.0
# A longer table is thinned to this many characters to fit on.
_FITTED_CHARACTERS, _BLOCK_CHARACTERS = 4_000_000, 200_000
_FEWEST_BITS, _MOST_BITS = 10, 19


@dataclass(frozen=True)
class Corpus:
    """A column's distinct texts, spelled once for all the folds. The last is the empty one."""

    column: int
    alphabet: Int32s
    documents: Documents
    # Per row of the table.
    codes: Ints

    @staticmethod
    def of(cells: Column, column: int, name: str, alphabet: Int32s | None = None) -> "Corpus":
        codes, values = factorize(cells, name)
        texts = [*("" if is_gap(value) else as_text(value) for value in values), ""]
        alphabet = alphabet_of(texts) if alphabet is None else alphabet
        return Corpus(
            column, alphabet, Documents.of(texts, alphabet), codes.astype(np.int64) % len(texts)
        )

    def take(self, rows: Array) -> "Corpus":
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class TextModel:
    """Gives the text's length, then its log-odds for each task."""

    column: int
    alphabet: Int32s
    # Per task and bucket: its scale, which is 0 if it was not seen twice, and its weight.
    scales: Singles
    weights: Singles
    intercepts: Floats

    @property
    def width(self) -> int:
        return 1 + len(self.intercepts)

    def read(self, corpus: Corpus, n_threads: int) -> Floats:
        documents, codes = np.unique(corpus.codes, return_inverse=True)
        lengths = corpus.documents.lengths[documents]

        def score(start: int, stop: int) -> Floats:
            grams = corpus.documents.grams(documents[start:stop], self.scales.shape[1])
            return np.array(
                [
                    _scores(*grams, *pair, _norms(*grams, pair[0]))
                    for pair in zip(self.scales, self.weights, strict=True)
                ]
            )

        block = max(1, _BLOCK_CHARACTERS * len(lengths) // lengths.sum())
        scores = np.hstack(map_blocks(score, len(documents), block, n_threads))
        return np.c_[np.log(lengths), scores.T + self.intercepts][codes]

    def emptied(self) -> "TextModel":
        """Of the same width, for a text that no member uses. It then reveals nothing."""
        nothing = np.zeros((len(self.intercepts), 1), dtype=np.float32)
        return TextModel(self.column, self.alphabet[:0], nothing, nothing, self.intercepts)

    def check(self, n_columns: int) -> None:
        shape = self.scales.shape
        shaped = len(shape) == 2 and shape[1].bit_count() == 1 and shape == self.weights.shape
        shaped = shaped and self.intercepts.shape == shape[:1] and self.alphabet.ndim == 1
        inside = (
            0 <= self.column < n_columns
            and ((self.alphabet >= 0) & (self.alphabet < 0x110000)).all()
        )
        require(
            shaped and inside and is_moderate(self.scales, self.weights, self.intercepts),
            "its text model is misshapen",
        )


def fit_text(corpus: Corpus, tasks: Sequence[Task]) -> tuple[TextModel, Floats]:
    """Also the training rows' columns, each scored by a model that did not see its label."""
    lengths = corpus.documents.lengths[corpus.codes]
    limit = max(100, int(_FITTED_CHARACTERS / lengths.mean()))
    bits = np.clip(
        int(np.log2(min(lengths.sum(), _FITTED_CHARACTERS))) + 1, _FEWEST_BITS, _MOST_BITS
    )
    fits = [_fit_task(corpus, task, limit, 1 << bits) for task in tasks]
    scales, weights, intercepts = (np.array([fit[at] for fit in fits]) for at in range(3))
    model = TextModel(corpus.column, corpus.alphabet, scales, weights, intercepts)
    is_thinned = len(lengths) > limit
    columns = (
        model.read(corpus, tasks[0].n_threads)
        if is_thinned
        else np.tile(np.log(lengths)[:, None], model.width)
    )
    for at, (*_, rows, held_out) in enumerate(fits, 1):
        columns[rows, at] = held_out
    return model, columns


def _fit_task(corpus: Corpus, task: Task, limit: int, n_buckets: int) -> tuple[Any, ...]:
    rows, weight = task.with_unit_weights().thinning(limit, task.rng(22))
    y, folds = task.y[rows], folds_of(task)[rows] % _N_FOLDS
    grams = corpus.documents.grams(corpus.codes[rows], n_buckets)
    counts = np.zeros((n_buckets, 2), dtype=np.int32)
    _count(*grams, counts)
    scales = ((np.log(len(rows) / (counts[:, 0] + 1)) + 2) * (counts[:, 0] > 1)).astype(np.float32)
    norms, signs = _norms(*grams, scales), np.where(y, 1.0, -1.0)
    costs, start = _C * weight / weight.mean(), task.log_odds()
    orders = task.rng(23).permuted(np.tile(np.arange(len(rows)), (_EPOCHS, 1)), axis=1)
    values = scales[grams[0]]
    _normalise(values, grams[1], norms)
    squares = _squares(*grams, values, np.zeros(n_buckets, dtype=np.float32))

    def solve(trained: Array) -> tuple[Singles, float]:
        checkpoint()
        weights = np.zeros(n_buckets, dtype=np.float32)
        return weights, _descend(
            *grams, values, squares, signs, costs * trained, start, orders.ravel(), weights
        )

    held_out = np.empty(len(rows))
    for fold in range(_N_FOLDS):
        weights, intercept = solve(folds != fold)
        inside = np.flatnonzero(folds == fold)
        held_out[inside] = _dots(*grams, values, weights, inside) + intercept
    weights, intercept = solve(np.ones(len(rows), dtype=bool))
    return scales, weights, intercept, rows, held_out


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

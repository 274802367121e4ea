"""What a text says of the label: a logistic regression on its words and runs of characters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarelearn.features import tfidf
from rarelearn.features.grams import Documents, alphabet_of
from rarelearn.runtime.arrays import Array, Floats, Int32s, Ints, Singles, is_moderate
from rarelearn.runtime.errors import require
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
                [tfidf.score(grams, *pair) for pair in zip(self.scales, self.weights, strict=True)]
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


@dataclass(frozen=True)
class _TaskFit:
    scales: Singles
    weights: Singles
    intercept: float
    # The rows that it learned from, and their scores from other folds.
    rows: Array
    held_out: Floats


def fit_text(corpus: Corpus, tasks: Sequence[Task]) -> tuple[TextModel, Floats]:
    """Also the training rows' columns, each scored by a model that did not see its label."""
    lengths = corpus.documents.lengths[corpus.codes]
    limit = max(100, int(_FITTED_CHARACTERS / lengths.mean()))
    n_characters = min(lengths.sum(), _FITTED_CHARACTERS)
    bits = np.clip(int(np.log2(n_characters)) + 1, _FEWEST_BITS, _MOST_BITS)
    fits = [_fit_task(corpus, task, limit, 1 << bits) for task in tasks]
    model = TextModel(
        corpus.column,
        corpus.alphabet,
        np.array([fit.scales for fit in fits]),
        np.array([fit.weights for fit in fits]),
        np.array([fit.intercept for fit in fits]),
    )
    if len(lengths) > limit:
        columns = model.read(corpus, tasks[0].n_threads)
    else:
        columns = np.tile(np.log(lengths)[:, None], model.width)
    for at, fit in enumerate(fits, 1):
        columns[fit.rows, at] = fit.held_out
    return model, columns


def _fit_task(corpus: Corpus, task: Task, limit: int, n_buckets: int) -> _TaskFit:
    rows, weight = task.with_unit_weights().thinning(limit, task.rng("text rows"))
    regression = tfidf.Regression(corpus.documents.grams(corpus.codes[rows], n_buckets), n_buckets)
    y, costs, folds = task.y[rows], _C * weight / weight.mean(), folds_of(task)[rows] % _N_FOLDS
    order = (
        task.rng("text order").permuted(np.tile(np.arange(len(rows)), (_EPOCHS, 1)), axis=1).ravel()
    )
    held_out, start = np.empty(len(rows)), task.log_odds()
    for fold in range(_N_FOLDS):
        checkpoint()
        weights, intercept = regression.fit(y, costs * (folds != fold), start, order)
        inside = np.flatnonzero(folds == fold)
        held_out[inside] = regression.score(weights, inside) + intercept
    return _TaskFit(regression.scales, *regression.fit(y, costs, start, order), rows, held_out)

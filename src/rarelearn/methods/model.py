"""A fitted classifier as plain data. More than two classes go one against the rest, here alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, sigmoid
from rarelearn.runtime.errors import require
from rarelearn.tables.encoding import Encoding
from rarelearn.task import Dataset, Scorer, Task


def split_into_tasks(data: Dataset, n_classes: int) -> tuple[list[Task], Bools]:
    """One task per class, or for two classes only the second's; and whether each class is rare."""
    labels = [1] if n_classes == 2 else range(n_classes)
    tasks, is_rare = zip(*(data.against_rest(label) for label in labels), strict=True)
    return list(tasks), np.array(is_rare)


def to_probabilities(logits: Floats) -> Floats:
    """From one column of log-odds per task to one column of probabilities per class."""
    if logits.shape[1] == 1:
        return sigmoid(logits * (-1.0, 1.0))
    shares = sigmoid(logits)
    return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    classes: Array
    # One entry per task of `split_into_tasks`.
    scorers: tuple[Scorer, ...]
    is_rare: Bools

    def orient(self, scores: Sequence[Floats]) -> Floats:
        """Scorers speak of their task's rare side; turn that into each class's own log-odds."""
        logits = np.empty((len(scores[0]), len(scores)))
        for at, score in enumerate(scores):
            logits[:, at] = score if self.is_rare[at] else -score
        return logits

    def logits(self, X: Matrix, n_threads: int) -> Floats:
        return self.orient([scorer.score(X, n_threads) for scorer in self.scorers])

    def probabilities(self, X: Matrix, n_threads: int) -> Floats:
        return to_probabilities(self.logits(X, n_threads))

    def decide(self, probabilities: Floats, X: Matrix) -> Ints:
        return probabilities.argmax(axis=1)

    def check(self) -> None:
        require(self.classes.ndim == 1 and len(self.classes) > 1, "it has too few classes")
        n_tasks = 1 if len(self.classes) == 2 else len(self.classes)
        matched = len(self.scorers) == n_tasks and self.is_rare.shape == (n_tasks,)
        require(matched, "its scorers do not match its classes")
        for scorer in self.scorers:
            scorer.check(self.encoding.n_categories)

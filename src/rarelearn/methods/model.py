"""A fitted classifier as plain data. More than two classes go one against the rest, here alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, sigmoid
from rarelearn.runtime.errors import require
from rarelearn.tables.schema import Schema
from rarelearn.task import Dataset, Scorer, Task


def task_labels(n_classes: int) -> range:
    """Each class has a task against the rest; with two classes, only the second needs one."""
    return range(n_classes == 2, n_classes)


def split_into_tasks(data: Dataset, n_classes: int) -> tuple[list[Task], Bools]:
    """The tasks, and whether each one's class is its rare side."""
    tasks, is_rare = zip(*map(data.against_rest, task_labels(n_classes)), strict=True)
    return list(tasks), np.array(is_rare)


def to_probabilities(logits: Floats) -> Floats:
    """From one column of log-odds per task to one column of probabilities per class."""
    if logits.shape[1] == 1:
        return sigmoid(logits * (-1.0, 1.0))
    shares = sigmoid(logits)
    return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: Array
    # One entry per task of `split_into_tasks`.
    scorers: tuple[Scorer, ...]
    is_rare: Bools

    @property
    def n_categories(self) -> Ints:
        """Per column of what `encode` gives."""
        return self.schema.n_categories

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        return self.schema.encode(X, n_threads)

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

    def predict_both(self, X: Matrix, n_threads: int) -> tuple[Floats, Ints]:
        probabilities = self.probabilities(X, n_threads)
        return probabilities, self.decide(probabilities, X)

    def labels(self, X: Matrix, n_threads: int) -> Array:
        return self.classes[self.predict_both(X, n_threads)[1]]

    @property
    def positive(self) -> int:
        """The class that a two-class model was looking for."""
        return int(self.is_rare[0])

    def check(self) -> None:
        require(self.classes.ndim == 1 and len(self.classes) > 1, "it has too few classes")
        plain = all(isinstance(label, str | bytes | int | float) for label in self.classes.tolist())
        require(plain and self.schema.columns, "its classes or columns are misshapen")
        inputs = self.schema.inputs
        used = [inputs[at] for at in self.schema.used_among(inputs)]
        require(used == self.schema.names, "its columns do not match")
        n_tasks = len(task_labels(len(self.classes)))
        matched = len(self.scorers) == n_tasks and self.is_rare.shape == (n_tasks,)
        require(matched, "its scorers do not match its classes")
        for scorer in self.scorers:
            scorer.check(self.n_categories)

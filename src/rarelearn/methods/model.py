"""A fitted classifier as plain data. More than two classes go one against the rest, here alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rarelearn.explaining.reasons import Reasons
from rarelearn.explaining.rules import Rules, describe_rules
from rarelearn.explaining.shapley import Explainer
from rarelearn.explaining.usual import Usual, sources_of
from rarelearn.features.extras import Extras
from rarelearn.features.history.history import History
from rarelearn.runtime.arrays import Array, Bools, Floats, Ints, Matrix, sigmoid
from rarelearn.runtime.errors import require
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.task import Dataset, Scorer, Task
from rarelearn.trees.ensemble import TreeEnsemble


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


def orient(scores: Sequence[Floats], is_rare: Bools) -> Floats:
    """Scorers speak of their task's rare side; turn that into each class's own log-odds."""
    logits = np.empty((len(scores[0]), len(scores)))
    for at, score in enumerate(scores):
        logits[:, at] = score if is_rare[at] else -score
    return logits


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: Array
    # One entry per task of `split_into_tasks`.
    scorers: tuple[Scorer, ...]
    is_rare: Bools
    # The class that it looks for, and that explanations speak of.
    positive: int
    extras: Extras
    usual: Usual
    # Of the walks that explain a row.
    n_starts = 8

    @property
    def n_categories(self) -> Ints:
        """Per column of what `encode` gives."""
        return np.pad(self.schema.n_categories, (0, len(self.extras.owners)))

    @property
    def history(self) -> History:
        return self.extras.history

    def encode(self, X: Any, n_threads: int = 1) -> Matrix:
        return self.extras.encode(X, self.schema, n_threads)

    def encoded_columns(self) -> list[ColumnSchema]:
        labels = self.classes[task_labels(len(self.classes))].tolist()
        return self.extras.columns(self.schema, labels)

    def orient(self, scores: Sequence[Floats]) -> Floats:
        return orient(scores, self.is_rare)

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

    def log_odds(self, X: Matrix, n_threads: int) -> Floats:
        """Of the positive class."""
        chances = self.probabilities(X, n_threads).clip(1e-300)
        others = np.delete(chances, self.positive, axis=1).sum(axis=1)
        return np.log(chances[:, self.positive]) - np.log(others)

    def explainer(self, n_threads: int) -> Explainer:
        """Kept, as it works out its base value once."""
        if n_threads not in self._explainers:
            sources = sources_of(len(self.n_categories), self.extras.owners)
            log_odds = partial(self.log_odds, n_threads=n_threads)
            self._explainers[n_threads] = Explainer(log_odds, self.usual, sources, self.n_starts)
        return self._explainers[n_threads]

    def reasons(self, table: Any, X: Matrix, count: int, n_threads: int) -> list[list[str]]:
        """`X` encodes the table."""
        task = self.positive if len(self.classes) > 2 else 0
        # A text's score is for its task's rare side.
        is_positive = task_labels(len(self.classes))[task] == self.positive
        sign = 1 if is_positive == self.is_rare[task] else -1
        explainer, table = self.explainer(n_threads), self.schema.select(table)
        return Reasons(explainer, self.schema, self.extras, table, X, task).strongest(count, sign)

    def rules(self, ensembles: Sequence[tuple[Any, Sequence[ColumnSchema]]]) -> Rules:
        """Of each task's trees, which are on these columns."""
        lines = []
        for label, is_rare, (trees, columns) in zip(
            task_labels(len(self.classes)), self.is_rare, ensembles, strict=True
        ):
            if not isinstance(trees, TreeEnsemble):
                raise AttributeError("Only a booster of the built-in trees has rules_.")
            names = [repr(name) for name in self.classes.tolist()]
            rest = names[0] if len(names) == 2 else f"not {names[label]}"
            side = names[label] if is_rare else rest
            lines += describe_rules(trees, columns, side)
        return Rules(lines)

    @cached_property
    def _explainers(self) -> dict[int, Explainer]:
        return {}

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
        require(0 <= self.positive < len(self.classes), "its positive class is not there")
        self.extras.check(self.schema)
        self.usual.check(len(self.n_categories))
        for scorer in self.scorers:
            scorer.check(self.n_categories)

"""Other libraries' classifiers: what they are told at `fit`, and one of them as a member."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rarelearn.geometry.sampling import draw_by_weight
from rarelearn.geometry.space import MetricSpace
from rarelearn.methods.base import Method
from rarelearn.methods.placing import place_rows
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError
from rarelearn.tables.schema import ColumnSchema
from rarelearn.task import Fit, Task

# A forest's probability may be exactly 0, which has no log-odds.
_LEAST_CHANCE = 1e-6


def gives_scores(model: Any) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def has_pipeline(model: Any) -> bool:
    """A pipeline may do its own preparation, perhaps by column name."""
    return any(isinstance(part, Pipeline) for part in (model, *model.get_params().values()))


def with_unset(model: Any, seed: int, n_threads: int) -> Any:
    """Every seed and count of threads in it that the user left open is set."""
    values = {"random_state": seed, "n_jobs": n_threads}
    leaves = {
        name: name.rpartition("__")[2]
        for name, value in model.get_params().items()
        if value is None
    }
    return model.set_params(
        **{name: values[leaf] for name, leaf in leaves.items() if leaf in values}
    )


def keyword_for(model: Any, name: str) -> str | None:
    """How its `fit` takes "sample_weight" or "groups"; None if it cannot."""
    if has_fit_parameter(model, name):
        return name
    if isinstance(model, Pipeline):
        # A sampler changes the rows, so that the values would no longer be theirs.
        if any(hasattr(step, "fit_resample") for _, step in model.steps):
            return None
        inner = keyword_for(model.steps[-1][1], name)
        return inner and f"{model.steps[-1][0]}__{inner}"
    if not (hasattr(model, "cv") and hasattr(model, "estimator")):
        return None
    if name == "groups":  # A search passes them to its splitter, and all else to its estimator.
        return name if get_routing_for_object(model.cv).consumes("split", [name]) else None
    return keyword_for(model.estimator, name)


@dataclass(frozen=True)
class ForeignScorer:
    """Holds the user's own object, so the model file does not take it."""

    estimator: Any
    # It is given points in this space; or, with none, a pandas frame of these columns.
    space: MetricSpace | None
    columns: Sequence[ColumnSchema]

    def score(self, X: Matrix, n_threads: int) -> Floats:
        rows = self.space.transform(X, n_threads) if self.space else _as_frame(X, self.columns)
        if not hasattr(self.estimator, "predict_proba"):
            return np.ravel(self.estimator.decision_function(rows)).astype(np.float64)
        chances = np.asarray(self.estimator.predict_proba(rows), dtype=np.float64).clip(
            _LEAST_CHANCE
        )
        return np.log(chances[:, 1] / chances[:, 0])

    def check(self, n_categories: Ints) -> None:
        """It is never loaded from a file."""


class ForeignMember(Method):
    """A pipeline gets a frame of named columns if it accepts one. Anything else gets points."""

    def __init__(self, estimator: Any, columns: Sequence[ColumnSchema] = ()) -> None:
        self.estimator = estimator
        self.columns = columns

    def fit_task(self, task: Task) -> Fit:
        task, problems = task.with_unit_weights(), []
        takes_frame = self.columns and has_pipeline(self.estimator) and find_spec("pandas")
        for is_frame in (True, False) if takes_frame else (False,):
            placed = None if is_frame else place_rows(task, len(task.y))
            try:
                fitted = self._fit(
                    placed.points if placed else _as_frame(task.X, self.columns), task
                )
            except (ValueError, TypeError, KeyError) as error:
                problems.append(error)
            else:
                return Fit(ForeignScorer(fitted, placed.space if placed else None, self.columns))
        raise InputError(
            f"The member {type(self.estimator).__name__} could not be fitted: {problems[0]} It is "
            "given the derived columns; with features=None, those are the table's own."
        ) from problems[0]

    def _fit(self, X: Any, task: Task) -> Any:
        model = with_unset(clone(self.estimator), task.seed, task.n_threads)
        y = task.y.astype(np.int64)
        given = {"sample_weight": task.weight, "groups": task.splitter.groups}
        told = {
            keyword_for(model, name): values for name, values in given.items() if values is not None
        }
        if task.weight is not None and not keyword_for(model, "sample_weight"):
            rows = draw_by_weight(y, task.weight, task.rng("drawn by weight"))
            X, y = X.take(rows, axis=0), y[rows]
            told = {keyword: values[rows] for keyword, values in told.items()}
        return model.fit(X, y, **{keyword: values for keyword, values in told.items() if keyword})


def _as_frame(X: Matrix, columns: Sequence[ColumnSchema]) -> Any:
    """Categories are text again. Dates stay seconds."""
    import pandas as pd

    def cells(values: Floats, column: ColumnSchema) -> Any:
        if column.kind != "category":
            return values
        names = np.array([*column.categories, np.nan], dtype=object)
        return names[np.nan_to_num(values, nan=-1).astype(np.int64)]

    return pd.DataFrame(
        {one.name: cells(values, one) for values, one in zip(X.T, columns, strict=True)}
    )

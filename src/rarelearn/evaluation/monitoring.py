"""One of our models on new rows: with labels or none, beside its fit, by period or segment."""

import time as clock
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarelearn.auto import guards
from rarelearn.auto.model import CalibratedModel
from rarelearn.auto.watch import BY_PRESENCE
from rarelearn.evaluation.segments import Segments
from rarelearn.evaluation.verdict import Evaluation, Scored, Truth, by_column, judge
from rarelearn.methods.model import Model
from rarelearn.planning.roles import encode_time
from rarelearn.runtime.arrays import Bools, Floats, Matrix
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Table

_DRIFT_ROWS = 100_000


@dataclass(frozen=True)
class Batch:
    """`table` is encoded in `X`."""

    table: Table
    X: Matrix
    n_threads: int


def monitor(
    model: Model,
    batch: Batch,
    truth: Truth,
    importances: Any,
    segments: Segments | None,
    as_of: Any,
) -> Evaluation:
    scored = Scored(model.classes, *model.predict_both(batch.X, batch.n_threads))
    if truth.pos_label is None and (isinstance(model, CalibratedModel) or len(model.classes) == 2):
        truth = replace(truth, pos_label=model.classes.tolist()[model.positive])
    if not isinstance(model, CalibratedModel):
        return judge(scored, truth, segments)
    scored = replace(scored, prices=lambda y: model.prices(y, batch.X))
    result = judge(scored, replace(truth, is_due=_are_due(model, batch.X, as_of)), segments)
    is_own = result.positive == model.positive
    seen = guards.Seen.of(model, batch.table, batch.X, scored.predicted, _DRIFT_ROWS)
    moves, names = guards.drift(model, seen), model.schema.names
    measured = np.flatnonzero((model.watch.binnings != BY_PRESENCE) | (moves > 0.01))
    drift = {names[at]: float(moves[at]) for at in measured}
    return replace(
        result,
        cutoff=model.threshold if is_own else None,
        importances=by_column(model, importances),
        model=model,
        promised=model.promised() if is_own else {},
        drift=drift,
        alarms=guards.unusable(model, seen) + guards.moved(model, seen),
    )


def event_times(model: Model, X: Matrix) -> Floats | None:
    """In seconds: the time that the folds followed, or else the model's only date."""
    dates = [at for at, column in enumerate(model.schema.columns) if column.kind == "date"]
    dates = [model.history.time] if model.history.time in dates else dates
    return X[:, dates[0]] if len(dates) == 1 else None


def _are_due(model: CalibratedModel, X: Matrix, as_of: Any) -> Bools | bool:
    """A label is due `gap` after its event. Unless told, now is the table's last moment.

    A table that is no longer than the gap cannot have been made then, so it is judged as of today.
    """
    history = model.history
    if not history.gap or history.time < 0:
        require(as_of is None, "as_of needs a model that was fitted with a gap and a time column.")
        return True
    times = X[:, history.time]
    now = np.fmax.reduce(times)
    if as_of is not None:
        now = np.max(encode_time([as_of], 1)[0])
    elif not now - np.fmin.reduce(times) > history.gap:
        now = clock.time() if history.in_seconds else np.inf
    return ~(times > now - history.gap)

"""The stage of derived columns for a table in memory, as RareClassifier and Features set it up."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarelearn.features.history.proposing import propose_history
from rarelearn.features.history.timeline import Timeline
from rarelearn.features.stage import FittedStage, Stage
from rarelearn.planning.planner import Planned
from rarelearn.tables.containers import Table
from rarelearn.validation.splitter import Fold


def wants_history(entities: Any) -> bool:
    return entities is None or np.size(entities) > 0


def with_timeline(
    stage: Stage, table: Table, planned: Planned, folds: list[Fold], entities: Any
) -> Stage:
    if stage.pilot is None or not wants_history(entities):
        return stage
    history = propose_history(stage.schema, planned, folds, entities is not None)
    if not history.measures:
        return stage
    table, data = stage.schema.select(table), planned.data
    if len(planned.rows) < table.shape[0]:
        table = Table(table.take(planned.rows), table.source)
    events = history.events_of(stage.schema, table, data.X).labelled(data.y == planned.positive)
    return replace(stage, timeline=Timeline.of(history, entities is not None, events, data))


def remembering(stage: Stage, fitted: FittedStage) -> FittedStage:
    """With the training table's last events in its history."""
    if stage.timeline is None or not (measures := fitted.extras.history.measures):
        return fitted
    history = stage.timeline.remembering(measures)
    return replace(fitted, extras=replace(fitted.extras, history=history))

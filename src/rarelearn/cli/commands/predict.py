import itertools
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeGuard, cast

import numpy as np
import polars as pl

from rarelearn.auto.guards import Seen, enforce, unusable
from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.clusters import connect, wants_cluster
from rarelearn.cli.console import say
from rarelearn.cli.files import count_threads, unused_name, write_rows
from rarelearn.cli.models import find_rows_for, with_asked_goal
from rarelearn.cli.paths import check_outputs
from rarelearn.features.history.events import Events
from rarelearn.methods.model import Model
from rarelearn.runtime.errors import InputError, count_rows
from rarelearn.storage.model_file import read_model
from rarelearn.tables.files.cells import Cells
from rarelearn.tables.files.labelled import conform
from rarelearn.tables.files.reading import Files

_REASONS = 3
# One file, or its batches.
File = Files | list[Cells]
Scores = tuple[pl.DataFrame, Seen | None]


@dataclass(frozen=True)
class Scoring:
    model: Model
    keep: list[str]
    explains: bool
    shows_history: bool
    guards: str
    n_threads: int

    def stream(self, file: File) -> Iterator[Scores]:
        """Batch by batch, so that memory does not grow with the file."""
        n_empty = 0
        for cells in _batches(file):
            n_empty += cells.n_empty_rows
            if cells.frame.height:
                yield self._score(cells)
        if n_empty:
            say(f"Skipped {count_rows(n_empty, 'empty')} of {cells.path}.")

    def whole_file(self, file: File) -> list[Scores]:
        return list(self.stream(file))

    def _score(self, cells: Cells) -> Scores:
        model, features = self.model, conform(cells, self.model.schema)
        matrix = model.encode(features, self.n_threads)
        chances, chosen = model.predict_both(matrix, self.n_threads)
        columns: dict[str, Any] = {"prediction": pl.Series(model.classes.tolist())[chosen]}
        if len(model.classes) == 2:
            columns["probability"] = chances[:, model.positive]
        else:
            columns["probability"] = chances[np.arange(len(chosen)), chosen]
            columns |= {
                f"probability_{label}": chances[:, at] for at, label in enumerate(model.classes)
            }
        if self.explains:
            reasons = model.reasons(features, matrix, _REASONS, self.n_threads)
            for rank in range(_REASONS):
                columns[f"reason_{rank + 1}"] = ["".join(own[rank : rank + 1]) for own in reasons]
        if self.shows_history and isinstance(model, CalibratedModel):
            values = model.history_values(matrix)
            columns |= {name: pl.Series(one, nan_to_null=True) for name, one in values.items()}
        kept = cells.match_listed(self.keep)
        copied = {unused_name(name, list(columns)): cells.frame.get_column(name) for name in kept}
        is_guarded = isinstance(model, CalibratedModel) and self.guards != "off"
        seen = (
            Seen.of(cast(CalibratedModel, model), features, matrix, chosen) if is_guarded else None
        )
        return pl.DataFrame(copied | columns), seen


def run(arguments: Namespace) -> None:
    saved = read_model(arguments.model)
    files = find_rows_for(saved, arguments)
    check_outputs([arguments.output], [arguments.model, *files.paths])
    model = with_asked_goal(saved.model, arguments)
    if not isinstance(model, CalibratedModel) and saved.estimator != "RareBoostClassifier":
        say(f"{saved.estimator} is not calibrated. rarelearn fit --method would be.")
    guards = arguments.guards or saved.settings.get("guards", "refuse")
    n_threads = 1 if wants_cluster(arguments) else count_threads(arguments)
    scoring = Scoring(
        model, arguments.keep, arguments.explain, arguments.history, guards, n_threads
    )
    batches = (
        _on_cluster(scoring, files, arguments)
        if wants_cluster(arguments)
        else _here(scoring, files)
    )
    frames = _guarded(scoring, batches)
    first = next(frames, None)
    if first is None:
        raise InputError(f"{arguments.data} has no rows of data.")
    write_rows(itertools.chain([first], frames), arguments.output)


def _guarded(scoring: Scoring, batches: Iterable[Scores]) -> Iterator[pl.DataFrame]:
    """The files are judged as one batch. Scores are held back while a column is still unusable."""
    model, total, waiting = cast(CalibratedModel, scoring.model), None, []
    for frame, seen in batches:
        total = total + seen if total and seen else seen
        waiting.append(frame)
        if not (total and unusable(model, total)):
            yield from waiting
            waiting = []
    if total:
        enforce(model, total, scoring.guards)
    yield from waiting


def _here(scoring: Scoring, files: Files) -> Iterator[Scores]:
    each: list[File] = list(files.each())
    if _keeps_history(model := scoring.model):
        # A pipe can only be read once.
        each = [one if one.paths[0].is_file() else list(one.stream()) for one in files.each()]
        scoring = replace(scoring, model=_beside(model, [_events(model, one) for one in each]))
    return itertools.chain.from_iterable(map(scoring.stream, each))


def _on_cluster(scoring: Scoring, files: Files, arguments: Namespace) -> Iterator[Scores]:
    """A few files ahead at a time, in order."""
    with connect(arguments) as client:
        each, ahead = files.each(absolute=True), 2 * max(1, len(client.nthreads()))
        if _keeps_history(model := scoring.model):
            reader = client.scatter(model.with_history(model.history.emptied()), hash=False)
            events = client.gather(
                [client.submit(_events, reader, one, pure=False) for one in each]
            )
            scoring = replace(scoring, model=_beside(model, events))
        shipped = client.scatter(scoring, hash=False)
        futures = (client.submit(Scoring.whole_file, shipped, file, pure=False) for file in each)
        running = list(itertools.islice(futures, ahead))
        while running:
            yield from running.pop(0).result()
            running += itertools.islice(futures, 1)


def _batches(file: File) -> Iterable[Cells]:
    return file.stream() if isinstance(file, Files) else file


def _keeps_history(model: Model) -> TypeGuard[CalibratedModel]:
    return isinstance(model, CalibratedModel) and bool(model.history.measures)


def _events(model: CalibratedModel, file: File) -> list[Events]:
    filled = (cells for cells in _batches(file) if cells.frame.height)
    return [model.events(conform(cells, model.schema)) for cells in filled]


def _beside(model: CalibratedModel, by_file: list[list[Events]]) -> CalibratedModel:
    """A row's earlier events may lie anywhere in the files, so all are read first."""
    batches = list(itertools.chain.from_iterable(by_file))
    return model.with_history(model.history.beside(Events.join(batches))) if batches else model

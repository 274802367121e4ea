from argparse import Namespace
from dataclasses import replace

import numpy as np

from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.models import find_rows_for, refuse_unknown_labels, start_scoring
from rarelearn.features.history.events import Events
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import read_model, write_model
from rarelearn.tables.files.cells import Cells, name_key
from rarelearn.tables.files.labelled import conform, labels_of


def run(arguments: Namespace) -> None:
    path, changed_at = arguments.model, arguments.model.stat().st_mtime_ns
    saved, n_threads = read_model(path), start_scoring(arguments)
    files, model = find_rows_for(saved, arguments), saved.model
    if not (isinstance(model, CalibratedModel) and model.history.measures):
        print(f"{path} keeps no history, so nothing changed.")
        return
    # Rows may come before their labels do, unless a column of labels is named.
    target = arguments.target or saved.attributes.get("target_name_", "")
    batches = [
        _read(model, cells, target, bool(arguments.target), n_threads)
        for cells in files.stream()
        if cells.frame.height
    ]
    require(batches, f"{arguments.data} has no rows of data.")
    events = Events.join(batches)
    updated = model.with_history(model.history.updated(events))
    read = f"Read {len(events):,} events, {np.count_nonzero(events.labels):,} of them with labels."
    if updated is model:
        print(f"{read} None is both new and recent, so nothing changed.")
        return
    require(
        path.stat().st_mtime_ns == changed_at,
        f"{path} was changed by another program meanwhile. Run this update again.",
    )
    write_model(replace(saved, attributes=saved.attributes | {"model_": updated}), path)
    print(f"{read} Saved {path}.")


def _read(
    model: CalibratedModel, cells: Cells, target: str, is_needed: bool, n_threads: int
) -> Events:
    labels = None
    if is_needed or name_key(str(target)) in map(name_key, cells.frame.columns):
        (name,) = cells.match([target])
        labels = labels_of(cells.frame.get_column(name), model.classes.tolist())
        refuse_unknown_labels(labels, name, cells, model.classes)
    return model.events(conform(cells, model.schema), labels, n_threads)

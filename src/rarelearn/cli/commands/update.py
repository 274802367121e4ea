from argparse import Namespace
from dataclasses import replace

import numpy as np

from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.files import count_threads
from rarelearn.cli.models import find_labels, find_rows_for
from rarelearn.features.history.events import Events
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import read_model, write_model
from rarelearn.tables.files.labelled import conform


def run(arguments: Namespace) -> None:
    path, changed_at = arguments.model, arguments.model.stat().st_mtime_ns
    saved, n_threads = read_model(path), count_threads(arguments)
    files, model = find_rows_for(saved, arguments), saved.model
    if not (isinstance(model, CalibratedModel) and model.history.measures):
        print(f"{path} keeps no history, so nothing changed.")
        return
    batches = [
        model.events(
            conform(cells, model.schema), find_labels(saved, cells, arguments.target), n_threads
        )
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

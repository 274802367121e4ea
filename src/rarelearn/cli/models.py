"""A saved model, as `predict`, `evaluate` and `update` use it."""

from argparse import Namespace

import polars as pl

from rarelearn.auto.model import CalibratedModel
from rarelearn.cli.console import say
from rarelearn.cli.files import find_data
from rarelearn.methods.model import Model
from rarelearn.runtime.errors import InputError
from rarelearn.storage.model_file import SavedModel
from rarelearn.tables.files.cells import Cells, name_key
from rarelearn.tables.files.labelled import labels_of
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import match_label


def find_rows_for(saved: SavedModel, arguments: Namespace) -> Files:
    """After training on a file with no header, a new one may lack what is not a feature."""
    columns, target = saved.file_columns, saved.attributes.get("target_name_")
    layouts = [columns, [name for name in columns if name != target], saved.model.schema.names]
    return find_data(arguments, layouts=layouts if columns else ())


def with_asked_goal(model: Model, arguments: Namespace) -> Model:
    if not arguments.goal:
        return model
    if not isinstance(model, CalibratedModel):
        raise InputError("--goal needs a RareClassifier.")
    model, shortfall = model.with_goal(arguments.goal)
    if shortfall:
        say(shortfall)
    return model


def find_labels(saved: SavedModel, cells: Cells, target: str | None) -> pl.Series | None:
    """Under the column's name, with gaps. None if no column was named, and the fit's is absent."""
    fitted = str(saved.attributes.get("target_name_", ""))
    if not target and name_key(fitted) not in map(name_key, cells.frame.columns):
        return None
    (column,), classes = cells.match([target or fitted]), saved.model.classes
    labels = labels_of(cells.frame.get_column(column), classes.tolist())
    for row in labels.arg_unique().sort():
        if match_label(classes, labels[row]) not in (None, *classes.tolist()):
            raise InputError(
                f"{cells.place(row, column)}: {labels[row]!r} is not among the model's classes, "
                f"{classes.tolist()[:20]}. Spell the labels as in training."
            )
    return labels.alias(column)

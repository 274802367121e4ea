from argparse import Namespace
from dataclasses import replace

from rarelearn.cli.files import count_threads
from rarelearn.cli.models import find_labels, find_rows_for, with_asked_goal
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.monitoring import Batch, event_times, monitor
from rarelearn.evaluation.segments import PERIODS, Segments
from rarelearn.evaluation.verdict import Truth
from rarelearn.storage.model_file import read_model
from rarelearn.tables.files.cells import Cells, name_key
from rarelearn.tables.files.labelled import conform


def run(arguments: Namespace) -> None:
    saved, n_threads = read_model(arguments.model), count_threads(arguments)
    files = find_rows_for(saved, arguments)
    check_outputs([arguments.report], [arguments.model, *files.paths])
    model, cells = with_asked_goal(saved.model, arguments), files.read()
    labels = find_labels(saved, cells, arguments.target)
    is_feature = [labels is None or name != labels.name for name in cells.frame.columns]
    table = conform(replace(cells, frame=cells.frame[:, is_feature]), model.schema)
    batch = Batch(table, model.encode(table, n_threads), n_threads)
    by = arguments.by
    segments = None
    if by and by.lower() in PERIODS and by.lower() not in map(name_key, cells.frame.columns):
        segments = Segments.of_period(by.lower(), event_times(model, batch.X))
    elif by:
        (name,) = cells.match([by])
        segments = Segments.of_values(name, cells.frame.get_column(name), cells.frame.height, cells)
    importances = saved.attributes.get("feature_importances_")
    result = monitor(
        model, batch, _truth(labels, cells, arguments), importances, segments, arguments.as_of
    )
    if arguments.report:
        result.to_html(arguments.report)
    print(result)


def _truth(labels: object, cells: Cells, arguments: Namespace) -> Truth:
    weight = groups = None
    if arguments.weight:
        read = cells.encode(cells.match([arguments.weight]), 1)
        weight = read.column(0) if read.schema.n_categories[0] else read.matrix[:, 0]
    if arguments.groups:
        groups = cells.frame.get_column(cells.match([arguments.groups])[0])
    return Truth(labels, weight, groups)

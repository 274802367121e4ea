from argparse import Namespace
from dataclasses import replace

from rarelearn.cli.files import read_labelled
from rarelearn.cli.models import (
    find_rows_for,
    refuse_unknown_labels,
    start_scoring,
    with_asked_goal,
)
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.verdict import Truth, judge_own
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import read_model
from rarelearn.tables.files.labelled import conform


def run(arguments: Namespace) -> None:
    saved, n_threads = read_model(arguments.model), start_scoring(arguments)
    files = find_rows_for(saved, arguments)
    check_outputs([arguments.report], [arguments.model, *files.paths])
    model = with_asked_goal(saved.model, arguments)
    target = arguments.target or saved.attributes.get("target_name_")
    require(isinstance(target, str), "This model does not know its target's name. Pass --target.")
    table = read_labelled(files, target, model.classes.tolist())
    refuse_unknown_labels(table.y, table.y.name, table.cells, model.classes)
    weight, groups = (name and table.name_of(name) for name in (arguments.weight, arguments.groups))
    if weight:
        read = table.cells.encode([weight], 1)
        weight = read.column(0) if read.schema.n_categories[0] else read.matrix[:, 0]
    truth = Truth(table.y, weight, groups and table.cells.frame.get_column(groups))
    features = replace(
        table.cells,
        frame=table.cells.frame[:, [name != table.y.name for name in table.cells.frame.columns]],
    )
    matrix = model.encode(conform(features, model.schema), n_threads)
    importances = saved.attributes.get("feature_importances_")
    result = judge_own(model, *model.predict_both(matrix, n_threads), truth, importances)
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

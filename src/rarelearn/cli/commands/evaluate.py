from argparse import Namespace
from dataclasses import replace

from rarelearn.cli.files import note_unlabelled, read_options
from rarelearn.cli.models import start_scoring, with_asked_goal
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.verdict import Truth, judge_own
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import read_model
from rarelearn.tables.files.labelled import conform, split_off_labels
from rarelearn.tables.files.reading import find_files, match_columns, read_cells


def run(arguments: Namespace) -> None:
    files, options = find_files(arguments.data), read_options(arguments)
    check_outputs([arguments.report], [arguments.model, *files])
    saved, n_threads = read_model(arguments.model), start_scoring(arguments)
    model = with_asked_goal(saved.model, arguments)
    target = arguments.target or saved.attributes.get("target_name_")
    require(isinstance(target, str), "This model does not know its target's name. Pass --target.")
    cells, y, n_unlabelled = split_off_labels(read_cells(files, options), options, target)
    note_unlabelled(n_unlabelled)
    groups, weight = (
        cells.frame[match_columns([name], cells)[0]] if name else None
        for name in (arguments.groups, arguments.weight)
    )
    features = replace(cells, frame=cells.frame.drop(y.name))
    frame, _ = conform(features, model.encoding, options, saved.file_style)
    predictions = model.predict_both(model.encoding.encode(frame, n_threads), n_threads)
    importances = saved.attributes.get("feature_importances_")
    result = judge_own(model, *predictions, Truth(y, weight, groups), importances)
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

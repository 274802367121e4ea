from argparse import Namespace
from dataclasses import replace

from rarelearn.cli.files import check_outputs, note_unlabelled, read_options
from rarelearn.evaluation.evaluating import evaluate
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import load
from rarelearn.tables.files.labelled import conform, split_off_labels
from rarelearn.tables.files.reading import find_files, match_columns, read_cells


def run(arguments: Namespace) -> None:
    files, options = find_files(arguments.data), read_options(arguments)
    check_outputs([arguments.report], [arguments.model, *files])
    model = load(arguments.model).set_params(n_jobs=arguments.jobs)
    if arguments.goal:
        require(hasattr(model, "set_goal"), "--goal needs a RareClassifier.")
        model.set_goal(arguments.goal)
    target = arguments.target or getattr(model, "target_name_", None)
    require(isinstance(target, str), "This model does not know its target's name. Pass --target.")
    cells, y, n_unlabelled = split_off_labels(read_cells(files, options), options, target)
    note_unlabelled(n_unlabelled)
    groups, weight = (
        cells.frame[match_columns([name], cells)[0]] if name else None
        for name in (arguments.groups, arguments.weight)
    )
    encoding, features = model.model_.encoding, replace(cells, frame=cells.frame.drop(y.name))
    frame, _ = conform(features, encoding, options, getattr(model, "file_style_", {}))
    X = frame if hasattr(model, "feature_names_in_") else frame.to_numpy()
    result = evaluate(model, X, y, sample_weight=weight, groups=groups)
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

from argparse import Namespace

from rarelearn.cli.files import find_data, read_training_rows
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.profiling import profile


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([arguments.report], files.paths)
    table, X, wishes = read_training_rows(arguments, files)
    result = profile(
        X, table.y, **wishes, precautions=not arguments.plain_folds, n_jobs=arguments.jobs
    )
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

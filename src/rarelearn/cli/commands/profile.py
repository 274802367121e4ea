from argparse import Namespace

from rarelearn.cli.files import read_training_table
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.profiling import profile
from rarelearn.runtime.kernels import start_without_scipy
from rarelearn.tables.files.reading import find_files
from rarelearn.tables.labels import match_label, read_labels


def run(arguments: Namespace) -> None:
    files = find_files(arguments.data)
    check_outputs([arguments.report], files)
    table = read_training_table(arguments, files)
    positive = match_label(read_labels(table.y, len(table.y))[0], arguments.positive)
    start_without_scipy()
    result = profile(table.X, table.y, pos_label=positive, n_jobs=arguments.jobs)
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

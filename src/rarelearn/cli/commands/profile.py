from argparse import Namespace

from rarelearn.cli.files import count_threads, find_data, read_labelled
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.profiling import profile
from rarelearn.runtime.kernels import start_without_scipy
from rarelearn.tables.labels import match_label, read_labels


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([arguments.report], files.paths)
    table = read_labelled(files, arguments.target)
    X = table.features(arguments.ignore, count_threads(arguments))
    positive = match_label(read_labels(table.y, len(table.y))[0], arguments.positive)
    start_without_scipy()
    result = profile(X, table.y, pos_label=positive, n_jobs=arguments.jobs)
    if arguments.report:
        result.to_html(arguments.report)
    print(result)

from argparse import Namespace

import polars as pl

from rarelearn.cli.console import progress_bar, say
from rarelearn.cli.files import count_threads, find_data, read_labelled, unused_name, write_rows
from rarelearn.cli.paths import check_outputs
from rarelearn.samplers.dbscan_smote import DBSCANSMOTE
from rarelearn.samplers.smote import SMOTE
from rarelearn.tables.files.typed import typed_frame
from rarelearn.tables.schema import Encoded


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([arguments.output], files.paths)
    table = read_labelled(files, arguments.target)
    read = table.features(arguments.ignore, count_threads(arguments))
    frame = typed_frame(read, table.cells)
    kind = SMOTE if arguments.method == "smote" else DBSCANSMOTE
    strategy = "auto" if arguments.ratio is None else arguments.ratio
    sampler = kind(strategy, random_state=arguments.seed, n_jobs=arguments.jobs)
    with progress_bar():
        X, y = sampler.fit_resample(Encoded(frame, read.schema, read.matrix), table.y)
    original, made = table.cells.frame, pl.Series(sampler.is_synthetic_)
    columns = {column.name: column for column in (*X, y)}
    # An ignored column, such as an id, stays on the original rows and is empty on the new ones.
    sources = pl.Series(sampler.source_rows_[:, 0]).set(made, None)
    rows = {
        name: columns[name] if name in columns else original[name].gather(sources)
        for name in original.columns
    }
    write_rows(
        [pl.DataFrame(rows | {unused_name("synthetic", original.columns): made})], arguments.output
    )
    say(f"Wrote {len(y):,} rows, {made.sum():,} of them synthetic. Never test on these rows.")

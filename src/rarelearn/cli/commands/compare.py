import hashlib
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import joblib
from platformdirs import user_cache_path

from rarelearn.cli.clusters import connect, wants_cluster
from rarelearn.cli.console import progress_bar, say
from rarelearn.cli.files import find_data, split_names
from rarelearn.cli.paths import check_outputs
from rarelearn.evaluation.comparison import compare
from rarelearn.evaluation.standings import Comparison
from rarelearn.runtime.errors import require

_WRITERS = {".csv": Comparison.to_csv, ".md": Comparison.to_markdown, ".tex": Comparison.to_latex}


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([*arguments.output, arguments.report, arguments.journal], files.paths)
    for path in arguments.output:
        require(
            path.suffix.lower() in _WRITERS,
            f"Cannot write {path}: end its name with .csv, .md or .tex.",
        )
    journal, names = arguments.journal or _own_journal(files.paths), split_names(arguments.method)
    if journal and journal.exists():
        say("Resuming: trials that were finished before are not run again.")
    with ExitStack() as stack:
        if wants_cluster(arguments):
            stack.enter_context(connect(arguments))
            stack.enter_context(joblib.parallel_config("dask"))
        stack.enter_context(progress_bar())
        result = compare(
            arguments.data,
            methods="all" if names == ["all"] else names or None,
            cv=5 if arguments.cv is None else arguments.cv,
            repeats=arguments.repeats,
            metric=arguments.metric,
            groups=arguments.groups,
            time=arguments.time,
            gap=arguments.gap,
            sample_weight=arguments.weight,
            pos_label=arguments.positive,
            target=arguments.target,
            ignore=arguments.ignore,
            precautions=not arguments.plain_folds,
            read_options=files.options,
            journal=journal,
            random_state=arguments.seed,
            n_jobs=arguments.jobs,
        )
    for path in arguments.output:
        _WRITERS[path.suffix.lower()](result, path)
    if arguments.report:
        result.to_html(arguments.report)
    print(result, flush=True)
    if journal and not arguments.journal:
        journal.unlink(missing_ok=True)


def _own_journal(files: list[Path]) -> Path | None:
    """Kept only until the comparison ends, so that running the same command again resumes it."""
    name = hashlib.sha256(repr([path.resolve() for path in files]).encode()).hexdigest()[:16]
    try:
        return user_cache_path("rarelearn", ensure_exists=True) / f"compare-{name}.jsonl"
    except OSError:
        say("The cache is not writable, so this run could only resume with --journal FILE.")
        return None

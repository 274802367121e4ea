from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from rarelearn.auto.classifier import RareClassifier
from rarelearn.auto.goals import parse_goal
from rarelearn.cli.clusters import connect, wants_cluster
from rarelearn.cli.console import progress_bar
from rarelearn.cli.files import count_threads, find_data, read_labelled, split_names
from rarelearn.cli.partitioned import open_files
from rarelearn.cli.paths import check_outputs
from rarelearn.cli.summary import Summary
from rarelearn.evaluation.evaluating import evaluate
from rarelearn.evaluation.hazards import Inspection
from rarelearn.evaluation.precautions import take_precautions
from rarelearn.evaluation.profiling import profile
from rarelearn.report.page import write_text
from rarelearn.report.sheets import percent
from rarelearn.runtime.errors import require
from rarelearn.storage.model_file import save
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import (
    encode_groups,
    encode_labels,
    encode_time,
    match_label,
    positive_position,
)
from rarelearn.tables.schema import Encoded
from rarelearn.validation.splitter import Splitter


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([arguments.model, arguments.report], files.paths)
    model = _build(arguments)
    with progress_bar():
        summary = (_fit_on_cluster if wants_cluster(arguments) else _fit)(model, arguments, files)
    page = evaluate(model).page()
    html = summary.as_html(page, model.goal_shortfall_) if arguments.report else ""
    save(model, arguments.model)
    write_text(html, arguments.report)
    print(summary.as_text(page, model.model_.schema), f"Saved {arguments.model}.", sep="\n\n")


def _build(arguments: Namespace) -> RareClassifier:
    names = split_names(arguments.method) or ["auto"]
    model = RareClassifier(
        names[0] if len(names) == 1 else names,
        arguments.goal,
        arguments.cv,
        prevalence=arguments.prevalence,
        gap=arguments.gap,
        time_budget=arguments.time_budget,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
    )
    model.check_settings()
    return model


def _fit(model: RareClassifier, arguments: Namespace, files: Files) -> Summary:
    table = read_labelled(files, arguments.target)
    groups: Any = table.column(arguments.groups)
    time, weight = table.numbers(arguments.time), table.numbers(arguments.weight)
    aside = filter(None, [*arguments.ignore, arguments.groups, arguments.weight])
    read = table.features(list(aside), count_threads(arguments))
    classes, codes = encode_labels(table.y, len(table.y))
    model.pos_label = match_label(classes, arguments.positive)
    is_positive = codes == positive_position(classes, np.bincount(codes), model.pos_label)
    given = Splitter(encode_groups(groups, len(codes)), encode_time(time, len(codes)))
    costs = [cost for cost in parse_goal(arguments.goal).costs if isinstance(cost, str)]
    protected = [*table.cells.match_listed(arguments.categorical), *costs]
    seen = Inspection(read.schema, read.matrix, is_positive)
    plan = take_precautions(seen, protected, arguments.plain_folds, given)

    schema = replace(read.schema, columns=tuple(read.schema.columns[at] for at in plan.columns))
    frame = table.cells.table(schema.names).native.filter(plan.rows)
    matrix = read.matrix if len(plan.columns) == read.shape[1] else read.matrix[:, plan.columns]
    X = Encoded(frame, schema, matrix if plan.rows.all() else matrix[plan.rows])
    y = table.y.alias("").filter(plan.rows)
    weight, groups, time = (
        None if values is None else np.asarray(values)[plan.rows]
        for values in (weight, plan.groups, plan.time)
    )
    model.fit(X, y, weight, groups=groups, time=time)
    _remember_file(model, table, arguments)
    n_positive = int(is_positive[plan.rows].sum())
    share = percent(n_positive / len(y))
    size = f"{len(y):,} rows, of which {n_positive:,} are {model.pos_label_!r} ({share})."
    if groups is None and time is None:
        plan.notes.append("The folds were shuffled, with each class spread evenly.")
    if not arguments.report:
        return Summary(size, plan.notes)
    found = profile(read, table.y, pos_label=model.pos_label_, n_jobs=arguments.jobs)
    return Summary(size, plan.notes, found.page().sheets)


def _fit_on_cluster(model: RareClassifier, arguments: Namespace, files: Files) -> Summary:
    require(
        not (arguments.groups or arguments.time),
        "--groups and --time are not supported on a cluster.",
    )
    with connect(arguments) as client:
        source, sample, summary = open_files(client, arguments, files)
        classes = {label for label in source.class_of.values() if label is not None}
        model.pos_label = match_label(np.array(sorted(classes)), arguments.positive)
        model.categorical = source.categorical
        model.fit(source.frame(files), source.target, arguments.weight)
    model.model_ = replace(model.model_, schema=source.completed(model.model_.schema))
    _remember_file(model, sample, arguments)
    return summary


def _remember_file(model: RareClassifier, table: Labelled, arguments: Namespace) -> None:
    codes = table.cells.match_listed(arguments.categorical)
    model.categorical = [name for name in codes if name in model.feature_names_in_] or None
    model.target_name_ = table.y.name
    model.file_columns_ = table.cells.frame.columns if arguments.header_row == 0 else []

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rarelearn.auto.classifier import RareClassifier
from rarelearn.auto.goals import parse_goal
from rarelearn.cli.clusters import connect, wants_cluster
from rarelearn.cli.console import progress_bar
from rarelearn.cli.files import read_training_table, split_names
from rarelearn.cli.partitioned import open_files
from rarelearn.cli.paths import check_outputs
from rarelearn.cli.summary import Summary
from rarelearn.evaluation.evaluating import evaluate
from rarelearn.evaluation.hazards import Inspection
from rarelearn.evaluation.precautions import Precautions, take_precautions
from rarelearn.evaluation.profiling import profile
from rarelearn.report.page import write_text
from rarelearn.report.sheets import percent
from rarelearn.runtime.errors import require
from rarelearn.runtime.threads import thread_count
from rarelearn.storage.model_file import save
from rarelearn.tables.encoding import fit_encoding
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import find_files, match_columns, match_listed_columns
from rarelearn.tables.labels import (
    encode_groups,
    encode_labels,
    encode_time,
    match_label,
    positive_position,
)
from rarelearn.validation.splitter import Splitter


def run(arguments: Namespace) -> None:
    files = find_files(arguments.data)
    check_outputs([arguments.model, arguments.report], files)
    model = _build(arguments)
    with progress_bar():
        summary = (_fit_on_cluster if wants_cluster(arguments) else _fit)(model, arguments, files)
    page = evaluate(model).page()
    html = summary.as_html(page, model.goal_shortfall_) if arguments.report else ""
    save(model, arguments.model)
    write_text(html, arguments.report)
    print(summary.as_text(page, model.model_.encoding), f"Saved {arguments.model}.", sep="\n\n")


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


def _fit(model: RareClassifier, arguments: Namespace, files: list[Path]) -> Summary:
    # Group names are never features, so they need not be read as any kind.
    table = read_training_table(arguments, files, [arguments.groups] if arguments.groups else [])
    roles = {
        role: _named_column(table, getattr(arguments, role))
        for role in ("groups", "time", "weight")
    }
    aside = [column.name for role, column in roles.items() if column is not None and role != "time"]
    table = replace(table, X=table.X.drop(aside, strict=False))
    classes, codes = encode_labels(table.y, len(table.y))
    model.pos_label = match_label(classes, arguments.positive)
    is_positive = codes == positive_position(classes, np.bincount(codes), model.pos_label)
    given = Splitter(
        encode_groups(roles["groups"], len(codes)), encode_time(roles["time"], len(codes))
    )
    plan = _inspect(table, is_positive, arguments, given)

    X, y = table.X[:, plan.columns].filter(plan.rows), table.y.filter(plan.rows)
    weight, groups, time = (
        None if values is None else np.asarray(values)[plan.rows]
        for values in (roles["weight"], plan.groups, plan.time)
    )
    model.fit(X, y, weight, groups=groups, time=time)
    model.file_style_, model.target_name_ = table.style, y.name
    n_positive = int(is_positive[plan.rows].sum())
    share = percent(n_positive / len(y))
    size = f"{len(y):,} rows, of which {n_positive:,} are {model.pos_label_!r} ({share})."
    if groups is None and time is None:
        plan.notes.append("The folds were shuffled, with each class spread evenly.")
    if not arguments.report:
        return Summary(size, plan.notes)
    found = profile(table.X, table.y, pos_label=model.pos_label_, n_jobs=arguments.jobs)
    return Summary(size, plan.notes, found.page().sheets)


def _fit_on_cluster(model: RareClassifier, arguments: Namespace, files: list[Path]) -> Summary:
    require(
        not (arguments.groups or arguments.time),
        "--groups and --time are not supported on a cluster.",
    )
    with connect(arguments) as client:
        source, summary = open_files(client, arguments, files)
        model.pos_label = match_label(
            source.labels.drop_nulls().unique().to_numpy(), arguments.positive
        )
        model.fit(source.frame(files), source.target, arguments.weight)
    model.file_style_, model.target_name_ = source.style, source.target
    return summary


def _named_column(table: Labelled, name: str | None) -> Any:
    if name is None:
        return None
    (name,) = match_columns([name], table.cells)
    require(name != table.y.name, f"{name!r} is the target, so it can have no other role.")
    return (table.X if name in table.X.columns else table.cells.frame)[name]


def _inspect(
    table: Labelled, is_positive: Any, arguments: Namespace, given: Splitter
) -> Precautions:
    encoding, matrix = fit_encoding(table.X, None, thread_count(arguments.jobs))
    costs = [cost for cost in parse_goal(arguments.goal).costs if isinstance(cost, str)]
    protected = [*match_listed_columns(arguments.categorical, table.cells), *costs]
    seen = Inspection(encoding, matrix, is_positive)
    return take_precautions(seen, protected, arguments.plain_folds, given)

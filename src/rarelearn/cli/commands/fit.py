from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from rarelearn.auto.classifier import RareClassifier
from rarelearn.cli.clusters import connect, wants_cluster
from rarelearn.cli.console import progress_bar
from rarelearn.cli.files import find_data, library_arguments, read_training_rows, split_names
from rarelearn.cli.partitioned import open_files
from rarelearn.cli.paths import check_outputs
from rarelearn.cli.summary import Summary
from rarelearn.evaluation.evaluating import evaluate
from rarelearn.evaluation.profiling import profile
from rarelearn.report.page import write_text
from rarelearn.report.sheets import percent
from rarelearn.storage.model_file import save
from rarelearn.tables.files.labelled import Labelled
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import match_label


def run(arguments: Namespace) -> None:
    files = find_data(arguments)
    check_outputs([arguments.model, arguments.report], files.paths)
    model = _build(arguments)
    with progress_bar():
        summary = (_fit_on_cluster if wants_cluster(arguments) else _fit)(model, arguments, files)
    result = evaluate(model)
    page = result.full_page() if arguments.report else result.page()
    notes = [
        *map(str, model.plan_.findings),
        *model.features_.sentences,
        *getattr(model, "rules_", ()),
    ]
    html = summary.as_html(page, notes, model.goal_shortfall_) if arguments.report else ""
    save(model, arguments.model)
    write_text(html, arguments.report)
    print(
        summary.as_text(page, notes, model.model_.schema),
        f"Saved {arguments.model}.",
        sep="\n\n",
    )


def _build(arguments: Namespace) -> RareClassifier:
    names = split_names(arguments.method) or ["auto"]
    model = RareClassifier(
        names[0] if len(names) == 1 else names,
        arguments.goal,
        arguments.cv,
        prevalence=arguments.prevalence,
        gap=arguments.gap,
        time_budget=arguments.time_budget,
        precautions=not arguments.plain_folds,
        features=None if arguments.features == "none" else "auto",
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
    )
    model.check_settings()
    return model


def _fit(model: RareClassifier, arguments: Namespace, files: Files) -> Summary:
    table, X, wishes = read_training_rows(arguments, files)
    roles = _pop_roles(wishes)
    model.set_params(**wishes).fit(X, table.y, **roles)
    _remember_file(model, table, arguments)
    n_positive = int((table.y.alias("") == model.pos_label_).sum())
    share = percent(n_positive / len(table.y))
    size = f"{len(table.y):,} rows, of which {n_positive:,} are {model.pos_label_!r} ({share})."
    if not arguments.report:
        return Summary(size)
    wishes = {name: wishes[name] for name in ("ignore", "categorical", "pos_label")}
    wishes["ignore"] = [*(wishes["ignore"] or ()), *filter(None, [roles.pop("sample_weight")])]
    found = profile(
        X, table.y, **wishes, **roles, precautions=model.precautions, n_jobs=model.n_jobs
    )
    return Summary(size, found.page().sheets)


def _fit_on_cluster(model: RareClassifier, arguments: Namespace, files: Files) -> Summary:
    with connect(arguments) as client:
        source, sample, n_rows = open_files(client, arguments, files)
        wishes = library_arguments(arguments, sample)
        classes = {label for label in source.class_of.values() if label is not None}
        wishes["pos_label"] = match_label(np.array(sorted(classes)), arguments.positive)
        roles = _pop_roles(wishes)
        model.set_params(**wishes).fit(source.frame(files), source.target, **roles)
    model.model_ = replace(model.model_, schema=source.completed(model.model_.schema))
    _remember_file(model, sample, arguments)
    return Summary(f"{n_rows:,} rows in {len(files.paths):,} files.")


def _pop_roles(wishes: dict[str, Any]) -> dict[str, Any]:
    """They go to `fit`, and the rest are settings."""
    return {role: wishes.pop(role, None) for role in ("sample_weight", "groups", "time")}


def _remember_file(model: RareClassifier, table: Labelled, arguments: Namespace) -> None:
    """The model expects only the columns that it uses, as new files may well lack the others."""
    schema = model.model_.schema
    model.feature_importances_ = model.feature_importances_[schema.used_among(schema.inputs)]
    model.feature_names_in_ = np.array(schema.names, dtype=object)
    model.n_features_in_ = len(schema.names)
    model.model_ = replace(model.model_, schema=replace(schema, layout=()))
    model.categorical = [name for name in model.categorical or () if name in schema.names] or None
    model.ignore = None
    model.target_name_ = table.y.name
    model.file_columns_ = table.cells.frame.columns if arguments.header_row == 0 else []

"""What the Plan costs, and what it does to tables that are innocent."""

from functools import partial

import numpy as np

from benchmarks.generated import text_table
from benchmarks.measure import print_table, timed
from benchmarks.tables import LARGE, Tables
from rarelearn import RareClassifier, read_table
from rarelearn.planning.planner import Controls, Planned, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import read_training
from rarelearn.runtime.threads import thread_count


def run(tables: Tables) -> None:
    for part in (share_of_fit, growth_with_columns, innocent_tables):
        if tables.wants(part.__name__):
            part(tables)


def _timed_plan(X: object, y: object) -> tuple[float, Planned]:
    training = read_training(X, y, Roles(), None, None, thread_count(None))
    return timed(lambda: make_plan(training, Controls()))


def share_of_fit(tables: Tables) -> None:
    row = {}
    for name in LARGE:
        X, y, _, _ = tables.first_fold(name)
        fitting, _ = timed(partial(RareClassifier(random_state=0).fit, X, y))
        row[name] = _timed_plan(X, y)[0] / fitting
    print_table("Planning's share of the fit", [row])


def growth_with_columns(tables: Tables) -> None:
    widths, rng = (200, 400, 800, 1600), np.random.default_rng(0)
    text = {width: _timed_plan(*text_table(500, [100] * width, 0.1))[0] for width in widths}
    numbers = {
        width: _timed_plan(rng.normal(size=(500, width)), rng.random(500) < 0.1)[0]
        for width in widths
    }
    rows = [{"columns": width, "text": text[width], "numbers": numbers[width]} for width in widths]
    print_table("Seconds to plan 500 rows", rows)


def innocent_tables(tables: Tables) -> None:
    rows = []
    for path in tables.files("*/*"):
        table = read_table(path)
        plan = _timed_plan(table[:, :-1], table[:, -1])[1].plan
        topics = ", ".join(f"{found.topic} {found.column}".strip() for found in plan.findings[:-1])
        rows += (
            [{"table": path.name, "rows dropped": plan.n_dropped, "found": topics}]
            if topics
            else []
        )
    print_table("Tables in which something was found", rows)

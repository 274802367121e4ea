"""`profile`: why a table's rare class is hard, and what might mislead a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.geometry.linkage import UNCLUSTERED
from rarelearn.geometry.row_types import TYPE_NAMES, types_of
from rarelearn.geometry.sampling import at_most
from rarelearn.geometry.space import fit_space
from rarelearn.planning.copies import equal_sets
from rarelearn.planning.plan import Plan
from rarelearn.planning.planner import Controls, Planned, make_plan
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import read_training
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Sheet, percent
from rarelearn.runtime.docstrings import documented
from rarelearn.runtime.threads import thread_count
from rarelearn.samplers.structure import Settings, cluster_rows
from rarelearn.tables.containers import column_positions

_SETTINGS = Settings(k=5, n_densities=3, min_points=3, sample_size=2000)
_TYPED_ROWS = 1000
_TYPE_MEANINGS = ("mostly among their own", "mostly among other rows", "only among other rows")


@dataclass(frozen=True, repr=False)
class Profile(Result):
    class_counts: dict[Any, int]
    positive: Any
    prevalence: float
    # The shares of safe, border and noise rows in the positive class.
    row_types: dict[str, float]
    # The positive class's clusters, largest first. The rest of its rows lie alone.
    cluster_sizes: list[int]
    n_repeated: int
    n_conflicting: int
    id_columns: list[str]
    group_column: str | None
    time_column: str | None
    # Each with the ROC AUC that it reaches alone.
    leaks: dict[str, float]
    # What a fit would do. The counts above are of the rows that it would keep.
    plan: Plan

    def page(self) -> Page:
        n_rows, n_positive = sum(self.class_counts.values()), self.class_counts[self.positive]
        classes = [
            [str(label), count, count / n_rows] for label, count in self.class_counts.items()
        ]
        types = [
            list(row)
            for row in zip(self.row_types, self.row_types.values(), _TYPE_MEANINGS, strict=True)
        ]
        sizes = self.cluster_sizes
        largest = (
            f", the largest of {', '.join(f'{size:,}' for size in sizes[:3])} rows" if sizes else ""
        )
        n_alone = n_positive - sum(sizes)
        clusters = f"Clusters: {len(sizes):,}{largest}. Rows in none: {n_alone:,}."
        hazards = [
            ["Copied, synthetic or stray rows, left out", f"{self.plan.n_dropped:,}"],
            ["Rows that repeat another", f"{self.n_repeated:,}"],
            ["Equal rows with different labels", f"{self.n_conflicting:,}"],
            ["Columns like ids", ", ".join(self.id_columns) or "none"],
            ["Column that ties rows together", self.group_column or "none"],
            ["Column of time", self.time_column or "none"],
            [
                "Suspected leaks",
                ", ".join(f"{name} (AUC {auc:.3f})" for name, auc in self.leaks.items()) or "none",
            ],
        ]
        sheets = [
            Sheet("Classes", ["Class", "Rows", "Share"], classes),
            Sheet(
                "The rare rows, by their 5 nearest", ["Type", "Share", "They lie"], types, clusters
            ),
            Sheet("Hazards", ["Check", "Found"], hazards),
        ]
        lead = (
            f"{n_positive:,} of {n_rows:,} rows are {self.positive!r} ({percent(self.prevalence)})."
        )
        return Page("Why is this class hard?", [lead, *map(str, self.plan.findings)], sheets)


@documented
def profile(
    X: Any,
    y: Any,
    *,
    pos_label: Any = None,
    groups: Any = None,
    time: Any = None,
    ignore: Any = None,
    precautions: bool = True,
    categorical: Any = None,
    n_jobs: int | None = None,
) -> Profile:
    """Describe the positive class, and say what a RareClassifier with these settings would find.

    Returns
    -------
    Profile
        It prints as tables, and has `plan` and `to_html`.

    Examples
    --------
    >>> found = rarelearn.profile(X, y)
    """
    training = read_training(
        X, y, Roles(None, groups, time), categorical, ignore, thread_count(n_jobs)
    )
    protected = column_positions(categorical, training.schema.names, "categorical")
    return _describe(make_plan(training, Controls(precautions, pos_label, protected)))


def _describe(planned: Planned) -> Profile:
    data, classes, plan = planned.data, planned.classes.tolist(), planned.plan
    n_threads, rng = data.n_threads, np.random.default_rng(0)
    is_positive = data.y == planned.positive
    points = fit_space(data.X, data.n_categories, n_threads).transform(data.X, n_threads)
    rare = np.flatnonzero(is_positive)
    types = types_of(
        rare[at_most(len(rare), _TYPED_ROWS, rng)], points, is_positive, _SETTINGS.k, n_threads
    )
    clusters = cluster_rows(points[rare], _SETTINGS, rng, n_threads)
    sizes = np.unique(clusters[clusters != UNCLUSTERED], return_counts=True)[1]
    columns = list(range(data.X.shape[1]))
    sets = equal_sets(data.X, columns, np.arange(len(data.y)))
    n_rows, n_positive = np.bincount(sets), np.bincount(sets, is_positive)
    is_conflicting = (n_positive > 0) & (n_positive < n_rows)
    return Profile(
        class_counts=dict(zip(classes, np.bincount(data.y).tolist(), strict=True)),
        positive=classes[planned.positive],
        prevalence=float(is_positive.mean()),
        row_types={name: float((types == at).mean()) for at, name in enumerate(TYPE_NAMES)},
        cluster_sizes=sorted(sizes.tolist(), reverse=True),
        n_repeated=int(len(sets) - len(n_rows) - is_conflicting.sum()),
        n_conflicting=int(n_rows[is_conflicting].sum()),
        id_columns=plan.columns("id"),
        group_column=plan.group_column or None,
        time_column=plan.time_column or None,
        leaks=planned.leaks,
        plan=plan,
    )

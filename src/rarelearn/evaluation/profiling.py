"""`profile`: why a table's rare class is hard, and what might mislead a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.evaluation.hazards import Inspection
from rarelearn.geometry.linkage import UNCLUSTERED
from rarelearn.geometry.row_types import TYPE_NAMES, types_of
from rarelearn.geometry.sampling import at_most
from rarelearn.geometry.space import fit_space
from rarelearn.report.page import Page, Result
from rarelearn.report.sheets import Sheet, percent
from rarelearn.runtime.threads import thread_count
from rarelearn.samplers.structure import Settings, cluster_rows
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.labels import encode_labels, positive_position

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
        return Page("Why is this class hard?", [lead], sheets)


def profile(
    X: Any, y: Any, *, pos_label: Any = None, categorical: Any = None, n_jobs: int | None = None
) -> Profile:
    """Describe the positive class, by default the rarest, and look for hazards in the table."""
    n_threads, rng = thread_count(n_jobs), np.random.default_rng(0)
    schema, matrix = fit_schema(X, categorical, n_threads)
    classes, codes = encode_labels(y, len(matrix))
    counts = np.bincount(codes)
    positive = positive_position(classes, counts, pos_label)
    seen, names = Inspection(schema, matrix, codes == positive), schema.names
    columns = seen.without_ids()
    kept = matrix if len(columns) == len(names) else matrix[:, columns]
    points = fit_space(kept, schema.n_categories[columns], n_threads).transform(kept, n_threads)
    rare = np.flatnonzero(seen.y)
    types = types_of(
        rare[at_most(len(rare), _TYPED_ROWS, rng)], points, seen.y, _SETTINGS.k, n_threads
    )
    clusters = cluster_rows(points[rare], _SETTINGS, rng, n_threads)
    sizes = np.unique(clusters[clusters != UNCLUSTERED], return_counts=True)[1]
    copies = seen.copies(columns)
    group, time = seen.group_column(columns), seen.time_column(columns)
    return Profile(
        class_counts=dict(zip(classes.tolist(), counts.tolist(), strict=True)),
        positive=classes.tolist()[positive],
        prevalence=float(seen.y.mean()),
        row_types={name: float((types == at).mean()) for at, name in enumerate(TYPE_NAMES)},
        cluster_sizes=sorted(sizes.tolist(), reverse=True),
        n_repeated=int(copies.is_repeat.sum()),
        n_conflicting=copies.n_conflicting,
        id_columns=[names[at] for at in seen.id_columns],
        group_column=None if group is None else names[group],
        time_column=None if time is None else names[time],
        leaks={names[at]: area for at, area in seen.leaks(columns).items()},
    )

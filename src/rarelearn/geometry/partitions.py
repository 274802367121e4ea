"""Three ways to split rows into parts."""

import numpy as np

from rarelearn.geometry.distances import closest
from rarelearn.geometry.kmeans import compact, kmeans
from rarelearn.geometry.linkage import single_linkage
from rarelearn.geometry.sampling import pool_rows
from rarelearn.runtime.arrays import Ints, Singles

PARTITIONS = ("kmeans", "random", "hierarchical")
_SAMPLED_ROWS_PER_PART = 3


def partition(
    points: Singles,
    kind: str,
    n_parts: int,
    sample_size: int | None,
    rng: np.random.Generator,
    n_threads: int,
) -> Ints:
    """Each row's part, with none empty. Past `sample_size`, rows join the parts of a sample."""
    if kind == "random":
        return compact(rng.integers(n_parts, size=len(points)))
    rows = pool_rows(len(points), _SAMPLED_ROWS_PER_PART * n_parts, sample_size, rng)
    sample = points[rows] if len(rows) < len(points) else points
    if kind == "kmeans":
        anchors, labels = kmeans(sample, n_parts, rng, n_threads)
        anchor_labels = np.arange(len(anchors))
    else:
        anchors = sample
        anchor_labels = labels = single_linkage(sample, n_parts)
    if len(sample) == len(points):
        return labels
    return compact(anchor_labels[closest(points, anchors, n_threads)])

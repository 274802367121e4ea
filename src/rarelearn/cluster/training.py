"""A table on a cluster, ready to boost: the rows that train, and how their columns are made."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.boosting.defaults import Census
from rarelearn.cluster.dealing import Dealing
from rarelearn.cluster.partitions import BinnedPartition, Reader, Recipe, Reserved, reserved_rows
from rarelearn.cluster.rows import ClusterRows
from rarelearn.cluster.table import ClusterTable
from rarelearn.features.derivation import Derivation
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.errors import require
from rarelearn.task import Dataset, Task
from rarelearn.trees.binning import Features, fit_features


class ClusterTraining:
    """`data` is the excerpt as the reader reads it, and `past` has each partition's history."""

    def __init__(
        self,
        table: ClusterTable,
        dealing: Dealing,
        reader: Reader,
        data: Dataset,
        derivations: Sequence[Derivation] = (),
        past: Sequence[Any] = (),
    ) -> None:
        self.reader, self._table, self._dealing = reader, table, dealing
        underived = [Derivation(np.arange(data.X.shape[1]))] * len(reader.classes)
        self._derivations = derivations or underived
        self._past = past or [None] * len(table.partitions)
        dealt = table.deal(dealing)
        rows = np.flatnonzero(dealt.trains)
        weight = table.scales if dealt.weight is None else table.scales * dealt.weight
        self._counts = table.counts[rows]
        self._folds = dealt.folds[rows]
        self.held = dealt.held[rows]
        self._mean_weight = weight[rows].sum() / self._counts.sum()
        self._data = replace(data, weight=weight / self._mean_weight).take(rows)
        self._is_fitted = np.isin(table.places[rows], reader.fitted_places, kind="sort")
        self._sizes = np.bincount(data.y, table.counts)

    def against_rest(self, number: int, label: int) -> tuple[Task, bool, Census]:
        """As Dataset's, for the task of this number, with the sides weighed on the whole table."""
        is_rare = bool(2 * self._sizes[label] <= self._sizes.sum())
        task = self._data.task((self._data.y == label) == is_rare)
        task = self._derivations[number].applied(task, self._is_fitted)
        n_rows, n_rare = round(self._counts.sum()), round(self._counts[task.y].sum())
        return task, is_rare, Census(n_rows, n_rare, task.log_odds())

    def bin(
        self, number: int, task: Task, max_bins: int, holds_out: bool
    ) -> tuple[Features, ClusterRows]:
        folds = self._folds * ~self.held if holds_out else self._folds
        features = fit_features(task, max_bins, folds, singles_out=True)
        rare_side: Bools = np.bincount(self._data.y, task.y, len(self._sizes)) > 0
        recipe = Recipe(
            self._dealing,
            self.reader,
            self._derivations[number],
            rare_side,
            features.binning,
            holds_out,
            self._mean_weight,
        )
        client = self._table.client
        binned = self._table.each(partial(BinnedPartition, recipe=recipe), self._past)
        return features, ClusterRows(client, client.compute(binned))

    def reserved(self, wrongness: Callable[[Matrix, Ints], Floats], limit: int) -> Reserved:
        """The rows kept from training, thinned."""
        known: dict[str, Any] = {"dealing": self._dealing, "reader": self.reader}
        step = partial(
            reserved_rows, **known, wrongness=wrongness, limit=self._table.share_of(limit)
        )
        parts = [part for part in self._table.gather(self._table.each(step, self._past)) if part]
        require(parts, "The table is too small to calibrate on Dask. Call .compute() on it.")
        return Reserved._make(map(np.concatenate, zip(*parts, strict=True)))

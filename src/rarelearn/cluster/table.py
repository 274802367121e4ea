"""A Dask DataFrame as the client sees it: an excerpt of its rows, and handles on the rest."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.boosting.schedule import Census
from rarelearn.cluster.partitions import (
    LABEL,
    WEIGHT,
    BinnedPartition,
    Dealing,
    Recipe,
    excerpt,
    features_of,
    reserved_rows,
)
from rarelearn.cluster.rows import ClusterRows
from rarelearn.runtime.arrays import Floats, Ints, Matrix
from rarelearn.runtime.errors import InputError, import_extra, require
from rarelearn.tables.containers import column_positions
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.labels import encode_labels
from rarelearn.task import Dataset, Task
from rarelearn.trees.binning import Features, fit_features

# Per class and over all partitions. Categories need more rows than bin edges do.
_EXCERPT_ROWS, _EXCERPT_CELLS_WITH_TEXT, _LEAST_PER_PARTITION = 10_000, 3_000_000, 200


class ClusterTable:
    """Reads every partition once, for the excerpt that the schema and the bins are fitted on."""

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, categorical: Any, ignore: Any, dealing: Dealing
    ) -> None:
        self._client, self._dealing = _current_client(), dealing
        frame = _with_column(_with_column(X, LABEL, y, "y"), WEIGHT, sample_weight, "sample_weight")
        self._partitions = frame.to_delayed()
        dtypes = features_of(frame).dtypes
        declared = column_positions(categorical, list(map(str, dtypes.index)), "categorical")
        declared |= {at for at, dtype in enumerate(dtypes) if dtype.name == "category"}
        has_text = declared or any(dtype.kind not in "biufM" for dtype in dtypes)
        n_rows = max(_EXCERPT_ROWS, _EXCERPT_CELLS_WITH_TEXT // len(dtypes) if has_text else 0)
        step = partial(excerpt, dealing=dealing, per_class=self._share_of(n_rows))
        parts = [
            part for part in self._client.gather(self._on_each(step)) if part and len(part.frame)
        ]
        require(parts, "The Dask DataFrame has no rows with weight; at least one is required.")

        rows = import_extra("pandas", "dask", "Dask").concat([part.frame for part in parts])
        self.features = features_of(rows)
        ignored = column_positions(ignore, list(map(str, dtypes.index)), "ignore")
        schema, matrix = fit_schema(self.features, sorted(declared), 1, ignored)
        used = [at for at in range(len(dtypes)) if at not in ignored]
        self.schema, matrix = schema.using(used), matrix[:, used]
        self.classes, codes = encode_labels(rows[LABEL], len(rows))
        self._counts, weight, self._folds, self._held = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("counts", "weight", "folds", "held")
        )
        self._mean_weight = weight.sum() / self._counts.sum()
        self.sizes = np.bincount(codes, self._counts).round().astype(np.int64)
        self.excerpt = Dataset(
            matrix, codes, self.schema.n_categories, weight / self._mean_weight, seed=dealing.seed
        )

    def against_rest(self, label: int) -> tuple[Task, bool, Census]:
        """As Dataset's, but with the sides weighed on the whole table."""
        is_rare = bool(2 * self.sizes[label] <= self.sizes.sum())
        task = self.excerpt.task((self.excerpt.y == label) == is_rare)
        n_rare = round(self._counts[task.y].sum())
        return task, is_rare, Census(int(self.sizes.sum()), n_rare, task.log_odds())

    def bin(self, task: Task, max_bins: int, holds_out: bool) -> tuple[Features, ClusterRows]:
        features = fit_features(
            task,
            max_bins,
            self._folds * ~self._held if holds_out else self._folds,
            singles_out=True,
        )
        rare_side = np.bincount(self.excerpt.y, task.y) > 0
        recipe = Recipe(
            self._dealing,
            self.schema,
            self.classes,
            rare_side,
            features.binning,
            holds_out,
            self._mean_weight,
        )
        return features, ClusterRows(
            self._client, self._on_each(partial(BinnedPartition, recipe=recipe))
        )

    def reserved(
        self, wrongness: Callable[[Matrix, Ints], Floats], limit: int
    ) -> tuple[Dataset, Floats]:
        """The rows kept from training, thinned; and how many rows each stands for."""
        known: dict[str, Any] = {
            "dealing": self._dealing,
            "schema": self.schema,
            "classes": self.classes,
        }
        step = partial(reserved_rows, **known, wrongness=wrongness, limit=self._share_of(limit))
        parts = [part for part in self._client.gather(self._on_each(step)) if part]
        require(parts, "The table is too small to calibrate on Dask. Call .compute() on it.")
        X, y, weight, counts = map(np.concatenate, zip(*parts, strict=True))
        return replace(self.excerpt, X=X, y=y, weight=weight), counts

    def _share_of(self, n_rows: int) -> int:
        return max(_LEAST_PER_PARTITION, n_rows // len(self._partitions))

    def _on_each(self, step: Callable[[Any, int], Any]) -> list[Any]:
        task = import_extra("dask", "dask", "Dask").delayed(step, pure=False)
        return self._client.compute([task(part, at) for at, part in enumerate(self._partitions)])


def map_rows(function: Callable[[Any], Any], X: Any, empty: np.ndarray) -> Any:
    """A lazy Dask array of `function` over the partitions. `empty` is its result for no rows."""
    dask, array = import_extra("dask", "dask", "Dask"), import_extra("dask.array", "dask", "Dask")
    shipped = dask.delayed(partial(_unless_empty, function, empty), pure=False)
    shape = (np.nan, *empty.shape[1:])
    blocks = [array.from_delayed(shipped(part), shape, meta=empty) for part in X.to_delayed()]
    return array.concatenate(blocks)


def _unless_empty(function: Callable[[Any], Any], empty: np.ndarray, frame: Any) -> Any:
    return function(frame) if len(frame) else empty


def _current_client() -> Any:
    distributed = import_extra("distributed", "dask", "Training on Dask")
    try:
        return distributed.get_client()
    except ValueError as error:
        raise InputError(
            "Training on Dask needs a client. Start one: distributed.Client()."
        ) from error


def _with_column(X: Any, column: str, values: Any, parameter: str) -> Any:
    if values is None and parameter != "y":
        return X
    if isinstance(values, str) and values in X.columns:
        return X.rename(columns={values: column})
    is_series = hasattr(values, "npartitions") and values.ndim == 1
    require(
        is_series and values.npartitions == X.npartitions,
        f"With a Dask DataFrame, {parameter} must be the name of one of its columns, or a Dask "
        "Series that is partitioned like it.",
    )
    return X.map_partitions(_attach, values, column, align_dataframes=False)


def _attach(frame: Any, values: Any, column: str) -> Any:
    """By position, as scikit-learn pairs them; an index with repeats could not be aligned."""
    require(
        len(frame) == len(values), "A partition of X and its labels or weights differ in length."
    )
    return frame.assign(**{column: values.array})

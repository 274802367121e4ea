"""A Dask DataFrame as the client sees it: an excerpt of its rows, and handles on the rest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarelearn.boosting.schedule import HELD_SHARE
from rarelearn.cluster.dealing import (
    GROUPS,
    LABEL,
    TIME,
    WEIGHT,
    Clock,
    Dealing,
    Dealt,
    features_of,
    weights_of,
)
from rarelearn.cluster.partitions import excerpt
from rarelearn.planning.roles import Roles
from rarelearn.planning.training import Training, read_training
from rarelearn.runtime.errors import InputError, import_extra, require
from rarelearn.tables.containers import column_positions
from rarelearn.tables.inference import fit_schema
from rarelearn.task import Dataset

# Per class and over all partitions. Bin edges need few rows. Categories and the Plan need more.
_FEW_ROWS, _AMPLE_CELLS, _MOST_PLANNED_ROWS, _LEAST_PER_PARTITION = 10_000, 3_000_000, 250_000, 200


class ClusterTable:
    """Reads every partition once, for the excerpt that all but the trees is fitted on."""

    def __init__(
        self, X: Any, y: Any, roles: Roles, categorical: Any, seed: int, is_planned: bool
    ) -> None:
        self.client, self.seed, self._roles = _current_client(), seed, roles
        frame = _with_column(
            _with_column(X, LABEL, y, "y"), WEIGHT, roles.sample_weight, "sample_weight"
        )
        for column, role in ((GROUPS, "groups"), (TIME, "time")):
            if role not in roles.named:
                frame = _with_column(frame, column, getattr(roles, role), role)
        self.partitions, dtypes = frame.to_delayed(), features_of(frame).dtypes
        self._declared = column_positions(categorical, list(map(str, dtypes.index)), "categorical")
        self._declared |= {at for at, dtype in enumerate(dtypes) if dtype.name == "category"}
        n_rows = _AMPLE_CELLS // len(dtypes)
        if is_planned:
            n_rows = min(n_rows, _MOST_PLANNED_ROWS)
        elif not self._declared and all(dtype.kind in "biufM" for dtype in dtypes):
            n_rows = _FEW_ROWS
        step = partial(excerpt, seed=seed, per_class=self.share_of(max(_FEW_ROWS, n_rows)))
        parts = [part for part in self.gather(self.each(step)) if part and len(part.frame)]
        require(parts, "The Dask DataFrame has no rows with weight; at least one is required.")
        self.rows = import_extra("pandas", "dask", "Dask").concat([part.frame for part in parts])
        self.features = features_of(self.rows)
        self.places, self.counts, self.scales = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("places", "counts", "scales")
        )

    def read(self, ignore: Any, entities: Any, n_threads: int) -> Training:
        """The excerpt, weighted to stand for the table."""
        weight = self.scales if (given := weights_of(self.rows)) is None else self.scales * given
        groups = self.rows.get(GROUPS, self._roles.groups)
        time = self.rows.get(TIME, self._roles.time)
        training = read_training(
            self.features,
            self.rows[LABEL],
            Roles(weight, groups, time),
            sorted(self._declared),
            ignore,
            n_threads,
            entities,
        )
        sizes = np.bincount(training.data.y, self.counts).round().astype(np.int64)
        return replace(training, data=replace(training.data, seed=self.seed), sizes=sizes)

    def dealing(
        self,
        training: Training,
        data: Dataset,
        time_name: str,
        tied: Sequence[int],
        reserved_share: float = 0,
    ) -> Dealing:
        """That follows the splitter of `data`, with the columns that were found for it, if any."""
        labels, names, splitter = self.features.columns, training.schema.names, data.splitter
        tied = [names.index(training.named["groups"])] if "groups" in training.named else tied
        dealing = Dealing(
            self.seed,
            (GROUPS,) if GROUPS in self.rows else tuple(labels[list(tied)]),
            None,
            reserved_share,
        )
        if splitter.time is None:
            return dealing
        if TIME in self.rows:
            label, column = TIME, fit_schema(self.rows[[TIME]])[0].columns[0]
        else:
            label = labels[names.index(time_name)]
            column = training.schema.columns[names.index(time_name)]
        trained = 1 - reserved_share
        held_from, latest = splitter.rare_times(data.y, np.array([1 - HELD_SHARE, 1]) * trained)
        clock = Clock(label, column, splitter.gap, splitter.half_life, held_from, latest=latest)
        return replace(
            dealing, clock=replace(clock, reserved_from=latest) if reserved_share else clock
        )

    def deal(self, dealing: Dealing) -> Dealt:
        return dealing.deal(self.rows, self.places)

    def share_of(self, n_rows: int) -> int:
        return max(_LEAST_PER_PARTITION, n_rows // len(self.partitions))

    def each(self, step: Callable[..., Any], *aligned: Sequence[Any]) -> list[Any]:
        return on_each(step, self.partitions, range(len(self.partitions)), *aligned)

    def gather(self, delayed: list[Any]) -> list[Any]:
        return self.client.gather(self.client.compute(delayed))


def on_each(step: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """Lazily. The step travels as one task, however much it carries and however often it runs."""
    delayed = import_extra("dask", "dask", "Dask").delayed
    shipped = delayed(_Opaque(step), pure=False, traverse=False)
    call = delayed(_Opaque.call, pure=False)
    return [call(shipped, *arguments) for arguments in zip(*columns, strict=True)]


class _Opaque:
    """Dask neither calls it nor searches it for keys of its own."""

    def __init__(self, step: Callable[..., Any]) -> None:
        self.step = step

    def call(self, *arguments: Any) -> Any:
        return self.step(*arguments)


def map_rows(function: Callable[..., Any], empty: np.ndarray, *columns: Sequence[Any]) -> Any:
    """A lazy Dask array of `function` over the partitions. `empty` is its result for no rows."""
    array, shape = import_extra("dask.array", "dask", "Dask"), (np.nan, *empty.shape[1:])
    blocks = on_each(partial(_unless_empty, function, empty), *columns)
    return array.concatenate([array.from_delayed(block, shape, meta=empty) for block in blocks])


def _unless_empty(function: Callable[..., Any], empty: np.ndarray, frame: Any, *more: Any) -> Any:
    return function(frame, *more) if len(frame) else empty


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

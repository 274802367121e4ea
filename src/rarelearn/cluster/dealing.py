"""Each row's role on a cluster. It follows from the row and its place, so any machine can tell."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.boosting.schedule import HELD_SHARE
from rarelearn.features.history.keys import mixed, shares
from rarelearn.planning.roles import encode_amounts
from rarelearn.runtime.arrays import Bools, Bytes, Floats, Ints
from rarelearn.runtime.errors import import_extra
from rarelearn.tables.containers import Table
from rarelearn.tables.schema import ColumnSchema
from rarelearn.task import recency_weights
from rarelearn.trees.categories import N_FOLDS
from rarelearn.validation.splitter import GROUP_TURNS

# The columns that carry what the user gave for each row, beside the features.
LABEL, WEIGHT, GROUPS, TIME = ROLE_COLUMNS = tuple(
    f"__rarelearn_{role}" for role in ("label", "weight", "groups", "time")
)
# A row's place is its partition's number, then its own in this many bits.
ROW_BITS = 40


def places_of(frame: Any, number: int) -> Ints:
    return (number << ROW_BITS) + np.arange(len(frame))


def features_of(frame: Any) -> Any:
    return frame.drop(columns=list(ROLE_COLUMNS), errors="ignore")


def weights_of(frame: Any) -> Floats | None:
    return encode_amounts(frame[WEIGHT], len(frame), "sample_weight") if WEIGHT in frame else None


@dataclass(frozen=True)
class Dealt:
    weight: Floats | None
    folds: Bytes
    # Of the rows that train, those that are held out tell the booster when to stop.
    trains: Bools
    held: Bools
    # Kept from all training, to calibrate and report on.
    reserved: Bools
    # Equal for related rows.
    units: Ints
    times: Floats | None


@dataclass(frozen=True)
class Clock:
    # The frame's label for the column, and how it is read.
    label: Any
    column: ColumnSchema
    gap: float
    half_life: float
    held_from: float = np.inf
    reserved_from: float = np.inf
    latest: float = np.inf

    def read(self, frame: Any) -> Floats:
        table = Table(frame[[self.label]])
        return self.column.encode(table.cells(0), table.source)


@dataclass(frozen=True)
class Dealing:
    """As `Splitter` would: groups stay whole, and with a time the latest rows are tested."""

    seed: int
    # The frame's labels for the columns that related rows share.
    tied: tuple[Any, ...] = ()
    clock: Clock | None = None
    reserved_share: float = 0.0

    def deal(self, frame: Any, places: Ints) -> Dealt:
        units, weight = self._units(frame, places), weights_of(frame)
        for_folds, for_held, for_reserved = (
            shares(mixed(units, np.full(len(units), 3 * self.seed + purpose)))
            for purpose in range(3)
        )
        folds = (1 + N_FOLDS * for_folds).astype(np.uint8)
        counted = np.ones(len(frame), dtype=bool) if weight is None else weight > 0
        if self.clock is None:
            reserved, held = for_reserved < self.reserved_share, for_held < HELD_SHARE
            return Dealt(weight, folds, counted & ~reserved, held, counted & reserved, units, None)
        clock, times = self.clock, self.clock.read(frame)
        trains, reserved = counted, counted & (times >= clock.reserved_from)
        if self.reserved_share:
            trains = counted & (times < clock.reserved_from - clock.gap)
        if self.reserved_share and self.tied:
            has_turn = for_reserved < 1 / GROUP_TURNS
            trains, reserved = trains & ~has_turn, reserved & has_turn
        if clock.half_life:
            recency = np.where(trains, recency_weights(times, clock.latest, clock.half_life), 1)
            weight = recency if weight is None else weight * recency
        return Dealt(weight, folds, trains, times >= clock.held_from, reserved, units, times)

    def _units(self, frame: Any, places: Ints) -> Ints:
        if not self.tied:
            return places
        columns = frame[list(self.tied)]
        # Partitions may store one value as 7 or 7.0, or with categories of their own.
        types = {name: float if one.kind in "biuf" else str for name, one in columns.dtypes.items()}
        hashed = import_extra("pandas", "dask", "Dask").util.hash_pandas_object
        keys = hashed(columns.astype(types), index=False).to_numpy().view(np.int64)
        return np.where(columns.isna().all(axis=1), places, keys)

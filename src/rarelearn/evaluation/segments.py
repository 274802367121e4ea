"""Reading `by=`: each row's period or segment."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarelearn.explaining.wording import shown
from rarelearn.features.calendar import DAY_SECONDS, FIRST_WEEKDAY
from rarelearn.runtime.arrays import Floats, Ints
from rarelearn.runtime.errors import require
from rarelearn.tables.containers import Source, Table, as_column
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.schema import ColumnSchema

# By name: NumPy's unit for it, and about how many days it has.
PERIODS = {
    "hour": ("h", 1 / 24),
    "day": ("D", 1),
    "week": ("D", 7),
    "month": ("M", 30),
    "year": ("Y", 365),
}
_MOST_PERIODS, _MOST_SEGMENTS, _N_RANGES = 400, 30, 5


@dataclass(frozen=True)
class Segments:
    name: str
    codes: Ints
    labels: list[str]
    is_ordered: bool

    @staticmethod
    def of_period(period: str, seconds: Floats | None) -> "Segments":
        require(
            seconds is not None,
            f"by={period!r} needs a model with a column of dates. Name a column to split by.",
        )
        seconds = np.asarray(seconds)
        if period == "week":  # From Monday.
            seconds = seconds - (seconds // DAY_SECONDS + FIRST_WEEKDAY) % 7 * DAY_SECONDS
        moments = np.floor(seconds).astype("M8[s]").astype(f"M8[{PERIODS[period][0]}]")
        starts, codes = np.unique(moments, return_inverse=True)
        require(
            len(starts) <= _MOST_PERIODS,
            f"The rows span {len(starts):,} {period}s, past the limit of {_MOST_PERIODS}. Use a "
            "longer period.",
        )
        labels = [
            "missing" if np.isnat(start) else str(start).replace("T", " ") for start in starts
        ]
        return Segments(period, codes, labels, True)

    @staticmethod
    def of_values(name: str, cells: Any, n_rows: int, source: Source | None = None) -> "Segments":
        """Dates by the shortest period that gives few, and many numbers by their fifths."""
        column = as_column(cells, n_rows, "by")
        frame = (
            column[:, None]
            if isinstance(column, np.ndarray)
            else column.alias(name).to_frame().to_native()
        )
        schema, matrix = fit_schema(Table(frame, source))
        read, values = schema.columns[0], matrix[:, 0]
        if read.kind == "date":
            days = np.ptp(values[~np.isnan(values)]) / DAY_SECONDS
            fitting = (
                one
                for one, (_, length) in PERIODS.items()
                if days / length < _MOST_SEGMENTS and length >= 1
            )
            return Segments.of_period(next(fitting, "year"), values)
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(distinct) <= _MOST_SEGMENTS:
            labels = [_label(value, read) for value in distinct]
            return Segments(name, codes, labels, False)
        if read.kind != "category":
            edges = np.unique(
                np.nanquantile(values, np.arange(_N_RANGES) / _N_RANGES, method="nearest")
            )
            codes = np.where(
                np.isnan(values), len(edges), np.searchsorted(edges, values, "right") - 1
            )
            return Segments(
                name, codes, [*(f"from {shown(edge, read)}" for edge in edges), "missing"], False
            )
        order = np.argsort(-counts, kind="stable")
        labels = [
            *(_label(value, read) for value in distinct[order[:_MOST_SEGMENTS]]),
            "(the others)",
        ]
        return Segments(name, np.argsort(order).clip(max=_MOST_SEGMENTS)[codes], labels, False)


def _label(value: float, column: ColumnSchema) -> str:
    is_named = column.kind == "category" and not np.isnan(value)
    return column.categories[int(value)] if is_named else shown(value, column, 12)

"""An ensemble of small trees as rules, in the user's units."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from rarelearn.explaining.wording import listed, quoted, shown
from rarelearn.tables.schema import ColumnSchema
from rarelearn.trees.ensemble import TreeEnsemble

_MOST_LISTED = 8


class Rules(tuple[str, ...]):
    """Prints one rule a line."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "\n".join(self)


def describe_rules(
    ensemble: TreeEnsemble, columns: Sequence[ColumnSchema], label: str
) -> list[str]:
    """A start, and what each rule adds to the log-odds of `label`. Equal rules are joined."""
    start, points = ensemble.start, Counter[str]()
    for tree, leaves in enumerate(ensemble.trees.leaves.astype(np.float64)):
        levels, least = list(_conditions(ensemble, tree, columns)), leaves.min()
        start += least
        for leaf in np.flatnonzero(leaves > least).tolist():
            met = [sides[leaf >> level & 1] for level, sides in enumerate(levels)]
            if None not in met:
                points[" and ".join(dict.fromkeys(filter(None, met)))] += leaves[leaf] - least
    start += points.pop("", 0)
    rules = (f"If {rule}, add {ensemble.scale * size:.2f}." for rule, size in points.most_common())
    return [
        f"The log-odds of {label} start at {ensemble.scale * start:.2f}. A gap counts as low.",
        *rules,
    ]


def _conditions(
    ensemble: TreeEnsemble, tree: int, columns: Sequence[ColumnSchema]
) -> Iterator[tuple[str | None, str | None]]:
    """For each level, outside and inside. "" always holds, and None never does."""
    binning, trees = ensemble.binning, ensemble.trees
    for feature, low, high in zip(
        trees.features[tree], trees.low[tree], trees.high[tree], strict=True
    ):
        column = columns[binning.columns[feature]]
        bins = binning.category_bins[0, binning.starts[feature] : binning.starts[feature + 1]]
        if len(bins):
            is_inside = (bins >= low) & (bins <= high)
            yield _among(column, ~is_inside), _among(column, is_inside)
        elif low > 1:  # The upper of two values.
            yield _cut(column, binning.edges[feature, 0], True)[::-1]
        elif high == 0:
            yield f"{column.name} is not missing", f"{column.name} is missing"
        else:
            yield _cut(column, binning.edges[feature, high - 1], low == 0)


def _cut(column: ColumnSchema, edge: float, are_gaps_low: bool) -> tuple[str | None, str | None]:
    """Above the edge, and up to it."""
    if np.isinf(edge):
        return (
            (None, "")
            if are_gaps_low
            else (f"{column.name} is missing", f"{column.name} is not missing")
        )
    name, value = column.name, shown(edge, column, 6)
    above, below = (
        (f"{name} is true", f"{name} is false")
        if column.kind == "boolean"
        else (f"{name} > {value}", f"{name} <= {value}")
    )
    if are_gaps_low:
        return above, below
    return f"{above} (or is missing)", f"{below} (and not missing)"


def _among(column: ColumnSchema, is_met: np.ndarray) -> str | None:
    """Slot 0 is for gaps and new values, so the list is of the side that lacks it."""
    if is_met.all() or not is_met.any():
        return "" if is_met.all() else None
    codes = np.flatnonzero(is_met[1:] != is_met[0]).tolist()
    names = [quoted(column.categories[code]) for code in codes[:_MOST_LISTED] if column.categories]
    if n_more := len(codes) - len(names):
        names.append(f"one of {n_more:,} {'other ' if names else ''}values")
    return f"{column.name} is {'not ' if is_met[0] else ''}{listed(names, 'or')}"

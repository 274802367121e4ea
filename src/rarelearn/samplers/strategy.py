"""`sampling_strategy`, with the meanings that it has in imbalanced-learn's over-samplers."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array, Ints
from rarelearn.runtime.errors import check_choice, check_integer, check_number, require
from rarelearn.tables.labels import class_position

_NAMED = ("auto", "not majority", "all", "minority", "not minority")


def wanted_counts(strategy: Any, classes: Array, counts: Ints) -> Ints:
    """Each class's size after resampling."""
    wanted = counts.copy()
    if isinstance(strategy, Mapping):
        for label, count in strategy.items():
            at = class_position(classes, label, "sampling_strategy")
            check_integer(f"sampling_strategy[{label!r}]", count, int(counts[at]))
            wanted[at] = count
    elif isinstance(strategy, Real):
        require(len(classes) == 2, "A ratio as sampling_strategy needs two classes; use a dict.")
        check_number("sampling_strategy", strategy, counts.min() / counts.max(), 1)
        wanted[counts.argmin()] = max(counts.min(), int(counts.max() * float(strategy)))
    else:
        check_choice("sampling_strategy", strategy, _NAMED)
        is_minority = np.arange(len(counts)) == counts.argmin()
        raised = {"minority": is_minority, "not minority": ~is_minority}.get(strategy, slice(None))
        wanted[raised] = counts.max()
    return wanted

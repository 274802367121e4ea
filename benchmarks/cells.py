"""A cell of the speed matrix, and how the matrix is printed."""

from typing import NamedTuple

import numpy as np

from benchmarks.measure import print_table

# A peer is stopped once it has taken this many times our time.
CAP = 3.0
# Nobody feels fewer seconds than this, so such a cell does not count.
FELT = 0.3


class Cell(NamedTuple):
    # Seconds through each container.
    ours: list[float]
    # NaN if the peer raised, or was not run.
    theirs: float

    @property
    def ratio(self) -> float:
        """Times faster, by the slowest container. NaN if it does not count."""
        slowest = max(self.ours)
        return float(np.minimum(self.theirs / slowest, CAP)) if slowest > FELT else np.nan

    def __str__(self) -> str:
        return "·" if max(self.ours) <= FELT else f"{self.ratio:.2g}".replace("nan", "–")


def print_matrix(cells: dict[str, dict[str, Cell]]) -> None:
    print_table(
        f"Times faster, capped at {CAP:g}", [{"": name} | row for name, row in cells.items()]
    )
    ratios = np.array([cell.ratio for row in cells.values() for cell in row.values()])
    ratios = ratios[~np.isnan(ratios)]
    summary = {"cells": len(ratios), "median": np.median(ratios), "slower": np.sum(ratios < 1)}
    print_table("Summary", [summary | {"twice as slow": np.sum(ratios <= 0.5)}])

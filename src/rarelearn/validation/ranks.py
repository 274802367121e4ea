"""Methods across tables: mean ranks, Friedman's test and Nemenyi's post-hoc test (Demšar 2006)."""

import math
from dataclasses import dataclass

import numpy as np

from rarelearn.runtime.arrays import Floats, Ints

_LEVEL = 0.05


@dataclass(frozen=True)
class Ranks:
    """Best first."""

    names: list[str]
    means: Floats
    # Tables on which a method is best, alone or tied.
    wins: Ints
    n_tables: int
    # NaN with fewer than three methods, or when every table is a tie.
    friedman_p: float

    @property
    def critical_difference(self) -> float:
        from scipy.stats import studentized_range

        return float(studentized_range.ppf(1 - _LEVEL, len(self.names), np.inf)) * self._error

    def nemenyi_p(self) -> Floats:
        """For each pair of methods."""
        from scipy.stats import studentized_range

        gaps = np.abs(self.means - self.means[:, None]) / self._error
        return studentized_range.sf(gaps, len(self.names), np.inf)

    def tied_groups(self) -> list[tuple[int, int]]:
        """The first and last of each longest run of methods within the critical difference."""
        lasts = np.searchsorted(self.means, self.means + self.critical_difference, "right") - 1
        is_new = np.diff(lasts, prepend=-1) > 0
        return [
            (first, int(last)) for first, last in enumerate(lasts) if is_new[first] and last > first
        ]

    @property
    def _error(self) -> float:
        return math.sqrt(len(self.names) * (len(self.names) + 1) / (12 * self.n_tables))


def rank_methods(names: list[str], scores: Floats) -> Ranks:
    """`scores` is tables by methods, higher being better. One with a NaN is left out."""
    from scipy.stats import friedmanchisquare, rankdata

    is_whole = ~np.isnan(scores).any(axis=0)
    names = [names[at] for at in np.flatnonzero(is_whole)]
    ranks = rankdata(-scores[:, is_whole], axis=1)
    testable = len(names) > 2 and np.ptp(ranks) > 0
    p_value = float(friedmanchisquare(*ranks.T).pvalue) if testable else math.nan
    wins = (ranks == ranks.min(axis=1, keepdims=True, initial=np.inf)).sum(axis=0)
    order = np.argsort(ranks.mean(axis=0), kind="stable")
    return Ranks(
        [names[at] for at in order], ranks.mean(axis=0)[order], wins[order], len(scores), p_value
    )

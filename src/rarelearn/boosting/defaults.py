"""RareBoost's tuned sizes and rates, as set on the suites `large`, `race` and `small`."""

import math
from dataclasses import dataclass

from rarelearn.boosting.importance import MOST_ROWS_PER_DRAWN
from rarelearn.task import Task

# The most that a leaf may add to the log-odds, before the learning rate, is one over this.
DAMPING = 0.3
# With fewer rare rows, the best of all cuts mostly fits noise, so cuts are random and bins coarse.
_FEW_RARE, _COARSE_BINS, _FINE_BINS = 500, 31, 127
# The rates of this many categories are noisy themselves, which doubles the rare rows needed.
_MANY_CATEGORIES = 50
_FEWEST_DRAWN, _DRAWN_PER_ROOT_OF_RARE = 6000.0, 150
# Rescoring this many rows costs what growing on one does, so a long table affords twice the sample.
_RESCORED_PER_DRAWN = 50
_FEWEST_TREES, _MOST_TREES, _ROWS_PER_TREE, _MOST_TREES_BY_COLUMNS = 100, 600, 4, 300_000
_SHALLOWEST, _DEEPEST, _ROWS_PER_LEAF = 3, 7, 16
# The learning rate of 100 trees at the usual pace; and how it falls with more trees.
_USUAL_RATE, _RATE_WITH_FEW_RARE, _HIGHEST_RATE, _FALL_WITH_TREES = 0.5, 0.35, 0.8, 0.45
# The pace is usual if the rare rows start this far below even log-odds, or are this many.
_USUAL_CLIMB, _AMPLE_RARE = 3.6, 50_000
_SLOWEST_PACE, _FASTEST_PACE, _RISE_WITH_CLIMB = 0.165, 1.5, 1.5


@dataclass(frozen=True)
class Census:
    """What the defaults need to know of the rows, which may be on other machines."""

    n_rows: int
    n_rare: int
    # Log-odds of the rare class, by weight.
    start: float
    # The most in any one column.
    n_categories: int = 0

    @staticmethod
    def of(task: Task) -> "Census":
        return Census(len(task.y), task.n_rare, task.log_odds(), int(task.n_categories.max()))

    @property
    def sample_size(self) -> float:
        for_rare = _DRAWN_PER_ROOT_OF_RARE * math.sqrt(self.n_rare)
        affordable = min(2 * for_rare, self.n_rows / _RESCORED_PER_DRAWN)
        return max(_FEWEST_DRAWN, for_rare, affordable, self.n_rows / MOST_ROWS_PER_DRAWN)

    @property
    def l2(self) -> float:
        """About the hessian of a hundred average rows."""
        return max(1.0, 100 * self.n_rare / self.n_rows)

    @property
    def has_few_rare(self) -> bool:
        return self.n_rare < _FEW_RARE * (2 if self.n_categories > _MANY_CATEGORIES else 1)

    @property
    def depth(self) -> int:
        return min(_DEEPEST, max(_SHALLOWEST, (self.n_rows // _ROWS_PER_LEAF).bit_length() - 1))

    @property
    def n_bins(self) -> int:
        return _COARSE_BINS if self.has_few_rare else _FINE_BINS

    def n_estimators(self, n_columns: int) -> int:
        """Short tables run out of things to learn, and wide ones of time."""
        affordable = min(self.n_rows // _ROWS_PER_TREE, _MOST_TREES_BY_COLUMNS // n_columns)
        return max(_FEWEST_TREES, min(_MOST_TREES, affordable))

    def learning_rate(self, n_estimators: int) -> float:
        """Higher with fewer trees, with further to climb, and with more evidence."""
        climb = math.log(max(1, self.n_rows / self.n_rare - 1)) / _USUAL_CLIMB
        for_climb = min(_FASTEST_PACE, climb**_RISE_WITH_CLIMB)
        for_evidence = min(1.0, math.sqrt(self.n_rare / _AMPLE_RARE))
        rate = _RATE_WITH_FEW_RARE if self.has_few_rare else _USUAL_RATE
        rate *= max(_SLOWEST_PACE, for_climb, for_evidence)
        return min(_HIGHEST_RATE, rate * (100 / n_estimators) ** _FALL_WITH_TREES)

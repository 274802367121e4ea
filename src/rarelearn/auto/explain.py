"""What each column adds to a row's score: the change when a typical value takes its place."""

from collections.abc import Callable

import numpy as np

from rarelearn.geometry.sampling import at_most
from rarelearn.runtime.arrays import Bools, Floats, Ints, Matrix
from rarelearn.runtime.threads import checkpoint

# From encoded rows to the positive class's log-odds.
LogOdds = Callable[[Matrix], Floats]

N_TYPICAL = 5
_SAMPLE_ROWS = 2000
_BATCH_CELLS = 1 << 22


def typical_values(X: Matrix, rows: Ints, counts: Floats, rng: np.random.Generator) -> Floats:
    """Each column's 10th, 30th, … 90th percentile; a frequent category or a gap takes its share."""
    sample = np.sort(X[rng.choice(rows, _SAMPLE_ROWS, p=counts / counts.sum())], axis=0)
    places = (np.arange(N_TYPICAL) + 0.5) * (_SAMPLE_ROWS / N_TYPICAL)
    return sample[places.astype(int)].astype(np.float64)


def medians(X: Matrix, exact: Ints, rng: np.random.Generator) -> Floats:
    """Of each column's values, or 0 if it has none. From a sample, but for the columns `exact`."""

    def middle(values: Matrix) -> Floats:
        ranked, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
        places = np.array([(counts - 1) // 2, counts // 2])
        return np.nan_to_num(np.take_along_axis(ranked, places, 0).mean(axis=0, dtype=np.float64))

    found = middle(X[at_most(len(X), max(_SAMPLE_ROWS, _BATCH_CELLS // 8 // X.shape[1]), rng)])
    found[exact] = middle(X[:, exact])
    return found


def contributions(log_odds: LogOdds, X: Matrix, typical: Floats) -> Floats:
    """Rows by columns: the row's log-odds, less their mean with that column made typical."""
    base, total = log_odds(X), np.zeros(X.shape)
    for values in typical:
        total += _changes(log_odds, X, base, np.broadcast_to(values, X.shape))
    return total / len(typical)


def importances(
    log_odds: LogOdds, X: Matrix, is_positive: Bools, rng: np.random.Generator
) -> Floats:
    """Each column's mean absolute change, on rows drawn evenly from both sides."""
    half = int(np.clip(4000 // X.shape[1], 8, 150))
    sides = [rng.choice(np.flatnonzero(side), half) for side in (is_positive, ~is_positive)]
    probes, others = X[np.concatenate(sides)], X[rng.integers(len(X), size=2 * half)]
    return np.abs(_changes(log_odds, probes, log_odds(probes), others)).mean(axis=0)


def _changes(log_odds: LogOdds, X: Matrix, base: Floats, replacements: Matrix) -> Floats:
    changes = np.zeros(X.shape)
    same = (X == replacements) | (np.isnan(X) & np.isnan(replacements))  # noqa: SIM300
    rows, columns = np.nonzero(~same)
    batch = max(1, _BATCH_CELLS // X.shape[1])
    for start in range(0, len(rows), batch):
        checkpoint()
        row, column = rows[start : start + batch], columns[start : start + batch]
        altered = X[row]
        altered[np.arange(len(row)), column] = replacements[row, column]
        changes[row, column] = base[row] - log_odds(altered)
    return changes

"""Methods on one table: a paired t-test that allows for overlapping folds.

Folds share training rows, so their differences vary too little. The correction is Nadeau and
Bengio's (2003).
"""

import numpy as np

from rarelearn.runtime.arrays import Floats


def p_against_best(scores: Floats, tested_per_trained: float) -> Floats:
    """`scores` is methods by folds, higher being better. NaN for the best, and for a failure.

    The test is two-sided, as the best was not named beforehand, and Holm's steps allow for the
    count of methods.
    """
    from scipy.stats import t

    p_values, n_folds = np.full(len(scores), np.nan), scores.shape[1]
    whole = np.flatnonzero(~np.isnan(scores).any(axis=1))
    if len(whole) < 2 or n_folds < 2:
        return p_values
    best = whole[scores[whole].mean(axis=1).argmax()]
    others = whole[whole != best]
    gaps = scores[best] - scores[others]
    errors = np.sqrt(gaps.var(axis=1, ddof=1) * (1 / n_folds + tested_per_trained))
    alone = 2 * t.sf(gaps.mean(axis=1) / errors.clip(1e-12), n_folds - 1)
    order = np.argsort(alone, kind="stable")
    p_values[others[order]] = np.maximum.accumulate(
        alone[order] * np.arange(len(order), 0, -1)
    ).clip(max=1)
    return p_values

import numpy as np
import pytest
from scipy.stats import t
from support import blobs

from rarelearn import compare
from rarelearn.validation.paired import p_against_best
from rarelearn.validation.splitter import Splitter


def test_the_corrected_test_by_hand():
    best = np.array([0.9, 0.8, 0.85, 0.95])
    scores = np.array([best - [0.1, 0.2, 0.1, 0.2], best, best, [np.nan, 1, 1, 1]])
    alone = 2 * t.sf(0.15 / np.sqrt(0.01 / 3 * (1 / 4 + 1 / 3)), 3)
    expected = [2 * alone, np.nan, 1, np.nan]
    assert p_against_best(scores, 1 / 3) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("repeats", [1, 4])
def test_equally_good_methods_are_seldom_told_apart(repeats):
    """Each method is the nearer class mean on one of two columns that carry the same signal."""
    claims = []
    for seed in range(1000):
        (X, y), scores = blobs(200, 40, n_columns=2, shift=1, seed=seed), []
        for train, test in (f for r in range(repeats) for f in Splitter().folds(y, 5, r)):
            middle = (X[train][y[train] == 1].mean(0) + X[train][y[train] == 0].mean(0)) / 2
            said = X[test] > middle
            scores.append(said[y[test] == 1].mean(0) - said[y[test] == 0].mean(0))
        claims.append(np.nanmin(p_against_best(np.array(scores).T, 1 / 4)) < 0.05)
    assert np.mean(claims) <= 0.07


def test_one_table_gets_spreads_and_a_test():
    X, y = blobs(600, 90, shift=1.5)
    result = compare(X, y, {"good": "linear", "twin": "linear", "poor": "pknn-hierarchical"})
    tests = result.paired_tests()
    spread = result.trials.filter(method="poor")["average_precision"].std()
    assert tests["spread"][2] == pytest.approx(spread)
    assert tests["p"][2] < 0.05 < tests["p"][1]
    assert "Against the best" in str(result)

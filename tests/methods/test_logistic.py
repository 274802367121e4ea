from numpy.testing import assert_allclose
from support import blobs, quick

from rarelearn.methods import logistic


def test_both_solvers_reach_the_same_model(monkeypatch):
    X, y = blobs(400, 80, n_columns=12, shift=1)
    by_newton = quick("linear").fit(X, y, 1.0 + y).decision_function(X)
    monkeypatch.setattr(logistic, "_MAX_NEWTON_FEATURES", 5)
    assert_allclose(quick("linear").fit(X, y, 1.0 + y).decision_function(X), by_newton, atol=0.1)

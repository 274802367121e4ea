"""scikit-learn's own checks, for every classifier and sampler."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import CLASSIFIERS, SAMPLERS, blobs, imbalanced_learn, quick

_WEIGHTS = (
    "Bins, neighbours and draws count rows, so a weight of 2 is not the same as a repeated row."
)
EXPECTED = {
    "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    "check_dtype_object": "A nested cell is refused by name, with a ValueError.",
}
EXPECTED_OF_AUTO = {
    "check_classifiers_train": "predict follows the goal's cut-off, not the largest probability."
}


@pytest.mark.parametrize("name", CLASSIFIERS + SAMPLERS)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(name):
    expected = EXPECTED | (EXPECTED_OF_AUTO if name == "auto" else {})
    results = check_estimator(quick(name), expected_failed_checks=expected, on_fail=None)
    failed = {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_grid_search_over_a_pipeline(name):
    pipeline = make_pipeline(StandardScaler(), quick(name))
    grid = {f"{pipeline.steps[-1][0]}__random_state": [0, 1]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=2, error_score="raise")
    assert search.fit(*blobs(shift=3)).best_score_ > 0.9


@pytest.mark.parametrize("name", SAMPLERS)
def test_samplers_in_an_imbalanced_learn_pipeline(name):
    X, y = blobs(600, 30, shift=1)
    make_sampling_pipeline = imbalanced_learn("pipeline").make_pipeline
    with_sampler = make_sampling_pipeline(quick(name), LogisticRegression()).fit(X, y)
    assert (
        with_sampler.predict(X)[y == 1].mean()
        > LogisticRegression().fit(X, y).predict(X)[y == 1].mean()
    )

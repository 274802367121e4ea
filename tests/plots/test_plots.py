import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc, roc_auc_score
from support import blobs, logistic_rows, quick

from rarelearn import InputError, compare, evaluate, plots


@pytest.fixture(autouse=True)
def _no_screen():
    matplotlib.use("Agg")
    yield
    pyplot.close("all")


def test_pictures_of_working_draw_every_row():
    (X, y), sampler = blobs(), quick("SMOTE")
    booster, resampled = quick("dpbcpusboost").fit(X, y), sampler.fit_resample(X, y)
    drawn = [
        (plots.plot_decision_graph(booster), 300),
        (plots.plot_synthetic(sampler, *resampled), 520),
        (plots.plot_ball_partition(booster, X), 300 + booster.overlap_.sum()),
    ]
    for name in ("pknn", "multiset", "DBSCANSMOTE"):
        drawn.append((plots.plot_clusters(quick(name).fit(X, y), X), 300))
    for ax, n_rows in drawn:
        assert sum(len(layer.get_offsets()) for layer in ax.collections) == n_rows


def test_curves_are_those_of_the_rare_class():
    X, y, _ = logistic_rows(20_000, -3)
    labels = np.where(y, "bad", "good")
    model = LogisticRegression().fit(X, labels)
    result = evaluate(model, X, labels)
    roc = plots.plot_roc(result).lines[0].get_data()
    assert auc(*roc) == pytest.approx(roc_auc_score(y, model.predict_proba(X)[:, 0]))
    recall, precision = plots.plot_precision_recall(result).lines[0].get_data()
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(result["average_precision"].value)
    said, seen = plots.plot_calibration(result).lines[-1].get_data()
    assert_allclose(said, seen, atol=0.07)
    with pytest.raises(InputError, match="with labels"):
        plots.plot_roc(model)


def test_the_diagram_names_each_method_as_plain_text():
    tables = {f"t{seed}": blobs(seed=seed, shift=1) for seed in range(3)}
    methods = {r"$\bad$": "linear", "near": "pknn", "boost": "rusboost"}
    result = compare(tables, methods=methods, cv=2)
    ax, ranks = plots.plot_critical_difference(result), result.ranks()
    ax.figure.canvas.draw()
    shown = [text.get_text().replace("\\$", "$").strip() for text in ax.texts]
    pairs = zip(ranks.names, ranks.means, strict=True)
    assert shown == [f"{name} ({mean:.2f})" for name, mean in pairs]
    with pytest.raises(InputError, match="two tables"):
        plots.plot_critical_difference(compare(*blobs(), methods, cv=2))


def test_the_learning_curve_rises_with_the_rare_rows():
    ax = plots.plot_learning_curve(LogisticRegression(), *blobs(1000, 100, 30, shift=1))
    counts, scores = ax.lines[0].get_data()
    assert (counts[0], counts[-1]) == (5, 80)
    assert scores[-1] > scores[0] + 0.1

"""The published methods beside their nearest peers. Ours prepare the table within their time."""

from collections.abc import Callable
from typing import Any

from imblearn.combine import SMOTEENN
from imblearn.over_sampling import SMOTE, SMOTENC
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import rarelearn
from benchmarks.generated import text_table
from benchmarks.measure import geometric_mean, print_table, timed
from benchmarks.tables import Tables, folds
from rarelearn.methods.registry import make_method

ADAPTIVE = ("adaboost", "adacost", "rusboost", "uscboost", "dpbcpusboost")


def run(tables: Tables) -> None:
    ratios: dict[str, dict[str, float]] = {}
    for table in ("cover", "campaign"):
        X, y = tables.whole(table)
        train, test = next(folds(y))
        ours, theirs = (X[train], y[train], X[test]), (scale(X)[train], y[train], scale(X)[test])
        for peer, use, models in _contests():
            if tables.wants(type(peer).__name__):
                peer_seconds, _ = timed(lambda: use(peer, *theirs))  # noqa: B023
                for name, model in models.items():
                    seconds, _ = timed(lambda: use(model, *ours))  # noqa: B023
                    ratios.setdefault(f"{name}, {type(peer).__name__}", {})[table] = (
                        peer_seconds / seconds
                    )
    rows = [
        {"ours, peer": name, **each, "geometric mean": geometric_mean(each.values())}
        for name, each in ratios.items()
    ]
    X, y = text_table(30_000, [3, 5, 10, 30], 0.1)
    mixed = [
        timed(lambda s=s: s.fit_resample(X, y))[0] for s in (SMOTENC("auto"), rarelearn.SMOTE())
    ]
    rows.append(
        {"ours, peer": "SMOTE, SMOTENC on a mixed table", "geometric mean": mixed[0] / mixed[1]}
    )
    print_table("Times faster", rows)


def _contests() -> list[tuple[Any, Callable[..., Any], dict[str, Any]]]:
    def fit(model: Any, X: Any, y: Any, X_test: Any) -> Any:
        return model.fit(X, y)

    def fit_and_predict(model: Any, X: Any, y: Any, X_test: Any) -> Any:
        return model.fit(X, y).predict(X_test)

    def resample(model: Any, X: Any, y: Any, X_test: Any) -> Any:
        return model.fit_resample(X, y)

    boosters = {name: make_method(name, n_estimators=50, random_state=0) for name in ADAPTIVE}
    return [
        (AdaBoostClassifier(), fit, boosters),
        (KNeighborsClassifier(3, n_jobs=-1), fit_and_predict, {"pknn": make_method("pknn")}),
        (SVC(class_weight="balanced"), fit, {"imsvm": make_method("imsvm", random_state=0)}),
        (SMOTEENN(n_jobs=-1), resample, {"DBSCANSMOTE": rarelearn.DBSCANSMOTE(random_state=0)}),
        (SMOTE(), resample, {"SMOTE": rarelearn.SMOTE()}),
    ]

"""Every estimator, sampler and command beside its nearest peer, as times faster.

An estimator's cell is a fit and a prediction of a fifth of the rows, through each container. The
peer gets the container and preparation that suit it, untimed. It is stopped once it has taken CAP
times our time, so no cell is above CAP.
"""

import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from imblearn.combine import SMOTEENN
from imblearn.ensemble import RUSBoostClassifier
from imblearn.over_sampling import SMOTE, SMOTENC
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import SplineTransformer, scale
from sklearn.svm import SVC

import rarelearn
from benchmarks import peers
from benchmarks.cells import CAP, FELT, Cell, print_matrix
from benchmarks.measure import timed
from benchmarks.peer_scripts import SCRIPTS
from benchmarks.processes import MOST_RUNS, PATIENCE, RARELEARN, peer_seconds, script, seconds_of
from benchmarks.shapes import SHAPES
from benchmarks.tables import Tables

Job = Callable[[], Any]
# Past this many seconds a cell is timed through one container only, as conversion is lost in it.
_SLOW = 3.0
_CATBOOST_FOR_SCRIPTS = """
import sys, catboost, pandas as pd
X = pd.read_csv(sys.argv[1], nrows=50_000).groupby("y").head(60); y = X.pop("y")
text = list(X.select_dtypes(exclude="number"))
settings = dict(verbose=0, allow_writing_files=False, border_count=8, rsm=min(1, 20 / X.shape[1]))
catboost.CatBoostClassifier(cat_features=text, **settings).fit(X, y).save_model(sys.argv[2])
"""


def run(tables: Tables) -> None:
    wanted = [shape for shape in SHAPES if shape in tables.only] or list(SHAPES)
    subjects = Tables(None, [name for name in tables.only if name not in SHAPES])
    cells: dict[str, dict[str, Cell]] = {}
    for shape in wanted:
        X, y = SHAPES[shape]()
        for name, cell in (_estimators(X, y, subjects) | _commands(X, y, subjects)).items():
            cells.setdefault(name, {})[shape] = cell
            print(f"<!-- {shape}, {name}: {cell!r} -->", flush=True)
    print_matrix(cells)


def _peers(X: Any, y: np.ndarray) -> dict[str, list[tuple[Any, Any]]]:
    """By our class's name: peers, each with its input. The fastest counts."""
    text = list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
    scaled = scale(pd.get_dummies(X, dtype=np.float32).to_numpy(np.float32) if text else X)
    adaboost = [(AdaBoostClassifier(n_estimators=15), scaled)]
    svm = [(SVC(class_weight="balanced"), scaled)]
    bagged = (
        peers.balanced_lightgbm(y.mean())
        if y.max() == 1
        else peers.lightgbm(class_weight="balanced")
    )
    return {
        "RareClassifier": [(peers.catboost(cat_features=text), X)],
        "RareBoostClassifier": [(peers.lightgbm(), X), (peers.xgboost(), X)],
        "MultiSetBoostClassifier": [(bagged, X)],
        "AdaBoostM1Classifier": adaboost,
        "AdaCostClassifier": adaboost,
        "RUSBoostClassifier": [(RUSBoostClassifier(n_estimators=15, random_state=0), scaled)],
        "USCBoostClassifier": adaboost,
        "DPBCPUSBoostClassifier": adaboost,
        "PartitionKNNClassifier": [(KNeighborsClassifier(3, n_jobs=-1), scaled)],
        "IMSVMClassifier": svm,
        "WSVMClassifier": svm,
        "ALSMOTESVMClassifier": [(make_pipeline(SMOTE(), SVC()), scaled)],
        "ForestClassifier": [(ExtraTreesClassifier(200, n_jobs=-1), scaled)],
        "LinearClassifier": [(LogisticRegression(), scaled)],
        "AdditiveClassifier": [(make_pipeline(SplineTransformer(), LogisticRegression()), scaled)],
        "KernelLogisticClassifier": [
            (make_pipeline(Nystroem(n_components=200), LogisticRegression()), scaled)
        ],
        "DBSCANSMOTEClassifier": [
            (make_pipeline(SMOTEENN(), AdaBoostClassifier(n_estimators=80)), scaled)
        ],
        "SMOTE": [(SMOTENC(text), X) if text else (SMOTE(), X)],
        "DBSCANSMOTE": [(SMOTEENN(), scaled)],
    }


def _job(model: Any, X: Any, y: np.ndarray) -> Job:
    if hasattr(model, "predict"):
        return lambda: model.fit(X, y).predict(X[: len(y) // 5])
    return lambda: model.fit_resample(X, y)


def _estimators(X: Any, y: np.ndarray, subjects: Tables) -> dict[str, Cell]:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    containers = [frame, pl.from_pandas(frame), *([] if frame is X else [X])]
    cells = {}
    for name, rivals in _peers(X, y).items():
        if subjects.wants(name):
            model = getattr(rarelearn, name)(random_state=0)
            jobs = [_job(model, table, y) for table in containers]
            cells[name] = _take_turns(jobs, [_job(*rival, y) for rival in rivals])
    return cells


def _take_turns(jobs: list[Job], rivals: list[Job]) -> Cell:
    ours: list[float] = []
    for job in jobs:
        if not ours or ours[0] < _SLOW:
            ours.append(timed(job, PATIENCE, MOST_RUNS)[0])
    if max(ours) <= FELT:
        return Cell(ours, np.nan)
    return Cell(ours, float(np.fmin.reduce([peer_seconds(job, CAP * max(ours)) for job in rivals])))


def _commands(X: Any, y: np.ndarray, subjects: Tables) -> dict[str, Cell]:
    if not any(map(subjects.wants, SCRIPTS)):
        return {}
    with TemporaryDirectory() as folder:
        data, ours, theirs = (
            Path(folder, name) for name in ("table.csv", "model.rare", "model.cbm")
        )
        pl.DataFrame(X).with_columns(y=y).write_csv(data, float_precision=5)
        seconds_of(script(_CATBOOST_FOR_SCRIPTS, data, theirs))
        arguments = {
            "fit": [data, "--target", "y", "--model", ours],
            "predict": [ours, data],
            "evaluate": [ours, data],
            "compare": [data, "--method", "adaboost,rusboost"],
            "profile": [data],
            "resample": [data],
            "export": [ours],
        }
        cells = {}
        for name in (name for name in SCRIPTS if name == "fit" or subjects.wants(name)):
            seconds = seconds_of([*RARELEARN, name, *arguments[name]], most=3)
            try:
                rival = seconds_of(script(SCRIPTS[name], data, theirs), CAP * seconds, most=3)
            except subprocess.CalledProcessError:  # CatBoost exports no text columns.
                rival = np.nan
            cells[f"rarelearn {name}"] = Cell([seconds], rival)
    return cells

"""Start-up, one-row prediction, how `fit` scales with a file, and `compare` on two cores."""

import os
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.model_selection import cross_validate

from benchmarks import peers
from benchmarks.generated import text_table
from benchmarks.measure import print_table, timed
from benchmarks.processes import RARELEARN, script, seconds_and_memory, seconds_of
from benchmarks.tables import Tables, load
from rarelearn import RareBoostClassifier
from rarelearn.evaluation.baselines import make_baseline
from rarelearn.evaluation.contenders import DEFAULT_NAMES
from rarelearn.methods.registry import METHODS, make_method


def run(tables: Tables) -> None:
    with TemporaryDirectory() as folder:
        for part in (start_up, one_row, file_scaling, parallel_comparison):
            if tables.wants(part.__name__):
                part(tables, Path(folder))


def _write_table(path: Path, n_rows: int) -> list:
    X, y = text_table(n_rows, [5, 20, 300], 0.02)
    X.assign(y=y).to_csv(path, index=False, float_format="%.5f")
    return [*RARELEARN, "fit", path, "--target", "y", "--model", path.with_suffix(".rare")]


def start_up(tables: Tables, folder: Path) -> None:
    fit = _write_table(data := folder / "small.csv", 2000)
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "cache")
    first, later = seconds_of(fit), seconds_of(fit)
    commands = {
        "import sklearn.ensemble": script("import sklearn.ensemble"),
        "--help": [*RARELEARN, "--help"],
        "predict": [*RARELEARN, "predict", data.with_suffix(".rare"), data],
    }
    seconds = {name: seconds_of(command, most=7) for name, command in commands.items()}
    del os.environ["NUMBA_CACHE_DIR"]
    seconds["compiling, in the first fit"] = first - later
    yardstick = seconds["import sklearn.ensemble"]
    rows = [
        {"what": name, "seconds": took, "over the import": took / yardstick}
        for name, took in seconds.items()
    ]
    print_table("Start-up", rows)


def one_row(tables: Tables, folder: Path) -> None:
    X, y, X_test, _ = tables.first_fold("aloi")  # Where RareBoost keeps nearly all its trees.
    row = {}
    for model in (
        RareBoostClassifier(random_state=0),
        peers.lightgbm(),
        peers.xgboost(),
        peers.catboost(),
    ):
        predict = model.fit(X, y).predict_proba
        seconds = min(timeit.repeat(lambda p=predict: p(X_test[:1]), number=200, repeat=7))
        row[type(model).__name__] = seconds / 200 * 1e6
    print_table("Microseconds for one row", [row])


def file_scaling(tables: Tables, folder: Path) -> None:
    rows = []
    for n_rows in (20_000, 200_000, 2_000_000):
        fit = seconds_and_memory(_write_table(data := folder / "table.csv", n_rows))
        predict = seconds_and_memory([*RARELEARN, "predict", data.with_suffix(".rare"), data])
        titles = "fit seconds", "fit MB", "predict seconds", "predict MB"
        rows.append({"rows": f"{n_rows:,}", **dict(zip(titles, (*fit, *predict), strict=True))})
    print_table("A CSV of growing length", rows)


def parallel_comparison(tables: Tables, folder: Path) -> None:
    files = tables.files("keel/*")

    def serial_loop() -> None:
        for X, y in map(load, files):
            for name in DEFAULT_NAMES:
                model = make_method(name) if name in METHODS else make_baseline(name)
                model.set_params(**{key: 1 for key in model.get_params() if key.endswith("n_jobs")})
                cross_validate(model, X, y, scoring=["average_precision", "f1"], error_score=np.nan)

    parallel = seconds_of([*RARELEARN, "compare", files[0].parent, "--journal", folder / "journal"])
    serial, _ = timed(serial_loop, most=1)
    print_table(
        "Seconds to compare on keel",
        [{"command": parallel, "serial loop": serial, "ratio": serial / parallel}],
    )

"""The speed matrix's second half: each step on a table as users hold it, through each interface."""

import sys
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from skrub import TableVectorizer

from benchmarks import by_hand
from benchmarks.by_hand import N_EXPLAINED
from benchmarks.cells import CAP, FELT, Cell, print_matrix
from benchmarks.generated import draw_labels, numeric_table
from benchmarks.measure import timed
from benchmarks.processes import RARELEARN, seconds_of
from benchmarks.tables import Tables
from examples.make_synthetic import card_events
from rarelearn import Features, RareClassifier, evaluate, read_table

# The peer's model for the steps after the fit has all its trees, but learns from only so many rows.
_PEER_ROWS = 3000


def _numbers(n_rows: int) -> pl.DataFrame:
    X, y = numeric_table(n_rows, 18, 0.03, seed=21)
    return pl.DataFrame(X).rename({"column_0": "amount"}).with_columns(y=y)


def _words(n_rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(22)
    vocabulary = np.array(["".join(rng.choice(list("aeioubcdklmnst"), 5)) for _ in range(3000)])
    drawn, amount = (3000 * rng.random((n_rows, 9)) ** 3).astype(int), rng.normal(size=n_rows)
    columns = {
        "note": [" ".join(words) for words in vocabulary[drawn].tolist()],
        "kind": np.char.add("k", rng.integers(40, size=n_rows).astype(str)),
        "amount": amount,
    }
    logits = amount + 1.5 * (drawn % 29 == 3).sum(axis=1)
    return pl.DataFrame(columns).with_columns(y=draw_labels(logits, 0.05, rng))


def _events(n_cards: int) -> pl.DataFrame:
    return card_events(n_cards, 50, np.random.default_rng(23)).drop("note").rename({"stolen": "y"})


SHAPES: dict[str, Callable[[], pl.DataFrame]] = {
    "numbers-4k": partial(_numbers, 4000),
    "numbers-400k": partial(_numbers, 400_000),
    "words-4k": partial(_words, 4000),
    "words-100k": partial(_words, 100_000),
    "events-8k": partial(_events, 300),
    "events-500k": partial(_events, 20_000),
}


def run(tables: Tables) -> None:
    cells: dict[str, dict[str, Cell]] = {}
    for shape in filter(tables.wants, SHAPES):
        with TemporaryDirectory() as folder:
            for step, cell in _measure(SHAPES[shape](), Path(folder)).items():
                cells.setdefault(step, {})[shape] = cell
                print(f"<!-- {shape}, {step}: {cell!r} -->", flush=True)
    print_matrix(cells)


def _cell(jobs: list[Callable[[], Any]], peer: Callable[[float], Any]) -> Cell:
    """The peer is told when it may stop."""
    ours = [timed(job, 0.5)[0] for job in jobs]
    limit = CAP * max(ours)
    return Cell(ours, timed(partial(peer, limit), 0.5)[0] if max(ours) > FELT else np.nan)


def _measure(table: pl.DataFrame, folder: Path) -> dict[str, Cell]:
    X, y = table.drop("y"), table["y"].to_numpy()
    frame, is_numeric = X.to_pandas(), X.dtypes == [pl.Float64] * X.width
    forms = [X, frame, *([X.to_numpy()] if is_numeric else [])]
    models = [RareClassifier(random_state=0) for _ in forms]
    peer = by_hand.fit(frame[:_PEER_ROWS], y[:_PEER_ROWS])

    def each(step: Callable[[RareClassifier, Any], Any]) -> list[Callable[[], Any]]:
        return [partial(step, *pair) for pair in zip(models, forms, strict=True)]

    def beside(step: Callable[..., Any]) -> Callable[[float], Any]:
        return lambda _: step(peer, frame)

    rising = RareClassifier(monotone={"amount": 1}, random_state=0)
    cells = {
        "fit": _cell(each(lambda model, X: model.fit(X, y)), partial(by_hand.fit, frame, y)),
        "fit, monotone": _cell(
            [partial(rising.fit, X, y)],
            partial(by_hand.fit, frame, y, monotone_constraints={"amount": 1}),
        ),
        "predict": _cell(each(RareClassifier.predict_proba), beside(by_hand.predict)),
        "explain": _cell(each(lambda m, X: m.explain(X[:N_EXPLAINED])), beside(by_hand.explain)),
        "reasons": _cell(each(lambda m, X: m.reasons(X[:N_EXPLAINED])), beside(by_hand.explain)),
        "evaluate, no labels": _cell(each(evaluate), beside(by_hand.watch)),
    }
    if not is_numeric:  # skrub derives nothing from numbers.
        jobs = each(lambda _, X: Features(random_state=0).fit_transform(X, y))
        cells["Features"] = _cell(jobs, lambda _: TableVectorizer(n_jobs=-1).fit_transform(frame))
    if "at" in X.columns:
        cells["update"] = _cell(each(lambda m, X: copy(m).update(X, y)), beside(by_hand.update))
    peer.save_model(str(folder / "peer"))
    return cells | _commands(table, folder)


def _commands(table: pl.DataFrame, folder: Path) -> dict[str, Cell]:
    labelled, new, few, model = (folder / name for name in ("a.csv", "b.csv", "c.csv", "model"))
    for path, rows in ((labelled, table), (new, table.drop("y")), (few, table[:N_EXPLAINED, :-1])):
        rows.write_csv(path, float_precision=5, datetime_format="%F %T")
    # Our arguments, and the peer's step and file.
    steps = {
        "fit": (["fit", labelled, "--target", "y", "--model", model], "fit", labelled),
        "predict": (["predict", model, new], "predict", new),
        "predict --explain": (["predict", model, few, "--explain"], "explain", few),
        "evaluate, no labels": (["evaluate", model, new], "watch", new),
    }
    if "at" in table.columns:
        steps["update"] = ["update", model, labelled], "update", labelled
    cells = {"read_table": _cell([partial(read_table, new)], lambda _: by_hand.read(new))}
    for name, (arguments, step, data) in steps.items():
        ours = seconds_of([*RARELEARN, *arguments], most=2)
        script = [sys.executable, by_hand.__file__, step, data, folder / "peer"]
        cells[f"rarelearn {name}"] = Cell([ours], seconds_of(script, CAP * ours, most=2))
    return cells

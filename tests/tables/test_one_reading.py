"""The same cells mean the same, however they arrive and whatever arrives with them."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import seeds

from rarelearn import InputError, RareClassifier, load, read_table
from rarelearn.cli.main import run
from rarelearn.tables.inference import fit_schema

N_ROWS = 120
MONEY = st.sampled_from(["{}", "${:,.2f}", "{:,.2f} EUR"])
DAYS = st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d%b%Y"])
GAPS = st.sampled_from([None, "N/A", "NULL", "?"])


def typed_and_text(seed, money, days, gap):
    rng = np.random.default_rng(seed)
    amount = rng.lognormal(7, 1, N_ROWS).round(2)
    columns = {
        "amount": (amount.tolist(), money.format),
        "count": (rng.poisson(3, N_ROWS).tolist(), str),
        "rate": ((rng.integers(1, 99, N_ROWS) / 100).tolist(), "{:.0%}".format),
        "born": (
            [dt.date(1990, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(9000, size=N_ROWS)],
            lambda day: day.strftime(days),
        ),
        "member": ((rng.random(N_ROWS) < 0.5).tolist(), lambda truth: str(truth).upper()),
        "town": (rng.choice(["Köln", "NA", 'St "Ives", UK'], N_ROWS).tolist(), str),
        "zip": (rng.choice(["00501", "90210", "10001"], N_ROWS).tolist(), str),
        "unused": ([None] * N_ROWS, str),
    }
    typed, text = {}, {}
    for name, (values, write) in columns.items():
        typed[name] = [None if rng.random() < 0.1 else value for value in values]
        text[name] = [gap if value is None else write(value) for value in typed[name]]
    labels = {"y": np.where(np.log(amount) + rng.normal(size=N_ROWS) > 8, "bad", "ok")}
    text_frame = pl.DataFrame(text | labels, schema_overrides={"unused": pl.String})
    return pl.DataFrame(typed | labels), text_frame


@settings(max_examples=6)
@given(seeds, MONEY, DAYS, GAPS)
def test_every_format_and_frame_gives_the_same_model(tmp_path_factory, seed, money, days, gap):
    folder = tmp_path_factory.mktemp("formats")
    typed, text = typed_and_text(seed, money, days, gap)
    X, y = typed.drop("y"), typed["y"]

    def fit(table):
        return RareClassifier(["rareboost", "linear"], cv=2, random_state=0).fit(table, y)

    expected = fit(X).predict_proba(X)
    words = text.drop("y")
    for frame in (words, words.to_pandas(), words.to_pandas().astype(object)):
        assert_array_equal(fit(frame).predict_proba(frame), expected)
    writers = {"csv": "write_csv", "xlsx": "write_excel", "parquet": "write_parquet"}
    for suffix, writer in (writers | {"jsonl": "write_ndjson"}).items():
        for table in (typed, text):
            getattr(table, writer)(path := folder / f"table.{suffix}")
            options = "--target y --method rareboost,linear --cv 2 --plain-folds --model"
            assert run(["fit", str(path), *options.split(), str(folder / "m")]) == 0
            assert_array_equal(load(folder / "m").predict_proba(X), expected, suffix)
            assert_array_equal(fit(read_table(path).drop("y")).predict_proba(X), expected, suffix)


CELLS = {
    "number": ["1.5", "1,5", "1.234", "1,234", "0.250", "7", "1,234.5", "1.234,5", "n/a", "x"],
    "date": ["01/02/2024", "13/02/2024", "02/13/2024", "2024-02-01", "0000-00-00", "x"],
}


@settings(max_examples=150)
@given(st.data(), st.sampled_from(list(CELLS)), st.sampled_from([pl.DataFrame, pd.DataFrame]))
def test_a_batch_can_get_a_row_refused_but_never_changes_its_value(data, kind, frame):
    trained = data.draw(st.sampled_from([c for c in CELLS[kind][:-2] if c != "01/02/2024"]))
    schema, _ = fit_schema(frame({"c": [trained]}))
    batch = data.draw(st.lists(st.sampled_from(CELLS[kind]), min_size=2, max_size=4))
    try:
        together = schema.encode(frame({"c": batch}))
    except InputError:
        return
    assert_array_equal(together, [schema.encode(frame({"c": [cell]}))[0] for cell in batch])


@pytest.mark.parametrize(
    ("trained", "batch", "message"),
    [
        (
            "01/31/2024",
            ["05/03/2024", "25/03/2024"],
            "Row 1, column 'c': '25/03/2024' does not fit",
        ),
        ("2024-01-31", ["25/03/2024", "05/03/2024"], "Row 1, column 'c': '05/03/2024' can be read"),
        ("1,5", ["1.234", "0.5"], "'1.234' can be read in two ways, given Row 1"),
        ("1.5", ["2", "1,5"], "Row 1, column 'c': '1,5' does not fit"),
        ("1.5", ["2", "#VALUE!", "two"], "Row 2, column 'c': 'two' is not a number"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(trained, batch, message):
    schema, _ = fit_schema(pl.DataFrame({"c": [trained]}))
    with pytest.raises(InputError, match=message):
        schema.encode(pl.DataFrame({"c": batch}))

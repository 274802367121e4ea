"""The commands read a table once, and later ones as they read that one."""

import datetime as dt
import io
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

from rarelearn import load, read_table
from rarelearn.tables import inference
from rarelearn.tables.files import cells, delimited
from rarelearn.tables.files.reading import Files

FIT = "fit data.csv --target label --model m.rare --method linear"


def scores(printed):
    return pl.read_csv(io.StringIO(printed.out))["probability"].to_list()


@pytest.mark.parametrize(
    "line", [f"{FIT} --report r.html", "profile data.csv", "resample data.csv --ignore row_id"]
)
def test_a_command_reads_and_encodes_once(cli, monkeypatch, line):
    calls = []
    for owner, name in ((Files, "stream"), (inference, "survey_column")):
        monkeypatch.setattr(owner, name, counted(getattr(owner, name), calls))
    cli(line)
    assert len(calls) == 1 + 7 - line.count("--ignore")


def counted(function, calls):
    return lambda *arguments: calls.append(function) or function(*arguments)


def test_none_is_a_class(cli):
    table = pl.read_csv("data.csv")
    table.with_columns(label=np.resize(["none"] * 4 + ["1", "2"], 300)).write_csv("data.csv")
    assert not cli(FIT).err
    assert load("m.rare").classes_.tolist() == ["1", "2", "none"]
    assert "On 300 rows" in cli("evaluate m.rare data.csv").out


def test_another_decimal_mark_is_read_unless_it_leaves_a_doubt(cli, monkeypatch):
    cli(FIT)
    table = pl.read_csv("data.csv")
    table.write_csv("german.csv", separator=";", decimal_comma=True)
    assert scores(cli("predict m.rare german.csv")) == scores(cli("predict m.rare data.csv"))
    # The two cells are in different batches.
    for module in (cells, delimited):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 500)
    sizes = pl.Series(["1,250", *["2"] * 298, "0,5"])
    table.with_columns(size=sizes).write_csv("german.csv", separator=";")
    error = cli("predict m.rare german.csv -o out.csv", status=1).err
    assert (
        "line 2, column 'size': '1,250' can be read in two ways, given german.csv, line 301"
        in error
    )
    assert not Path("out.csv").exists()
    assert len(scores(cli("predict m.rare german.csv --decimal ,"))) == 300


def test_a_key_that_json_lines_leave_out_is_a_gap(cli):
    cli(FIT)
    table = pl.read_csv("data.csv").with_columns(size=None)
    table.write_csv("new.csv")
    Path("new.jsonl").write_text("\n".join(map(json.dumps, table.drop("size").to_dicts())))
    predict = "predict m.rare --guards off"
    assert scores(cli(f"{predict} new.jsonl")) == scores(cli(f"{predict} new.csv"))
    Path("new.jsonl").write_text('{"other": 1}')
    assert "no column 'size'" in cli("predict m.rare new.jsonl", status=1).err


def test_an_unknown_label_is_named_with_its_place(cli):
    cli(FIT)
    pl.read_csv("data.csv").with_columns(pl.col("label") + ".").write_csv("new.csv")
    error = cli("evaluate m.rare new.csv", status=1).err
    assert "new.csv, line 2, column 'label'" in error
    assert "['fine', 'fraud']" in error


def test_a_model_of_a_file_with_no_header_takes_such_files(cli):
    table = pl.read_csv("data.csv").select("label", "size", "count", "colour", "shop")
    table.write_csv("data.csv", include_header=False)
    cli("fit data.csv --header-row 0 --target column_1 --ignore column_5 --model m.rare")
    expected = scores(cli("predict m.rare data.csv"))
    assert len(expected) == 300
    assert "On 300 rows" in cli("evaluate m.rare data.csv").out
    for columns in (table[:, 1:], table[:, 1:4]):
        columns.write_csv("new.csv", include_header=False)
        assert scores(cli("predict m.rare new.csv")) == expected
    read_table("data.csv", header_row=0)[:, ::-1].write_csv("new.csv")
    assert scores(cli("predict m.rare new.csv")) == expected
    table[:, :2].write_csv("new.csv", include_header=False)
    assert "count of columns" in cli("predict m.rare new.csv", status=1).err


def test_the_settings_of_a_loaded_model_reproduce_it(cli):
    cli(f"{FIT} --categorical COUNT --plain-folds")
    model, table = load("m.rare"), read_table("data.csv")
    X = table[model.feature_names_in_.tolist()]
    assert model.categorical == ["count"]
    assert_array_equal(clone(model).fit(X, table["label"]).predict_proba(X), model.predict_proba(X))


def test_types_that_text_files_lack_are_written_as_text(cli):
    table = pl.read_csv("data.csv").with_columns(
        wait=pl.Series([dt.timedelta(hours=26 + n % 5) for n in range(300)]),
        blob=pl.Series([b"a", b"\xff"] * 150),
        big=pl.col("count").cast(pl.Int128),
        items=pl.Series([[1, 2]] * 300),
    )
    table.write_parquet("data.parquet")
    fit = FIT.replace(".csv", ".parquet")
    assert "'items' holds lists" in cli(fit, status=1).err
    cli(f"{fit} --ignore items")
    printed = cli("predict m.rare data.parquet --explain --keep wait,blob,items").out
    assert printed.splitlines()[1].startswith('"1 day, 2:00:00",a,"[1, 2]",')
    cli("resample data.parquet --target label --ignore items,row_id -o more.csv")
    assert read_table("more.csv")["wait"][:300].equals(table["wait"])


@pytest.mark.parametrize("name", ["^a$", "*"])
@pytest.mark.parametrize("column", ["size", "colour", "label"])
def test_names_and_separators_that_look_like_patterns(cli, column, name):
    cli(FIT)
    expected = scores(cli("predict m.rare data.csv"))
    text = Path("data.csv").read_text().replace(",", "^").replace(column, f'"{name}"', 1)
    Path("odd").mkdir()
    for part in "ab":
        Path("odd", f"{part}.csv").write_text(text)
    target = name if column == "label" else "label"
    cli(f"fit odd/a.csv --separator ^ --target {target} --model m.rare --method linear")
    printed = cli(f"predict m.rare odd --separator ^ --explain --keep {name}")
    assert scores(printed) == expected * 2
    cli(f"predict m.rare odd --separator ^ --keep {name} -o out.parquet")
    assert pl.read_parquet("out.parquet").columns[0] == name
    assert "On 600 rows" in cli("evaluate m.rare odd --separator ^").out
    assert len(cli("resample odd --separator ^ --ignore row_id").out.splitlines()) == 1001

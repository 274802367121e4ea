import io
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from support import blobs, mixed, quick

from rarelearn import RareClassifier, evaluate, load, read_table, save
from rarelearn.cli.main import run
from rarelearn.runtime.progress import listening

FIT = "fit data.csv --target label --model m.rare --method linear"


def table_of(printed):
    return pl.read_csv(io.StringIO(printed.out), schema_overrides={"row_id": pl.String})


def test_fit_then_predict_equals_python(cli):
    summary = cli("fit data.csv --target LABEL --model m.rare --report r.html --seed 3").out
    for phrase in (
        "colour (3)",
        "Dates: born",
        "Left out 'row_id'",
        "Guessing scores 0.167",
        "(recall)",
    ):
        assert phrase in summary
    assert "Hazards" in Path("r.html").read_text(encoding="utf-8")
    X, y = mixed()
    model = RareClassifier(random_state=3).fit(X, y)
    scores = table_of(cli("predict m.rare data.csv --keep row_id"))
    assert scores.columns == ["row_id", "prediction", "probability"]
    assert scores[0, "row_id"] == "0000"
    assert_array_equal(scores["probability"], model.predict_proba(X)[:, 1])
    assert_array_equal(scores["prediction"], model.predict(X))


def test_a_batch_scores_as_it_would_in_the_training_file(cli):
    rows = [
        f"{n % 7 if n % 2 else 'x'};{n % 12 + 1:02}/02/2024;{n}.{n % 9}00;"
        f"{n % 5 or ''};{'ab'[n % 3 == 0]}"
        for n in range(1, 99)
    ]
    Path("data.csv").write_text(
        "\n".join(["code;born;sum;rank;label", *rows, "x;31/01/2024;0,5;1;a"])
    )
    cli(FIT)
    whole = table_of(cli("predict m.rare data.csv"))
    # Digits only, an ambiguous date and number, an empty column, another order and another case.
    Path("new.csv").write_text("RANK;extra;sum;born;code\n;?;5.500;06/02/2024;5\n")
    assert table_of(cli("predict m.rare new.csv")).rows() == whole[4].rows()


def test_a_column_that_was_empty_in_training_may_fill_later(cli):
    table = pl.read_csv("data.csv")
    table.with_columns(remark=None).write_csv("data.csv")
    table.with_columns(remark=pl.lit("call back")).write_csv("new.csv")
    cli(FIT)
    assert cli("predict m.rare new.csv").out == cli("predict m.rare data.csv").out


def test_options_reach_the_model(cli):
    options = "--positive FINE --goal recall>=0.9 --ignore size,member --categorical count"
    options += " --groups shop --cv 3"
    cli(f"{FIT} {options} --time born --gap 30d --prevalence 0.9 --weight row_id")
    model = load("m.rare")
    assert (model.pos_label_, model.goal, model.gap, model.prevalence) == (
        "fine",
        "recall>=0.9",
        30 * 86400,
        0.9,
    )
    assert model.feature_names_in_.tolist() == ["count", "colour", "born"]
    assert model.model_.schema.columns[0].kind == "category"


def test_predict_explains_and_takes_another_goal(cli):
    cli(FIT)
    scores = table_of(cli("predict m.rare data.csv --explain --goal threshold=0.9"))
    assert_array_equal(scores["prediction"] == "fraud", scores["probability"] >= 0.9)
    assert (
        scores.filter(prediction="fraud")["reason_1"]
        .str.contains(r"^(size|count) is .* \(odds up")
        .all()
    )
    cli("predict m.rare data.csv -o out.parquet")
    assert pl.read_parquet("out.parquet")["probability"].equals(scores["probability"])


def test_a_model_fitted_on_an_array_with_three_classes(cli):
    X, y = blobs()
    y[:50] = 2
    save(model := quick("rareboost").fit(X, y), "m.rare")
    pl.DataFrame(X).write_csv("new.csv")
    assert_array_equal(table_of(cli("predict m.rare new.csv"))[:, 2:], model.predict_proba(X))


def test_the_other_commands(cli):
    cli(FIT)
    assert "On 300 rows" in cli("evaluate m.rare data.csv --report e.html").out
    assert "row_id" in cli("profile data.csv --report p.html").out
    assert (
        "rusboost"
        in cli("compare data.csv --method rusboost,knn --jobs 1 -o c.md -o c.tex -o c.csv").out
    )
    cli("export m.rare")
    assert all(
        Path(name).stat().st_size
        for name in ("e.html", "p.html", "c.md", "c.tex", "c.csv", "m.onnx")
    )
    assert not list(Path("cache").rglob("*.jsonl"))
    balanced = table_of(cli("resample data.csv --ignore row_id"))
    assert balanced["label"].value_counts()["count"].to_list() == [250, 250]
    assert_array_equal(balanced["synthetic"], np.arange(500) >= 300)
    assert_array_equal(balanced["synthetic"], balanced["row_id"].is_null())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target label --model new.rare", "no table file"),
        ("fit data.csv --target lable --model new.rare", "Did you mean 'label'"),
        ("fit data.csv --target size --model new.rare", "continuous"),
        ("fit data.csv --target row_id --model new.rare", "looks like an id"),
        ("fit data.csv --target label --model data.csv", "would be overwritten"),
        ("fit data.csv --target label --model nowhere/m", "folder does not exist"),
        (f"{FIT} --goal best", "use f1"),
        (f"{FIT} --method magic", "'magic'"),
        (f"{FIT} --positive maybe", "classes are"),
        (f"{FIT} --seed -1", "random_state"),
        (f"{FIT} --encoding klingon", "not a text encoding"),
        (f"{FIT} --time colour", "dates or numbers"),
        (f"{FIT} --weight colour", "sample_weight"),
        ("predict data.csv data.csv", "not a model"),
        ("predict absent.rare data.csv", "No such file"),
        ("predict m.rare data.csv -o m.rare", "would be overwritten"),
        ("predict m.rare data.csv -o out.doc", ".csv"),
        ("predict m.rare short.csv -o out.csv", "no column 'count'"),
        ("compare data.csv --metric luck", "'f1'"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(cli, line, message):
    cli(FIT)
    Path("short.csv").write_text("size\n1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (last,) = [
        text for text in cli(line, status=1).err.splitlines() if not text.startswith("Dropped")
    ]
    assert message in last
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def start(code):
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def test_a_closed_pipe_is_quiet(cli):
    cli(FIT)
    pl.concat([read_table("data.csv")] * 100).write_csv("big.csv")
    cli("predict m.rare data.csv")
    with start(
        "import sys, rarelearn.cli.main as m;"
        "sys.argv[1:] = 'predict m.rare big.csv'.split(); m.main()"
    ) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_fit_and_keeps_the_old_model(cli):
    cli(FIT)
    before = Path("m.rare").read_bytes()
    code = f"""
import signal, sys, rarelearn.cli.main as m, rarelearn.runtime.progress as p
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = '{FIT},dbscan-smote --cv 40'.split()
with p.listening(lambda *_: print(flush=True)): m.main()
"""
    with start(code) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 130
        assert b"Traceback" not in child.stderr.read()
    assert Path("m.rare").read_bytes() == before


def test_an_interrupted_compare_resumes_when_it_is_run_again(cli):
    command, progress = "compare data.csv --method rusboost,adacost -o c.csv", []

    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    with listening(interrupt):
        cli(command, status=130)
    with listening(lambda stage, done, total: progress.append(done)):
        assert "Resuming" in cli(command).err
    assert progress == list(range(4, 11))
    assert pl.read_csv("c.csv")["roc_auc"].count() == 10


def test_evaluate_equals_python(cli):
    cli(FIT)
    table, model = read_table("data.csv"), load("m.rare").set_goal("f2")
    X = table[model.feature_names_in_.tolist()]
    expected = evaluate(model, X, table["label"], groups=table["shop"])
    assert cli("evaluate m.rare data.csv --goal f2 --groups shop").out == f"{expected}\n"


@pytest.mark.parametrize(
    ("name", "target"), [("tables/credit_status.csv", "Status"), ("keel/abalone19.dat", "Class")]
)
def test_public_tables(cli, public_data, name, target):
    assert run(["fit", str(public_data / name), "--target", target, "--model", "m.rare"]) == 0
    assert run(["predict", "m.rare", str(public_data / name), "-o", "out.csv"]) == 0
    X, y = read_table(public_data / name)[:, :-1], read_table(public_data / name)[target]
    model = RareClassifier(random_state=0).fit(X, y)
    assert_array_equal(
        pl.read_csv("out.csv")["probability"], model.predict_proba(X)[:, model.model_.positive]
    )

"""Where the cells are: headers, ragged rows, totals, workbooks and folders."""

import datetime as dt
import json

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from rarelearn import InputError, read_table
from rarelearn.tables.files import cells, delimited
from rarelearn.tables.files.reading import Files
from rarelearn.tables.labels import name_classes


@pytest.fixture
def small_batches(monkeypatch):
    for module in (cells, delimited):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 200)


@pytest.mark.parametrize(("n_columns", "n_batches"), [(100, 40), (1000, 5), (5000, 3)])
def test_a_wide_files_batches_are_longer_but_bounded(tmp_path, monkeypatch, n_columns, n_batches):
    """The file is forty blocks of ten lines."""
    for module in (cells, delimited):
        monkeypatch.setattr(module, "BLOCK_CHARACTERS", 10 * 6 * n_columns)
    table = pl.DataFrame({f"c{at:04}": range(10_000, 10_400) for at in range(n_columns)})
    table.write_csv(path := tmp_path / "wide.csv")
    heights = [batch.frame.height for batch in Files.find(path, cells.ReadOptions()).stream()]
    assert sum(heights) == 400
    assert len(heights) == pytest.approx(n_batches, rel=0.25)


def test_lists_do_not_set_the_decimal_mark(read):
    table = read('tags,weight\n"1,2",1.250\n"3,4",2.500\n')
    assert table.rows() == [("1,2", 1.25), ("3,4", 2.5)]
    assert read('a,b\n"0,25","1,250"\n').rows() == [(0.25, 1.25)]


@pytest.mark.usefixtures("small_batches")
def test_cells_of_many_lines_are_read_and_counted(read):
    text = "Hello, team\nmy card, sadly,\nwas lost"
    content = "text,amount\n" + "".join(f'"{text}",{number}\n\n' for number in range(50))
    assert read(content).rows() == [(text, number) for number in range(50)]
    with pytest.raises(InputError, match="line 202, column 'amount': 'lots'"):
        read(content + "x,lots\n")


@pytest.mark.parametrize("header", ["city,,label", "city,colour,", ",colour,label"])
def test_a_header_with_one_blank_name(read, header):
    table = read(f"{header}\nParis,red,no\nRome,blue,yes\nOslo,red,no\n")
    assert table[:, 0].to_list() == ["Paris", "Rome", "Oslo"]


def test_a_file_of_words_with_no_header_is_not_cut_short(read):
    content = "".join(f"{20 + n},{'ab'[n % 2]},{'cde'[n % 3]}\n" for n in range(30))
    with pytest.raises(InputError, match="--header-row 0"):
        read(content)
    assert read(content, header_row=0).shape == (30, 3)


def test_a_short_row_is_refused_unless_gaps_at_the_end_are_usual(read):
    rows = [f"{n},{n % 3},{n % 2}" for n in range(100)]
    rows[50] = "7,1,"
    assert read("\n".join(["a,b,c", *rows])).row(50) == (7, 1, None)
    rows[60] = "7,1"
    with pytest.raises(InputError, match="line 62: it has 2 cells but the header has 3"):
        read("\n".join(["a,b,c", *rows]))
    assert read("\n".join(["a,b,c", *rows, *["8,2"] * 20])).row(-1) == (8, 2, None)


def test_spaces_around_quotes_and_between_cells(read):
    assert read('a, b, c\n1,  "x, y" , 2\n').rows() == [(1, "x, y", 2)]
    table = read(' 18.0   8  "ford torino"\n  9.5  12\t"fiat"\n', "cars.data", header_row=0)
    assert table.rows() == [(18.0, 8, "ford torino"), (9.5, 12, "fiat")]
    assert read("note\ncall me back\nno\n", "t.txt")["note"].to_list() == ["call me back", "no"]


@pytest.mark.parametrize("rows", ["5'10\",2\nz,3", '"open,2\n"z",3\n5",4'])
def test_a_stray_quote_in_a_file_with_quoting_is_named(read, rows):
    with pytest.raises(InputError, match="line 3: a quote opens"):
        read(f'a,b\n"x, y",1\n{rows}\n')


@pytest.mark.parametrize("last", ["Total,45,", "TOTAL:,45,9", "Total,45", ",45,", "Summe,$45,-"])
def test_a_row_of_totals_is_left_out_and_counted(read, last):
    content = "shop,amount,y\n" + "".join(f"s{n},{n},{n % 2}\n" for n in range(10))
    with pytest.warns(UserWarning, match="Left out 1 row of totals: .*line 13"):
        table = read(f"{content}\n{last}\n\n")
    assert table.equals(read(content))
    assert read(f"{content}Total,3,1\n").row(-1) == ("Total", 3, 1)


def test_a_workbook_keeps_what_its_cells_store(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet()
        sheet.write_row("A1", ["tiny", "sum", "opens"])
        sheet.write_column("A2", [3e-12, 1.23456e-8, "-"])
        sheet.write_column("B2", [1.234, 2])
        sheet.write_formula("B4", "=summ(B2:B3)", None, "#NAME?")
        sheet.write_datetime("C4", dt.time(8, 30), book.add_format({"num_format": "hh:mm"}))
        hidden.write_column("A1", range(500))
        hidden.hide()
    rows = [(3e-12, 1.234, None), (1.23456e-8, 2, None), (None, None, dt.time(8, 30))]
    assert read_table(tmp_path / "book.xlsx").rows() == rows


def test_json_lines_with_nan_and_absent_keys(read, small_batches):
    records = [{"a": float("nan"), "b": "NaN, he said"}, *[{"a": 1.5}] * 50]
    table = read("\n".join(map(json.dumps, records)), "t.jsonl")
    assert table.rows() == [(None, "NaN, he said"), *[(1.5, None)] * 50]


def test_folders_are_read_as_pyarrow_reads_them(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2024, 2025, 2024], "town": "St Ives/UK"})
    frame.to_parquet(folder := tmp_path / "_t", partition_cols=["year", "town"], index=False)
    for name in ("_temporary/0", ".ipynb_checkpoints"):
        (folder / name).mkdir(parents=True)
        frame.to_parquet(folder / name / "part.parquet")
    expected = pd.read_parquet(folder).to_dict("list")
    for source in (folder, folder / "**" / "*.parquet"):
        assert read_table(source).to_dict(as_series=False) == expected
    frame.iloc[[2, 0, 1]].to_parquet(tmp_path / "shuffled.parquet")
    assert read_table(tmp_path / "shuffled.parquet").columns == ["x", "year", "town"]


def test_a_fault_in_a_folder_names_its_own_file(tmp_path):
    (tmp_path / "a.csv").write_text("x\n" + "".join(f"{n}\n" for n in range(30)))
    (tmp_path / "b.csv").write_text("x\n1\nten\n")
    with pytest.raises(InputError, match=r"b\.csv, line 3"):
        read_table(tmp_path)


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame({"zip": ["10", "20"], "way": ["web", "WEB"], "list": [[1], [2, 3]]})
    frame.write_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").equals(frame)


@pytest.mark.parametrize(
    ("counts", "classes"),
    [
        ({"none": 90, "1": 7, "2": 3}, ["none", "1", "2"]),
        ({"1": 90, "2": 7, "None": 3}, ["1", "2", "None"]),
        ({"null": 90, "effect": 10}, ["null", "effect"]),
        ({"-": 90, "1": 7, "2": 3}, ["-", "1", "2"]),
        ({"EU": 90, "NA": 10}, ["EU", "NA"]),
        ({"0": 90, "1.0": 7, "-": 2, "?": 200}, [0, 1, None, None]),
        ({"true": 5, "FALSE": 9, "NA": 1}, [True, False, None]),
    ],
)
def test_a_word_that_is_a_whole_class_is_no_gap(counts, classes):
    found = list(name_classes(counts, "y", ()).values())
    assert list(map(repr, found)) == list(map(repr, classes))


def test_read_table_reads_a_target_as_labels(read):
    table = read("a,b\nnone,none\n1,1\n2,2\n", target="B")
    assert table.rows() == [(None, "none"), (1, "1"), (2, "2")]

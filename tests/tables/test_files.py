import datetime as dt
import gzip

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from rarelearn import InputError, read_table
from rarelearn.report.writing import write_table
from rarelearn.tables.files import cells as opening
from rarelearn.tables.files import delimited, reading
from rarelearn.tables.files.cells import ReadOptions
from rarelearn.tables.files.labelled import Labelled

CLEAN = "amount,town,day\n1234.5,Köln,2024-01-31\n,Oslo,2024-02-01\n-0.25,,\n"
EXPECTED = pl.DataFrame(
    {
        "amount": [1234.5, None, -0.25],
        "town": ["Köln", "Oslo", None],
        "day": [dt.datetime(2024, 1, 31), dt.datetime(2024, 2, 1), None],
    }
)
VARIANTS = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decomposed and full-width": CLEAN.replace("ö", "o\u0308").replace("1234", "１２３４"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "German": "amount;town;day\n1.234,5;Köln;31.01.2024\n;Oslo;01.02.2024\n-0,25;;\n",
    "American": 'amount,town,day\n"$1,234.50",Köln,1/31/24\nN/A,Oslo,2/1/24\n($0.25),#N/A,-\n',
    "month names": 'amount,town,day\n1 234.5,Köln,"Jan 31, 2024"\n'
    "NA,Oslo,1-Feb-24\n−0.25,NULL,null\n",
    "title": "Payments, by town\nExported today\n\n" + CLEAN,
    "padded title": "Payments,,\nFrom:,the ledger,\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "spaces": CLEAN.replace(",", " , ").replace("Oslo", '"Oslo"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "short row": CLEAN.replace("-0.25,,", "-0.25"),
    "separators that the header lacks": CLEAN.replace("\n", ",\n").replace("day,", "day"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "joined files": CLEAN.replace(",Oslo", "amount,town,day\n,Oslo"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_everyday_variants_equal_the_clean_file(read, variant):
    assert_frame_equal(read(VARIANTS[variant]), EXPECTED)


def test_other_containers_equal_the_clean_file(read, tmp_path):
    assert_frame_equal(read(gzip.compress(CLEAN.encode()), "table.CSV.gz"), EXPECTED)
    assert_frame_equal(read(CLEAN.encode("utf-16"), encoding="utf-16"), EXPECTED)
    assert_frame_equal(read(EXPECTED.write_ndjson(), "table.jsonl"), EXPECTED)
    EXPECTED.write_parquet(tmp_path / "table[1].parquet")
    assert_frame_equal(read_table(tmp_path / "table[1].parquet"), EXPECTED)


def test_a_workbook_with_a_title_a_margin_and_notes(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "About")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Payments")
        EXPECTED.write_excel(book, sheet, position="B4")
    assert_frame_equal(read_table(tmp_path / "book.xlsx"), EXPECTED, check_dtypes=False)


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        EXPECTED.write_excel(book, "May")
        pl.DataFrame({"code": ["NA", "x"], "b": [1, 2], "c": [1, 2]}).write_excel(book, "June")
    with pytest.raises(InputError, match="--sheet"):
        read_table(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx", sheet="June").rows() == [("NA", 1, 1), ("x", 2, 2)]


def test_a_folder_and_a_glob_are_one_table(tmp_path):
    for name in ("a.csv", "b.csv", "_SUCCESS"):
        (tmp_path / name).write_text(CLEAN, encoding="utf-8")
    for source in (tmp_path, tmp_path / "*.csv"):
        assert_frame_equal(read_table(source), pl.concat([EXPECTED] * 2))


def test_a_wide_file_reads_like_a_narrow_one(read):
    rows = [["0.5", "007", "1.234", "0.25", "0.1"], ["NaN", "12", "2.500", "n/a", "x"]]
    lines = [[f"c{at}" for at in range(100)], *(row * 20 for row in rows)]
    narrow, wide = (read("\n".join(";".join(line[:n]) for line in lines)) for n in (5, 100))
    assert_frame_equal(wide[:, :5], narrow)
    assert narrow.rows() == [(0.5, "007", 1.234, 0.25, "0.1"), (None, "12", 2.5, None, "x")]


@pytest.mark.filterwarnings("ignore:In column 'gene'")
def test_codes_and_text_keep_their_spelling(read):
    table = read(
        "zip,country,gene,shop,height\n00501,NA,AA,7,5'10\"\n90210,FR,Aa,8,6'\n",
        categorical=["Shop"],
    )
    assert table.rows() == [("00501", "NA", "AA", "7", "5'10\""), ("90210", "FR", "Aa", "8", "6'")]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("7%", 0.07),
        ("1'234.5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1,5E-3", 0.0015),
        ("TRUE", True),
        ("2024/1/31 1:05 PM", dt.datetime(2024, 1, 31, 13, 5)),
        ("2024-01-31T23:00:00.5-02:00", dt.datetime(2024, 2, 1, 1, 0, 0, 500000)),
        ("Wed, 31st January 2024 12:00 am", dt.datetime(2024, 1, 31)),
    ],
)
def test_spellings(read, cell, value):
    assert read(f"a;b\n{cell};x\n")[0, "a"] == value


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        ("a;b\n1.234;x\n", {"decimal": ","}, 1234),
        ("a\tb\n1,234\tx\n", {"decimal": ","}, 1.234),
        ("a,b\n01/02/2024,x\n", {"dates": "day-first"}, dt.datetime(2024, 2, 1)),
    ],
)
def test_an_ambiguous_cell_names_its_place_and_the_option(read, content, option, value):
    with pytest.raises(InputError, match=f"line 2, column 'a'.*--{next(iter(option))}"):
        read(content)
    assert read(content, **option)[0, "a"] == value


def test_another_column_settles_an_ambiguous_one(read):
    table = read("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n")
    assert table.row(0)[::2] == (1234, dt.datetime(2024, 2, 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a,b\n" + "".join(f"{n}.5,x\n" for n in range(30)) + "12O,x\n",
            "line 32, column 'a': '12O'",
        ),
        ("a,b\n1,2\n1,2,3\n1,2\n", "line 3: it has 3 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quote opens"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("0.5,2.5\n1.5,2\n", "--header-row"),
        ("a,b\n", "no rows"),
        ("\n", "empty"),
        (CLEAN.encode("cp1252"), "--encoding"),
        ("a,b\n1," + "x" * 1_000_001 + "\n", "limit"),
    ],
    ids=range(9),
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["x.parquet", "x.xlsx", "x.jsonl", "x.csv.gz", "x.arff"])
def test_a_file_in_the_wrong_format(read, name):
    with pytest.raises(InputError, match=name):
        read(CLEAN, name)


def test_a_table_too_big_for_memory_says_what_to_use(read, monkeypatch):
    monkeypatch.setattr(reading, "free_memory", lambda: 100)
    with pytest.raises(InputError, match="--workers"):
        read(CLEAN)


@given(
    st.lists(st.text('ab,"\n ', max_size=4).map("x{}y".format), min_size=1, max_size=12),
    st.integers(20, 60),
)
def test_quoted_text_survives_any_block_boundary(tmp_path_factory, cells, block):
    expected = pl.DataFrame({"text": cells, **dict.fromkeys("bcdefg", range(len(cells)))})
    expected.write_csv(path := tmp_path_factory.mktemp("blocks") / "table.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(opening, "BLOCK_CHARACTERS", block)
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        assert_frame_equal(read_table(path, separator=","), expected)


def test_labels_merge_by_case_and_unlabelled_rows_go(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,Yes\n2, yes \n3,Yes\n4,no\n5,\n6,NA\n")
    table = Labelled.of(reading.Files.find(tmp_path, ReadOptions()).read(), "Y")
    assert (table.y.to_list(), table.n_unlabelled) == (["Yes", "Yes", "Yes", "no"], 2)
    assert table.features([], 1).matrix[:, 0].tolist() == [1, 2, 3, 4]


def test_formulas_are_written_as_text(tmp_path):
    write_table([pl.DataFrame({"=1+1": ["=1+1", "@x", "-1", "+", "-2+3"]})], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=1+1", "'=1+1", "'@x", "-1", "+", "'-2+3"]


@given(st.lists(st.sampled_from([str.lower, str.upper, str.title]), min_size=3, max_size=3))
@pytest.mark.filterwarnings("ignore:In column 'shop'")
def test_words_typed_in_any_case_read_as_the_clean_ones(tmp_path_factory, cases):
    clean = ["Main street", "no", "Éze"] * 3
    typed = [case(name) for case, name in zip(cases, clean, strict=False)] + clean[3:]
    path = tmp_path_factory.mktemp("cases") / "t.csv"
    path.write_text("\n".join(["shop", *typed]), encoding="utf-8")
    assert read_table(path)["shop"].to_list() == clean
    assert read_table(path, categorical=["shop"])["shop"].to_list() == typed


def test_case_is_kept_where_it_may_count_and_each_doubt_is_reported(read):
    with pytest.warns(UserWarning, match="In column") as said:
        table = read("code,gene,*\nxYz,AA,web\nxyz,Aa,WEB\nXYZ,AA,web\n")
    assert table.rows() == [("xYz", "AA", "web"), ("xyz", "Aa", "web"), ("XYZ", "AA", "web")]
    code, kept, merged = (str(warning.message) for warning in said)
    assert "kept apart" in code
    assert "'Aa' and 'AA' were kept apart" in kept
    assert "'WEB' and 'web' were read as one" in merged

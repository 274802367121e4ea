import datetime as dt
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarelearn import InputError, read_table

ARFF = r"""% A comment.
@RELATION 'a table'
@ATTRIBUTE 'loan size' NUMERIC % Another.
@attribute note string
@attribute day date "dd/MM/yyyy"
@attribute class {good, 'very, bad'}
@DATA
1.5, 'it\'s 5% off', 01/02/2024, good
?, "?", ?, 'very, bad' % And one more.
{1 x, 3 'very, bad'}
{}
"""
KEEL = """@relation example
@attribute Class{positive,negative}
@attribute a real[0.0,1.0]
@attribute unused integer [1, 9]
@attribute b {1, 2}
@inputs a, b
@outputs Class
@data
positive, 0.5, 3, 1
Negative , <null>, 4, 2
"""


def read(folder, content):
    (folder / "table.dat").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / "table.dat")


def test_arff_quoting_comments_gaps_and_sparse_rows(tmp_path):
    table = read(tmp_path, ARFF)
    assert table.columns == ["loan size", "note", "day", "class"]
    assert table.rows() == [
        (1.5, "it's 5% off", dt.datetime(2024, 2, 1), "good"),
        (None, "?", None, "very, bad"),
        (0, "x", None, "very, bad"),
        (0, None, None, "good"),
    ]


def test_each_date_has_its_own_format_and_spaces_may_separate(tmp_path):
    formats = ["yy-MM-dd", "dd/MM/yyyy", "MM/dd/yyyy", "\"yyyy-MM-dd'T'HH:mm\""]
    header = "".join(f"@attribute d{at} date {text}\n" for at, text in enumerate(formats))
    row = "24-03-04  04/03/2024 03/04/2024 2024-03-04T00:00 'a, b'"
    table = read(tmp_path, f"@relation r\n{header}@attribute s string\n@data\n{row}\n")
    assert table.rows() == [(*[dt.datetime(2024, 3, 4)] * 4, "a, b")]


def test_keel_keeps_its_inputs_and_puts_the_output_last(tmp_path):
    table = read(tmp_path, KEEL)
    assert table.columns == ["a", "b", "Class"]
    assert table.rows() == [(0.5, "1", "positive"), (None, "2", "negative")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("positive, 0.5", "line 11: it has 2 values"),
        ("neutral, 0.5, 3, 1", "line 11: 'neutral' is not declared"),
        ("positive, abc, 3, 1", "line 11, column 'a'"),
        ("positive, 0.5, 3, 1, {2}", "weights"),
        ("'positive, 0.5, 3, 1", "quotes"),
        ("{9 1}", "no attribute number 9"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, KEEL + row)


@given(
    st.lists(
        st.tuples(st.none() | st.floats(-1e15, 1e15), st.text("a,%{}'\"\\ ?").map("<{}>".format)),
        min_size=1,
    ),
    st.booleans(),
)
def test_any_rows_come_back(tmp_path_factory, rows, is_sparse):
    lines = ["@relation r", "@attribute x real", "@attribute t string", "@data"]
    for number, words in rows:
        cells = (
            "?" if number is None else repr(number),
            words.replace("\\", r"\\").replace("'", r"\'"),
        )
        lines.append(("{{0 {}, 1 '{}'}}" if is_sparse else "{},'{}'").format(*cells))
    assert read(tmp_path_factory.mktemp("arff"), "\n".join(lines)).rows() == rows


def test_corrupt_files_are_read_or_refused(tmp_path):
    refused = 0
    tracemalloc.start()
    for seed in range(1000):
        rng = random.Random(seed)
        data = bytearray(rng.choice([ARFF, KEEL]).encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data) + 1)
            junk = rng.choice(
                [
                    b"",
                    rng.randbytes(1),
                    *(bytes([c]) for c in b"{}',\"%@?\n\\ "),
                    b"9" * 30,
                    data[at - 25 : at],
                ]
            )
            data[at : at + rng.choice([0, 1, 1, 5, 400])] = junk
        try:
            assert read(tmp_path, bytes(data)).height > 0
        except InputError:
            refused += 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 300 < refused < 1000
    assert peak < 200e6


def test_every_public_table_is_read(public_data):
    for path in [*public_data.glob("*/*.dat"), *public_data.glob("*/*.arff")]:
        rows = [
            line for line in path.read_text().splitlines() if line.strip()[:1] not in ("", "@", "%")
        ]
        assert read_table(path).height == len(rows)

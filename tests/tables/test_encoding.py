import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarelearn import InputError
from rarelearn.tables.encoding import fit_encoding
from rarelearn.tables.labels import encode_groups, encode_labels, encode_time

CELLS = {
    "number": st.floats(-1e12, 1e12),
    "category": st.text("abcXY _", min_size=1, max_size=3).map("k{}".format),
    "boolean": st.booleans(),
    "date": st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)).map(
        lambda t: t.replace(microsecond=0)
    ),
}
NULLABLE = {"number": "Float64", "category": "string", "boolean": "boolean", "date": "M8[us]"}


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 8))
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4))
    rest = [
        draw(st.lists(st.none() | CELLS[kind], min_size=n_rows, max_size=n_rows)) for kind in kinds
    ]
    return {f"c{at}": [draw(CELLS[kind]), *rest[at]] for at, kind in enumerate(kinds)}, kinds


@given(tables())
def test_every_container_encodes_alike(table):
    columns, kinds = table
    expected = fit_encoding(pl.DataFrame(columns))[1]
    assert_array_equal(
        np.isnan(expected).T, [[cell is None for cell in c] for c in columns.values()]
    )
    frame = pd.DataFrame(columns)
    nullable = frame.astype({name: NULLABLE[kind] for name, kind in zip(frame, kinds, strict=True)})
    for X in (
        pl.DataFrame(columns),
        frame,
        nullable,
        np.array(list(columns.values()), dtype=object).T,
    ):
        encoding, matrix = fit_encoding(X)
        assert [column.kind for column in encoding.columns] == kinds
        assert_array_equal(matrix, expected)
        assert_array_equal(encoding.encode(X), expected)


@given(tables())
def test_a_row_encodes_alone_as_in_its_table(table):
    frame = pl.DataFrame(table[0])
    encoding, matrix = fit_encoding(frame)
    for row, cells in enumerate(frame.rows()):
        assert_array_equal(encoding.encode(pd.DataFrame([cells]))[0], matrix[row])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_float_array_is_not_copied(dtype, order):
    X = np.ones((5, 3), dtype, order)
    assert fit_encoding(X)[1] is X


def test_an_unseen_category_takes_its_only_loose_match():
    encoding, _ = fit_encoding(pl.DataFrame({"c": ["AA", "Aa", "Rome", "007"]}))
    codes = encoding.encode(pl.DataFrame({"c": ["Aa", "aa", " ROME", "7", "Oslo"]}))[:, 0]
    assert_array_equal(codes, [2, np.nan, 3, 0, np.nan])


@pytest.mark.parametrize("categorical", [["zip"], "zip", [1], [False, True]])
def test_declared_codes_match_across_types(categorical):
    encoding, _ = fit_encoding(pd.DataFrame({"x": [0.5, 1.5], "zip": [20, 10]}), categorical)
    for codes in ([10.0, 20.0], ["10", "20"]):
        assert_array_equal(encoding.encode(pd.DataFrame({"x": [0, 0], "zip": codes}))[:, 1], [0, 1])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "n/a", "2"], "number"),
        (["2024-01-31", "2024-02-01 10:30"], "date"),
        (["12", "13"], "category"),
        (["01.5", "2.5"], "category"),
    ],
)
def test_text_that_a_reader_left_unparsed(cells, kind):
    assert fit_encoding(pd.DataFrame({"c": cells}))[0].columns[0].kind == kind


@pytest.mark.parametrize(("mark", "last"), [(".", "lots"), (",", "0,5")])
def test_numbers_spoiled_by_text_are_refused_unless_declared(mark, last):
    frame = pd.DataFrame({"price": [f"{number}{mark}5" for number in range(1, 99)] + [last]})
    with pytest.raises(InputError, match="'price' holds numbers as text"):
        fit_encoding(frame)
    assert fit_encoding(frame, ["price"])[0].n_categories.tolist() == [99]


def test_time_zones_meet_in_utc():
    noon = pd.Timestamp("2024-01-01 12:00", tz="UTC")
    assert fit_encoding(pd.DataFrame({"t": [noon.tz_convert("Asia/Tokyo")]}))[1] == noon.timestamp()


@pytest.mark.parametrize(
    ("new", "message"), [(["1", "lots"], "'x'.*'lots'"), ([dt.date.min] * 2, "holds dates")]
)
def test_a_column_that_changed_kind_is_named(new, message):
    with pytest.raises(InputError, match=message):
        fit_encoding(pl.DataFrame({"x": [1.0, 2.0]}))[0].encode(pl.DataFrame({"x": new}))


def test_limits_and_nested_cells_are_refused():
    with pytest.raises(InputError, match="past the limit"):
        fit_encoding(np.zeros((1, 100_001)))
    with pytest.raises(InputError, match="'c' holds lists"):
        fit_encoding(pl.DataFrame({"c": [[1], [2]]}))


@given(
    st.lists(st.integers(-2000, 2000), min_size=2, max_size=15).filter(lambda y: len(set(y)) > 1)
)
def test_labels_decode_to_themselves(labels):
    for y in (
        labels,
        np.array(labels, dtype=float),
        pl.Series(labels),
        [str(label) for label in labels],
    ):
        classes, codes = encode_labels(y, len(labels))
        assert classes[codes].tolist() == list(y)
        assert classes.tolist() == sorted(set(y))


def test_rows_with_no_group_stand_alone():
    assert encode_groups(["b", None, "a", "b", None], 5).tolist() == [0, 1, 2, 0, 3]


def test_time_must_have_no_gaps():
    assert encode_time(["1970-01-02", "1970-01-01"], 2).tolist() == [86400, 0]
    with pytest.raises(InputError, match="time has gaps"):
        encode_time([1.0, np.nan], 2)

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rarelearn import InputError
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.schema import ColumnSchema, Schema
from rarelearn.tables.values import Readings

MOMENT = dt.datetime(2024, 1, 31, 22, 30, 5)
DAY, MONTH = dt.datetime(2024, 1, 31), dt.datetime(2024, 1, 1)
DATES = {
    "31JAN2024": DAY,
    "31JAN2024:22:30:05": MOMENT,
    "31jan2024 22:30:05": MOMENT,
    "31-JAN-24 10.30.05.000000 PM": MOMENT,
    "2024-01-31 23:30:05.0000000 +01:00": MOMENT,
    "2024-01-31 22:30:05+00": MOMENT,
    "Jan 31 2024 10:30:05:000PM": MOMENT,
    "Wed Jan 31 17:30:05 EST 2024": MOMENT,
    "31/Jan/2024:22:30:05 +0000": MOMENT,
    "20240131T223005Z": MOMENT,
    "2024年1月31日": DAY,
    "2024-01": MONTH,
    "2024m1": MONTH,
    "Jan-24": MONTH,
    "January 2024": MONTH,
    "01/2024": MONTH,
    "2024Q2": dt.datetime(2024, 4, 1),
}
NO_DATES = ["0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "9999-12-31", "9999-99-99"]
NO_DATES += ["0001-01-01T00:00:00", "1753-01-01", "  /  /    ", "infinity", "."]


def both(cells, kind):
    return Readings.of(np.arange(len(cells)), cells, kind).both


def seconds(moment):
    return moment.replace(tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize("cell", DATES)
def test_dates_in_files_and_frames(read, cell):
    cells = [cell, *NO_DATES]
    table = read("a;b\n" + "".join(f"{cell};x\n" for cell in cells))
    assert table["a"].to_list() == [DATES[cell]] + [None] * len(NO_DATES)
    expected = [seconds(DATES[cell])] + [np.nan] * len(NO_DATES)
    assert_array_equal(fit_schema(pd.DataFrame({"a": cells}))[1][:, 0], expected)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0:05", "1:05:30 PM", "12:00 am"], [dt.time(0, 5), dt.time(13, 5, 30), dt.time(0)]),
        (
            ["26:30:00", "1 days 00:00:01.5", "-1 days +23:00:00"],
            [dt.timedelta(hours=26.5), dt.timedelta(1, 1.5), dt.timedelta(hours=-1)],
        ),
    ],
)
def test_times_of_day_and_durations(read, cells, values):
    assert read("\n".join(["a", *cells]))["a"].to_list() == values


@pytest.mark.parametrize(
    "cell", ["2024-02-30", "2024-13", "1234-05", "555-1234", "1.2.3", "12-", "90+", "1e", "10:75"]
)
def test_what_only_looks_like_a_date_or_a_time(cell):
    assert np.isnan([both([cell], "date"), both([cell], "time")]).all()


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_float_comes_back_exactly(numbers):
    assert_array_equal(both([repr(number) for number in numbers], "number")[0], numbers)
    assert_array_equal(both([repr(n).replace(".", ",") for n in numbers], "number")[1], numbers)


@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1),
    st.sampled_from(["{}", "${}", "{} €", "USD {}"]),
    st.sampled_from(["-{}", "({})", "−{}"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_any_amount_comes_back(cents, dress, negative, marks):
    def write(amount):
        text = dress.format(f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        return negative.format(text) if amount < 0 else text

    readings = both(list(map(write, cents)), "number")
    assert_array_equal(readings[int(marks[1] == ",")], np.divide(cents, 100))


@given(
    st.lists(st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1)), min_size=1),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%a, %d %B %Y", "%b %d, %Y"]),
    st.sampled_from([" %H:%M:%S.%f", "T%H:%M:%S.%fZ", " %I:%M:%S.%f %p"]),
)
def test_any_moment_comes_back(moments, day, clock):
    readings = both([moment.strftime(day + clock) for moment in moments], "date")
    assert_array_equal(readings[int(day.startswith("%m"))], list(map(seconds, moments)))


@given(st.lists(st.text("0123456789.,-+e%$ :/\0\nnaif€", max_size=8), min_size=1, max_size=20))
def test_any_text_is_read_or_refused_alike_by_pandas_and_polars(cells):
    def outcome(frame):
        try:
            schema, matrix = fit_schema(frame({"c": cells}))
        except InputError as error:
            return str(error)
        assert_array_equal(schema.encode(frame({"c": cells})), matrix)
        return schema, np.nan_to_num(matrix, nan=-7.5).tolist()

    assert outcome(pd.DataFrame) == outcome(pl.DataFrame)


@given(
    st.lists(st.none() | st.datetimes(), min_size=1, max_size=8),
    st.sampled_from([(10, " "), (19, " "), (19, "T")]),
)
def test_the_quick_reading_of_iso_dates_equals_the_general_one(moments, form):
    cells = [
        moment and moment.isoformat(form[1])[: form[0]] for moment in [*moments, dt.datetime.min]
    ]
    column = ColumnSchema("at", "date")
    quick, general = (
        Schema((column,), True).encode(table)
        for table in (pl.DataFrame({"at": cells}), np.array(cells, dtype=object)[:, None])
    )
    assert_array_equal(quick, general)

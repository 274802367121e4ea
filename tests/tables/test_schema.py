import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from support import blobs, mixed, quick

from rarelearn import InputError
from rarelearn.estimator import TableEstimator
from rarelearn.planning.roles import encode_groups, encode_time
from rarelearn.tables.inference import fit_schema
from rarelearn.tables.labels import encode_labels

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
    expected = fit_schema(pl.DataFrame(columns))[1]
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
        schema, matrix = fit_schema(X)
        assert [column.kind for column in schema.columns] == kinds
        assert_array_equal(matrix, expected)
        assert_array_equal(schema.encode(X), expected)


@given(tables())
def test_a_row_encodes_alone_as_in_its_table(table):
    frame = pl.DataFrame(table[0])
    schema, matrix = fit_schema(frame)
    for row, cells in enumerate(frame.rows()):
        assert_array_equal(schema.encode(pd.DataFrame([cells]))[0], matrix[row])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_float_array_is_not_copied(dtype, order):
    X = np.ones((5, 3), dtype, order)
    assert fit_schema(X)[1] is X


def test_an_unseen_category_takes_its_only_loose_match():
    schema, _ = fit_schema(pl.DataFrame({"c": ["AA", "Aa", "Rome", "007"]}))
    codes = schema.encode(pl.DataFrame({"c": ["Aa", "aa", " ROME", "7", "Oslo"]}))[:, 0]
    assert_array_equal(codes, [2, np.nan, 3, 0, np.nan])


@pytest.mark.parametrize("categorical", [["zip"], "zip", [1], [False, True]])
def test_declared_codes_match_across_types(categorical):
    schema, _ = fit_schema(pd.DataFrame({"x": [0.5, 1.5], "zip": [20, 10]}), categorical)
    for codes in ([10.0, 20.0], ["10", "20"]):
        assert_array_equal(schema.encode(pd.DataFrame({"x": [0, 0], "zip": codes}))[:, 1], [0, 1])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "n/a", "2"], "number"),
        (["2024-01-31", "2024-02-01 10:30"], "date"),
        (["12", "13"], "number"),
        (["012", "13"], "category"),
    ],
)
def test_text_that_a_reader_left_unparsed(cells, kind):
    assert fit_schema(pd.DataFrame({"c": cells}))[0].columns[0].kind == kind


@pytest.mark.parametrize("ending", [".5", ",5", ""])
def test_numbers_spoiled_by_a_word_are_refused_unless_declared(ending):
    frame = pd.DataFrame({"price": [f"{number}{ending}" for number in range(1, 99)] + ["lots"]})
    with pytest.raises(InputError, match="Row 98, column 'price': 'lots' is not a number"):
        fit_schema(frame)
    assert fit_schema(frame, ["price"])[0].n_categories.tolist() == [99]


def kinds_of(X):
    return [column.kind for column in fit_schema(X)[0].columns]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_text_is_meant_as_text_only_beside_typed_numbers(frame):
    text = {"zip": ["10", "20", "10"], "way": ["web", "WEB", "web"]}
    schema, _ = fit_schema(frame(text | {"x": [0.5, 1.5, 2.5]}))
    assert [column.categories for column in schema.columns] == [("10", "20"), ("WEB", "web"), ()]
    with pytest.warns(UserWarning, match="read as one"):
        schema, _ = fit_schema(frame(text | {"x": ["0.5", "1.5", "2.5"]}))
    assert [column.categories for column in schema.columns] == [(), ("web",), ()]


def test_periods_times_and_placeholders_of_any_type():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("1970-02", periods=2, freq="M"),
            "opens": [dt.time(0, 1), None],
            "waits": pd.to_timedelta([90, None], "s"),
            "ends": [dt.date(1970, 1, 2), dt.date.max],
        }
    )
    assert kinds_of(frame) == ["date", "time", "time", "date"]
    expected = [[31 * 86400, 60, 90, 86400], [59 * 86400, np.nan, np.nan, np.nan]]
    for X in (frame, frame.astype(str), pl.from_pandas(frame.astype({"month": str}))):
        assert_array_equal(fit_schema(X)[1], expected)


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([2**60 + 1, 2**60 + 2, None]),
        pl.Series([2**60 + 1, 2**60 + 2, None], dtype=pl.Int128),
        pa.array([2**60 + 1, 2**60 + 2, None]),
    ],
)
def test_long_integers_are_exact_as_codes_and_rounded_as_numbers(column):
    X = pl.DataFrame({"c": column}) if isinstance(column, pl.Series) else pa.table({"c": column})
    assert_array_equal(fit_schema(X, "c")[1][:, 0], [0, 1, np.nan])
    assert_array_equal(fit_schema(X)[1][:, 0], [2.0**60, 2.0**60, np.nan])


@pytest.mark.parametrize(
    "wrap", [lambda table: table, lambda table: table.to_batches()[0], pa.Table.to_reader]
)
def test_arrow_containers_are_read_by_name(wrap):
    X, y = mixed()
    table, expected = X.to_arrow(), quick("rareboost").fit(X, y).predict_proba(X)
    model = quick("rareboost").fit(wrap(table), y)
    assert model.feature_names_in_.tolist() == X.columns
    assert_array_equal(model.predict_proba(wrap(table)), expected)
    with pytest.raises(InputError, match="same order"):
        model.predict(wrap(table.select([1, 0, 2, 3, 4, 5])))


def test_smote_on_arrow_timestamps_in_seconds():
    X, y = blobs(60, 10)
    when = pa.array(np.arange(60) * 1001, pa.timestamp("s"))
    result, _ = quick("SMOTE").fit_resample(pa.table({"x": X[:, 0], "when": when}), y)
    assert (len(result), result["when"].type) == (100, when.type)
    assert result["when"].cast(pa.int64()).to_numpy().max() == 59 * 1001


@pytest.mark.parametrize("name", ["auto", "rareboost", "rusboost", "SMOTE"])
def test_a_fit_that_fails_changes_nothing(name, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    X, y = mixed()
    fitted, fresh = quick(name).fit(X, y), quick(name)
    monkeypatch.setattr(TableEstimator, "_draw_seed", interrupt)
    for model in (fitted, fresh):
        before = vars(model).copy()
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[:, ::-1], y)
        assert vars(model).keys() == before.keys()
        assert all(vars(model)[key] is value for key, value in before.items())


def test_text_in_a_pandas_frame_is_read_without_polars():
    """A forked worker hangs in polars if its parent has used it."""
    code = (
        "import sys, pandas as pd; from rarelearn.tables.inference import fit_schema;"
        "X = fit_schema(pd.DataFrame({'a': ['$1,200.50'], 'b': ['02JAN1970'], 'c': ['x']}))[1];"
        "assert X.tolist() == [[1200.5, 86400, 0]] and 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_time_zones_meet_in_utc():
    noon = pd.Timestamp("2024-01-01 12:00", tz="UTC")
    assert fit_schema(pd.DataFrame({"t": [noon.tz_convert("Asia/Tokyo")]}))[1] == noon.timestamp()


@pytest.mark.parametrize(
    ("new", "message"), [(["1", "lots"], "'x'.*'lots'"), ([dt.date.min] * 2, "holds dates")]
)
def test_a_column_that_changed_kind_is_named(new, message):
    with pytest.raises(InputError, match=message):
        fit_schema(pl.DataFrame({"x": [1.0, 2.0]}))[0].encode(pl.DataFrame({"x": new}))


def test_limits_and_nested_cells_are_refused():
    with pytest.raises(InputError, match="past the limit"):
        fit_schema(np.zeros((1, 100_001)))
    with pytest.raises(InputError, match="'c' holds lists"):
        fit_schema(pl.DataFrame({"c": [[1], [2]]}))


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


def test_time_may_have_some_gaps():
    assert encode_time(["1970-01-02", "1970-01-01"], 2)[0].tolist() == [86400, 0]
    with pytest.raises(InputError, match="mostly gaps"):
        encode_time([1.0, np.nan, np.nan], 3)

"""Frames and dicts passed in memory."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from prequential import InputError, load, scan
from prequential.loading import as_panel

DAYS = [dt.date(2024, 4, day) for day in range(1, 6)]
A, B = [1.5, 2.5, None, 3.5, 4.5], [5.0, 4.0, 3.0, 2.0, 1.0]
EXPECTED = pl.DataFrame({"time": DAYS, "a": A, "b": B})
WIDE = pd.DataFrame({"a": A, "b": B}, index=pd.DatetimeIndex(DAYS))
LONG = EXPECTED.unpivot(index="time", variable_name="ticker", value_name="close")
FIELDS = pd.concat({"Close": WIDE, "Volume": WIDE * 9}, axis=1)

SAME = {
    "polars": EXPECTED,
    "lazy": EXPECTED.lazy(),
    "unsorted": EXPECTED[[3, 1, 4, 0, 2]].select("a", "time", "b"),
    "nan": EXPECTED.fill_null(np.nan),
    "narrow types": EXPECTED.cast({"a": pl.Float32, "b": pl.UInt8, "time": pl.Datetime("ms")}),
    "text": EXPECTED.cast(pl.String),
    "decimals": EXPECTED.cast({"a": pl.Decimal(9, 2)}),
    "with labels": EXPECTED.with_columns(note=pl.lit("x"), more=pl.lit([1])),
    "long": LONG,
    "long categories": LONG.cast({"ticker": pl.Categorical}),
    "arrow": pa.table({"date": DAYS, "a": A, "b": B}),
    "dict": {"date": np.array(DAYS, "M8[s]"), "a": A, "b": np.array(B, ">f4")},
    "dict of series": {"a": WIDE["a"].dropna(), "b": WIDE["b"]},
    "pandas": WIDE,
    "pandas column": WIDE.reset_index(),
    "pandas nullable": WIDE.convert_dtypes(),
    "pandas objects": WIDE.astype(object).set_axis(DAYS),
    "pandas zoned": WIDE.tz_localize("Europe/London"),
    "pandas offset": WIDE.tz_localize(dt.timezone(dt.timedelta(hours=9))),
    "pandas periods": WIDE.to_period("D"),
    "pandas long index": LONG.to_pandas().set_index(["ticker", "time"]),
    "pandas stacked": WIDE.stack(),
    "yfinance": FIELDS,
    "yfinance by ticker": FIELDS.swaplevel(axis=1),
}


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_frame(name):
    frame = as_panel(SAME[name]).frame
    assert frame.schema == EXPECTED.schema
    assert frame.equals(EXPECTED)


def test_every_numeric_column_of_a_wide_frame_is_a_series():
    columns = {"AA": B, "vol": [0, 1, 2, 3, 4], "LOW": B, "gap": [np.nan] * 5, 7: B}
    for data in (columns, pd.DataFrame(columns)):
        panel = as_panel(data)
        assert panel.names == ["AA", "vol", "LOW", "gap", "7"]
        assert panel.frame["time"].to_list() == [0, 1, 2, 3, 4]
        assert panel.stated_kind is None
        assert as_panel(panel) is panel
        assert as_panel(panel.frame).frame.equals(panel.frame)


def test_the_callers_values_are_neither_changed_nor_rescaled():
    moves = np.array([-3.25, 2.5, -999.0, 1.75, -0.5])
    panel = as_panel({"date": DAYS, "a": moves})
    assert panel.frame["a"].to_list() == moves.tolist() == [-3.25, 2.5, -999.0, 1.75, -0.5]


def test_labels_become_symbols():
    columns = {"a": ["up", "down", None, "up"], "b": [True, False, True, True], "c": [5, 5, 7, 5]}
    for data in (columns, pl.DataFrame(columns), pd.DataFrame(columns).astype({"a": "category"})):
        panel = as_panel(data)
        assert panel.kind == "symbols"
        assert panel.frame.drop("time").rows() == [(1, 1, 5), (0, 0, 5), (None, 1, 7), (1, 1, 5)]


def test_months_and_hours():
    months = as_panel(WIDE.set_axis(pd.period_range("2024-01", periods=5, freq="M")))
    assert months.frame["time"][1] == dt.date(2024, 2, 29)
    hours = pd.date_range("2024-01-02 09:00", periods=5, freq="h", tz="Asia/Tokyo")
    assert as_panel(WIDE.set_axis(hours)).frame["time"][0] == dt.datetime(2024, 1, 2, tzinfo=dt.UTC)


def test_the_kind_is_detected_where_it_is_not_stated():
    moves = np.random.default_rng(0).normal(0, 0.01, 300)
    assert as_panel({"a": moves}).kind == "returns"
    assert as_panel({"a": 1 + moves}).kind == "relatives"
    assert as_panel({"a": 50 * np.exp(moves.cumsum())}).kind == "prices"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "unequal lengths"),
        ({"a": np.ones((2, 2))}, "2 dimensions"),
        ({"a": 3}, "not a sequence"),
        ({"a": np.ones(3, complex)}, "real numbers"),
        ({}, "no numeric column"),
        (pl.DataFrame(), "no numeric column"),
        (pd.DataFrame(), "no numeric column"),
        (EXPECTED.clear(), "no rows"),
        (EXPECTED.with_columns(time=pl.lit(DAYS[0])), "conflicting duplicate"),
        (object(), "cannot read"),
    ],
)
def test_bad_frames(data, message):
    with pytest.raises(InputError, match=message):
        as_panel(data)


BARS = {name: WIDE[[name]].set_axis(["Close"], axis=1).assign(Volume=7) for name in WIDE}
MORE = {
    "dict of frames": BARS,
    "dict of polars frames": {name: pl.from_pandas(f.reset_index()) for name, f in BARS.items()},
    "dict of fields": {"open": WIDE * 2, "close": WIDE},
    "list of series": [WIDE["a"].dropna(), WIDE["b"][::-1]],
    "list of frames": [WIDE[["a"]], WIDE[["b"]]],
    "list of periods": [WIDE[:2], WIDE[2:]],
    "dates across": WIDE.T,
    "row numbers": EXPECTED.with_row_index(),
    "saved index": WIDE.assign(**{"Unnamed: 0": range(5)}),
    "calendar": WIDE.assign(year=2024, month=4),
}


@pytest.mark.parametrize("name", MORE)
def test_frames_as_people_hold_them(name):
    assert load(MORE[name]).frame.equals(EXPECTED)


def test_a_list_of_series_is_scanned_by_date_and_not_as_rows():
    moves = np.random.default_rng(0).normal(size=(600, 10))
    moves[1:, 1] += moves[:-1, 0]
    frame = pd.DataFrame(moves, pd.bdate_range("2020-01-01", periods=600), list("abcdefghij"))
    assert scan([frame[name][::-1] for name in frame]).links.row(0)[:2] == ("a", "b")


def test_dated_truth_values_are_symbols():
    panel = load(WIDE > 3)
    assert (panel.kind, panel.frame["b"].to_list()) == ("symbols", [1, 1, 0, 0, 0])


def test_the_keyword_that_an_error_suggests_works_on_a_frame():
    frame = LONG.rename({"close": "x"}).with_columns(y=1.5)
    with pytest.raises(InputError, match=r"(?s)pass column=.*to load"):
        scan(frame)
    assert load(frame, column="x").frame["a"].to_list() == A


def test_a_lone_frame_of_price_and_volume_is_one_series_as_in_a_file():
    assert load(BARS["a"]).frame["series"].to_list() == A
    assert load(BARS["a"], layout="wide").names == ["Close", "Volume"]


def test_tickers_named_like_times_are_kept_and_parts_of_the_date_are_not(tmp_path):
    dates = pl.Series(np.datetime64("2020-01-01") + np.arange(600))
    prices = 100 * np.exp(np.random.default_rng(0).normal(0, 0.02, (600, 4)).cumsum(axis=0))
    prices[:200, 1:3] = np.nan
    frame = pl.DataFrame(prices, ["AAPL", "DAY", "DT", "TS"]).with_columns(
        pl.col("TS").round(), date=dates, year=dates.dt.year(), month=dates.dt.month()
    )
    frame.fill_nan(None).write_csv(tmp_path / "x.csv")
    for data in (frame, frame.to_pandas(), tmp_path / "x.csv"):
        assert load(data).names == ["AAPL", "DAY", "DT", "TS"]


def test_an_arrow_stream_is_one_table():
    table = pa.table({"a": B * 2, "b": B[::-1] * 2})
    assert load(table.to_reader(5)).frame.equals(load(table).frame)


def test_a_list_of_frames_may_have_a_column_called_name():
    frames = [pd.DataFrame({"date": DAYS, "name": name, "close": B}) for name in "pq"]
    assert load(frames).names == ["p", "q"]

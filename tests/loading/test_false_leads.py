"""Layouts in which a careless reading would shift one series against another."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal

import prequential as preq
from prequential.loading import as_panel

RNG = np.random.default_rng(0)
DAYS = pd.bdate_range("2024-02-19", periods=60, name="Date")
WIDE = pd.DataFrame(100 + RNG.normal(size=(60, 3)).cumsum(0), DAYS, ["A", "B", "C"]).round(2)
EXPECTED = pl.DataFrame({"time": list(DAYS.date), **{n: WIDE[n].to_numpy() for n in WIDE}})
SECONDS = RNG.exponential(60, 400).cumsum().round(3)
PRICES = (100 + RNG.normal(0, 0.01, 400).cumsum()).round(3)


@pytest.mark.parametrize("named", [True, False])
def test_markets_joined_on_their_midnights_in_utc_are_daily(tmp_path, named):
    zones = {"A": "Asia/Tokyo", "B": "America/New_York", "C": "Europe/London"}
    columns = {name: WIDE[name].tz_localize(zone).tz_convert("UTC") for name, zone in zones.items()}
    joined = pd.concat(columns, axis=1, sort=True)
    joined = joined if named else joined.tz_localize(None)
    joined.to_csv(tmp_path / "x.csv")
    assert_frame_equal(as_panel(joined).frame, EXPECTED)
    assert_frame_equal(preq.load(tmp_path / "x.csv").frame, EXPECTED)


def test_markets_joined_on_their_closing_times_keep_them():
    hours = {"A": 6, "B": 16, "C": 21}
    columns = {name: WIDE[name].shift(hour, "h").tz_localize("UTC") for name, hour in hours.items()}
    frame = as_panel(pd.concat(columns, axis=1, sort=True)).frame
    assert frame["time"].dt.hour().to_list() == [6, 16, 21] * len(DAYS)


def test_a_zone_keeps_the_dates_of_a_market_that_opens_on_sundays(tmp_path):
    WIDE.set_axis(DAYS - pd.Timedelta(hours=9)).to_csv(tmp_path / "x.csv")
    assert preq.load(tmp_path, zone="Asia/Riyadh").frame["time"][0] == dt.date(2024, 2, 18)


@pytest.mark.parametrize("pattern", ["{}.csv", "sp500_{}_prices.csv"])
def test_of_a_file_per_field_only_the_closes_are_read(tmp_path, pattern):
    for field, table in {"open": WIDE.shift(), "close": WIDE, "volume": WIDE * 100}.items():
        table.to_csv(tmp_path / pattern.format(field))
    panel = preq.load(tmp_path)
    assert_frame_equal(panel.frame, EXPECTED)
    assert pattern.format("open") in panel.notes[-1]
    assert len(preq.load(sorted(tmp_path.iterdir())).names) == 9


def test_fields_of_other_series_are_kept(tmp_path):
    WIDE.to_csv(tmp_path / "close.csv")
    WIDE.rename(columns=str.lower).add_suffix("10y").to_csv(tmp_path / "yield.csv")
    assert len(preq.load(tmp_path).names) == 6


def test_a_file_per_day_may_be_dated_by_its_name(tmp_path):
    for day, row in WIDE.iterrows():
        row.rename_axis("symbol").rename("close").to_csv(tmp_path / f"eod_{day:%Y%m%d}.csv")
    assert_frame_equal(preq.load(tmp_path).frame, EXPECTED)


def test_an_unnamed_index_of_packed_dates_orders_the_rows():
    packed = WIDE.set_axis(DAYS.strftime("%Y%m%d").astype(int).rename(None))
    assert_frame_equal(as_panel(packed[::-1]).frame, EXPECTED)


@pytest.mark.parametrize("start", [0, 34_200])
def test_ticks_timed_in_seconds_keep_their_times(tmp_path, start):
    for name, rows in {"fast": slice(None), "slow": slice(None, None, 7)}.items():
        ticks = pl.DataFrame({"time": start + SECONDS[rows], "price": PRICES[rows]})
        ticks.write_csv(tmp_path / f"{name}.csv")
    frame = preq.load(tmp_path).frame
    assert frame["time"].dt.epoch("us").to_numpy() / 1e6 == pytest.approx(start + SECONDS)
    assert frame["slow"].gather_every(7).to_list() == PRICES[::7].tolist()


def test_fractional_steps_line_up_across_files(tmp_path):
    table = pl.DataFrame({"time": 0.25 + np.arange(40) / 4, "price": PRICES[:40]})
    table.write_csv(tmp_path / "a.csv")
    table[5:].write_csv(tmp_path / "b.csv")
    frame = preq.load(tmp_path).frame.drop_nulls()
    assert frame["a"].to_list() == frame["b"].to_list() == PRICES[5:40].tolist()


@pytest.mark.parametrize(
    ("key", "ratio", "series"), [("venue", 1, 2), ("what", 3, 2), ("what", 1.001, 1)]
)
def test_interleaved_ticks_are_parted_by_a_venue_or_by_their_levels(key, ratio, series):
    second = np.arange(400) % 3 == 1
    ticks = {
        "time": np.datetime64("2024-03-14") + (SECONDS * 1000).astype("timedelta64[ms]"),
        key: np.where(second, "q", "p"),
        "price": PRICES * np.where(second, ratio, 1),
    }
    assert len(as_panel(pl.DataFrame(ticks)).names) == series


@pytest.mark.parametrize("decimals", [2, 12])
def test_interpolated_weekends_do_not_lead(decimals):
    prices = simulate(0, 30).prices
    real = pd.DataFrame(prices, pd.bdate_range("2005-01-03", periods=len(prices))).round(decimals)
    result = preq.scan(real.asfreq("D").interpolate().round(decimals))
    assert result.table.equals(preq.scan(real).table)
    assert any("interpolated" in note for note in result.notes)


def test_real_or_repeated_weekends_are_kept():
    days = pd.date_range("2020-01-01", periods=1000)
    moves = np.random.default_rng(0).normal(0, 0.01, (1000, 3))
    moves[days.day_of_week >= 5] *= [0.3, 0, 1]
    notes = preq.scan(pd.DataFrame(100 * np.exp(moves.cumsum(axis=0)), days)).notes
    assert not any("interpolated" in note for note in notes)


def test_a_saudi_ticker_keeps_its_sundays_where_tokyos_midnights_are_moved(tmp_path):
    stamped = WIDE["A"].rename("Close").set_axis(DAYS - pd.Timedelta(hours=9))
    for name in ("2222.SR", "7203.T"):
        stamped.to_csv(tmp_path / f"{name}.csv")
    frame = preq.load(tmp_path).frame
    assert frame.drop_nulls("2222.SR")["time"].to_list() == list(stamped.index.date)
    assert frame.drop_nulls("7203.T")["time"].to_list() == list(DAYS.date)
    assert "evening before" not in repr(preq.load(tmp_path / "2222.SR.csv"))


@pytest.mark.parametrize(("bar_times", "days", "to_friday"), [("start", -5, 5), ("end", 2, 0)])
def test_weeks_dated_on_sundays_must_say_which_end_that_is(tmp_path, bar_times, days, to_friday):
    WIDE[["A"]].to_csv(tmp_path / "daily.csv")
    weekly = WIDE[["B"]][4::5].shift(days, "D")
    weekly.to_csv(tmp_path / "weekly.csv")
    assert preq.load(tmp_path / "weekly.csv").time.to_list() == list(weekly.index.date)
    with pytest.raises(preq.InputError, match=r"weekly.csv .* Sundays.*bar_times"):
        preq.load(tmp_path)
    found = preq.load(tmp_path, bar_times=bar_times).frame.drop_nulls("B")
    assert found["time"].to_list() == list(weekly.shift(to_friday, "D").index.date)


@pytest.mark.parametrize("spelling", ["%m/%d/%y", "%d-%b-%y", "%y%m%d"])
@pytest.mark.parametrize(("years_ago", "years"), [(101, 90), (99, 98), (60, 59), (5, 6)])
def test_a_history_with_two_digit_years_is_not_cut_in_two(tmp_path, spelling, years_ago, years):
    first = dt.date(dt.date.today().year - years_ago, 7, 1)
    days = pd.date_range(first, periods=21 * years, freq="17D")
    closes = pd.Series(100 + np.arange(len(days)) / 100, days.strftime(spelling), name="Close")
    closes.rename_axis("Date").to_csv(tmp_path / "x.csv")
    assert preq.load(tmp_path).time.to_list() == list(days.date)

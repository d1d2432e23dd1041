"""Ticks stay sparse, and times keep their meaning across markets."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prequential as preq
from prequential.loading import _panel

RNG = np.random.default_rng(0)
START = 1_704_205_800_000_000
TICKS = pl.DataFrame(
    {
        "time": (START + RNG.integers(0, 3, 3000).cumsum() * 1000).astype("datetime64[us]"),
        "symbol": RNG.choice(list("ABCDEFG"), 3000),
        "price": (100 + RNG.normal(0, 0.1, 3000).cumsum()).round(2),
    }
)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "folder", "newest first"])
def test_observations_are_each_symbols_last_ticks_and_need_no_frame(form, tmp_path, monkeypatch):
    monkeypatch.setattr(_panel, "MOST_CELLS", 10)
    if form == "folder":
        for (symbol,), own in TICKS.group_by("symbol"):
            own.drop("symbol").write_csv(tmp_path / f"{symbol}.csv")
    elif form in ("csv", "parquet"):
        getattr(TICKS, f"write_{form}")(tmp_path / f"x.{form}")
    panel = preq.load({"frame": TICKS, "newest first": TICKS.reverse()}.get(form, tmp_path))
    panel = pickle.loads(pickle.dumps(panel))
    assert (panel.is_intraday, panel.kind, sorted(panel.names)) == (True, "prices", [*"ABCDEFG"])
    assert "7 series" in repr(panel)
    for name, (times, values) in zip(panel.names, panel.observations(), strict=True):
        own = TICKS.filter(symbol=name).unique("time", keep="last", maintain_order=True)
        assert times.tolist() == own["time"].dt.epoch("us").to_list()
        assert values.tolist() == own["price"].to_list()
    with pytest.raises(preq.LimitError, match="observations"):
        _ = panel.frame


def test_the_frame_of_ticks_is_their_pivot():
    wide = TICKS.pivot("symbol", index="time", values="price", aggregate_function="last")
    panel = preq.load(TICKS)
    assert panel.frame.equals(wide)
    assert panel.select(["C", "A"]).frame.equals(
        wide["time", "C", "A"].filter(pl.any_horizontal(pl.col("C", "A").is_not_null()))
    )
    for dense, sparse in zip(preq.Panel(wide).observations(), panel.observations(), strict=True):
        np.testing.assert_array_equal(dense, sparse)


def test_the_kind_of_ticks_is_found_from_their_values():
    moves = TICKS.select("time", "symbol", x=RNG.normal(0, 0.01, 3000))
    assert preq.load(moves).kind == "returns"


def test_daily_observations_are_at_midnight():
    panel = preq.load({"date": [dt.date(1970, 1, 2), dt.date(1970, 1, 3)], "a": [None, 1.5]})
    assert not panel.is_intraday
    assert [side.tolist() for side in panel.observations()[0]] == [[172_800_000_000], [1.5]]


@pytest.mark.parametrize(
    ("zone", "hour", "week"),
    [
        ("Asia/Riyadh", 15, "Sun Mon Tue Wed Thu"),
        ("Asia/Riyadh", 0, "Sun Mon Tue Wed Thu"),
        ("Africa/Cairo", 14.5, "Sun Mon Tue Wed Thu"),
        ("Asia/Jerusalem", 17.5, "Sun Mon Tue Wed Thu"),
        ("Pacific/Auckland", 0, "Mon Tue Wed Thu Fri"),
        ("Asia/Kolkata", 0, "Mon Tue Wed Thu Fri"),
    ],
)
def test_a_bar_stamped_in_utc_keeps_its_trading_date(zone, hour, week, tmp_path):
    days = pd.bdate_range("2021-01-03", periods=250, freq="C", weekmask=week)
    stamps = (days + pd.Timedelta(hours=hour)).tz_localize(zone).tz_convert("UTC")
    pd.DataFrame({"Close": TICKS["price"][:250].to_list()}, stamps).to_csv(tmp_path / "2222.SR.csv")
    assert preq.load(tmp_path).frame["time"].to_list() == list(days.date)


def test_local_times_of_different_zones_are_not_taken_as_one_clock(tmp_path):
    hours = pd.date_range("2024-03-04", periods=900, freq="h", tz="UTC")
    hours = hours[(hours.hour >= 8) & (hours.hour < 16) & (hours.day_of_week < 5)]
    zones = {"^GDAXI": "Europe/Berlin", "^FCHI": "Europe/Paris", "^FTSE": "Europe/London"}
    for name, zone in zones.items():
        bars = pd.DataFrame({"Close": TICKS["price"][: len(hours)].to_list()}, hours)
        bars.tz_convert(zone).tz_localize(None).to_csv(tmp_path / f"{name}.csv")
    with pytest.raises(preq.InputError, match=r'different zones.*zone="local"'):
        preq.load(tmp_path)
    frame = preq.load(tmp_path, zone="local").frame
    assert frame["time"].to_list() == frame.drop_nulls()["time"].to_list() == list(hours)
    assert preq.load([tmp_path / "^GDAXI.csv", tmp_path / "^FCHI.csv"]).frame.height == len(hours)
    (tmp_path / "^FCHI.csv").rename(tmp_path / "mine.csv")
    with pytest.raises(preq.InputError, match='"mine" does not show its market'):
        preq.load(tmp_path, zone="local")

"""Closing times, against exchange_calendars' own schedules and the standard library's zones."""

import datetime as dt
from zoneinfo import ZoneInfo

import exchange_calendars
import numpy as np
import pytest

from prequential import InputError
from prequential._core.scan import shown_by
from prequential.leads._clocks import closing_times


def days(*texts):
    return np.array(texts, dtype="datetime64[D]")


def utc(value, *dates):
    (instants,) = closing_times(["x"], days(*dates), value).instants
    return [str(instant)[:16] for instant in instants.astype("datetime64[us]")]


@pytest.mark.parametrize("code", ["XNYS", "XHKG", "XTKS", "XLON", "XKRX", "XSGO", "XTAE", "24/7"])
def test_closes_match_the_calendars_schedule(code):
    calendar = exchange_calendars.get_calendar(code, start="2015-01-01", end="2025-12-31")
    sessions = calendar.sessions.to_numpy("datetime64[D]")
    (instants,) = closing_times(["x"], sessions, code).instants
    np.testing.assert_array_equal(instants, calendar.closes_nanos // 1000)


def test_an_exchange_closes_on_holidays_and_outside_its_calendars_years():
    assert utc("XTKS", "1965-01-05", "2024-01-01", "2024-11-05", "2090-06-01") == [
        "1965-01-05T06:00",
        "2024-01-01T06:00",
        "2024-11-05T06:30",
        "2090-06-01T06:30",
    ]
    assert utc("nasdaq", "2023-11-24", "2023-11-25") == ["2023-11-24T18:00", "2023-11-25T21:00"]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Sydney", "Asia/Kolkata"])
def test_a_time_and_zone_follows_daylight_saving(zone):
    dates = np.arange("1970-01-01", "2030-01-01", 3, dtype="datetime64[D]")
    (instants,) = closing_times(["x"], dates, f"16:00 {zone}").instants
    closes = (dt.datetime.combine(day, dt.time(16), ZoneInfo(zone)) for day in dates.tolist())
    assert instants.tolist() == [int(close.timestamp()) * 10**6 for close in closes]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("05:00 UTC", "2024-03-10T05:00"),
        ("24:00 UTC", "2024-03-11T00:00"),
        ("4:00pm America/New_York", "2024-03-10T20:00"),
        ("15:30 +05:30", "2024-03-10T10:00"),
        ("16:00 UTC-5", "2024-03-10T21:00"),
        ("02:30 America/New_York", "2024-03-10T07:30"),
    ],
)
def test_spellings_of_a_time(value, expected):
    assert utc(value, "2024-03-10") == [expected]


def test_closes_outrank_tickers_and_equal_clocks_are_shared():
    names = ["^HSI", "^DJI", "fund", "A", "^N225"]
    clocks = closing_times(names, days("2024-01-02"), {"fund": "NYSE", "^N225": "05:00 UTC"})
    assert clocks.of_series == [0, 1, 1, None, 2]
    assert clocks.labels[0] == "XHKG, 16:00 Asia/Hong_Kong"
    assert clocks.labels[3:] == [None, "05:00 UTC"]
    listed = closing_times(["a", "b", "c"], days(), ["05:00 UTC", None, "XLON"])
    assert listed.labels == ["05:00 UTC", None, "XLON, 16:30 Europe/London"]


@pytest.mark.parametrize(
    ("closes", "message"),
    [
        ({"^hsi": "XHKG"}, r'not a series; did you mean "\^HSI"'),
        (["XHKG"], "1 values for 2 series"),
        ("XHKK", 'no such exchange; did you mean "XHKG"'),
        ("16:00", "names no zone"),
        ("25:00 UTC", "not a time of day"),
        ("16:00 America/NewYork", 'did you mean "America/New_York"'),
        ("16:00 EST", "summer time"),
        ({"b": 16}, 'close of "b" must be'),
        (16, "must be a dict"),
        ("", "no such exchange"),
    ],
)
def test_bad_closes_are_explained(closes, message):
    with pytest.raises(InputError, match=message):
        closing_times(["^HSI", "b"], days("2024-01-02"), closes)


@pytest.mark.parametrize(
    ("close", "names"),
    [
        ("XNYS", "^DJI,^GSPC,^NDX,^spx_d,%5EGSPC,^DJI (1),AAA.US,aapl_us_d,IBM US Equity"),
        ("XTKS", "^N225,^NKX,NKY Index,7203.T,7203.jp,7203 JT Equity"),
        ("XLON", "^UKX,^FTSE,.FTSE,VOD.L,BT-A.L,vod.uk"),
        ("XSHG", "^SSEC,000001.SS"),
        ("XBOM", "^BSESN,M&M.NS"),
        ("XHKG", "^HSI,0700.HK"),
        ("XIDX", "^JKSE"),
        ("XKLS", "^KLCI,^KLSE"),
        ("XSES", "^STI"),
        ("24:00 UTC", "BTC-USD,ETH/BTC,AAA/USDT,BTCUSDT"),
        (None, "BRK.B,A,nikkei_copy,HSI,DAX,SPX,^HSI_copy,^XYZ,CL.F,EUR-USD,AT.T,price.to,BTC.V,0"),
    ],
)
def test_tickers(close, names):
    assert {shown_by(name)[1] for name in names.split(",")} == {close}


@pytest.mark.parametrize(
    ("time", "names"),
    [
        ("13:30 America/New_York", "GC=F,GC%3DF,GC1 Comdty"),
        ("14:15 America/New_York", "ZC=F,C 1 Comdty"),
        ("12:00 America/New_York", "DEXUSEU"),
        ("17:00 America/New_York", "EURUSD Curncy"),
        ("snapshot", "JPY=X,EURUSD=X"),
        ("unknown", "KC=F,cl.f,gc_f_d,CL1!,CLc1,ESZ24,EUR/USD,xauusd,BTC.V,btc_v_d"),
        (None, "CL,GOLD,SPY,BRK.B,F,s12"),
    ],
)
def test_futures_and_currencies(time, names):
    assert {close or kind for kind, close in map(shown_by, names.split(","))} == {time}

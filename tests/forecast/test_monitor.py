"""The monitor never peeks, does not care how rows arrive, and resumes exactly."""

import pickle
from pathlib import Path

import hard_markets as hard
import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulate
from scanning import as_given, dated, pairs, tick_streams

import prequential as preq
from prequential._core.scan import backends

MARKET = simulate(0, 12, 900, link="linear", holidays="missing", late_listings=True)
ZONES = simulate(1, 6, 900, link="linear", time_zones=True)
TICKERS = ["^N225", "^GDAXI", "^DJI", "^HSI", "BTC-USD", "GC=F"]
CASES = {
    "array": lambda: (MARKET.prices, {}),
    "dated": lambda: (dated(MARKET.prices), {}),
    "undated closes": lambda: (ZONES.prices, {"closes": ZONES.closes}),
    "tickers": lambda: (dated(ZONES.prices, TICKERS), {}),
    "bars": lambda: (as_given(hard.minute_bars(np.random.default_rng(0), days=3), 6), {}),
    "ticks": lambda: (tick_streams(0, delay=5, seconds=1000), {}),
    "chosen": lambda: (MARKET.prices, {"sources": [4, 0], "targets": [1, 5, 0], "lags": 1}),
}


def same(a, b):
    return a.forecast().equals(b.forecast()) and a.links.equals(b.links) and a.span == b.span


@pytest.mark.parametrize("case", CASES)
def test_bars_batches_and_files_give_what_the_replay_does(case, tmp_path):
    data, options = CASES[case]()
    walk, monitor = preq.walk_forward(data, **options), preq.Monitor(data[:300], **options)
    targets = [walk.names.index(name) for name in monitor.forecast()["target"]]
    for row in range(300, 340):
        assert monitor.forecast()["p_up"].to_list() == walk.p_up[row, targets].tolist()
        monitor.update(data[row : row + 1])
    monitor.update(data[340:600])
    monitor.save(tmp_path / "state")
    monitor = pickle.loads(pickle.dumps(preq.Monitor.load(tmp_path / "state")))
    assert monitor.update(data[600:]).rows == len(data) - 600
    assert same(monitor, walk.monitor)
    assert np.ptp(walk.p_up[:, targets]) > 0.01


@pytest.mark.parametrize("cut", [30, 300, 899])
@pytest.mark.parametrize("shape", [np.asarray, dated])
def test_later_prices_change_no_earlier_forecast(cut, shape):
    changed = MARKET.prices.copy()
    changed[cut:] *= np.exp(np.random.default_rng(0).normal(0, 0.05, changed[cut:].shape))
    changed[cut, 3] = np.nan
    a, b = (preq.walk_forward(shape(prices)) for prices in (MARKET.prices, changed))
    for name in ("p_up", "p_up_alone", "expected"):
        assert np.array_equal(getattr(a, name)[: cut + 1], getattr(b, name)[: cut + 1])
    assert not same(a.monitor, b.monitor)


def test_threads_and_instruction_sets_change_nothing(monkeypatch):
    prices = simulate(0, 40, 400, link="linear").prices
    expected = preq.Monitor(prices, threads=1)._bytes()
    for backend in backends():
        monkeypatch.setenv("PREQUENTIAL_SIMD", backend)
        assert preq.Monitor(prices, threads=3)._bytes() == expected


def test_the_state_does_not_grow():
    prices = simulate(0, 20, 6000).prices
    early, late = (len(pickle.dumps(preq.Monitor(prices[:rows]))) for rows in (1100, 6000))
    assert late < 1.02 * early


def test_a_state_of_format_1_resumes():
    prices = simulate(0, 2, 900, link="linear").prices
    monitor = preq.Monitor.load(Path(__file__).with_name("format1.monitor"))
    assert monitor.rows == 800
    monitor.update(dated(prices, ["^DJI", "^GSPC"]))
    assert monitor.rows == 900
    assert monitor.links["source", "target"].rows() == [("^DJI", "^GSPC")]


def test_a_young_state_of_format_2_completes_its_last_date():
    frame = dated(simulate(0, 2, 900, link="linear").prices, ["^DJI", "^GSPC"])
    monitor = preq.Monitor.load(Path(__file__).with_name("format2.monitor"))
    assert monitor.rows == 100
    assert monitor.update(frame[99:100]["date", "^GSPC"]).rows == 1
    assert monitor.update(frame).revisions.is_empty()
    assert monitor.links["source", "target"].rows() == [("^DJI", "^GSPC")]


def test_a_damaged_state_is_refused(tmp_path):
    (tmp_path / "state").write_bytes(preq.Monitor(MARKET.prices)._bytes()[:-9])
    with pytest.raises(preq.FormatError, match="truncated or altered"):
        preq.Monitor.load(tmp_path / "state")


def test_new_rows_are_matched_by_name_and_old_ones_are_passed_over():
    frame = dated(MARKET.prices)
    monitor = preq.Monitor(frame[:500])
    monitor.update(frame[400:600].select("date", *frame.columns[:0:-1]))
    monitor.update(frame[600:601].to_pandas().set_index("date"))
    assert monitor.update(frame).rows == 299
    assert monitor.update(frame[:0]).rows == 0
    assert same(monitor, preq.Monitor(frame))


def test_revised_history_is_named_and_makes_no_false_jump():
    frame = dated(ZONES.prices)
    monitor, split = preq.Monitor(frame[:800]), frame.with_columns(pl.col("2") / 2)
    with pytest.warns(preq.DataWarning, match="revised: 2 between 2013-01-"):
        assert monitor.update(split[790:]).revisions["series"].to_list() == ["2"]
    assert same(monitor, preq.Monitor(frame))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lambda frame: frame.rename({"3": "three"}), "no series three"),
        (lambda frame: frame.drop("date").to_numpy(), "have dates, and these no dates"),
    ],
)
def test_rows_that_do_not_fit_are_refused_whole(rows, message):
    frame = dated(MARKET.prices)
    monitor = preq.Monitor(frame[:500])
    with pytest.raises(preq.InputError, match=message):
        monitor.update(rows(frame[500:]))
    assert monitor.rows == 500


def test_what_cannot_be_forecast_is_refused():
    with pytest.raises(preq.InputError, match="12 series, and these rows have 3"):
        preq.Monitor(MARKET.prices).update([1.0, 2.0, 3.0])
    with pytest.raises(preq.InputError, match="rises and falls"):
        preq.Monitor(np.random.default_rng(0).integers(0, 3, (500, 3)))
    with pytest.raises(preq.InputError, match="too few rows"):
        preq.Monitor(MARKET.prices[:3])
    with pytest.raises(preq.LimitError, match="choose sources or targets"):
        preq.Monitor(np.ones((10, 6000)))


def test_a_forecast_names_its_sources_and_its_interval_covers():
    market = simulate(2, 10, link="linear")
    monitor, covered = preq.Monitor(market.prices[:2200]), []
    for last, bar in zip(market.prices[2199:], market.prices[2200:], strict=False):
        low, high = monitor.forecast()["low", "high"].to_numpy().T
        covered += list((low <= np.log(bar / last)) & (np.log(bar / last) <= high))
        monitor.update(bar)
    assert abs(np.mean(covered) - 0.9) < 0.02
    assert set(pairs(monitor.links)) == market.links
    assert monitor.forecast()["sources"][1].to_list() == ["0"]
    assert "5 links among 10 series" in repr(monitor)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/New_York"])
@pytest.mark.parametrize("every", ["h", "B"])
def test_one_bar_keeps_the_history_s_kind_of_time(zone, every):
    index = pd.date_range("2020-01-01 16:00", periods=330, freq=every, tz=zone)
    frame = pd.DataFrame(ZONES.prices[:330], index, list("abcdef"))
    monitor = preq.Monitor(frame[:300])
    assert [monitor.update(frame[row : row + 1]).rows for row in range(300, 330)] == [1] * 30
    assert monitor.update(frame[:0]).rows == 0
    assert same(monitor, preq.Monitor(frame))


def test_an_undated_bar_may_be_a_row_or_a_dict():
    frame = pd.DataFrame(ZONES.prices, columns=list("abcdef"))
    monitor = preq.Monitor(frame[:-2])
    monitor.update(frame.iloc[-2])
    monitor.update(frame.iloc[-1, ::-1].to_dict())
    assert same(monitor, preq.Monitor(frame))


def test_one_row_of_a_file_in_percent_is_in_percent_too(tmp_path):
    frame = dated((100 * np.diff(np.log(ZONES.prices), axis=0)).round(2), list("abcdef"))
    frame.write_csv(tmp_path / "all.csv")
    frame[:890].write_csv(path := tmp_path / "part.csv")
    monitor = preq.Monitor(path)
    for row in range(890, 899):
        frame[row].write_csv(path)
        monitor.update(path)
    assert same(monitor, preq.Monitor(tmp_path / "all.csv"))


def test_revising_an_old_row_keeps_the_last_price():
    frame = dated(ZONES.prices)
    monitor = preq.Monitor(frame[:-1])
    with pytest.warns(preq.DataWarning):
        monitor.update(frame[-4:-2].with_columns(pl.exclude("date") * 1.1))
    monitor.update(frame[-1])
    assert same(monitor, preq.Monitor(frame))


def by_bars(frame, start, stop):
    """A monitor that starts on a few rows and then takes one at a time, and the links reported."""
    monitor, links = preq.Monitor(frame[:start]), set()
    for rows in [*(frame[row : row + 1] for row in range(start, stop)), frame[stop:]]:
        for change, *pair in monitor.update(rows).changes["change", "source", "target"].rows():
            (links.add if change == "born" else links.remove)(tuple(pair))
    return monitor, links


def test_a_monitor_that_starts_on_a_month_learns_its_exchange_later(shared):
    frame = pl.read_csv(shared / "data/size_deciles.csv.gz", try_parse_dates=True)[:2000]
    assert "closing time" in preq.Monitor(frame[:20]).notes[0]
    monitor, links = by_bars(frame, 20, 300)
    assert same(monitor, preq.Monitor(frame))
    assert links == set(monitor.links["source", "target"].rows()) != set()


@pytest.mark.parametrize("shape", [np.asarray, dated])
def test_relatives_that_pass_for_prices_at_first_are_read_again(shape):
    relatives = ZONES.prices[1:] / ZONES.prices[:-1]
    relatives[:12] = np.linspace(1, 1.01, 72).reshape(12, 6) ** np.arange(1, 13)[:, None]
    data = shape(relatives)
    assert preq.Monitor(data[:12])._core.facts()["reading"][0] == "prices"
    monitor = pickle.loads(pickle.dumps(preq.Monitor(data[:12])))
    monitor.update(data[12:])
    assert monitor._core.facts()["reading"][0] == "relatives"
    assert same(monitor, preq.Monitor(data))


def test_clocks_that_agree_in_winter_part_in_summer():
    frame = dated(ZONES.prices[:, :2], ["a", "b"])
    closes = {"a": "16:00 Europe/London", "b": "16:00 UTC"}
    monitor = preq.Monitor(frame[:20], closes=closes)
    monitor.update(frame[20:])
    assert same(monitor, preq.Monitor(frame, closes=closes))


def test_rows_that_are_read_again_keep_a_split_out(shared):
    frame = pl.read_csv(shared / "data/size_deciles.csv.gz", try_parse_dates=True)[:600]
    frame = frame.with_columns((pl.exclude("Date") + 1).cum_prod())
    monitor, split = preq.Monitor(frame[:60]), frame.with_columns(pl.col("D2") / 2)
    with pytest.warns(preq.DataWarning, match="revised: D2"):
        monitor.update(split[55:61])
    assert not monitor.update(split[55:]).revisions.height
    assert same(monitor, preq.Monitor(frame))


@pytest.mark.parametrize("start", [200, 1100])
@pytest.mark.parametrize("overlap", [0, 3])
def test_a_market_that_closes_after_each_update_is_learnt_the_next_day(start, overlap):
    frame = dated(simulate(1, 6, start + 30, link="linear", time_zones=True).prices, TICKERS)
    monitor = preq.Monitor(frame[:start])
    for row in range(start, len(frame)):
        so_far = frame[row - 1 - overlap : row + 1].clone()
        so_far[len(so_far) - 1, "^DJI"] = None
        assert monitor.update(so_far).revisions.is_empty()
        monitor = pickle.loads(pickle.dumps(monitor))
    assert monitor.update(frame[-1:]["date", "^DJI"]).rows == 1
    assert same(monitor, preq.Monitor(frame))


def test_weeks_that_were_splined_to_days_are_left_out():
    weekly = pd.DataFrame(simulate(4, 10, 1501).prices)
    weekly.iloc[np.arange(1501) % 5 > 0, :5] = np.nan
    walk = preq.walk_forward(weekly.interpolate("cubic"))
    assert "later news: 0, 1, 2, 3, 4." in walk.monitor.notes[0]
    assert walk.total.hit_rate < 0.53


def test_a_delisted_source_s_link_ends():
    prices = simulate(0, 10, 1200, link="linear").prices
    prices[900:, 0] = np.nan
    assert (0, 1) in pairs(preq.Monitor(prices[:900]).links)
    monitor = preq.Monitor(prices)
    assert (0, 1) not in pairs(monitor.links)
    assert monitor.forecast()["after"][:2].to_list() == [899, 1199]

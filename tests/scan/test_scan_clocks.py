"""Daily closes: what a wrong clock or a filled gap would fake, and what doubt must not hide."""

from datetime import timedelta

import exchange_calendars
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hard_markets import NO_LEADS, planted, time_zones
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import as_given, dated, pairs, row, weekdays

import prequential as preq

TESTED = ["lag", "bits", "p", "n"]


def prices(returns):
    return 100 * np.exp(0.01 * np.cumsum(returns, axis=0))


def renamed(frame):
    return frame.rename({name: f"s{i}" for i, name in enumerate(frame.columns[1:])})


def sessions(*codes):
    """The days from 2012 to 2021 on which all these exchanges were open."""
    each = (exchange_calendars.get_calendar(code, "2012-01-01", "2021-12-31") for code in codes)
    common = set.intersection(*(set(calendar.sessions.date) for calendar in each))
    return pl.Series(sorted(common))


def on(days, values, names=None):
    return dated(values[: len(days)], names).with_columns(date=days)


def write(folder, name, times, closes):
    pl.DataFrame({"time": times, "close": closes}).write_csv(folder / f"{name}.csv")


def utc(days, hours):
    return pl.Series(days).cast(pl.Datetime("us", "UTC")) + timedelta(hours=hours)


def hourly(seed, days, series):
    """Prices that share most of their news, of shape (days, hours, series)."""
    rng = np.random.default_rng(seed)
    moves = rng.normal(size=(24 * days, 1)) + 0.5 * rng.normal(size=(24 * days, series))
    return prices(moves / 5).reshape(days, 24, series)


def test_stock_funds_overlap_metals_and_currencies(shared):
    result = preq.scan(shared / "data/cross_asset")
    assert result.links.is_empty()
    assert result.clocks["GC=F"] == "13:30 America/New_York"
    for source, target in [("SPY", "SI=F"), ("XLB", "GC=F"), ("SPY", "JPY=X")]:
        assert row(result.overlaps, source, target)["effect"] > 0
    assert "overlaps. An overlap is not a lead" in str(result)


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        ("cross_asset", ["SPY", "EURUSD=X", "GBPUSD=X", "JPY=X"]),
        ("world_indices", ["^DJI", "^HSI"]),
    ],
)
def test_an_inner_join_proves_no_clock(shared, folder, names):
    joined = preq.load([shared / f"data/{folder}/{name}.csv" for name in names]).frame.drop_nulls()
    for frame in (joined, renamed(joined)):
        result = preq.scan(frame)
        assert result.links.is_empty()
        assert not result.overlaps.is_empty()


@pytest.mark.parametrize("series", [30, 8, 4])
@pytest.mark.parametrize(
    "name", ["joined-2-zones", "joined-3-zones", "fx-unknown-closes", "weekly-interpolated"]
)
def test_unknown_closes_fake_no_leads(name, series):
    markets = (NO_LEADS[name].draw(seed) for seed in range(100, 110))
    assert np.mean([len(preq.scan(as_given(market, series)).links) for market in markets]) <= 0.3


def test_doubt_hides_few_links_through_own_news():
    found = np.zeros(2)
    for seed in range(100, 104):
        market = time_zones(np.random.default_rng(seed), (6, 16, 21), holidays=10)
        returns, links = np.diff(np.log(market.values), axis=0), {(i, i + 3) for i in range(3)}
        links |= {(i, i + 1) for i in range(6, 30, 3)}
        for source, target in links:
            peers = returns[:, source % 3 :: 3].mean(axis=1)
            returns[1:, target] += 0.15 * (returns[:-1, source] - peers[:-1])
        frame = on(pl.Series(market.times[1:]), prices(100 * returns))
        results = (
            preq.scan(frame, closes=c) for c in (None, [f"{h:02}:00 UTC" for h in market.closes])
        )
        found += [len(links & set(pairs(result.links))) for result in results]
    assert found[1] >= 35
    assert found[0] >= 0.8 * found[1]


@pytest.mark.parametrize("estimator", [None, "granger"])
def test_the_result_names_the_closes_that_would_settle_it(estimator):
    paths, loner = hourly(0, 1500, 2), simulate(0, 1, 1500).prices
    frame = dated(np.c_[paths[:, 21, 0], paths[:, 6, 1], loner], ["late", "early", "loner"])
    result = preq.scan(frame, estimator=estimator)
    assert result.links.is_empty()
    assert result.overlaps["source", "target", "lag"].rows() == [("late", "early", 1)]
    assert result.unsettled == ["late", "early"]
    assert "pass closes= for late, early" in " ".join(result.notes)
    settled = preq.scan(frame, closes="same", estimator=estimator)
    assert (settled.links.row(0)[:2], settled.unsettled) == (("late", "early"), [])


@pytest.mark.parametrize(
    ("codes", "exchange"), [(["XNYS"], "XNYS"), (["XTKS"], "XTKS"), (["XNYS", "XLON"], None)]
)
def test_one_exchanges_holidays_prove_a_clock(codes, exchange):
    days = sessions(*codes)
    values = simulate(0, 12, 2600, slow_followers=True).prices
    result = preq.scan(
        on(days, np.where(np.random.default_rng(0).random(values.shape) < 0.015, np.nan, values))
    )
    assert set(result.series["exchange"]) == {exchange}
    shown, hidden = (result.links, result.overlaps)[:: 1 if exchange else -1]
    assert len(shown.filter(source="0")) >= 5
    assert hidden.filter(source="0").is_empty()


def test_a_future_never_takes_the_clock_of_stocks():
    days, paths = sessions("XNYS"), hourly(0, 2600, 3)
    values = np.c_[paths[:, 21, :2], paths[:, 18, 2]]
    for name in ("GC=F", "KC=F", "gc.f", "GCZ24", "EURUSD", "GC1 Comdty"):
        result = preq.scan(on(days, values, ["^GSPC", "SPY", name]))
        assert result.links.is_empty()
        assert result.series["shares_clock_with"].to_list() == ["^GSPC", "^GSPC", name]


@pytest.mark.parametrize("stamps", [(14.5, 1.5), (5, -8)], ids=["opens", "midnights"])
def test_a_stamp_is_not_a_close(tmp_path, stamps):
    days, paths = weekdays(1500), hourly(0, 1500, 2)
    closes = {"fund": paths[:, 21, 0], "^HSI": paths[:, 8, 1]}
    for (name, values), hours in zip(closes.items(), stamps, strict=True):
        write(tmp_path, name, utc(days, hours).dt.epoch("s"), values)
    result, plain = preq.scan(tmp_path), preq.scan(pl.DataFrame({"date": days, **closes}))
    assert result.links.is_empty()
    assert_frame_equal(*(each.table.sort("source")[TESTED] for each in (result, plain)))


@pytest.mark.parametrize("names", [("BTC-USDT", "ETH-USDT"), ("okx", "binance")])
def test_a_coins_bar_is_known_a_day_after_it_opens(tmp_path, names):
    days, paths = np.datetime64("2019-01-01") + np.arange(1500), hourly(0, 1501, 2)
    write(tmp_path, names[0], utc(days, 16), paths[1:, 15, 0])
    write(tmp_path, names[1], utc(days, 0), paths[:-1, 23, 1])
    result = preq.scan(tmp_path)
    assert result.links.is_empty()
    assert result.clocks[names[0]] == "a day after its stamp of 16:00 UTC"


@pytest.mark.parametrize("names", [["BTC-USD", "BTCUSD"], ["BTC-USD", "bitcoin"], ["a", "b"]])
def test_a_snapshot_at_midnight_does_not_follow_its_own_coin(tmp_path, names):
    days, closes = np.datetime64("2019-01-01") + np.arange(1500), hourly(0, 1501, 1)[:, 23, 0]
    noise = 1 + np.random.default_rng(1).normal(0, 5e-4, 1500)
    write(tmp_path, names[0], days, closes[1:])
    write(tmp_path, names[1], utc(days, 0), noise * closes[:-1])
    result = preq.scan(tmp_path)
    assert result.links.is_empty()
    assert result.overlaps.row(0)[:2] == tuple(names)


@pytest.mark.parametrize(("shift", "months"), [(-1, range(13)), (1, range(13)), (-1, range(4, 11))])
def test_dates_that_contradict_the_exchanges_week_are_mended(tmp_path, shift, months):
    days, paths = weekdays(1500), hourly(0, 1500, 2)
    mondays = np.busday_offset(days, 0, "backward", "Mon")
    slips = shift * np.isin(mondays.astype("datetime64[M]").astype(int) % 12 + 1, months)
    write(tmp_path, "2330.TW", days + slips, paths[:, 5, 0])
    write(tmp_path, "^N225", days, paths[:, 6, 1])
    result = preq.scan(tmp_path)
    assert result.table["p"].min() > 0.001
    assert "dated a day" in result.clocks["2330.TW"]
    assert row(result.overlaps, "2330.TW", "^N225")["effect"] > 0.5


def test_a_week_from_sunday_is_riyadhs_own():
    frame = on(pl.Series(weekdays(500) - 1), simulate(0, 2, 500).prices, ["2222.SR", "TEVA.TA"])
    assert not any("dated" in clock for clock in preq.scan(frame).clocks.values())


@pytest.mark.parametrize(("lost", "least"), [(0.015, 20), (0.1, 18)])
def test_cells_missing_at_random_hide_no_link(lost, least):
    market = planted(0, strength=0.25, series=40)
    gaps = np.random.default_rng(0).random(market.values.shape) < lost
    found, false = market.score(
        pairs(preq.scan(dated(np.where(gaps, np.nan, market.values))).links)
    )
    assert found >= least
    assert false <= 3


def test_a_signal_of_unknown_clock_keeps_its_lead():
    signal, noise = np.random.default_rng(0).normal(size=(2, 1500))
    frame = dated(np.c_[prices(0.3 * np.roll(signal, 1) + noise), signal], ["^N225", "mood"])
    assert row(preq.scan(frame, signals="mood").links, "mood", "^N225")["lag"] == 1


FILLS = {
    "level": lambda at, known, values: np.interp(at, known, values),
    "logarithm": lambda at, known, values: np.exp(np.interp(at, known, np.log(values))),
    "cents": lambda at, known, values: np.interp(at, known, values).round(2),
    "single": lambda at, known, values: np.interp(at, known, values).astype(np.float32),
}


def interpolated(fill, at):
    values = simulate(0, 10).prices
    gaps = (np.random.default_rng(0).random(values.shape) < 0.2) & (np.arange(10) < 5)
    gaps[700:760, 0], gaps[[0, -1]] = True, False
    filled = values.copy()
    for column, is_known in enumerate(~gaps.T):
        filled[:, column] = FILLS[fill](at, at[is_known], values[is_known, column])
    return filled, gaps


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("by_date", [False, True])
def test_interpolated_values_are_missing(fill, by_date):
    filled, gaps = interpolated(fill, weekdays(2500).astype(int) if by_date else np.arange(2500))
    result = preq.scan(dated(filled), closes="same") if by_date else preq.scan(filled)
    assert len(result.links) <= 1
    np.testing.assert_allclose(result.series["interpolated"], gaps.sum(axis=0), rtol=0.15)


def test_a_scan_of_interpolated_prices_is_the_scan_of_their_gaps():
    filled, gaps = interpolated("level", np.arange(2500))
    assert_frame_equal(preq.scan(filled).table, preq.scan(np.where(gaps, np.nan, filled)).table)
    for returns in (np.diff(np.log(filled), axis=0), filled[1:] / filled[:-1] - 1):
        assert len(preq.scan(returns).links) <= 1


@pytest.mark.parametrize("method", ["cubic", "pchip"])
def test_weeks_that_were_splined_to_days_are_missing_too(method):
    weekly = pd.DataFrame(simulate(4, 10, 1501).prices)
    weekly.iloc[np.arange(1501) % 5 > 0, :5] = np.nan
    result = preq.scan(weekly.interpolate(method))
    np.testing.assert_allclose(result.series["interpolated"], weekly.isna().sum(), rtol=0.01)
    assert result.links.is_empty()


def test_a_smooth_curve_and_a_walk_on_a_coarse_tick_are_no_splines():
    steps = np.random.default_rng(0).choice([-1, 0, 0, 1], (3000, 2))
    waves = np.sin(np.arange(3000)[:, None] * [0.01, 0.1])
    for values in (1000 + steps.cumsum(axis=0), waves):
        assert preq.scan(values).series["interpolated"].sum() == 0


def test_interpolated_bars_are_missing_too():
    filled, gaps = interpolated("level", np.arange(2500))
    minutes = pl.Series(np.datetime64("2024-03-04", "ms") + np.arange(2500) * 60_000)
    result = preq.scan(on(minutes, filled))
    assert result.series["interpolated"].to_list() == gaps.sum(axis=0).tolist()
    assert len(result.links) <= 1


@pytest.mark.parametrize("name", ["pennies", "appraisals-strong", "overlapping-21", "limits-4%"])
def test_coarse_or_smooth_prices_are_not_interpolated(name):
    assert preq.scan(NO_LEADS[name].draw(1).values).series["interpolated"].sum() == 0


def test_a_clock_for_each_series_gives_each_pair_its_own_test():
    market = simulate(0, 150, 300, link="linear")
    minutes = np.random.default_rng(0).permutation(150) * 7
    zones = ["UTC", "Europe/London"]
    closes = {
        str(i): f"{at // 60:02}:{at % 60:02} {zones[i % 9 == 0]}" for i, at in enumerate(minutes)
    }
    frame = dated(market.prices)
    table = preq.scan(frame, closes=closes).table
    for target in ("1", "9", "77", "149"):
        alone = preq.scan(frame, closes=closes, targets=target).table
        assert_frame_equal(table.filter(target=target)[TESTED], alone[TESTED], check_exact=True)

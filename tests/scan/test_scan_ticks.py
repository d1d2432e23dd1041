"""Ticks: leads at every scale, their delays, and the options that need a grid."""

import contextlib
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import row, tick_streams
from tick_markets import START, VOLATILITY, long_frame, stamps, venues, walk

import prequential as preq

SECOND = timedelta(seconds=1)


@pytest.mark.parametrize("bounce", [0, 1, 3])
def test_trading_more_often_is_no_lead_either_way(bounce):
    links = pl.concat(preq.scan(tick_streams(seed, bounce=bounce)).links for seed in range(20))
    assert len(links.filter(source="b")) <= 3
    assert len(links.filter(source="a")) <= 3


@pytest.mark.parametrize("rates", [(1, 0.1), (0.1, 1), (0.5, 0.5), (5, 5), (20, 2)])
def test_a_delay_of_ten_seconds_is_found(rates):
    result = preq.scan(tick_streams(0, rates, delay=10, bounce=1, seconds=20_000))
    link = row(result.links, "a", "b")
    assert link["p"] < 1e-6
    assert link["lag"] * result.every <= timedelta(seconds=30)
    assert row(result.table, "b", "a")["p"] > 0.001


def test_every_sets_the_grid():
    ticks = tick_streams(0, seconds=5000)
    assert preq.scan(ticks, every="1m").every == timedelta(minutes=1)
    for every in ("soon", "0s", timedelta(seconds=-1), 15):
        with pytest.raises(preq.InputError, match="every"):
            preq.scan(ticks, every=every)
    with pytest.raises(preq.InputError, match="every"):
        preq.scan(simulate(0, 2).prices, every="1m")


@pytest.mark.parametrize(
    ("rates", "price"),
    [
        ((1, 0.01), {"bounce": 2}),
        ((1, 0.01), {"memory": 3, "span": 60}),
        ((1, 0.2), {"memory": 1, "bounce": 0.3}),
        ((1, 0.2), {"memory": -0.8}),
        ((3, 0.2), {"stamp": 1_000_000}),
        ((2, 0.2), {"tick": 4, "memory": 2}),
    ],
    ids=str,
)
def test_one_price_with_no_delay_has_no_link(rates, price):
    scans = (preq.scan(venues(seed, rates, 30_000, **price)) for seed in range(20))
    assert sum(not result.links.is_empty() for result in scans) <= 2


def test_a_feed_with_coarser_stamps_does_not_lead():
    coarse = pl.when(symbol="a").then(pl.col("time").dt.truncate("1s")).otherwise("time")
    frame = venues(0, (0.5, 5), 20_000).with_columns(time=coarse)
    assert preq.scan(frame).links.filter(source="a").is_empty()


@pytest.mark.parametrize(
    ("delay", "rates", "seconds"),
    [
        (0.005, (100, 50), 200),
        (0.2, (4, 2), 4000),
        (10, (1, 0.1), 10_000),
        (120, (0.5, 0.5), 20_000),
    ],
)
def test_planted_delays_are_found_and_measured(delay, rates, seconds):
    scans = (preq.scan(venues(seed, rates, seconds, delay)) for seed in range(20))
    links = pl.concat(result.links for result in scans)
    assert links["source"].to_list() == ["a"] * 20
    assert links["delay"].is_between(delay / 1.5 * SECOND, 1.5 * delay * SECOND).all()
    assert (
        (links["delay_low"] <= delay * SECOND) & (links["delay_high"] >= delay * SECOND)
    ).sum() >= 18
    assert (links["delay_high"] - links["delay_low"]).median() < delay * SECOND


@pytest.mark.parametrize("memory", [-0.7, 3])
def test_a_followers_memory_of_the_price_is_no_lead_back(memory):
    scans = (preq.scan(venues(seed, (1, 1), 10_000, 3, memory=memory)) for seed in range(5))
    assert pl.concat(result.links for result in scans)["source"].to_list() == ["a"] * 5


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lead_beside_a_common_factor_keeps_its_delay_and_sign(sign):
    rng = np.random.default_rng(0)
    a, b = (stamps(rng, 1, 30_000) for _ in "ab")
    market, news = walk(rng, [a, b]), walk(rng, [a, b - 8_000_000])
    streams = {"a": (a, market[0] + news[0]), "b": (b, market[1] + 0.5 * sign * news[1])}
    (link,) = preq.scan(long_frame(streams)).links.rows(named=True)
    assert (link["source"], link["through"]) == ("a", "shared")
    assert 7 * SECOND < link["delay"] < 9 * SECOND
    assert sign * link["effect"] > 0
    assert sign * link["bp_low"] > 0


def test_bp_is_the_targets_move_for_one_deviation():
    rng = np.random.default_rng(0)
    times, (news, noise) = stamps(rng, 0.01, 10**6), rng.normal(0, 1e-4, (2, 10_000))
    # Just after each of a's moves, b ticks by noise, and then by half of that move.
    later = (times[:, None] + [100, 200]).ravel()
    moves = np.c_[noise, news / 2 + noise[::-1] / 4].ravel()
    result = preq.scan(long_frame({"a": (times, news.cumsum()), "b": (later, moves.cumsum())}))
    link = row(result.links, "a", "b")
    assert link["bp_low"] < link["bp"] < link["bp_high"] < link["bp"] + 0.05
    assert link["bp"] == pytest.approx(0.25, abs=0.05)


@pytest.fixture(scope="module")
def chain():
    """Each of a, b and c follows the one before by two seconds, beside two unrelated series."""
    rng = np.random.default_rng(0)
    times = {name: stamps(rng, 20 if name == "b" else 1, 8000) for name in "abcde"}
    levels = {name: walk(rng, [times[name]])[0] for name in "cde"} | {"a": 0, "b": 0}
    for names in ("abc", "bc"):
        late = [times[name] - 2_000_000 * step for step, name in enumerate(names)]
        for name, level in zip(names, walk(rng, late), strict=True):
            levels[name] = levels[name] + level
    return preq.load(long_frame({name: (times[name], levels[name]) for name in times}))


def test_a_chain_is_told_from_its_direct_links(chain):
    result = preq.scan(chain)
    assert sorted(result.links["source", "target", "direct", "explained_by"].rows()) == [
        ("a", "b", True, None),
        ("a", "c", False, "b"),
        ("b", "c", True, None),
    ]
    assert result.leaders["series"].gather([0, -1]).to_list() == ["a", "c"]


@pytest.mark.parametrize(("soon", "late"), [(0.5, 2), (0.1, 0.7), (3, 10), (1, 13)])
def test_a_given_market_explains_its_followers(soon, late):
    rng = np.random.default_rng(0)
    times = [stamps(rng, rate, 5000) for rate in (20, 2, 2)]
    levels = walk(
        rng, [own - int(1e6 * delay) for own, delay in zip(times, (0, soon, late), strict=True)]
    )
    own = [0, *(walk(rng, [each])[0] for each in times[1:])]
    streams = {name: (times[i], levels[i] + own[i]) for i, name in enumerate("mab")}
    plain, given = (preq.scan(long_frame(streams), given=names).table for names in (None, "m"))
    assert row(plain, "a", "b")["q"] < 0.05 < row(given, "a", "b")["q"]
    assert row(given, "m", "b")["p"] == row(plain, "m", "b")["p"]


def test_ticks_give_one_answer_however_the_work_is_cut(chain, monkeypatch):
    whole = preq.scan(chain, threads=2)
    with ThreadPoolExecutor(1) as executor:
        assert_frame_equal(preq.scan(chain, executor=executor).links, whole.links, check_exact=True)
    assert_frame_equal(preq.scan(chain, links_only=True).links, whole.links, check_exact=True)
    monkeypatch.setenv("PREQUENTIAL_SIMD", "portable")
    turned = preq.scan(chain.select(chain.names[::-1]), threads=1)
    assert_frame_equal(turned.links, whole.links, check_exact=True)
    part = preq.scan(chain, sources=["a", "d"], targets="c").table.drop("q")
    assert_frame_equal(part, whole.table.join(part, ["source", "target"], how="semi").drop("q"))


def test_a_slow_symbol_hides_no_fast_lead():
    rng = np.random.default_rng(0)
    slow = [stamps(rng, 0.002, 10**5) for _ in range(3)]
    others = long_frame(
        {name: (own, walk(rng, [own])[0]) for name, own in zip("xyz", slow, strict=True)}
    )
    links = preq.scan(pl.concat([venues(0, (100, 100), 100, 0.005), others])).links
    assert 0.004 * SECOND < row(links, "a", "b")["delay"] < 0.006 * SECOND


def test_snapshots_at_uneven_times_may_lead_by_one_row():
    rng = np.random.default_rng(0)
    level = 100 * np.exp(VOLATILITY * rng.normal(size=2001).cumsum())
    time = START + rng.integers(1, 5, 2000).cumsum() * 1_000_000
    result = preq.scan(pl.DataFrame({"time": time, "a": level[1:], "b": level[:-1]}))
    assert result.is_of_ticks
    assert result.links["source"].to_list() == ["a"]


def test_what_needs_a_grid_still_gets_one(chain):
    result = preq.scan(chain, every="2s", estimator="E1", lags=2)
    assert row(result.table, "a", "b")["bits"] > row(result.table, "a", "d")["bits"]
    assert result.profile("a", "b")["p"][0] < 1e-6 < result.profile("a", "d")["p"][0]
    assert len(result.running("a", "b")) > 100
    granger = preq.scan(chain, every="2s", estimator="granger")
    assert not granger.is_of_ticks
    assert row(granger.links, "a", "b")["delay_low"] <= 2 * SECOND
    assert preq.scan(chain, channel="size").tests == 20


def test_bars_have_the_delay_of_their_lag():
    moves = np.random.default_rng(0).normal(0, 1e-3, 2002)
    time = START + np.arange(2000) * np.timedelta64(5, "m")
    a, b = 100 * np.exp([moves[2:].cumsum(), moves[:-2].cumsum()])
    result = preq.scan(pl.DataFrame({"time": time, "a": a, "b": b}))
    assert not result.is_of_ticks
    assert result.links["delay_low", "delay", "delay_high"].row(0) == tuple(
        timedelta(minutes=length) for length in (5, 10, 15)
    )
    curve = result.cross_correlation("a", "b")
    high = curve.filter(pl.col("correlation") > 0.5)["shift"]
    assert 440 * SECOND < high.min() < 600 * SECOND < high.max() < 760 * SECOND


def test_a_signal_leads_from_its_own_times_or_from_each_row():
    rng = np.random.default_rng(0)
    times = stamps(rng, 1, 3000)
    level, noise = rng.normal(size=(2, len(times)))
    price = 100 * np.exp(VOLATILITY * (0.3 * np.roll(level, 1) + noise).cumsum())
    prices = pl.DataFrame({"time": START + times, "price": price})
    earlier = pl.DataFrame({"time": START + times - 7, "level": level})
    for signals in (level, earlier):
        assert preq.scan(prices, signals=signals).links["effect"][0] > 0.2
    too_late = earlier.with_columns(pl.col("time") + timedelta(microseconds=14))
    assert preq.scan(prices, signals=too_late).links.is_empty()


def test_windows_of_ticks_are_scans_of_their_own_rows(chain):
    rolling = preq.rolling_scan(chain, "1h", "30m")
    assert len(rolling.links.filter(source="a", target="b")) == len(rolling)
    last = chain.frame.tail(rolling[-1].rows)
    assert_frame_equal(rolling[-1].table.drop("q"), preq.scan(last).table.drop("q"))


def test_ticks_of_symbols_are_taken_in_row_order():
    frame = venues(0, (1, 1), 500).with_columns(price=(pl.col("price") * 1e6).round() % 3)
    result = preq.scan(preq.Panel(preq.load(frame).frame))
    assert result.kind == "symbols"
    assert_frame_equal(
        result.table[:, 2:], preq.scan(preq.load(frame).to_numpy()).table[:, 2:], check_exact=True
    )


def test_memory_is_in_proportion_to_the_ticks():
    rng = np.random.default_rng(0)
    times = [stamps(rng, 1, 300) for _ in range(600)]
    panel = preq.load(
        long_frame({f"s{i}": (own, *walk(rng, [own])) for i, own in enumerate(times)})
    )
    tracemalloc.start()
    try:
        assert preq.scan(panel, sources=["s0", "s1"]).tests == 2 * 599
        assert tracemalloc.get_traced_memory()[1] < 100 * 600 * 300
    finally:
        tracemalloc.stop()


def test_damaged_pickles_of_ticks_never_panic():
    core = preq.scan(venues(0, (1, 1), 40, 1))._core
    assert pickle.loads(pickle.dumps(core)).is_of_ticks
    (state,) = core.__getnewargs__()
    for place in range(len(state)):
        with contextlib.suppress(preq.InputError):
            forged = type(core)(state[:place] + bytes([state[place] ^ 0x41]) + state[place + 1 :])
            forged.test(0, len(forged.sources), 1)
            forged.cross_correlation(0, 1, SECOND)
            forged.profile(0, 1, 2)


def test_one_price_on_two_venues_has_a_correlation_near_1_and_never_over():
    peaks = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        price, venues = 100 * np.exp(rng.normal(0, 1e-5, 200_000).cumsum()), {}
        for name in "ab":
            ms = np.unique(rng.integers(0, len(price), 500))
            time = np.datetime64("2024-03-04", "ms") + ms
            venues[name] = pl.DataFrame({"time": time, "price": price[ms]})
        peaks.append(preq.scan(venues).cross_correlation("a", "b", "1s")["correlation"].max())
    assert min(peaks) > 0.85
    assert max(peaks) == 1


def test_the_delay_is_printed_drawn_and_saved(chain, tmp_path):
    result = preq.scan(chain)
    assert " 2 s (" in result.summary()
    curve = result.cross_correlation("b", "a", "5s")
    assert curve["shift"].gather([0, -1]).to_list() == [-5 * SECOND, 5 * SECOND]
    assert abs(curve["shift"][curve["correlation"].arg_max()] + 2 * SECOND) < SECOND / 2
    assert curve["correlation"].max() == pytest.approx(0.5**0.5, abs=0.1)
    assert "b follows a, in s" in result.plot_cross_correlation("a", "b").get_xlabel()
    result.report(tmp_path / "report.html")
    assert "a leads b by 2 s" in (tmp_path / "report.html").read_text(encoding="utf-8")
    result.save(tmp_path / "links.csv")
    saved = row(pl.read_csv(tmp_path / "links.csv"), "a", "b")
    assert saved["delay"] == pytest.approx(2, abs=0.2)
    with pytest.raises(preq.InputError, match="times of day"):
        preq.scan(simulate(0, 2).prices).cross_correlation(0, 1)


@pytest.mark.parametrize("share", [0.5, 0.1, 0.01])
def test_a_real_feed_dealt_out_at_random_leads_nothing(shared, share):
    quotes = preq.load(shared / "data/venue_quotes.parquet").select(["XXX (N)"])
    ((times, prices),) = quotes.observations()
    linked = 0
    for seed in range(20):
        is_b = np.random.default_rng(seed).random(len(times)) < share
        streams = {
            "a": (times[~is_b], np.log(prices[~is_b])),
            "b": (times[is_b], np.log(prices[is_b])),
        }
        linked += not preq.scan(long_frame(streams)).links.is_empty()
    assert linked <= 2


def test_the_primary_venue_leads_within_milliseconds(shared):
    links = preq.scan(shared / "data/venue_quotes.parquet").links
    for venue in "TP":
        link = row(links, "XXX (N)", f"XXX ({venue})")
        assert link["effect"] > 0
        assert link["delay"] < 0.05 * SECOND
    assert links.filter(target="XXX (N)").is_empty()


@pytest.mark.parametrize("every", [None, "1ms", "100ms", "1s", "1m"])
def test_bitflyer_leads_btcbox_by_one_delay_on_any_grid(shared, every):
    result = preq.scan(sorted((shared / "data/intraday").glob("*JPY*.csv")), every=every)
    (link,) = result.links.rows(named=True)
    assert link["source"].startswith("bitflyer")
    assert link["p"] < 1e-6
    assert 10 * SECOND <= link["delay"] <= 20 * SECOND
    assert abs(link["lag"] * result.every - link["delay"]) < result.every

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from processes import RELAY_RATE, gated_rate, gated_streams, poisson, relay_streams

import prequential as preq


@pytest.mark.parametrize("seed", range(3))
def test_the_rate_of_a_relay_is_its_closed_form(seed):
    flow = preq.event_information(*relay_streams(np.random.default_rng(seed), 20_000))
    assert flow.forward == pytest.approx(RELAY_RATE, rel=0.05)
    assert flow.reverse < 0.002


@pytest.mark.parametrize(("low", "high"), [(0.01, 0.1), (0.05, 0.005)])
def test_the_rate_of_a_gate_is_its_limit_for_a_slow_target(low, high):
    gate = {"rate": 1.0, "window": 0.3, "low": low, "high": high}
    flow = preq.event_information(*gated_streams(np.random.default_rng(0), 200_000, **gate))
    assert flow.forward == pytest.approx(gated_rate(**gate), rel=0.1)


@pytest.mark.parametrize("tick", [None, 0.1, 0.013])
@pytest.mark.parametrize("width", [None, 1e-6])
def test_unrelated_bursts_share_nothing_even_on_a_coarse_clock(tick, width):
    rng = np.random.default_rng(1)
    streams = rng.lognormal(0, 1.5, (2, 10_000)).cumsum(axis=1)
    if tick:
        streams = 1.7e9 + np.round(streams / tick) * tick
    flow = preq.event_information(*streams, width)
    assert max(flow.forward, flow.reverse) * flow.duration < 30
    assert flow.width >= 0.999 * (tick or 0)


def test_simultaneous_events_lead_nothing():
    times = poisson(np.random.default_rng(2), 1, 3000)
    flow = preq.event_information(times, times)
    assert max(flow.forward, flow.reverse) * flow.duration < 30


def test_sparse_events_need_no_grid_in_memory():
    rng = np.random.default_rng(3)
    source = poisson(rng, 1e-5, 1e8)
    flow = preq.event_information(source, source + rng.uniform(0, 0.001, len(source)), 1e-5)
    # Each event is placed to within a millisecond, in a mean gap of 1e5 seconds.
    assert flow.forward / 1e-5 == pytest.approx(np.log2(1e5 / 0.001 * np.e), rel=0.1)


def test_the_p_value_keeps_its_level_and_finds_a_lead_too_weak_to_measure():
    rng = np.random.default_rng(6)
    nulls = [
        preq.event_information(*rng.lognormal(0, 1, (2, 60)).cumsum(axis=1)) for _ in range(50)
    ]
    assert (
        np.mean([[flow.p_value, flow.reverse_p_value] for flow in nulls] <= np.array(0.05)) <= 0.06
    )
    flow = preq.event_information(*gated_streams(rng, 500, low=0.5, high=1.2))
    assert flow.p_value < 1e-3 < flow.reverse_p_value


def test_a_given_driver_explains_a_link():
    rng = np.random.default_rng(7)
    driver = poisson(rng, 1, 2000)
    x, y = (
        (driver + rng.uniform(*delay, len(driver)))[rng.random(len(driver)) < 0.6]
        for delay in [(0.02, 0.06), (0.1, 0.2)]
    )
    alone, known = preq.event_information(x, y), preq.event_information(x, y, given=driver)
    assert alone.p_value < 1e-50 < 0.01 < known.p_value
    assert known.forward < 0.05 * alone.forward
    assert preq.event_information(driver, y, given=x).p_value < 1e-20


def test_trials_share_no_history_and_their_onset_is_no_lead():
    rng = np.random.default_rng(8)
    x, y = (
        [np.r_[rng.normal(peak, 0.05, 3), rng.random(5)] for _ in range(100)] for peak in (0.3, 0.4)
    )
    assert preq.event_information(x, y).p_value > 0.01
    followers = [
        np.r_[own, theirs[:3] + 0.01 + 0.01 * rng.random(3)]
        for theirs, own in zip(x, y, strict=True)
    ]
    assert preq.event_information(x, followers).p_value < 1e-9


def test_segments_are_trials_on_one_clock_and_sources_are_pooled():
    x, y = relay_streams(np.random.default_rng(9), 3000)
    flow = preq.event_information(x, y, segments=[(2000, 3000), (0, 1000)])
    assert flow.duration == pytest.approx(2000, abs=0.1)
    assert flow.forward == pytest.approx(RELAY_RATE, rel=0.25)
    trials = [[s[s < 1000], s[s >= 2000]] for s in (x, y)]
    assert preq.event_information(*trials).forward == pytest.approx(flow.forward, rel=0.1)
    pooled = preq.event_information({"a": x[::2], "b": x[1::2]}, y)
    assert (pooled.source, pooled.forward) == ("a and b", preq.event_information(x, y).forward)


def test_times_in_every_form():
    seconds = [np.round(s, 6) for s in relay_streams(np.random.default_rng(4), 500)]
    expected = preq.event_information(*seconds, 0.01).forward
    spans = [(s * 1e6).round().astype("timedelta64[us]") for s in seconds]
    x, y = (np.datetime64("2024-03-31T00:58") + span for span in spans)
    zoned = pd.Series(y).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    forms = [spans, (x[::-1], y.astype("M8[ns]")), (pl.Series(x), zoned), (x.tolist(), list(zoned))]
    for streams in forms:
        flow = preq.event_information(*streams, dt.timedelta(milliseconds=10))
        assert flow.forward == pytest.approx(expected, rel=1e-3)
    start = dt.datetime(2024, 3, 31, 1, 0)
    flow = preq.event_information(x, y, start=start, end=start + dt.timedelta(minutes=5))
    assert flow.duration == pytest.approx(300, abs=0.01)
    assert "bits/s" in repr(flow)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source_times": []}, "too few events"),
        ({"source_times": np.r_[np.nan, 1:50]}, "missing"),
        ({"source_times": np.arange(1000, 1050)}, "watched together"),
        ({"source_times": np.arange(50).astype("M8[s]")}, "one kind"),
        ({"segments": [(0, 60), (50, 99)]}, "overlap"),
        ({"segments": [0, 50]}, "pairs"),
        ({"target_times": [[1.0, 2.0], [3.0]]}, "2 trials"),
        ({"width": 0}, "positive"),
        ({"width": "1ms"}, "duration"),
        ({"width": 1e-300}, "finer"),
        ({"width": 1e9}, "too few events"),
        ({"start": -np.inf}, "watched together"),
    ],
)
def test_bad_input(arguments, message):
    source, target = relay_streams(np.random.default_rng(5), 100)
    with pytest.raises(preq.InputError, match=message):
        preq.event_information(**{"source_times": source, "target_times": target} | arguments)

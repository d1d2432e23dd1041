"""Markets with the flaws of real prices: no false links, and the weak true ones found."""

import numpy as np
import pytest
from hard_markets import NO_LEADS, bellwether, follower, planted
from scanning import as_given, pairs

import prequential as preq

SEEDS = range(10)
ONE_CLOCK = [name for name, case in NO_LEADS.items() if case.verdict != "CLOCK"]


def scores(markets):
    """The share of planted links found, and the share of reported links that are false."""
    counts = [(*m.score(pairs(preq.scan(m.values).links)), len(m.links)) for m in markets]
    true, false, planted = np.sum(counts, axis=0)
    return true / planted, false / (true + false)


@pytest.mark.parametrize("name", ONE_CLOCK)
def test_flaws_fake_no_links(name):
    case = NO_LEADS[name]
    markets = [case.draw(seed) for seed in SEEDS]
    for series in [30] if case.verdict == "LATE" or name == "weekly-interpolated" else [30, 4]:
        links = [preq.scan(as_given(market, series), kind=market.kind).links for market in markets]
        if case.verdict == "LATE":
            links = [found.filter(through="own") for found in links]
        assert np.mean([len(found) for found in links]) <= 0.3


@pytest.mark.parametrize(
    ("memory", "echo", "days"),
    [
        ((0, 0.3), 0, 2500),
        ((0.2, -0.4), 0, 2500),
        ((), -0.3, 50_000),
        ((0,) * 11 + (0.4,), 0, 2500),
    ],
)
def test_a_follower_does_not_lead_its_leader(memory, echo, days):
    found = [
        pairs(preq.scan(follower(seed, memory, echo, days).values).links) for seed in range(40)
    ]
    assert all((0, 1) in links for links in found)
    assert np.mean([(1, 0) in links for links in found]) <= 0.1


@pytest.mark.parametrize(
    ("shape", "strength", "options", "least"),
    [
        ("linear", 0.09, {}, 0.9),
        ("linear", 0.09, {"sectors": 8}, 0.9),
        ("linear", 0.09, {"tails": "normal"}, 0.75),
        ("linear", 0.09, {"tails": "skewed"}, 0.75),
        ("linear", 0.06, {"r2": 0.8}, 0.9),
        ("distributed", 0.12, {}, 0.85),
        ("total", 0.1, {}, 0.8),
    ],
)
def test_weak_links_are_found(shape, strength, options, least):
    found, false = scores(planted(seed, shape, strength, **options) for seed in SEEDS)
    assert found >= least
    assert false <= 0.07


@pytest.mark.parametrize("share", [0.2, 0.5, 0.93])
def test_a_bellwether_leads_only_its_followers(share):
    found, false = scores(bellwether(seed, 0.2, share) for seed in range(20))
    assert found >= 0.95
    assert false <= 0.1


def test_a_target_with_a_long_memory_keeps_its_links():
    # Its many lags then all but repeat its moving averages.
    for seed in range(200):
        returns = np.random.default_rng(seed).normal(size=(2500, 2))
        returns[:, 1] += 0.25 * np.roll(returns[:, 0], 1) + 0.15 * np.roll(returns[:, 1], 23)
        assert (0, 1) in pairs(preq.scan(returns).links)


def test_a_strong_link_has_no_echoes_in_a_small_market():
    markets = [planted(seed, strength=0.8, series=10, sectors=2) for seed in SEEDS]
    found, false = scores(markets)
    assert found == 1
    assert false <= 0.1

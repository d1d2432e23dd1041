"""The scan's false links and power, on simulated markets and on real prices with no leads left."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import prequential as preq

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
import hard_markets as hard  # noqa: E402
from markets import NO_LINKS, WITH_LINKS, simulate  # noqa: E402
from scanning import as_given, pairs, spill_over, tick_streams  # noqa: E402

# The test was tuned on other seeds.
SEEDS = range(1000, 1020)
DATA = TESTS.parents[1] / "shared/data"
scan = partial(preq.scan, threads=1)


def show(what: str, *figures: float) -> None:
    print(f"{what:<72}", *(f"{figure:9.4g}" for figure in figures), flush=True)


def without_links() -> None:
    means = []
    for options in (options for options in NO_LINKS.values() if "time_zones" not in options):
        for series, days in ((4, 2500), (30, 2500), (60, 500), (60, 10_000), (200, 2500)):
            tables = [scan(simulate(seed, series, days, **options).prices).table for seed in SEEDS]
            means.append(
                np.mean([((t["p"] < 0.05).mean(), (t["q"] <= 0.05).sum()) for t in tables], 0)
            )
    show("no links: share of p < 0.05 and links, mean of all settings", *np.mean(means, axis=0))
    show("no links: the same, in the worst setting for each", *np.max(means, axis=0))
    zones = [simulate(seed, time_zones=True) for seed in SEEDS]
    by_date = np.mean([len(scan(m.prices, 1, links_only=True).table) for m in zones])
    by_clock = np.mean([len(scan(m.prices, 1, closes=m.closes).links) for m in zones])
    show("time zones: links by date, and given closes", by_date, by_clock)
    sizes = [len(scan(simulate(seed).prices, 1, channel="size").links) for seed in SEEDS]
    show("size, shared volatility: links", np.mean(sizes))


def with_flaws() -> None:
    means: dict[tuple[str, int], list[tuple[float, str]]] = {}
    for name, case in hard.NO_LEADS.items():
        markets = [case.draw(seed) for seed in SEEDS]
        for series in (30, 4):
            links = pl.concat(scan(as_given(m, series), kind=m.kind).links for m in markets)
            found = links.filter(through="own") if case.verdict == "LATE" else links
            means.setdefault((case.verdict, series), []).append((len(found) / len(SEEDS), name))
    for (verdict, series), each in means.items():
        worst, name = max(each)
        what = f"{verdict}, {series} series: links, and in the worst ({name})"
        show(what, np.mean([mean for mean, _ in each]), worst)
    for memory, echo, days in [
        ((0, 0.3), 0, 2500),
        ((0, 0.3), 0, 20_000),
        ((0.2, -0.4), 0, 20_000),
        ((0.2, -0.4), 0, 2500),
        ((0, 0.1), 0, 20_000),
        ((), -0.3, 50_000),
    ]:
        runs = (hard.follower(seed, memory, echo, days) for seed in range(1000, 1200))
        reverse = np.mean([(1, 0) in pairs(scan(market.values).links) for market in runs])
        show(f"follower {memory}, echo {echo}, {days} days: runs with a reverse link", reverse)
    runs = [preq.rolling_scan(simulate(seed, 10).prices, 250) for seed in range(1000, 1100)]
    show("rolling scan, no links: runs with a link", np.mean([len(run.links) > 0 for run in runs]))


def weak_links() -> None:
    cases = {
        "linear 0.09": partial(hard.planted, strength=0.09),
        "linear 0.09, 8 sectors": partial(hard.planted, strength=0.09, sectors=8),
        "linear 0.09, normal tails": partial(hard.planted, strength=0.09, tails="normal"),
        "linear 0.09, skewed tails": partial(hard.planted, strength=0.09, tails="skewed"),
        "linear 0.06, r2 0.8": partial(hard.planted, strength=0.06, r2=0.8),
        "linear 0.11, 300 series": partial(hard.planted, strength=0.11, series=300),
        "distributed 0.12": partial(hard.planted, shape="distributed", strength=0.12),
        "total 0.1": partial(hard.planted, shape="total", strength=0.1),
        "bellwether 0.15, half follow": partial(hard.bellwether, strength=0.15),
        "bellwether 0.15, 93% follow": partial(hard.bellwether, strength=0.15, share=0.93),
    }
    for name, draw in cases.items():
        markets = map(draw, SEEDS)
        counts = [(*m.score(pairs(scan(m.values).links)), len(m.links)) for m in markets]
        true, false, planted = np.sum(counts, axis=0)
        show(f"{name}: found, false", true / planted, false / (true + false))


def sizes() -> None:
    for strength in (0.1, 0.15, 0.25):
        covered = []
        for seed in range(1000, 1060):
            market = hard.planted(seed, strength=strength)
            size = (
                1e4 * strength * hard._parts(np.random.default_rng(seed), hard.DAYS, 60)[3].mean(0)
            )
            rows = scan(market.values).links["source", "target", "bp_low", "bp_high"].rows()
            covered += [
                low < size[int(b)] < high
                for a, b, low, high in rows
                if (int(a), int(b)) in market.links
            ]
        show(f"planted {strength}, changing volatility: intervals that cover bp", np.mean(covered))
    for slope in (0.15, 0.3):
        covered = []
        for seed in range(1000, 2000):
            returns = np.random.default_rng(seed).normal(0, 0.01, (2500, 2))
            returns[1:, 1] += slope * returns[:-1, 0]
            low, high = scan(returns).links["bp_low", "bp_high"].row(0)
            covered.append(low < 100 * slope < high)
        show(f"slope {slope}, steady volatility: intervals that cover bp", np.mean(covered))


def with_links() -> None:
    for name, options in {**WITH_LINKS, "linear at lag 3": {"link": "linear", "lag": 3}}.items():
        rows = []
        for seed in SEEDS:
            market, lag = simulate(seed, **options), options.get("lag", 1)
            result = scan(market.prices[:1250], closes=market.closes if "zones" in name else None)
            unlinked = result.table.filter([p not in market.links for p in pairs(result.table)])
            score = market.score(pairs(result.links.filter(lag=lag) if lag > 1 else result.links))
            rows.append((*score, result.links["direct"].mean(), unlinked["bits"].mean()))
        show(f"{name}: found, false, direct, unlinked bits", *np.mean(rows, axis=0))
    planted = {(source, source + 1) for source in range(0, 60, 2)}
    found = [pairs(scan(spill_over(seed), 1, channel="size").links) for seed in SEEDS]
    show("size, spill-over: found", np.mean([len(planted & set(f)) / 30 for f in found]))
    rows = []
    for market in (simulate(seed, slow_followers=True) for seed in SEEDS):
        links, given = scan(market.prices, 1).links, scan(market.prices, 1, given="0").links
        direct = set(pairs(links.filter("direct")))
        others = len(given.filter(pl.col("source") != "0"))
        rows.append((len(links), len(direct), len(direct & market.links), others))
    show("slow followers: links, direct, true among those, others given 0", *np.mean(rows, axis=0))


def ticks() -> None:
    for bounce in (0, 1, 3):
        links = pl.concat(scan(tick_streams(seed, bounce=bounce)).links for seed in SEEDS)
        counts = (len(links.filter(source=name)) for name in "ba")
        show(f"ticks, bounce {bounce}: slow-to-fast and fast-to-slow links in 20 seeds", *counts)


def real_returns(panel: preq.Panel) -> np.ndarray:
    if panel.kind == "returns":
        return panel.to_numpy()
    logs = np.log(panel.to_numpy())
    return logs if panel.kind == "relatives" else np.diff(logs, axis=0)


def flipped() -> None:
    for name in ("nyse_cover_relatives", "sp500_452_closes"):
        if (path := DATA / f"{name}.csv.gz").exists():
            panel = preq.load(path)
            returns = real_returns(panel)
            signs = np.random.default_rng(0).choice([-1, 1], (50, len(returns), 1))
            links = [len(scan(returns * flips, links_only=True).table) for flips in signs]
            show(f"{name}: links, and with days flipped", len(scan(panel).links), np.mean(links))


def detectable() -> None:
    for name in ("nyse_cover_relatives", "sp500_452_closes", "size_deciles"):
        if (path := DATA / f"{name}.csv.gz").exists():
            real, found = real_returns(preq.load(path)), []
            for rng in map(np.random.default_rng, range(1000, 1100)):
                returns = (real - real.mean(axis=0)) * rng.choice([-1, 1], (len(real), 1))
                a, b = rng.choice(real.shape[1], 2, replace=False)
                # A split in a raw price would pass for most of the source's deviation.
                moves = returns[:-1, a].clip(-0.3, 0.3)
                lead = np.zeros_like(returns)
                lead[1:, b] = scan(returns).detectable.bp / 1e4 * moves / moves.std()
                found.append([(a, b) in pairs(scan(returns + k * lead).links) for k in (1, 2)])
            show(f"{name}: leads found at the detectable size, and twice it", *np.mean(found, 0))


def venues() -> None:
    if (path := DATA / "intraday_coins_5m.parquet").exists():
        bitcoin = pl.read_parquet(path)["BTC"].drop_nulls().to_numpy()
        means = [
            np.mean([len(scan(hard.venues(seed, bitcoin, spreads).values).links) for seed in SEEDS])
            for count in (2, 4, 8)
            for spreads in (
                np.full(count, 3e-4),
                np.linspace(2e-5, 2e-4, count),
                np.linspace(1e-4, 1e-3, count),
            )
        ]
        show(
            "bitcoin on 2, 4 and 8 venues: links, and in the worst setting",
            np.mean(means),
            max(means),
        )


def main() -> None:
    without_links()
    with_flaws()
    with_links()
    weak_links()
    sizes()
    venues()
    ticks()
    flipped()
    detectable()


if __name__ == "__main__":
    main()

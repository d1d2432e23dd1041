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
from markets import NO_LINKS, WITH_LINKS, simulate  # noqa: E402
from scanning import pairs, spill_over, tick_streams  # noqa: E402

SEEDS = range(20)
scan = partial(preq.scan, threads=1)


def show(what: str, *figures: float) -> None:
    print(f"{what:<72}", *(f"{figure:9.4g}" for figure in figures), flush=True)


def without_links() -> None:
    means = []
    for options in (options for options in NO_LINKS.values() if "time_zones" not in options):
        for days in (500, 2500, 10_000):
            found = []
            for seed in SEEDS:
                prices = simulate(seed, days=days, **options).prices
                ratios = prices[1:] / prices[:-1]
                forms = [(prices, 1), (prices, 3), (np.log(ratios), 1), (ratios, 3)]
                tables = [scan(values, lags).table for values, lags in forms]
                found.append([((t["p"] < 0.05).mean(), (t["q"] <= 0.05).sum()) for t in tables])
            means.extend(np.mean(found, axis=0))
    show("no links: share of p < 0.05 and links, mean of all settings", *np.mean(means, axis=0))
    show("no links: the same, in the worst setting for each", *np.max(means, axis=0))
    zones = [simulate(seed, time_zones=True) for seed in SEEDS]
    by_date = np.mean([len(scan(m.prices, 1, links_only=True).table) for m in zones])
    by_clock = np.mean([len(scan(m.prices, 1, closes=m.closes).links) for m in zones])
    show("time zones: links by date, and given closes", by_date, by_clock)
    sizes = [len(scan(simulate(seed).prices, 1, channel="size").links) for seed in SEEDS]
    show("size, shared volatility: links", np.mean(sizes))


def with_links() -> None:
    for name, options in {**WITH_LINKS, "linear at lag 3": {"link": "linear", "lag": 3}}.items():
        rows = []
        for seed in SEEDS:
            market, lag = simulate(seed, **options), options.get("lag", 1)
            result = scan(market.prices, lag, closes=market.closes if "zones" in name else None)
            unlinked = result.table.filter([p not in market.links for p in pairs(result.table)])
            score = market.score(pairs(result.links.filter(lag=lag)))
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


def flipped() -> None:
    for name in ("nyse_cover_relatives", "sp500_452_closes"):
        if (path := TESTS.parents[1] / f"shared/data/{name}.csv.gz").exists():
            panel = preq.load(path)
            logs = np.log(panel.to_numpy())
            returns = logs if panel.kind == "relatives" else np.diff(logs, axis=0)
            signs = np.random.default_rng(0).choice([-1, 1], (50, len(returns), 1))
            links = [len(scan(returns * flips, links_only=True).table) for flips in signs]
            show(f"{name}: links, and with days flipped", len(scan(panel).links), np.mean(links))


def main() -> None:
    without_links()
    with_links()
    ticks()
    flipped()


if __name__ == "__main__":
    main()

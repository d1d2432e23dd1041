"""The monitor's false links, power and speed, and its forecasts beside ridge regression's."""

from __future__ import annotations

import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from trust import DATA, NO_LINKS, SEEDS, WITH_LINKS, as_given, hard, pairs, show, simulate

import prequential as preq

from scanning import reborn  # isort: skip

FIRST, REFIT = 500, 20


def loss(p_up: np.ndarray, moves: np.ndarray) -> float:
    chances = np.where(moves > 0, p_up, 1 - p_up)[FIRST:]
    return -np.log2(chances[np.abs(moves[FIRST:]) > 0]).mean()


def ridge(moves: np.ndarray, penalty: float, refit: int) -> np.ndarray:
    """From every series' last move, in deviations that earlier moves give."""
    sizes, p_up = np.empty_like(moves), np.full(moves.shape, 0.5)
    sizes[0] = np.abs(moves[:50]).mean(axis=0)
    for day in range(1, len(moves)):
        sizes[day] = 0.94 * sizes[day - 1] + 0.06 * np.abs(moves[day - 1])
    last = np.roll(np.clip(moves / (1.3 * sizes), -3, 3), 1, axis=0)
    for own, chances in zip(moves.T, p_up.T, strict=True):
        for day in range(FIRST, len(moves), refit):
            rows = np.flatnonzero(own[1:day]) + 1
            model = LogisticRegression(C=1 / penalty).fit(last[rows], own[rows] > 0)
            chances[day : day + refit] = model.predict_proba(last[day : day + refit])[:, 1]
    return p_up


def seconds(call, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def nyse() -> None:
    panel = preq.load(DATA / "nyse_cover_relatives.csv.gz")
    moves, walk = np.log(panel.to_numpy()), preq.walk_forward(panel)
    show("NYSE: loss alone, and with sources", loss(walk.p_up_alone, moves), loss(walk.p_up, moves))
    moved = moves[FIRST:] != 0
    chances, rose = walk.p_up[FIRST:][moved], moves[FIRST:][moved] > 0
    tenths = np.array_split(np.argsort(chances), 10)
    show("NYSE: worst tenth's miss", max(abs((chances - rose)[own].mean()) for own in tenths))
    best = min((300, 500, 1000, 2000), key=lambda own: loss(ridge(moves, own, 500), moves))
    start = time.perf_counter()
    found = loss(ridge(moves, best, REFIT), moves)
    theirs, ours = time.perf_counter() - start, seconds(lambda: preq.walk_forward(panel, threads=1))
    show("NYSE: ridge's best penalty, and its loss in ten-thousandths", best, 1e4 * found)
    show("NYSE: seconds for ridge, for walk_forward, and their ratio", theirs, ours, theirs / ours)


def without_links() -> None:
    ever, costs = {}, []
    for name, options in NO_LINKS.items():
        markets = [simulate(seed, 30, **options) for seed in SEEDS]
        walks = [preq.walk_forward(m.prices, closes=m.closes, threads=1) for m in markets]
        ever[name] = np.mean([len(walk.changes) > 0 for walk in walks])
        costs.append(np.mean([loss(w.p_up, w.moves) - loss(w.p_up_alone, w.moves) for w in walks]))
    show("no links: bits lost a step, in the worst market", max(costs))
    for name, case in hard.NO_LEADS.items():
        markets = [case.draw(seed) for seed in SEEDS] if case.verdict != "LATE" else []
        for series in (30, 4)[: len(markets)]:
            walks = (
                preq.walk_forward(as_given(m, series), kind=m.kind, threads=1) for m in markets
            )
            ever[f"{name}, {series}"] = np.mean([len(walk.changes) > 0 for walk in walks])
    show("share of runs that ever show a link, over all markets", np.mean(list(ever.values())))
    for name in sorted(ever, key=ever.get)[-4:]:
        show(f"the same in {name}", ever[name])


def with_links() -> None:
    for name, options in WITH_LINKS.items():
        markets = [simulate(seed, **options) for seed in SEEDS]
        scores = [m.score(pairs(preq.Monitor(m.prices, closes=m.closes).links)) for m in markets]
        faded = [preq.scan(m.prices, closes=m.closes).links["faded"].mean() for m in markets]
        show(f"{name}: found, false, and faded in a scan", *np.mean(scores, axis=0), np.mean(faded))
    waits = []
    for seed in SEEDS:
        born = preq.walk_forward(reborn(seed, 60, 6500, 5000)).changes.filter(change="born")[::-1]
        first = dict(zip(pairs(born), born["at"], strict=True))
        waits += [first.get((source, source + 1), np.inf) - 5000 for source in range(0, 60, 2)]
    show("born on day 5,000: median days until found", np.median(waits))
    deciles = preq.scan(DATA / "size_deciles.csv.gz").links.filter(through="shared")
    show("size deciles: shared links, and the share faded", len(deciles), deciles["faded"].mean())


def speed() -> None:
    prices = simulate(1000, 500, 2700).prices
    for threads in (1, 2):
        start = time.perf_counter()
        monitor, bars = preq.Monitor(prices[:2500], threads=threads), []
        replay = time.perf_counter() - start
        for bar in prices[2500:]:
            start = time.perf_counter()
            monitor.update(bar)
            monitor.forecast()
            bars.append(time.perf_counter() - start)
        scan = seconds(lambda own=threads: preq.scan(prices[:2500], threads=own).table)
        what = f"500 series, {threads} threads: ms for a bar, a scan and the history; bar / scan"
        show(what, *(1e3 * own for own in (np.mean(bars), scan, replay)), np.mean(bars) / scan)


def main() -> None:
    for part in (speed, nyse, without_links, with_links):
        part()


if __name__ == "__main__":
    main()

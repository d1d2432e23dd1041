"""Cover's portfolio beside universal-portfolios, with 10,000 samples each, on one thread."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import best_of, compare, report
from universal import algos

import prequential as preq

NYSE = Path(__file__).resolve().parents[2] / "shared/data/nyse_cover_relatives.csv.gz"
cpu = partial(best_of, repeats=3, clock=time.process_time)


def race(relatives: np.ndarray) -> None:
    days, assets = relatives.shape
    job = f"universal portfolio, {assets} stocks, {days:,} days"
    prices = pd.DataFrame(np.vstack([np.ones(assets), relatives.cumprod(axis=0)]))
    np.random.seed(0)
    with threadpool_limits(1):
        peer_seconds, peer = cpu(lambda: algos.UP(eval_points=10_000).run(prices), repeats=2)
    seconds, run = cpu(lambda: preq.universal_portfolio(relatives, samples=10_000, threads=1))
    assert abs(peer.total_wealth / run.final_wealth - 1) < 0.02
    compare(job, seconds, "universal-portfolios", peer_seconds)
    print(f"  wealth {run.final_wealth:.4f} ± {run.standard_error:.4f}; {peer.total_wealth=:.4f}")
    seconds, best = cpu(lambda: run.best, repeats=1)
    report("  best constant weights", "Python", seconds, f"wealth {best.final_wealth:.4f}")


def main() -> None:
    if not NYSE.exists():
        print("The NYSE data is absent from ../shared.")
        return
    stocks = preq.load(NYSE).frame.drop("time")
    pair = stocks.select("iroqu", "kinar").to_numpy()
    for relatives in (pair[:250], pair, stocks.to_numpy()):
        race(relatives)


if __name__ == "__main__":
    main()

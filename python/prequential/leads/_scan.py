"""The `scan` function."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from ..loading import load
from ._input import Closes, Input, Names
from ._labels import with_exact_labels
from ._plan import Channel, Estimator, Kind, Plan
from ._result import ScanResult
from ._signals import with_signals

if TYPE_CHECKING:
    from concurrent.futures import Executor


def scan(
    data: Any,
    lags: int | None = None,
    fdr: float = 0.05,
    *,
    kind: Kind = "auto",
    channel: Channel = "direction",
    closes: Closes = None,
    given: Names = None,
    sources: Names = None,
    targets: Names = None,
    signals: Any = None,
    horizon: int = 1,
    estimator: Estimator | None = None,
    every: str | timedelta | None = None,
    links_only: bool = False,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
    **reading: Any,
) -> ScanResult:
    """Finds who leads whom among all pairs of series.

    A link says that what the source had already done when the target's return window opened helps
    to predict the target's move, beyond the target's own past.

    Args:
        data: A `Panel`, anything that `load` takes, a polars or pandas frame, or an array of shape
            (steps, series), whose series are named "0", "1", and so on.
        lags: Lags 1 to `lags` are tested. Lag 1 is one step. The default is 3, or on a fine
            grid up to 40, to reach 20 seconds. Ticks are tested at every scale up to minutes.
        fdr: The expected share of false links to tolerate.
        kind: What the numbers are. "auto" decides for each series, and takes them all for
            "measurements" if most are neither prices nor returns.
        channel: "direction" predicts the move; "size" finds volatility spill-over.
        closes: When daily prices are taken: an exchange code such as "XHKG" or a time and zone
            such as "16:00 America/New_York", by name or for each column; or "same".
        given: Series, such as the market, whose past every test conditions on.
        sources: The series to test as sources. By default, all. False discoveries are controlled
            over the pairs tested, and the other series still inform the common factors.
        targets: The same for targets.
        signals: Series such as volume, which are used as levels and only as sources: a frame,
            an array or a file of them, or the names of columns of `data`.
        horizon: How many rows make one step. With daily prices, 5 finds weekly leads.
        estimator: "E1" to "E4" put that lagged context-tree estimate in `bits`, with `lags` as
            its depth. "granger" uses Granger's measure, and its test with robust errors.
        every: The grid for intraday bars, such as "15m". For ticks it is the unit of `lag` and
            `profile`, and leaves `delay` alone. By default it is chosen.
        links_only: Keep only the links in `table`, for scans whose full table would not fit.
        seed: For the surrogates that sparse tables of symbols need.
        threads: By default, every core; with an executor, one for each of its tasks.
        executor: A `concurrent.futures` executor to test blocks of pairs on.
        reading: Any of `load`'s keywords, such as `column`, for files and frames.

    Raises:
        InputError: If an argument or the data as a whole cannot be used. A single bad series is
            named in the result's `skipped` instead.
    """
    if kind == "symbols":
        data = with_exact_labels(data)
    prices = Input.of(load(data, kind=kind, **reading) if reading else data)
    source = with_signals(prices, data, signals, **reading)
    plan = Plan(
        source, lags, fdr, kind=kind, channel=channel, closes=closes, given=given, sources=sources,
        targets=targets, horizon=horizon, estimator=estimator, every=every, links_only=links_only,
        seed=seed, threads=threads, executor=executor,
    )  # fmt: skip
    return plan.run(source)

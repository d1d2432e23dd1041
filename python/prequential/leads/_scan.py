"""The `scan` function."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from datetime import timedelta
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

from .._arrays import thread_count, whole
from .._core.scan import Scan
from ..errors import InputError
from ._executor import run_on
from ._input import Closes, Input, find
from ._result import Options, ScanResult

if TYPE_CHECKING:
    from concurrent.futures import Executor

Kind = Literal["auto", "prices", "returns", "relatives", "symbols"]
Channel = Literal["direction", "size"]
Estimator = Literal["E1", "E2", "E3", "E4", "granger"]

SECONDS = {"ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def scan(
    data: Any,
    lags: int | None = None,
    fdr: float = 0.05,
    *,
    kind: Kind = "auto",
    channel: Channel = "direction",
    closes: Closes = None,
    given: Iterable[str | int] | str | int | None = None,
    estimator: Estimator | None = None,
    every: str | timedelta | None = None,
    links_only: bool = False,
    seed: int = 0,
    threads: int | None = None,
    executor: Executor | None = None,
) -> ScanResult:
    """Finds who leads whom among all pairs of series.

    A link says that what the source had already done when the target's return window opened helps
    to predict the target's move, beyond the target's own past.

    Args:
        data: A `Panel`, anything that `load` takes, a polars or pandas frame, or an array of shape
            (steps, series), whose series are named "0", "1", and so on.
        lags: Lags 1 to `lags` are tested. Lag 1 is one step. The default is 3, or for ticks as
            many more, up to 40, as it takes to reach 20 seconds on the grid chosen.
        fdr: The expected share of false links to tolerate.
        kind: What the numbers are. "auto" decides for each series.
        channel: "direction" predicts the sign of the move; "size" finds volatility spill-over.
        closes: When daily prices are taken: an exchange code such as "XHKG" or a time and zone
            such as "16:00 America/New_York", by name or for each column; or "same".
        given: Series, such as the market, whose past every test conditions on.
        estimator: "E1" to "E4" put that lagged context-tree estimate in `bits`, with `lags` as
            its depth. "granger" uses Granger's measure, and its test with robust errors.
        every: The grid for ticks and intraday bars, such as "15s". By default it is chosen.
        links_only: Keep only the links in `table`, for scans whose full table would not fit.
        seed: For the surrogates that sparse tables of symbols need.
        threads: By default, every core; with an executor, one for each of its tasks.
        executor: A `concurrent.futures` executor to test blocks of pairs on.

    Raises:
        InputError: If an argument or the data as a whole cannot be used. A single bad series is
            named in the result's `skipped` instead.
    """
    lags = None if lags is None else whole(lags, "lags", 1)
    threads = thread_count(threads)
    if not isinstance(fdr, Real):
        raise InputError(f"fdr must be a number such as 0.05, not {fdr!r}")
    grid = _duration(every)
    source = Input.of(data)
    named = [given] if isinstance(given, str | Integral) else [] if given is None else given
    columns = list(dict.fromkeys(find(source.names, name, "given") for name in named))
    times, clocks = source.times(closes)
    settings = {
        "lags": lags,
        "fdr": fdr,
        "kind": source.stated_kind if kind == "auto" else str(kind),
        "channel": str(channel),
        "given": columns,
        "estimator": None if estimator is None else str(estimator),
        "seed": whole(seed, "seed"),
        "every": grid,
        "links_only": bool(links_only),
        "backend": os.environ.get("PREQUENTIAL_SIMD"),
    }
    core = Scan.prepare(source.values, times, settings, threads)
    if executor is None:
        table = core.table(threads)
    else:
        table = run_on(executor, core, len(source.names), threads)
    given_names = [source.names[column] for column in columns]
    options = Options(core.lags, float(fdr), kind, channel, given_names, estimator, grid, threads)
    return ScanResult(core, table, source, clocks, options)


def _duration(every: str | timedelta | None) -> timedelta | None:
    if isinstance(every, str):
        parts = re.fullmatch(r"\s*(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*", every.lower())
        if parts and parts[2] in SECONDS:
            every = timedelta(seconds=float(parts[1]) * SECONDS[parts[2]])
    if every is None or (isinstance(every, timedelta) and every > timedelta(0)):
        return every
    raise InputError(f"every must be a length of time such as '15s', '5m' or '1h', not {every!r}")

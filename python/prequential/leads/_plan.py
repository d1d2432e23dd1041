"""A scan's checked options, and the calls into the core that they make."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import timedelta
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from .._core.scan import Scan, Table, finish, readings, tick_readings
from .._scalars import thread_count, whole
from ..errors import InputError, LimitError
from ._durations import duration
from ._executor import test_pairs
from ._findings import Options
from ._forecasts import History
from ._input import Closes, Input, Names, find_all
from ._replay import prepare, replayable
from ._result import ScanResult
from ._ticks import Ticks

if TYPE_CHECKING:
    from concurrent.futures import Executor

Kind = Literal["auto", "prices", "returns", "relatives", "symbols", "measurements"]
Channel = Literal["direction", "size"]
Estimator = Literal["E1", "E2", "E3", "E4", "granger"]


class Plan:
    """The options of `scan`, for the series of `source`."""

    def __init__(
        self,
        source: Input,
        lags: int | None = None,
        fdr: float = 0.05,
        *,
        kind: Kind = "auto",
        channel: Channel = "direction",
        closes: Closes = None,
        given: Names = None,
        sources: Names = None,
        targets: Names = None,
        horizon: int = 1,
        estimator: Estimator | None = None,
        every: str | timedelta | None = None,
        links_only: bool = False,
        seed: int = 0,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        source.check_width()
        if not isinstance(fdr, Real):
            raise InputError(f"fdr must be a number such as 0.05, not {fdr!r}")
        grid = None if every is None else duration(every, "every", "'15s', '5m' or '1h'")
        columns = find_all(source.names, given, "given") or []
        horizon, threads = whole(horizon, "horizon", 1), thread_count(threads)
        self.settings: dict[str, Any] = {
            "lags": None if lags is None else whole(lags, "lags", 1),
            "fdr": float(fdr),
            "kind": source.stated_kind if kind == "auto" else str(kind),
            "channel": str(channel),
            "given": columns,
            "sources": find_all(source.names, sources, "sources"),
            "targets": find_all(source.names, targets, "targets"),
            "signals": source.signals,
            "horizon": horizon,
            "readings": None,
            "estimator": None if estimator is None else str(estimator),
            "seed": whole(seed, "seed"),
            "every": grid,
            "links_only": bool(links_only),
            "backend": os.environ.get("PREQUENTIAL_SIMD"),
        }
        names = [source.names[column] for column in columns]
        self.options: Options = Options(
            0, float(fdr), kind, channel, names, estimator, grid, threads, horizon
        )
        self.closes: Closes = closes
        self.executor: Executor | None = executor

    def settle_readings(self, history: Input) -> None:
        """Decides what each series' numbers are once, on all of `history`."""
        if isinstance(history.values, Ticks):
            self.settings["readings"] = tick_readings(history.values.series, self.settings)
        else:
            self.settings["readings"] = readings(history.values, self.settings)

    def run(self, source: Input) -> ScanResult:
        """Scans `source`."""
        if self.executor is not None:
            return self.run_together([source])[0]
        core, clocks = prepare(self._history(source))
        return self._result(core, core.table(self.options.threads), source, clocks)

    def run_together(self, windows: Iterable[Input]) -> dict[int, ScanResult]:
        """Scans each of `windows`, and controls false discoveries over them all.

        A window that holds too little is left out, unless all do.
        """
        threads, scans, inputs, refusal = self.options.threads, [], {}, None
        for place, source in enumerate(windows):
            try:
                core, clocks = prepare(self._history(source))
                scans.append((core, test_pairs(core, self.executor, threads)))
            except LimitError:
                raise
            except InputError as error:
                refusal = error
            else:
                inputs[place] = source, clocks
        if refusal is not None and not scans:
            raise refusal
        each = zip(scans, finish(scans, threads), inputs.items(), strict=True)
        return {place: self._result(core, table, *read) for (core, _), table, (place, read) in each}

    def _history(self, source: Input) -> History:
        return History(source, self.settings, self.closes, self.options.threads)

    def _result(
        self, core: Scan, table: Table, source: Input, clocks: list[str | None]
    ) -> ScanResult:
        options, history = self.options._replace(lags=core.lags), self._history(source)
        return ScanResult(core, table, source, clocks, options, replayable(history, core))

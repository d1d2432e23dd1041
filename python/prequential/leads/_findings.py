"""A scan's numbers, from which its words and pictures are made."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from .._core.scan import Scan, Table
from .._files import StrPath
from .._scalars import whole
from ..errors import InputError
from ._durations import duration
from ._frames import link_frame, narrow, pair_frame, without
from ._input import Input, find
from ._replay import Replayable
from ._save import save_frame

if TYPE_CHECKING:
    import networkx

ESTIMATORS = ("E1", "E2", "E3", "E4")
MOST_RANKED = 40


class Options(NamedTuple):
    """What was asked of a scan."""

    lags: int
    fdr: float
    kind: str
    channel: str
    given: list[str]
    estimator: str | None
    every: timedelta | None
    threads: int | None
    horizon: int = 1


class Detectable(NamedTuple):
    """The size at which a straight lead at lag 1 is found about four times in five.

    It is for a typical pair. It grows as the series are more alike, since a lead then resembles
    the target's own momentum. A lead by the source's own news alone can be found at a smaller size.

    Attributes:
        correlation: Of the source's move with the target's surprise.
        bp: The same in basis points, or `None` where moves are not shares of a price.
    """

    correlation: float
    bp: float | None


class Findings:
    """The tables of a `ScanResult`."""

    # A result from 0.1.0 has only its figures, and null for those that it had not computed.
    _has_series = True

    def __init__(
        self,
        core: Scan,
        table: Table,
        source: Input,
        clocks: list[str | None],
        options: Options,
        history: Replayable,
    ) -> None:
        self.names = source.names
        self.tests = table.tests
        self.rows = len(source.values)
        self.span = None if source.time is None else (source.time[0], source.time[-1])
        self.options = options
        self._core = core
        self._history = history
        self._clocks = clocks
        self.file_notes = source.notes + (() if core.kind == "measurements" else source.price_notes)
        self._files = source.files
        self._significant = table.significant(options.fdr)
        self._columns = table.take_columns(
            len(core.sources) == len(core.targets) == len(self.names)
        )
        has_exact_bits = bool(options.estimator) or core.kind in ("symbols", "measurements")
        narrow(self._columns, has_exact_bits=has_exact_bits)

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per ordered pair: source, target, lag, bits, p, q, n. `p` is null if untested."""
        has_gaps = self.tests < len(self._columns["p"]) or self.options.estimator is not None
        return pair_frame(
            self._columns, self.names, has_gaps=has_gaps, threads=self.options.threads
        )

    @cached_property
    def links(self) -> pl.DataFrame:
        """The rows with q <= fdr, smallest p first, with the size and the kind of each."""
        columns = self._core.links(self._significant, self.options.threads)
        return link_frame(columns, self.names, has_delays=self.every is not None)

    @cached_property
    def overlaps(self) -> pl.DataFrame:
        """The pairs on different clocks whose overlapping return windows depend on each other.

        These share news, but are not leads. The false discovery rate is controlled separately.
        Those at lag 1 would be links if the two were known to close together: see `unsettled`.
        """
        found = link_frame(self._core.overlaps(self.options.threads), self.names, has_delays=False)
        return without(found, "direct", "explained_by", "through")

    @property
    def _known_overlaps(self) -> pl.DataFrame:
        return self.overlaps if self._has_series or "overlaps" in vars(self) else pl.DataFrame()

    @cached_property
    def leaders(self) -> pl.DataFrame:
        """The series, earliest first, by `net_lead`: mean evidence of leading, less of following.

        Every pair counts, so the order needs no significant link.
        """
        columns = self._significant.leaders()
        names = pl.Series(self.names, dtype=pl.String).gather(pl.Series(columns["series"]))
        return pl.DataFrame({"series": names, "net_lead": columns["net_lead"]})

    @cached_property
    def _ranking(self) -> dict[str, float]:
        """`leaders`, less any series that is tested on one side only, as a signal is."""
        both = {self.names[place] for place in {*self._core.sources} & {*self._core.targets}}
        # Among many series, luck puts some with no link at both ends.
        if len(both) > MOST_RANKED and len(self.links):
            both &= {*self.links["source"].to_list(), *self.links["target"].to_list()}
        return {name: lead for name, lead in self.leaders.iter_rows() if name in both}

    @property
    def _is_past(self) -> bool:
        """Whether most of the links have faded."""
        return 2 * self.links["faded"].sum() > len(self.links)

    @cached_property
    def detectable(self) -> Detectable | None:
        """How large a lead would have been found. `None` for symbols, ticks and Granger's test."""
        found = self._core.detectable(self._significant)
        return found and Detectable(found[0], None if math.isnan(found[1]) else found[1])

    @cached_property
    def series(self) -> pl.DataFrame:
        """A row per series: how it was read, its clock, and why it was skipped, if it was."""
        info = self._core.info()
        names = pl.Series("name", self.names, dtype=pl.String)
        for column in ("duplicate_of", "shares_clock_with"):
            info[column] = names.gather(pl.Series(info[column], dtype=pl.UInt32)).to_list()
        types = dict.fromkeys(("skipped", "duplicate_of", "clock", "exchange"), pl.String)
        return pl.DataFrame({"name": names, **info, "clock": self._clocks}, schema_overrides=types)

    @property
    def skipped(self) -> dict[str, str]:
        """The series that could not be tested, each with the reason."""
        return {name: why for name, why in self.series["name", "skipped"].iter_rows() if why}

    @property
    def clocks(self) -> dict[str, str | None]:
        """The clock used for each series, or `None` where its closing time is unknown."""
        return dict(zip(self.names, self._clocks, strict=True))

    @cached_property
    def unsettled(self) -> list[str]:
        """The series whose `closes` would tell if the overlaps at lag 1 are really leads."""
        in_doubt = [name for name, doubt in self.series["name", "clock_in_doubt"].rows() if doubt]
        if not in_doubt:
            return []
        rows = self.overlaps["source", "target", "lag"].iter_rows()
        involved = {name for *pair, lag in rows if lag == 1 for name in pair}
        return [name for name in in_doubt if name in involved]

    @property
    def kind(self) -> str:
        """What most of the series were taken to be."""
        return self._core.kind

    @property
    def every(self) -> timedelta | None:
        """For ticks and intraday bars, the grid. Lag 1 is one such step."""
        return self._core.every

    @property
    def is_of_ticks(self) -> bool:
        """Whether ticks were tested at every scale of time, and not at the lags of a grid."""
        return self._core.is_of_ticks

    def cross_correlation(
        self, source: str | int, target: str | int, span: str | timedelta | None = None
    ) -> pl.DataFrame:
        """A pair's correlation with the source shifted later in time: shift, correlation, error.

        It needs ticks or intraday bars. The shifts reach `span` each way: by default four times
        the delay of the pair's link, or ten steps of the grid if it has none.
        """
        pair = self._pair(source, target)
        if span is None:
            ends = {str(source), str(target)}
            rows = self.links["source", "target", "delay"].iter_rows() if self.every else ()
            delays = (4 * delay for *names, delay in rows if set(names) == ends and delay)
            span = max(delays, default=10 * (self.every or timedelta(1)))
        columns = self._core.cross_correlation(*pair, duration(span, "span", "'50ms' or '2m'"))
        columns["shift"] = pl.Series(columns["shift"]).cast(pl.Duration("us"))
        return pl.DataFrame(columns, nan_to_null=True)

    def profile(
        self, source: str | int, target: str | int, lags: int | None = None
    ) -> pl.DataFrame:
        """One pair's test at each lag alone, with no adjustment: lag, bits, p, n, effect."""
        lags = self.options.lags if lags is None else whole(lags, "lags", 1)
        columns = self._core.profile(*self._pair(source, target), lags)
        return pl.DataFrame(columns, nan_to_null=True)

    def running(self, source: str | int, target: str | int) -> pl.DataFrame:
        """The lagged E1 to E4 estimates of one direction, in bits per step, as the data come in."""
        pair = self._pair(source, target)
        curves = {name: self._core.running(*pair, name) for name in ESTIMATORS}
        bits = {name: pl.Series(curve[1], dtype=pl.Float64) for name, curve in curves.items()}
        return pl.DataFrame({"step": pl.Series(curves["E1"][0], dtype=pl.Int64), **bits})

    def to_networkx(self) -> networkx.DiGraph[str]:
        """Every series as a node, and every link as an edge that carries its row."""
        try:
            import networkx
        except ImportError:
            raise ImportError("to_networkx needs the networkx package; install it") from None
        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(self.names)
        for row in self.links.iter_rows(named=True):
            # Graph formats have no lengths of time, so delays are in seconds.
            known = {
                key: value.total_seconds() if isinstance(value, timedelta) else value
                for key, value in row.items()
                if value is not None
            }
            graph.add_edge(known.pop("source"), known.pop("target"), **known)
        return graph

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes the links to a .csv, .parquet or .json file."""
        save_frame(self.links, path, overwrite=overwrite, inputs=self._files)

    def _pair(self, source: Any, target: Any) -> tuple[int, int]:
        pair = find(self.names, source, "source"), find(self.names, target, "target")
        if pair[0] == pair[1]:
            raise InputError(f"the source and the target are both {str(source)!r}")
        return pair


class Windows(NamedTuple):
    """The scans of a `RollingResult`, with the end of each and their length in words."""

    ends: pl.Series
    scans: Sequence[Findings]
    length: str

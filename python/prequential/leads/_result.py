"""What a scan returns."""

from __future__ import annotations

from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from .._arrays import whole
from .._core.scan import Scan, Table
from .._files import StrPath
from ..errors import InputError
from . import _words
from ._frames import link_frame, pair_frame, without
from ._input import Input, find
from ._save import save_frame

if TYPE_CHECKING:
    import networkx
    from matplotlib.axes import Axes

ESTIMATORS = ("E1", "E2", "E3", "E4")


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


class ScanResult:
    """Who leads whom. Print it for a summary; `links` and `table` hold the numbers.

    Attributes:
        names: The series, in column order.
        tests: The number of ordered pairs tested.
        rows: The number of rows read.
        span: The first and last date or instant, or `None` for rows in order.
        options: What was asked.
    """

    def __init__(
        self, core: Scan, table: Table, source: Input, clocks: list[str | None], options: Options
    ) -> None:
        self.names = source.names
        self.tests = table.tests
        self.rows = len(source.values)
        self.span = None if source.time is None else (source.time[0], source.time[-1])
        self.options = options
        self._core = core
        self._clocks = clocks
        self._file_notes = source.notes
        self._significant = table.significant(options.fdr)
        self._columns = table.take_columns()

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per ordered pair: source, target, lag, bits, p, q, n. `p` is null if untested."""
        has_gaps = self.tests < len(self._columns["p"]) or self.options.estimator is not None
        return pair_frame(self._columns, self.names, has_gaps=has_gaps)

    @cached_property
    def links(self) -> pl.DataFrame:
        """The rows with q <= fdr, smallest p first, plus effect, shape, direct and explained_by."""
        return link_frame(self._core.links(self._significant, self.options.threads), self.names)

    @cached_property
    def overlaps(self) -> pl.DataFrame:
        """The pairs on different clocks whose overlapping return windows depend on each other.

        These share news, but are not leads. The false discovery rate is controlled separately.
        """
        found = link_frame(self._core.overlaps(self.options.threads), self.names)
        return without(found, "direct", "explained_by")

    @cached_property
    def series(self) -> pl.DataFrame:
        """A row per series: how it was read, its clock, and why it was skipped, if it was."""
        info = self._core.info()
        names = pl.Series("name", self.names, dtype=pl.String)
        for column in ("duplicate_of", "shares_clock_with"):
            info[column] = names.gather(pl.Series(info[column], dtype=pl.UInt32)).to_list()
        types = {"skipped": pl.String, "duplicate_of": pl.String, "clock": pl.String}
        return pl.DataFrame({"name": names, **info, "clock": self._clocks}, schema_overrides=types)

    @property
    def skipped(self) -> dict[str, str]:
        """The series that could not be tested, each with the reason."""
        return {name: why for name, why in self.series["name", "skipped"].iter_rows() if why}

    @property
    def clocks(self) -> dict[str, str | None]:
        """The clock used for each series, or `None` where its closing time is unknown."""
        return dict(zip(self.names, self._clocks, strict=True))

    @property
    def kind(self) -> str:
        """What most of the series were taken to be."""
        return self._core.kind

    @property
    def every(self) -> timedelta | None:
        """For ticks and intraday bars, the grid. Lag 1 is one such step."""
        return self._core.every

    @property
    def notes(self) -> list[str]:
        """What was assumed, in plain sentences."""
        return [*self._file_notes, *_words.assumptions(self)]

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

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the network of links."""
        from ._plots import network

        return network(self, ax)

    def plot_matrix(self, ax: Axes | None = None) -> Axes:
        """Draws the evidence for every pair, with sources as rows."""
        from ._plots import matrix

        return matrix(self, ax)

    def plot_lags(
        self, source: str | int, target: str | int, lags: int | None = None, ax: Axes | None = None
    ) -> Axes:
        """Draws a pair's evidence at each lag, by default to 10 or more, in both directions."""
        from ._plots import lag_profile

        lags = max(self.options.lags, 10) if lags is None else lags
        return lag_profile(self, str(source), str(target), lags, ax)

    def plot_pair(self, source: str | int, target: str | int, ax: Axes | None = None) -> Axes:
        """Draws a pair's running E1 to E4 estimates, in both directions."""
        from ._plots import running

        return running(self, str(source), str(target), ax)

    def to_networkx(self) -> networkx.DiGraph[str]:
        """Every series as a node, and every link as an edge that carries its row."""
        try:
            import networkx
        except ImportError:
            raise ImportError("to_networkx needs the networkx package; install it") from None
        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(self.names)
        for row in self.links.iter_rows(named=True):
            known = {key: value for key, value in row.items() if value is not None}
            graph.add_edge(known.pop("source"), known.pop("target"), **known)
        return graph

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes the links to a .csv, .parquet or .json file."""
        save_frame(self.links, path, overwrite=overwrite)

    def report(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes one self-contained HTML page of the findings, pictures and assumptions."""
        from ._report import write_page

        write_page(self, None, path, overwrite=overwrite)

    def summary(self, top: int = 20) -> str:
        """The findings, the `top` strongest links and the assumptions, as text."""
        return _words.summary(self, whole(top, "top"))

    def __repr__(self) -> str:
        return self.summary(10)

    def _repr_html_(self) -> str:
        from ._report import fragment

        return fragment(self)

    def _pair(self, source: Any, target: Any) -> tuple[int, int]:
        pair = find(self.names, source, "source"), find(self.names, target, "target")
        if pair[0] == pair[1]:
            raise InputError(f"the source and the target are both {str(source)!r}")
        return pair

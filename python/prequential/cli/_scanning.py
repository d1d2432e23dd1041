"""The options and outputs that `scan`, `pair` and `demo` share."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from .._files import File, check_output
from .._text import printable
from ..errors import InputError
from ..leads._input import Closes
from ..leads._plan import Channel, Estimator, Kind
from ..leads._save import check_format

if TYPE_CHECKING:
    from ..leads import RollingResult, ScanResult, WalkForward

Names = Annotated[list[str] | None, Parameter(negative=())]


@Parameter(name="*", group="The test")
@dataclass(frozen=True, kw_only=True)
class Testing:
    """Options of the test.

    Args:
        lags: Test lags 1 to this. By default 3. Ticks are tested at every scale up to minutes.
        fdr: The expected share of false links to tolerate.
        kind: What the numbers are.
        channel: Predict the direction of moves, or their size.
        closes: When daily prices are taken: NAME=XHKG, NAME="16:00 America/New_York", one clock
            for all, or "same". May be repeated.
        given: A series, such as the market, whose past every test conditions on. May be repeated.
        horizon: How many rows make one step. With daily prices, 5 finds weekly leads.
        estimator: Another measure for bits; granger also replaces the test.
        every: The grid for intraday bars, such as 15m, or the unit of lag for ticks.
        threads: By default, every core.
    """

    lags: int | None = None
    fdr: float = 0.05
    kind: Kind = "auto"
    channel: Channel = "direction"
    closes: Names = None
    given: Names = None
    horizon: int = 1
    estimator: Estimator | None = None
    every: str | None = None
    threads: int | None = None

    def keywords(self, names: list[str]) -> dict[str, Any]:
        return asdict(self) | {"closes": _closes(self.closes or [], names)}


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Overrides of what is chosen in reading files.

    Args:
        column: The column of values. By default the adjusted close, else the close or price.
        time: The time column, or "none" to take the rows in order.
        ticker: The column that names the series in a long table.
        layout: "wide" makes every numeric column a series, whatever its name.
        units: "percent" divides the values by 100, and "plain" never does.
        date_order: The order of day, month and year.
        zone: The zone of times that name none.
        bar_times: Which end of its bar a stamp marks, where bars of different lengths are mixed.
        duplicates: What to do with two values at one time.
        decimal: The decimal mark.
        separator: The character between cells.
        encoding: The encoding of text files, such as cp1252.
        skip_rows: The number of rows above the header.
        header_rows: The number of header rows.
        sheet: The one sheet of a workbook to read.
    """

    column: str | None = None
    time: str | None = None
    ticker: str | None = None
    layout: Literal["wide"] | None = None
    units: Literal["percent", "plain"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    zone: str | None = None
    bar_times: Literal["start", "end"] | None = None
    duplicates: Literal["last", "error"] | None = None
    decimal: Literal[".", ","] | None = None
    separator: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header_rows: int | None = None
    sheet: str | None = None

    def keywords(self, testing: Testing) -> dict[str, Any]:
        return asdict(self) | {"kind": testing.kind}


DEFAULT_TESTING, DEFAULT_READING = Testing(), Reading()


def _closes(entries: list[str], names: list[str]) -> Closes:
    # A ticker may contain "=", as GC=F does, but a clock never does.
    named = dict(entry.rsplit("=", 1) for entry in entries if "=" in entry)
    for_all = [entry for entry in entries if "=" not in entry]
    if len(for_all) > 1:
        raise InputError("give --closes one clock for all series, and the others as NAME=CLOCK")
    if for_all and named:
        return dict.fromkeys(names, for_all[0]) | named
    return for_all[0] if for_all else named or None


def split_names(entries: list[str] | None, names: list[str]) -> list[str] | None:
    """The names given, where one entry may list several with commas."""
    parts = ([entry] if entry in names else entry.split(",") for entry in entries or [])
    return [name for part in parts for name in part] or None


def check_outputs(
    out: Path | None, report: Path | None, force: bool, inputs: Sequence[File] = ()
) -> None:
    if out is not None:
        check_output(out, overwrite=force, inputs=inputs)
        check_format(out, overwrite=force)
    if report is not None:
        check_output(report, overwrite=force, inputs=inputs)
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"cannot write {report}: the report's name must end in .html")


def write_report(
    result: ScanResult,
    rolling: RollingResult | None,
    report: Path | None,
    force: bool,
    walk: WalkForward | None = None,
) -> None:
    if report is not None:
        from ..leads._report import write_page

        windows = None if rolling is None else rolling._windows
        write_page(result, windows, report, overwrite=force, walk=walk)
        announce(report)


def announce(path: Path) -> None:
    print(f"Wrote {printable(str(path))}", file=sys.stderr)

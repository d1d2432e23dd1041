"""`prequential scan`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from .. import leads
from .._scalars import whole
from ..errors import InputError
from ..leads._input import Input
from ..leads._save import save_frame
from ..leads._signals import with_signals
from ..loading import load
from ._options import Force
from ._scanning import (
    DEFAULT_READING,
    DEFAULT_TESTING,
    Names,
    Reading,
    Testing,
    announce,
    check_outputs,
    split_names,
    write_report,
)


def scan(
    *files: str,
    out: Path | None = None,
    report: Path | None = None,
    force: Force = False,
    top: int = 20,
    sources: Names = None,
    targets: Names = None,
    signals: Names = None,
    window: str | None = None,
    step: str | None = None,
    walk_forward: Annotated[bool, Parameter(negative=())] = False,
    cost_bp: float = 0,
    links_only: Annotated[bool, Parameter(negative=())] = False,
    testing: Testing = DEFAULT_TESTING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Find who leads whom among all the series in price files.

    Args:
        files: Files, folders or globs.
        out: Write every link here, as .csv, .parquet or .json; with --window, each window's.
        report: Write an HTML report here.
        top: How many links to print.
        sources: A series to test as a source. May be repeated. By default, all.
        targets: The same for targets.
        signals: A series to use as a level and only as a source: its name, a file of such series,
            or another column of the price files, such as Volume. May be repeated.
        window: Also scan each window of so many rows, or of a length such as 5y or 6mo, to show
            who leads when.
        step: How far apart the windows are. By default, a quarter of a window.
        walk_forward: Also forecast every row from the earlier ones, and say what that was worth.
        cost_bp: For --walk-forward, what it costs to buy or sell, in basis points.
        links_only: Keep no row for other pairs, so that very large scans fit in memory.
    """
    if not files:
        raise InputError("name the price files or a folder to scan, or try: prequential demo")
    if step is not None and window is None:
        raise InputError("--step needs --window")
    if cost_bp and not walk_forward:
        raise InputError("--cost-bp needs --walk-forward")
    top = whole(top, "top")
    check_outputs(out, report, force, files)
    keywords = reading.keywords(testing)
    series = with_signals(Input.of(load(files, **keywords)), files, signals, **keywords)
    check_outputs(out, report, force, series.files)
    options = testing.keywords(series.names)
    named = {"sources": sources, "targets": targets, "given": testing.given}
    options |= {option: split_names(entries, series.names) for option, entries in named.items()}
    walk = _walk(series, options, cost_bp) if walk_forward else None
    # Only the report's pictures need the other rows.
    options["links_only"] = links_only or report is None
    result = leads.scan(series, **options)
    rolling = None
    if window is not None:
        rolling = leads.rolling_scan(series, _length(window), step and _length(step), **options)

    # The files come first, so that a reader such as `head` cannot cut them short.
    if out is not None:
        links = (result if rolling is None else rolling).links
        save_frame(links, out, overwrite=force, inputs=series.files)
        announce(out)
    write_report(result, rolling, report, force, walk)
    print(result.summary(top))
    if rolling is not None:
        print(f"\n{rolling.summary(top)}")
    if walk is not None:
        print(f"\n{walk.summary(top)}")


def _walk(series: Input, options: dict[str, Any], cost_bp: float) -> leads.WalkForward:
    unfit = {
        "signals": series.signals,
        "given": options["given"],
        "every": options["every"],
        "horizon": options["horizon"] > 1,
        "channel": options["channel"] != "direction",
    }
    for name in filter(unfit.get, unfit):
        raise InputError(f"--walk-forward forecasts which way each row goes; leave out --{name}")
    shared = ("lags", "fdr", "kind", "closes", "sources", "targets", "threads")
    return leads.walk_forward(series, cost_bp=cost_bp, **{name: options[name] for name in shared})


def _length(text: str) -> int | str:
    return int(text) if text.isdecimal() else text

"""`prequential scan`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .. import leads
from .._arrays import whole
from ..errors import InputError
from ..leads import _words
from ..leads._save import save_frame
from ..loading import load
from ._options import Force
from ._scanning import (
    DEFAULT_READING,
    DEFAULT_TESTING,
    Reading,
    Testing,
    announce,
    check_outputs,
    write_report,
)


def scan(
    *files: str,
    out: Path | None = None,
    report: Path | None = None,
    force: Force = False,
    top: int = 20,
    window: int | None = None,
    step: int | None = None,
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
        window: Also scan each window of this many rows, to show who leads when.
        step: The rows between windows. By default, a quarter of a window.
        links_only: Keep no row for other pairs, so that very large scans fit in memory.
    """
    if not files:
        raise InputError("name the price files or a folder to scan, or try: prequential demo")
    if step is not None and window is None:
        raise InputError("--step needs --window")
    top = whole(top, "top")
    check_outputs(out, report, force)
    panel = load(files, **reading.keywords(testing))
    options = testing.keywords(panel.names)
    # Only the report's pictures need the other rows.
    options["links_only"] = links_only or report is None
    result = leads.scan(panel, **options)
    rolling = None if window is None else leads.rolling_scan(panel, window, step, **options)

    # The files come first, so that a reader such as `head` cannot cut them short.
    if out is not None:
        save_frame((result if rolling is None else rolling).links, out, overwrite=force)
        announce(out)
    write_report(result, rolling, report, force)
    print(_words.summary(result, top, with_overlaps=True))
    if rolling is not None:
        print(f"\n{rolling.summary(top)}")

"""`prequential check`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

from .._overview import as_text
from ..checking._facts import examine
from ..checking._page import write_page
from ..checking._words import overview
from ..errors import InputError
from ..leads._plan import Kind
from ..loading import load
from ._options import Force
from ._scanning import DEFAULT_READING, Reading, announce, check_outputs


def check(
    *files: str,
    report: Path | None = None,
    force: Force = False,
    kind: Kind = "auto",
    reading: Reading = DEFAULT_READING,
) -> None:
    """Show what is read from price files: each series' column, span, clock and flaws.

    Args:
        files: Files, folders or globs.
        report: Write an HTML page here, with a picture of each series.
        kind: What the numbers are.
    """
    if not files:
        raise InputError("name the price files or a folder to check")
    check_outputs(None, report, force)
    panel = load(files, kind=kind, **asdict(reading))
    facts = examine(panel)
    if report is not None:
        write_page(facts, panel, report, overwrite=force)
        announce(report)
    print(as_text(overview(facts, panel)))

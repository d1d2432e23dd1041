"""`prequential pair`."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from .._overview import Part, as_text
from .._text import some
from ..errors import InputError
from ..leads import ScanResult, _words, scan
from ..leads._findings import ESTIMATORS
from ..leads._input import find
from ..loading import NoSuchFile, load
from ._options import Force
from ._scanning import (
    DEFAULT_READING,
    DEFAULT_TESTING,
    Names,
    Reading,
    Testing,
    check_outputs,
    write_report,
)


def pair(
    a: str,
    b: str,
    /,
    *,
    data: Names = None,
    report: Path | None = None,
    force: Force = False,
    testing: Testing = DEFAULT_TESTING,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Compare two series in both directions.

    Args:
        a: A price file or, with --data, the name of a series.
        b: Another.
        data: A file, folder or glob that holds both series. May be repeated.
        report: Write an HTML report here.
    """
    check_outputs(None, report, force)
    try:
        panel = load(data or [a, b], **reading.keywords(testing))
    except NoSuchFile as error:
        if data:
            raise
        raise InputError(f"{error}; if it is a series, name its file with --data") from None
    if data:
        wanted = [a, b, *(testing.given or [])]
        kept = dict.fromkeys(panel.names[find(panel.names, name, "pair")] for name in wanted)
        panel = panel.select(list(kept))
    elif len(panel.names) != 2:
        raise InputError(
            f"these files hold {len(panel.names)} series ({some(panel.names)}); "
            "choose two with: prequential pair NAME NAME --data FILE"
        )
    result = scan(panel, **testing.keywords(panel.names))
    write_report(result, None, report, force)
    print(as_text(*_sections(result, *panel.names[:2])))


def _sections(result: ScanResult, a: str, b: str) -> list[Part]:
    def between(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.filter(pl.col("source").is_in([a, b]), pl.col("target").is_in([a, b]))

    tests = between(result.table).sort("p", nulls_last=True)
    findings = [
        _words.describe(result, link) for link in between(result.links).iter_rows(named=True)
    ]
    nothing = f"No link: neither {a} nor {b} leads the other by more than chance explains."
    if tests["p"].null_count() == len(tests):
        nothing = f"{a} and {b} share too few usable steps to be tested."
    sections: list[Part] = [*(findings or [nothing]), _words.grid(result, tests)]
    if len(overlaps := between(result.overlaps)):
        sections += [_words.OVERLAP, _words.grid(result, overlaps.drop("lag"))]

    estimates = pl.concat(
        result.running(*ends)
        .tail(1)
        .select(pl.lit(ends[0]).alias("source"), pl.lit(ends[1]).alias("target"), *ESTIMATORS)
        for ends in ((a, b), (b, a))
    )
    if len(estimates):
        sections.append(f"Lagged information, in bits per step. {_words.ESTIMATES}")
        sections.append(_words.grid(result, estimates))
    return [*sections, _words.assumed(result)]

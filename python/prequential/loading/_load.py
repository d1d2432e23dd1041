"""The two ways in: paths, and frames in memory."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator, KeysView, ValuesView
from io import IOBase
from typing import Any

from .._files import StrPath
from .._forks import run
from .._scalars import whole
from ..errors import InputError
from ._panel import Panel
from ._table import Overrides, quoted

_CHOICES = {
    "layout": ("wide",),
    "kind": ("prices", "returns", "relatives", "symbols", "measurements"),
    "units": ("percent", "plain"),
    "date_order": ("dmy", "mdy", "ymd"),
    "bar_times": ("start", "end"),
    "duplicates": ("last", "error"),
    "decimal": (".", ","),
}


def load(
    paths: StrPath | Iterable[StrPath] | Any,
    *,
    column: str | int | None = None,
    time: str | int | None = None,
    ticker: str | int | None = None,
    layout: str | None = None,
    kind: str | None = None,
    units: str | None = None,
    date_order: str | None = None,
    zone: str | None = None,
    bar_times: str | None = None,
    duplicates: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    skip_rows: int | None = None,
    header_rows: int | None = None,
    sheet: str | int | None = None,
) -> Panel:
    """Reads price files into one `Panel`, whose `notes` say what was chosen.

    Files may be delimited text or JSON (plain or compressed), Parquet, Arrow or workbooks, and
    wide, long or one per series. Each keyword overrides one choice, for every file. A column is
    given by its name, or by its position from 0.

    Args:
        paths: A file, folder, glob or list of them; or a frame, a dict of columns, or a dict or
            list of frames.
        column: The column of values. By default the adjusted close, else the close or price.
        time: The time column, or "none" to take the rows in order.
        ticker: The column that names the series in a long table, or "none".
        layout: "wide" makes every numeric column a series, whatever its name.
        kind: "prices", "returns", "relatives", "symbols" or "measurements".
        units: "percent" divides the values by 100, and "plain" never does.
        date_order: "dmy", "mdy" or "ymd".
        zone: The zone of times that name none, and of daily bars stamped in UTC. "local" reads
            intraday times in the zone of each ticker's market.
        bar_times: Whether a bar is stamped with its "start", and must be moved to its end, or
            with its "end". It is needed only to mix intraday bars of different lengths, or weeks
            that are dated by Sundays with other dates.
        duplicates: For two values at one time, "last" or "error". By default ticks keep the
            last, and bars are an error.
        decimal: The decimal mark, "." or ",".
        separator: The character between cells. " " means any run of spaces.
        encoding: The encoding of text files, such as "cp1252".
        skip_rows: The number of rows above the header.
        header_rows: The number of header rows, which may be 0.
        sheet: The one sheet of a workbook to read. By default, all that hold prices.

    Raises:
        InputError: A file cannot be read, or could be read in two ways. The message names the
            file, the cause and the keyword that settles it.
    """
    given = dict(locals())
    overrides = Overrides(**{name: given[name] for name in Overrides._fields})._replace(
        kind=None if kind == "auto" else kind,
        separator="\t" if separator in ("tab", r"\t") else separator,
        skip_rows=None if skip_rows is None else whole(skip_rows, "skip_rows"),
        header_rows=None if header_rows is None else whole(header_rows, "header_rows"),
    )
    _check(overrides)
    # The readers are imported on first use, to keep `import prequential` quick.
    from ._building import build

    if isinstance(paths, Panel):
        raise InputError("a panel is already read; give these keywords with its files or frame")
    if isinstance(paths, IOBase):
        raise InputError("cannot read an open file; pass its path, or read it into a frame")
    if isinstance(paths, Iterator | KeysView | ValuesView) and not hasattr(
        paths, "__arrow_c_stream__"
    ):
        paths = list(paths)
    return run(build, paths, overrides)


def as_panel(data: Any) -> Panel:
    """`data` if it is a `Panel`, and otherwise what `load` makes of it."""
    try:
        return data if isinstance(data, Panel) else load(data)
    except InputError as error:
        error.add_note("Keywords for reading go to load, whose panel can then be passed here.")
        raise


def _check(overrides: Overrides) -> None:
    for name, choices in _CHOICES.items():
        if (value := getattr(overrides, name)) not in (None, *choices):
            allowed = " or ".join(map(quoted, choices))
            raise InputError(f"{name} must be {allowed}, not {quoted(value)}")
    for name in ("column", "time", "ticker", "sheet"):
        if not isinstance(value := getattr(overrides, name), str | None):
            whole(value, name)
    separator = overrides.separator
    if separator is not None and (len(str(separator).encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one ASCII character, not {quoted(separator)}")
    try:
        codecs.lookup(str(overrides.encoding or "utf-8"))
    except LookupError:
        raise InputError(f"there is no encoding {quoted(overrides.encoding)}") from None

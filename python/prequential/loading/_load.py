"""The two ways in: paths, and frames in memory."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import polars as pl

from .._arrays import whole
from .._files import StrPath
from ..errors import InputError
from ._aligning import align, check_alike, file_name
from ._dates import ORDERS
from ._files import Reader
from ._frames import frame_table
from ._layout import make_plans
from ._naming import settle_names
from ._panel import Panel
from ._paths import find_files
from ._reading import read_block
from ._table import Block, Options, quoted, some

_CHOICES = {
    "layout": ("wide",),
    "kind": ("prices", "returns", "relatives", "symbols"),
    "units": ("percent", "plain"),
    "date_order": ORDERS,
    "bar_times": ("start", "end"),
    "duplicates": ("last", "error"),
    "decimal": (".", ","),
}


def load(
    paths: StrPath | Iterable[StrPath],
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

    Files may be delimited text (plain or compressed), Parquet, Arrow or workbooks, and wide,
    long or one per series. Each keyword overrides one choice, for every file. A column is given
    by its name, or by its position from 0.

    Args:
        paths: A file, folder, glob or list of them.
        column: The column of values. By default the adjusted close, else the close or price.
        time: The time column, or "none" to take the rows in order.
        ticker: The column that names the series in a long table.
        layout: "wide" makes every numeric column a series, whatever its name.
        kind: "prices", "returns", "relatives" or "symbols".
        units: "percent" divides the values by 100, and "plain" never does.
        date_order: "dmy", "mdy" or "ymd".
        zone: The zone of times that name none, and of daily bars stamped in UTC.
        bar_times: Whether an intraday bar is stamped with its "start", and must be moved to its
            end, or with its "end". It is needed only to mix bars of different lengths.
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
    options = Options(
        column=column,
        time=time,
        ticker=ticker,
        layout=layout,
        kind=None if kind == "auto" else kind,
        units=units,
        date_order=date_order,
        zone=zone,
        bar_times=bar_times,
        duplicates=duplicates,
        decimal=decimal,
        separator="\t" if separator in ("tab", r"\t") else separator,
        encoding=encoding,
        skip_rows=None if skip_rows is None else whole(skip_rows, "skip_rows"),
        header_rows=None if header_rows is None else whole(header_rows, "header_rows"),
        sheet=sheet,
    )
    _check(options)
    reader = Reader(options)
    for source in find_files(paths):
        reader.add(source)
    blocks = reader.finish()
    strays = [path for path, _ in reader.strays]
    if not all(map(_is_listing, blocks)):
        listings = {block.source for block in blocks if _is_listing(block)} & reader.optional
        blocks = [block for block in blocks if block.source not in listings]
        strays += sorted(listings)
    if not blocks:
        causes = [str(error) for _, error in reader.strays]
        raise InputError(f"no file holds prices: {some(causes)}" if causes else "found no table")
    skipped = some([PurePath(path).name for path in strays], 10)
    return _panel(blocks, options, [f"Skipped {skipped}: no dated prices."] if strays else [])


def as_panel(data: Any) -> Panel:
    """A `Panel` from itself, from paths, or from a frame or a mapping of names to columns."""
    if isinstance(data, Panel):
        return data
    if isinstance(data, str | os.PathLike | list | tuple | set):
        return load(data)
    table, options = frame_table(data), Options()
    if not table.kinds:
        raise InputError("no numeric column was found: there are no columns")
    plans = make_plans(table, options)
    return _panel([read_block(table, plan, options, "", "series") for plan in plans], options, [])


def _is_listing(block: Block) -> bool:
    """Whether a table, if it lies beside dated prices, is of tickers, weights or results."""
    one_row_each = block.codes is not None and len(block.codes) == len(block.names)
    return block.axis in ("row", "step") or (one_row_each and len(set(block.times)) > 1)


def _check(options: Options) -> None:
    for name, choices in _CHOICES.items():
        if (value := getattr(options, name)) not in (None, *choices):
            allowed = " or ".join(map(quoted, choices))
            raise InputError(f"{name} must be {allowed}, not {quoted(value)}")
    for name in ("column", "time", "ticker", "sheet"):
        if not isinstance(value := getattr(options, name), str | None):
            whole(value, name)
    separator = options.separator
    if separator is not None and (len(str(separator).encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"separator must be one ASCII character, not {quoted(separator)}")
    try:
        codecs.lookup(str(options.encoding or "utf-8"))
    except LookupError:
        raise InputError(f"there is no encoding {quoted(options.encoding)}") from None
    if options.zone is not None:
        try:
            pl.Series([0]).cast(pl.Datetime).dt.replace_time_zone(str(options.zone) or "?")
        except pl.exceptions.PolarsError:
            raise InputError(
                f'there is no zone {quoted(options.zone)}; name one such as "Europe/London"'
            ) from None


def _panel(blocks: list[Block], options: Options, closing_notes: list[str]) -> Panel:
    notes = _merged_notes(blocks)
    kind = options.kind or _stated_kind(blocks)
    blocks = settle_names(check_alike(blocks, options.bar_times, notes), notes)
    frame = align(blocks, options.duplicates, notes)
    return Panel(frame, dict.fromkeys(notes + closing_notes), kind)


def _stated_kind(blocks: list[Block]) -> str | None:
    by_kind = {block.kind: block for block in reversed(blocks)}
    if "prices" in by_kind and "returns" in by_kind:
        raise InputError(
            f"{file_name(by_kind['prices'])} holds prices and {file_name(by_kind['returns'])} "
            "holds returns; load them separately, or pass column="
        )
    return blocks[0].kind if len(by_kind) == 1 else None


def _merged_notes(blocks: list[Block]) -> list[str]:
    """Each note once, with the files that it is about unless it is about them all."""
    about: dict[str, dict[str, Block]] = {}
    for block in blocks:
        for note in block.notes:
            about.setdefault(note, {})[block.source] = block
    total = len({block.source for block in blocks})
    return [
        note if len(own) == total else f"{note[:-1]} ({some([*map(file_name, own.values())])})."
        for note, own in about.items()
    ]

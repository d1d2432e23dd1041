"""Tables in delimited text."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import polars as pl

from ..errors import InputError
from ._cells import DATE, EMPTY, NUMBER, WORD, kind_of
from ._header import Outline, Row, outline, runs_across
from ._numbers import sampled_mark
from ._table import MOST_COLUMNS, NotPrices, Options, Table, check_room, quoted
from ._words import FIELDS, VALUES, role

# A comma is also a decimal mark and a part of names, so the others are believed first.
_SEPARATORS = "\t;|,"
_FLOAT = re.compile(r"-?[0-9]*\.?[0-9]*([eE][-+]?[0-9]+)?|null")
_LINE_ENDS = re.compile(rb"[\r\n]+")
_PIECE_BYTES = 1 << 20


class Format(NamedTuple):
    """How to read the columns of text. `floats` are those worth parsing straight into floats."""

    width: int
    separator: str
    first_row: int
    floats: frozenset[int]

    def read(self, texts: list[bytes], indices: Sequence[int]) -> list[pl.Series]:
        """Columns of `texts`, one after another: as floats where every row allows it."""
        line = min(len(texts[0]), _PIECE_BYTES) // (texts[0].count(b"\n", 0, _PIECE_BYTES) + 1)
        size = sum(map(len, texts))
        check_room(size // max(line, 1) * (len(indices) + 1), size)
        floats = self.floats.intersection(indices)
        for typed in dict.fromkeys((floats, frozenset[int]())):
            with suppress(pl.exceptions.ComputeError, pl.exceptions.PanicException):
                return self._read(texts, indices, typed)
        raise InputError("its rows cannot be split; look for a quote that is not closed")

    def _read(
        self, texts: list[bytes], indices: Sequence[int], floats: frozenset[int]
    ) -> list[pl.Series]:
        # One column more than the header has, to notice rows that are too long.
        width = self.width
        dtypes: list[pl.DataType] = [
            pl.Float64() if index in floats else pl.String() for index in range(width)
        ]
        dtypes.append(pl.Float32() if floats else pl.String())
        rows = pl.scan_csv(
            texts,
            has_header=False,
            separator=self.separator,
            skip_lines=self.first_row - 1,
            schema={str(index): dtype for index, dtype in enumerate(dtypes)},
            null_values={str(i): "null" for i in floats} or None,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        *columns, beyond = rows.select(map(str, (*indices, width))).collect().get_columns()
        if beyond.null_count() < len(beyond):
            spilt = beyond.cast(pl.String).str.contains(r"^\s*[-0-9][0-9.]*\s*$")
            if spilt.any():
                raise InputError(
                    f"row {self.first_row + spilt.arg_true()[0]} has more cells than the "
                    f"{width} columns of the table; put quotes around numbers that hold "
                    f"{quoted(self.separator)}, or pass header_rows="
                )
        return columns


class Delimited(NamedTuple):
    """A table in text, and how to read the same columns from other text with its header.

    `heading` is the text above the data, or empty if other files cannot be read the same way.
    """

    table: Table
    heading: bytes
    format: Format


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Text in any encoding and with any line ends, as polars reads it."""
    if encoding is not None or not data.isascii() or b"\0" in data[:4]:
        from bs4 import UnicodeDammit

        # Statistical guessing misreads files that are nearly all digits, so the order is fixed.
        encodings = [encoding or json.detect_encoding(data), "cp1252", "latin-1"]
        data = str(UnicodeDammit(data, encodings).unicode_markup).lstrip("\ufeff").encode()
    if data.count(b"\0", 0, 1024) > 2:
        raise NotPrices("it is not text, Parquet, Arrow or a workbook")
    if any(
        b"\r" in piece and piece.count(b"\r") != piece.count(b"\r\n") for piece in _pieces(data)
    ):
        data = _replaced(rb"\r+\n|\r", b"\n", data)
    return data


def _pieces(text: bytes) -> Iterator[bytes]:
    """Runs of whole lines. One call on all of a large file would keep Ctrl-C waiting."""
    start = 0
    while start < len(text):
        end = _LINE_ENDS.search(text, start + _PIECE_BYTES)
        yield text[start : (start := end.end() if end else len(text))]


def _replaced(pattern: bytes, replacement: bytes, text: bytes) -> bytes:
    return b"".join(re.sub(pattern, replacement, piece) for piece in _pieces(text))


def parse(text: bytes, options: Options) -> Delimited:
    """Finds the table in `text`, which is UTF-8."""
    original = text
    if re.match(rb'\s*(\{\s*"|\[\s*[{\[])', text):
        raise NotPrices("it is JSON; save it as CSV, or read it into a frame and pass that")
    if re.match(rb"(?i)\s*<(!doctype|html|table|\?xml)\b", text):
        raise NotPrices("it is a web page or XML, as a failed download may be; save it as CSV")
    lines = _first_lines(text, (options.skip_rows or 0) + (options.header_rows or 0))
    if not any(map(str.strip, lines)):
        raise NotPrices("the file is empty")
    if sum('="' in line for line in lines) > len(lines) / 2:  # Guards against a spreadsheet.
        text = _replaced(rb'(?m)(^|[,;\t])="', rb'\1"', text)
        lines = _first_lines(text, len(lines))
    last = [line.strip() for line in lines[-20:] if line.strip()]
    enclosed = all(re.fullmatch(r'"([^"]|"")*";*|[^;]*;+', line) for line in last)
    if options.separator is None and enclosed and is_wrapped(_split(last, ";")[0]):
        text = unwrapped(_split(text.decode().split("\n"), ";")[0])
        lines = _first_lines(text, len(lines))
    separator = options.separator or _separator(lines)
    if separator == " ":
        # Names may hold single spaces where wider gaps divide the columns.
        wide = all(re.search(r"\S  +\S", line) for line in lines[-5:] if line.strip())
        text = _replaced(rb"(?m)^ +| +(?=\r?$)", b"", text)
        text = _replaced(rb"  +" if wide and _aligned(lines) else rb" +", b"\t", text)
        return _parse_spaced(text, options)
    if any(f'{separator} "' in line for line in lines):
        text = _replaced(re.escape(separator.encode()) + rb' +"', separator.encode() + b'"', text)
    rows, ends = _split(lines, separator)
    if max(map(len, rows)) > MOST_COLUMNS:
        raise NotPrices(f"it has more than {MOST_COLUMNS - 1:,} columns of series")
    if (across := runs_across(rows)) is not None:
        every_row = _split(text.decode().split("\n"), separator)[0]
        turned = parse(transposed(every_row[across:]), options._replace(separator=","))
        return turned._replace(heading=b"")
    found = outline(rows, options)
    skip = ends[found.start - 1] if found.start else 0
    form = Format(len(found.kinds), separator, skip + 1, _plain_floats(found, options))
    table = Table(
        found.header,
        found.kinds,
        found.sample,
        partial(form.read, [text]),
        title=found.title,
        first_row=skip + 1,
        separator=separator,
    )
    heading = "".join(line + "\n" for line in lines[:skip]).encode() if found.header else b""
    return Delimited(table, heading if text is original else b"", form)


def is_wrapped(rows: list[Row]) -> bool:
    """Whether each row is one cell holding a whole line, as when CSV is opened unsplit."""
    rows = [row for row in rows if any(row)]
    whole = [row for row in rows if not any(row[1:]) and re.search(r"[,;].*\d", row[0])]
    return 2 * len(whole) > len(rows) and kind_of(whole[-1][0]) == WORD


def unwrapped(rows: list[Row]) -> bytes:
    return "\n".join(row[0] if row else "" for row in rows).encode()


def transposed(rows: list[Row]) -> bytes:
    """A table with dates across the top and a row per series, as CSV with a column per series."""
    dated = [place for place, cell in enumerate(rows[0]) if kind_of(cell) == DATE]
    series = [row + [""] * (len(rows[0]) - len(row)) for row in rows[1:] if any(row[dated[0] :])]
    text = io.StringIO()
    writer = csv.writer(text)
    for place in range(dated[0]):
        writer.writerow([rows[0][place], *(row[place] for row in series)])
    writer.writerows([rows[0][place], *(row[place] for row in series)] for place in dated)
    return text.getvalue().encode()


def _aligned(lines: list[str]) -> bool:
    """Whether splitting at wide gaps alone leaves the last line in whole values."""
    last = next(line for line in reversed(lines) if line.strip())
    return all(kind_of(cell) != WORD or " " not in cell for cell in re.split("  +", last.strip()))


def _parse_spaced(text: bytes, options: Options) -> Delimited:
    parsed = parse(text, options._replace(separator="\t"))
    if parsed.table.kinds[-1] == EMPTY:
        raise InputError(
            "its columns are divided by spaces, and the header has more names than the rows have "
            "cells; save it with commas or tabs"
        )
    return parsed._replace(heading=b"")


def _first_lines(text: bytes, skipped: int) -> list[str]:
    """Enough lines to get past a long title, but few of a very wide table."""
    lines, size = [], 0
    for line in io.BytesIO(text):
        lines.append(line.decode(errors="replace").removesuffix("\n"))
        size += len(line)
        if len(lines) - skipped >= (24 if size > 1 << 15 else 150):
            break
    return lines


def _split(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """Rows of stripped cells, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error as error:
        raise NotPrices(f"it is not a table: {error}") from None
    return rows, ends


def _separator(lines: list[str]) -> str:
    """The separator that leaves a date or a number beside another cell on most lines."""
    lines = [line[:400] for line in lines if line.strip()][-30:]

    def score(separator: str) -> int:
        rows = (_split([line], separator)[0][0] for line in lines if separator in line.strip(" "))
        return sum(
            len(row) > 1 and any(kind_of(cell) in (DATE, NUMBER) for cell in row) for row in rows
        )

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores.values())
    whole = sum(kind_of(line.strip()) != WORD for line in lines)
    if (
        2 * best < len(lines)
        and 2 * whole < len(lines)
        and score(" ") > max(best, len(lines) / 2, 1)
    ):
        return " "
    if 2 * whole > len(lines) and "," not in lines[0] and kind_of(lines[0].strip()) == WORD:
        return ";"  # One column, whose commas are inside its numbers.
    return next((mark for mark in _SEPARATORS if best and scores[mark] >= 0.7 * best), ",")


def _plain_floats(found: Outline, options: Options) -> frozenset[int]:
    """The columns worth parsing straight into floats. Codes and times must stay as written."""
    if (options.decimal or sampled_mark(found.sample)) == ",":
        return frozenset()

    def is_plain(place: int) -> bool:
        cells = found.sample[place][:8]
        roles = {role(row[place]) for row in found.header} - {""}
        if found.kinds[place] != NUMBER or not roles <= set(FIELDS):
            return False
        fractional = roles.intersection(VALUES) or any("." in cell for cell in cells)
        return bool(fractional) and all(map(_FLOAT.fullmatch, cells))

    overridden = options.ticker is not None or options.time is not None
    return frozenset(() if overridden else filter(is_plain, range(len(found.kinds))))

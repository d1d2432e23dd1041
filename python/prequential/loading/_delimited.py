"""Tables in delimited text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl

from .._arrays import check_memory
from .._forks import stop_if_abandoned
from ..errors import InputError
from . import _decoding
from ._cells import DATE, EMPTY, NUMBER, WORD, kind_of, usual_kind
from ._decoding import pieces, replaced
from ._header import outline, runs_across
from ._numbers import sampled_mark
from ._paths import Bytes
from ._ragged import row_faults
from ._stamps import typed_times
from ._table import (
    CELL_BYTES,
    MOST_COLUMNS,
    SAMPLE_ROWS,
    Column,
    NotPrices,
    Overrides,
    RawTable,
    Row,
    columns_under,
)

# A comma is also a decimal mark and a part of names, so the others are believed first.
_SEPARATORS = "\t;|,"
_PLAIN = re.compile(r"(?i)[-+]?\d*([.,]\d*)?(e[-+]?\d+)?|null|nan")
_TEXT: pl.DataType = pl.String()


@dataclass
class TextTable(RawTable):
    """A table whose data follow `heading` in `text`."""

    text: Bytes = b""
    heading: bytes = b""

    def rows(self, numbers: Sequence[int]) -> Iterator[Row]:
        wanted, first = numbers if isinstance(numbers, range) else set(numbers), 0
        for piece in self._records(_decoding.PIECE_BYTES):
            # Only a quoted cell can hold a line end.
            pattern = rb'(?:"[^"]*"|[^\n])*+\n|.+'
            lines = re.findall(pattern, piece) if b'"' in piece else piece.splitlines()
            own = (line.decode() for row, line in enumerate(lines, first) if row in wanted)
            yield from split(own, self.separator or ",")[0]
            first += len(lines)

    def pieces(self, labels: list[Column], values: list[Column]) -> Iterator[list[pl.Series]]:
        if self.ready.keys() >= {*labels, *values}:
            yield from super().pieces(labels, values)
            return
        start = self.text[len(self.heading) : len(self.heading) + (1 << 16)]
        rows = len(self.text) * (start.count(b"\n") + 1) // (len(start) + 1)
        check_memory(rows * len(labels + values) * CELL_BYTES)
        first, left = 0, len(self.text) - len(self.heading)
        # Cells that must be kept as text at first take much more room than plain numbers.
        size = _decoding.PIECE_BYTES // (1 if _are_plain(values) else 8)
        # Polars keeps the room that it took for a piece, which for many columns is far more.
        for piece in self._records(size // (2 if len(values) > 1000 else 1) + 1):
            stop_if_abandoned()
            left -= len(piece)
            is_open = left <= 0 and self.text[-1:] != b"\n"
            columns, faults = self.parse(piece, labels, values, is_open=is_open)
            self.faults |= {first + row: fault for row, fault in faults.items()}
            first += len(columns[0])
            yield columns

    def _records(self, size: int) -> Iterator[bytes]:
        """Pieces that end with a line end, outside quotes."""
        held, quotes = [], 0
        for piece in pieces(self.text, len(self.heading), size):
            held.append(piece if piece.endswith(b"\n") else piece + b"\n")
            quotes += b'"' in piece and piece.count(b'"')
            if not quotes % 2:
                yield b"".join(held)
                held = []
        if held:  # A lone quote, as in a footer, is harmless on the last line.
            yield b"".join(held)[:-1]

    def parse(
        self, piece: bytes, labels: list[Column], values: list[Column], *, is_open: bool = False
    ) -> tuple[list[pl.Series], dict[int, str]]:
        """Columns of some rows, typed where every row allows it, and what is wrong with rows."""
        width, numeric = len(self.columns), [c for c in values if c.kind != WORD]
        floats = [column.index for column in numeric] * _are_plain(numeric)
        if self.mark == ",":
            # Polars would read "1.500" as 1.5, so every point must belong to a date or the like.
            others = "".join(cell for c in self.columns if c.kind != NUMBER for cell in c.cells[:1])
            floats *= piece.count(b".") == others.count(".") * piece.count(b"\n")
        nullable = floats[:9] if b"u" in piece else []  # Looking for "null" in each cell is slow.
        typed = dict.fromkeys(floats, pl.Float64()) | {c.index: _label_type(c) for c in labels}
        # One more, to notice rows that are too long.
        wanted = [*(column.index for column in labels + values), width - 1, width]
        for types in (typed, {}):
            with suppress(pl.exceptions.ComputeError, pl.exceptions.PanicException):
                rows = pl.scan_csv(
                    piece,
                    has_header=False,
                    separator=self.separator or ",",
                    schema={str(i): types.get(i, _TEXT) for i in range(width + 1)},
                    null_values=dict.fromkeys(map(str, nullable), "null") or None,
                    decimal_comma=self.mark == ",",
                    truncate_ragged_lines=True,
                    missing_columns="insert",
                    extra_columns="ignore",
                    raise_if_empty=False,
                )
                frame = rows.select(pl.selectors.by_index(*dict.fromkeys(wanted))).collect()
                *columns, last, beyond = [frame.get_column(str(index)) for index in wanted]
                # Polars would take "24-03-01" for a date in the year 24.
                dates = (column for column in columns[: len(labels)] if column.dtype == pl.Date)
                if all((column.to_physical() > -140_000).all() for column in dates):
                    columns[: len(labels)] = map(typed_times, columns[: len(labels)])
                    return columns, row_faults(self, piece, last, beyond, labels + values, is_open)
        raise InputError("its rows cannot be split; look for a quote that is not closed")


def _are_plain(columns: list[Column]) -> bool:
    return all(_PLAIN.fullmatch(cell) for column in columns[:9] for cell in column.cells[:9])


def _label_type(column: Column) -> pl.DataType:
    first = "".join(column.cells[:1])
    if re.fullmatch(r"\d{4}-\d\d-\d\d", first):
        return pl.Date()
    seldom_repeats = column.kind != WORD and re.search(r"[ T]\d+:|\d{9}|(^|:)\d+[.,]\d+$", first)
    return pl.String() if seldom_repeats else pl.Categorical()


def parse(text: Bytes, overrides: Overrides) -> TextTable:
    """Finds the table in `text`, which is UTF-8."""
    if re.match(rb"(?i)\s*<(!doctype|html|table|\?xml)\b", text[:200]):
        raise NotPrices("it is a web page or XML, as a failed download may be; save it as CSV")
    lines = first_lines(text, (overrides.skip_rows or 0) + (overrides.header_rows or 0))
    if not any(map(str.strip, lines)):
        raise NotPrices("the file is empty")
    if sum('="' in line for line in lines) > len(lines) / 2:  # Guards against a spreadsheet.
        text = replaced(text, (rb'(?m)(^|[,;\t])="', rb'\1"'))
        lines = first_lines(text, len(lines))
    if overrides.separator is None and _is_wrapped(lines):
        text = "\n".join("".join(row[:1]) for row in _every_row(text, ";")).encode() + b"\n"
        lines = first_lines(text, len(lines))
    separator = overrides.separator or find_separator(lines)
    if separator == " ":
        return _parse_spaced(text, lines, overrides)
    if any(f'{separator} "' in line for line in lines):
        text = replaced(text, (b'(%s) +"' % re.escape(separator.encode()), rb'\1"'))
        lines = first_lines(text, len(lines))
    rows, ends = split(lines, separator)
    if max(map(len, rows)) > MOST_COLUMNS:
        raise NotPrices(f"it has more than {MOST_COLUMNS - 1:,} columns of series")
    if (across := runs_across(rows)) is not None:
        turned = _transposed(_every_row(text, separator)[across:])
        return parse(as_csv(turned), overrides._replace(separator=","))
    start, title, header, body = outline(rows, overrides)
    sample, depth = list(zip(*body, strict=True)), max(4, 2000 // len(body[0]))
    kinds = (usual_kind(islice(filter(None, cells), depth)) for cells in sample)
    skip = ends[start - 1] if start else 0
    return TextTable(
        header,
        columns_under(header, zip(kinds, sample, strict=True)),
        title=title,
        first_row=skip + 1,
        separator=separator,
        mark=overrides.decimal or sampled_mark(sample),
        text=text,
        heading="".join(lines[:skip]).encode(),
    )


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")


def first_lines(text: Bytes, skipped: int = 0) -> list[str]:
    """Enough lines to get past a long title, but few of a very wide table."""
    lines, size = [], 0
    for line in (line for piece in pieces(text, 0, 1 << 16) for line in io.BytesIO(piece)):
        lines.append(line.decode())
        size += len(line)
        if len(lines) - skipped >= (24 if size > 1 << 15 else SAMPLE_ROWS):
            break
    return lines


def split(lines: Iterable[str], separator: str) -> tuple[list[Row], list[int]]:
    """Rows of stripped cells, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        found = [(list(map(str.strip, row)), reader.line_num) for row in reader]
    except csv.Error as error:
        raise NotPrices(f"it is not a table: {error}") from None
    return [row for row, _ in found], [end for _, end in found]


def find_separator(lines: list[str]) -> str:
    """The separator that leaves a date or a number beside another cell on most lines."""
    lines = [line[:400].rstrip("\r\n") for line in lines if line.strip()][-30:]

    def score(separator: str) -> int:
        rows = (split([line], separator)[0][0] for line in lines if separator in line.strip(" "))
        return sum(
            len(row) > 1 and any(kind_of(cell) in (DATE, NUMBER) for cell in row) for row in rows
        )

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best, half = max(scores.values()), len(lines) / 2
    whole = sum(kind_of(line.strip()) != WORD for line in lines)
    if max(best, whole) < half and score(" ") > max(half, 1):
        return " "
    if whole > half and "," not in lines[0] and kind_of(lines[0].strip()) == WORD:
        return ";"  # One column, whose commas are inside its numbers.
    commonest = max(reversed(_SEPARATORS), key="".join(lines).count)
    return next((mark for mark in _SEPARATORS if best and scores[mark] >= 0.7 * best), commonest)


def _every_row(text: Bytes, separator: str) -> list[Row]:
    return split(text[:].decode().split("\n"), separator)[0]


def _is_wrapped(lines: list[str]) -> bool:
    """Whether each row is one cell holding a whole line, as when CSV is opened unsplit."""
    last = [line.strip() for line in lines[-20:] if line.strip('";\r\n ')]
    if not all(re.fullmatch(r'"([^"]|"")*";*|[^;]*;+', line) for line in last):
        return False
    whole = [row[0] for row in split(last, ";")[0] if re.search(r"[,;].*\d", row[0])]
    return 2 * len(whole) > len(last) and kind_of(whole[-1]) == WORD


def _transposed(rows: list[Row]) -> list[Row]:
    """A table with dates across the top and a row per series, with a column per series."""
    dated = [place for place, cell in enumerate(rows[0]) if kind_of(cell) == DATE]
    series = [row + [""] * (len(rows[0]) - len(row)) for row in rows if any(row[dated[0] :])]
    return [[row[place] for row in series] for place in (*range(dated[0]), *dated)]


def _parse_spaced(text: Bytes, lines: list[str], overrides: Overrides) -> TextTable:
    # Names may hold single spaces where wider gaps divide the columns.
    last = [re.split("  +", line.strip()) for line in lines if line.strip()][-5:]
    wide = min(map(len, last)) > 1 and all(kind_of(c) != WORD or " " not in c for c in last[-1])
    rules = (rb"(?m)^ +| +(?=\r?$)", b""), (rb"  +" if wide else rb" +", b"\t")
    table = parse(replaced(text, *rules), overrides._replace(separator="\t"))
    if table.columns[-1].kind == EMPTY:
        raise InputError(
            "its columns are divided by spaces, and the header has more names than the rows have "
            "cells; save it with commas or tabs"
        )
    return table

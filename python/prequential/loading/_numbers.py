"""Numbers in any spelling, with the decimal mark decided by whole columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._choices import Choice, Chose
from ._table import Mask, Table, Values

_UNIT = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿₫]|USD|EUR|GB[PXp]|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN"
    r"|ZAR|[SND][EOK]K|PLN|CZK|HUF|TRY|RUB|USDT|kr\.?|zł|Rs\.?|円|元|원)"
)
# Read by both `re` and polars.
NUMBER_PATTERN = (
    rf"^(?P<before>[-+(\u2212\u2013]?\s?{_UNIT}?\s?[-+(\u2212\u2013]?)"
    r"(?P<digits>[0-9]+(?:[ '\u2019][0-9]{3})*(?:[.,][0-9]+)*[.,]?|[.,][0-9]+)"
    r"(?P<power>[eE][-+]?[0-9]+)?"
    rf"\s?(?P<scale>[KkMB%]?)\s?(?:{_UNIT}|p)?(?P<after>[-)]?)$"
)
_SCALES = {"K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9}
_NO_VALUE = r"^(?:[^0-9]*|#.*|Err:[0-9]+)$"

# What a cell's spelling shows: the decimal mark that it needs, or one that may group thousands.
POINT, COMMA, MAYBE_POINT, MAYBE_COMMA, PERCENT, UNREAD = (1 << bit for bit in range(6))
Marks = NDArray[np.uint8]


def _written_with(decimal: str) -> str:
    """The pattern of digits whose decimal mark is `decimal`. Indian grouping is allowed."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    return rf"^(?:{whole})(?:{point}[0-9]*)?$"


class Numbers(NamedTuple):
    """Columns as rows of floats, and how each cell was spelt unless all were plain."""

    values: Values
    marks: Marks | None

    def marked(self, mark: int) -> Mask:
        if self.marks is None:
            return np.zeros((len(self.values), 1), dtype=np.bool_)
        return np.asarray(self.marks & mark > 0)

    def part(self, columns: Sequence[int] | slice, rows: Mask | slice) -> Numbers:
        marks = None if self.marks is None else self.marks[columns][:, rows]
        return Numbers(self.values[columns][:, rows], marks)


def sampled_mark(sample: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark that the first rows of a table prove, if they prove one."""
    fits = {mark: re.compile(_written_with(mark)).match for mark in ".,"}
    numbers = (re.match(NUMBER_PATTERN, cell) for column in sample[:40] for cell in column[:20])
    votes = [[mark for mark in fits if fits[mark](found["digits"])] for found in numbers if found]
    proofs = [marks[0] for marks in votes if len(marks) == 1]
    return max(".,", key=proofs.count) if proofs else None


def read_numbers(table: Table, labels: Sequence[int], indices: list[int]) -> Numbers:
    """Columns as floats, with NaN for a cell that holds no digit and 1,234 as yet a decimal."""
    values, marks, end = np.empty((len(indices), 0)), None, 0
    for columns in table.read(labels, indices):
        rows = slice(end, end := end + len(columns[0]))
        if end > values.shape[1]:
            room = len(indices), max(end, table.likely_rows, rows.start * 3 // 2)
            values = _grown(values, room) if rows.start else np.empty(room)
            marks = None if marks is None else _grown(marks, room)
        texts = []
        for place, column in enumerate(columns):
            match column.dtype:
                case pl.Float64():
                    values[place, rows] = column.to_numpy()
                case pl.String() | pl.Categorical():
                    texts.append(place)
                case _:
                    values[place, rows] = column.cast(pl.Float64).to_numpy()
        if texts:
            found, spelt = _read_cells([columns[place] for place in texts], table.mark)
            values[texts, rows] = found.reshape(len(texts), -1)
            if spelt.any():
                marks = np.zeros(values.shape, np.uint8) if marks is None else marks
                marks[texts, rows] = spelt.reshape(len(texts), -1)
    return Numbers(values[:, :end], None if marks is None else marks[:, :end])


def _grown(cells: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    grown = np.zeros(shape, cells.dtype)
    grown[:, : cells.shape[1]] = cells
    return grown


def _read_cells(columns: list[pl.Series], mark: str | None) -> tuple[Values, Marks]:
    """The value and the marks of each cell of text, column after column."""
    cells = pl.concat([column.cast(pl.String) for column in columns]).str.strip_chars()
    # Most cells have no more than a sign and the table's own mark.
    simple = cells
    if mark == ",":
        simple = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = simple.cast(pl.Float64, strict=False)
    odd = (numbers.is_null() & cells.is_not_null()).arg_true()
    found, spelt = numbers.to_numpy(writable=True), np.zeros(len(cells), np.uint8)
    if len(odd):
        if mark is None and cells.gather(odd).str.contains(r"\d,\d").any():
            odd = pl.int_range(len(cells), eager=True)  # Every cell has a vote.
        spelling = _spelling(cells.gather(odd))
        found[odd], spelt[odd] = spelling["value"].to_numpy(), spelling["marks"].to_numpy()
    return found, spelt


def _spelling(cells: pl.Series) -> pl.DataFrame:
    """The value and the marks of each cell."""
    cell, digits, point, comma = map(pl.col, ("cell", "digits", "point", "comma"))
    rows = pl.LazyFrame({"cell": cells}).select(cell.str.normalize("NFKC").str.strip_chars())
    rows = rows.with_columns(parts=cell.str.extract_groups(NUMBER_PATTERN)).unnest("parts")
    rows = rows.with_columns(digits.str.replace_all("[ '\u2019]", "")).with_columns(
        point=digits.str.contains(_written_with(".")), comma=digits.str.contains(_written_with(","))
    )
    has_point, has_comma = (digits.str.contains(mark, literal=True) for mark in ".,")
    with_comma = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    with_point = digits.str.replace_all(",", "", literal=True)
    plain = pl.when(comma & (~point | has_comma)).then(with_comma).when(point).then(with_point)
    size = (plain + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
    size *= pl.col("scale").replace_strict(_SCALES, default=1.0)
    negative = pl.col("before").str.contains(r"[-(\u2212\u2013]") | (pl.col("after") == "-")
    shown = {
        POINT: point & ~comma,
        COMMA: comma & ~point,
        MAYBE_POINT: point & comma & has_point,
        MAYBE_COMMA: point & comma & has_comma,
        PERCENT: pl.col("scale") == "%",
        UNREAD: ~(point | comma).fill_null(False) & ~cell.str.contains(_NO_VALUE),
    }
    marks = pl.sum_horizontal(test.cast(pl.UInt8) * mark for mark, test in shown.items())
    return rows.select(value=pl.when(negative).then(-size).otherwise(size), marks=marks).collect()


def settle_marks(
    numbers: Numbers, table: Table, decimal: str | None, choices: list[Choice]
) -> None:
    """Gives each column one decimal mark, by its own evidence or else the table's, in place."""
    values, marks = numbers
    commas = np.full(len(values), table.mark == ",")
    if marks is not None:
        shown = np.bitwise_or.reduce(marks, axis=None)
        if decimal is None and shown & (POINT | COMMA | MAYBE_COMMA):
            votes = np.array(
                [_comma_votes(*row, table.mark) for row in zip(values, marks, strict=True)]
            )
            usual = table.mark == "," if table.mark else votes.sum() > 0
            if not table.mark and not votes.any() and shown & MAYBE_COMMA:
                usual = _is_decimal_comma(numbers, table.separator)
            commas = np.where(votes == 0, usual, votes > 0)
        for own, spelt, comma in zip(values, marks, commas, strict=True):
            thousands = spelt & (MAYBE_POINT if comma else MAYBE_COMMA) > 0
            own[thousands] = np.round(own[thousands] * 1000, 6)
            spelt[spelt & (POINT if comma else COMMA) > 0] |= UNREAD
    if commas.any():
        choices.append(Choice(Chose.DECIMAL_COMMA))


def _comma_votes(values: Values, marks: Marks, mark: str | None) -> int:
    """The cells of a column that need a decimal comma, less those that need a point."""
    # Plain cells with a fraction are in the table's own mark.
    plain = np.count_nonzero((marks == 0) & (np.nan_to_num(values) % 1 != 0))
    shown = np.count_nonzero(marks & COMMA) - np.count_nonzero(marks & POINT)
    return int(shown + plain * {",": 1, ".": -1, None: 0}[mark])


def _is_decimal_comma(numbers: Numbers, separator: str | None) -> bool:
    """Of numbers that can all be read either way."""
    doubtful = numbers.marked(MAYBE_COMMA)
    if separator == ";" or (numbers.values[~doubtful] >= 100).any():  # 998, then 1,002
        return separator == ";"
    example = f"{numbers.values[doubtful][0]:.3f}".replace(".", ",")
    raise InputError(
        f'ambiguous numbers: the comma in "{example}" could mark thousands or decimals, and the '
        'whole column fits both; pass decimal="." or decimal=","'
    )


def crosses_a_thousand(values: Values) -> bool:
    """Whether whole prices step between such as 970 and 1.030, which is then 1,030."""
    if not (np.fmin.reduce(values) < 2 and 500 < np.fmax.reduce(values) < 1000):
        return False
    values = values[~np.isnan(values)]
    low, high = np.minimum(values[1:], values[:-1]), np.maximum(values[1:], values[:-1])
    fits = (values == values.round(3)) & (values >= 1) & ((values < 100) | (values % 1 == 0))
    return bool(fits.all() and ((low < 2) & (high > 500)).any())

"""Numbers in any spelling, with the decimal mark decided by whole columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._spelling import option
from ..errors import InputError
from ._table import Column, RawTable, Values

_UNIT = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿₫]|USD|EUR|GB[PXp]|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN"
    r"|ZAR|[SND][EOK]K|PLN|CZK|HUF|TRY|RUB|USDT|kr\.?|zł|Rs\.?|円|元|원)"
)
# Read by both `re` and polars.
NUMBER_PATTERN = re.compile(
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


_FITS = {mark: re.compile(_written_with(mark)).match for mark in ".,"}


class Numbers(NamedTuple):
    """Columns as rows of floats, and how each cell was spelt."""

    values: Values
    marks: Marks

    def shown(self) -> Marks:
        """Every mark that each column has."""
        return np.asarray(np.bitwise_or.reduce(self.marks, axis=1))

    def part(self, index: Any) -> Numbers:
        return Numbers(self.values[index], self.marks[index])


def sampled_mark(sample: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark that the first rows of a table prove, if they prove one."""
    proofs = []
    for cell in (cell for row in islice(zip(*sample[:40], strict=True), 20) for cell in row):
        if found := NUMBER_PATTERN.match(cell):
            marks = [mark for mark, fits in _FITS.items() if fits(found["digits"])]
            proofs += marks if len(marks) == 1 else []
        if len(proofs) == 100 == proofs.count(proofs[0]):
            break
    return max(".,", key=proofs.count) if proofs else None


def read_numbers(table: RawTable, labels: list[Column], columns: list[Column]) -> Numbers:
    """Columns as floats, with NaN for a cell that holds no digit and 1,234 as yet a decimal."""
    parts = []
    for piece in table.read(labels, columns):
        shape, texts = (len(piece), len(piece[0])), []
        parts.append(part := Numbers(np.empty(shape), np.zeros(shape, np.uint8)))
        for place, column in enumerate(piece):
            if isinstance(dtype := column.dtype, pl.String | pl.Categorical):
                texts.append(place)
            else:
                floats = column if isinstance(dtype, pl.Float64) else column.cast(pl.Float64)
                part.values[place] = floats.to_numpy()
        if texts:
            found = _read_cells([piece[place] for place in texts], table.mark)
            part.values[texts], part.marks[texts] = (own.reshape(len(texts), -1) for own in found)
    return parts[0] if len(parts) == 1 else Numbers(*map(np.hstack, zip(*parts, strict=True)))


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
    rows = rows.with_columns(parts=cell.str.extract_groups(NUMBER_PATTERN.pattern)).unnest("parts")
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


def settle_marks(numbers: Numbers, table: RawTable, decimal: str | None) -> bool:
    """Gives each column one decimal mark, by its own evidence or else the table's, in place.

    Returns whether any is a comma.
    """
    if not numbers.marks.any():
        return table.mark == ","
    usual, votes = table.mark == ",", np.zeros(len(numbers.values))
    if decimal is None and (numbers.shown() & (POINT | COMMA | MAYBE_COMMA)).any():
        votes[:] = [_comma_votes(*own, table.mark) for own in zip(*numbers, strict=True)]
        if table.mark is None:
            usual = votes.sum() > 0 if votes.any() else _is_decimal_comma(numbers, table.separator)
    commas = np.where(votes == 0, usual, votes > 0)
    for values, marks, comma in zip(*numbers, commas, strict=True):
        thousands = marks & (MAYBE_POINT if comma else MAYBE_COMMA) > 0
        values[thousands] = np.round(values[thousands] * 1000, 6)
        marks[marks & (POINT if comma else COMMA) > 0] |= UNREAD
    return bool(commas.any())


def _comma_votes(values: Values, marks: Marks, mark: str | None) -> int:
    """The cells of a column that need a decimal comma, less those that need a point."""
    # Plain cells with a fraction are in the table's own mark.
    plain = np.count_nonzero((marks == 0) & (np.nan_to_num(values) % 1 != 0))
    shown = np.count_nonzero(marks & COMMA) - np.count_nonzero(marks & POINT)
    return int(shown + plain * {",": 1, ".": -1, None: 0}[mark])


def _is_decimal_comma(numbers: Numbers, separator: str | None) -> bool:
    """Of numbers that can all be read either way."""
    doubtful = numbers.marks & MAYBE_COMMA > 0
    if separator == ";" or not doubtful.any() or (numbers.values[~doubtful] >= 100).any():
        return separator == ";" and bool(doubtful.any())  # After 998, 1,002 is a thousand.
    example = f"{numbers.values[doubtful][0]:.3f}".replace(".", ",")
    raise InputError(
        f'ambiguous numbers: the comma in "{example}" could mark thousands or decimals, and the '
        f"whole column fits both; pass {option('decimal', '.')} or {option('decimal', ',')}"
    )


def crosses_a_thousand(values: Values) -> bool:
    """Whether whole prices step between such as 970 and 1.030, which is then 1,030."""
    if not (np.fmin.reduce(values) < 2 and 500 < np.fmax.reduce(values) < 1000):
        return False
    values = values[~np.isnan(values)]
    low, high = np.minimum(values[1:], values[:-1]), np.maximum(values[1:], values[:-1])
    fits = (values == values.round(3)) & (values >= 1) & ((values < 100) | (values % 1 == 0))
    return bool(fits.all() and ((low < 2) & (high > 500)).any())

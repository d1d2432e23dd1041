"""Numbers in any spelling, with the decimal mark decided by whole columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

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


def read_numbers(pieces: Iterable[list[pl.Series]], mark: str | None) -> Numbers:
    """Columns as floats, with NaN for a cell that holds no digit and 1,234 as yet a decimal."""
    parts = [_read_piece(columns, mark) for columns in pieces]
    if len(parts) == 1:
        return parts[0]
    marks = None
    if any(part.marks is not None for part in parts):
        marks = np.hstack([np.zeros(v.shape, np.uint8) if m is None else m for v, m in parts])
    return Numbers(np.hstack([part.values for part in parts]), marks)


def _read_piece(columns: list[pl.Series], mark: str | None) -> Numbers:
    values, texts = np.empty((len(columns), len(columns[0]))), []
    for place, column in enumerate(columns):
        if (dtype := column.dtype) == pl.Float64:
            values[place] = column.to_numpy()
        elif dtype in (pl.String, pl.Categorical):
            texts.append(place)
        else:
            values[place] = column.cast(pl.Float64).to_numpy()
    if not texts:
        return Numbers(values, None)
    cells = pl.concat([columns[place].cast(pl.String) for place in texts]).str.strip_chars()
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
    marks = np.zeros(values.shape, np.uint8)
    values[texts], marks[texts] = found.reshape(len(texts), -1), spelt.reshape(len(texts), -1)
    return Numbers(values, marks if spelt.any() else None)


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
        if decimal is None:
            votes = numbers.marked(COMMA).sum(axis=1) - numbers.marked(POINT).sum(axis=1)
            usual = table.mark == "," if table.mark else votes.sum() > 0
            if not table.mark and not votes.any() and numbers.marked(MAYBE_COMMA).any():
                usual = _is_decimal_comma(numbers, table.separator)
            # Cells that were plain in the table's own mark cast no vote, but outweigh a few.
            plain = ((marks == 0) & (np.nan_to_num(values) % 1 != 0)).sum(axis=1)
            votes += plain * {",": 1, ".": -1, None: 0}[table.mark]
            commas = np.where(votes == 0, usual, votes > 0)
        for own, spelt, comma in zip(values, marks, commas, strict=True):
            thousands = spelt & (MAYBE_POINT if comma else MAYBE_COMMA) > 0
            own[thousands] = np.round(own[thousands] * 1000, 6)
            spelt[spelt & (POINT if comma else COMMA) > 0] |= UNREAD
    if commas.any():
        choices.append(Choice(Chose.DECIMAL_COMMA))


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

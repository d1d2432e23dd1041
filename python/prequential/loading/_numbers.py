"""Numbers in any spelling, with the decimal mark decided by whole columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ._table import Table, quoted

_UNIT = (
    r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪฿]|USD|EUR|GB[PXp]|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|BRL|MXN"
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


def _written_with(decimal: str) -> str:
    """The pattern of digits whose decimal mark is `decimal`. Indian grouping is allowed."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}"
    return rf"^(?:{whole})(?:{point}[0-9]*)?$"


class Numbers(NamedTuple):
    """Columns as rows of floats. `unread` marks the cells with digits that are not numbers."""

    values: NDArray[np.float64]
    unread: NDArray[np.bool_] | None
    percent: NDArray[np.bool_]
    notes: list[str]


def sampled_mark(sample: Sequence[Sequence[str]]) -> str | None:
    """The decimal mark that the first rows of a table prove, if they prove one."""
    votes = {".": 0, ",": 0}
    fits = {mark: re.compile(_written_with(mark)).match for mark in votes}
    number = re.compile(NUMBER_PATTERN).match
    for column in sample[:40]:
        for cell in column[:20]:
            if found := number(cell):
                marks = [mark for mark in votes if fits[mark](found["digits"])]
                if len(marks) == 1:
                    votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def read_numbers(columns: list[pl.Series], table: Table, decimal: str | None) -> Numbers:
    """`columns` as floats, with NaN for a cell that holds no digit."""
    values = np.empty((len(columns), len(columns[0])))
    percent = np.zeros(len(columns), dtype=np.bool_)
    texts = []
    for place, column in enumerate(columns):
        match column.dtype:
            case pl.Float64():
                values[place] = column.to_numpy()
            case pl.String():
                texts.append(place)
            case _:
                values[place] = column.cast(pl.Float64).to_numpy()
    if not texts:
        return Numbers(values, None, percent, [])

    cells = pl.concat([columns[place] for place in texts])
    hint = sampled_mark(table.sample)
    if (decimal or hint) != "," and (numbers := plain_floats(cells)) is not None:
        values[texts] = numbers.to_numpy().reshape(len(texts), -1)
        return Numbers(values, None, percent, [])

    cells = cells.str.normalize("NFKC").str.strip_chars()
    parts = cells.str.extract_groups(NUMBER_PATTERN).struct.unnest()
    parts = parts.with_columns(pl.col("digits").str.replace_all("[ '\u2019]", ""))
    if decimal is None:
        commas = _decimal_commas(parts["digits"], len(texts), hint, table.separator)
    else:
        commas = np.full(len(texts), decimal == ",")
    if commas.all() or not commas.any():
        number = _number("," if commas[0] else ".")
    else:
        has_comma = pl.Series(np.repeat(commas, values.shape[1]))
        number = pl.when(has_comma).then(_number(",")).otherwise(_number("."))
    numbers = parts.select(number).to_series()
    values[texts] = numbers.to_numpy().reshape(len(texts), -1)
    unread = np.zeros(values.shape, dtype=np.bool_)
    failed = (numbers.is_null() & ~cells.str.contains(_NO_VALUE)).fill_null(False)
    unread[texts] = failed.to_numpy().reshape(len(texts), -1)
    signs = (parts["scale"] == "%").fill_null(False)
    percent[texts] = signs.to_numpy().reshape(len(texts), -1).any(axis=1)
    notes = ["Numbers were read with a decimal comma."] if commas.any() else []
    return Numbers(values, unread, percent, notes)


def plain_floats(cells: pl.Series) -> pl.Series | None:
    """`cells` as floats, if each is written as a program writes it or holds no value."""
    numbers = cells.str.strip_chars().cast(pl.Float64, strict=False)
    odd = cells.filter(numbers.is_null())
    is_ascii = (odd.str.len_bytes() == odd.str.len_chars()).all()
    return numbers if is_ascii and odd.str.contains(_NO_VALUE).all() else None


def _number(decimal: str) -> pl.Expr:
    digits = pl.col("digits")
    plain = digits.str.replace_all("," if decimal == "." else ".", "", literal=True)
    plain = plain.str.replace(",", ".", literal=True) + pl.col("power").fill_null("")
    size = plain.cast(pl.Float64, strict=False) * pl.col("scale").replace_strict(
        _SCALES, default=1.0
    )
    negative = pl.col("before").str.contains(r"[-(\u2212\u2013]") | (pl.col("after") == "-")
    signed = pl.when(negative).then(-size).otherwise(size)
    return pl.when(digits.str.contains(_written_with(decimal))).then(signed)


def _decimal_commas(
    digits: pl.Series, columns: int, hint: str | None, separator: str | None
) -> NDArray[np.bool_]:
    """Which of the columns stacked in `digits` have a decimal comma, each by its own evidence."""
    point, comma = (
        digits.str.contains(_written_with(mark)).fill_null(False).to_numpy().reshape(columns, -1)
        for mark in ".,"
    )
    votes: NDArray[np.int64] = (comma & ~point).sum(axis=1) - (point & ~comma).sum(axis=1)
    usual = votes.sum() > 0 if votes.any() else _likely_mark(digits, hint, separator) == ","
    return np.where(votes == 0, usual, votes > 0)


def _likely_mark(digits: pl.Series, hint: str | None, separator: str | None) -> str:
    """The decimal mark of numbers that can all be read either way."""
    if hint:
        return hint
    with_comma = digits.filter(digits.str.contains(",", literal=True))
    if with_comma.is_empty() or digits.str.contains("^[0-9]{3}$").any():  # 998, then 1,002
        return "."
    if separator == ";":
        return ","
    raise InputError(
        f"ambiguous numbers: the comma in {quoted(with_comma[0])} could mark thousands or "
        'decimals, and the whole column fits both; pass decimal="." or decimal=","'
    )

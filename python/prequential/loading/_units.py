"""What a table says that its numbers are: prices, returns, percentages or codes for missing."""

from __future__ import annotations

import re

import numpy as np

from ._choices import Choice, Chose
from ._shapes import is_persistent
from ._table import Block, Mask, Overrides, RawTable, Values
from ._words import PRICES, letters, role

_MISSING_CODES = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
_MISSING_RETURNS = (-55.0, -66.0, -77.0, -88.0, -99.0)
# A price under these names is negated where it is a midpoint and not a trade.
_SIGNED_PRICES = ("prc", "dlyprc")


def settle_units(
    values: Values, signs: Mask, field: str, table: RawTable, overrides: Overrides, block: Block
) -> None:
    """Converts `values` in place, and gives `block` their kind if the table states it.

    `signs` says which columns have cells with a percent sign.
    """
    meaning = role(field)
    kind = "prices" if meaning in (*PRICES, "bid", "ask") else None
    block.kind = kind = "returns" if meaning == "return" else kind
    negative = not table.in_memory and bool(np.fmin.reduce(values, axis=None) < 0)
    if negative:
        # A code is believed only where no real value comes near it.
        codes = _MISSING_CODES + (_MISSING_RETURNS if kind == "returns" else ())
        low = values[values < (-50 if kind == "returns" else -95)]
        if len(low) and np.isin(low, codes).all():
            values[np.isin(values, codes)] = np.nan
            block.choices.append(Choice(Chose.MISSING_CODES))
    if (name := letters(field)) in _SIGNED_PRICES and (values < 0).any():
        np.abs(values, out=values)
        block.choices.append(Choice(Chose.SIGNED_PRICES))

    percent = (
        signs if overrides.units is None else np.full(len(values), overrides.units == "percent")
    )
    if negative and not (overrides.units or signs.any()) and kind != "prices":
        said = kind == "returns" or overrides.kind == "returns"
        may_be = said or (block.axis == "date" and overrides.kind is None)
        percent = np.full(len(values), may_be and _are_percent(values, table, said))
    if percent.any():
        # Yields are written in percent too, but they are levels.
        moves = percent.all() and not _mostly_persistent(values)
        values[percent] /= 100
        block.choices.append(Choice(Chose.PERCENT, "Returns" if moves else "Values"))
        block.kind = kind or ("returns" if moves else None)
    if name in ("logreturn", "logret"):
        np.expm1(values, out=values)
        block.choices.append(Choice(Chose.LOG_RETURNS))


def blank_zeros(block: Block) -> None:
    """Reads prices of 0 as missing, in each series that does not come near 0 as a yield may."""
    for each in (each for each in block.series if np.fmin.reduce(each.values) == 0):
        positive = each.values[each.values > 0]
        if not len(positive) or positive.min() > 0.05 * np.median(positive):
            each.values = np.where(each.values == 0, np.nan, each.values)
            block.choices.append(Choice(Chose.ZEROS))


def _mostly_persistent(values: Values) -> bool:
    some = values[:50]
    return 2 * sum(map(is_persistent, some)) > len(some)


def _are_percent(values: Values, table: RawTable, said: bool) -> bool:
    """Whether these are returns that lose more than everything unless read as percentages."""
    finite = values[np.isfinite(values)]
    if not len(finite) or not 0.15 < (finite < 0).mean() < 0.7 or _mostly_persistent(values):
        return False
    words = " ".join([table.title, *(cell for row in table.header for cell in row)])
    if re.search(r"(?i)\bin per ?cent|\(%\)|\[%\]|in %", words):
        return True
    if not -100 <= finite.min() < -1 or not (finite % 1).any():
        return False
    # Published percentages are rounded. Unrounded noise on any scale is left as it is.
    rounded = np.allclose(finite, finite.round(3), rtol=0, atol=1e-9)
    return bool(rounded or (said and (finite < -1).mean() > 0.01))

"""What a table says that its numbers are: prices, returns, percentages or codes for missing."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from ._shapes import Values, is_persistent
from ._table import Options, Table
from ._words import PRICES, letters, role

_MISSING_CODES = (-99.99, -999.0, -999.99, -9999.0, -99999.0)
_MISSING_RETURNS = (-55.0, -66.0, -77.0, -88.0, -99.0)
# A price under these names is negated where it is a midpoint and not a trade.
_SIGNED_PRICES = ("prc", "dlyprc")


def settle_units(
    values: Values,
    signs: NDArray[np.bool_],
    field: str,
    table: Table,
    daily: bool,
    options: Options,
    notes: list[str],
) -> str | None:
    """Converts `values` in place, and returns their kind if the table states it.

    `signs` says which rows were written with a percent sign.
    """
    meaning = role(field)
    kind = "prices" if meaning in (*PRICES, "bid", "ask") else None
    kind = "returns" if meaning == "return" else kind
    negative = not table.in_memory and bool((values < 0).any())
    if negative:
        _blank_missing_codes(values, kind, notes)
    if letters(field) in _SIGNED_PRICES and (values < 0).any():
        np.abs(values, out=values)
        notes.append("Negative prices mark bid-ask midpoints, and were made positive.")

    if options.units is not None:
        percent = np.full(len(values), options.units == "percent")
    elif signs.any():
        percent = signs[: len(values)]
    elif negative and kind != "prices" and options.kind in (None, "returns"):
        said = kind == "returns" or options.kind == "returns"
        percent = np.full(len(values), (daily or said) and _are_percent(values, table, said))
    else:
        return kind
    if not percent.any():
        return kind
    # Yields are written in percent too, but they are levels.
    moves = percent.all() and not _mostly_persistent(values)
    values[percent] /= 100
    notes.append(f"{'Returns' if moves else 'Values'} in percent were divided by 100.")
    return kind or ("returns" if moves else None)


def _blank_missing_codes(values: Values, kind: str | None, notes: list[str]) -> None:
    """A code is believed only where no real value comes near it."""
    codes = _MISSING_CODES + (_MISSING_RETURNS if kind == "returns" else ())
    low = values[values < (-50 if kind == "returns" else -95)]
    if len(low) and np.isin(low, codes).all():
        values[np.isin(values, codes)] = np.nan
        notes.append("Codes such as -99.99 were read as missing.")


def _mostly_persistent(values: Values) -> bool:
    some = values[:50]
    return 2 * sum(map(is_persistent, some)) > len(some)


def _are_percent(values: Values, table: Table, said: bool) -> bool:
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

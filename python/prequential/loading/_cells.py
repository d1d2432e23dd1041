"""What one cell of text looks like. This only finds the table: whole columns decide readings."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from ._dates import is_date
from ._numbers import NUMBER_PATTERN
from ._stamps import CLOCK_PATTERN, RESPELLINGS, STAMP_PATTERN

EMPTY, NUMBER, DATE, CLOCK, WORD = "empty", "number", "date", "clock", "word"

_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MISSING = re.compile(r"(?i)[-.?*:\u2013\u2014]*|n\.?/?[ad]\.?|nan|nat|null|none|nil|<na>|#n/a.*")


@lru_cache(maxsize=1 << 12)
def kind_of(cell: str) -> str:
    if _PLAIN.fullmatch(cell):
        return NUMBER
    cell = unicodedata.normalize("NFKC", cell)
    if _MISSING.fullmatch(cell):
        return EMPTY
    if len(cell) > 80:
        return WORD
    if ":" in cell and re.match(CLOCK_PATTERN, cell):
        return CLOCK
    for pattern, spelling in RESPELLINGS if len(cell) > 11 else ():
        cell = re.sub(pattern, spelling.replace("${", r"\g<").replace("}", ">"), cell)
    stamp = re.match(STAMP_PATTERN, cell) if ":" in cell else None
    day = stamp["date"] if stamp else cell
    is_number = NUMBER_PATTERN.match(cell)
    # A number may pass for a date ("2024,5"), unless it is written as dates are.
    if is_date(day) and (not is_number or stamp or re.search(r"\..?.\.|[A-Za-z]", cell)):
        return DATE
    return NUMBER if is_number else WORD


def usual_kind(cells: Iterable[str]) -> str:
    """The kind of most cells that are not empty."""
    counts = Counter(map(kind_of, cells))
    del counts[EMPTY]
    return counts.most_common(1)[0][0] if counts else EMPTY

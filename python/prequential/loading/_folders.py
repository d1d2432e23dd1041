"""What the names of files and sheets say about tables that belong together."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from ._paths import Source
from ._reading import ROW_ORDER_NOTE
from ._table import Block
from ._words import FIELDS, VALUES, role

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")


def lesser_fields(blocks: list[Block]) -> set[str]:
    """Of tables such as open, close and volume that cover the same series, all but the best.

    A close is known before the next open's return ends, so together they would fake leads.
    """
    fields = [(_field(block), block) for block in blocks if not block.named_by_file]
    best = min({field for field, _ in fields} & set(VALUES), key=VALUES.index, default=None)
    others = [block for field, block in fields if field not in ("", best)]
    if best is None or not others:
        return set()
    kept = [block for field, block in fields if field == best]
    names = {name for block in kept for name in block.names}
    first, last = min(b.times.min() for b in kept), max(b.times.max() for b in kept)
    return {
        block.source
        for block in others
        if 2 * len(names.intersection(block.names)) > len(block.names)
        and first <= np.median(block.times) <= last
    }


def _field(block: Block) -> str:
    """The field that a table is named for: "open_prices" holds opens."""
    stem = Source(block.source, found=True).stem
    roles = [found for word in (stem, *re.split(r"[-_ .]+", stem)) if (found := role(word))]
    return min((r for r in roles if r in FIELDS), key=lambda r: r == "price", default="")


def date_by_name(blocks: list[Block]) -> list[Block]:
    """Dates undated tables of one row per series by their names, such as 2024-03-14.csv."""
    if any(block.axis != "row" for block in blocks):
        return blocks
    days = [_named_day(b) if b.codes is not None and not b.times.any() else None for b in blocks]
    if len(set(days) - {None}) < 2:
        return blocks
    dated = []
    for block, day in zip(blocks, days, strict=True):
        if day is not None:
            notes = [note for note in block.notes if note != ROW_ORDER_NOTE]
            notes.append("Dates are from the names of the files.")
            block = block._replace(axis="date", times=block.times + day, notes=notes)
        dated.append(block)
    return dated


def _named_day(block: Block) -> int | None:
    if found := _DATE.findall("/".join(PurePath(block.source).parts[-2:])):
        with suppress(ValueError):
            return int(np.datetime64("-".join(found[-1]), "D").astype(np.int64))
    return None

"""What the names of files and sheets say about tables that belong together."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import PurePath

import numpy as np

from ._choices import Choice, Chose
from ._paths import Source
from ._table import Block
from ._words import FIELDS, VALUES, role
from ._zones import DAY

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
    names = {each.name for block in kept for each in block.series}
    first, last = min(b.longest.min() for b in kept), max(b.longest.max() for b in kept)
    return {
        block.source
        for block in others
        if 2 * sum(each.name in names for each in block.series) > len(block.series)
        and first <= np.median(block.longest) <= last
    }


def _field(block: Block) -> str:
    """The field that a table is named for: "open_prices" holds opens."""
    stem = Source(block.source, found=True).stem
    roles = [found for word in (stem, *re.split(r"[-_ .]+", stem)) if (found := role(word))]
    return min((r for r in roles if r in FIELDS), key=lambda r: r == "price", default="")


def is_listing(block: Block) -> bool:
    """Whether a table, if it lies beside dated prices, is of tickers, weights or results."""
    if block.axis in ("row", "step"):
        return True
    return len(block.longest) == 1 and len({each.times[0] for each in block.series}) > 1


def date_by_name(blocks: list[Block]) -> None:
    """Dates a day's ticks, or tables of one row per series, by names such as 2024-03-14.csv."""
    undated = (Choice(Chose.NO_DATE), Choice(Chose.ROW_ORDER))
    days = [b for b in blocks if b.axis == "row" and len(b.longest) == 1 and not b.named_by_file]
    if any(block.axis != "row" for block in blocks) or len(set(map(_named_day, days))) < 2:
        days = []
    for block in days or [block for block in blocks if undated[0] in block.choices]:
        if (day := _named_day(block)) is not None:
            for each in block.series:
                each.times = each.times + (day if days else day * DAY)
            block.axis = "date" if days else block.axis
            block.choices = [choice for choice in block.choices if choice not in undated]
            block.choices.append(Choice(Chose.DATES_FROM_NAMES))


def _named_day(block: Block) -> int | None:
    if found := _DATE.findall("/".join(PurePath(block.source).parts[-2:])):
        with suppress(ValueError):
            return int(np.datetime64("-".join(found[-1]), "D").astype(np.int64))
    return None

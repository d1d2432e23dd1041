"""Reads header rows as a field and an instrument for each column."""

from __future__ import annotations

from ._table import Column, RawTable, Row
from ._words import FIELDS, PRICES, TIMES, letters, role, spell_out, split_field


def name_columns(
    table: RawTable, rest: list[Column], numeric: list[Column], corner: Column | None
) -> None:
    """Gives `rest` their fields, and their owners where the header has both.

    `corner` is the first column of a table that stands beside others.
    """
    places, left = [column.index for column in numeric or rest], corner.index if corner else 0
    header = [spell_out(row) for row in table.header if any(row[i] for i in places)]
    if len(header) <= 1 and not (header and corner):
        for column in rest if header else ():
            column.field = header[0][column.index]
        return _split_names(numeric)

    def captions(row: Row) -> set[str]:
        return set(map(role, row[left : places[0]] + ([] if corner else row[places[-1] + 1 :])))

    def roles(row: Row) -> list[str]:
        return [found for column in numeric if (found := role(row[column.index])) in FIELDS]

    def merit(row: Row) -> tuple[int, bool, bool, bool]:
        """Of a row as the names of series."""
        distinct, own = len({row[column.index] for column in numeric} - {""}), captions(row)
        return distinct, "ticker" in own, bool(own & TIMES), letters(row[left]) == "code"

    fields, owners = max(reversed(header), key=lambda row: len(roles(row))), None
    if 2 * len(roles(fields)) < len(numeric) and not {"adjusted", "close"} & {*roles(fields)}:
        fields = max(header, key=merit)
    else:
        repeated = corner or len({fields[column.index] for column in numeric}) < len(numeric)
        merged = _filled(fields, left) if repeated else fields
        rows = [row for row in table.header if spell_out(row) != fields]
        for row in sorted(rows, key=lambda row: "ticker" not in captions(row)):
            names = _filled(row, left)
            pairs = {(names[c.index], merged[c.index]) for c in numeric if names[c.index]}
            wanted = repeated or table.in_memory or "ticker" in captions(row)
            if wanted and len(pairs) == len(numeric):
                fields, owners = merged, names
                break
    for column in rest:
        column.field, column.owner = fields[column.index], owners[column.index] if owners else ""


def _filled(row: Row, left: int) -> Row:
    """A header row in which a merged cell, unless it is a caption, counts for each column."""
    cells = [""] * left + ["" if role(row[left]) else row[left]]
    for cell in row[left + 1 :]:
        cells.append(cell or cells[-1])
    return cells


def _split_names(numeric: list[Column]) -> None:
    """Parts names that join a field and an instrument, if an instrument has several fields."""
    parts = {column: found for column in numeric if (found := split_field(column.field))}
    if not parts or any(role(c.field) in ("adjusted", "close", "bid") for c in numeric):
        return
    priced = {owner for owner, field in parts.values() if role(field) in (*PRICES, "bid")}
    parts = {column: part for column, part in parts.items() if part[0] in priced}
    if len(priced) < len(parts) or any("('" in column.field for column in parts):
        for column in numeric:
            column.owner, column.field = parts.get(column, (column.field, column.field))

"""Reads header rows as a field and an instrument for each column."""

from __future__ import annotations

from collections import Counter

from ._table import Table
from ._words import FIELDS, PRICES, TIMES, letters, role, spell_out, split_field


def fields_and_owners(
    table: Table, rest: list[int], numeric: list[int], corner: int | None
) -> tuple[dict[int, str], dict[int, str]]:
    """Each column's own name, and the instrument that it belongs to where the header has both.

    `corner` is the first column of a table that stands beside others.
    """
    header = [spell_out(row) for row in table.header if any(row[i] for i in numeric or rest)]
    if not header:
        return dict.fromkeys(rest, ""), {}
    left = corner or 0
    if len(header) == 1 and corner is None:
        fields = {index: header[0][index] for index in rest}
        return _split_names(fields, numeric) or (fields, {})

    def corner_role(row: list[str]) -> set[str]:
        beside = row[(numeric or rest)[-1] + 1 :] if corner is None else []
        return {role(cell) for cell in row[left : (numeric or rest)[0]] + beside}

    def hits(row: list[str]) -> int:
        return sum(role(row[index]) in FIELDS for index in numeric)

    field_row = max(reversed(header), key=hits)
    has_fields = 2 * hits(field_row) >= len(numeric) or any(
        role(field_row[index]) in ("adjusted", "close") for index in numeric
    )
    if not has_fields:
        field_row = max(
            header,
            key=lambda row: (
                len({row[index] for index in numeric} - {""}),
                "ticker" in corner_role(row),
                bool(corner_role(row).intersection(TIMES)),
                letters(row[left]) == "code",
            ),
        )
        return {index: field_row[index] for index in rest}, {}

    plain = {index: field_row[index] for index in rest}
    repeated = len({plain[index] for index in numeric}) < len(numeric) or corner is not None
    fields = _filled(field_row, left, rest) if repeated else plain
    rows = [row for row in table.header if spell_out(row) != field_row]
    for row in sorted(rows, key=lambda row: "ticker" not in corner_role(row)):
        owners = _filled(row, left, rest)
        unique = len({(owners[i], fields[i]) for i in numeric}) == len(numeric)
        wanted = repeated or table.in_memory or "ticker" in corner_role(row)
        if wanted and unique and all(owners[index] for index in numeric):
            return fields, owners
    return plain, {}


def _filled(row: list[str], left: int, wanted: list[int]) -> dict[int, str]:
    """The cells of a header row, where one merged across columns counts for each."""
    cells, current = {}, ""
    for index in range(left, max(wanted, default=left) + 1):
        is_caption = index == left and role(row[index])
        current = current if is_caption or not row[index] else row[index]
        cells[index] = current
    return {index: cells[index] for index in wanted}


def _split_names(
    names: dict[int, str], numeric: list[int]
) -> tuple[dict[int, str], dict[int, str]] | None:
    """Fields and instruments from names that join the two, if an instrument has several fields."""
    if any(role(names[index]) in ("adjusted", "close", "bid") for index in numeric):
        return None
    parts = {i: found for i in numeric if (found := split_field(names[i]))}
    counts = Counter(owner for owner, _ in parts.values())
    priced = {owner for owner, field in parts.values() if role(field) in (*PRICES, "bid")}
    if not any(
        counts[owner] > 1 or "('" in names[i] for i, (owner, _) in parts.items() if owner in priced
    ):
        return None
    parts = {index: part for index, part in parts.items() if part[0] in priced}
    fields = {i: parts[i][1] if i in parts else name for i, name in names.items()}
    return fields, {i: parts[i][0] if i in parts else names[i] for i in numeric}

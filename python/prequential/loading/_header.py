"""Finds the table among the first rows of a file: title above, then header rows, then data."""

from __future__ import annotations

from collections import Counter
from itertools import zip_longest

from .._spelling import option
from ..errors import InputError
from ._cells import CLOCK, DATE, EMPTY, NUMBER, WORD, kind_of, usual_kind
from ._table import NotPrices, Overrides, Row
from ._words import FIELDS, TIMES, role

# Enough columns to tell data from titles, however wide the table is.
_INSPECTED = 60
# The kind of each cell of a row.
Shape = tuple[str, ...]


def _length(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def _padded(rows: list[Row], width: int) -> list[Row]:
    return [row[:width] + [""] * (width - len(row)) for row in rows]


def runs_across(rows: list[Row]) -> int | None:
    """The row that holds the dates, in a table with one row per series."""
    for place, row in enumerate(rows[:20]):
        kinds = [kind_of(cell) for cell in row[:_INSPECTED] if cell]
        if kinds.count(DATE) >= max(4, 0.6 * len(kinds)) and NUMBER not in kinds:
            below = [kind_of(cell) for row in rows[place + 1 :][:3] for cell in row[:_INSPECTED]]
            return place if NUMBER in below and DATE not in below else None
    return None


def outline(rows: list[Row], overrides: Overrides) -> tuple[int, str, list[Row], list[Row]]:
    """Where the data in `rows` start, and the title, the header and the data, of one width."""
    top = overrides.skip_rows or 0
    if overrides.header_rows is None:
        shapes = [tuple(map(kind_of, row[:_INSPECTED])) for row in rows]
        start = top + _first_data_row(rows[top:], shapes[top:])
        _check_title(shapes, top, start)
        above = _header_rows(rows, top, start)
    else:
        if overrides.skip_rows is None:
            top = next((place for place, row in enumerate(rows) if any(row)), 0)
        start = top + overrides.header_rows
        above = list(range(top, min(start, len(rows))))
    body = [row for row in rows[start:] if any(row)]
    if not body:
        raise NotPrices("there are no rows of data")
    header = list({"".join(rows[place]).casefold(): rows[place] for place in above}.values())
    usual = Counter(map(_length, body)).most_common(1)[0][0]
    named = max(map(_length, header), default=0)
    if len(header) == 1 and usual == len(header[0]) + 1 and _lacks_corner(header[0], body):
        header, named = [["", *header[0]]], usual
    width = max(named, *(min(len(row), usual) for row in header)) if header else 0
    width = width or max(map(_length, body))
    title = " ".join(cell for row in rows[: above[0] if above else start] for cell in row if cell)
    return start, title, _padded(header, width), _padded(body, width)


def _check_title(shapes: list[Shape], top: int, start: int) -> None:
    """Rows of data above the header that was found belong to another table."""
    width = len(shapes[start]) if start < len(shapes) else 0
    for shape, count in Counter(shapes[top:start]).items():
        is_dated = DATE in shape and len(shape) == width
        is_table = count > 2 and shape.count(NUMBER) + shape.count(DATE) > 1
        if NUMBER in shape and (is_dated or is_table):
            raise InputError(
                f"the rows above row {start + 1} hold data in other columns; save each table in a "
                f"file of its own, or pass {option('skip_rows')}"
            )


def _lacks_corner(names: Row, body: list[Row]) -> bool:
    """Whether the header leaves out the cell above the row names, as R writes it."""
    first = [row[0] for row in body]
    labels = usual_kind(first) == DATE or first[:3] == ["1", "2", "3"]
    return labels and role(names[0]) not in TIMES


def _first_data_row(rows: list[Row], shapes: list[Shape]) -> int:
    valued = [shape for shape in shapes if NUMBER in shape or DATE in shape]
    if not valued:
        if any(kind_of(cell) == NUMBER for row in rows[1:] for cell in row):
            return 1
        filled = sum(map(any, rows))
        raise NotPrices(
            "no numeric column was found" if filled > 1 else "there are no rows of data"
        )
    # What each column holds, going by the later rows, which are past any title.
    later = valued[len(valued) // 3 :]
    usual = []
    for counts in map(Counter, zip_longest(*later, fillvalue=EMPTY)):
        filled = len(later) - counts.pop(EMPTY, 0)
        usual.append(counts.most_common(1)[0][0] if filled > len(later) // 10 else EMPTY)
    anchor = next((usual.index(kind) for kind in (DATE, CLOCK, NUMBER) if kind in usual), 0)
    dated = usual[anchor] != NUMBER

    def fits(shape: Shape) -> bool:
        lead = shape[anchor] if anchor < len(shape) else EMPTY
        if dated or lead == WORD:
            return lead == usual[anchor]
        cells = [kind for kind, column in zip(shape, usual, strict=False) if column == NUMBER]
        return NUMBER in cells and cells.count(NUMBER) >= cells.count(WORD)

    fitting = [place for place, shape in enumerate(shapes) if fits(shape)]
    if not fitting:
        raise NotPrices(
            f"no table was found; if there is one, pass {option('skip_rows')} and "
            f"{option('header_rows')}"
        )
    start = fitting[0]
    # A date or number in a title may pass for data, but then the real header is still to come.
    for place in range(start + 1, min(start + 12, len(rows))):
        before = [row for row in fitting if row < place]
        names = shapes[place].count(WORD)
        is_header = place not in fitting and names >= 2 and NUMBER not in shapes[place]
        thin = all(sum(map(bool, rows[r])) < names or NUMBER not in shapes[r] for r in before)
        if is_header and thin and len(fitting) > 2 * len(before):
            start = fitting[len(before)]
            break
    if dated and start > 1 and shapes[start - 1].count(NUMBER) == shapes[start].count(NUMBER):
        # A first row whose date is damaged is still data, so that it is reported.
        has_digits = any(map(str.isdigit, "".join(rows[start - 1][anchor : anchor + 1])))
        start -= has_digits and NUMBER in shapes[start] and shapes[start - 2].count(WORD) > 1
    return start + (not dated and _are_numeric_names(rows[start:]))


def _are_numeric_names(rows: list[Row]) -> bool:
    """Whether a first row of whole numbers names the columns of an undated table."""
    if len(rows) < 3:
        return False
    names = rows[0][not rows[0][0] :]
    if not all(name.isdecimal() for name in names) or len(set(names)) < max(2, len(names)):
        return False
    if not rows[0][0] and rows[1][0] in ("0", "1"):
        return True
    below = [cell for row in rows[1:4] for cell in row if cell]
    if any(cell.lstrip("-").isdecimal() for cell in below) and names[0] != "0":
        return False
    if names == [str(number) for number in range(len(names))]:
        return not all(cell.isdecimal() for cell in below)
    digits = (len(cell.replace(",", ".").partition(".")[0]) for cell in rows[1])
    return all(abs(len(name) - size) > 1 for name, size in zip(names, digits, strict=False))


def _header_rows(rows: list[Row], top: int, start: int) -> list[int]:
    """The rows above `start` that name columns, rather than describe the file."""
    body = [row for row in rows[start : start + 20] if any(row)]
    width = Counter(map(_length, body)).most_common(1)[0][0] if body else 0
    left = min((next(p for p, cell in enumerate(row) if cell) for row in body), default=0)
    found: list[int] = []
    for place in range(start - 1, top - 1, -1):
        row = rows[place]
        filled = [cell for cell in row if cell]
        if not filled or not "".join(filled).strip("-=:_ "):
            if any(_length(rows[taken]) > left + 1 for taken in found):
                break
            continue
        if not found and len(filled) == 1 and _length(row) == left + 1:
            # A lone cell is a name only over a lone column, or as the name of the dates.
            if width == left + 1:
                return [place]
            if role(filled[0]) in TIMES:
                found.append(place)
        elif found and row[0].startswith("#"):
            break
        elif not found or _length(row) > left + 1:
            found.append(place)
        else:
            break
    if len(found) == 1 and _length(rows[found[0]]) < width - 1:
        return found if any(role(cell) in (*TIMES, *FIELDS) for cell in rows[found[0]]) else []
    if len(found) > 50:
        raise InputError(
            f"no header was found; pass {option('skip_rows')} and {option('header_rows')}"
        )
    return found[::-1]

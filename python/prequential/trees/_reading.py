"""Files of symbols."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError, LimitError
from ..loading._decoding import as_utf8
from ..loading._delimited import find_separator, first_lines, parse, split
from ..loading._files import blaming
from ..loading._paths import Source, contents
from ..loading._table import Overrides

Unit = Literal["auto", "characters", "words"]

MAX_CHARACTERS = 1 << 28
_MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"})
# Unbroken runs of text longer than this, on average, are not words.
_LONGEST_WORDS = 24
_TITLE_LINES = 20
_TYPO_RARITY = 20
_WORD = re.compile(r"[^\s,;]+")


def read_symbols(
    path: Path, unit: Unit, column: str | None, encoding: str | None = None, by_line: bool = False
) -> tuple[list[Any], str]:
    """The sequences in a file, and a phrase that says how it was read."""
    text = _text(path, encoding).strip("\r\n")
    if not text.strip():
        raise InputError(f"{path} is empty")
    if by_line:
        if column is not None:
            raise InputError("pass --lines or --column, not both")
        return _each_line(text, unit)
    if unit == "auto" and text.lstrip().startswith(">"):
        records = re.split(r"^\s*>.*$", text, flags=re.MULTILINE)[1:]
        return ["".join(record.split()).upper() for record in records], "FASTA records"
    lines = text.split("\n", 2)
    is_table = {".csv", ".tsv"} & set(map(str.lower, path.suffixes)) or re.search(
        "[,;\t]", lines[0]
    )
    if column is not None or (unit == "auto" and is_table and len(lines) > 1):
        return _column(path, text.encode(), column)
    if unit == "auto":
        sample = _WORD.findall(text[: 1 << 16])
        are_words = len(sample) > 1 and sum(map(len, sample)) <= _LONGEST_WORDS * len(sample)
        unit = "words" if are_words else "characters"
        if are_words and len(set(sample)) > max(2, 0.9 * len(sample)):
            raise InputError(
                f"hardly a word of {path} repeats; pass --lines, --unit characters or "
                "--unit words, and cut real values into levels first"
            )
    if unit == "characters":
        return ["".join(text.split())], "one symbol a character"
    words = _WORD.findall(text)
    if words and not re.search(r"\S[ \t,;]+\S", text):
        return _lines(words)
    return [_labels(words)], "one symbol a word"


def _each_line(text: str, unit: Unit) -> tuple[list[Any], str]:
    """A sequence for each line: of words if any line has several, and otherwise of characters."""
    lines = [line for line in text.splitlines() if line.strip()]
    words = [_WORD.findall(line) for line in lines]
    if unit == "characters" or (unit == "auto" and max(map(len, words)) <= 1):
        return ["".join(line.split()) for line in lines], "lines of characters"
    labels = _meanings([word for line in words for word in line])
    return [[labels[word] for word in line] for line in words], "lines of words"


def _text(path: Path, encoding: str | None) -> str:
    with blaming(str(path)):
        members = [data for _, data in contents(Source(str(path), found=False))]
        if len(members) != 1:
            raise InputError(f"it holds {len(members)} files; unpack it, and name one")
        if len(members[0]) > MAX_CHARACTERS:
            raise LimitError(f"it has over {MAX_CHARACTERS:,} bytes; use context_tree in Python")
        text = as_utf8(members[0], encoding)[:].decode()
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n"))


def _column(path: Path, text: bytes, column: str | None) -> tuple[list[Any], str]:
    lines = first_lines(text)
    separator = find_separator(lines).replace(" ", ",")
    with blaming(str(path)):
        rows = split(lines, separator)[0]
        if column is None and all(len(row) <= 1 for row in rows):
            return _lines(_cells(text, Overrides(separator=separator, header_rows=0), 0))
        for line, row in enumerate(rows[:_TITLE_LINES]):
            names = [name.casefold() for name in row]
            if column is not None and names.count(column.casefold()) == 1:
                options = Overrides(separator=separator, skip_rows=line, header_rows=1)
                cells = _cells(text, options, names.index(column.casefold()))
                return [_labels(cells)], f"the column {column!r}"
    names = max(rows[:_TITLE_LINES], key=lambda row: sum(map(bool, row)))
    raise InputError(
        f"{path} is a table; pick one of the columns {', '.join(names[:20])} with --column, "
        "or read every cell in turn with --unit words"
    )


def _cells(text: bytes, options: Overrides, place: int) -> list[str]:
    """One column of a table, less its blank rows."""
    table = parse(text, options)
    width = len(table.kinds)
    rows = [row for row in table.rows(range(len(text))) if any(row) or (row and width == 1)]
    if any(any(row[width:]) for row in rows):
        raise InputError("it has rows with more cells than there are column names")
    return [row[place] if place < len(row) else "" for row in rows]


def _lines(cells: list[str]) -> tuple[list[Any], str]:
    """One symbol a line, under a heading if the first is a word that never recurs."""
    first = cells[0]
    if isinstance(_label(first), str) and len(first) > 1 and cells.count(first) == 1:
        return [_labels(cells[1:])], f"one symbol a line, under the heading {first!r}"
    return [_labels(cells)], "one symbol a line"


def _labels(cells: list[str]) -> list[Any]:
    labels = _meanings(cells)
    start = next((row for row, cell in enumerate(cells) if labels[cell] is not None), len(cells))
    return [labels[cell] for cell in cells[start:]]


def _meanings(cells: list[str]) -> dict[str, Any]:
    """The label that each distinct cell spells."""
    counts = Counter(cells)
    labels = {cell: _label(unicodedata.normalize("NFKC", cell)) for cell in counts}
    usual: dict[str, str] = {}
    for cell, count in counts.most_common():
        if isinstance(labels[cell], str) and len(cell) > 1:
            twin = usual.setdefault(labels[cell].casefold().rstrip("."), cell)
            if labels[twin] != labels[cell] and count * _TYPO_RARITY <= counts[twin]:
                raise InputError(
                    f"the rare {cell!r} looks like a slip for {twin!r}; spell them alike"
                )
    return labels


def _label(cell: str) -> Any:
    if cell in _MISSING:
        return None
    for number in (int, float):
        with suppress(ValueError):
            return number(cell)
    return cell

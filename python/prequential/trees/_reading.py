"""Files of symbols."""

from __future__ import annotations

import csv
import gzip
import io
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from ..errors import InputError, LimitError

Unit = Literal["auto", "characters", "words"]

MAX_CHARACTERS = 1 << 28
_MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL"})
# Unbroken runs of text longer than this, on average, are not words.
_LONGEST_WORDS = 24
_WORD = re.compile(r"[^\s,;]+")


def read_symbols(path: Path, unit: Unit, column: str | None) -> tuple[list[Any], str]:
    """The sequences in a file, and a phrase that says how it was read."""
    text = _text(path).strip("\r\n")
    if not text.strip():
        raise InputError(f"{path} is empty")
    if unit == "auto" and text.lstrip().startswith(">"):
        records = re.split(r"^\s*>.*$", text, flags=re.MULTILINE)[1:]
        return ["".join(record.split()).upper() for record in records], "FASTA records"
    lines = text.split("\n", 2)
    is_table = {".csv", ".tsv"} & set(map(str.lower, path.suffixes)) or re.search(
        "[,;\t]", lines[0]
    )
    if column is not None or (unit == "auto" and is_table and len(lines) > 1):
        return _column(path, text, column)
    if unit == "auto":
        sample = _WORD.findall(text[: 1 << 16])
        are_words = len(sample) > 1 and sum(map(len, sample)) <= _LONGEST_WORDS * len(sample)
        unit = "words" if are_words else "characters"
        if are_words and len(set(sample)) > max(2, 0.9 * len(sample)):
            raise InputError(
                f"hardly a word of {path} repeats; pass --unit characters or --unit words, "
                "and cut real values into levels first"
            )
    if unit == "characters":
        return ["".join(text.split())], "one symbol a character"
    words = _WORD.findall(text)
    if len(words) == len(text.split("\n")) and _has_header(words):
        return [_labels(words[1:])], f"one symbol a line, under the heading {words[0]!r}"
    return [_labels(words)], "one symbol a word"


def _text(path: Path) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text: str = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path} is not a whole gzip file") from None
    if len(text) > MAX_CHARACTERS:
        raise LimitError(
            f"{path} has over {MAX_CHARACTERS:,} characters; use context_tree in Python"
        )
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text


def _column(path: Path, text: str, column: str | None) -> tuple[list[Any], str]:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader if row]
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}") from None
    header = rows[0]
    if any(any(row[len(header) :]) for row in rows):
        raise InputError(f"{path} has rows longer than its first; put the column names first")
    if column is None and len(header) == 1:
        cells = [row[0] for row in rows]
        if not _has_header(cells):
            return [_labels(cells)], "one symbol a line"
        column = header[0]
    if column is None or header.count(column) != 1:
        raise InputError(
            f"{path} is a table; pick one of the columns {', '.join(header[:20])} with --column, "
            "or read every cell in turn with --unit words"
        )
    place = header.index(column)
    cells = [row[place] if place < len(row) else "" for row in rows[1:]]
    return [_labels(cells)], f"the column {column!r}"


def _has_header(cells: list[str]) -> bool:
    """A heading is a word that never recurs."""
    return isinstance(_label(cells[0]), str) and len(cells[0]) > 1 and cells.count(cells[0]) == 1


def _labels(cells: list[str]) -> list[Any]:
    labels = {cell: _label(cell) for cell in set(cells)}
    return [labels[cell] for cell in cells]


def _label(cell: str) -> Any:
    if cell in _MISSING:
        return None
    for number in (int, float):
        with suppress(ValueError):
            return number(cell)
    return cell

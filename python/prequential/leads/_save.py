"""Writes links to a file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import cast

import polars as pl

from .._arrays import check_memory, within_memory
from .._files import File, StrPath, atomic_output, check_output
from .._forks import run, stop_if_abandoned
from ..errors import InputError

FORMATS = (".csv", ".parquet", ".json")
_PIECE_BYTES = 1 << 22
# A number or a date with its punctuation, and JSON's longest escape for one byte of text.
_VALUE_BYTES, _ESCAPE_BYTES = 40, 6
# Polars' buffer doubles as it grows, and Python copies what it holds.
_TEXT_COPIES = 4
_LENGTH_BYTES = 4


def check_format(path: StrPath, *, overwrite: bool) -> str:
    """The file's format, if it can be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(FORMATS)}")
    check_output(path, overwrite=overwrite)
    return suffix


def save_frame(
    frame: pl.DataFrame, path: StrPath, *, overwrite: bool, inputs: Iterable[File] = ()
) -> None:
    suffix = check_format(path, overwrite=overwrite)
    with atomic_output(path, overwrite=overwrite, inputs=inputs) as scratch:
        scratch.touch()
        run(_write, frame, suffix, scratch)


def _write(frame: pl.DataFrame, suffix: str, path: Path) -> None:
    """Writes text a piece at a time, as it is several times the size of the frame."""
    # This mode creates nothing in a folder that Ctrl-C is removing.
    with path.open("rb+") as file:
        if suffix == ".parquet":
            refusal = f"{len(frame):,} rows of Parquet do not fit in memory; write a .csv"
            with within_memory(int(frame.estimated_size()), refusal, pools=3):
                frame.write_parquet(file)
            return
        row_bytes = sum(map(_longest_cell, frame.iter_columns()))
        rows = max(_PIECE_BYTES // row_bytes, 1)
        for first in range(0, max(len(frame), 1), rows):
            stop_if_abandoned()
            piece = frame.slice(first, rows)
            check_memory(_TEXT_COPIES * row_bytes * len(piece))
            piece = piece.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 1e6)
            if suffix == ".json":
                file.write((b"," if first else b"[") + piece.write_json().encode()[1:-1])
            else:
                # A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
                inert = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
                file.write(piece.with_columns(inert).write_csv(include_header=not first).encode())
        file.write(b"]" if suffix == ".json" else b"")


def _longest_cell(column: pl.Series) -> int:
    """A bound on the bytes of one cell as text. JSON repeats the column's name in every row."""
    texts = column.dtype.categories if isinstance(column.dtype, pl.Enum) else column
    check_memory(_LENGTH_BYTES * len(texts))
    lengths = texts.str.len_bytes() if texts.dtype == pl.String else pl.Series([0])
    return len(column.name) + _VALUE_BYTES + _ESCAPE_BYTES * cast(int, lengths.max() or 0)

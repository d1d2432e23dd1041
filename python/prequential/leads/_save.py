"""Writes links to a file."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from .._files import File, StrPath, atomic_output, check_output
from .._forks import run
from ..errors import InputError

FORMATS = (".csv", ".parquet", ".json")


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
    content = run(_encoded, frame, check_format(path, overwrite=overwrite))
    with atomic_output(path, overwrite=overwrite, inputs=inputs) as scratch:
        scratch.write_bytes(content)


def _encoded(frame: pl.DataFrame, suffix: str) -> bytes:
    content = io.BytesIO()
    if suffix != ".parquet":
        frame = frame.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 1e6)
    if suffix == ".parquet":
        frame.write_parquet(content)
    elif suffix == ".json":
        frame.write_json(content)
    else:
        # A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads.
        inert = pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1")
        frame.with_columns(inert).write_csv(content)
    return content.getvalue()

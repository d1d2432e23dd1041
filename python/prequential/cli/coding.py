"""`prequential compress` and `prequential decompress`."""

from __future__ import annotations

import sys
from typing import Annotated, BinaryIO

from cyclopts import Parameter

from ..coding import compress_file, decompress_file
from ..errors import InputError
from ._options import Force

Output = Annotated[str | None, Parameter(alias=["-o", "--output"])]


def compress(
    file: str, /, out: Output = None, *, force: Force = False, threads: int | None = None
) -> None:
    """Compress a file, and keep the original.

    Parameters
    ----------
    file
        Any file, or - for standard input.
    out
        Where to write, or - for standard output; by default the file's name plus .pqz.
    threads
        How many blocks of 4 MiB to work on at once; by default one for each core.
    """
    source, target = _streams(file, out)
    if target is sys.stdout.buffer and sys.stdout.isatty():
        raise InputError("compressed data would garble the terminal; redirect it, or pass --out")
    compress_file(source, target, overwrite=force, threads=threads)


def decompress(
    file: str, /, out: Output = None, *, force: Force = False, threads: int | None = None
) -> None:
    """Restore a file that `compress` wrote.

    Parameters
    ----------
    file
        A compressed file, or - for standard input.
    out
        Where to write, or - for standard output; by default the file's name less .pqz.
    threads
        How many blocks of 4 MiB to work on at once; by default one for each core.
    """
    decompress_file(*_streams(file, out), overwrite=force, threads=threads)


def _streams(file: str, out: str | None) -> tuple[str | BinaryIO, str | BinaryIO | None]:
    to_stdout = out == "-" or (out is None and file == "-")
    return sys.stdin.buffer if file == "-" else file, sys.stdout.buffer if to_stdout else out

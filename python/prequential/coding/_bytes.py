"""Compressing bytes and files."""

from __future__ import annotations

import os
import stat
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .._core import coding
from .._files import StrPath, atomic_output
from .._scalars import thread_count
from ..errors import FormatError, InputError

if TYPE_CHECKING:
    from typing_extensions import Buffer

SUFFIX = ".pqz"


def compress(data: Buffer, *, threads: int | None = None) -> bytes:
    """Compresses `bytes`, or the bytes of any buffer, such as an array.

    >>> text = b"to be or not to be, " * 50
    >>> decompress(compress(text)) == text
    True
    """
    return coding.compress(as_bytes(data, "data"), thread_count(threads))


def decompress(data: Buffer, *, threads: int | None = None) -> bytes:
    """Restores what `compress` or `compress_file` wrote.

    Raises `FormatError` if `data` is truncated, altered or foreign.
    """
    return coding.decompress(as_bytes(data, "data"), thread_count(threads))


def compress_file(
    source: StrPath | BinaryIO,
    target: StrPath | BinaryIO | None = None,
    *,
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Compresses a file of any size, in bounded memory. `source` is kept.

    Each of `source` and `target` is a path or an open binary file; `target` is by default the
    source's path plus `.pqz`. A target path is written whole or not at all, and replaces an
    existing file only with `overwrite`.
    """
    if target is None:
        target = f"{_path(source)}{SUFFIX}"
    _convert(source, target, False, overwrite, thread_count(threads))


def decompress_file(
    source: StrPath | BinaryIO,
    target: StrPath | BinaryIO | None = None,
    *,
    overwrite: bool = False,
    threads: int | None = None,
) -> None:
    """Restores a compressed file, by default to its path less `.pqz`. See `compress_file`.

    Raises `FormatError` if `source` is truncated, altered or foreign.
    """
    if target is None:
        path = _path(source)
        if path.suffix.lower() != SUFFIX:
            raise InputError(f"{path} does not end in {SUFFIX}; name the output file")
        target = path.with_suffix("")
    try:
        _convert(source, target, True, overwrite, thread_count(threads))
    except FormatError as error:
        if isinstance(source, str | os.PathLike):
            raise FormatError(f"{os.fspath(source)}: {error}") from None
        raise


def as_bytes(data: Any, name: str) -> bytes:
    """The bytes of a buffer, copied only if they could change."""
    if isinstance(data, bytes):
        return data
    try:
        view = memoryview(data)
    except (TypeError, ValueError):
        hint = "; encode text first, as in text.encode()" if isinstance(data, str) else ""
        raise InputError(f"{name} must be bytes, not {type(data).__name__}{hint}") from None
    if getattr(getattr(data, "dtype", None), "hasobject", False) or hasattr(data, "mask"):
        raise InputError(f"the bytes of {name} leave out its objects or its mask; serialise it")
    return view.tobytes()


def _path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError("the source is not a path, so name the target")
    return Path(source)


def _binary(file: Any, method: str, name: str) -> BinaryIO:
    if not hasattr(file, method) or hasattr(file, "encoding"):
        found = type(file).__name__
        raise InputError(f"{name} must be a path or a file open in binary mode, not {found}")
    opened: BinaryIO = file
    return opened


def _convert(source: Any, target: Any, restore: bool, overwrite: bool, threads: int | None) -> None:
    with ExitStack() as stack:
        status = None
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open(source, "rb"))
            status = os.fstat(source.fileno())
        if isinstance(target, str | os.PathLike):
            output = atomic_output(target, overwrite=overwrite, inputs=[source])
            scratch = stack.enter_context(output)
            target = stack.enter_context(open(scratch, "wb"))
            if status and stat.S_ISREG(status.st_mode):
                # A program that is compressed and restored still runs.
                scratch.chmod(status.st_mode & 0o777)
        files = _binary(source, "read", "source"), _binary(target, "write", "target")
        length = _checked_length(source) if restore else status.st_size if status else 0
        coding.convert(files, restore, length, threads)


def _checked_length(source: BinaryIO) -> int:
    """Finds damage before any slow work, if `source` can be read twice; 0 if it cannot."""
    if not (hasattr(source, "seekable") and source.seekable()):
        return 0
    start = source.tell()
    length = coding.verify(source)
    source.seek(start)
    return length

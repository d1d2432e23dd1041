"""QIIME 2's artifacts (.qza): zip archives that keep their payload in UUID/data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Literal, TypeVar

from .._text import printable, some
from ..errors import InputError

T = TypeVar("T")
Payload = Literal["sequences", "taxonomy"]

_NAMES = {"sequences": r".*\.(fasta|fna|fastq)(\.gz)?", "taxonomy": r"taxonomy\.tsv"}
_TYPES = {"sequences": "FeatureData[Sequence]", "taxonomy": "FeatureData[Taxonomy]"}


@contextmanager
def unpacked(source: T, payload: Payload) -> Iterator[T | tuple[str, object]]:
    """`source` itself or, if it is an artifact's path, a name and the payload as an open file."""
    if not (isinstance(source, Path) and _is_zip(source)):
        yield source
        return
    from zipfile import ZipFile

    with ExitStack() as stack:
        with _blaming(source):
            archive = stack.enter_context(ZipFile(source))
            file = stack.enter_context(archive.open(_member(source, archive.namelist(), payload)))
        yield printable(str(source)), SimpleNamespace(read=_blaming(source)(file.read))


@contextmanager
def _blaming(source: Path) -> Iterator[None]:
    import zlib
    from zipfile import BadZipFile

    try:
        yield
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
        raise InputError(f"{source} is damaged or cut short: {error}") from None


def _is_zip(path: Path) -> bool:
    # Looking into a pipe would use up its start.
    if path == Path("-") or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _member(source: Path, members: list[str], payload: Payload) -> str:
    data = {m.rpartition("/")[2]: m for m in members if re.fullmatch("[^/]+/data/[^/]+", m)}
    if not data:
        raise InputError(f"{source} is a zip archive, but no QIIME artifact; unpack it first")
    found = [member for name, member in data.items() if re.fullmatch(_NAMES[payload], name)]
    if len(found) != 1:
        raise InputError(
            f"{source} holds {some(list(data), 3)}, and not one file of {payload}; "
            f"name an artifact of type {_TYPES[payload]}"
        )
    return found[0]

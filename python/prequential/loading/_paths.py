"""From the paths that a user names to the bytes of each file, unpacked."""

from __future__ import annotations

import glob
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from .._text import printable
from ..errors import InputError, LimitError
from ._table import NoSuchFile

MOST_BYTES = 16 << 30
MOST_UNPACKED_BYTES = 1 << 30
SMALL_BYTES = 1 << 23

_TABLES = (
    "csv|tsv|tab|txt|dat|prn|psv|json|jsonl|ndjson|parquet|pq|arrows?|feather|ipc|xls[xmb]?|ods"
)
SUFFIX = re.compile(rf"(?i)(\.({_TABLES}))?(\.(gz|bz2|xz|zip))?$")
_PARTITION = re.compile(r"(?i)(?<![^/\\])(?:ticker|symbol)=([^/\\]+)")
_PACKED = re.compile(rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ|PK\x03\x04")


@dataclass
class LargeFile:
    """A file that is sliced as bytes are, and never held whole."""

    path: str
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self.size)
        with open(self.path, "rb") as file:
            file.seek(start)
            return file.read(stop - start)


Bytes = bytes | LargeFile


class Source(NamedTuple):
    """A file. One that was `found` in a folder or by a pattern may be something else."""

    path: str
    found: bool

    @property
    def stem(self) -> str:
        """The name of a series that the file does not name: a partition's value, or the file's."""
        folder, name = os.path.split(self.path)
        partitions = _PARTITION.findall(folder)
        stem = partitions[-1] if partitions else SUFFIX.sub("", name, count=1) or name
        return stem.encode(errors="replace").decode()


def as_paths(data: Any) -> list[str] | None:
    """`data` as a list, if it is one path or a collection of them."""
    items = [data] if isinstance(data, str | bytes | os.PathLike) else data
    # Looking into an iterator, such as an Arrow stream, would use up its first item.
    is_flat = isinstance(items, Iterable) and not isinstance(items, Mapping | Iterator)
    if not is_flat or hasattr(type(items), "columns"):
        return None
    are_paths = all(isinstance(item, str | bytes | os.PathLike) for item in items)
    return [os.fsdecode(item) for item in items] if are_paths else None


def find_files(names: list[str]) -> list[Source]:
    """The files that paths, folders and patterns stand for, each once."""
    if not names:
        raise InputError("no files were named")
    sources: dict[str, Source] = {}
    for name in map(os.path.expanduser, names):
        is_file = os.path.exists(name) and not os.path.isdir(name)
        matches = [name] if os.path.exists(name) else _matches(name)
        paths = [p for m in matches for p in (_walk(m, set()) if os.path.isdir(m) else [m])]
        if not paths:
            raise InputError(f"{printable(name)} holds no CSV, JSON, Parquet, Arrow or Excel file")
        for path in list(filter(_is_table, paths)) or paths:
            sources.setdefault(os.path.abspath(path), Source(path, not is_file))
    return list(sources.values())


def _matches(pattern: str) -> list[str]:
    folder, name = os.path.split(pattern)
    found = glob.glob(pattern, recursive=True) if "\0" not in pattern else None
    if found is not None and name.startswith("*"):  # Reuters' indices start with a dot.
        found += filter(_is_table, glob.glob(os.path.join(folder, "." + name), recursive=True))
    if not found:
        raise NoSuchFile(f"no file or folder matches {printable(pattern)}")
    return sorted(found)


def _is_table(path: str) -> bool:
    name = os.path.basename(path)
    suffix = SUFFIX.search(name)
    return bool(suffix and suffix[0]) and not name.startswith(("._", "~$"))


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    """The tables in a folder, then in those below it. What cannot be looked into is an error."""
    seen.add(os.path.realpath(folder))
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_dir(), entry.name))
    except OSError as error:
        raise InputError(f"{printable(folder)} cannot be read: {error.strerror}") from None
    for entry in entries:
        is_hidden = entry.name.startswith((".", "__"))
        if entry.is_dir():
            if not is_hidden and os.path.realpath(entry) not in seen:
                yield from _walk(entry.path, seen)
        elif entry.is_file():
            yield from filter(_is_table, [entry.path])
        elif not os.path.exists(entry) and not entry.name.startswith(".#"):  # An editor's lock.
            raise InputError(f"{printable(entry.path)} is a link to nothing; mend or remove it")


def contents(source: Source) -> Iterator[tuple[Source, Bytes]]:
    """The file's bytes, or those of each table in it if it is an archive."""
    try:
        with open(source.path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MOST_BYTES:
                raise LimitError(f"it is larger than {MOST_BYTES >> 30} GiB; split it")
            data: Bytes = LargeFile(source.path, status.st_size)
            if status.st_size <= SMALL_BYTES:
                data = file.read() if stat.S_ISREG(status.st_mode) else _limited(file)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    yield from _unpacked(source, data[:]) if _PACKED.match(data[:10]) else [(source, data)]


def _unpacked(source: Source, data: bytes) -> Iterator[tuple[Source, bytes]]:
    import bz2
    import gzip
    import lzma
    import zipfile
    import zlib

    try:
        if not data.startswith(b"PK"):
            unpackers: dict[int, Any] = {0x1F: gzip.open, 0x42: bz2.open, 0xFD: lzma.open}
            yield source, _limited(unpackers[data[0]](io.BytesIO(data)))
            return
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
        if any(name.startswith("xl/") or name == "content.xml" for name in names):
            yield source, data
            return
        members = sorted(filter(_is_table, names))
        for name in members:
            found = source.found or len(members) > 1
            yield Source(f"{source.path}/{name}", found), archive.read(name)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as e:
        raise InputError(f"it cannot be unpacked, and may be cut short: {e}") from None


def _check_size(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise LimitError(f"it unpacks to over {MOST_UNPACKED_BYTES >> 30} GiB; unpack it first")


def _limited(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO(stream.read(1 << 24))  # Most files are one piece, which is not copied.
    _check_size(whole.seek(0, io.SEEK_END))
    while piece := stream.read(1 << 24):
        _check_size(whole.tell() + len(piece))
        whole.write(piece)
    return whole.getvalue()

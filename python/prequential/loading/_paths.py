"""From the paths that a user names to the bytes of each file, unpacked."""

from __future__ import annotations

import glob
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple

from .._text import printable
from ..errors import InputError, LimitError

MOST_BYTES = 16 << 30
MOST_UNPACKED_BYTES = 1 << 30

_TABLES = "csv|tsv|tab|txt|dat|prn|psv|parquet|pq|arrow|arrows|feather|ipc|xlsx|xlsm|xlsb|xls|ods"
_SUFFIX = re.compile(rf"(?i)(\.({_TABLES}))?(\.(gz|bz2|xz|zip))?$")
_PARTITION = re.compile(r"(?i)(?<![^/\\])(?:ticker|symbol)=([^/\\]+)")

_BZIP2 = [b"BZh%d1AY&SY" % level for level in range(1, 10)]


class Source(NamedTuple):
    """A file. One that was `found` in a folder or by a pattern may be something else."""

    path: str
    found: bool

    @property
    def stem(self) -> str:
        """The name of a series that the file does not name: a partition's value, or the file's."""
        folder, name = os.path.split(self.path)
        partitions = _PARTITION.findall(folder)
        stem = partitions[-1] if partitions else _SUFFIX.sub("", name, count=1) or name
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
        if os.path.isdir(name):
            found = [Source(path, True) for path in _walk(name)]
        elif os.path.exists(name):
            found = [Source(name, False)]
        else:
            matches = sorted(glob.glob(name, recursive=True)) if "\0" not in name else []
            if not matches:
                raise InputError(f"no file or folder matches {printable(name)}")
            paths = [p for m in matches for p in (_walk(m) if os.path.isdir(m) else [m])]
            tables = [path for path in paths if _is_table(path)]
            found = [Source(path, True) for path in tables or paths]
        if not found:
            raise InputError(f"{printable(name)} holds no CSV, Parquet, Arrow or Excel file")
        for source in found:
            sources.setdefault(os.path.abspath(source.path), source)
    return list(sources.values())


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__"))


def _is_table(path: str) -> bool:
    name = os.path.basename(path)
    suffix = _SUFFIX.search(name)
    return bool(suffix and suffix[0]) and not _is_hidden(name)


def _walk(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        paths = (os.path.join(parent, name) for name in sorted(files))
        yield from (path for path in paths if _is_table(path) and os.path.isfile(path))


def contents(source: Source) -> Iterator[tuple[Source, bytes]]:
    """The file's bytes, or those of each table in it if it is an archive."""
    try:
        with open(source.path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MOST_BYTES:
                raise LimitError(f"it is larger than {MOST_BYTES >> 30} GiB; split it")
            data = file.read() if stat.S_ISREG(status.st_mode) else _limited(file)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if not data.startswith((b"\x1f\x8b", *_BZIP2, b"\xfd7zXZ", b"PK\x03\x04")):
        yield source, data
        return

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
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise _too_large()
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


def _too_large() -> LimitError:
    return LimitError(f"it unpacks to more than {MOST_UNPACKED_BYTES >> 30} GiB; unpack it first")


def _limited(stream: IO[bytes]) -> bytes:
    whole = io.BytesIO()
    while piece := stream.read(1 << 24):
        if whole.tell() + len(piece) > MOST_UNPACKED_BYTES:
            raise _too_large()
        whole.write(piece)
    return whole.getvalue()

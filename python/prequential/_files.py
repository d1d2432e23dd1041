"""Output files that are either whole or absent."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, *, overwrite: bool) -> Path:
    """Refuses a path that cannot be written, so that a command fails before its work."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not an ordinary file; name another")
    if target.exists() and not overwrite:
        raise InputError(f"{target} exists; name another file, or pass --force (overwrite=True)")
    return target


@contextmanager
def atomic_output(path: StrPath, *, overwrite: bool) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` only if the block succeeds."""
    target = check_output(path, overwrite=overwrite).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".prequential-") as folder:
        scratch = Path(folder, Path(path).name)
        yield scratch
        if check_output(target, overwrite=overwrite).exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)

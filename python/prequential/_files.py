"""Output files that are whole or absent, never replace an input, and are as private as it is."""

from __future__ import annotations

import os
import signal
import stat
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ._interrupts import end_waits_on_ctrl_c
from ._spelling import option
from .errors import InputError

StrPath = str | os.PathLike[str]
File = StrPath | IO[Any]
Access = tuple[int, int]
"""Who may use a file: its mode and its group."""

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

# The user's own program may have imported polars.
end_waits_on_ctrl_c()


def check_output(path: StrPath, *, overwrite: bool, inputs: Iterable[File] = ()) -> Path:
    """Refuses a path that cannot be written, so that a command fails before its work."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {target}: there is no folder {target.parent}")
    if not target.exists():
        return target
    if not target.is_file():
        raise InputError(f"{target} is not an ordinary file; name another")
    existing = target.stat()
    if any(os.path.samestat(existing, status) for status in _statuses(inputs)):
        raise InputError(f"{target} is the input too; name another output file")
    if not overwrite:
        force = option("overwrite", True, flag="force")
        raise InputError(f"{target} exists; name another file, or pass {force}")
    return target


def access_to(files: Iterable[File]) -> frozenset[Access]:
    return frozenset((stat.S_IMODE(status.st_mode), status.st_gid) for status in _statuses(files))


@contextmanager
def atomic_output(
    path: StrPath, *, overwrite: bool, inputs: Iterable[File] = (), access: Iterable[Access] = ()
) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` only if the block succeeds.

    Args:
        inputs: The files that the output is made from. It replaces none of them, and nobody who
            is shut out of one may use it.
        access: Who could use any inputs that were read earlier, and may be gone.
    """
    inputs = list(inputs)
    target = check_output(path, overwrite=overwrite, inputs=inputs).resolve()
    with (
        _unwinding_before_a_stop(),
        tempfile.TemporaryDirectory(
            dir=target.parent, prefix=".prequential-", ignore_cleanup_errors=True
        ) as folder,
    ):
        scratch = Path(folder, Path(path).name)
        yield scratch
        model = target if check_output(target, overwrite=overwrite).exists() else scratch
        mode = stat.S_IMODE(model.stat().st_mode)
        for limit in access_to([*inputs, target]).union(access):
            mode &= _allowed(limit, scratch.stat().st_gid)
        scratch.chmod(0o600)
        with scratch.open("rb+") as file:
            scratch.chmod(mode)
            # A rename may reach the disk before the data do, and a crash then empties the file.
            os.fsync(file.fileno())
        scratch.replace(target)
    _sync_folder(target.parent)


def _statuses(files: Iterable[File]) -> Iterator[os.stat_result]:
    """Those of `files` that are ordinary files on a disk. Pipes and buffers have no say."""
    for file in files:
        with suppress(OSError, ValueError, AttributeError):
            if stat.S_ISREG((status := _status(file)).st_mode):
                yield status


def _status(file: File) -> os.stat_result:
    if not isinstance(file, str | os.PathLike):
        return os.fstat(file.fileno())
    # A sheet, or a member of an archive, is named as if its file were a folder.
    return next(filter(Path.exists, [Path(file), *Path(file).parents]), Path(file)).stat()


def _allowed(access: Access, group: int) -> int:
    """The mode bits that a file of `group` may have, if it is to be no wider than `access`."""
    mode, own_group = access
    if group == own_group:
        return 0o700 | mode & 0o077
    # Anyone may or may not be in the input's group.
    everyone = mode & mode >> 3 & 0o007
    return 0o700 | everyone << 3 | everyone


def _sync_folder(folder: Path) -> None:
    # Windows and some network drives cannot do this. The file is whole either way.
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def _unwinding_before_a_stop() -> Iterator[None]:
    """Lets the block clean up before SIGTERM or SIGHUP ends the process, as it still does."""
    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second must not cut the cleaning.
            raise SystemExit(128 + number)

    # Only the main thread can handle signals, and a program's own handlers are left alone.
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [n for n in _STOP_SIGNALS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in fatal:
            signal.signal(number, unwind)
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])

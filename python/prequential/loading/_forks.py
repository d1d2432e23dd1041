"""Loading in a forked child, where polars may not work."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from typing import Any

import polars as pl

from .._forks import polars_works
from ._panel import Panel


def build(make: Callable[..., Panel], *arguments: Any) -> Panel:
    """`make(*arguments)`, in a new interpreter if polars cannot work in this one."""
    if polars_works():
        return make(*arguments)
    import subprocess

    serve = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve()"
    request = pickle.dumps((make, [_plain(argument) for argument in arguments]))
    reply = subprocess.run(
        [sys.executable, "-c", serve], input=request, stdout=subprocess.PIPE, check=True
    )
    found = pickle.loads(reply.stdout)
    if isinstance(found, Exception):
        raise found
    return Panel(_restored(found[0]), *found[1:])


def serve() -> None:
    make, arguments = pickle.load(sys.stdin.buffer)
    try:
        panel = make(*map(_restored, arguments))
        found: Any = _plain(panel.frame), panel.notes, panel.stated_kind, panel.stamped_closes
    except (ValueError, OSError) as error:
        found = error
    pickle.dump(found, sys.stdout.buffer)


class _Columns(list[tuple[str, Any, Any]]):
    """A frame's names, types and values. Pickling the frame itself would need polars' threads."""


def _plain(value: Any) -> Any:
    if not isinstance(value, pl.DataFrame):
        return value
    cells = (c.to_numpy() if c.dtype.is_float() else c.to_list() for c in value.get_columns())
    return _Columns(zip(value.columns, value.dtypes, cells, strict=True))


def _restored(value: Any) -> Any:
    if not isinstance(value, _Columns):
        return value
    return pl.DataFrame(
        [pl.Series(name, cells, dtype, nan_to_null=True) for name, dtype, cells in value]
    )

"""Sequences and labels, as the core takes them."""

from __future__ import annotations

import json
import os
import reprlib
import sys
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from pathlib import Path
from typing import Any

from .._files import File
from .._scalars import is_missing
from ..errors import InputError


def as_path(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in os.fsdecode(value):
        raise InputError(f"{name} must be the path of a file, not {reprlib.repr(value)}")
    return Path(os.fsdecode(value))


def files_among(*sources: object) -> tuple[File, ...]:
    """The files that sources of sequences or labels are read from."""
    paths = (source for source in sources if isinstance(source, Path))
    return tuple(sys.stdin if path == Path("-") else path.absolute() for path in paths)


def as_fraction(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= value <= 1:  # type: ignore[operator]
        raise InputError(f"{name} must be a number from 0 to 1, not {reprlib.repr(value)}")
    return float(value)


def as_sequences(values: Any, name: str) -> list[str | bytes] | Path:
    """A path, or a list in which a missing sequence is empty."""
    if isinstance(values, str) and values != "-" and not os.path.exists(values):
        raise InputError(
            f"there is no file {reprlib.repr(values)}; if that is a sequence, put it in a list"
        )
    if isinstance(values, str | os.PathLike):
        return as_path(values, name)
    items = _listed(values, name)
    for place, item in enumerate(items):
        if not isinstance(item, str | bytes):
            items[place] = _as_sequence(item, f"{name}[{place}]")
    return items


def as_labels(values: Any) -> tuple[list[str] | Path | None, bool]:
    """The labels as text or as the path of a table, and whether that text is JSON."""
    if values is None:
        return None, False
    if isinstance(values, str | os.PathLike):
        return as_path(values, "labels"), False
    import numpy as np

    items = [x.item() if isinstance(x, np.generic) else x for x in _listed(values, "labels")]
    items = [x.decode(errors="surrogateescape") if isinstance(x, bytes) else x for x in items]
    is_text = bool(items) and isinstance(items[0], str)
    for place, item in enumerate(items):
        if is_missing(item):
            raise InputError(f"label {place} is missing; name it or drop its sequence")
        if not isinstance(item, str if is_text else int | float):
            raise InputError(
                f"label {place} is {reprlib.repr(item)}; labels must be all text or all numbers"
            )
        if isinstance(item, str) and item.encode(errors="replace").decode() != item:
            raise InputError(f"label {place} is {item!a}, which is not valid UTF-8")
    if is_text:
        return items, False
    spelling = {item: json.dumps(item) for item in dict.fromkeys(items)}
    return [spelling[item] for item in items], True


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, Set | Mapping | bytes | bytearray) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, a column or a path, not {reprlib.repr(values)}")
    shape = getattr(values, "shape", (0,))
    if len(shape) != 1:
        raise InputError(f"{name} must be one column, not a table of shape {shape}")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _as_sequence(item: Any, name: str) -> bytes:
    # Biopython's records keep their letters in `seq`, which `bytes` accepts.
    item = getattr(item, "seq", item)
    if isinstance(item, bytearray) or hasattr(item, "__bytes__"):
        return bytes(item)
    if is_missing(item):
        return b""
    raise InputError(f"{name} must be a string of bases, not {reprlib.repr(item)}")

"""Turns any sequence of labels into symbols, without copying a numeric array.

`encode` returns a `Symbols`, which bindings take as the Rust type of that name.
"""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ._arrays import numbers
from ._core.symbols import MAX_ALPHABET, MISSING, distinct, number_objects, number_rows
from ._scalars import is_missing, whole
from .errors import InputError, LimitError

Labels = tuple[Any, ...]
Alphabet = int | Iterable[Any]

# Fractions count as labels only when they are few and repeat; otherwise they are measurements.
_MOST_FRACTIONS = 32
_LEAST_REPEATS = 4
_MOST_COPIED = 1 << 20
_CUT_THEM = "cut real values into levels first, with prequential.quantise"


class Symbols:
    """A sequence whose value `found[i]` stands for the symbol `codes[i]`, or for a gap.

    Symbol `s` has the label `labels[s]`. `missing` counts the gaps. If it is a list of sequences,
    `lengths` has theirs, and a gap lies between neighbours.
    """

    __slots__ = ("codes", "found", "labels", "lengths", "missing", "name", "values")

    def __init__(
        self, name: str, values: NDArray[Any], found: NDArray[Any], meanings: list[Any], nans: int
    ) -> None:
        self.name, self.values, self.found = name, values, found
        self.lengths: NDArray[np.int64] | None = None
        gaps = [is_missing(meaning) for meaning in meanings]
        self.labels = _ordered(m for m, gap in zip(meanings, gaps, strict=True) if not gap)
        index = {label: code for code, label in enumerate(self.labels)}
        self.codes = [MISSING if gap else index[m] for m, gap in zip(meanings, gaps, strict=True)]
        self.missing = nans + (int(np.isin(values, found[gaps]).sum()) if any(gaps) else 0)

    def __len__(self) -> int:
        return len(self.values)

    def cut(self, lengths: NDArray[np.int64]) -> None:
        """Makes it a list of sequences of these lengths, by putting gaps into a copy."""
        self.lengths, places = lengths, lengths.cumsum()[:-1]
        taken = set(self.found.tolist())
        unused = next(value for value in range(len(taken) + 1) if value not in taken)
        dtype = np.promote_types(self.values.dtype, np.min_scalar_type(unused))
        self.values = np.insert(self.values.astype(dtype, copy=False), places, unused)
        self.found = np.append(self.found, dtype.type(unused))
        self.codes = [*self.codes, MISSING]
        self.missing += len(places)

    def detach(self) -> None:
        """Copies a short array, so that a result that keeps it is safe from later changes."""
        if self.values.nbytes <= _MOST_COPIED:
            self.values = self.values.copy()

    def relabel(self, labels: Labels, listed_in: str = "alphabet") -> None:
        """Numbers the symbols by their places in `labels`, which must hold them all."""
        index = {label: code for code, label in enumerate(labels)}
        for label in self.labels:
            if label not in index:
                raise InputError(
                    f"{self.name} holds {reprlib.repr(label)}, which is outside the alphabet "
                    f"{reprlib.repr(labels)}; list every label in `{listed_in}`"
                )
        self.codes = [c if c == MISSING else index[self.labels[c]] for c in self.codes]
        self.labels = labels


def encode(values: Any, name: str, labels: Labels | None = None, *, gaps: bool = False) -> Symbols:
    """`values` as symbols of the alphabet `labels`, by default its own labels in ascending order.

    NaN, None, null and masked steps are refused, unless `gaps` lets them through as missing.
    """
    return encode_all({name: values}, labels, gaps=gaps)[0]


def encode_all(
    named: Mapping[str, Any],
    labels: Labels | None = None,
    *,
    gaps: bool = False,
    listed_in: str = "alphabet",
) -> list[Symbols]:
    """Like `encode`, for several sequences that share one alphabet.

    `listed_in` is the argument that gave `labels`, for the message if one is not among them.
    """
    sequences = [_read(values, name) for name, values in named.items()]
    if labels is None:
        labels = _ordered({label for symbols in sequences for label in symbols.labels})
        steps = sum(len(symbols) - symbols.missing for symbols in sequences)
        _check_discrete(labels, steps, next(iter(named)) if len(named) == 1 else "the data")
    for symbols in sequences:
        if symbols.missing and not gaps:
            raise InputError(
                f"{symbols.name} is missing {symbols.missing:,} of its {len(symbols):,} values; "
                "drop them or fill them in"
            )
        if symbols.labels != labels:
            symbols.relabel(labels, listed_in)
    return sequences


def alphabet_labels(alphabet: Any, name: str = "alphabet") -> Labels:
    """The labels that an `alphabet` argument states: 0 to m - 1 for a number m, or those listed."""
    if isinstance(alphabet, Iterable) and getattr(alphabet, "ndim", None) != 0:
        alphabet = alphabet.tolist() if isinstance(alphabet, np.ndarray) else alphabet
        listed = _ordered(alphabet) if isinstance(alphabet, Set) else alphabet
    else:
        listed = range(whole(alphabet, name, 1))
    labels = tuple(label for label, _ in zip(listed, range(MAX_ALPHABET + 1), strict=False))
    if len(labels) > MAX_ALPHABET:
        raise LimitError(f"{name} may have at most {MAX_ALPHABET:,} symbols; merge rare ones")
    with suppress(TypeError):
        if labels and len(set(labels)) == len(labels) and not any(map(is_missing, labels)):
            return labels
    raise InputError(f"{name} must list distinct labels, not {reprlib.repr(labels)}")


def stated_labels(alphabet: Alphabet | None) -> Labels | None:
    """Like `alphabet_labels`, where `None` leaves the labels to the data."""
    return None if alphabet is None else alphabet_labels(alphabet)


def encode_steps(values: Any, name: str, labels: Labels, *, gaps: bool = False) -> Symbols:
    """Like `encode`, and also takes a lone label as one step."""
    if isinstance(values, np.ndarray) and values.ndim == 0:
        values = values.reshape(1)
    elif not isinstance(values, Iterable) or (
        isinstance(values, str | bytes | tuple) and values in labels
    ):
        values = [values]
    return encode(values, name, labels, gaps=gaps)


def decode(codes: NDArray[Any], labels: Labels) -> NDArray[Any]:
    """The label of each symbol in `codes`."""
    table = np.fromiter(labels, dtype=object, count=len(labels))
    if {type(label) for label in labels} in ({int}, {float}, {bool}, {str}):
        plain = np.array(labels)
        table = plain if tuple(plain.tolist()) == labels else table
    decoded: NDArray[Any] = table[codes]
    return decoded


def _read(values: Any, name: str) -> Symbols:
    if isinstance(values, str):
        narrow = values.isascii()
        text = values.encode("ascii" if narrow else "utf-32-le", "surrogatepass")
        return _from_numbers(np.frombuffer(text, "u1" if narrow else "<u4"), name, chr)
    if isinstance(values, bytes | bytearray):
        return _from_numbers(np.frombuffer(values, np.uint8), name)
    if isinstance(values, pl.Series) and values.dtype in (pl.String, pl.Categorical, pl.Enum):
        return _from_text_column(values, name)
    if hasattr(values, "__array__") or isinstance(values, memoryview):
        return _from_array(values, name)
    if isinstance(values, Set | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a sequence of symbols, not {reprlib.repr(values)}")
    items = values if isinstance(values, list | tuple) else list(values)
    return _from_objects(items, name)


def _from_array(values: Any, name: str) -> Symbols:
    array = np.asanyarray(values)
    # Asking `np.ma` would import it, at a cost of megabytes.
    has_mask = hasattr(array, "mask")
    if array.ndim == 2 and array.shape[1] == 1:
        array = (array if has_mask else np.asarray(array))[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one sequence, not an array of shape {array.shape}")
    if has_mask and np.ma.is_masked(array):
        return _from_objects(array.tolist(), name)
    if array.dtype.kind in "SU" and array.itemsize:
        codes, firsts = number_rows(np.ascontiguousarray(array)[:, None].view(np.uint8))
        return _from_codes(codes, array[firsts].tolist(), name)
    if array.dtype.kind not in "biuf":
        return _from_objects(array if array.dtype.kind == "O" else array.tolist(), name)
    if array.dtype.kind == "f" and "int" in str(getattr(values, "dtype", "")).lower():
        # A column of integers with nulls arrives as floats, which would merge large labels.
        listed = values.to_list() if hasattr(values, "to_list") else values.tolist()
        return _from_objects(listed, name)
    return _from_numbers(array, name, bool if array.dtype.kind == "b" else None)


def _from_text_column(column: pl.Series, name: str) -> Symbols:
    # None of these calls needs polars' threads, which a forked child lacks.
    text = column.cast(pl.String)
    labels = [
        label for label in text.gather(text.arg_unique()[: MAX_ALPHABET + 2]) if label is not None
    ]
    if len(labels) > MAX_ALPHABET:
        raise _too_many(name)
    codes = text.cast(pl.Enum(labels)).to_physical().to_numpy()
    return _from_numbers(codes, name, lambda code: labels[int(code)])


def _from_numbers(array: NDArray[Any], name: str, meaning: Any = None) -> Symbols:
    array = np.asarray(array) if array.dtype == np.uint8 else numbers(array, name)
    try:
        found, nans = distinct(array)
    except LimitError:
        raise _too_many(name) from None
    meanings = found.tolist() if meaning is None else list(map(meaning, found.tolist()))
    return Symbols(name, array, found, meanings, nans)


def _from_objects(items: Sequence[Any] | NDArray[Any], name: str) -> Symbols:
    try:
        return _from_codes(*number_objects(items, is_missing), name)
    except TypeError as error:
        is_nested = isinstance(items[0], list | np.ndarray)
        cause = ", not a list of sequences" if is_nested else f": {error}"
        raise InputError(f"{name} must be one sequence of labels{cause}") from None


def _from_codes(codes: NDArray[Any], meanings: list[Any], name: str) -> Symbols:
    """From each step's place in `meanings`."""
    if sum(meaning is not None for meaning in meanings) > MAX_ALPHABET:
        raise _too_many(name)
    meanings = [item.item() if isinstance(item, np.generic) else item for item in meanings]
    return Symbols(name, codes, np.arange(len(meanings), dtype=codes.dtype), meanings, 0)


def _too_many(name: str) -> LimitError:
    return LimitError(f"{name} has more than {MAX_ALPHABET:,} distinct values; {_CUT_THEM}")


def _ordered(labels: Iterable[Any]) -> Labels:
    listed = list(labels)
    try:
        return tuple(sorted(listed))
    except TypeError:
        return tuple(sorted(listed, key=lambda label: (type(label).__name__, repr(label))))


def _check_discrete(labels: Labels, steps: int, name: str) -> None:
    if len(labels) > MAX_ALPHABET:
        raise _too_many(name)
    reals = [x for x in labels if isinstance(x, Real) and not isinstance(x, Integral)]
    if any(map(math.isinf, reals)):
        raise InputError(f"{name} holds an infinity; mark it missing with NaN, or {_CUT_THEM}")
    most = min(_MOST_FRACTIONS, max(3, steps // _LEAST_REPEATS))
    if len(labels) > most and any(real % 1 for real in reals):
        raise InputError(
            f"{name} has {len(labels):,} distinct real values in {steps:,} steps, so they are "
            f"measurements, not symbols; {_CUT_THEM}"
        )

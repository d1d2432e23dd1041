"""One sequence of labels or a list of them, as the predictors and trees take either.

A list becomes one `Symbols`, with a missing step between neighbours.
"""

from __future__ import annotations

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._symbols import Labels, Symbols, encode, encode_steps
from .errors import InputError

_SAMPLED = 1000
_LONGEST_LABEL = 10
_FEWEST_WORDS = 20
_NEARLY_ALL = 0.9
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)(\.\d+)?")
_SPELT = (str, bytes, tuple)


def encode_sequences(
    values: Any, labels: Labels | None, many: bool | None, *, gaps: bool = False
) -> Symbols:
    """`values` as symbols. `many` says whether it is a list of sequences, if that is known."""
    if isinstance(values, Iterator):
        values = list(values)
    if not (_is_many(values, labels) if many is None else many):
        if labels is None:
            return encode(values, "symbols", gaps=gaps)
        return encode_steps(values, "symbols", labels, gaps=gaps)
    sequences = list(_checked(values))
    if (joined := _joined_if_alike(sequences)) is None:
        sequences = list(map(_checked, sequences))
        joined = _end_to_end(sequences)
    symbols = encode(joined, "symbols", labels, gaps=gaps)
    symbols.cut(np.fromiter(map(len, sequences), np.int64, len(sequences)))
    return symbols


def require_symbols(symbols: Symbols) -> Symbols:
    """`symbols`, unless there are none."""
    if symbols.missing == len(symbols):
        raise InputError("too few symbols: the sequence is empty, or every step is missing")
    return symbols


def _checked(sequence: Any) -> Any:
    is_ordered = isinstance(sequence, Iterable) and not isinstance(sequence, Set | Mapping)
    if not is_ordered or (isinstance(sequence, np.ndarray) and sequence.ndim == 0):
        raise InputError(f"expected a sequence of symbols, not {reprlib.repr(sequence)}")
    if getattr(sequence, "ndim", None) == 2 and hasattr(sequence, "columns"):
        raise InputError("symbols is a table; pass a list of its columns or of its rows")
    return sequence if isinstance(sequence, Sized) else list(sequence)


def _joined_if_alike(sequences: list[Any]) -> Any:
    """Plain sequences of one type end to end, or `None`.

    Checking each of many short sequences in Python would cost more than learning them.
    """
    types = set(map(type, sequences))
    if types == {str}:
        return "".join(sequences)
    if types in ({list}, {tuple}):
        return list(chain.from_iterable(sequences))
    if types == {np.ndarray}:
        (dimensions, dtype), *others = set(map(attrgetter("ndim", "dtype"), sequences))
        if not others and dimensions == 1 and dtype.kind in "biuf":
            return np.concatenate(sequences)
    return None


def _end_to_end(sequences: list[Any]) -> Any:
    if all(isinstance(one, str) for one in sequences):
        return "".join(sequences)
    if all(isinstance(one, bytes) for one in sequences):
        return b"".join(sequences)
    arrays = [array for array in map(_plain_array, sequences) if array is not None]
    if len(arrays) == len(sequences) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    return list(chain.from_iterable(map(_listed, sequences)))


def _plain_array(sequence: Any) -> NDArray[Any] | None:
    """The sequence as an array of numbers, where that changes no label."""
    if not hasattr(sequence, "__array__"):
        return None
    array = np.asanyarray(sequence)
    # Integers with nulls arrive as floats.
    is_rounded = array.dtype.kind == "f" and "int" in str(getattr(sequence, "dtype", "")).lower()
    if hasattr(array, "mask") or array.dtype.kind not in "biuf" or is_rounded:
        return None
    return array[:, 0] if array.shape[1:] == (1,) else array if array.ndim == 1 else None


def _listed(sequence: Any) -> Any:
    if isinstance(sequence, np.ndarray):
        return (sequence.ravel() if sequence.shape[1:] == (1,) else sequence).tolist()
    return sequence


def _is_many(values: Any, labels: Labels | None) -> bool:
    """Whether the items of `values` are sequences, not labels."""
    shape = getattr(values, "shape", None)
    if shape is not None and len(shape) != 1:
        if len(shape) != 2 or shape[1] == 1:
            return False
        if isinstance(values, np.ndarray) and len(values) == 1:
            return True
        raise InputError("symbols is a table; pass a list of its columns or of its rows")
    if shape is None and not isinstance(values, list | tuple):
        return False
    first = next(iter(values), None)
    if not isinstance(first, _SPELT):
        return isinstance(first, Sized) and not isinstance(first, Set | Mapping)
    sample = [item for item in islice(values, _SAMPLED) if isinstance(item, Sized)]
    if not all(isinstance(item, _SPELT) for item in sample):
        return any(isinstance(item, list | np.ndarray) for item in sample)
    return _are_words(values, sample) if labels is None else _spell_labels(sample, labels)


def _spell_labels(sample: list[Any], labels: Labels) -> bool:
    """Whether strings or tuples are made of these labels, and are not labels with a rare slip."""
    if not isinstance(sample[0], str):
        return not any(isinstance(label, type(sample[0])) for label in labels)
    can_spell = all(isinstance(label, str) and len(label) == 1 for label in labels)
    return can_spell and sum(len(item) == 1 for item in sample) <= _NEARLY_ALL * len(sample)


def _are_words(values: Any, sample: list[Any]) -> bool:
    """With no alphabet to go by: labels are short and repeat, and whole sequences seldom do."""
    lengths = set(map(len, sample))
    are_long = max(lengths) > _LONGEST_LABEL
    if are_long and len(values) <= _LONGEST_LABEL:
        return True
    share = len(set(sample)) / len(sample)
    is_telling = are_long or len(values) >= _FEWEST_WORDS or share == 1
    if max(lengths) <= 1 or share <= _NEARLY_ALL or not is_telling:
        return False
    # Codes and numbers are labels even where they never repeat.
    are_codes = len(lengths) == 1 or all(_NUMBER.fullmatch(str(item)) for item in sample)
    if not are_codes and len(set(values)) > _NEARLY_ALL * len(values):
        return True
    if are_long:
        raise InputError(
            "the items of symbols could be whole sequences or labels; pass many=True or many=False"
        )
    return False

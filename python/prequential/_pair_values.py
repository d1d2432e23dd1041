"""The series of a pair measure as the core takes them: all symbols, or all real values."""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import one_series
from ._core.ocm import codes
from ._core.symbols import MAX_ALPHABET
from ._pairs import Arrangement
from ._symbols import Labels, Symbols, encode
from .errors import InputError, LimitError
from .predict import quantise

Kind = Literal["auto", "symbols", "measurements"]

# Whole numbers are labels up to the first count and measurements past the second. Between them
# they are measurements if they seldom repeat, or if each lies near the one before.
_LABEL_COUNTS = 20, 256
_LEAST_REPEATS = 4
_SMOOTH = 0.3
_SAMPLE = 4096
_LEVELS = 3


class Reals(NamedTuple):
    """Real values, with NaN wherever histories restart."""

    sources: list[NDArray[Any]]
    target: NDArray[Any]
    given: list[NDArray[Any]]


class Labelled(NamedTuple):
    """The source, which may join several, the target and the given series, as symbols."""

    series: list[Symbols]
    cut: tuple[str, ...]
    """The series that held real values, and were cut into levels."""


def read(
    pair: Arrangement, kind: str, labels: Labels | None = None, *, cuts_all: bool = False
) -> Reals | Labelled:
    """Real values if the target holds them, or if it has two states and a source does.

    Otherwise symbols, with any real values cut into levels, as they always are with `cuts_all`.
    """
    if kind not in ("auto", "symbols", "measurements"):
        raise InputError(f"kind must be auto, symbols or measurements, not {kind!r}")
    kind = kind if labels is None else "symbols"
    each = [_read_one(values, name, kind, labels) for name, values in pair.series]
    starts = pair.starts([len(series) for series in each])
    target = each[pair.sources]
    are_real = [not isinstance(series, Symbols) for series in each]
    has_states = isinstance(target, Symbols) and len(target.labels) > 2
    if any(are_real) and not has_states and not cuts_all:
        return _reals(pair, [codes(x) if isinstance(x, Symbols) else x for x in each], starts)

    names = [name for name, _ in pair.series]
    symbols = [
        x if isinstance(x, Symbols) else encode(_levels(x, name), name, gaps=True)
        for x, name in zip(each, names, strict=True)
    ]
    symbols[: pair.sources] = [_together(symbols[: pair.sources])]
    if starts:
        symbols = [_symbols(_spaced(codes(x), starts), x) for x in symbols]
    return Labelled(
        symbols, tuple(name for name, real in zip(names, are_real, strict=True) if real)
    )


def read_reals(pair: Arrangement) -> Reals:
    """Every series as real values."""
    each = [one_series(values, name) for name, values in pair.series]
    return _reals(pair, each, pair.starts([len(series) for series in each]))


def cut_note(cut: tuple[str, ...]) -> list[str]:
    """Says which series were cut, and how."""
    how = f"the real values of {', '.join(cut)} were cut into {_LEVELS} levels of equal size"
    return [how] if cut else []


def held_words(held: tuple[int, list[int], list[float]]) -> str:
    """Says how real values were read, from the core's near lags, far lags and seasons."""
    near, far, seasons = held
    lags = ", ".join(["lag 1" if near == 1 else f"lags 1 to {near}", *map(str, far)])
    words = f"real values, not cut into levels; held fixed: the target's {lags}, its trend"
    lengths = ", ".join(f"{length:.4g}" for length in seasons)
    return f"{words}, and seasons of {lengths} steps" if seasons else words


def _read_one(values: Any, name: str, kind: str, labels: Labels | None) -> Symbols | NDArray[Any]:
    if kind == "measurements":
        return one_series(values, name)
    if kind == "symbols":
        return encode(values, name, labels, gaps=True)
    if not hasattr(values, "__len__") and hasattr(values, "__next__"):
        values = list(values)
    if isinstance(values, str | bytes | bytearray):
        return encode(values, name, gaps=True)
    if _has_many_fractions(values):
        return one_series(values, name)
    try:
        symbols = encode(values, name, gaps=True)
    except InputError as refusal:
        try:
            return one_series(values, name)
        except InputError:
            raise refusal from None
    return one_series(values, name) if _are_counts(symbols, values, name) else symbols


def _has_many_fractions(values: Any) -> bool:
    """A quick look at the start, which spares most measurements a count of their values."""
    if getattr(getattr(values, "dtype", None), "kind", "") != "f" or np.ndim(values) != 1:
        return False
    first = np.asarray(values)[:256]
    return len(np.unique(first[np.floor(first) < first])) > 64


def _are_counts(symbols: Symbols, values: Any, name: str) -> bool:
    """Whether whole numbers are measurements, as a sensor's are."""
    labels = symbols.labels
    if len(labels) <= _LABEL_COUNTS[0] or not all(isinstance(label, Real) for label in labels):
        return False
    if len(labels) > min(_LABEL_COUNTS[1], (len(symbols) - symbols.missing) / _LEAST_REPEATS):
        return True
    first = one_series(values, name)[:_SAMPLE].astype(np.float64)
    first = first[~np.isnan(first)]
    first -= first.sum() / max(len(first), 1)
    return bool(first[1:] @ first[:-1] > _SMOOTH * (first @ first))


def _levels(values: NDArray[Any], name: str) -> NDArray[Any]:
    if np.isinf(values).any():
        raise InputError(f"{name} holds an infinity; mark it missing with NaN")
    return quantise(values, _LEVELS)


def _reals(pair: Arrangement, each: list[NDArray[Any]], starts: list[int]) -> Reals:
    each = [_spaced(values, starts) for values in each] if starts else each
    return Reals(each[: pair.sources], each[pair.sources], each[pair.sources + 1 :])


def _spaced(values: NDArray[Any], starts: list[int]) -> NDArray[Any]:
    return np.insert(values.astype(np.result_type(values, np.float32), copy=False), starts, np.nan)


def _symbols(places: NDArray[Any], like: Symbols) -> Symbols:
    return encode(places, like.name, tuple(range(len(like.labels))), gaps=True)


def _together(sources: list[Symbols]) -> Symbols:
    """One series, with a symbol for each combination that the sources show."""
    joint = sources[0]
    for other in sources[1:]:
        pairs = codes(joint) * len(other.labels) + codes(other)
        try:
            joint = encode(pairs, "source", gaps=True)
        except LimitError:
            raise LimitError(
                f"the sources show more than {MAX_ALPHABET:,} combinations; pass fewer at once"
            ) from None
    return joint

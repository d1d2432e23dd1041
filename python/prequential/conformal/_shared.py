"""Arguments that many calls take, and the lock of objects that threads share."""

from __future__ import annotations

import copy
import threading
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import Reals, numbers
from .._core.conformal import threshold
from .._core.ocm import codes
from .._symbols import Symbols
from .._versioned import State, Versioned
from ..errors import InputError


def rates(significance: ArrayLike) -> Reals:
    """One error rate, or a list of them, as an array of as many dimensions."""
    array = numbers(significance, "significance").astype(np.float64)
    if array.ndim > 1:
        raise InputError("significance must be one number, or a list of them")
    for rate in array.flat:
        threshold(rate)
    return array


def admitted(p_values: Reals, significance: ArrayLike) -> Any:
    """Whether each p-value is in the region. Several levels add a first axis."""
    levels = rates(significance)
    limits = np.array([threshold(rate) for rate in levels.flat])
    return p_values > limits.reshape(levels.shape + (1,) * p_values.ndim)


def delays(delay: ArrayLike, steps: int) -> Reals:
    """How late the labels come: one value, or one for each step."""
    array = numbers(delay, "delay").astype(np.float64)
    if array.shape not in ((), (steps,)) or not np.all((array >= 0) & (array == array.round())):
        raise InputError("delay must be a whole number of steps, 0 or more, or one for each step")
    return np.atleast_1d(array)


def places(symbols: Symbols) -> NDArray[np.intp]:
    """Each step's place among the labels, or -1 where it is missing."""
    found = codes(symbols)
    return (np.nan_to_num(found, nan=-1) if symbols.missing else found).astype(np.intp)


class Locked(Versioned):
    """An object that serves one thread at a time, and is pickled and copied whole."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __getstate__(self) -> State:
        with self._lock:
            state = super().__getstate__()
            del state["_lock"]
            return self._snapshot(state)

    def _snapshot(self, state: State) -> State:
        """`state`, with copies of the parts that change."""
        return copy.deepcopy(state)

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self._lock = threading.RLock()

    def copy(self) -> Self:
        """An independent object that has seen the same."""
        return copy.copy(self)

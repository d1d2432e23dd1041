"""The denoiser and the causal filter."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._arrays import numbers
from .._core.denoise import MAX_SYMBOLS, causal, two_sided
from .._scalars import thread_count, whole
from .._symbols import Labels, Symbols, decode, encode, stated_labels
from ..errors import InputError, LimitError
from ..predict import Predictor

Matrices = tuple[list[float], list[float] | None]


def denoise(
    noisy: Any,
    channel: ArrayLike,
    loss: ArrayLike | None = None,
    *,
    alphabet: Any = None,
    depth: int | None = None,
    threads: int | None = None,
) -> NDArray[Any]:
    """The best guess of each clean symbol, from the noisy symbols on both sides of it.

    Args:
        noisy: A sequence of labels.
        channel: `channel[clean, noisy]` is the chance that `clean` is seen as `noisy`. It must be
            square and invertible.
        loss: `loss[clean, guess]`; by default every error costs 1. If it is not square, its
            columns are any actions, and the result holds column numbers.
        alphabet: The labels in the order of the matrices; by default, ascending.
        depth: The most context to use on each side. The data choose how much of it counts.
        threads: By default, every core. The result does not depend on it.

    >>> clean = np.repeat(np.arange(80) % 2, 50)
    >>> noisy = clean ^ (np.arange(4000) % 50 == 20)
    >>> int((denoise(noisy, [[0.95, 0.05], [0.05, 0.95]]) != clean).sum())
    0
    """
    labels = stated_labels(alphabet)
    symbols, matrices = _problem(noisy, channel, loss, labels)
    depth = None if depth is None else whole(depth, "depth")
    actions = two_sided(symbols, matrices, depth, thread_count(threads))
    return _answer(actions, symbols.labels, matrices)


def causal_filter(
    noisy: Any,
    channel: ArrayLike,
    loss: ArrayLike | None = None,
    *,
    alphabet: Any = None,
    model: Predictor | None = None,
) -> NDArray[Any]:
    """Like `denoise`, but each guess uses only the noisy symbols up to its own step.

    `model` predicts the noisy symbols, and gives the alphabet; by default it is a `CTW`. A copy of
    it learns, so `model` itself is left as it was.
    """
    labels = stated_labels(alphabet)
    if isinstance(model, Predictor):
        if labels not in (None, model.alphabet):
            raise InputError("alphabet differs from the model's; leave it out")
        labels = model.alphabet
    symbols, matrices = _problem(noisy, channel, loss, labels)
    return _answer(causal(symbols, matrices, model), symbols.labels, matrices)


def _problem(
    noisy: Any, channel: ArrayLike, loss: ArrayLike | None, labels: Labels | None
) -> tuple[Symbols, Matrices]:
    matrix = _matrix(channel, "channel")
    size = len(matrix)
    if matrix.shape != (size, size):
        raise InputError(f"channel must be a square matrix, not of shape {matrix.shape}")
    costs = None if loss is None else _matrix(loss, "loss")
    if costs is not None and len(costs) != size:
        raise InputError(f"loss must have a row for each of the {size} symbols, not {len(costs)}")
    symbols = _symbols(noisy, size, labels)
    chances = _cells(matrix, channel, symbols.labels)
    return symbols, (chances, None if costs is None else _cells(costs, loss, symbols.labels))


def _cells(matrix: NDArray[Any], given: Any, labels: Labels) -> list[float]:
    """Row after row, in the order of `labels` where `given` is a frame that names them."""

    def order(axis: str) -> list[int] | None:
        names = getattr(given, axis, None) if hasattr(given, "columns") else None
        # A pandas frame with no names is numbered by a range.
        if names is None or hasattr(names, "step") or len(names) != len(labels):
            return None
        places = {name: place for place, name in enumerate(names)}
        return [places[label] for label in labels] if places.keys() == set(labels) else None

    columns = order("columns")
    rows = order("index") or columns
    if matrix.shape[0] == matrix.shape[1]:
        columns = columns or rows
    cells: list[float] = matrix[rows or slice(None)][:, columns or slice(None)].ravel().tolist()
    return cells


def _matrix(values: ArrayLike, name: str) -> NDArray[Any]:
    matrix = numbers(values, name)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} must be a matrix, not an array of shape {matrix.shape}")
    if max(matrix.shape) > MAX_SYMBOLS:
        raise LimitError(f"{name} may have {MAX_SYMBOLS} rows and columns, not {matrix.shape}")
    return matrix


def _symbols(noisy: Any, size: int, labels: Labels | None) -> Symbols:
    symbols = encode(noisy, "noisy", labels)
    found = symbols.labels
    if len(found) != size:
        if labels is not None or not set(found) <= set(range(size)):
            raise InputError(
                f"the channel has {size} symbols, but there are {len(found)}: "
                f"{reprlib.repr(found)}; list the channel's labels, in order, as `alphabet`"
            )
        symbols.relabel(tuple(range(size)))
    return symbols


def _answer(actions: NDArray[np.uint32], labels: Labels, matrices: Matrices) -> NDArray[Any]:
    channel, loss = matrices
    is_square = loss is None or len(loss) == len(channel)
    return decode(actions, labels) if is_square else actions.astype(np.int64)

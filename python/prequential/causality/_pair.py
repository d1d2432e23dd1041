"""What the results about a source and a target share."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from .._arrays import numbers
from .._pairs import pair_names
from .._text import printable
from ..errors import InputError


class PairResult:
    """The core's figures as attributes, with the names of the two series."""

    source: str
    target: str

    def __init__(self, source: Any, target: Any, names: Any, **figures: Any) -> None:
        self.source, self.target = pair_names(names, source, target)
        vars(self).update(figures)

    def _printable_names(self) -> tuple[str, str]:
        return printable(self.source), printable(self.target)


def one_series(values: Any, name: str) -> NDArray[Any]:
    """`values` as a numeric array of one dimension. A single column counts as one."""
    array = numbers(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must be one series, not an array of shape {array.shape}")
    return array

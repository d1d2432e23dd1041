"""Summaries and backward kernels, as users inspect them."""

from __future__ import annotations

import reprlib
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._arrays import Reals
from .._overview import Fact, Overview, Result
from ._codec import Decoder

# How many values become Python objects at once, so that Ctrl-C is heard in between.
_BLOCK = 1 << 14


class Beta(NamedTuple):
    """With chance `mass`, a beta distribution of this `shape`, stretched between two ends."""

    mass: float
    lower: float
    upper: float
    shape: tuple[float, ...]


class Kernel(NamedTuple):
    """The law of the last example given a summary: `atoms` maps examples to their probabilities,
    and `spread` is the law of the label otherwise.
    """

    atoms: dict[Any, float]
    spread: Beta | None = None


class Summary(Result):
    """All that a model keeps of some examples. Each of its `statistics` is also an attribute."""

    def __init__(self, source: Any, decoder: Decoder) -> None:
        self._source, self._decoder = source, decoder

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """The parts of the summary, by name."""
        return {name: getattr(self, name) for name in self._parts}

    @cached_property
    def _parts(self) -> dict[str, tuple[str, Any]]:
        return {name: (kind, value) for name, kind, value in self._source.summary()}

    def kernel(self) -> Kernel:
        """The backward kernel: what is likely to have come last, given only this summary."""
        listed, spread = self._source.kernel()
        atoms = self._by_example(*listed)
        if spread is None:
            return Kernel(atoms)
        lower, upper, shape = spread
        return Kernel(atoms, Beta(1.0 - sum(atoms.values()), lower, upper, tuple(shape)))

    def _decode(self, kind: str, value: Any, most: int = sys.maxsize) -> Any:
        """A statistic as users see it, with at `most` this many examples."""
        if kind == "word":
            return self._decoder.word(value)
        if kind == "counts":
            return self._by_example(*value)
        if kind == "listed":
            return self._by_example(*self._source.examples(most))
        if kind == "tables":
            return dict(self._table(variables, cells) for variables, cells in value)
        return value

    def _by_example(self, values: Reals, weights: NDArray[Any]) -> dict[Any, Any]:
        found: dict[Any, Any] = {}
        if len(weights):
            rows = values.reshape(len(weights), -1)
            stride = _BLOCK // rows.shape[1] + 1
            for first in range(0, len(rows), stride):
                examples = map(self._decoder.example, rows[first : first + stride].tolist())
                found.update(zip(examples, weights[first : first + stride].tolist(), strict=True))
        return found

    def _table(self, variables: Sequence[int], cells: Any) -> tuple[Any, dict[Any, int]]:
        names, values = self._decoder.model._variables(), self._decoder.values
        counts = {
            tuple(values[at][code] for at, code in zip(variables, cell, strict=True)): count
            for cell, count in cells
        }
        return tuple(names[at] for at in variables), counts

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "statistics" or name not in self._parts:
            raise AttributeError(f"the summary has no {name!r}; see its `statistics`")
        return vars(self).setdefault(name, self._decode(*self._parts[name]))

    def _overview(self) -> Overview:
        most = reprlib.aRepr.maxdict + 1
        shown = {name: self._decode(*part, most) for name, part in self._parts.items()}
        facts = [Fact(name, reprlib.repr(value)) for name, value in shown.items()]
        return Overview(f"Summary under {self._decoder.model!r}", facts)

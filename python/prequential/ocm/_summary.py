"""Summaries and backward kernels, as users inspect them."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ._codec import Decoder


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


class Summary:
    """All that a model keeps of some examples. Each of its `statistics` is also an attribute."""

    def __init__(self, source: Any, decoder: Decoder) -> None:
        self._source, self._decoder = source, decoder

    @cached_property
    def statistics(self) -> dict[str, Any]:
        """The parts of the summary, by name."""
        return {name: self._decode(kind, value) for name, kind, value in self._source.summary()}

    def kernel(self) -> Kernel:
        """The backward kernel: what is likely to have come last, given only this summary."""
        listed, spread = self._source.kernel()
        atoms = {self._decoder.example(row): chance for row, chance in listed}
        if spread is None:
            return Kernel(atoms)
        lower, upper, shape = spread
        return Kernel(atoms, Beta(1.0 - sum(atoms.values()), lower, upper, tuple(shape)))

    def _decode(self, kind: str, value: Any) -> Any:
        if kind == "word":
            return self._decoder.word(value)
        if kind == "counts":
            return {self._decoder.example(row): count for row, count in value}
        if kind == "tables":
            return dict(self._table(variables, cells) for variables, cells in value)
        return value

    def _table(self, variables: Sequence[int], cells: Any) -> tuple[Any, dict[Any, int]]:
        names, values = self._decoder.model._variables(), self._decoder.values
        counts = {
            tuple(values[at][code] for at, code in zip(variables, cell, strict=True)): count
            for cell, count in cells
        }
        return tuple(names[at] for at in variables), counts

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "statistics" or name not in self.statistics:
            raise AttributeError(f"the summary has no {name!r}; see its `statistics`")
        return self.statistics[name]

    def __repr__(self) -> str:
        parts = (f"\n  {name}: {reprlib.repr(value)}" for name, value in self.statistics.items())
        return f"Summary under {self._decoder.model!r}{''.join(parts)}"

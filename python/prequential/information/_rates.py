"""The five rates of directed information, and how any estimate of them is shown."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from .._overview import Grid, Notes, Overview, Result
from .._text import printable
from ..errors import InputError
from ._running import plot_running

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes


class Flow(NamedTuple):
    """The five rates, in bits per step."""

    forward: float
    reverse: float
    mutual: float
    lagged: float
    instantaneous: float


class Rates(Result):
    """What every estimate of directed information shows."""

    source: str
    target: str

    @property
    @abstractmethod
    def rates(self) -> Flow:
        """All five rates together."""

    @property
    @abstractmethod
    def n(self) -> int:
        """The steps scored: those that every series has, along with their whole context."""

    @property
    @abstractmethod
    def running(self) -> pl.DataFrame:
        """The five rates after `n` steps, as the data come in."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""

    @abstractmethod
    def _method(self) -> str: ...

    @property
    def forward(self) -> float:
        """From the source's past and present to the target."""
        return self.rates.forward

    @property
    def reverse(self) -> float:
        """From the target's past to the source. To ask who leads, compare it with `lagged`."""
        return self.rates.reverse

    @property
    def mutual(self) -> float:
        """All that the two share: `forward + reverse`."""
        return self.rates.mutual

    @property
    def lagged(self) -> float:
        """From the source's past to the target: the transfer entropy."""
        return self.rates.lagged

    @property
    def instantaneous(self) -> float:
        """What the two share within a step: `forward - lagged`."""
        return self.rates.instantaneous

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the running estimates in both directions, and within a step."""
        rates, meanings = self.rates._asdict(), self._meanings()
        lines = {
            part: f"{part}, {meanings[part]}: {rates[part]:.4f}"
            for part in ("lagged", "reverse", "instantaneous")
        }
        return plot_running(self.running, lines, f"Directed information ({self._method()})", ax)

    def _meanings(self) -> dict[str, str]:
        source, target = printable(self.source), printable(self.target)
        return {
            "lagged": f"{source}'s past -> {target}",
            "reverse": f"{target}'s past -> {source}",
            "instantaneous": "within a step",
            "forward": "lagged + instantaneous",
            "mutual": "forward + reverse",
        }

    def _columns(self) -> dict[str, Flow]:
        return {"bits/step": self.rates}

    def _overview(self) -> Overview:
        title = f"Directed information from {self.source} to {self.target}"
        title += f" ({self._method()}, {self.n:,} steps)"
        try:
            columns = self._columns()
        except InputError as error:
            return Overview(title, parts=[str(error)])
        rows = [
            (part, *(getattr(flow, part) for flow in columns.values()), meaning)
            for part, meaning in self._meanings().items()
        ]
        grid = Grid(["rate", *columns, "meaning"], rows, dict.fromkeys(columns, "z.4f"))
        return Overview(title, parts=[grid, Notes.of_clauses(self.notes)])

"""What a portfolio earned, and what it is measured against."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._overview import Fact, Notes, Overview, Result
from .._plotting import axes, literal
from .._versioned import State
from ._market import Data

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

_MOST_NAMED = 5
_MOST_DRAWN = 50


class _Growth(Result):
    def __init__(self, names: list[str], log2_wealth: Floats) -> None:
        self.names = names
        self.log2_wealth = log2_wealth

    @cached_property
    def wealth(self) -> Floats:
        """The wealth as each day ends, from a start of 1."""
        with np.errstate(over="ignore"):
            return np.exp2(self.log2_wealth)

    @property
    def final_wealth(self) -> float:
        """The wealth as the last day ends."""
        return float(self.wealth[-1])

    def _holdings(self, weights: Floats) -> str:
        held = [i for i in np.argsort(-weights, kind="stable") if weights[i] > 0]
        shown = ", ".join(f"{weights[i]:.1%} in {self.names[i]}" for i in held[:_MOST_NAMED])
        return shown + (f" and {len(held) - _MOST_NAMED:,} more" if held[_MOST_NAMED:] else "")


class BestConstant(_Growth):
    """The fixed weights that, restored each day at no cost, would have earned most.

    Attributes:
        names: The assets.
        weights: The share of wealth in each.
        log2_wealth: The log of `wealth`, which cannot overflow.
        log2_gap: A proven bound on how much higher any constant weights' final log wealth is.
    """

    def __init__(self, names: list[str], found: tuple[Floats, Floats, float]) -> None:
        self.weights, log2_wealth, self.log2_gap = found
        super().__init__(names, log2_wealth)

    def _overview(self) -> Overview:
        wealth, holdings = _amount(self.log2_wealth[-1]), self._holdings(self.weights)
        facts = [Fact("final wealth", wealth), Fact("weights", holdings)]
        return Overview("Best constant weights in hindsight", facts)


class Portfolio(_Growth):
    """A strategy's run through a market.

    Attributes:
        names: The assets.
        times: The end of each day, or `None` if the data was an array.
        weights: (days, assets): the shares of wealth as each day starts, from earlier days alone.
        next_weights: The shares for the day after the last.
        log2_wealth: The log of `wealth`, which cannot overflow.
        standard_error: The sampling error of `final_wealth`; 0 where it is exact.
        cost: The share of each trade that was paid.
        notes: What was assumed about the data, one sentence each.
    """

    def __init__(
        self, title: str, data: Data, cost: float, run: tuple[Floats, Floats, float]
    ) -> None:
        weights, log2_wealth, self._relative_error = run
        super().__init__(data.names, log2_wealth)
        weights = weights.reshape(-1, len(self.names))
        self.weights, self.next_weights = weights[:-1], weights[-1]
        self.times = None if data.times is None else data.times.tail(len(log2_wealth))
        self.cost, self.notes = cost, data.notes
        self._title, self._market = title, data.market

    @property
    def standard_error(self) -> float:
        return self._relative_error and self._relative_error * self.final_wealth

    @cached_property
    def best(self) -> BestConstant:
        """The best constant-rebalanced portfolio in hindsight, computed on first use."""
        return BestConstant(self.names, self._market.best_constant())

    @cached_property
    def _log2_holdings(self) -> Floats:
        return self._market.log2_holdings().reshape(self.weights.shape)

    def __getstate__(self) -> State:
        settled = {"best": self.best, "_log2_holdings": self._log2_holdings, "_market": None}
        return super().__getstate__() | settled

    @property
    def frame(self) -> pl.DataFrame:
        """A row for each day: "time", "wealth", and a struct of each asset's "weights"."""
        times = np.arange(len(self.wealth)) if self.times is None else self.times
        weights = pl.DataFrame(self.weights, self.names, orient="row").to_struct()
        return pl.DataFrame({"time": times, "wealth": self.wealth, "weights": weights})

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the wealth, beside the best constant weights' and each asset's alone."""
        ax = axes(ax)
        dated = self.times is not None and self.times.dtype.is_temporal()
        days = np.arange(1, len(self.wealth) + 1)
        x = self.times.to_numpy() if self.times is not None and dated else days
        logs = self._log2_holdings
        # A log axis cannot span more than floats do.
        fits = max(np.abs(self.best.log2_wealth).max(), np.abs(self.log2_wealth).max()) < 500

        def draw(log2: Floats, label: str | None, color: str, width: float, order: int) -> None:
            y = np.exp2(np.where(np.abs(log2) < 600, log2, np.nan)) if fits else log2
            ax.plot(x, y, label=label, color=color, linewidth=width, zorder=order)

        draw(self.log2_wealth, self._title.split(",")[0], "C0", 1.6, 4)
        draw(self.best.log2_wealth, "Best constant weights in hindsight", "C1", 1.0, 3)
        order = np.argsort(-logs[-1], kind="stable")[:_MOST_DRAWN]
        named = len(order) if len(order) <= _MOST_NAMED else 1
        for rank, asset in enumerate(order[:named]):
            draw(logs[:, asset], f"{literal(self.names[asset])} alone", f"C{rank + 2}", 0.7, 2)
        for rank, asset in enumerate(order[named:]):
            draw(logs[:, asset], None if rank else "Other assets alone", "0.82", 0.5, 1)
        if fits:
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter("{x:g}")
            # Within a decade or so, powers of ten alone would leave the axis bare.
            low, high = ax.get_ylim()
            ax.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
        ax.set_ylabel("Wealth, from a start of 1" if fits else "log2 of wealth")
        ax.set_xlabel("" if dated else "Day")
        ax.set_title(literal(self._title, 80))
        ax.legend(loc="best" if logs.size < 100_000 else "upper left")
        return ax

    def _overview(self) -> Overview:
        error = f" (standard error {self._relative_error:.2%})" if self._relative_error else ""
        cost = f" after costs of {100 * self.cost:.3g}% a trade" if self.cost else ""
        best, finals = self.best, self._log2_holdings[-1]
        hindsight = f"in hindsight, with {self._holdings(best.weights)}"
        facts = [
            Fact("final wealth", _amount(self.log2_wealth[-1]), remark=(cost + error).lstrip()),
            Fact("best constant weights", _amount(best.log2_wealth[-1]), remark=hindsight),
            Fact(
                "best asset alone", _amount(finals.max()), "", f"in {self.names[finals.argmax()]}"
            ),
            Fact("next weights", self._holdings(self.next_weights)),
        ]
        title = f"{self._title}: {len(self.names):,} assets, {len(self.weights):,} days"
        return Overview(title, facts, [Notes(self.notes, "Assumed")])


def _amount(log2: float) -> str:
    return f"2^{log2:,.0f}" if 1000 < abs(log2) < math.inf else f"{2.0**log2:,.6g}"

"""Conformal test martingales."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._arrays import Reals, real, reals
from .._core.conformal import Jumper, Shifts, martingale_alarm, martingale_p_value, martingale_rise
from .._overview import Fact, Overview, Result
from .._plotting import axes
from ._shared import Locked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

JUMP, BETS = 0.01, (-1.0, 0.0, 1.0)


class _Bettor(Locked):
    _jumper: Jumper | Shifts

    @property
    def log10(self) -> float:
        """The logarithm of the capital. It is always finite."""
        with self._lock:
            return self._jumper.log10()

    def update(self, p_values: ArrayLike) -> Any:
        """Bets on one p-value or many, and returns `log10` after each. NaN is not bet on."""
        with self._lock:
            if isinstance(p_values, float | Real) or getattr(p_values, "ndim", 1) == 0:
                return self._jumper.update(real(p_values, "p_values"))
            return self._jumper.path(reals(p_values, "p_values"))


class ShiftJumper(_Bettor):
    """Bets that p-values shift in level or in spread, starting from a capital of 1.

    If they are smoothed and their model holds, the capital ever reaches c with chance at most
    1 / c. Most of it rests, so a calm of t steps costs only a factor of about the root of t. If
    `conservative`, it bets only on small p-values, which is valid for deterministic ones too.
    """

    def __init__(self, *, conservative: bool = False) -> None:
        super().__init__()
        self._jumper = Shifts.start(bool(conservative))

    def __repr__(self) -> str:
        return f"Shift Jumper with a capital of 10^{self.log10:.2f}"


class SimpleJumper(_Bettor):
    """Bets that p-values run high or low, with the same guarantee as `ShiftJumper`.

    A bet b multiplies its share by 1 + b(p - 1/2), and before each step the share `jump` of the
    capital is spread evenly over the `bets`. The capital dwindles fast while the model holds.
    """

    def __init__(self, jump: float = JUMP, bets: Sequence[float] = BETS) -> None:
        super().__init__()
        self._jumper = Jumper.start(real(jump, "jump"), reals(bets, "bets").tolist())

    def __repr__(self) -> str:
        return f"Simple Jumper with a capital of 10^{self.log10:.2f}"


class Martingale(Result):
    """The evidence against a model over time: `log10` is the log capital after each step."""

    def __init__(self, log10: Reals) -> None:
        self.log10 = log10

    @property
    def p_value(self) -> float:
        """One over the highest capital: a p-value for the model, however the run was stopped."""
        return martingale_p_value(reals(self.log10, "log10"))

    @property
    def log10_rise(self) -> Reals:
        """The growth since the lowest point so far: the CUSUM statistic."""
        return martingale_rise(reals(self.log10, "log10"))

    def alarm(self, threshold: float = 100, *, cusum: bool = False) -> int | None:
        """The first step, from 0, at which the capital reached `threshold`, or `None`.

        The chance of a false alarm, ever, is at most 1 / `threshold`. With `cusum` the growth since
        the lowest point is used instead, which is sooner after a long calm; false alarms then come
        at least `threshold` steps apart on average.
        """
        return martingale_alarm(
            reals(self.log10, "log10"), real(threshold, "threshold"), bool(cusum)
        )

    def plot(self, threshold: float = 100, ax: Axes | None = None) -> Axes:
        """Draws the log capital, with the `threshold` and the first alarm."""
        alarm, ax = self.alarm(threshold), axes(ax)
        ax.plot(self.log10, label="capital")
        line = f"threshold of {threshold:,.10g}"
        ax.axhline(math.log10(threshold), linestyle="--", color="0.3", linewidth=1, label=line)
        if alarm is not None:
            ax.plot(alarm, self.log10[alarm], "o", color="C3", label=f"alarm at step {alarm:,}")
        ax.set(xlabel="step", ylabel="log10 capital", title="Evidence against the model")
        ax.margins(x=0)
        ax.legend(loc="best" if len(self.log10) < 100_000 else "upper left")
        return ax

    def _overview(self) -> Overview:
        final, alarm = self.log10[-1] if len(self.log10) else 0.0, self.alarm()
        verdict = "never reached 100" if alarm is None else f"reached 100 at step {alarm:,}"
        facts = [
            Fact("final capital", f"10^{final:.1f}"),
            Fact("peak", f"10^{self.log10.max(initial=0.0):.1f}"),
            Fact("p-value", self.p_value, ".2g"),
        ]
        return Overview(f"Test martingale over {len(self.log10):,} steps: it {verdict}", facts)


def martingale(
    p_values: ArrayLike, jump: float | None = None, bets: Sequence[float] | None = None
) -> Martingale:
    """The path of a `ShiftJumper` over smoothed p-values or, given `jump` or `bets`, of a
    `SimpleJumper`.
    """
    bettor: _Bettor = ShiftJumper()
    if jump is not None or bets is not None:
        bettor = SimpleJumper(JUMP if jump is None else jump, BETS if bets is None else bets)
    return Martingale(bettor.update(reals(p_values, "p_values")))

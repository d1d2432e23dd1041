"""The entropy rate of a sequence."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from .._arrays import whole
from .._core import information as _core
from .._symbols import Alphabet, Symbols, encode, stated_labels
from ..errors import InputError
from ..predict import CTW, Predictor, checked_beta, checked_predictor
from ._running import plot_running, running_table

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_DEPTH = 10


class EntropyRate:
    """An estimate of the entropy rate: `bits` per step, over `n` scored steps."""

    bits: float
    n: int

    def __init__(
        self,
        symbols: Symbols,
        make: Callable[[], Predictor],
        every_step: bool,
        counted: tuple[float, int] | None,
    ) -> None:
        symbols.detach()
        self.alphabet = symbols.labels
        self._symbols, self._make, self._every_step = symbols, make, every_step
        self.bits, self.n = counted or (self.running.item(-1, "bits"), self.running.item(-1, "n"))

    @cached_property
    def running(self) -> pl.DataFrame:
        """The estimate `bits` after `n` steps: at most 1,024 rows, unless `running=True`."""
        cells = _core.running_entropy_rate(self._symbols, self._make(), self._every_step)
        return running_table(cells, ["bits"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the running estimate, which should level off."""
        legend = {"bits": f"{self.bits:.4f} bits at the end"}
        return plot_running(self.running, legend, "Entropy rate", ax)

    def __repr__(self) -> str:
        estimate = f"{self.bits:.4f} bits per step over {self.n:,} steps"
        return f"Entropy rate: {estimate}, by {self._make()!r}"


def entropy_rate(
    symbols: Any,
    depth: int | None = None,
    beta: float | None = None,
    *,
    alphabet: Alphabet | None = None,
    predictor: Predictor | None = None,
    running: bool = False,
) -> EntropyRate:
    """Estimates the entropy rate as a universal predictor's code length per symbol.

    The predictor is `CTW` with this `depth` and `beta`, or a fresh copy of `predictor`. The default
    depth is 10, or less if the sequence is short or broken. Missing steps are left out, and no
    context spans them. `running=True` keeps the estimate after every step.

    >>> entropy_rate("abc" * 10_000).bits < 0.01
    True
    """
    encoded = encode(symbols, "symbols", stated_labels(alphabet), gaps=True)
    if encoded.missing == len(encoded):
        raise InputError("too few symbols: the sequence is empty, or every step is missing")
    if predictor is not None:
        model = checked_predictor(predictor, depth=depth, beta=beta).fresh(encoded.labels)
        return EntropyRate(encoded, model.fresh, running, None)
    depth = min(_DEPTH, encoded.mean_stretch() // 2) if depth is None else whole(depth, "depth")
    # Counting is much faster than predicting, so running values wait until they are asked for.
    counted = None if running else _core.entropy_rate(encoded, depth, checked_beta(beta))
    return EntropyRate(encoded, partial(CTW, encoded.labels, depth, beta), running, counted)

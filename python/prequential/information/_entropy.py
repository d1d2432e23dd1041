"""The entropy rate of a sequence."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from .._core import information as _core
from .._core.predict import least_entropy_rate
from .._overview import Fact, Overview, Result
from .._scalars import whole
from .._sequences import encode_sequences, require_symbols
from .._symbols import Alphabet, Symbols, stated_labels
from ..errors import InputError
from ..predict import CTW, PPM, Predictor, checked_beta, checked_predictor
from ._running import plot_running, running_table

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_DEPTH = 10


class EntropyRate(Result):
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
        if counted is None:
            self.running = self._run()
        self.bits, self.n = counted or (self.running.item(-1, "bits"), self.running.item(-1, "n"))

    @cached_property
    def running(self) -> pl.DataFrame:
        """The estimate `bits` after `n` steps: at most 1,024 rows, unless `running=True`."""
        table = self._run()
        if not math.isclose(table.item(-1, "bits"), self.bits, rel_tol=1e-8, abs_tol=1e-12):
            raise InputError("the array has changed since the estimate; pass running=True")
        return table

    def _run(self) -> pl.DataFrame:
        cells = _core.running_entropy_rate(self._symbols, self._make(), self._every_step)
        return running_table(cells, ["bits"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the running estimate, which should level off."""
        legend = {"bits": f"{self.bits:.4f} bits at the end"}
        return plot_running(self.running, legend, "Entropy rate", ax)

    def _overview(self) -> Overview:
        facts = [Fact("bits/step", self.bits, ".4f"), Fact("predictor", repr(self._make()))]
        return Overview(f"Entropy rate over {self.n:,} steps", facts)


def entropy_rate(
    symbols: Any,
    depth: int | None = None,
    beta: float | None = None,
    *,
    alphabet: Alphabet | None = None,
    predictor: Predictor | None = None,
    running: bool = False,
    many: bool | None = None,
) -> EntropyRate:
    """Estimates the entropy rate as a universal predictor's code length per symbol.

    By default that is the better of `CTW` and, on more than four symbols, `PPM`, at depth 10 or
    half a short sequence's length. A `depth` or `beta` asks for `CTW`, and `predictor` for a fresh
    copy of any other. `running=True` keeps the estimate after every step.

    `symbols` may be a list of sequences; `many` says so where its items could also be labels.
    No context spans two sequences or a missing step.

    >>> entropy_rate("abc" * 10_000).bits < 0.01
    True
    """
    encoded = require_symbols(encode_sequences(symbols, stated_labels(alphabet), many, gaps=True))
    if predictor is not None:
        model = checked_predictor(predictor, depth=depth, beta=beta).fresh(encoded.labels)
        return EntropyRate(encoded, model.fresh, running, None)
    is_default = depth is None and beta is None
    steps = len(encoded) - encoded.missing
    depth = min(_DEPTH, steps // 2) if depth is None else whole(depth, "depth")
    if is_default:
        bits, steps, by_ppm = least_entropy_rate(encoded, depth)
        make = partial(PPM if by_ppm else CTW, encoded.labels, depth)
        return EntropyRate(encoded, make, running, None if running else (bits, steps))
    # Counting is much faster than predicting, so running values wait until they are asked for.
    counted = None if running else _core.entropy_rate(encoded, depth, checked_beta(beta))
    return EntropyRate(encoded, partial(CTW, encoded.labels, depth, beta), running, counted)

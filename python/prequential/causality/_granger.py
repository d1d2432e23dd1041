"""Granger's linear measure and tests."""

from __future__ import annotations

from typing import Any

from .._arrays import one_series, whole
from .._core import causality as _core
from .._pairs import check_aligned
from ._pair import PairResult


class Granger(PairResult):
    """What `granger` found.

    Attributes:
        bits: Half the log2 of the ratio of squared errors without and with the source's past.
        null_mean: What `bits` averages with no lead.
        f, p_value: The classical F test, which assumes noise of constant size.
        robust_f, robust_p_value: The F test with robust errors. Use this one for returns.
        df: The degrees of freedom of both tests.
        lag: The lag that is most correlated with what the target's own past leaves.
        n: The steps used.
    """

    bits: float
    null_mean: float
    f: float
    p_value: float
    robust_f: float
    robust_p_value: float
    df: tuple[int, int]
    lag: int
    n: int
    lags: int
    errors: str

    @property
    def null(self) -> str:
        """The hypothesis tested, in words."""
        source, target = self._printable_names()
        return f"Given its own past, {target} has no linear dependence on {source}'s past."

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        if self.df[0] == 0:
            return [
                "there is nothing to test: a series is constant, or the target's past already "
                "fixes the source's past or the target, as with a duplicate"
            ]
        return ["the lead is perfect: no error is left"] if self.f == float("inf") else []

    def __repr__(self) -> str:
        source, target = self._printable_names()
        lines = [
            f"Granger's measure from {source} to {target} (lags={self.lags}, {self.n:,} steps)",
            f"null       {self.null}",
            f"bits/step  {self.bits:.4f} (null mean {self.null_mean:.4f})",
            f"classical  F{self.df} = {self.f:.4g}, p = {self.p_value:.3g}",
            f"robust     F{self.df} = {self.robust_f:.4g}, p = {self.robust_p_value:.3g}"
            f" ({self.errors})",
        ]
        return "\n".join(lines + [f"Note: {note}." for note in self.notes])


def granger(
    source: Any,
    target: Any,
    lags: int = 1,
    *,
    errors: str = "HC3",
    names: tuple[str, str] | None = None,
) -> Granger:
    """Measures and tests what `source`'s past adds to a linear autoregression of `target`.

    The values are used as they are, so pass returns and not prices. A step is left out if it or
    one of its lags is NaN, null or masked.

    Args:
        lags: Both regressions use lags 1 to `lags`, and a constant.
        errors: The robust errors: "HC0" to "HC3", as in statsmodels.
        names: What to call the two series. By default, their columns' names.
    """
    check_aligned(source, target)
    lags, errors = whole(lags, "lags", 1), str(errors)
    found = _core.granger(one_series(source, "source"), one_series(target, "target"), lags, errors)
    return Granger(source, target, names, lags=lags, errors=errors, **found)

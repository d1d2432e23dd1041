"""Granger's linear measure and tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core import causality as _core
from .._overview import Fact, Notes, Overview
from .._pair_values import read_reals
from .._pairs import Arrangement
from .._scalars import whole
from ._pair import PairResult


class Granger(PairResult):
    """What `granger` found.

    Attributes:
        bits: Half the log2 of the ratio of squared errors without and with the source's past.
        null_mean: What `bits` averages with no lead.
        f, p_value: The classical F test, which assumes noise of constant size. See `uneven`.
        robust_f, robust_p_value: The F test with robust errors. Use this one for returns.
        df: The degrees of freedom of both tests.
        lag: The lag that is most correlated with what the target's own past leaves.
        n: The steps used.
        augmented: Whether a source wanders, as a price does, so that one more lag is a control.
        seasons: The length in steps of each season that was taken out of every series.
        trend: Whether a line in time is a control, because the series share a trend.
        own_lags: Older lags of the target that are controls, because the source repeats them.
        further_lags: How many more of the target's lags are controls, with its moving averages,
            because its memory outlasts `lags`.
        uneven: Whether the noise varies with the source, so that `f` and `p_value` are robust too.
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
    augmented: bool = False
    seasons: Sequence[float] = ()
    trend: bool = False
    own_lags: Sequence[int] = ()
    further_lags: int = 0
    uneven: bool = False

    @property
    def null(self) -> str:
        """The hypothesis tested, in words."""
        source, target = self._printable_names()
        return f"{self._known()}, {target} has no linear dependence on {source}'s past."

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        if self.df[0] == 0:
            return [
                "there is nothing to test: a series is constant, or the target's past already "
                "fixes the source's past or the target, as with a duplicate"
            ]
        notes = ["the lead is perfect: no error is left"] if self.f == float("inf") else []
        if self.augmented:
            notes.append(f"the source wanders, so lag {self.lags + 1} of each series is a control")
        if self.seasons:
            lengths = ", ".join(f"{length:.4g}" for length in self.seasons)
            notes.append(f"seasons of {lengths} steps were taken out of each series")
        if self.trend:
            notes.append("the series share a trend, which is a control")
        if self.own_lags:
            lags = ", ".join(map(str, self.own_lags))
            notes.append(f"the source repeats the target's lags {lags}, which are controls")
        if self.further_lags:
            last = self.lags + self.further_lags
            notes.append(
                f"the target has a longer memory, so its lags up to {last} and its moving averages "
                "are controls"
            )
        if self.uneven:
            notes.append("the noise varies with the source, so the robust test stands for both")
        return notes

    def _overview(self) -> Overview:
        robust = f"(F{self.df} = {self.robust_f:.4g}, {self.errors})"
        facts = [
            Fact("null", self.null),
            Fact("bits/step", self.bits, ".4f", f"(null mean {self.null_mean:.4f})"),
            Fact("classical p", self.p_value, ".3g", f"(F{self.df} = {self.f:.4g})"),
            Fact("robust p", self.robust_p_value, ".3g", robust),
        ]
        title = f"Granger's measure from {self.source} to {self.target}"
        settings = f"(lags={self.lags}, {self.n:,} steps)"
        return Overview(f"{title} {settings}", facts, [Notes.of_clauses(self.notes)])


def granger(
    source: Any,
    target: Any,
    lags: int = 1,
    *,
    given: Any = None,
    segments: Any = None,
    errors: str = "HC3",
    guarded: bool = True,
    names: tuple[str, str] | None = None,
) -> Granger:
    """Measures and tests what `source`'s past adds to a linear autoregression of `target`.

    A step is left out if it or one of its lags is NaN, null or masked.

    Args:
        source, target, given, segments: As in `lead_test`.
        lags: Both regressions use lags 1 to `lags`, and a constant.
        errors: The robust errors: "HC0" to "HC3", as in statsmodels.
        guarded: Allow for a wandering level, a shared season or trend, shared volatility and the
            target's older memory, where the data show one. `False` gives the textbook's test, which
            takes each for a lead.
        names: What to call the two series. By default, their columns' names.
    """
    lags, errors = whole(lags, "lags", 1), str(errors)
    pair = Arrangement(source, target, given, segments)
    found = _core.granger(read_reals(pair), lags, errors, bool(guarded))
    return Granger(source, target, names, lags=lags, errors=errors, given=pair.given, **found)

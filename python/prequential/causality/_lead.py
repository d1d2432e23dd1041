"""The test of whether one series leads another."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core import causality as _core
from .._overview import Fact, Notes, Overview
from .._pair_values import Kind, Reals, cut_note, held_words, read
from .._pairs import Arrangement
from .._plotting import axes, literal
from .._scalars import thread_count, whole
from ..errors import DataWarning
from ._pair import PairResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWS = 9_999


class LeadTest(PairResult):
    """What `lead_test` found.

    Attributes:
        p_value: For the hypothesis in `null`.
        bits: The information carried per step, less `null_mean`: about zero with no lead.
        null_mean: What counting finds on average with no lead: the small-sample bias.
        lag: The lag with the strongest evidence; 1 means one step.
        n: The steps used.
        method: Where the p-value came from. For symbols, "chi-square", "Markov surrogates",
            "stratified surrogates" or "bound"; for real values, "regression" or "sign surrogates".
        draws: The number of surrogates drawn.
        scores: The evidence at each lag, roughly -ln p. `statistic` is the largest.
        surrogates: With `surrogates=`, each one's statistic; otherwise empty.
        sparse: Whether there are few steps for so many histories, which makes `bits` rough.
        kind: Whether the series were read as "symbols" or as "measurements".
    """

    p_value: float
    bits: float
    null_mean: float
    lag: int
    n: int
    method: str
    draws: int
    scores: NDArray[np.float64]
    surrogates: NDArray[np.float64]
    sparse: bool
    depth: int
    kind: str = "symbols"
    _reading: tuple[str, ...] = ()
    _is_echo: bool = False

    @property
    def raw_bits(self) -> float:
        """The information per step as counted, bias included."""
        return self.bits + self.null_mean

    @property
    def statistic(self) -> float:
        """The evidence at the strongest lag, which is what the surrogates are compared with."""
        return float(self.scores.max())

    @property
    def null(self) -> str:
        """The hypothesis tested, in words."""
        source, target = self._printable_names()
        steps = "step" if self.depth == 1 else f"{self.depth} steps"
        claim = "is independent of" if self.kind == "symbols" else "has a mean that is free of"
        return f"{self._known()}, {target} {claim} {source}'s last {steps}."

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
        return [*self._cautions(), *self._reading]

    def _cautions(self) -> list[str]:
        if self._is_echo:
            return [
                "the target drives the source, whose past therefore helps as a second, noisy "
                "reading of the target's own; that help was not counted as a lead"
            ]
        if self.statistic == -np.inf:
            return [
                "there is nothing to test: a series is constant, or the past that is given already "
                "fixes the source's past or the target, as with a duplicate"
            ]
        sparse = (
            f"the data are sparse: {self.n:,} steps at depth {self.depth}. The p-value allows for "
            "that, but bits is rough and a weak lead can be missed; a lower depth would help"
        )
        return [sparse] if self.sparse else []

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draws the evidence at each lag, against what a p-value of 0.05 takes."""
        from matplotlib.ticker import MaxNLocator

        ax = axes(ax, (6, 3.8))
        ax.bar(np.arange(1, self.depth + 1), np.maximum(self.scores, 0), width=0.6)
        if len(self.surrogates):
            needed = np.quantile(np.maximum(self.surrogates, 0), 0.95)
            label = f"95% of {self.draws:,} surrogates"
        else:
            needed, label = -np.log(0.05), "about p = 0.05"
        ax.axhline(needed, color="0.3", linestyle="--", linewidth=1, label=label)
        title = f"Does {literal(self.source, 20)} lead {literal(self.target, 20)}?"
        ax.set(xlabel="lag", ylabel="evidence, about -ln p", xlim=(0.4, self.depth + 0.6))
        ax.set_title(f"{title}  p = {self.p_value:.2g}")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False)
        return ax

    def _overview(self) -> Overview:
        method = f"{self.draws:,} {self.method}" if "surrogates" in self.method else self.method
        parts = f"= {self.raw_bits:z.4f} counted - {self.null_mean:.4f} null mean"
        facts = [
            Fact("null", self.null),
            Fact("p-value", self.p_value, ".3g", f"({method})"),
            Fact("bits/step", self.bits, "z.4f", parts),
            Fact("lag", self.lag),
        ]
        title = f"Does {self.source} lead {self.target}? (depth {self.depth}, {self.n:,} steps)"
        return Overview(title, facts, [Notes.of_clauses(self.notes)])


def lead_test(
    source: Any,
    target: Any,
    depth: int = 1,
    seed: int = 0,
    *,
    surrogates: int | None = None,
    given: Any = None,
    segments: Any = None,
    kind: Kind = "auto",
    names: tuple[str, str] | None = None,
    threads: int | None = None,
) -> LeadTest:
    """Tests whether the past of `source` helps to predict `target`, beyond the target's own past.

    The series hold labels or real values, over the same steps. A step that is NaN, None, null or
    masked is left out, and no history spans it.

    Args:
        source: A series, or several in a list, dict or table, which are tested together.
        target: A series; or trials, as an array of shape (trials, steps) or a list of series. Each
            other series then has the same trials.
        depth: The source's lags 1 to `depth` are tested, singly and together.
        surrogates: Draw exactly this many, for p = (1 + hits) / (1 + surrogates). By default they
            are drawn only for sparse tables, until the p-value is clear or 9,999 are drawn.
        given: A series, or a list or dict of them, whose past is also taken as known.
        segments: A label for each step, such as its day or trial. Histories restart where it
            changes.
        kind: "symbols" or "measurements", where the values do not show which they are.
        names: What to call the two series. By default, their columns' names.
        threads: For a fixed number of `surrogates`. By default, every core.
    """
    depth, seed = whole(depth, "depth", 1), whole(seed, "seed")
    fixed = surrogates is not None
    draws = whole(surrogates, "surrogates", 1) if fixed else _MOST_DRAWS
    threads, pair = thread_count(threads), Arrangement(source, target, given, segments)
    series = read(pair, kind)
    if isinstance(series, Reals):
        found = _core.measured_lead_test(series, depth, (draws, seed) if fixed else None)
        reading = (held_words(found.pop("held")),)
        found.update(kind="measurements", _reading=reading, _is_echo=found.pop("echo"))
    else:
        found = _core.lead_test(series.series, depth, seed, (draws, fixed), threads)
        found["_reading"] = tuple(cut_note(series.cut))
    test = LeadTest(source, target, names, depth=depth, given=pair.given, **found)
    if test.sparse:
        warnings.warn(test.notes[0], DataWarning, stacklevel=2)
    return test

"""The test of whether one series of symbols leads another."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import thread_count, whole
from .._core import causality as _core
from .._pairs import check_aligned
from .._plotting import axes, literal
from .._symbols import encode
from ..errors import DataWarning, InputError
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
        method: Where the p-value came from: "chi-square", "Markov surrogates",
            "stratified surrogates" or "bound".
        draws: The number of surrogates drawn.
        scores: The evidence at each lag, roughly -ln p. `statistic` is the largest.
        surrogates: With `surrogates=`, each one's statistic; otherwise empty.
        sparse: Whether there are few steps for so many histories, which makes `bits` rough.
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
    given: tuple[str, ...]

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
        others = f" and that of {len(self.given)} other series" if self.given else ""
        steps = "step" if self.depth == 1 else f"{self.depth} steps"
        return f"Given its own past{others}, {target} is independent of {source}'s last {steps}."

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know about the data."""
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

    def __repr__(self) -> str:
        source, target = self._printable_names()
        method = f"{self.draws:,} {self.method}" if "surrogates" in self.method else self.method
        lines = [
            f"Does {source} lead {target}? (depth {self.depth}, {self.n:,} steps)",
            f"null       {self.null}",
            f"p-value    {self.p_value:.3g} ({method})",
            f"bits/step  {self.bits:z.4f} = {self.raw_bits:z.4f} counted"
            f" - {self.null_mean:.4f} null mean",
            f"lag        {self.lag}",
        ]
        return "\n".join(lines + [f"Note: {note}." for note in self.notes])


def lead_test(
    source: Any,
    target: Any,
    depth: int = 1,
    seed: int = 0,
    *,
    surrogates: int | None = None,
    given: Any = None,
    segments: Any = None,
    names: tuple[str, str] | None = None,
    threads: int | None = None,
) -> LeadTest:
    """Tests whether the past of `source` helps to predict `target`, beyond the target's own past.

    Both are sequences of labels over the same steps; cut real values with `quantise` first. A step
    that is NaN, None, null or masked is left out, and no history spans it.

    Args:
        depth: The source's lags 1 to `depth` are tested, singly and together.
        surrogates: Draw exactly this many, for p = (1 + hits) / (1 + surrogates). By default they
            are drawn only for sparse tables, until the p-value is clear or 9,999 are drawn.
        given: A series, or a list or dict of them, whose past is also taken as known.
        segments: A label for each step, such as its day or trial. Histories restart where it
            changes.
        names: What to call the two series. By default, their columns' names.
        threads: For a fixed number of `surrogates`. By default, every core.
    """
    depth, seed = whole(depth, "depth", 1), whole(seed, "seed")
    fixed = surrogates is not None
    draws = whole(surrogates, "surrogates", 1) if fixed else _MOST_DRAWS
    others = _named(given)
    named = [("source", source), ("target", target), *others.items()]
    series = [encode(values, name, gaps=True) for name, values in named]
    steps = len(series[1])
    for symbols, (_, values) in zip(series, named, strict=True):
        _check_steps(symbols.name, len(symbols), steps)
        check_aligned(values, target)
    starts = [] if segments is None else _starts(segments, steps)
    found = _core.lead_test(series, starts, depth, seed, (draws, fixed), thread_count(threads))
    test = LeadTest(source, target, names, depth=depth, given=tuple(others), **found)
    if test.sparse:
        warnings.warn(test.notes[0], DataWarning, stacklevel=2)
    return test


def _check_steps(name: str, found: int, steps: int) -> None:
    if found != steps:
        raise InputError(
            f"{name} has {found:,} steps and the target {steps:,}; align them to the same steps"
        )


def _named(given: Any) -> dict[str, Any]:
    """The given series by name: none, one, several in a list or dict, or a table's columns."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        return {str(name): values for name, values in given.items()}
    if hasattr(given, "columns"):
        return {str(name): given[name] for name in given.columns}
    if getattr(given, "ndim", 1) == 2:
        given = list(given.T)
    is_several = isinstance(given, list | tuple) and all(
        hasattr(item, "__len__") and not isinstance(item, str) for item in given
    )
    return {f"given[{i}]": s for i, s in enumerate(given)} if is_several else {"given": given}


def _starts(segments: Any, steps: int) -> list[int]:
    labels = np.asarray(segments)
    if labels.ndim != 1:
        raise InputError(f"segments must be one label for each step, not shape {labels.shape}")
    _check_steps("segments", len(labels), steps)
    starts: list[int] = (np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist()
    return starts

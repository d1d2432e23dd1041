"""Pictures of one pair of a scan."""

from __future__ import annotations

import math
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from .._plotting import EVIDENCE, FOLLOWS, INK, MUTED, REVERSES, arrow, axes, evidence, literal
from ._findings import Findings
from ._frames import DELAYS
from ._words import delay_text, lag_text, time_unit

CHANCE = -math.log10(0.05)


def lag_profile(
    result: Findings, source: str, target: str, lags: int | None, ax: Axes | None
) -> Axes:
    lags = max(result.options.lags, 10) if lags is None else lags
    ax = axes(ax, (8, 3.8))
    has_signs = False
    for pair, colour, shift in _directions(source, target):
        profile = result.profile(*pair, lags)
        effects = profile["effect"].to_numpy()
        has_signs |= bool(np.isfinite(effects).any())
        heights = np.nan_to_num(evidence(profile["p"].to_numpy())) * np.where(effects < 0, -1, 1)
        places = profile["lag"].to_numpy() + 0.2 * shift
        ax.bar(places, heights, 0.4, color=colour, label=arrow(*pair), zorder=2)
    low = -CHANCE if has_signs else 0
    ax.axhspan(low, CHANCE, color=MUTED, alpha=0.3, lw=0, label="p > 0.05, one test alone")
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.use_sticky_edges = not has_signs
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    unit = "steps" if result.every is None else f"steps on a grid of {lag_text(result, 1)}"
    ax.set(
        xlabel=f"lag, in {unit}",
        ylabel=f"signed {EVIDENCE}" if has_signs else EVIDENCE,
        title="Evidence by lag" + (": up follows, down reverses" if has_signs else ""),
        xlim=(0.4, lags + 0.6),
    )
    ax.legend(frameon=False)
    return ax


def cross_correlation(
    result: Findings, source: str, target: str, span: str | timedelta | None, ax: Axes | None
) -> Axes:
    curve = result.cross_correlation(source, target, span)
    unit, length = time_unit(curve["shift"][-1])
    shifts = curve["shift"].to_numpy() / np.timedelta64(length)
    middle, margin = curve["correlation"].to_numpy(), 1.96 * curve["error"].to_numpy()
    ax = axes(ax, (8, 3.8))
    ax.axvline(0, color="grey", linewidth=0.5)
    ax.fill_between(shifts, middle - margin, middle + margin, color=MUTED, alpha=0.5, linewidth=0)
    ax.plot(shifts, middle, color=INK, label="correlation and 95% band")
    # Zero stays out of view when the curve is far from it, so that the peak shows.
    ax.set_ylim(ax.get_ylim())
    ax.axhline(0, color="grey", linewidth=0.5)
    links = result.links["source", "target", *DELAYS].rows()
    for pair, colour, side in _directions(source, target):
        for delay, low, high in (link[2:] for link in links if link[:2] == pair):
            label = f"delay, {delay_text(delay, low, high)}"
            ax.axvline(-side * delay / length, color=colour, label=label)
            ax.axvspan(-side * low / length, -side * high / length, color=colour, alpha=0.15, lw=0)
    ax.set(
        xlabel=f"time by which {literal(target, 24)} follows {literal(source, 24)}, in {unit}",
        ylabel="correlation",
        title="Cross-correlation",
        xlim=(shifts[0], shifts[-1]),
    )
    ax.legend(frameon=False, fontsize=9)
    return ax


def running(result: Findings, source: str, target: str, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, 4.2))
    styles: dict[str, Any] = {"E1": ":", "E2": "-.", "E3": "--", "E4": "-"}
    handles = []
    for pair, colour, _ in _directions(source, target):
        curves = result.running(*pair)
        # The first steps are all learning, and would dwarf the rest.
        curves = curves[len(curves) // 10 :]
        for name, style in styles.items():
            ax.plot(curves["step"], curves[name], style, color=colour, linewidth=1.2)
        handles.append(Line2D([], [], color=colour, label=arrow(*pair)))
    handles += [Line2D([], [], color="grey", linestyle=s, label=e) for e, s in styles.items()]
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(xlabel="steps seen", ylabel="bits per step", title="Running lagged information")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + (high - low) / 5)
    ax.legend(handles=handles, loc="upper right", frameon=False, ncols=3)
    return ax


def _directions(source: str, target: str) -> list[tuple[tuple[str, str], str, int]]:
    return [((source, target), FOLLOWS, -1), ((target, source), REVERSES, 1)]

"""Pictures of a walk forward."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from .._plotting import FOLLOWS, INK, MUTED, axes, literal, time_axis
from ._forecasts import Forecasts

MOST_POINTS, MOST_LINES, NAMED = 600, 40, 3
COLOURS = (FOLLOWS, "#2a9d6f", "#c98a1b")


def saved(walk: Forecasts, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, 4.2))
    rows = _spread(len(walk.saved), MOST_POINTS)
    curves, places = walk.saved[rows], time_axis(ax, walk.time, rows)
    last = curves[-1] if len(curves) else np.empty(0)
    order = np.argsort(-last, kind="stable")[: np.isfinite(last).sum()]
    ax.axhline(0, color="grey", linewidth=0.5)
    # Evenly through the ranking, so that the thin lines show the whole spread.
    rest = order[NAMED:][_spread(len(order[NAMED:]), MOST_LINES)]
    for line in ax.plot(places, curves[:, rest], color=MUTED, linewidth=0.7)[:1]:
        line.set_label("other targets")
    for column, colour in zip(order, COLOURS, strict=False):
        label = literal(walk.names[column], 24)
        ax.plot(places, curves[:, column], color=colour, linewidth=1.2, label=label)
    if len(order) > NAMED:
        ax.plot(
            places, curves[:, order].mean(axis=1), color=INK, linewidth=2.2, label="mean target"
        )
    # A bit or two is noise, and must not fill the picture.
    low, high = ax.get_ylim()
    ax.set(ylim=(min(low, -5), max(high, 10)), ylabel="bits saved so far")
    ax.set_title("Out of sample: what the sources add to each target's own past")
    if len(order):
        ax.legend(frameon=False, loc="upper left")
    return ax


def _spread(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` of `count` places, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def calibration(walk: Forecasts, ax: Axes | None) -> Axes:
    ax = axes(ax, (5, 4.8))
    forecast, observed, steps = (column.to_numpy() for column in walk.calibration.iter_columns())
    reach = np.abs(np.concatenate([forecast, observed]) - 0.5).max(initial=0.03) + 0.02
    ends = (0.5 - reach, 0.5 + reach)
    ax.plot(ends, ends, color=MUTED, label="perfect")
    margins = 1.96 * np.sqrt(forecast * (1 - forecast) / steps)
    label = "95% interval, for independent moves"
    ax.errorbar(forecast, observed, margins, fmt="o", color=FOLLOWS, markersize=4, label=label)
    ax.legend(frameon=False, loc="upper left")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="chance of a rise, as forecast", ylabel="share of moves up", aspect="equal")
    ax.set_title("Calibration, by tenths of the forecasts")
    return ax

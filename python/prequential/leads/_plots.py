"""Pictures of a scan."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .._plotting import axes, literal
from ._findings import Findings, Windows
from ._frames import DELAYS, pair_blocks, strongest
from ._words import count, delay_text, lag_text, time_unit

FOLLOWS, REVERSES, OTHER, MUTED = "#1f6fb4", "#d1492e", "#7b52ab", "#b4bac2"
MOST_NODES, MOST_EDGES, MOST_LABELS, MOST_CELLS = 40, 120, 60, 250
EVIDENCE = r"evidence, $-\log_{10} p$"
STRONG = 10
NODE_GAP = 0.03


def network(result: Findings, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, 7.5))
    ax.set(xlim=(-1.45, 1.45), ylim=(-1.6, 1.4), aspect="equal")
    ax.set_axis_off()
    shown = _strongest_links(result.links)
    if not shown:
        ax.text(0, 0, "No links", ha="center", va="center", fontsize=16, color="grey")
        return ax

    lead: dict[str, float] = {}
    for link in shown:
        lead[link["source"]] = lead.get(link["source"], 0) + 1
        lead[link["target"]] = lead.get(link["target"], 0) - 1
    places = {}
    # Leaders stand on the left and followers on the right, so that most arrows run one way.
    for rank, name in enumerate(sorted(lead, key=lambda name: -lead[name])):
        turn = (rank + 1) // 2 * (-1) ** rank / len(lead)
        angle = math.pi + 2 * math.pi * turn
        x, y = places[name] = math.cos(angle), math.sin(angle)
        tilt = math.degrees(math.atan2(y, x) if x > 0 else math.atan2(-y, -x))
        ax.text(
            1.06 * x,
            1.06 * y,
            literal(name, 18),
            ha="left" if x > 0 else "right",
            va="center",
            rotation=tilt if len(lead) > 12 else 0,
            rotation_mode="anchor",
            fontsize=9,
        )
    xs, ys = zip(*places.values(), strict=True)
    ax.scatter(xs, ys, s=36, color="#333a44", zorder=3)

    for link in reversed(shown):
        start, end = np.array([places[link["source"]], places[link["target"]]])
        # Left to matplotlib, these gaps are found by search, which takes most of the drawing time.
        gap = NODE_GAP * (end - start) / math.dist(start, end)
        arrow = FancyArrowPatch(
            tuple(start + gap),
            tuple(end - gap),
            arrowstyle="-|>",
            connectionstyle="arc3,rad=0.12",
            mutation_scale=12,
            shrinkA=0,
            shrinkB=0,
            in_layout=False,
            color=_colour(link),
            linewidth=0.5 + 1.8 * min(-math.log10(max(link["p"], 1e-300)) / (2 * STRONG), 1),
            alpha=0.8,
        )
        ax.add_artist(arrow)
    used = {_colour(link) for link in shown}
    keys = {FOLLOWS: "follows", REVERSES: "reverses", OTHER: "other shape", MUTED: "not direct"}
    handles = [Line2D([], [], color=c, label=label) for c, label in keys.items() if c in used]
    ax.legend(handles=handles, loc="lower center", ncols=4, frameon=False)
    total = len(result.links)
    part = count(total, "link") if len(shown) == total else f"{len(shown)} of {total:,} links"
    ax.set_title(f"Who leads whom: {part}")
    return ax


def _strongest_links(links: pl.DataFrame) -> list[dict[str, Any]]:
    """As many links as stay readable, direct ones first."""
    nodes: set[str] = set()
    shown = []
    for link in strongest(links, MOST_EDGES):
        nodes |= {link["source"], link["target"]}
        if len(nodes) > MOST_NODES:
            break
        shown.append(link)
    return shown


def _colour(link: dict[str, Any]) -> str:
    if not link["direct"]:
        return MUTED
    if link["shape"] != "trend" or link["effect"] is None:
        return OTHER
    return FOLLOWS if link["effect"] > 0 else REVERSES


def matrix(result: Findings, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, 7))
    series = len(result.names)
    # With many series a cell shows the strongest of a square of pairs, so that no link vanishes.
    side = -(-series // MOST_CELLS)
    size = -(-series // side)
    least = np.full(size * size, np.nan)
    for sources, targets, p in pair_blocks(result._columns, series):
        np.fmin.at(least, sources // side * size + targets // side, p)
    evidence = _evidence(least).reshape(size, size)
    reach = size * side - 0.5
    _heat(ax, ax.imshow(evidence, extent=(-0.5, reach, reach, -0.5), interpolation="nearest"))
    if series <= MOST_LABELS:
        labels = [literal(name, 18) for name in result.names]
        font = 9 if series <= 25 else 6.5
        ax.set_xticks(range(series), labels, rotation=90, fontsize=font)
        ax.set_yticks(range(series), labels, fontsize=font)
        xs, ys = ([*map(result.names.index, result.links[end])] for end in ("target", "source"))
        ax.scatter(xs, ys, s=min(400 / series, 16), color=REVERSES)
    unit = "" if series <= MOST_LABELS else ", by column number"
    dots = "; dots mark links" if series <= MOST_LABELS and len(result.links) else ""
    ax.set(xlabel=f"target{unit}", ylabel=f"source{unit}", title=f"Every pair{dots}")
    return ax


def lag_profile(
    result: Findings, source: str, target: str, lags: int | None, ax: Axes | None
) -> Axes:
    lags = max(result.options.lags, 10) if lags is None else lags
    ax = axes(ax, (8, 3.8))
    for pair, colour, shift in _directions(source, target):
        profile = result.profile(*pair, lags)
        heights = np.nan_to_num(_evidence(profile["p"].to_numpy()))
        places = profile["lag"].to_numpy() + 0.2 * shift
        ax.bar(places, heights, 0.4, color=colour, label=_arrow(*pair))
    ax.axhline(-math.log10(0.05), color="grey", linestyle=":", label="p = 0.05, one test alone")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    unit = "steps" if result.every is None else f"steps on a grid of {lag_text(result, 1)}"
    ax.set(
        xlabel=f"lag, in {unit}", ylabel=EVIDENCE, title="Evidence by lag", xlim=(0.4, lags + 0.6)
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
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.axvline(0, color="grey", linewidth=0.5)
    ax.fill_between(shifts, middle - margin, middle + margin, color=MUTED, alpha=0.5, linewidth=0)
    ax.plot(shifts, middle, color="#333a44", label="correlation and 95% band")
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
        handles.append(Line2D([], [], color=colour, label=_arrow(*pair)))
    handles += [Line2D([], [], color="grey", linestyle=s, label=e) for e, s in styles.items()]
    ax.axhline(0, color="grey", linewidth=0.5)
    ax.set(xlabel="steps seen", ylabel="bits per step", title="Running lagged information")
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + (high - low) / 5)
    ax.legend(handles=handles, loc="upper right", frameon=False, ncols=3)
    return ax


def over_time(rolling: Windows, top: int, ax: Axes | None) -> Axes:
    names = rolling.scans[0].names
    linked = [result.links["source", "target", "p"].rows() for result in rolling.scans]
    has_links = any(linked)
    ranked = sorted(chain(*linked) if has_links else _least_p(rolling, top), key=lambda row: row[2])
    pairs = list(dict.fromkeys(row[:2] for row in ranked))[:top]
    ax = axes(ax, (9, 1.8 + 0.28 * len(pairs)))
    ends = rolling.ends.to_numpy()
    keys = np.array([names.index(a) * len(names) + names.index(b) for a, b in pairs], np.int64)
    cells = np.full((len(pairs), len(ends)), np.nan)
    for column, result in enumerate(rolling.scans):
        for sources, targets, p in pair_blocks(result._columns, len(names)):
            own = sources * len(names) + targets
            wanted = np.flatnonzero(np.isin(own, keys))
            rows, found = np.nonzero(keys[:, None] == own[wanted])
            cells[rows, column] = p[wanted[found]]
    if pairs:
        _heat(ax, ax.pcolormesh(ends, np.arange(len(pairs)), _evidence(cells), shading="nearest"))
    places = {pair: row for row, pair in enumerate(pairs)}
    dots = [(x, places[k[:2]]) for x, links in enumerate(linked) for k in links if k[:2] in places]
    ax.scatter(ends[[x for x, _ in dots]], [y for _, y in dots], s=8, color=REVERSES)
    ax.set_yticks(range(len(pairs)), [_arrow(*pair) for pair in pairs], fontsize=9)
    ax.invert_yaxis()
    title = "Who leads when; dots mark links" if has_links else "No links in any window"
    ax.set(xlabel=f"end of the window of {rolling.length}", title=title)
    return ax


def _least_p(rolling: Windows, top: int) -> Iterator[tuple[str, str, float]]:
    """Rows among which are the `top` pairs of every window."""
    for result in rolling.scans:
        for sources, targets, p in pair_blocks(result._columns, len(result.names)):
            for row in np.argsort(p)[:top]:
                yield result.names[sources[row]], result.names[targets[row]], np.fmin(p[row], 1)


def _heat(ax: Axes, image: Any) -> None:
    image.set(cmap="Blues", clim=(0, STRONG))
    image.set_cmap(image.get_cmap().with_extremes(bad="#e4e4e4"))
    ax.figure.colorbar(image, ax=ax, label=EVIDENCE, extend="max", shrink=0.8)


def _evidence(p: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(-np.log10(p.clip(1e-300)))


def _directions(source: str, target: str) -> list[tuple[tuple[str, str], str, int]]:
    return [((source, target), FOLLOWS, -1), ((target, source), REVERSES, 1)]


def _arrow(source: str, target: str) -> str:
    return f"{literal(source, 24)} → {literal(target, 24)}"

"""Pictures of a whole scan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from .._plotting import EVIDENCE, FOLLOWS, INK, MUTED, REVERSES, arrow, axes, evidence, literal
from ._findings import MOST_RANKED, Findings, Windows
from ._frames import ENDS, indirect, pair_blocks
from ._prose import count

OTHER, LAGGING = "#7b52ab", "#c98a1b"
KEYS = {FOLLOWS: "follows", REVERSES: "reverses", OTHER: "other shape", MUTED: "not direct"}
MOST_NAMES, MOST_EDGES, MOST_LABELS, MOST_CELLS = 40, 120, 60, 250
# Of a longer ranking, so many are drawn at each end.
RANKED_ENDS = 12
STRONG = 10
DASHES = (0, (3, 2))


def ranking(result: Findings, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, ranking_height(result)))
    rows = _ranked_rows(result)
    leads = np.array([lead for _, lead in rows])
    given, taken = (Counter(result.links[end].to_list()) for end in ENDS)
    linked = given.keys() | taken.keys()
    colours = [
        MUTED if name not in linked else FOLLOWS if lead > 0 else LAGGING for name, lead in rows
    ]
    ax.barh(range(len(rows)), leads, 0.72, color=colours, alpha=0.4 if result._is_past else 1)
    ax.axvline(0, color="grey", linewidth=0.5)
    verbs = ("led", "followed") if result._is_past else ("leads", "follows")
    labels = []
    for place, (name, lead) in enumerate(rows):
        if name is None:
            labels.append(f"{len(result._ranking) - 2 * RANKED_ENDS:,} more")
            continue
        labels.append(literal(name, 24))
        tallies = zip(verbs, (given[name], taken[name]), strict=True)
        if words := ", ".join(f"{verb} {links:,}" for verb, links in tallies if links):
            gap, side = (-5, "right") if lead > 0 else (5, "left")
            style: dict[str, Any] = {"ha": side, "va": "center", "fontsize": 8, "color": "#5a6470"}
            style["bbox"] = {"color": ax.get_facecolor(), "pad": 0.5}
            ax.annotate(words, (0, place), (gap, 0), textcoords="offset points", **style)
    ax.set_yticks(range(len(rows)), labels, fontsize=9)
    reach = 1.05 * np.abs(leads).max(initial=0) or 1
    ax.set(xlim=(-reach, reach), ylim=(len(rows) - 0.3, -0.7))
    ax.set_xlabel("net lead, in bits of evidence a step")
    ax.locator_params("x", nbins=7)
    ax.tick_params("y", length=0)
    ax.grid(axis="y", color="#eef0f3", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["left", "right", "top"]].set_visible(False)
    ax.set_title(
        "Who moved first, while the leads lasted" if result._is_past else "Who moves first"
    )
    return ax


def ranking_height(result: Findings) -> float:
    return _height(len(_ranked_rows(result)))


def _ranked_rows(result: Findings) -> list[tuple[str | None, float]]:
    """Names and net leads. A row with no name stands for the middle of a long ranking."""
    rows: list[tuple[str | None, float]] = list(result._ranking.items())
    if len(rows) > MOST_RANKED:
        rows[RANKED_ENDS:-RANKED_ENDS] = [(None, 0.0)]
    return rows


def _height(names: int) -> float:
    """The inches that a column of names needs."""
    return 1.2 + min(0.28 * names, 1.2 + 0.145 * names)


def network(result: Findings, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, network_height(result)))
    ax.set(xlim=(-0.3, 1.3), ylim=(1, 0))
    ax.set_axis_off()
    shown = _readable_links(result)
    if not shown:
        ax.text(0.5, 0.5, "No links", ha="center", va="center", fontsize=16, color="grey")
        return ax

    order, heights = _by_leadership(result), {}
    for x, end in enumerate(ENDS):
        linked = {link[end] for link in shown}
        names = [name for name in order if name in linked]
        heights[end] = {name: (place + 0.5) / len(names) for place, name in enumerate(names)}
        gap, side = (0.025, "left") if x else (-0.025, "right")
        for name, y in heights[end].items():
            ax.text(x + gap, y, literal(name, 18), ha=side, va="center", fontsize=9)
        marker = ">" if x else "o"
        ax.scatter([x] * len(names), [*heights[end].values()], 22, INK, marker=marker, zorder=3)
        title = "followers" if x else "leaders"
        ax.text(x + gap, 0, title, ha=side, va="bottom", fontsize=9, fontweight="bold")

    # The surest links are drawn last, and so on top.
    shown.reverse()
    across = np.linspace(0, 1, 33)
    bend = across**2 * (3 - 2 * across)
    ends = ([heights[end][link[end]] for end in ENDS] for link in shown)
    sureness = np.minimum(evidence(np.array([link["p"] for link in shown])) / (2 * STRONG), 1)
    is_direct = np.array([link["direct"] is not False for link in shown])
    curves = LineCollection(
        [np.column_stack([across, start + (stop - start) * bend]) for start, stop in ends],
        colors=[
            (_colour(link), 0.5 if link["faded"] and link["direct"] else 0.8) for link in shown
        ],
        linewidths=np.where(is_direct, 0.7 + 2 * sureness, 0.5).tolist(),
        linestyles=[DASHES if link["faded"] else "solid" for link in shown],
    )
    ax.add_collection(curves, autolim=False)

    used = {_colour(link) for link in shown}
    handles = [Line2D([], [], color=c, label=label) for c, label in KEYS.items() if c in used]
    if any(link["faded"] for link in shown):
        handles.append(Line2D([], [], color=INK, alpha=0.6, linestyle=DASHES, label="faded"))
    ax.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, frameon=False)
    total = len(result.links)
    part = count(total, "link") if len(shown) == total else f"{len(shown)} of {total:,} links"
    ax.set_title(f"Who {'led' if result._is_past else 'leads'} whom: {part}", pad=14)
    return ax


def network_height(result: Findings) -> float:
    shown = _readable_links(result)
    return _height(max(2, *(len({link[end] for link in shown}) for end in ENDS)))


def _readable_links(result: Findings) -> list[dict[str, Any]]:
    """As many links as stay readable: direct ones first and, of those, own ones first."""
    links = result.links
    rows = np.lexsort([links["through"].to_numpy() != "own", indirect(links)])
    names: dict[str, set[str]] = {end: set() for end in ENDS}
    shown = []
    for link in (links.row(int(row), named=True) for row in rows[:MOST_EDGES]):
        for end in ENDS:
            names[end].add(link[end])
        if max(map(len, names.values())) > MOST_NAMES:
            break
        shown.append(link)
    return shown


def _by_leadership(result: Findings) -> list[str]:
    """Every series, earliest first, and then those that were not tested."""
    return list(dict.fromkeys([*result.leaders["series"], *result.names]))


def _colour(link: dict[str, Any]) -> str:
    if link["direct"] is None:
        return INK
    if not link["direct"]:
        return MUTED
    if link["shape"] != "trend" or link["effect"] is None:
        return OTHER
    return FOLLOWS if link["effect"] > 0 else REVERSES


def matrix(result: Findings, ax: Axes | None) -> Axes:
    ax = axes(ax, (8, 7))
    series, order = len(result.names), _by_leadership(result)
    rank_of = {name: rank for rank, name in enumerate(order)}
    # With many series a cell shows the strongest of a square of pairs, so that no link vanishes.
    side = -(-series // MOST_CELLS)
    size = -(-series // side)
    cell_of = np.array([rank_of[name] // side for name in result.names])
    least = np.full(size * size, np.nan)
    for sources, targets, p in pair_blocks(result._columns, series):
        np.fmin.at(least, cell_of[sources] * size + cell_of[targets], p)
    cells, reach = evidence(least).reshape(size, size), size * side - 0.5
    _heat(ax, ax.imshow(cells, extent=(-0.5, reach, reach, -0.5), interpolation="nearest"))
    title = "Every pair"
    if series <= MOST_LABELS:
        labels = [literal(name, 18) for name in order]
        font = 9 if series <= 25 else 6.5
        ax.set_xticks(range(series), labels, rotation=90, fontsize=font)
        ax.set_yticks(range(series), labels, fontsize=font)
    if series <= MOST_LABELS or len(result.links) <= MOST_EDGES:
        ys, xs = ([rank_of[name] for name in result.links[end]] for end in ENDS)
        fills = ["white" if faded else REVERSES for faded in result.links["faded"]]
        ax.scatter(xs, ys, np.clip(400 / series, 8, 20), fills, edgecolors=REVERSES, linewidths=0.7)
        title += "; dots mark links" * bool(fills) + ", hollow if faded" * ("white" in fills)
    ax.set(xlabel="target, earliest first", ylabel="source, earliest first", title=title)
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
        _heat(ax, ax.pcolormesh(ends, np.arange(len(pairs)), evidence(cells), shading="nearest"))
    places = {pair: row for row, pair in enumerate(pairs)}
    dots = [(x, places[k[:2]]) for x, links in enumerate(linked) for k in links if k[:2] in places]
    ax.scatter(ends[[x for x, _ in dots]], [y for _, y in dots], s=8, color=REVERSES)
    ax.set_yticks(range(len(pairs)), [arrow(*pair) for pair in pairs], fontsize=9)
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

"""Running estimates, as a table and as a picture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._plotting import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 4096
_LONGEST_LEGEND = 80


def running_table(cells: NDArray[np.float64], names: Sequence[str]) -> pl.DataFrame:
    """The core's rows of steps scored and estimates, under these names."""
    steps, *columns = cells.reshape(-1, len(names) + 1).T
    return pl.DataFrame({"n": steps.astype(np.int64), **dict(zip(names, columns, strict=True))})


def plot_running(
    table: pl.DataFrame, lines: Mapping[str, str], title: str, ax: Axes | None
) -> Axes:
    """Draws the columns that `lines` names, each with its legend, against the steps scored."""
    ax = axes(ax, (7, 4))
    rows = np.arange(len(table))
    rows = np.append(rows[:: len(table) // _MOST_DRAWN + 1], rows[-1:])
    handles = [ax.plot(table["n"].gather(rows), table[name].gather(rows))[0] for name in lines]
    ax.axhline(0, color="0.6", linewidth=0.8, zorder=0)
    ax.set(xlabel="steps scored", ylabel="bits per step", title=title)
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(handles, [literal(text, _LONGEST_LEGEND) for text in lines.values()], frameon=False)
    return ax

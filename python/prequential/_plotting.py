"""What every plot shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._text import printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

FOLLOWS, REVERSES, MUTED, INK = "#1f6fb4", "#d1492e", "#b4bac2", "#333a44"
EVIDENCE = r"evidence, $-\log_{10} p$"


def axes(ax: Axes | None, size: tuple[float, float] = (8, 4.2)) -> Axes:
    """`ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    return ax


def time_axis(ax: Axes, time: pl.Series | None, rows: NDArray[Any]) -> NDArray[Any]:
    """Labels the horizontal axis, and returns where `rows` lie on it."""
    if time is None:
        ax.set_xlabel("row")
        return rows
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    ax.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return time.to_numpy().take(rows)


def evidence(p: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(-np.log10(p.clip(1e-300)))


def arrow(source: str, target: str) -> str:
    return f"{literal(source, 24)} → {literal(target, 24)}"


def literal(text: str, most: int = 40) -> str:
    """`text` as a label of at most `most` characters, which matplotlib will not interpret."""
    text = printable(text)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    # A legend passes over labels that start with an underscore.
    shield = "\N{ZERO WIDTH SPACE}" if text.startswith("_") else ""
    return shield + text.replace("$", r"\$")

"""What every plot shares."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(ax: Axes | None, size: tuple[float, float] = (8, 4.2)) -> Axes:
    """`ax`, or the axes of a new figure of `size` inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    return ax


def literal(text: str, most: int = 40) -> str:
    """`text` as a label of at most `most` characters, which matplotlib will not interpret."""
    text = printable(text)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    # A legend passes over labels that start with an underscore.
    shield = "\N{ZERO WIDTH SPACE}" if text.startswith("_") else ""
    return shield + text.replace("$", r"\$")

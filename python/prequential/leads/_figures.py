"""Plots as pieces of a page."""

from __future__ import annotations

import base64
import io
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._overview._html import tag, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The browser draws the text with its own fonts, which cover every script. The salt fixes the ids.
SVG_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": ""}

# Matplotlib's settings and Python's warning filters belong to the whole process.
_drawing = threading.Lock()
if sys.platform != "win32":
    os.register_at_fork(
        before=_drawing.acquire, after_in_parent=_drawing.release, after_in_child=_drawing.release
    )


def figure(draw: Callable[..., Axes], height: float, caption: str) -> str:
    """What `draw(ax=...)` draws on axes `height` inches high."""
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import TightLayoutEngine

    with _drawing, warnings.catch_warnings():
        # Matplotlib warns of letters that its own font lacks, but the browser draws the text.
        warnings.simplefilter("ignore", UserWarning)
        canvas, picture = Figure((8.5, height)), io.BytesIO()
        canvas.set_layout_engine("none")
        draw(ax=canvas.add_subplot())
        # Left on the figure, a layout engine would have it drawn twice.
        TightLayoutEngine(pad=0.6).execute(canvas)
        with _svg_settings():
            canvas.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    image = f'<img alt="{text(caption)}" src="{source}">'
    return f"<figure>{image}{tag('figcaption', caption)}</figure>"


@contextmanager
def _svg_settings() -> Iterator[None]:
    """Unlike `rc_context`, this undoes no other setting that another thread changes meanwhile."""
    from matplotlib import rcParams

    before = {name: rcParams[name] for name in SVG_SETTINGS}
    try:
        rcParams.update(SVG_SETTINGS)
        yield
    finally:
        rcParams.update(before)

"""Price files and frames, as people really have them, read into one aligned table."""

from ._load import as_panel as as_panel
from ._load import load
from ._panel import Panel

__all__ = ["Panel", "load"]

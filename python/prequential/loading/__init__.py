"""Price files and frames, as people really have them, read into one aligned table."""

from ._jumps import find_jumps as find_jumps
from ._load import as_panel as as_panel
from ._load import load
from ._panel import Panel
from ._panel import StampedCloses as StampedCloses
from ._table import NoSuchFile as NoSuchFile
from ._table import Times as Times
from ._table import is_frame as is_frame
from ._zones import DAY as DAY
from ._zones import SECOND as SECOND
from ._zones import weekday as weekday

__all__ = ["Panel", "load"]

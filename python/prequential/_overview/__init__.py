"""What a result shows, said once for the terminal, the notebook and the report.

A result describes itself as an `Overview`, which holds values and no layout. `as_text` and
`as_html` lay it out, and only they have to keep users' text from being obeyed.

>>> print(as_text(Overview("A coin", [Fact("heads", 0.52, ".0%", "of 100 tosses")])))
A coin
heads  52% of 100 tosses
"""

from ._html import as_html
from ._parts import Fact, Grid, Notes, Overview, Part
from ._plain import as_text
from ._result import Result

__all__ = ["Fact", "Grid", "Notes", "Overview", "Part", "Result", "as_html", "as_text"]

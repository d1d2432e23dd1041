"""What the results about a source and a target share."""

from __future__ import annotations

from typing import Any

from .._overview import Result
from .._pairs import pair_names
from .._text import printable


class PairResult(Result):
    """The core's figures as attributes, with the names of the two series."""

    source: str
    target: str
    given: tuple[str, ...] = ()

    def __init__(self, source: Any, target: Any, names: Any, **figures: Any) -> None:
        self.source, self.target = pair_names(names, source, target)
        vars(self).update(figures)

    def _known(self) -> str:
        others = f" and that of {len(self.given)} other series" if self.given else ""
        return f"Given its own past{others}"

    def _printable_names(self) -> tuple[str, str]:
        return printable(self.source), printable(self.target)

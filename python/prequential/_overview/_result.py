"""The base of every result."""

from __future__ import annotations

from abc import ABC, abstractmethod

from .._versioned import Versioned
from ._html import for_notebook
from ._parts import Overview
from ._plain import as_text


class Result(Versioned, ABC):
    """A result defines `_overview`, and then prints in a terminal and shows in a notebook."""

    @abstractmethod
    def _overview(self) -> Overview:
        """What to show. Long tables are cut short."""

    def summary(self) -> str:
        """The findings, as text."""
        return as_text(self._overview())

    def __repr__(self) -> str:
        return as_text(self._overview())

    def _repr_html_(self) -> str:
        return for_notebook(self._overview())

"""An overview and its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias


class Fact(NamedTuple):
    """One named figure. `spec` is its format, and `remark` follows it."""

    name: str
    value: Any
    spec: str = ""
    remark: str = ""

    @property
    def words(self) -> str:
        return f"{self.value:{self.spec}} {self.remark}".rstrip()


class Grid(NamedTuple):
    """A table, in which `None` is an empty cell.

    Attributes:
        numbers: The format of each column of numbers. These are set to the right.
        more: How many further rows were left out.
        is_drawn: Whether the first column is a drawing in characters, which needs even spacing.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    numbers: Mapping[str, str]
    more: int = 0
    caption: str = ""
    is_drawn: bool = False

    def cells(self) -> Iterator[list[str]]:
        """The rows as text."""
        specs = [self.numbers.get(column, "") for column in self.header]
        for row in self.rows:
            yield [_cell(*each) for each in zip(row, specs, strict=True)]

    @property
    def rest(self) -> str:
        return f"... and {self.more:,} more" if self.more else ""


class Notes(NamedTuple):
    """Sentences under a heading. With no sentences, nothing is shown."""

    items: Sequence[str]
    heading: str = "Notes"

    @classmethod
    def of_clauses(cls, clauses: Sequence[str]) -> Notes:
        """From clauses with no full stop. One may start with a name, so its case is kept."""
        return cls([f"{clause}." for clause in clauses])


# Plain text is a paragraph.
Part: TypeAlias = str | Grid | Notes


class Overview(NamedTuple):
    """The finding in a line or two, the main figures, and then tables, paragraphs and notes."""

    title: str
    facts: Sequence[Fact] = ()
    parts: Sequence[Part] = ()


def _cell(value: Any, spec: str) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else format(value, spec)

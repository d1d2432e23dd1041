"""`prequential tree`."""

from __future__ import annotations

from pathlib import Path

from .._files import atomic_output, check_output
from .._text import printable
from ..errors import InputError
from ..trees import ChangePoints, ContextTree, change_points, context_tree
from ..trees._reading import Unit, read_symbols
from ..trees._words import chance, size, spell
from ._options import Force

_PICTURES = (".png", ".svg", ".pdf")
_MOST_DIFFERENCES = 4


def tree(
    file: Path,
    /,
    *,
    depth: int = 10,
    beta: float | None = None,
    top: int = 3,
    unit: Unit = "auto",
    column: str | None = None,
    encoding: str | None = None,
    lines: bool = False,
    changes: bool = False,
    plot: Path | None = None,
    force: Force = False,
) -> None:
    """Find the most probable context tree of a sequence of symbols, or where it changes.

    Args:
        file: Characters, words, FASTA or a table, plain or compressed.
        depth: The longest context to consider.
        beta: The prior probability that a context is a leaf; by default 1 - 2^(1 - m) for m
            symbols.
        top: How many of the best trees to rank.
        unit: What one symbol is. White space is never one.
        column: The column to read, if the file is a table.
        encoding: The encoding of the file, such as cp1252.
        lines: Read each line as a sequence of its own, such as a visit or a word.
        changes: Find where the source changes, instead of one tree for the whole.
        plot: Also draw the tree or the changes, to this .png, .svg or .pdf file.
    """
    if plot is not None and check_output(plot, overwrite=force).suffix.lower() not in _PICTURES:
        raise InputError(f"--plot must name a file ending in {', '.join(_PICTURES)}, not {plot}")
    sequences, reading = read_symbols(file, unit, column, encoding, lines)
    found: ChangePoints | ContextTree
    if changes:
        found = change_points(sequences, depth, beta, many=True)
    else:
        found = context_tree(sequences, depth, beta, top=top, many=True)
    length = sum(map(len, sequences))
    print(printable(f"Read {length:,} symbols of {len(found.alphabet):,} kinds as {reading}."))
    print(found.summary())
    if isinstance(found, ContextTree) and len(found.top) > 1:
        print("\nNext best:")
        for rank, other in enumerate(found.top[1:], 2):
            figures = f"posterior {chance(other.log2_posterior)}, {size(other)}"
            print(f"{rank:>3}. {figures}: {_differences(found, other)}")
    if plot is not None:
        _save_drawing(found, plot, force, file)


def _differences(best: ContextTree, other: ContextTree) -> str:
    """Where `other` departs from `best`, as contexts with the most recent symbol first."""
    changes = []
    for verb, shorter, longer in (("splits", best, other), ("merges", other, best)):
        inner = {leaf[:length] for leaf in longer.leaves for length in range(len(leaf))}
        contexts = (" ".join(map(spell, leaf)) for leaf in shorter.leaves if leaf in inner)
        changes += [f"{verb} {f'[{context}]' if context else 'the root'}" for context in contexts]
    more = ", ..." if len(changes) > _MOST_DIFFERENCES else ""
    return ", ".join(changes[:_MOST_DIFFERENCES]) + more


def _save_drawing(found: ChangePoints | ContextTree, path: Path, force: bool, source: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    found.plot()
    with atomic_output(path, overwrite=force, inputs=[source]) as scratch:
        plt.savefig(scratch, dpi=150)
    plt.close()

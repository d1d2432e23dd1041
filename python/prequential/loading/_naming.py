"""Which series from different tables are one and the same, and what each is called."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from itertools import combinations, pairwise
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from .._text import some
from ._table import Block, quoted

_PERIOD = re.compile(r"[-_ .]*(?<![0-9])(19|20)\d\d([-_.]?(Q[1-4]|[01]\d([-_.]?[0-3]\d)?))?(?!\d)")

Span = tuple[int, int]


def settle_names(blocks: list[Block], notes: list[str]) -> list[Block]:
    """Renames series so that two have one name only if they are parts of one series."""
    blocks = [_unique_names(block, notes) for block in blocks]
    if len(blocks) == 1:
        return blocks
    spans = [(int(block.times.min()), int(block.times.max())) for block in blocks]
    blocks = _join_periods(blocks, spans)
    holders = defaultdict(list)
    for place, block in enumerate(blocks):
        for name in block.names:
            holders[name].append(place)
    joined, parted = [], []
    overlaps = {places: _overlap(spans, places) for places in set(map(tuple, holders.values()))}
    for name, places in holders.items():
        if len(places) == 1:
            continue
        rivals = (
            (blocks[a], blocks[b])
            for a, b in combinations(places if overlaps[tuple(places)] else (), 2)
            if _overlap(spans, (a, b))
        )
        if all(_agree(a, b, name) for a, b in rivals):
            joined.append(quoted(name))
            continue
        parted.append(quoted(name))
        labels = _labels([blocks[place].source for place in places])
        alone = len(places) == len(blocks) and all(block.named_by_file for block in blocks)
        for place, label in zip(places, labels, strict=True):
            block = blocks[place]
            full = label if alone else f"{name} ({label})"
            blocks[place] = block._replace(names=[full if n == name else n for n in block.names])
    if joined:
        notes.append(f"Joined {some(joined)} from several tables.")
    if parted:
        notes.append(f"Kept apart the different series called {some(parted)}.")
    return blocks


def _unique_names(block: Block, notes: list[str]) -> Block:
    """Numbers the repeats of a name within a table. "time" is taken by the frame."""
    taken = {"time", *block.names}
    if len(taken) > len(block.names):
        return block
    seen, names = Counter(["time"]), []
    for name in block.names:
        seen[name] += 1
        fresh = name
        if seen[name] > 1:
            while (fresh := f"{name} ({seen[name]})") in taken:
                seen[name] += 1
            notes.append(f"A second {quoted(name)} is called {quoted(fresh)}.")
        names.append(fresh)
    return block._replace(names=names)


def _overlap(spans: list[Span], places: tuple[int, ...]) -> bool:
    """Whether any two cover mostly the same time, rather than one following the other."""
    return any(
        2 * (min(a[1], b[1]) - b[0]) >= min(a[1] - a[0], b[1] - b[0]) and b[0] <= a[1]
        for a, b in pairwise(sorted(spans[place] for place in places))
    )


def _join_periods(blocks: list[Block], spans: list[Span]) -> list[Block]:
    """Gives one name to files such as AAPL_2023 and AAPL_2024, if one follows the other."""
    families = defaultdict(list)
    for place, block in enumerate(blocks):
        if block.named_by_file and len(block.names) == 1 and block.axis not in ("row", "step"):
            rest = _PERIOD.sub("", block.names[0]).strip("-_ .")
            # A file named only for its period takes its folder's name.
            family = rest or PurePath(block.source).parent.name
            # "2020.HK" is a ticker.
            if family and not re.fullmatch(r"\d+\.[A-Za-z]{1,2}", block.names[0]):
                families[family].append(place)
    for family, places in families.items():
        if len(places) > 1 and not _overlap(spans, tuple(places)):
            for place in places:
                blocks[place] = blocks[place]._replace(names=[family])
    return blocks


def _series(block: Block, name: str) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    place = block.names.index(name)
    values = block.values[place if block.codes is None else 0]
    rows = ~np.isnan(values) if block.codes is None else ~np.isnan(values) & (block.codes == place)
    return block.times[rows], values[rows]


def _agree(a: Block, b: Block, name: str) -> bool:
    """Whether two tables give the same series, but for a rare revision."""
    (times_a, values_a), (times_b, values_b) = _series(a, name), _series(b, name)
    if not len(times_a) or not len(times_b):
        return True
    shared, in_a, in_b = np.intersect1d(times_a, times_b, return_indices=True)
    if not len(shared):
        return not a.ticks
    return bool(np.isclose(values_a[in_a], values_b[in_b], rtol=1e-9, atol=0).mean() > 0.9)


def _labels(sources: list[str]) -> list[str]:
    """What tells the sources apart: their paths, less the parts that they share."""
    parts = [PurePath(source).parts for source in sources]
    levels = zip(*parts, strict=False)
    start = next((depth for depth, level in enumerate(levels) if len(set(level)) > 1), 0)
    if len({path[-1] for path in parts}) == 1:
        labels = ["/".join(path[start:-1]) or path[-1] for path in parts]
    else:
        labels = ["/".join(path[start:]) for path in parts]
    bare = [re.sub(r"(\.(csv|tsv|txt|gz|parquet|xlsx))+$", "", label) for label in labels]
    for choice in (bare, labels):
        if len(set(choice)) == len(choice):
            return choice
    return [str(number) for number in range(1, len(sources) + 1)]

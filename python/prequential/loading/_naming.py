"""Which series from different tables or rows are one and the same, and what each is called."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from .._text import some
from ._choices import Choice, Chose
from ._paths import SUFFIX
from ._table import Block, Series, grouped, quoted

_PERIOD = re.compile(r"[-_ .]*(?<![0-9])(19|20)\d\d([-_.]?(Q[1-4]|[01]\d([-_.]?[0-3]\d)?))?(?!\d)")


def settle_names(blocks: list[Block], choices: list[Choice]) -> None:
    """Renames series so that two have one name only if they are parts of one series."""
    every = [each for block in blocks for each in block.series]
    for block in blocks:
        if any(choice.what == Chose.TICKER_COLUMN for choice in block.choices):
            _merge_spellings(block.series, choices)
        else:
            _number_repeats(block.series, choices)
    # Tickers stand in for permanent numbers only if none was ever changed, reused or shared.
    aliases = {(each.name, each.alias) for each in every if each.alias}
    if aliases and len(aliases) == len(dict(aliases)) == len({alias for _, alias in aliases}):
        tickers = dict(aliases)
        for each in every:
            each.name = tickers.get(each.name, each.name)
    for depth in range(max(len(each.labels) for each in every)):
        _part_by_label(
            [e for e in every if len(e.labels) > depth], depth, blocks[0].axis == "date", choices
        )
    for each in every:
        each.name = "time (2)" if each.name == "time" else each.name  # The frame has taken it.
    if len(blocks) > 1:
        _join_periods(blocks)
        _part_rivals(blocks, choices)


def _number_repeats(series: list[Series], choices: list[Choice]) -> None:
    taken, seen = {each.name for each in series}, Counter[str]()
    for each in series if len(taken) < len(series) else ():
        seen[name := each.name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            each.name = f"{name} ({seen[name]})"
            choices.append(Choice(Chose.RENAMED, quoted(each.name)))


def _merge_spellings(series: list[Series], choices: list[Choice]) -> None:
    """Joins "aapl" to "AAPL", unless both are priced at one time and so are different series."""
    spellings = grouped(
        series, lambda e: unicodedata.normalize("NFKC", e.name).casefold().rstrip(".")
    )
    for group in (group for group in spellings.values() if len({e.name for e in group}) > 1):
        alike = grouped(group, lambda each: each.labels).values()
        stamps = [np.concatenate([np.unique(each.times) for each in own]) for own in alike]
        if all(len(np.unique(times)) == len(times) for times in stamps):
            usual = max(group, key=lambda each: len(each.times)).name
            choices.append(Choice(Chose.SPELLINGS, quoted(usual)))
            for each in group:
                each.name = usual


def _part_by_label(series: list[Series], depth: int, is_daily: bool, choices: list[Choice]) -> None:
    """Parts a series that is priced under several labels at once. One that only moves is whole."""
    for group in grouped(series, lambda each: each.name).values():
        variants = grouped(group, lambda each: each.labels[depth][1]).values()
        if len(variants) == 1:
            continue
        spans = sorted(
            (min(e.times.min() for e in v), max(e.times.max() for e in v)) for v in variants
        )
        is_contested = any(later[0] <= earlier[1] for earlier, later in pairwise(spans))
        if is_contested and is_daily:
            times, values = np.hstack([(each.times, each.values) for each in group])
            priced = np.unique([times, values], axis=1)
            priced = priced[0, ~np.isnan(priced[1])]
            is_contested = len(np.unique(priced)) < len(priced)
        for each in group if is_contested else ():
            column, label = each.labels[depth]
            each.name += f" ({label})" if label else ""
            choices.append(Choice(Chose.LABELLED, column))


def _rivals(series: list[Series]) -> Iterable[tuple[Series, Series]]:
    """Each series with the earlier one that reaches furthest, if they mostly cover one time."""
    spans = sorted(((e.times.min(), e.times.max(), e) for e in series), key=lambda span: span[:2])
    a = spans[0]
    for b in spans[1:]:
        if b[0] <= a[1] and 2 * (min(a[1], b[1]) - b[0]) >= min(a[1] - a[0], b[1] - b[0]):
            yield a[2], b[2]
        a = b if b[1] >= a[1] else a


def _join_periods(blocks: list[Block]) -> None:
    """Gives one name to files such as AAPL_2023 and AAPL_2024, if one follows the other."""
    families: dict[str, list[Series]] = defaultdict(list)
    for block in blocks:
        if block.named_by_file and len(block.series) == 1 and block.axis not in ("row", "step"):
            name = block.series[0].name
            # A file named only for its period takes its folder's name.
            family = _PERIOD.sub("", name).strip("-_ .") or PurePath(block.source).parent.name
            if family and not re.fullmatch(r"\d+\.[A-Za-z]{1,2}", name):  # "2020.HK" is a ticker.
                families[family] += block.series
    for family, series in families.items():
        if len(series) > 1 and not any(_rivals(series)):
            for each in series:
                each.name = family


def _part_rivals(blocks: list[Block], choices: list[Choice]) -> None:
    """Joins tables' series of one name where they agree, and otherwise names each by its file."""
    outcomes = defaultdict(list)
    holders = grouped(((b, e) for b in blocks for e in b.series), lambda held: held[1].name)
    for name, held in holders.items():
        tables = {id(block): block for block, _ in held}
        if len(tables) == 1:
            continue
        rivals = _rivals([each for _, each in held])
        if all(a.labels != b.labels or _agree(a, b, held[0][0].ticks) for a, b in rivals):
            outcomes[Chose.JOINED].append(quoted(name))
            continue
        outcomes[Chose.PARTED].append(quoted(name))
        labels = dict(zip(tables, _labels([b.source for b in tables.values()]), strict=True))
        alone = len(tables) == len(blocks) and all(block.named_by_file for block in blocks)
        for block, each in held:
            each.name = labels[id(block)] if alone else f"{name} ({labels[id(block)]})"
    choices += [Choice(what, some(names)) for what, names in outcomes.items()]


def _agree(a: Series, b: Series, are_ticks: bool) -> bool:
    """Whether two tables give the same series, but for a rare revision."""
    in_a, in_b = ~np.isnan(a.values), ~np.isnan(b.values)
    shared, at_a, at_b = np.intersect1d(a.times[in_a], b.times[in_b], return_indices=True)
    if not len(shared):
        return not (are_ticks and in_a.any() and in_b.any())
    ours, theirs = a.values[in_a][at_a], b.values[in_b][at_b]
    return bool((np.abs(ours - theirs) <= 1e-9 * np.abs(ours)).mean() > 0.9)


def _labels(sources: list[str]) -> list[str]:
    """What tells the sources apart: their paths, less the parts that they share."""
    parts = [PurePath(source).parts for source in sources]
    levels = zip(*parts, strict=False)
    start = next((depth for depth, level in enumerate(levels) if len(set(level)) > 1), 0)
    end = -1 if len({path[-1:] for path in parts}) == 1 else None
    labels = ["/".join(path[start:end] or path[-1:]) for path in parts]
    for choice in ([SUFFIX.sub("", label, count=1) for label in labels], labels):
        if len(set(choice)) == len(choice):
            return choice
    return [str(number) for number in range(1, len(sources) + 1)]

"""Runs the stages of loading in turn: find, read, name and align."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import PurePath
from typing import Any

import polars as pl

from .._spelling import option
from .._text import some
from ..errors import InputError
from ._aligning import align, check_alike
from ._choices import Choice, Chose
from ._clean import clean_panel
from ._files import Reader, blaming
from ._folders import date_by_name, is_listing, lesser_fields
from ._frames import frame_table, named_frames
from ._layout import make_plans
from ._naming import settle_names
from ._panel import Origins, Panel
from ._paths import as_paths, find_files
from ._reading import read_block
from ._table import Block, Overrides, grouped
from ._words import role
from ._zones import check_zone


def build(data: Any, overrides: Overrides) -> Panel:
    if overrides.zone is not None and overrides.zone != "local":
        check_zone(overrides.zone)
    if isinstance(data, pl.DataFrame) and overrides == Overrides() and (panel := clean_panel(data)):
        return panel
    paths = as_paths(data)
    return _from_frames(data, overrides) if paths is None else _from_paths(paths, overrides)


def _from_paths(paths: list[str], overrides: Overrides) -> Panel:
    reader = Reader(overrides)
    for source in find_files(paths):
        reader.add(source)
    blocks, strays = reader.finish(), list(reader.strays)
    if not blocks:
        causes = list(map(str, reader.strays.values()))
        raise InputError(f"no file holds prices: {some(causes)}" if causes else "found no table")
    date_by_name(blocks)
    if not all(map(is_listing, blocks)):
        strays += sorted({block.source for block in blocks if is_listing(block)} & reader.optional)
    lesser = lesser_fields([block for block in blocks if block.source not in strays])
    skipped = {Chose.OTHER_FIELDS: sorted(lesser & reader.optional), Chose.STRAYS: strays}
    return _panel(blocks, overrides, skipped)


def _from_frames(data: Any, overrides: Overrides) -> Panel:
    blocks = []
    for name, frame in named_frames(data).items():
        with blaming(name) if name else nullcontext():
            table = frame_table(frame)
            for plan in make_plans(table, overrides):
                is_alone = len(table.columns) - len(plan.labels) == len(plan.picks) == 1
                stem = name or (is_alone and plan.picks[0].field) or "series"
                blocks.append(block := read_block(table, plan, overrides, name, stem))
                is_lone = name and not plan.keys and len(block.series) == 1
                # A list has no names to give, so there a column keeps a name of its own.
                if is_lone and (isinstance(data, Mapping) or role(block.series[0].name)):
                    block.series[0].name, block.named_by_file = name, True
    return _panel(blocks, overrides, {Chose.OTHER_FIELDS: sorted(lesser_fields(blocks))})


def _panel(blocks: list[Block], overrides: Overrides, skipped: dict[Chose, list[str]]) -> Panel:
    left_out = {path for paths in skipped.values() for path in paths}
    blocks = [block for block in blocks if block.source not in left_out]
    kind, choices = overrides.kind or _stated_kind(blocks), list[Choice]()
    check_alike(blocks, overrides.bar_times, choices)
    settle_names(blocks, choices)
    data = align(blocks, overrides, choices)
    for reason, paths in skipped.items():
        choices += [Choice(reason, some([PurePath(p).name for p in paths], 10))] * bool(paths)
    origins: Origins = {}
    closes = {}
    for block, each in ((b, each) for b in blocks for each in b.series):
        origins.setdefault(each.name, []).append((block.source, each.column))
        if each.closes is not None:
            closes[each.name] = each.times, each.closes
    notes = [*_table_notes(blocks), *(choice.words() for choice in dict.fromkeys(choices))]
    panel = Panel(data, notes, kind, closes, origins)
    divided = (b for b in blocks if any(choice.what is Chose.PERCENT for choice in b.choices))
    panel.in_percent = tuple(each.name for block in divided for each in block.series)
    return panel


def _stated_kind(blocks: list[Block]) -> str | None:
    by_kind = {block.kind: block for block in reversed(blocks)}
    if "prices" in by_kind and "returns" in by_kind:
        raise InputError(
            f"{by_kind['prices'].file_name} holds prices and {by_kind['returns'].file_name} "
            f"holds returns; load them separately, or pass {option('column')}"
        )
    return blocks[0].kind if len(by_kind) == 1 else None


def _table_notes(blocks: list[Block]) -> list[str]:
    """Each choice once, with the files that it is about unless it is about them all."""
    total, notes = len({block.source for block in blocks}), []
    made = grouped(((c, block) for block in blocks for c in block.choices), lambda pair: pair[0])
    for choice, pairs in made.items():
        files = {block.source: block for _, block in pairs}.values()
        notes.append(
            choice.words("" if len(files) == total else some([b.file_name for b in files]))
        )
    return notes

"""Runs the stages of loading in turn: find, read, name and align."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from itertools import cycle
from pathlib import PurePath
from typing import Any

from .._text import some
from ..errors import InputError
from ._aligning import align, check_alike, file_name
from ._axis import rows_by_series
from ._files import Reader, blaming
from ._folders import date_by_name, lesser_fields
from ._frames import frame_table, named_frames
from ._layout import make_plans
from ._long import part_alike
from ._naming import settle_names
from ._panel import Panel, StampedCloses
from ._paths import as_paths, find_files
from ._reading import read_block
from ._table import Block, Options
from ._words import role
from ._zones import check_zone


def build(data: Any, options: Options) -> Panel:
    if options.zone is not None and options.zone != "local":
        check_zone(options.zone)
    paths = as_paths(data)
    return _from_frames(data, options) if paths is None else _from_paths(paths, options)


def _from_paths(paths: list[str], options: Options) -> Panel:
    reader = Reader(options)
    for source in find_files(paths):
        reader.add(source)
    blocks = date_by_name(reader.finish())
    strays = [path for path, _ in reader.strays]
    if not all(map(_is_listing, blocks)):
        listings = {block.source for block in blocks if _is_listing(block)} & reader.optional
        blocks = [block for block in blocks if block.source not in listings]
        strays += sorted(listings)
    if not blocks:
        causes = [str(error) for _, error in reader.strays]
        raise InputError(f"no file holds prices: {some(causes)}" if causes else "found no table")
    return _panel(blocks, options, lesser_fields(blocks) & reader.optional, strays)


def _from_frames(data: Any, options: Options) -> Panel:
    blocks = []
    for name, frame in named_frames(data).items():
        with blaming(name) if name else nullcontext():
            table = frame_table(frame)
            table.among_others = bool(name)
            if not table.kinds:
                raise InputError("no numeric column was found: there are no columns")
            for plan in make_plans(table, options):
                block = read_block(table, plan, options, name, name or "series")
                is_lone = name and block.codes is None and len(block.names) == 1
                # A list has no names to give, so there a column keeps a name of its own.
                if is_lone and (isinstance(data, Mapping) or role(block.names[0])):
                    block = block._replace(names=[name], named_by_file=True)
                blocks.append(block)
    return _panel(blocks, options, lesser_fields(blocks), [])


def _is_listing(block: Block) -> bool:
    """Whether a table, if it lies beside dated prices, is of tickers, weights or results."""
    one_row_each = block.codes is not None and len(block.codes) == len(block.names)
    return block.axis in ("row", "step") or (one_row_each and len(set(block.times)) > 1)


def _panel(blocks: list[Block], options: Options, lesser: set[str], strays: list[str]) -> Panel:
    reasons = {"other fields of the same series": sorted(lesser), "no dated prices": strays}
    closing_notes = [
        f"Skipped {some([PurePath(path).name for path in skipped], 10)}: {reason}."
        for reason, skipped in reasons.items()
        if skipped
    ]
    blocks = part_alike([block for block in blocks if block.source not in lesser])
    notes = _merged_notes(blocks)
    kind = options.kind or _stated_kind(blocks)
    blocks = settle_names(check_alike(blocks, options.bar_times, notes), notes)
    frame = align(blocks, options, notes)
    return Panel(frame, dict.fromkeys(notes + closing_notes), kind, _stamped_closes(blocks))


def _stamped_closes(blocks: list[Block]) -> StampedCloses:
    found: StampedCloses = {}
    stamped = [(block, block.closes) for block in blocks if block.closes is not None]
    for block, closes in stamped:
        groups = rows_by_series(block.codes, len(closes))
        for name, rows in zip(block.names, cycle(groups)):
            found[name] = block.times[rows], closes[rows]
    return found


def _stated_kind(blocks: list[Block]) -> str | None:
    by_kind = {block.kind: block for block in reversed(blocks)}
    if "prices" in by_kind and "returns" in by_kind:
        raise InputError(
            f"{file_name(by_kind['prices'])} holds prices and {file_name(by_kind['returns'])} "
            "holds returns; load them separately, or pass column="
        )
    return blocks[0].kind if len(by_kind) == 1 else None


def _merged_notes(blocks: list[Block]) -> list[str]:
    """Each note once, with the files that it is about unless it is about them all."""
    about: dict[str, dict[str, Block]] = {}
    for block in blocks:
        for note in block.notes:
            about.setdefault(note, {})[block.source] = block
    total = len({block.source for block in blocks})
    return [
        note if len(own) == total else f"{note[:-1]} ({some([*map(file_name, own.values())])})."
        for note, own in about.items()
    ]

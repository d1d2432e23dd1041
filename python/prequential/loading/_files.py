"""Reads many files into blocks: each by its own layout, and those that share one together."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, zip_longest

import numpy as np
import polars as pl

from .._forks import stop_if_abandoned
from .._text import cause_of, printable
from ..errors import InputError
from ._choices import Choice
from ._dates import ORDERS
from ._decoding import as_utf8
from ._delimited import TextTable, parse
from ._frames import any_zone, stored_table
from ._json import is_json, json_as_csv
from ._layout import ColumnPlan, make_plans
from ._paths import SMALL_BYTES, Bytes, LargeFile, Source, contents
from ._reading import read_block
from ._table import AmbiguousDates, Block, NotPrices, Overrides, RawTable


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Names the file in any error from reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{printable(path)}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"{printable(path)}: it cannot be read, and may be damaged: {cause_of(error)}"
        ) from None


@dataclass
class _Batch:
    """Text files that start with the same header as one whose names alone gave its plan."""

    model: TextTable
    plan: ColumnPlan
    files: list[tuple[Source, bytes]] = field(default_factory=list)
    size: int = 0

    def tables(self) -> Iterator[TextTable]:
        """Each file's table from one pass over them all, or none if any file is not plain."""
        start, labels, values = len(self.model.heading), self.plan.labels, self.plan.values
        bodies = [memoryview(text)[start:] for _, text in self.files]
        lengths = (np.count_nonzero(np.asarray(body) == ord("\n")) for body in bodies)
        ends = list(accumulate(map(int, lengths)))
        try:
            whole, faults = self.model.parse(b"".join(bodies), labels, values)
        except InputError:
            return
        is_plain = all(column.dtype == pl.Float64 for column in whole[len(labels) :])
        if is_plain and not faults and len(whole[0]) == ends[-1]:
            for (_, text), (first, end) in zip(self.files, pairwise([0, *ends]), strict=True):
                own = (column.slice(first, end - first) for column in whole)
                ready = dict(zip(labels + values, own, strict=True))
                yield replace(self.model, text=text, ready=ready)


class Reader:
    """Collects the blocks of the files that it is given, and those that it passed over."""

    def __init__(self, overrides: Overrides) -> None:
        self.overrides = overrides
        self.strays: dict[str, NotPrices] = {}
        self.optional: set[str] = set()
        self._blocks: dict[str, list[Block]] = {}
        self._batches: list[_Batch] = []
        self._date_orders: dict[str, set[str]] = {}
        self._undecided: list[tuple[RawTable, Source, AmbiguousDates]] = []

    def add(self, file: Source) -> None:
        with blaming(file.path):
            members = list(contents(file))
        for source, data in members:
            with self._reading(source):
                self._add_data(source, data)

    def finish(self) -> list[Block]:
        """Every block, in the order of the files."""
        for batch in self._batches:
            self._flush(batch)
        for table, source, error in self._undecided:
            orders = self._date_orders.get(repr(table.header), set())
            with self._reading(source):
                if len(orders) != 1:
                    raise error
                self._read(table, source, order=min(orders))
        return [block for blocks in self._blocks.values() for block in blocks]

    @contextmanager
    def _reading(self, source: Source) -> Iterator[None]:
        stop_if_abandoned()
        self._blocks.setdefault(source.path, [])
        if source.found:
            self.optional.add(source.path)
        try:
            with blaming(source.path):
                yield
        except NotPrices as error:
            if not source.found:
                raise
            self.strays[source.path] = error

    def _add_data(self, source: Source, data: Bytes) -> None:
        start = data[:6]
        if start.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            file = data.path if isinstance(data, LargeFile) else io.BytesIO(data)
            with any_zone():
                if start.startswith(b"PAR1"):
                    rows = pl.scan_parquet(file, glob=False, hive_partitioning=False)
                else:
                    rows = (pl.read_ipc if start == b"ARROW1" else pl.read_ipc_stream)(file).lazy()
                self._read(stored_table(rows), source)
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            self._add_workbook(source, data[:])
        elif is_json((text := as_utf8(data, self.overrides.encoding))[:200]):
            self._read(parse(json_as_csv(text[:]), self.overrides._replace(separator=",")), source)
        else:
            self._add_text(source, text)

    def _add_workbook(self, source: Source, data: bytes) -> None:
        from ._workbook import sheets  # It brings in `zipfile`, which text never needs.

        texts, dated = dict(sheets(data, self.overrides.sheet)), []
        for name, text in texts.items():
            # A lone column may hold whole lines of CSV.
            overrides = self.overrides._replace(separator=None if text[:1] == b'"' else ",")
            if len(texts) == 1:
                return self._read(parse(text, overrides), source)
            with self._reading(sheet := Source(f"{source.path}/{name}", True)):
                self._read(parse(text, overrides), sheet)
            dated += [block for block in self._blocks[sheet.path] if block.axis != "row"]
        # A sheet's name is a series' name only where there are several sheets of prices.
        if len(dated) == 1 and dated[0].named_by_file and len(dated[0].series) == 1:
            dated[0].series[0].name = source.stem

    def _add_text(self, source: Source, text: Bytes) -> None:
        for batch in self._batches[-8:]:
            # The end of a file that may be cut short is checked on its own.
            is_whole = text[-1:] == b"\n" or batch.model.columns[-1] not in batch.plan.values
            if isinstance(text, bytes) and text.startswith(batch.model.heading) and is_whole:
                batch.files.append((source, text if text.endswith(b"\n") else text + b"\n"))
                batch.size += len(text)
                return self._flush(batch) if batch.size > SMALL_BYTES else None
        table = parse(text, self.overrides)
        plans = make_plans(table, self.overrides)
        by_names_alone = len(plans) == 1 and table.header and not table.fetched
        if by_names_alone and table.text is text:
            self._batches.append(_Batch(replace(table, text=b""), plans[0]))
        self._read(table, source, plans)

    def _flush(self, batch: _Batch) -> None:
        tables = batch.tables() if batch.files else ()
        for (source, text), table in zip_longest(batch.files, tables):
            with self._reading(source):
                self._read(table or parse(text, self.overrides), source, [batch.plan] * bool(table))
        batch.files, batch.size = [], 0

    def _read(
        self,
        table: RawTable,
        source: Source,
        plans: Sequence[ColumnPlan] = (),
        order: str | None = None,
    ) -> None:
        overrides = self.overrides._replace(date_order=order) if order else self.overrides
        try:
            plans = plans or make_plans(table, overrides)
            blocks = [
                read_block(table, plan, overrides, source.path, source.stem) for plan in plans
            ]
        except AmbiguousDates as error:
            self._undecided.append((table, source, error))
            return
        self._blocks[source.path] = blocks
        for name, chosen in ORDERS.items():
            if Choice(chosen) in blocks[0].choices:
                self._date_orders.setdefault(repr(table.header), set()).add(name)

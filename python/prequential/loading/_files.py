"""Reads many files into blocks: each by its own layout, and those that share one together."""

from __future__ import annotations

import copy
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import polars as pl

from .._text import printable
from ..errors import InputError
from . import _delimited, _workbook
from ._cells import EMPTY, kind_of
from ._dates import ORDER_NOTES
from ._delimited import Delimited
from ._frames import typed_table
from ._layout import Plan, make_plans
from ._numbers import plain_floats
from ._paths import Source, contents
from ._reading import read_block
from ._table import AmbiguousDates, Block, NotPrices, Options, Table, check_room, distinct

_BATCH_BYTES = 1 << 24
_TYPED_READERS: dict[bytes, Callable[[io.BytesIO], pl.DataFrame]] = {
    b"PAR1": lambda file: _collected(pl.scan_parquet(file)),
    b"ARRO": lambda file: _collected(pl.scan_ipc(file)),
    b"\xff\xff\xff\xff": pl.read_ipc_stream,
}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Names the file in any error from reading it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{printable(path)}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = printable(str(error).partition("\n")[0][:200])
        raise InputError(
            f"{printable(path)}: it cannot be read, and may be damaged: {cause}"
        ) from None


def _collected(rows: pl.LazyFrame) -> pl.DataFrame:
    check_room(rows.select(pl.len()).collect().item() * len(rows.collect_schema()))
    return rows.collect()


class _Batch:
    """Text files that start with the same header as one whose names alone gave its plan."""

    def __init__(self, model: Delimited, plan: Plan) -> None:
        self.model = model
        self.plan = plan
        self.files: list[tuple[Source, bytes]] = []
        self.size = 0

    def tables(self) -> list[Table] | None:
        """Each file's columns from one pass over them all, or None if any file is not plain."""
        texts = [text for _, text in self.files]
        start = len(self.model.heading)
        lengths = [np.count_nonzero(np.frombuffer(t, np.uint8)[start:] == ord("\n")) for t in texts]
        try:
            columns = self.model.format.read(texts, self.plan.columns)
        except (InputError, pl.exceptions.PolarsError):
            return None
        if len(columns[0]) != sum(lengths):
            return None
        fetched = dict(zip(self.plan.columns, columns, strict=True))
        for index in (index for pick in self.plan.picks for index in pick.columns):
            if fetched[index].dtype == pl.String:
                floats = plain_floats(fetched[index]) if index in self.model.format.floats else None
                if floats is None:
                    return None
                markers = fetched[index].filter(floats.is_null()).drop_nulls().unique()
                if any(kind_of(marker.strip()) != EMPTY for marker in markers):
                    return None  # A word may be the header of a second table.
                fetched[index] = floats
        if len(dates := self.plan.time.dates) == 1:
            fetched[dates[0]] = _as_iso_dates(fetched[dates[0]])
        tables, first = [], 0
        for length in lengths:
            table = copy.copy(self.model.table)
            table.fetched = {i: column.slice(first, int(length)) for i, column in fetched.items()}
            tables.append(table)
            first += int(length)
        return tables


def _as_iso_dates(column: pl.Series) -> pl.Series:
    """`column` as dates if it has only the one spelling that needs no decision."""
    if column.dtype != pl.String or len(column[0] or "") != 10:
        return column
    codes, texts = distinct(column)
    dates = texts.str.to_date("%Y-%m-%d", strict=False)
    plain = dates.null_count() == 0 and texts.str.contains(r"^\d{4}-\d\d-\d\d$").all()
    return dates.gather(codes) if plain else column


class Reader:
    """Collects the blocks of the files that it is given, and those that it passed over."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.blocks: list[Block] = []
        self.strays: list[tuple[str, NotPrices]] = []
        self.optional: set[str] = set()
        self._order: dict[str, int] = {}
        self._batches: list[_Batch] = []
        self._date_orders: dict[str, set[str]] = {}
        self._undecided: list[tuple[Table, Source, str, AmbiguousDates]] = []

    def add(self, file: Source) -> None:
        with blaming(file.path):
            members = list(contents(file))
        for source, data in members:
            self._order[source.path] = len(self._order)
            with self._reading(source):
                self._add_data(source, data)

    def finish(self) -> list[Block]:
        """Every block, in the order of the files."""
        for batch in self._batches:
            self._flush(batch)
        for table, source, stem, error in self._undecided:
            orders = self._date_orders.get(repr(table.header), set())
            with self._reading(source):
                if len(orders) != 1:
                    raise error
                self._read(table, source, stem, self.options._replace(date_order=min(orders)))
        return sorted(self.blocks, key=lambda block: self._order[block.source])

    @contextmanager
    def _reading(self, source: Source) -> Iterator[None]:
        if source.found:
            self.optional.add(source.path)
        try:
            with blaming(source.path):
                yield
        except NotPrices as error:
            if not source.found:
                raise
            self.strays.append((source.path, error))

    def _add_data(self, source: Source, data: bytes) -> None:
        if data[:4] in _TYPED_READERS and (data[:4] != b"ARRO" or data.startswith(b"ARROW1")):
            frame = _TYPED_READERS[data[:4]](io.BytesIO(data))
            table = typed_table([frame.columns], frame.get_columns(), in_memory=False)
            self._read(table, source, source.stem, self.options)
        elif data.startswith(_WORKBOOKS):
            self._add_workbook(source, data)
        else:
            self._add_text(source, _delimited.as_utf8(data, self.options.encoding))

    def _add_workbook(self, source: Source, data: bytes) -> None:
        book, sheets = _workbook.open_workbook(data, self.options.sheet)
        before = len(self.blocks)
        for name in sheets:
            sheet = Source(f"{source.path}/{name}", True) if len(sheets) > 1 else source
            self._order.setdefault(sheet.path, len(self._order))
            try:
                table = _workbook.sheet_table(book, name, self.options)
                self._read(table, sheet, name if len(sheets) > 1 else source.stem, self.options)
                self.optional.update([sheet.path] if sheet.found else [])
            except NotPrices as error:
                if len(sheets) == 1:
                    raise
                self.strays.append((sheet.path, error))
        # A sheet's name is a series' name only where there are several sheets of prices.
        dated = [i for i in range(before, len(self.blocks)) if self.blocks[i].axis != "row"]
        if len(dated) == 1 and (block := self.blocks[dated[0]]).named_by_file:
            names = [source.stem] if len(block.names) == 1 else block.names
            self.blocks[dated[0]] = block._replace(names=names)

    def _add_text(self, source: Source, text: bytes) -> None:
        for batch in self._batches[-8:]:
            if text.startswith(batch.model.heading) and len(text) < _BATCH_BYTES:
                batch.files.append((source, text if text.endswith(b"\n") else text + b"\n"))
                batch.size += len(text)
                if batch.size > _BATCH_BYTES:
                    self._flush(batch)
                return
        parsed = _delimited.parse(text, self.options)
        plans = make_plans(parsed.table, self.options)
        by_names_alone = len(plans) == 1 and not parsed.table.fetched
        self._read(parsed.table, source, source.stem, self.options, plans)
        if by_names_alone and parsed.heading and len(text) < _BATCH_BYTES:
            model = copy.copy(parsed.table)
            model.fetched, model.fetch = {}, partial(parsed.format.read, [])
            self._batches.append(_Batch(parsed._replace(table=model), plans[0]))

    def _flush(self, batch: _Batch) -> None:
        tables = batch.tables() if batch.files else None
        for place, (source, text) in enumerate(batch.files):
            with self._reading(source):
                with suppress(NotPrices):  # Its column may be empty, and another be right.
                    if tables:
                        self._read(tables[place], source, source.stem, self.options, [batch.plan])
                        continue
                table = _delimited.parse(text, self.options).table
                self._read(table, source, source.stem, self.options)
        batch.files, batch.size = [], 0

    def _read(
        self,
        table: Table,
        source: Source,
        stem: str,
        options: Options,
        plans: list[Plan] | None = None,
    ) -> None:
        try:
            plans = plans or make_plans(table, options)
            blocks = [read_block(table, plan, options, source.path, stem) for plan in plans]
        except AmbiguousDates as error:
            self._undecided.append((table, source, stem, error))
            return
        self.blocks += blocks
        for order, note in ORDER_NOTES.items():
            if note in blocks[0].notes:
                self._date_orders.setdefault(repr(table.header), set()).add(order)

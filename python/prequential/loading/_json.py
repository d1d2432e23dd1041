"""Tables in JSON and JSON Lines, as exchanges' APIs and data frames write them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from .._arrays import check_memory
from ..errors import InputError
from ._cells import DATE, kind_of
from ._delimited import as_csv
from ._stamps import number_format
from ._table import NotPrices
from ._words import FIELDS, VALUES, preference, role

_OBJECT_BYTES = 12
_HEADER_KEYS = ("columns", "column_names", "fields", "headers")


class _Found(NamedTuple):
    """A table, and the ticker or key under which it lies."""

    key: str
    header: list[str]
    rows: list[list[Any]]


def is_json(start: bytes) -> bool:
    return bool(re.search(rb'(?m)^\s*(\{\s*["}]|\[\s*[{\[\]]|\[\s*["\d][^\]]*,)', start))


def json_as_csv(text: bytes) -> bytes:
    """The largest table in `text`, with any of the same columns that lie under other keys."""
    check_memory(len(text) * _OBJECT_BYTES)
    try:
        tables = [table for table in _tables(_document(text.decode()), "") if table.rows]
    except (ValueError, RecursionError) as error:
        is_numeric = 10 * len(re.findall(rb"\d", text[:4096])) > len(text[:4096])
        raise (InputError if is_numeric else NotPrices)(
            f"it is not whole JSON, and may be cut short: {error}"
        ) from None
    if not tables:
        raise NotPrices("it is JSON that holds no table, as an API's error does")
    largest = max(tables, key=lambda table: len(table.rows) * len(table.rows[0]))
    shape = largest.header, len(largest.rows[0])
    alike = [table for table in tables if (table.header, len(table.rows[0])) == shape]
    keys, header = {table.key for table in alike}, largest.header
    field = min((key for key in keys if role(key) in VALUES), key=preference, default=None)
    if field and not header and shape[1] == 2:  # A list of times and values for each field.
        header = ["snapped_at" if "market_caps" in keys else "time", field]
        alike = [table for table in alike if table.key == field]
    elif len(keys) > 1:
        header = header and [*header, "symbol"]
        alike = [t._replace(rows=[[*row, t.key] for row in t.rows]) for t in alike]
    return as_csv(chain([header] if header else [], *(table.rows for table in alike)))


def _document(text: str) -> Any:
    """One value, or the list of those that follow one another."""
    # A fourth decimal keeps 1.234 from being read as a thousand.
    decoder = json.JSONDecoder(parse_float=lambda x: x + "0" * (x[-4:-3] == "."), parse_int=str)
    values, end, start = [], 0, re.compile(r"\S")
    while found := start.search(text, end):
        value, end = decoder.raw_decode(text, found.start())
        values.append(value)
    return values[0] if len(values) == 1 else values


def _is_list(node: Any) -> bool:
    return isinstance(node, list) and not any(isinstance(item, list | dict) for item in node)


def _are_times(keys: dict[str, Any]) -> bool:
    first = next(iter(keys), "")
    return kind_of(first) == DATE or (first.isdecimal() and number_format(int(first)) != "count")


def _leaves(node: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The members of nested objects. Those under a field, such as "bid", keep its name."""
    for key, value in node.items():
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if isinstance(value, dict) and not _are_times(value):
            yield from _leaves(value, key if role(key) in ("bid", "ask", "mid") else prefix)
        else:
            yield f"{prefix} {'close' if key == 'c' else key}" if prefix else key, value


def _records(key: str, records: list[dict[str, Any]]) -> _Found:
    header = list({k: 0 for r in records for k, v in r.items() if not isinstance(v, list | dict)})
    return _Found(key, header, [[record.get(name) for name in header] for record in records])


def _tables(node: Any, key: str) -> Iterator[_Found]:
    if isinstance(node, list) and all(map(_is_list, node)):
        yield _Found(key, [], [row for row in node if row])
    elif isinstance(node, list):
        inner = [table for item in node for table in _tables(item, key) if len(table.rows) > 1]
        records = [dict(_leaves(item)) for item in node if isinstance(item, dict) and not inner]
        yield from inner or [_records(key, records)]
    elif isinstance(node, dict) and _are_times(node):
        rows = (v if isinstance(v, dict) else {key or "value": v} for v in node.values())
        yield _records(
            key, [{"date": t, **dict(_leaves(row))} for t, row in zip(node, rows, strict=True)]
        )
    elif isinstance(node, dict):
        yield from _tables_in_object(node, key)


def _tables_in_object(node: dict[str, Any], key: str) -> Iterator[_Found]:
    named = (v for k, v in node.items() if isinstance(v, str) and role(k) == "ticker")
    key = next(named, key)
    header = next((node[name] for name in _HEADER_KEYS if _is_list(node.get(name))), None)
    if header and isinstance(rows := node.get("data"), list) and all(map(_is_list, rows)):
        if isinstance(index := node.get("index"), list):
            header, rows = ["", *header], [[t, *row] for t, row in zip(index, rows, strict=True)]
        yield _Found(key, list(map(str, header)), rows)
        return
    columns = [value for value in node.values() if isinstance(value, dict) and value]
    if len(columns) == len(node) and all(_is_list([*c.values()]) for c in columns):
        index = {label: 0 for column in columns for label in column}
        if _are_times(index) or "0" in index:  # An object for each column, keyed by the row.
            yield _Found(key, ["", *node], [[i, *(c.get(i) for c in columns)] for i in index])
            return
    if lengths := [len(value) for value in node.values() if _is_list(value) and len(value) > 1]:
        lists = {k: v for k, v in _leaves(node) if _is_list(v) and len(v) == max(lengths)}
        yield _Found(key, list(lists), list(map(list, zip(*lists.values(), strict=True))))
    for name, value in node.items():
        if isinstance(value, dict) or (isinstance(value, list) and not _is_list(value)):
            is_wrapper = key and role(name) not in FIELDS and key in node.values()
            yield from _tables(value, key if is_wrapper else name)

"""What a monitor remembers of its input, so that later rows are read as the history was."""

from __future__ import annotations

import json
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._arrays import numbers
from .._text import some, suggestion
from ..errors import FormatError, InputError
from ..loading import DAY, is_frame, load
from ._clocks import closing_times, per_series
from ._input import Closes, Input, is_array

if TYPE_CHECKING:
    from .._core.scan import _Times

NAIVE = "naive"


class Rule(NamedTuple):
    """A clock on any date: that of the series `name` with this `close`, so much `later`."""

    name: str
    close: str | None
    later: int | None
    """In microseconds, or `None` if the clock has no known time."""
    is_certain: bool

    def usual(self, days: NDArray[np.int32], *, is_dated: bool) -> NDArray[np.int64]:
        if is_dated:
            dates = days.astype("datetime64[D]")
            for instants in closing_times([self.name], dates, self.close).instants:
                if instants is not None:
                    return instants
        return days.astype(np.int64) * DAY


class Stream(NamedTuple):
    names: list[str]
    axis: str
    """"rows", "dates", "naive" for times with no zone, or a zone."""
    rules: list[Rule] | None
    """The clocks of daily rows."""
    clock_of: list[int | None]
    options: dict[str, Any]
    """The keywords that would start this monitor again."""
    in_percent: list[str]
    stamp: int | None
    """For daily bars with a zoned time of day, how long after the date's start in UTC it is."""

    @classmethod
    def of(
        cls,
        source: Input,
        times: _Times | None,
        labels: list[str | None],
        closes: Closes,
        settings: dict[str, Any],
    ) -> Self:
        options = {name: settings[name] for name in ("lags", "fdr")}
        options["kind"] = settings["kind"] or "auto"
        for side in ("sources", "targets"):
            options[side] = settings[side] and [source.names[place] for place in settings[side]]
        options["closes"] = closes
        if not isinstance(closes, str | None):
            each = zip(source.names, per_series(source.names, closes), strict=True)
            options["closes"] = {name: close for name, close in each if close}
        stamps = [at[-1] for _, at in (source.stamped_closes or {}).values()]
        habits = options, list(source.in_percent), int(stamps[0]) if stamps else None
        if not isinstance(times, tuple):
            return cls(source.names, _axis(source.time), None, [], *habits)
        days, clocks, clock_of = times
        rules: list[Rule] = []
        given = per_series(source.names, options["closes"])
        # Two exchanges may close together throughout a short history, so each keeps its own rule.
        keys = list(zip(clock_of, labels, strict=True))
        places: dict[tuple[int | None, str | None], int] = {}
        for first, (clock, label) in enumerate(keys):
            if clock is None or (clock, label) in places:
                continue
            places[clock, label], (instants, is_certain) = len(rules), clocks[clock]
            rule = Rule(source.names[first], given[first], None, is_certain)
            if instants is not None and len(days):
                # A vendor's stamps, or dates that slipped, may have moved it from the usual time.
                usual = rule.usual(days[-1:], is_dated=source.time is not None)
                rule = rule._replace(later=int(instants[-1] - usual[0]))
            rules.append(rule)
        return cls(source.names, _axis(source.time), rules, list(map(places.get, keys)), *habits)

    def to_text(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_text(cls, text: str, series: int) -> Self:
        try:
            stream = cls(**json.loads(text))
            rules = stream.rules and [Rule(*rule) for rule in stream.rules]
            if len(stream.names) == series:
                return stream._replace(rules=rules)
        except (TypeError, ValueError):
            pass
        raise FormatError("this monitor has no names for its series; open it from Rust")

    def read(self, data: Any, reading: dict[str, Any]) -> tuple[NDArray[Any], pl.Series | None]:
        """New rows with the history's columns, in its order, and their times."""
        if isinstance(data, Input):
            return self._by_name(data.names, self._in_own_units(data), self._own_time(data))
        if not reading:
            if is_array(data):
                values = numbers(data, "the new rows")
                return (values[None] if values.ndim == 1 else values), None
            if is_frame(data) and 0 in getattr(data, "shape", ()):
                return np.empty((0, len(self.names))), None if self.axis == "rows" else self.stamps(
                    []
                )
            if isinstance(data, pl.DataFrame) and (plain := self._plain(data)):
                return self._by_name(*plain)
            if self.axis == "rows" and (bar := _one_bar(data)):
                return self._by_name(list(bar), numbers([[*bar.values()]], "the new bar"), None)
        rows, index = (
            Input.of(load(data, **reading) if reading else data),
            getattr(data, "index", None),
        )
        is_intraday = self.axis not in ("rows", "dates")
        if is_intraday and getattr(index, "tz", None) and len(data) == len(rows.values) == 1:
            rows = rows._replace(time=self.stamps([data.index[0].value // 1000]))
        return self.read(rows, {})

    def _in_own_units(self, rows: Input) -> NDArray[Any]:
        """A file of a few rows may not show that it is in percent, as its history did."""
        values, (then, now) = np.asarray(rows.values), map(set, (self.in_percent, rows.in_percent))
        if not rows.files or then == now:
            return values
        factors = [100.0 ** ((name in then) - (name in now)) for name in rows.names]
        return np.asarray(values / factors)

    def _own_time(self, rows: Input) -> pl.Series | None:
        """One bar does not show whether it is daily, so it is taken to be like the history's."""
        time = rows.time
        if time is None or self.axis == "rows" or (self.axis == "dates") == (time.dtype == pl.Date):
            return time
        if self.axis == "dates":
            if len(time) > 1:
                return time
            later = 0 if self.stamp is None else DAY // 2 - self.stamp
            return self.stamps((_micros(time) + later) // DAY)
        stamps = [at for _, at in (rows.stamped_closes or {}).values() if len(at) == len(time)]
        if not stamps and self.axis != NAIVE:
            raise InputError("bars at midnight alone pass for dates; give the bar before them too")
        midnights = time.to_physical().to_numpy().astype(np.int64) * DAY
        return self.stamps(midnights + (stamps[0] if stamps else 0))

    def _plain(
        self, frame: pl.DataFrame
    ) -> tuple[list[str], NDArray[Any], pl.Series | None] | None:
        """A frame of known series after its times, about which nothing need be guessed."""
        columns, known = frame.get_columns(), set(self.names)
        time = None
        if columns and columns[0].dtype == (pl.Date if self.axis == "dates" else pl.Datetime):
            time = columns.pop(0)
        names = [column.name for column in columns]
        if not names or not known.issuperset(names):
            return None
        if not all(dtype.is_numeric() for dtype in set(frame.dtypes[-len(names) :])):
            return None
        if time is not None:
            stamps = time.to_physical().to_numpy()
            if time.has_nulls() or not (stamps[1:] > stamps[:-1]).all():
                return None
        if len(frame) == 1:
            return names, np.array([frame.row(0)[-len(names) :]], np.float64), time
        return names, numbers(pl.DataFrame(columns), "the new rows"), time

    def _by_name(
        self, names: list[str], values: NDArray[Any], time: pl.Series | None
    ) -> tuple[NDArray[Any], pl.Series | None]:
        if names == self.names:
            return values, time
        places = {name: place for place, name in enumerate(self.names)}
        if new := [name for name in names if name not in places]:
            hint = suggestion(new[0], self.names) or "; start a new one to follow more"
            raise InputError(f"the monitor has no series {some(new)}{hint}")
        whole = np.full((len(values), len(places)), np.nan)
        whole[:, [places[name] for name in names]] = values
        return whole, time

    def times(self, time: pl.Series | None, first: int, count: int) -> _Times | None:
        """The times of `count` rows, as the core takes them. Undated ones start at row `first`."""
        if (found := _words(_axis(time))) != _words(self.axis):
            raise InputError(f"the monitor's rows have {_words(self.axis)}, and these {found}")
        if self.rules is None:
            return None if time is None else _micros(time)
        if time is None:
            days = np.arange(first, first + count, dtype=np.int32)
        else:
            days = time.to_physical().to_numpy()

        def closes(rule: Rule) -> NDArray[np.int64] | None:
            if rule.later is None:
                return None
            return rule.usual(days, is_dated=time is not None and count > 0) + rule.later

        return days, [(closes(rule), rule.is_certain) for rule in self.rules], self.clock_of

    def stamps(self, stamps: Any) -> pl.Series:
        """The core's stamps as row numbers, dates or instants."""
        column = pl.Series(stamps, dtype=pl.Int64)
        if self.axis == "rows":
            return column
        if self.axis == "dates":
            return column.cast(pl.Date)
        return column.cast(pl.Datetime("us", None if self.axis == NAIVE else self.axis))


def _one_bar(data: Any) -> dict[str, Any]:
    """A mapping from names to numbers, such as a pandas row. Anything else gives an empty one."""
    items = list(data.items()) if hasattr(data, "items") else []
    is_bar = all(isinstance(value, Real | None) for _, value in items)
    return {str(name): value for name, value in items} if is_bar else {}


def _micros(time: pl.Series) -> NDArray[np.int64]:
    zone = time.dtype.time_zone if isinstance(time.dtype, pl.Datetime) else None
    return time.cast(pl.Datetime("us", zone)).to_physical().to_numpy()


def _axis(time: pl.Series | None) -> str:
    if time is None:
        return "rows"
    return (time.dtype.time_zone or NAIVE) if isinstance(time.dtype, pl.Datetime) else "dates"


def _words(axis: str) -> str:
    known = {"rows": "no dates", "dates": "dates", NAIVE: "times with no zone"}
    return known.get(axis, "times in a zone")

"""The live monitor."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any, Self

import polars as pl

from .._core import scan as core
from .._files import StrPath, atomic_output
from .._overview import Overview, Result, as_text
from .._scalars import thread_count, whole
from ..errors import DataWarning
from ..loading import load
from . import _forecast_words
from ._forecasts import History, changes, live_links, named, next_step
from ._input import Closes, Input, Names
from ._plan import Kind, Plan
from ._stream import Stream


class Update(Result):
    """What some rows did to a monitor.

    Attributes:
        rows: How many of them were new, or brought values that the last date had lacked.
    """

    def __init__(self, stream: Stream, found: tuple[int, dict[str, Any], list[Any]]) -> None:
        self._stream, (self.rows, self._changes, self._revisions) = stream, found

    @property
    def changes(self) -> pl.DataFrame:
        """The links that were born or that faded: `at`, `change`, and the columns of `links`."""
        return changes(self._stream, self._changes)

    @property
    def revisions(self) -> pl.DataFrame:
        """Each `series` whose values differ from those read before, between `first` and `last`."""
        series, *ends = ([row[part] for row in self._revisions] for part in range(3))
        first, last = map(self._stream.stamps, ends)
        return pl.DataFrame({"series": named(self._stream, series), "first": first, "last": last})

    def summary(self, top: int = 20) -> str:
        """What was revised, and the latest `top` changes, as text."""
        return as_text(self._overview(whole(top, "top")))

    def _overview(self, top: int = 10) -> Overview:
        return _forecast_words.news(self.rows, self.changes, self.revisions, top)


class Monitor(Result):
    """Takes bars as they come, keeps evidence on every pair, and forecasts each target.

    Its links may be looked at after every bar. Everything rests on earlier rows alone, and is the
    same however the rows are cut into updates.

    Args:
        history: Anything that `scan` takes. What the numbers are, and which clocks they keep, is
            settled on it, and again at each update until there are 1,024 rows.
        lags: Lags 1 to `lags` are followed. The default is 3.
        fdr: The expected share of false links to tolerate.
        kind: What the numbers are. "auto" decides for each series.
        closes: When daily prices are taken, as for `scan`.
        sources: The series that may lead. By default, all.
        targets: The series to forecast. By default, all.
        threads: By default, every core.
        reading: Any of `load`'s keywords, for files and frames.
    """

    def __init__(
        self,
        history: Any,
        lags: int | None = None,
        fdr: float = 0.05,
        *,
        kind: Kind = "auto",
        closes: Closes = None,
        sources: Names = None,
        targets: Names = None,
        threads: int | None = None,
        **reading: Any,
    ) -> None:
        known = read_history(history, lags, fdr, kind, closes, sources, targets, threads, reading)
        self._stream, arguments = known.arguments()
        self._core, self._threads = core.Monitor.start(*arguments, known.threads), known.threads

    @classmethod
    def _of(cls, state: core.Monitor, threads: int | None) -> Self:
        monitor = cls.__new__(cls)
        monitor._core, monitor._threads = state, threads
        monitor._stream = Stream.from_text(state.note, len(state.facts()["reading"]))
        return monitor

    def update(self, new_rows: Any, **reading: Any) -> Update:
        """Reads more rows: one bar or an array of them, or a frame or files with the same names.

        Dated rows that it has read already are only compared with what they were. If they differ,
        it warns, keeps what it learnt, and takes the next move from the revised price. Values
        that the last date lacked are no revision: that row is read again.

        If Ctrl-C stops it, it has read all of the rows or none, as `rows` shows.
        """
        update = self._read(new_rows, reading, is_whole=False)
        if update._revisions:
            warnings.warn(_forecast_words.revised(update.revisions), DataWarning, stacklevel=2)
        return update

    def _read(self, data: Any, reading: dict[str, Any], *, is_whole: bool) -> Update:
        """With `is_whole`, undated rows start at the history's first, and not after its last."""
        values, time = self._stream.read(data, reading)
        times = self._stream.times(time, 0 if is_whole else self.rows, len(values))
        return Update(self._stream, self._core.update(values, times, is_whole, self._threads))

    @property
    def names(self) -> list[str]:
        """The series, in column order."""
        return list(self._stream.names)

    @property
    def rows(self) -> int:
        """The rows that it has read."""
        return self._core.rows

    @property
    def span(self) -> tuple[Any, Any] | None:
        """The first and the last of them, as dates, instants or numbers."""
        ends = self._stream.stamps(self._core.span or ())
        return (ends[0], ends[1]) if len(ends) else None

    @property
    def links(self) -> pl.DataFrame:
        """The links that hold now, surest first: source, target, lag, evidence, since and more."""
        return live_links(self._stream, self._core.links())

    def forecast(self) -> pl.DataFrame:
        """A row for each target: the chance of a rise if it moves, the move, and the sources."""
        return next_step(self._stream, self._core)

    @property
    def notes(self) -> list[str]:
        """What it leaves out, in plain sentences."""
        return _forecast_words.notes(self._stream.names, self._core.facts())

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Writes its whole state to a file, from which `Monitor.load` resumes exactly."""
        with atomic_output(path, overwrite=overwrite) as scratch:
            scratch.write_bytes(self._bytes())

    def _bytes(self) -> bytes:
        return self._core.__getnewargs__()[0]

    @classmethod
    def load(cls, path: StrPath, *, threads: int | None = None) -> Self:
        """The monitor that `save` wrote, or `FormatError`."""
        return cls._of(core.Monitor(Path(path).read_bytes()), thread_count(threads))

    def summary(self, top: int = 20) -> str:
        """The `top` surest links and boldest forecasts, as text."""
        return as_text(self._overview(whole(top, "top")))

    def _overview(self, top: int = 10) -> Overview:
        status = _forecast_words.Status(
            len(self.names), self.rows, self.span, self.links, self.forecast(), self.notes
        )
        return _forecast_words.status(status, top)


def read_history(
    data: Any,
    lags: int | None,
    fdr: float,
    kind: Kind,
    closes: Closes,
    sources: Names,
    targets: Names,
    threads: int | None,
    reading: dict[str, Any],
) -> History:
    source = Input.of(load(data, kind=kind, **reading) if reading else data)
    plan = Plan(source, lags, fdr, kind=kind, sources=sources, targets=targets, threads=threads)
    return History(source, plan.settings | {"fdr": float(fdr)}, closes, plan.options.threads)

"""`prequential watch`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .._files import atomic_output, check_output
from .._overview import as_text
from .._scalars import whole
from .._text import printable, some
from ..errors import FormatError, InputError
from ..leads import Monitor
from ..leads import _forecast_words as words
from ..leads._input import Input
from ..leads._plan import Kind
from ..leads._prose import count
from ..leads._save import check_format, save_frame
from ..loading import load
from ._scanning import DEFAULT_READING, Names, Reading, Testing, announce, split_names

Span = tuple[int, int]
# The most rows that wait for a series whose file is behind the others.
PATIENCE = 2
AHEAD = (
    "The files end before the last row that was read. If that row was wrong, delete the state and "
    "start again."
)


def watch(
    *files: str,
    state: Path,
    out: Path | None = None,
    top: int = 20,
    sources: Names = None,
    targets: Names = None,
    lags: int | None = None,
    fdr: float | None = None,
    kind: Kind = "auto",
    closes: Names = None,
    threads: int | None = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Read what is new in price files, and print what changed and the forecasts. For cron.

    Args:
        files: Files, folders or globs. They may hold the whole history, or only its end.
        state: Where the monitor is kept between runs, with the options of its first.
        out: Keep the latest forecasts here, as .csv, .parquet or .json. It is replaced.
        top: How many changes, links and forecasts to print.
        sources: A series that may lead. May be repeated. By default, all.
        targets: A series to forecast. May be repeated. By default, all.
        lags: Follow lags 1 to this. By default 3.
        fdr: The expected share of false links to tolerate. By default 0.05.
        kind: What the numbers are.
        closes: When daily prices are taken, as for scan.
        threads: By default, every core.
    """
    if not files:
        raise InputError("name the price files or a folder to watch")
    if out is not None and any(Path(file).resolve() in out.resolve().parents for file in files):
        raise InputError(f"{out} would be read as prices next time; name a file in another folder")
    top, testing = whole(top, "top"), Testing(kind=kind, closes=closes)
    series = Input.of(load(files, **reading.keywords(testing)))
    _check_outputs(state, out, series.files)
    options = {
        "lags": lags,
        "fdr": fdr,
        "kind": None if kind == "auto" else kind,
        "closes": testing.keywords(series.names)["closes"],
        "sources": split_names(sources, series.names),
        "targets": split_names(targets, series.names),
    }
    asked = {name: value for name, value in options.items() if value is not None}
    if state.exists():
        monitor, news, has_changed = _resume(state, series, asked, threads, top)
    else:
        monitor, news, has_changed = Monitor(series, threads=threads, **asked), "Started.", True

    # The state comes last, so that a run which is cut short is simply made again.
    if out is not None and (has_changed or not out.exists()):
        save_frame(_flat(monitor.forecast()), out, overwrite=True, inputs=series.files)
        announce(out)
    print(f"{news}\n\n{monitor.summary(top)}", flush=True)
    if has_changed:
        with atomic_output(state, overwrite=True, inputs=series.files) as scratch:
            scratch.write_bytes(monitor._bytes())


def _check_outputs(state: Path, out: Path | None, inputs: tuple[str, ...]) -> None:
    check_output(state, overwrite=True, inputs=inputs)
    if out is not None:
        check_output(out, overwrite=True, inputs=inputs)
        check_format(out, overwrite=True)
        if out.resolve() == state.resolve():
            raise InputError("--out and --state must be different files")
        if out.exists() and not _holds_forecasts(out):
            raise InputError(f"{out} exists, and is not a watch's; name another file")


def _holds_forecasts(path: Path) -> bool:
    """Each format spells out its columns' names."""
    return b"p_up_alone" in path.read_bytes()


def _resume(
    state: Path, series: Input, asked: dict[str, Any], threads: int | None, top: int
) -> tuple[Monitor, str, bool]:
    """The monitor brought up to date, what is new in words, and whether anything is."""
    try:
        monitor = Monitor.load(state, threads=threads)
    except FormatError as error:
        raise FormatError(f"cannot resume from {state}: {error}") from None
    kept = monitor._stream.options
    kept["lags"] = kept["lags"] or 3
    if other := [name for name, value in asked.items() if kept[name] != value]:
        raise InputError(
            f"{state} was started with another --{other[0]}; leave that out, or name a new state"
        )
    before, known = monitor.links, set(monitor.names)
    absent = sorted(known.difference(series.names))
    spans = dict(zip(monitor.names, monitor._core.spans(), strict=True))
    time = series.time
    stamps = np.arange(len(series.values)) if time is None else time.to_physical().to_numpy()
    held = _spans(series, stamps)
    is_whole = all(_covers(held.get(name), span) for name, span in spans.items())
    if is_whole and (new := [name for name in series.names if name not in known]):
        cause = f"New series: {some(new)}."
    else:
        late = {} if is_whole else _behind(held, spans, stamps)
        if late:
            series = series.rows(0, int(np.searchsorted(stamps, min(late.values()), "right")))
        update = monitor._read(series, {}, is_whole=True)
        if update.revisions.is_empty() or not is_whole:
            parts = [update.summary(top)]
            if len(update.revisions):
                parts.append("The files hold only part of it, so what was learnt before stays.")
            if late:
                parts.append(as_text(f"Later rows wait for {some(list(late))}."))
            if stamps[-1] < (monitor._core.span or (0, 0))[1]:
                parts.append(as_text(AHEAD))
            if absent:
                parts.append(as_text(f"Not in the files: {some(absent)}."))
            return monitor, "\n\n".join(parts), bool(update.rows or len(update.revisions))
        cause = words.revised(update.revisions)
    monitor = Monitor(series, threads=threads, **kept)
    again = f"{cause} All {count(monitor.rows, 'row')} were read again."
    return monitor, as_text(f"{again} {_difference(before, monitor.links)}"), True


def _spans(series: Input, stamps: NDArray[Any]) -> dict[str, Span]:
    """The stamps of each series' first and last value."""
    each = (stamps[np.isfinite(column)] for column in np.asarray(series.values).T)
    return {
        name: (own[0], own[-1]) for name, own in zip(series.names, each, strict=True) if len(own)
    }


def _covers(held: Span | None, known: Span | None) -> bool:
    return known is None or (held is not None and held[0] <= known[0] and known[1] <= held[1])


def _behind(
    held: dict[str, Span], known: dict[str, Span | None], stamps: NDArray[Any]
) -> dict[str, int]:
    """The series whose files may be about to catch up, each with its last stamp.

    Rows that are read now cannot be read again from part of the history. They are held back only if
    the files repeat earlier rows, and so will have these next time too.
    """
    if stamps[0] > max((span[1] for span in known.values() if span), default=stamps[0]):
        return {}
    recent = stamps[-PATIENCE - 1 :][0]
    return {name: last for name, (_, last) in held.items() if recent <= last < stamps[-1]}


def _difference(before: pl.DataFrame, after: pl.DataFrame) -> str:
    old, new = (
        {f"{a} -> {b}" for a, b in own["source", "target"].rows()} for own in (before, after)
    )
    changed = {"New links": sorted(new - old), "No longer links": sorted(old - new)}
    listed = [f"{what}: {some(links, 20)}." for what, links in changed.items() if links]
    return printable(" ".join(listed)) or "The links are the same."


def _flat(forecast: pl.DataFrame) -> pl.DataFrame:
    """With each list of sources as text, which a CSV can hold."""
    names = pl.Series("sources", ["; ".join(own) for own in forecast["sources"].to_list()])
    return forecast.replace_column(forecast.columns.index("sources"), names)

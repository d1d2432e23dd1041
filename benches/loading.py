"""`load` beside polars scripts that know the layout and build the same frame."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_of, compare, report

import prequential as preq
from prequential.leads._clocks import closing_times
from prequential.loading import as_panel

DAYS = np.busday_offset("2010-01-04", np.arange(2500))
INDICES = ["^BSESN", "^DJI", "^HSI", "^JKSE", "^KLCI", "^N225", "^SSEC", "^STI", "^UKX"]


def prices(series: int) -> np.ndarray:
    moves = np.random.default_rng(0).normal(0, 0.01, (series, len(DAYS)))
    return (100 * np.exp(moves.cumsum(axis=1))).round(4)


def write_files(folder: Path, count: int) -> list[Path]:
    """Yahoo-style files, each missing a few days of its own."""
    folder.mkdir()
    rng = np.random.default_rng(1)
    for number, close in enumerate(prices(count)):
        bars = dict.fromkeys(["Open", "High", "Low", "Close", "Adj Close"], close)
        frame = pl.DataFrame({"Date": DAYS, **bars, "Volume": rng.integers(1e7, size=len(DAYS))})
        frame.filter(rng.random(len(DAYS)) > 0.01).write_csv(folder / f"S{number:04}.csv")
    return sorted(folder.iterdir())


def write_long(path: Path, series: int) -> None:
    tickers = pl.Series([f"S{number:04}" for number in range(series)])
    rows = {
        "date": np.repeat(DAYS, series),
        "ticker": tickers.gather(np.tile(np.arange(series), len(DAYS))),
        "close": prices(series).T.ravel(),
    }
    pl.DataFrame(rows).write_csv(path)


def spread(rows: pl.DataFrame) -> pl.DataFrame:
    """Long to wide by scattering into an array, which is faster than `pivot` or joins."""
    times, names = rows["time"].unique().sort(), rows["name"].unique().sort()
    matrix = np.full((len(names), len(times)), np.nan)
    columns = rows["name"].cast(pl.Enum(names)).to_physical().to_numpy()
    matrix[columns, times.search_sorted(rows["time"]).to_numpy()] = rows["value"].to_numpy()
    series = (pl.Series(n, row, nan_to_null=True) for n, row in zip(names, matrix, strict=True))
    return pl.DataFrame([times, *series])


def scan_files(paths: list[Path]) -> pl.DataFrame:
    rows = pl.scan_csv(paths, schema_overrides={"Date": pl.Date}, include_file_paths="path")
    frame = spread(rows.select(time="Date", name="path", value="Adj Close").collect())
    frame.columns = ["time", *(path.stem for path in paths)]
    return frame


def scan_long(path: Path) -> pl.DataFrame:
    schema = {"time": pl.Date, "name": pl.String, "value": pl.Float64}
    return spread(pl.read_csv(path, schema_overrides=list(schema.values()), new_columns=[*schema]))


def read_wide(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, schema_overrides={"time": pl.Date})


def write_ticks(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    codes = rng.integers(500, size=count)
    rows = {
        "time": np.datetime64("2024-01-02T14:30", "us") + rng.integers(1, 2000, count).cumsum(),
        "symbol": pl.Series([f"S{number:03}" for number in range(500)]).gather(codes),
        "price": (50 + codes + rng.normal(0, 1e-3, count).cumsum()).round(2),
    }
    pl.DataFrame(rows).write_csv(path)


def write_minutes(folder: Path, count: int) -> None:
    """Minute bars whose dates and times of day are in two columns."""
    folder.mkdir()
    times = pl.Series(np.datetime64("2024-01-02T09:30", "us") + np.arange(len(DAYS)) * 60_000_000)
    stamps = {"Date": times.dt.strftime("%Y.%m.%d"), "Time": times.dt.strftime("%H:%M")}
    for number, close in enumerate(prices(count)):
        pl.DataFrame({**stamps, "Close": close}).write_csv(folder / f"S{number:04}.csv")


def report_memory(job: str, path: Path) -> None:
    """Loads `path` in a new interpreter, whose peak Linux reports."""
    script = (
        "import sys, time, prequential; start = time.perf_counter(); prequential.load(sys.argv[1]);"
        "print(time.perf_counter() - start, open('/proc/self/status').read().split('VmHWM:')[1])"
    )
    seconds, kilobytes, *_ = subprocess.check_output([sys.executable, "-c", script, path]).split()
    peak, size = int(kilobytes) * 1024, path.stat().st_size
    report(f"{job}: peak {peak / 1e6:,.0f} MB, {peak / size:.1f}x", "Python", float(seconds))


def main(clock: Callable[[], float] = time.perf_counter) -> None:
    def race(job: str, source: Path, script: Callable[[], pl.DataFrame]) -> None:
        peer_seconds, expected = best_of(script, 3, clock)
        seconds, panel = best_of(lambda: preq.load(source), 3, clock)
        assert panel.frame.equals(expected), job
        compare(job, seconds, "polars script", peer_seconds)

    with tempfile.TemporaryDirectory() as scratch:
        for count in (50, 500):
            folder = Path(scratch, str(count))
            paths = write_files(folder, count)
            race(f"load {count} files of 2,500 rows", folder, lambda p=paths: scan_files(p))
        path = Path(scratch, "table.csv")
        for series in (400, 4000):
            write_long(path, series)
            race(f"load one long file of {series * 2500:,} rows", path, lambda: scan_long(path))
        wide = pl.DataFrame({"time": DAYS, **{f"S{n}": row for n, row in enumerate(prices(500))}})
        wide.write_csv(path)
        race("load one wide file of 2,500 x 500", path, lambda: read_wide(path))
        write_minutes(minutes := Path(scratch, "minutes"), 40)
        thirds = wide[:, :21].with_columns(pl.col(pl.Float64) / 3)
        thirds.write_excel(workbook := Path(scratch, "table.xlsx"))
        for job, source in {
            "load 40 files of 2,500 rows with Date and Time": minutes,
            "load a workbook of 2,500 x 20 unrounded numbers": workbook,
            "load a long frame of 1,250,000 rows": wide.unpivot(
                index="time", variable_name="ticker"
            ),
        }.items():
            report(job, "Python", best_of(lambda s=source: preq.load(s), 5, clock)[0])
        if sys.platform == "linux":
            for count in (2_000_000, 20_000_000):
                write_ticks(path, count)
                report_memory(f"load {count:,} ticks", path)
            columns = {f"S{number}": row for number, row in enumerate(prices(3000))}
            for separator in ",;":
                table = pl.DataFrame({"time": DAYS, **columns})
                table.write_csv(path, separator=separator, decimal_comma=separator == ";")
                report_memory(f"load 2,500 x 3,000 with {separator!r}", path)

    for library, frame in (("polars", wide), ("pandas", wide.to_pandas().set_index("time"))):
        seconds, _ = best_of(lambda frame=frame: as_panel(frame), 5, clock)
        report(f"take a {library} frame of 2,500 x 500", "Python", seconds)
    seconds, _ = best_of(lambda: preq.Panel(wide).jumps, 5, clock)
    report("list the jumps of 2,500 x 500", "Python", seconds)
    dates = np.arange("1950-01-01", "2020-01-01", dtype="datetime64[D]")
    for state in ("first call", "later call"):
        seconds, _ = best_of(lambda: closing_times(INDICES, dates, None), 1, clock)
        report(f"closes of 9 exchanges over 70 years, {state}", "Python", seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, for a busy machine")
    main(time.process_time if parser.parse_args().cpu else time.perf_counter)

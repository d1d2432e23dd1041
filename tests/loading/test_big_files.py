"""Ctrl-C and a memory cap, with files large enough to meet them."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import prequential as preq
from prequential.loading import _decoding, _frames, _paths

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and an enforced cap")


def run(script, folder):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, timeout=90
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@linux
@pytest.mark.parametrize(
    ("slow", "call"),
    [
        ("LazyFrame.collect", "preq.load('x.csv')"),
        ("DataFrame.write_parquet", "result.save('links.parquet')"),
    ],
)
def test_ctrl_c_does_not_wait_for_a_query(tmp_path, slow, call):
    pl.DataFrame(np.random.default_rng(0).normal(size=(50, 2))).write_csv(tmp_path / "x.csv")
    script = f"""
import os, signal, time, polars, prequential as preq
result = preq.scan('x.csv')

def deaf(*_, **__):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)

polars.{slow} = deaf
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    {call}
except KeyboardInterrupt:
    print(*os.listdir())
"""
    assert run(script, tmp_path) == ["x.csv"]


@linux
def test_what_does_not_fit_under_a_cap_is_refused(tmp_path):
    rows = pl.select(step=pl.repeat(1, 50_000_000, dtype=pl.Int8))
    rows.with_columns(a="step", b="step", c="step").write_parquet(tmp_path / "long.parquet")
    (tmp_path / "long.csv").write_bytes(b"a,b,c,d\n" + b"1,2,3,4\n" * 20_000_000)
    with open(tmp_path / "vast.csv", "wb") as file:
        file.truncate(17 << 30)
    pl.DataFrame(np.random.default_rng(0).normal(size=(2500, 50))).write_csv(tmp_path / "x.csv")
    script = """
import os, resource
os.environ.update(POLARS_MAX_THREADS="2", OPENBLAS_NUM_THREADS="1")
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import numpy as np, prequential as preq
wide = np.random.default_rng(0).normal(size=(1000, 500))
calls = [(preq.load, name) for name in ("long.parquet", "long.csv", "vast.csv")]
for function, *arguments in [*calls, (preq.rolling_scan, wide, 300, 1)]:
    try:
        function(*arguments)
    except preq.LimitError:
        print("refused")
print(preq.scan("x.csv", threads=2).tests)
"""
    assert run(script, tmp_path) == ["refused"] * 4 + ["2450"]


@pytest.mark.parametrize("mark", ".,")
def test_a_large_file_reads_the_same_piece_by_piece(tmp_path, monkeypatch, mark):
    times = np.datetime64("2024-03-14T09:30", "us") + np.arange(3000) * 1_001_000
    prices = (990 + np.arange(3000) / 100).round(2)
    ticks = pl.DataFrame({"time": times, "symbol": ["A", "B\nC"] * 1500, "price": prices})
    text = ticks.write_csv(separator=";", decimal_comma=mark == ",")
    grouped = text.replace(f";1019{mark}5\n", f";1 019{mark}5\n")
    (tmp_path / "x.csv").write_text(f"{grouped}\nSource: desk\n")
    monkeypatch.setattr(_paths, "SMALL_BYTES", 100)
    monkeypatch.setattr(_decoding, "PIECE_BYTES", 20_000)
    assert preq.load(tmp_path / "x.csv").frame.equals(preq.load(ticks).frame)


def test_a_large_parquet_file_reads_the_same_piece_by_piece(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    times = np.datetime64("2024-03-14T09:30", "us") + np.arange(250_000) * 1000
    symbols, prices = rng.choice(["A", "B"], len(times)), 100 + rng.random(len(times))
    ticks = pl.DataFrame({"time": times, "symbol": symbols, "price": prices})
    ticks.write_parquet(tmp_path / "x.parquet")
    monkeypatch.setattr(_frames, "_PIECE_CELLS", 1)
    assert preq.load(tmp_path).frame.equals(preq.load(ticks).frame)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_text_reads_the_same_piece_by_piece(tmp_path, monkeypatch, encoding, end):
    monkeypatch.setattr(_decoding, "PIECE_BYTES", 7)
    monkeypatch.setattr(_decoding, "_STEP", 7)
    lines = ["Date  Société", *(f"2024-03-{day}  {day}.5€" for day in range(11, 30))]
    (tmp_path / "x.txt").write_bytes(end.join(lines).encode(encoding))
    frame = preq.load(tmp_path / "x.txt").frame
    assert frame["Société"].to_list() == [day + 0.5 for day in range(11, 30)]

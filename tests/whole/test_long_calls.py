"""Ctrl-C, Python threads and a memory cap."""

import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from markets import simulate
from memory_cap import assert_refused, linux
from scanning import dated
from test_odd_arrays import CALLS, answer

import prequential as preq
from prequential import conformal, ocm

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, fork and limits")


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def symbols(alphabet, *shape):
    return np.random.default_rng(0).integers(0, alphabet, shape, np.uint8)


def bases(count, length):
    return [bytes(row).decode() for row in np.frombuffer(b"ACGT", "u1")[symbols(4, count, length)]]


# Each makes its data, and returns a call that would take seconds.
LONG = {
    "scan": lambda: (preq.scan, noise(2500, 3000), 50),
    "scan of symbols": lambda: (preq.scan, symbols(3, 2500, 500)),
    "scan by Granger": lambda: (lambda x: preq.scan(x, estimator="granger"), noise(2500, 800)),
    "Monitor": lambda: (preq.Monitor, noise(20_000, 500)),
    "change_points": lambda: (preq.change_points, symbols(4, 10_000_000)),
    "profile": lambda: (preq.scan(noise(3_000_000, 2)).profile, "0", "1", 100),
    "directed_information": lambda: (
        preq.directed_information,
        *symbols(8, 2, 20_000_000),
        2,
        "E4",
    ),
    "adjusted information": lambda: (preq.directed_information, *symbols(8, 2, 3_000_000), 6),
    "scan of measurements": lambda: (lambda x: preq.scan(x, kind="measurements"), noise(2500, 300)),
    "CTW": lambda: (preq.CTW(2, 30).update, symbols(2, 20_000_000)),
    "context_tree": lambda: (preq.context_tree, symbols(4, 30_000_000), 40),
    "lead_test": lambda: (lambda x: preq.lead_test(*x, surrogates=10**6), symbols(3, 2, 5000)),
    "lagged_matrix": lambda: (preq.lagged_matrix, symbols(3, 2500, 500)),
    "online": lambda: (
        conformal.online,
        conformal.NearestNeighbours(),
        noise(60_000, 64),
        symbols(9, 60_000),
    ),
    "online Markov": lambda: (
        lambda y: conformal.online(ocm.Markov(), y=y),
        symbols(200, 2_000_000),
    ),
    "compress": lambda: (preq.compress, symbols(20, 60_000_000).tobytes()),
    "denoise": lambda: (preq.denoise, symbols(64, 10_000_000), 0.5 * np.eye(64) + 1 / 128),
    "universal_portfolio": lambda: (
        lambda x: preq.universal_portfolio(x, samples=10**6),
        1 + 0.01 * noise(5000, 20),
    ),
    "SequenceClassifier": lambda: (
        preq.SequenceClassifier().fit,
        bases(20_000, 1000),
        [str(i % 500) for i in range(20_000)],
    ),
}


def interrupted(name):
    """The seconds of this thread's own work between Ctrl-C and the call's end."""
    function, *arguments = LONG[name]()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.thread_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        function(*arguments)
    except KeyboardInterrupt:
        return time.thread_time() - start - 0.2
    return None


@posix
@pytest.mark.parametrize("name", LONG)
def test_ctrl_c_stops_a_long_call(name):
    # Signals reach only a main thread, which a parallel test runner may not lend.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(interrupted, [name]) < 1


@posix
def test_work_that_ctrl_c_has_abandoned_stops():
    script = """
import os, signal, threading
from prequential._forks import run, stop_if_abandoned

def endless():
    global worker
    worker = threading.current_thread()
    os.kill(os.getpid(), signal.SIGINT)
    while True:
        stop_if_abandoned()

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    run(endless)
except KeyboardInterrupt:
    worker.join()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def every_answer(path):
    frame = pl.DataFrame(np.c_[noise(300, 2), np.roll(noise(300, 2), 1, axis=0)])
    scans = [preq.scan(data, threads=2) for data in (noise(300, 300), path, frame)]
    texts = [(repr(result), result.links.rows(), result.overlaps.rows()) for result in scans]
    return [*texts, *(answer(call, values) for values, call in CALLS.values())]


@pytest.fixture
def path(tmp_path):
    dated(simulate(0, 6, link="linear").prices).write_csv(tmp_path / "prices.csv")
    return tmp_path / "prices.csv"


def test_python_threads_agree(path):
    expected = every_answer(path)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(every_answer, [path] * 4):
            np.testing.assert_equal(found, expected)


@linux
def test_limits_are_refused_under_a_memory_cap():
    setup = """
        returns, bits = rng.normal(size=(100, 3)), rng.integers(0, 2, 500)
        wide = lambda rows, series: np.broadcast_to(rng.normal(size=(rows, 1)), (rows, series))
        many, zeros = np.arange(300), np.broadcast_to(np.uint8(0), 70_000_000)
    """
    calls = {
        "preq.scan(wide(100, 20_000))": "links_only",
        "preq.scan(wide(100, 9_000)).table": "memory",
        "preq.scan(wide(100, 10**7), links_only=True)": "200000 series",
        "preq.scan(ones(2 * 10**9, 2))": "1000000000 rows",
        "preq.scan(ones(10**9, 2))": "memory",
        "preq.scan(ones(4 * 10**7, 2))": "memory",
        "preq.scan(ones(10**6, 1000))": "memory",
        "preq.scan(returns, lags=10**6)": "lags",
        "preq.scan(wide(100, 9), given=range(8))": "4",
        "preq.rolling_scan(wide(10**6, 2), 100, 1)": "windows",
        "preq.CTW(10**9, 2)": "65,536",
        "preq.CTW(2, 10**9)": "1024",
        "preq.context_tree(bits, 10**6)": "1024",
        "preq.context_tree(bits, 5, top=10**9)": "1000",
        "preq.directed_information(bits, bits, 10**6)": "1024",
        "preq.directed_information(many, many, 1, 'E4', kind='symbols')": "65536 pairs",
        "preq.lead_test(bits, bits, 10**6)": "256",
        "preq.lead_test(bits, bits, surrogates=10**12)": "surrogates",
        "preq.lead_test(zeros, zeros)": "steps",
        "preq.granger(bits, bits, 10**6)": "256",
        "preq.KT(2).sample(10**13)": "memory",
        "preq.denoise(bits, [[0.9, 0.1], [0.1, 0.9]], depth=60)": "depth",
        "preq.universal_portfolio(1 + returns / 100, samples=10**10)": "samples",
        "conformal.online(conformal.Ridge(), wide(10, 10**6), returns[:10, 0])": "features",
    }
    assert_refused(calls, setup)


@pytest.fixture
def steady_room(monkeypatch):
    """Keeps polars' threads from each reserving 64 MB at a moment that a test cannot know."""
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")


@linux
def test_frames_that_do_not_fit_are_refused_and_text_is_written_in_pieces(tmp_path, steady_room):
    setup = f"""
        import polars as pl
        from prequential.leads._save import save_frame
        result = preq.scan(rng.normal(size=(60, 1500)))
        links = pl.DataFrame({{"n" * 300: np.zeros(2_000_000)}})
        # All but 100 MB is taken. The JSON alone is more.
        save_frame(links[:9], "{tmp_path}/links.json", overwrite=True)
        taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        ballast = np.empty((2 << 30) - taken - 100_000_000, np.uint8)
        save_frame(links[:400_000], "{tmp_path}/links.json", overwrite=True)
        parquet = lambda: save_frame(pl.concat([links] * 9), "{tmp_path}/x.parquet", overwrite=True)
    """
    assert_refused({"result.table": "memory", "parquet()": "memory"}, setup)
    assert [path.name for path in tmp_path.iterdir()] == ["links.json"]
    assert (tmp_path / "links.json").stat().st_size == 400_000 * (300 + len('{"":0.0},')) + 1


@linux
@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_long_names_count_towards_the_size_of_a_piece(tmp_path, steady_room, suffix):
    setup = f"""
        import polars as pl
        from prequential.leads._save import save_frame
        # The rows share one name in memory, and each has a copy in the file.
        name = pl.Series(["x" * 2000], dtype=pl.Enum(["x" * 2000]))
        links = pl.DataFrame({{"source": name.gather(np.zeros(33_000, int))}})
        save_frame(links[:9], "{tmp_path}/links.{suffix}", overwrite=True)
        taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        ballast = np.empty((2 << 30) - taken - 60_000_000, np.uint8)
        save_frame(links, "{tmp_path}/links.{suffix}", overwrite=True)
    """
    assert_refused({}, setup)
    assert len(getattr(pl, f"read_{suffix}")(tmp_path / f"links.{suffix}")) == 33_000


@linux
def test_room_that_malloc_keeps_for_a_thread_does_not_count_as_free():
    setup = """
        from prequential._arrays import check_memory
        from prequential._forks import run

        def check_at_the_cap():
            taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (taken + 10_000_000, 2 << 30))
            check_memory(50_000_000)

        # Lets the threads that start with polars reserve their share first.
        time.sleep(0.5)
    """
    assert_refused({"run(check_at_the_cap)": "memory"}, setup)

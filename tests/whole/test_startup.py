"""A command imports only what it needs, since importing is most of its time on a small input."""

import subprocess
import sys

import numpy as np
import pytest

import prequential as preq

COMMAND = """
import atexit, sys
atexit.register(lambda: print("\\n", *sys.modules, file=sys.stderr))
import prequential.__main__
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    genes = (f">s{i} f{i % 2}\n{''.join(rng.choice(list('ACGT'), 200))}\n" for i in range(4))
    (tmp_path / "genes.fa").write_text("".join(genes))
    (tmp_path / "text.pqz").write_bytes(preq.compress(b"text"))
    np.savetxt("moves.csv", rng.normal(0, 0.01, (200, 2)), delimiter=",", header="A,B", comments="")


def imported(line):
    command = [sys.executable, "-c", COMMAND, *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return set(done.stderr.splitlines()[-1].split())


@pytest.mark.parametrize(
    "line",
    ["--help", "compress genes.fa", "decompress text.pqz", "classify genes.fa --train genes.fa"],
)
def test_work_on_bytes_loads_neither_numpy_nor_polars(line):
    assert imported(line) & {"numpy", "polars", "prequential"} == {"prequential"}


def test_a_scan_loads_neither_the_monitor_nor_the_plots():
    modules = imported("scan moves.csv")
    assert "prequential.leads._scan" in modules
    assert not modules & {"matplotlib", "prequential.leads._monitor", "prequential.leads._rolling"}


@pytest.mark.skipif(sys.platform != "linux", reason="it waits for a POSIX signal")
@pytest.mark.parametrize(
    "first_use",
    [
        "preq.scan",
        "import polars; preq.compress_file",
        "preq.SequenceClassifier().fit('genes.fa').classify('genes.fa')",
    ],
)
def test_ctrl_c_ends_a_wait_however_polars_came(first_use):
    script = f"""
import os, signal, threading, prequential as preq
signal.signal(signal.SIGINT, signal.default_int_handler)
{first_use}
threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
try:
    os.read(os.pipe()[0], 1)
except KeyboardInterrupt:
    print("stopped")
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"stopped\n"

"""Compression beside PPMd and xz. Calls are in CPU time on one thread."""

from __future__ import annotations

import lzma
import subprocess
import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pyppmd
from timing import best_of, report

import prequential as preq

CALGARY = Path(__file__).resolve().parents[2] / "shared/data/calgary.zip"
cpu = partial(best_of, repeats=3, clock=time.process_time)

CODECS = {
    "Python": (partial(preq.compress, threads=1), partial(preq.decompress, threads=1)),
    "pyppmd, order 8": (
        partial(pyppmd.compress, max_order=8),
        partial(pyppmd.decompress, max_order=8),
    ),
    "xz -9e": (partial(lzma.compress, preset=9 | lzma.PRESET_EXTREME), lzma.decompress),
}

# The middle process is small, so that its child's peak memory is the child's own.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "prequential", *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def race(job: str, files: list[bytes]) -> None:
    size = sum(map(len, files))
    for name, (pack, unpack) in CODECS.items():
        seconds, packed = cpu(lambda pack=pack: list(map(pack, files)))
        rate = np.mean([8 * len(a) / len(b) for a, b in zip(packed, files, strict=True)])
        note = f"{size / seconds / 1e6:.2f} MB/s, {rate:.3f} bits per byte"
        report(f"compress {job}", name, seconds, note)
        seconds, restored = cpu(lambda unpack=unpack, packed=packed: list(map(unpack, packed)))
        note = f"{size / seconds / 1e6:.2f} MB/s, {'equal' if restored == files else 'DIFFERENT'}"
        report(f"decompress {job}", name, seconds, note)


def files(job: str, data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain, packed, copy = (Path(folder, name) for name in ("plain", "packed", "copy"))
        plain.write_bytes(data)
        for arguments in (("compress", plain, packed), ("decompress", packed, copy)):
            line = [sys.executable, "-c", PEAK_MEMORY, *arguments]
            seconds, peak = best_of(partial(subprocess.check_output, line), 1)
            megabytes = int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
            report(f"{arguments[0]} {job}", "command line", seconds, f"peak {megabytes:.0f} MB")
        assert copy.read_bytes() == data


def main() -> None:
    if not CALGARY.exists():
        print("The Calgary corpus is absent from ../shared, so bytes are not measured.")
        return
    with zipfile.ZipFile(CALGARY) as corpus:
        calgary = [corpus.read(name) for name in corpus.namelist()]
    race("100 bytes", [calgary[0][:100]])
    race("the Calgary corpus", calgary)
    # Each copy has its own alphabet, so that none repeats another.
    whole = np.frombuffer(b"".join(calgary), np.uint8)
    files("100 MB", b"".join((whole + np.uint8(copy)).tobytes() for copy in range(32)))


if __name__ == "__main__":
    main()

"""The labelled sequences in ../shared, which the classifier's scripts read."""

from __future__ import annotations

import gzip
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "sequences"
# Each test's training set and queries.
TESTS = {
    "rdp16s": ("rdp16s.train", "rdp16s.test"),
    "reads": ("rdp16s.train", "rdp16s.test250"),
    "its1": ("its1.train", "its1.test"),
    "rfam": ("rfam.train", "rfam.test"),
    "nrc13": ("nrc13.train", "nrc13.test"),
}


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.fa.gz"


def read(name: str) -> tuple[list[str], list[str]]:
    """The sequences of a file, as upper-case DNA, and their labels."""
    text = "\n" + gzip.decompress(path_of(name).read_bytes()).decode()
    records = [record.split("\n") for record in text.split("\n>")[1:]]
    sequences = ["".join(lines[1:]).upper().replace("U", "T") for lines in records]
    return sequences, [lines[0].split(maxsplit=1)[1] for lines in records]

"""The Rust example scans named series in three zones, and must find what Python finds."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prequential as preq
from prequential._core.scan import simulate

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = (ROOT / "examples/scan.rs").read_text(encoding="utf-8")


def test_the_readme_shows_the_example_in_under_twenty_lines():
    assert len(EXAMPLE.splitlines()) < 20
    assert EXAMPLE.split("\n\n", 1)[1] in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_rust_and_python_find_the_same_links_and_overlaps():
    command = ["cargo", "run", "--quiet", "--example", "scan"]
    printed = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    frame = pl.DataFrame(simulate(4, 2500, 0)[0][:3].T, ["Tokyo", "New York", "^FTSE"])
    frame.insert_column(0, pl.Series("date", np.busday_offset("2015-01-05", np.arange(2500))))
    result = preq.scan(frame, closes={"Tokyo": "15:30 Asia/Tokyo", "New York": "NYSE"})
    for verb, links in (("leads", result.links), ("overlaps", result.overlaps)):
        found = re.findall(rf"  (.+) {verb} (.+?)(?: at lag \d+)? \(.*q = (.+?), (\S+) ±", printed)
        assert found
        assert [(source, target, float(q), bp) for source, target, q, bp in found] == [
            (source, target, float(f"{q:.1e}"), f"{bp:+.1f}")
            for source, target, q, bp in links["source", "target", "q", "bp"].rows()
        ]

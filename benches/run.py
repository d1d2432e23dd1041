"""Times every feature through Python, the command line and Rust, beside its peers.

Name areas, such as `scan coding`, to run only those.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
AREAS = [
    "features",
    "scan",
    "trust",
    "ticks",
    "loading",
    "predict",
    "trees",
    "information",
    "causality",
    "measurements",
    "forecast",
    "conformal",
    "classify",
    "coding",
    "portfolio",
    "startup",
]


def main() -> None:
    areas = sys.argv[1:] or AREAS
    if unknown := set(areas) - set(AREAS):
        sys.exit(f"no benchmark for {', '.join(unknown)}; choose from {', '.join(AREAS)}")
    for area in areas:
        print(f"\n== {area}", flush=True)
        # A process each, so that no area inherits another's threads or memory.
        subprocess.run([sys.executable, FOLDER / f"{area}.py"], check=True)


if __name__ == "__main__":
    main()

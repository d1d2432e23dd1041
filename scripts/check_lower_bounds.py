"""Runs the Python tests with the oldest release of each dependency that pyproject.toml allows.

Usage: python3 scripts/check_lower_bounds.py [PYTEST_ARGUMENTS...]

Use Python 3.11, and run `scripts/dev.py` first: it builds the extension that these tests import.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def oldest_requirements() -> list[str]:
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    pinned = [each.replace(">=", "==") for each in project["dependencies"] + extras]
    # Later SciPy warns of options that the oldest scikit-learn passes, which fails the tests.
    return [*pinned, "scipy<1.15", *settings["dependency-groups"]["test"]]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts/python.exe" if os.name == "nt" else "bin/python")
        install = [python, "-m", "pip", "install", "--quiet", *oldest_requirements()]
        subprocess.run(install, check=True)
        environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
        tests = [python, "-m", "pytest", "-q", *sys.argv[1:]]
        sys.exit(subprocess.run(tests, cwd=ROOT, env=environment).returncode)


if __name__ == "__main__":
    main()

"""Sets up .venv in this checkout, builds the package into it, and runs a task.

Needs only Python 3.11+ and Rust.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("prequential needs Python 3.11 or later")

import tomllib

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))

EXAMPLES = sorted(ROOT.glob("examples/*.rs"))

# Each task's dependency groups in pyproject.toml, and its commands.
TASKS: dict[str, tuple[list[str], list[list[str]]]] = {
    "demo": ([], [[PYTHON, "-m", "prequential", "demo"]]),
    "test": (
        ["test"],
        [
            ["cargo", "test", "--locked", "--quiet"],
            *(["cargo", "run", "--quiet", "--example", path.stem] for path in EXAMPLES),
            [PYTHON, "-m", "pytest", "-q", "-n", "2"],
        ],
    ),
    "lint": (
        ["test", "lint"],
        [
            ["cargo", "fmt", "--check"],
            ["cargo", "clippy", "--all-targets", "--all-features", "--", "-D", "warnings"],
            ["cargo", "clippy", "--no-default-features", "--", "-D", "warnings"],
            ["cargo", "doc", "--no-deps"],
            ["cargo", "package", "--allow-dirty"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "mypy"],
            [
                PYTHON,
                "-m",
                "mypy.stubtest",
                "--mypy-config-file=pyproject.toml",
                "prequential._core",
            ],
        ],
    ),
    "bench": (["test", "bench"], [[PYTHON, "benches/run.py"]]),
}


def run(command: list[str]) -> None:
    print("$", *command, file=sys.stderr, flush=True)
    environment = os.environ | {"PYO3_PYTHON": PYTHON, "RUSTDOCFLAGS": "-D warnings"}
    if status := subprocess.run(command, cwd=ROOT, env=environment).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the task's last command")
    options = parser.parse_args()
    groups, commands = TASKS[options.task]

    if not Path(PYTHON).exists():
        venv.create(VENV, with_pip=True)
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    needed = [requirement for group in groups for requirement in listed[group]]
    print("Installing. The first build of the Rust core takes a few minutes.", file=sys.stderr)
    run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".", *needed])
    for command in [*commands[:-1], commands[-1] + options.arguments]:
        run(command)


if __name__ == "__main__":
    main()

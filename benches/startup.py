"""What importing the package, and starting the command line, cost."""

from __future__ import annotations

import subprocess
import sys

from timing import best_of, command, report

IMPORT = """
import time
start = time.perf_counter()
import prequential
print(time.perf_counter() - start)
"""


def main() -> None:
    times = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(10)]
    report("import prequential", "Python", min(times))
    report("--version", "command line", best_of(lambda: command("--version"))[0])


if __name__ == "__main__":
    main()

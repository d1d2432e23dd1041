"""The floors import only downwards, and importing the package stays light."""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
FLOORS = [
    ["error", "runner", "saved", "simd", "sort", "stats", "symbols"],
    ["ocm", "predict", "tree"],
    ["causality", "conformal", "information"],
    ["classify", "coding", "denoise", "portfolio", "scan"],
    ["python"],
]
FLOOR = {module: floor for floor, modules in enumerate(FLOORS) for module in modules}


def test_no_module_imports_from_a_higher_floor():
    for path in set(SOURCE.rglob("*.rs")) - {SOURCE / "lib.rs"}:
        own = path.relative_to(SOURCE).parts[0].removesuffix(".rs")
        code = re.sub(r"//.*", "", path.read_text(encoding="utf-8"))
        used = re.findall(r"\w+", " ".join(re.findall(r"crate::(\w+|\{[^;]*)", code)))
        assert all(FLOOR.get(module, 0) <= FLOOR[own] for module in used), path


def test_importing_loads_no_other_library():
    script = (
        "import sys, numpy, polars; before = set(sys.modules); from prequential import *;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(loaded) - sys.stdlib_module_names <= {
        "prequential",
        "lazy_loader",
        "numpy",
        "polars",
    }

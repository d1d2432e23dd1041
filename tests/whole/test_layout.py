"""The floors import only downwards, and importing the package stays light."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
FLOORS = [
    ["error", "linear", "runner", "saved", "simd", "sort", "stats", "symbols"],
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


def rust_imports(path):
    """The files of the scan that a file names through `use`."""
    code = re.sub(
        r"//.*|#\[cfg\(test\)\]\nmod tests \{(?s:.*)", "", path.read_text(encoding="utf-8")
    )
    own = path.parent if path.name == "mod.rs" else path.with_suffix("")
    for statement in re.findall(r"\buse ([^;]+);", code):
        start, _, group = "".join(statement.split()).partition("{")
        for name in group.strip("}").split(","):
            place = own
            for part in (start + name).split("::"):
                step = {"crate": SOURCE, "super": place.parent, "self": place}.get(
                    part, place / part
                )
                if not step.is_dir() and not step.with_suffix(".rs").exists():
                    break
                place = step
            yield place / "mod.rs" if place.is_dir() else place.with_suffix(".rs")


def python_imports(path):
    names = re.findall(r"from \.(\w*) import (\w+)", path.read_text(encoding="utf-8"))
    return [path.with_name(f"{module or name}.py") for module, name in names]


def test_no_files_of_the_scan_import_each_other_in_a_circle():
    files = {path: rust_imports(path) for path in (SOURCE / "scan").rglob("*.rs")}
    leads = SOURCE.parent / "python/prequential/leads"
    files |= {path: python_imports(path) for path in leads.glob("*.py")}
    graph = {path: set(imports) & files.keys() - {path} for path, imports in files.items()}
    assert sum(map(len, graph.values())) > 2 * len(graph)
    TopologicalSorter(graph).prepare()

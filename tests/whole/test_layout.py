"""Imports run one way, a name means one thing, and importing the package stays light."""

import ast
import re
import subprocess
import sys
from collections import Counter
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


PYTHON = {
    path: ast.parse(path.read_text(encoding="utf-8"))
    for path in (SOURCE.parent / "python/prequential").rglob("*.py")
}
# The first release gave each of these names to two public types, which users' programs rely on.
SHARED_IN_PYTHON = {"Markov", "Predictor"}
SHARED_IN_RUST = {"Channel", "Markov", "Method", "Model", "Predictor", "Settings"}


def python_imports(path):
    """The files that a file imports, also inside functions or only for their types."""
    for node in ast.walk(PYTHON[path]):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = module / alias.name, module
                files = (f for p in places for f in (p / "__init__.py", p.with_suffix(".py")))
                yield next(filter(PYTHON.get, files), None)


def test_no_python_files_import_each_other_in_a_circle():
    graph = {path: set(python_imports(path)) - {path, None} for path in PYTHON}
    assert sum(map(len, graph.values())) > 2 * len(graph)
    TopologicalSorter(graph).prepare()


def repeated(names):
    counts = Counter(names)
    assert len(counts) > 100
    return {name for name, count in counts.items() if count > 1}


def test_no_two_python_classes_share_a_name():
    nodes = (node for tree in PYTHON.values() for node in ast.walk(tree))
    assert repeated(n.name for n in nodes if isinstance(n, ast.ClassDef)) <= SHARED_IN_PYTHON


def test_no_two_rust_types_share_a_name():
    # An indented `type` belongs to a trait, and is named through it.
    declaration = r"(?m)^(?: *(?:pub\S* )?(?:unsafe )?(?:struct|enum|trait)|(?:pub\S* )?type) (\w+)"
    code = "\n".join(path.read_text(encoding="utf-8") for path in SOURCE.rglob("*.rs"))
    assert repeated(re.findall(declaration, code)) <= SHARED_IN_RUST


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


def rust_paths(code):
    """Every path in the code, with the groups of a `use` spelt out."""
    group = re.compile(r"([\w:]+::)\{([^{}]*)\}")
    while group.search(code):
        code = group.sub(lambda found: re.sub(r"(?<![\w:])(?=\w)", found[1], found[2]), code)
    return re.findall(r"(?<![\w:])\w+(?:::[\w*]+)+", code)


def rust_imports(path):
    """The files that a file names, in a `use` or in line, outside inner modules such as tests."""
    skipped = r"//.*|pub\(in [^)]*\)|(?ms:^mod \w+ \{.*?^\})"
    own = path.parent if path.stem in ("mod", "lib") else path.with_suffix("")
    for name in rust_paths(re.sub(skipped, "", path.read_text(encoding="utf-8"))):
        place = own
        for part in name.split("::"):
            step = {"crate": SOURCE, "super": place.parent, "self": place}.get(part, place / part)
            if not step.is_dir() and not step.with_suffix(".rs").exists():
                break
            place = step
        index = "lib.rs" if place == SOURCE else "mod.rs"
        yield place / index if place.is_dir() else place.with_suffix(".rs")


def test_rust_paths_are_found_in_groups_and_in_line():
    code = "use super::{a::{B, C}, D};\nfn f() { crate::e::g(); }"
    assert rust_paths(code) == ["super::a::B", "super::a::C", "super::D", "crate::e::g"]


def test_no_rust_files_import_each_other_in_a_circle():
    graph = {path: set(rust_imports(path)) - {path} for path in SOURCE.rglob("*.rs")}
    assert sum(map(len, graph.values())) > 2 * len(graph)
    TopologicalSorter(graph).prepare()

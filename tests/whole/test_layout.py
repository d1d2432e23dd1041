"""Imports run one way, a name means one thing, and importing the package stays light."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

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


def inspected(node):
    """The expressions whose contents `node` compares, searches or calls a method of."""
    match node:
        case ast.Compare(ops=[ast.Is() | ast.IsNot()]):
            return []
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.Match():
            return [node.subject]
        case ast.Call(
            func=ast.Attribute(attr="match" | "fullmatch" | "search" | "findall" | "sub")
        ):
            return node.args
        case ast.Call(func=ast.Attribute(attr="filterwarnings")):
            return [ast.Name("message")]
        case ast.Call(func=ast.Attribute()):
            return [node.func.value]
    return []


def message_readers(tree):
    """The lines that look into the text of an error, a warning or a note."""
    caught = {node.name for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)}
    error = f"({'|'.join(caught - {None} | {'error', 'warning'})})"
    spellings = [
        rf"(str|repr)\({error}(\.\w+)?\)",
        rf"{error}\.(args|message|msg|strerror)",
        r"(\w+\.)*(note|message|refusal)",
        r".*\.join\([\w.]*notes\)",
        r"[\w.]*notes\[-?\d+\]",
    ]
    is_message = re.compile(rf"({'|'.join(spellings)})(\[.*\])?").fullmatch
    for node in ast.walk(tree):
        if any(is_message(ast.unparse(each)) for each in inspected(node)):
            yield node.lineno


@pytest.mark.parametrize(
    "code",
    [
        "'singular' in str(error)",
        "re.match('row', str(e))",
        "str(e).replace('a', 'b')",
        "error.args[0] == 'x'",
        "str(warning.message)[:3] == 'row'",
        "note.startswith('Skipped')",
        "'Skipped' in ' '.join(panel.notes)",
        "re.sub('a=', '--a', message)",
        "warnings.filterwarnings('ignore', 'Glyph')",
    ],
)
def test_reading_a_message_is_noticed(code):
    assert list(message_readers(ast.parse(f"try: pass\nexcept OSError as e: {code}"))) == [2]


def test_no_python_code_branches_on_the_text_of_a_message():
    found = {(path.name, line) for path, tree in PYTHON.items() for line in message_readers(tree)}
    # `cause_of` cuts a library's message to one line, whatever it says.
    assert [name for name, _ in found] == ["_text.py"], found


def test_no_rust_code_branches_on_the_text_of_a_message():
    reading = (
        r"\b(e|err|error|message|note)(\.to_string\(\))?(\.(contains|\w+s_with|find|replace)\(| ==)"
    )
    for path in SOURCE.rglob("*.rs"):
        code = path.read_text(encoding="utf-8").partition("#[cfg(test)]\nmod tests {")[0]
        assert "tests" in path.relative_to(SOURCE).with_suffix("").parts or not re.search(
            reading, code
        ), path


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

"""Every example in the manual runs, and every link in it leads somewhere."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import prequential as preq

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
STUDY = ROOT / "docs/study.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if page != STUDY], ids=lambda it: it.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """A page's Python blocks make one script. Its commands then run in the same folder."""
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    assert {language for language, _ in blocks(page)} <= {"python", "rust", "sh", "text", "toml"}
    if script := "\n".join(code for language, code in blocks(page) if language == "python"):
        Path("example.py").write_text(script, encoding="utf-8")
        subprocess.run([sys.executable, "example.py"], check=True)
    lines = "".join(code for language, code in blocks(page) if language == "sh").splitlines()
    for line in lines:
        if line.startswith("prequential "):
            subprocess.run(f"{shlex.quote(sys.executable)} -m {line}", shell=True, check=True)


def figures(text):
    """The numbers, dates and series' names in a text, in order."""
    return re.findall(r"\^[A-Z0-9]+|[-+D]?\d(?:[\d,.e-]*\d)?", text)


def test_the_study_gives_the_figures_that_it_quotes(shared, tmp_path, monkeypatch, capsys):
    """A text block quotes part of what the block before it printed, whatever the layout."""
    shutil.copytree(shared / "data/world_indices", tmp_path / "world_indices")
    shutil.copy(shared / "data/size_deciles.csv.gz", tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.chdir(tmp_path)
    shell = f'set -e; prequential() {{ {shlex.quote(sys.executable)} -m prequential "$@"; }}\n'
    names, printed = {}, ""
    for language, code in blocks(STUDY):
        if language == "sh":
            printed = subprocess.check_output(["sh", "-c", shell + code], text=True)
        elif language == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif language == "text":
            rest = iter(figures(printed))
            for figure in figures(code):
                assert figure in rest, f"{figure} is not in its place in:\n{printed}"


def test_docstring_examples_run():
    package = Path(preq.__file__).parent
    paths = [path for path in package.rglob("*.py") if ">>>" in path.read_text(encoding="utf-8")]
    names = [".".join(path.relative_to(package.parent).with_suffix("").parts) for path in paths]
    results = [doctest.testmod(import_module(name), extraglobs={"np": np}) for name in names]
    failed, attempted = map(sum, zip(*results, strict=True))
    assert failed == 0 < attempted


@each_page
def test_rust_examples_are_doctests(page):
    has_rust = any(language == "rust" for language, _ in blocks(page))
    included = f'"../{page.relative_to(ROOT).as_posix()}"' in (ROOT / "src/lib.rs").read_text()
    assert has_rust == included


@each_page
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

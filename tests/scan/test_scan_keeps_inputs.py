"""No page, picture or table replaces the file that it was made from, or is less private."""

import os
import shutil

import pytest
from markets import simulate
from scanning import dated

import prequential as preq
from prequential.cli import main


@pytest.fixture(autouse=True)
def prices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated(simulate(0, 2, link="linear").prices[:300], ["a", "b"]).write_csv("p.csv")
    shutil.copy("p.csv", "p.html")
    (tmp_path / "s.svg").write_text("abba" * 50)


@pytest.mark.parametrize(
    "line",
    [
        "check p.html --report p.html",
        "pair a b --data p.html --report p.html",
        "tree s.svg --plot s.svg",
    ],
)
def test_a_command_is_refused(line):
    with pytest.raises(SystemExit, match="is the input too"):
        main([*line.split(), "--force"])


def test_a_result_remembers_its_files():
    os.chmod("p.csv", 0o600)
    result = preq.scan("p.csv")
    for write in (result.save, result.report):
        with pytest.raises(preq.InputError, match="is the input too"):
            write("p.csv", overwrite=True)
    result.save("links.csv")
    assert os.stat("links.csv").st_mode == os.stat("p.csv").st_mode

import gzip

import pytest

from prequential.cli import main

CYCLE = "001" * 100
FILES = {
    "wrapped.txt": "\r\n".join(CYCLE[i : i + 60] for i in range(0, 300, 60)),
    "marked.txt": "\ufeff" + CYCLE + "\n\n",
    "spaced.txt": " ".join(CYCLE),
    "row.csv": ",".join(CYCLE),
    "lines.txt": "\n".join(CYCLE),
    "headed.txt": "state\n" + "\n".join(CYCLE),
    "quoted.csv": '"state"\n' + "\n".join(f'"{symbol}"' for symbol in CYCLE),
    "record.fa": f">one\n{CYCLE[:100]}\n{CYCLE[100:]}\n",
    "wide.txt": CYCLE.encode("utf-16"),
    "packed.txt.gz": CYCLE,
}


@pytest.fixture
def run(tmp_path, capsys):
    def run(name, text, *options):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        main(["tree", str(tmp_path / name), *map(str, options)])
        return capsys.readouterr().out.partition("\n")[2]

    return run


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_tree(run, name):
    plain = run("plain.txt", CYCLE)
    assert "3 leaves" in plain
    assert run(name, FILES[name]) == plain


def test_a_table_needs_its_column_named(run):
    table = "day;state\n" + "\n".join(f"{day};{symbol}" for day, symbol in enumerate(CYCLE))
    assert run("table.csv", table, "--column", "state") == run("plain.txt", CYCLE)
    titled = "Report\n\n" + table.replace("state", "STATE").replace("\n9;", "\n;\n9;")
    assert run("table.csv", titled, "--column", "state") == run("plain.txt", CYCLE)
    with pytest.raises(SystemExit, match="day, state with --column"):
        run("table.csv", table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("up down " * 50 + "Up", "slip"),
        ("0101", "lower the depth"),
        (CYCLE.encode() + bytes(9), "NUL"),
        ("\n".join(str(i / 7) for i in range(99)), "real values"),
    ],
)
def test_a_bad_file_is_explained(run, text, message):
    with pytest.raises(SystemExit, match=message):
        run("bad.txt", text)


def test_control_characters_stay_text(run):
    assert "\x1b" not in run("escape.txt", CYCLE.replace("1", "\x1b"))


def test_a_drawing_never_overwrites_unasked(run, tmp_path):
    picture = tmp_path / "tree.png"
    run("plain.txt", CYCLE.replace("1", "$"), "--plot", picture)
    assert picture.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SystemExit, match="exists"):
        run("plain.txt", CYCLE, "--plot", picture)


def test_each_line_can_be_a_sequence(run):
    words = run("visits.txt", "0 0 1 0\r\n\r\n0 1\r\n" * 50, "--lines")
    assert "(start)" in words
    assert "300 symbols" in words
    assert run("words.txt", "0010\n01\n" * 50, "--lines") == words


def test_changes_are_listed_and_drawn(run, tmp_path):
    listed = run("two.txt", CYCLE + "01" * 200, "--changes", "--plot", tmp_path / "changes.svg")
    assert listed.startswith("1 change in 700 symbols")
    assert "bits saved by a change" in (tmp_path / "changes.svg").read_text()

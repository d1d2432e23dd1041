"""What holds for every file that is written, and for every command's streams."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from markets import simulate
from scanning import dated

import prequential as preq
from prequential._files import atomic_output
from prequential.cli import _COMMANDS, main
from prequential.leads import _save

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, modes and /proc")
COMMAND = [sys.executable, "-m", "prequential"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Prices, signals and genes, in the working folder."""
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    prices = dated(simulate(0, 4, link="linear").prices[:300], list("abcd"))
    prices.drop("d").write_csv("data/p.csv")
    prices["date", "d"].write_csv("signal.csv")
    genes = ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (6, 99))]
    Path("genes.fa").write_text("".join(f">r{i} g{i % 2}\n{x}\n" for i, x in enumerate(genes)))
    Path("taxa.tsv").write_text("".join(f"r{i}\tg{i % 2}\n" for i in range(6)))
    os.link("data/p.csv", "hard.csv")
    os.link("genes.fa", "hard.fa")
    previous = os.umask(0o022)
    yield
    os.umask(previous)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def mode(path):
    return os.stat(path).st_mode & 0o777


@pytest.mark.parametrize(
    "line",
    [
        "scan data/p.csv --out data/p.csv",
        "scan data/p.csv --out data/../hard.csv",
        "scan data --out data/p.csv",
        "scan data/*.csv --out data/p.csv",
        "scan data --signals sig*.csv --out signal.csv",
        "scan data --window 200 --out data/p.csv",
        "classify --train genes.fa --save hard.fa",
        "classify --train genes.fa --taxonomy taxa.tsv --save taxa.tsv",
        "classify - --train taxa.tsv --out genes.fa",
        "compress genes.fa --out hard.fa",
        "compress - --out genes.fa",
        "decompress genes.fa --out hard.fa",
    ],
)
def test_a_command_never_replaces_its_input(line, monkeypatch):
    before = contents()
    with open("genes.fa") as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with pytest.raises(SystemExit, match="is the input too"):
            main([*line.split(), "--force"])
    assert contents() == before


def test_a_classifier_never_replaces_its_input():
    before, classifier = contents(), preq.SequenceClassifier().fit("genes.fa", "taxa.tsv")
    with pytest.raises(preq.InputError, match="is the input too"):
        classifier.save("taxa.tsv", overwrite=True)
    with pytest.raises(preq.InputError, match="is the input too"):
        classifier.write_tsv("genes.fa", "genes.fa", overwrite=True)
    assert contents() == before


@pytest.mark.parametrize("rows", [0, 3, 7])
def test_a_file_written_in_pieces_is_the_whole_frame(rows, monkeypatch):
    monkeypatch.setattr(_save, "_PIECE_BYTES", 300)  # three rows
    frame = pl.DataFrame({"source": list("abcdefg"), "p": np.arange(7) / 9})[:rows]
    for name, whole in [("links.csv", frame.write_csv()), ("links.json", frame.write_json())]:
        _save.save_frame(frame, name, overwrite=False)
        assert Path(name).read_bytes() == whole.encode()


def test_earlier_results_may_be_replaced():
    for _ in range(2):
        main(["scan", "data", "--out", "data/links.csv", "--force"])
    preq.SequenceClassifier().fit("genes.fa").save("model")
    preq.SequenceClassifier.load("model").save("model", overwrite=True)
    assert (mode("data/links.csv"), mode("model")) == (0o644, 0o644)


@linux
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    ("private", "line"),
    [
        ("genes.fa", "classify --train genes.fa --save"),
        ("genes.fa", "classify --train - --save"),
        ("taxa.tsv", "classify --train genes.fa --taxonomy taxa.tsv --save"),
        ("genes.fa", "classify - --train genes.fa --out"),
        ("genes.fa", "compress - --out"),
        ("genes.fa", "compress genes.fa --out"),
        ("data/p.csv", "scan data --out"),
    ],
)
def test_an_output_is_no_wider_than_its_input(private, line, exists):
    os.chmod(private, 0o600)
    if exists:
        Path("out.csv").touch()
    # The core reads the process's own standard input.
    kept = os.dup(0)
    with open("genes.fa") as stdin, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        os.dup2(stdin.fileno(), 0)
        try:
            main([*line.split(), "out.csv", "--force"])
        finally:
            os.dup2(kept, 0)
            os.close(kept)
    assert mode("out.csv") == 0o600


@linux
def test_a_model_stays_private_when_its_input_is_gone():
    os.chmod("genes.fa", 0o440)
    classifier = preq.SequenceClassifier().fit("genes.fa")
    os.remove("genes.fa")
    classifier.save("first")
    preq.SequenceClassifier.load("first").save("second")
    assert (mode("first"), mode("second")) == (0o640, 0o640)


@linux
@pytest.mark.parametrize(("theirs", "ours"), [(0o640, 0o600), (0o604, 0o600), (0o664, 0o644)])
def test_another_groups_rights_do_not_pass_to_ours(theirs, ours):
    with atomic_output("out", overwrite=False, access=[(theirs, os.getegid() + 1)]) as scratch:
        scratch.touch()
    assert mode("out") == ours


@linux
def test_data_are_synced_before_the_rename_and_the_folder_after(monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), Path("out").exists())))
    preq.compress_file("genes.fa", "out")
    assert [(status.st_ino, renamed) for status, renamed in synced] == [
        (os.stat("out").st_ino, False),
        (os.stat(".").st_ino, True),
    ]
    assert synced[0][0].st_size == os.stat("out").st_size


def wait_until_blocked(process):
    """Until the main thread has slept, and done nothing, for a while."""
    states = []
    while len(states) < 5 or len(set(states[-5:])) > 1 or states[-1][0] != "S":
        assert process.poll() is None
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        states.append((fields[0], *fields[11:13]))
        time.sleep(0.05)


@linux
@pytest.mark.parametrize(
    ("line", "stop", "status"),
    [
        ("compress - --out out", "SIGINT", 130),
        ("compress - --out out", "SIGTERM", -15),
        ("compress noise -o -", "SIGINT", 130),
        ("decompress pipe --out out", "SIGINT", 130),
        ("tree /dev/stdin", "SIGINT", 130),
        ("scan pipe", "SIGINT", 130),
        ("classify - --train genes.fa --out out", "SIGHUP", -1),
    ],
)
def test_a_signal_ends_a_wait_on_a_pipe_and_leaves_nothing(line, stop, status, monkeypatch):
    # The harder case: an unbuffered write returns short for a signal, and raises nothing.
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    os.mkfifo("pipe")
    Path("noise").write_bytes(np.random.default_rng(0).bytes(200_000))
    before, number = contents(), signal.Signals[stop]
    # A test runner in the background passes these on as ignored.
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL); import prequential.__main__"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, *line.split()], **pipes) as process:
        try:
            wait_until_blocked(process)
            process.send_signal(number)
            assert (process.wait(20), process.stderr.read()) == (status, b"")
        finally:
            process.kill()
    assert contents() == before


def test_signals_are_handled_as_before_after_a_write():
    before = signal.getsignal(signal.SIGTERM)
    preq.compress_file("genes.fa")
    assert signal.getsignal(signal.SIGTERM) is before


@linux
@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("compress genes.fa >&- <&- 2>&-", 0),
        ("compress genes.fa -o - >&-", 1),
        ("compress - <&-", 1),
        ("tree genes.fa >&-", 1),
        ("tree genes.fa >/dev/full", 1),
    ],
)
def test_a_closed_or_full_stream_gives_one_line(line, status):
    shell = ["sh", "-c", f'"$@" {line}', "sh", *COMMAND]
    done = subprocess.run(shell, capture_output=True)
    assert done.returncode == status
    assert re.fullmatch(rb"prequential: .*\n" * status, done.stderr)


@pytest.mark.parametrize(
    ("text", "keywords", "flags"),
    [
        (
            "Date,A\n01/02/2024,1.5\n02/02/2024,1.6\n",
            'pass date_order="dmy" or date_order="mdy"',
            "pass --date-order dmy or --date-order mdy",
        ),
        (
            "Date,with zone=x\n2024-01-02,1.5\n2024-01-02,1.6\n",
            '"with zone=x" is both .* pass duplicates="last", .* with ticker=$',
            '"with zone=x" is both .* pass --duplicates last, .* with --ticker$',
        ),
    ],
)
def test_a_remedy_is_spelled_as_its_reader_would_type_it(text, keywords, flags):
    Path("odd.csv").write_text(text)
    with pytest.raises(SystemExit, match=flags):
        main(["check", "odd.csv"])
    with pytest.raises(preq.InputError, match=keywords):
        preq.load("odd.csv")


def test_help_describes_every_command(capsys):
    main(["--help"])
    listing = capsys.readouterr().out
    assert all(re.search(rf" {name} +[A-Z].*\. ", listing) for name in _COMMANDS)
    main(["classify", "--help"])
    assert "Train once" in capsys.readouterr().out

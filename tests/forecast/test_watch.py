"""`prequential watch` and `scan --walk-forward`."""

import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from markets import simulate
from scanning import dated

import prequential as preq
from prequential.cli import main

FRAME = dated(simulate(0, 10, 1200, link="linear").prices, list("ABCDEFGHIJ"))
WATCH = ["watch", "prices", "--state", "state"]


@pytest.fixture
def watch(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("prices").mkdir()

    def run(frame, *options):
        frame.write_csv("prices/all.csv")
        main([*WATCH, *options])
        return " ".join(capsys.readouterr().out.split())

    return run


def holds(frame):
    return preq.Monitor.load("state").forecast().equals(preq.Monitor(frame).forecast())


@pytest.mark.parametrize("frame", [FRAME, FRAME.drop("date")], ids=["dated", "undated"])
def test_it_reads_what_is_new_and_a_second_run_changes_nothing(watch, frame):
    out = "next.csv"
    assert "Started." in watch(frame[:300], "--out", out)
    assert " born " in watch(frame, "--out", out)
    files = [Path("state"), Path(out)]
    before = [(file.read_bytes(), file.stat().st_mtime_ns) for file in files]
    assert "0 new rows: no link born or faded" in watch(frame, "--out", out)
    assert [(file.read_bytes(), file.stat().st_mtime_ns) for file in files] == before
    assert holds(frame)
    assert pl.read_csv(files[1])["target"].to_list() == list("ABCDEFGHIJ")


def test_files_may_hold_only_the_end(watch):
    watch(FRAME[:1000])
    assert "200 new rows" in watch(FRAME[900:])
    assert holds(FRAME)


def test_revised_and_late_values_are_named_and_learnt(watch):
    first = FRAME[:1000].clone()
    first[400, "C"] = first[400, "C"] * 1.01
    first[998, "F"] = None
    watch(first)
    said = watch(FRAME)
    assert "History was revised: C between 2011-" in said
    assert f"F at {FRAME[998, 'date']}" in said
    assert holds(FRAME)


def test_a_bar_that_comes_after_the_others_is_no_revision(watch):
    first = FRAME[:1100].clone()
    first[1099, "F"] = None
    watch(first)
    assert watch(FRAME[:1100]).startswith("1 new row")
    assert holds(FRAME[:1100])


def test_a_new_series_joins_if_the_history_is_there(watch):
    watch(FRAME[:1000].drop("J"), "--fdr", "0.05")
    with pytest.raises(SystemExit, match="no series J"):
        watch(FRAME[1000:])
    assert "New series: J" in watch(FRAME)
    assert holds(FRAME)


def test_nothing_else_is_replaced(watch):
    Path("notes.csv").write_text("mine")
    for options, message in [(["--out", "notes.csv"], "not a watch's"), ([], "cannot resume")]:
        Path("state").write_text("mine")
        with pytest.raises(SystemExit, match=message):
            watch(FRAME, *options)
        assert Path("state").read_text() == Path("notes.csv").read_text() == "mine"
    Path("state").unlink()
    watch(FRAME[:300])
    with pytest.raises(SystemExit, match="would be read as prices"):
        watch(FRAME, "--out", "prices/next.csv")
    with pytest.raises(SystemExit, match="another --lags"):
        watch(FRAME, "--lags", "2")


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("call", ["os.fsync", "pathlib.Path.replace"])
def test_a_run_that_is_killed_loses_nothing(watch, call):
    watch(FRAME[:300])
    FRAME.write_csv("prices/all.csv")
    script = (
        f"import os, pathlib; {call} = lambda *_: os.kill(os.getpid(), 9);"
        f"from prequential.cli import main; main({WATCH})"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -9
    assert holds(FRAME[:300])
    assert "900 new rows" in watch(FRAME)
    assert holds(FRAME)


def test_scan_can_walk_forward(watch, capsys):
    FRAME.write_csv("p.csv")
    main(["scan", "p.csv", "--walk-forward", "--cost-bp", "2"])
    assert "after costs of 2 a trade" in " ".join(capsys.readouterr().out.split())
    with pytest.raises(SystemExit, match="leave out --horizon"):
        main(["scan", "p.csv", "--walk-forward", "--horizon", "5"])


def test_a_report_shows_the_walk_that_was_asked_for(watch, monkeypatch):
    monkeypatch.delattr("prequential.leads._report.replay")  # There is no second walk.
    FRAME.write_csv("p.csv")
    main(["scan", "p.csv", "--walk-forward", "--cost-bp", "2", "--report", "r.html"])
    page = Path("r.html").read_text(encoding="utf-8")
    assert page.count("after costs of 2 a trade") == 2
    assert "before costs" not in page


def test_rows_that_were_skipped_are_noticed(watch):
    watch(FRAME[:800])
    watch(FRAME[1190:])
    assert "History was revised" in watch(FRAME)
    assert holds(FRAME)


def test_a_file_that_is_cut_short_does_not_undo_what_was_learnt(watch):
    watch(FRAME[:1199])
    short = FRAME.with_columns(pl.when(pl.int_range(1200) > 1180).then("A"))
    short[500, "C"] = 1.01 * short[500, "C"]
    assert "what was learnt before stays" in watch(short)
    assert holds(FRAME)


def test_the_last_row_waits_for_a_file_that_is_behind(watch):
    watch(FRAME[:1190])
    end = FRAME[1170:].clone()
    end[29, "A"] = None
    assert "Later rows wait for A" in watch(end)
    assert "1 new row" in watch(FRAME[1170:])
    assert holds(FRAME)

"""`prequential check`, and `load`'s keywords in `scan`."""

import re

import numpy as np
import pandas as pd
import pytest

import prequential as preq
from prequential.cli import main

DAYS = pd.bdate_range("2023-01-02", periods=300, name="Date")
WALKS = (80 * np.exp(np.random.default_rng(0).normal(0, 0.01, (300, 3)).cumsum(axis=0))).round(2)


@pytest.fixture
def folder(tmp_path):
    flawed = WALKS[:, 1].copy()
    flawed[50:62], flawed[200:] = flawed[50], flawed[200:] / 100
    pd.DataFrame({"Close": WALKS[:, 0], "Volume": 5}, DAYS).to_csv(tmp_path / "^N225.csv")
    pd.DataFrame({"<b>x": flawed}, DAYS).drop(DAYS[100:120]).to_csv(tmp_path / "mine.csv")
    return tmp_path


def test_each_series_is_shown_with_its_flaws(folder, capsys):
    main(["check", str(folder)])
    text = capsys.readouterr().out
    rows = [re.split("  +", line.strip()) for line in text.splitlines()[3:5]]
    span = ["2023-01-02", "2024-02-23"]
    assert rows[0] == ["^N225", "^N225.csv", '"Close"', "300", *span, "XTKS", "0", "0", "0"]
    assert rows[1] == ["<b>x", "mine.csv", '"<b>x"', "280", *span, "unknown", "1", "1", "1"]
    assert f"gap: from {DAYS[99]:%F} to {DAYS[120]:%F}" in text
    assert f"on 12 rows, from {DAYS[50]:%F} to {DAYS[61]:%F}" in text
    assert f"at {DAYS[200]:%F}" in text


def test_a_shared_flaw_is_listed_once(tmp_path, capsys):
    pd.DataFrame(WALKS, DAYS, ["a", "b", "SPY.US"]).drop(DAYS[100:120]).to_csv(tmp_path / "x.csv")
    main(["check", str(tmp_path)])
    text = capsys.readouterr().out
    assert (text.count("Longest gap"), text.count("a, b, SPY.US: Longest gap")) == (1, 1)
    assert "No clock is shown by the name of a, b." in text


def test_the_page_has_a_picture_of_each_and_keeps_names_as_text(folder):
    page = folder / "check.html"
    main(["check", str(folder), "--report", str(page)])
    text = page.read_text(encoding="utf-8")
    counts = [
        text.count(mark) for mark in ("<svg", "<circle", '<rect class="gap', '<rect class="stale')
    ]
    assert (counts, "<b>" in text) == ([2, 1, 1, 1], False)
    with pytest.raises(SystemExit, match="exists"):
        main(["check", str(folder), "--report", str(page)])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,\n",
        "a,b\n0.01,-0.02\n-0.01,inf\n0.03,0.01\n",
        "time,price\n2024-01-02 09:30:01,5\n2024-01-02 09:30:07,5\n",
        "Date,Ticker,Close\n2024-01-02,A,5\n2024-01-02,B,\n",
    ],
)
def test_tiny_tables_can_be_checked(tmp_path, capsys, text):
    (tmp_path / "x.csv").write_text(text)
    main(["check", str(tmp_path / "x.csv"), "--report", str(tmp_path / "x.html")])
    assert "x.csv" in capsys.readouterr().out
    assert "nan" not in (tmp_path / "x.html").read_text(encoding="utf-8")


def test_scan_takes_the_keywords_of_load():
    frame = pd.DataFrame(WALKS, DAYS, ["Open", "Close", "Volume"])
    assert preq.scan(frame, layout="wide").names == ["Open", "Close", "Volume"]
    with pytest.raises(TypeError, match="colunm"):
        preq.scan(frame, colunm="Close")


def test_futures_and_currencies_show_the_clock_that_the_scan_gives_them(tmp_path, capsys):
    pd.DataFrame(WALKS, DAYS, ["GC=F", "JPY=X", "KC=F"]).to_csv(tmp_path / "x.csv")
    main(["check", str(tmp_path)])
    rows = [re.split("  +", line) for line in capsys.readouterr().out.splitlines()[3:6]]
    assert [row[6] for row in rows] == ["13:30 America/New_York", "snapshot", "unknown"]

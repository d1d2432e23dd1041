"""Plots, files, the report and the command line."""

import base64
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from markets import simulate
from polars.testing import assert_frame_equal
from scanning import dated

import prequential as preq
from prequential.cli import main

NAMES = ["<script>alert(1)</script>", "$x$", "=1+1", "[red]\x1b[31m", "_under", "日本"]


@pytest.fixture(scope="module")
def frame():
    returns = np.random.default_rng(0).normal(size=(600, 6))
    returns[1:, 1::2] += returns[:-1, 0::2]
    return dated(100 * np.exp(0.01 * np.cumsum(returns, axis=0)), NAMES)


@pytest.fixture
def prices(frame, tmp_path):
    frame.write_parquet(tmp_path / "prices.parquet")
    return str(tmp_path / "prices.parquet")


def test_names_stay_text_in_the_report_and_its_pictures(frame, tmp_path):
    preq.scan(frame).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"""(src|href)="(?!data:)""", page)
    pictures = re.findall(r"base64,([^\"]+)", page)
    assert len(pictures) == 5
    labels = set(ElementTree.fromstring(base64.b64decode(pictures[0])).itertext())
    assert {"$x$", "=1+1", "日本"} <= labels


def test_names_stay_text_in_the_terminal_and_the_csv(prices, tmp_path, capsys):
    main(["scan", prices, "--out", str(tmp_path / "links.csv")])
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert r"[red]\x1b[31m" in printed
    links = pl.read_csv(tmp_path / "links.csv")
    assert "'=1+1" in links["source"]
    assert links["effect"].dtype == pl.Float64


@pytest.mark.parametrize(("suffix", "read"), [("parquet", pl.read_parquet), ("json", pl.read_json)])
def test_saved_links_read_back(frame, tmp_path, suffix, read):
    result = preq.scan(frame)
    result.save(tmp_path / f"links.{suffix}")
    assert read(tmp_path / f"links.{suffix}").rows() == result.links.rows()


def test_no_file_is_replaced_unasked_or_by_a_failure(frame, prices, tmp_path, monkeypatch):
    report = tmp_path / "report.html"
    report.write_text("mine")
    with pytest.raises(SystemExit, match="exists"):
        main(["scan", prices, "--report", str(report)])
    monkeypatch.setattr("prequential.leads._report._sections", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        preq.scan(frame).report(report, overwrite=True)
    assert report.read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["prices.parquet", "report.html"]


def test_no_links_is_said_plainly(tmp_path, capsys):
    dated(simulate(0, 10).prices).write_csv(tmp_path / "quiet.csv")
    main(["scan", str(tmp_path / "quiet.csv"), "--report", str(tmp_path / "report.html")])
    printed = capsys.readouterr().out
    assert printed.startswith("No links among 10 series")
    assert "read as prices" in printed
    assert "No links among 10 series" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_windows_reach_the_terminal_and_the_report(prices, tmp_path, capsys):
    main(["scan", prices, "--window", "200", "--report", str(tmp_path / "report.html")])
    assert "9 windows of 200 rows" in capsys.readouterr().out
    assert "Each window" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_pair_takes_two_files_or_two_names(frame, prices, tmp_path, capsys):
    for name, column in (("early", NAMES[0]), ("late", NAMES[1])):
        frame.select("date", close=pl.nth(1 + NAMES.index(column))).write_csv(
            tmp_path / f"{name}.csv"
        )
    main(["pair", str(tmp_path / "late.csv"), str(tmp_path / "early.csv")])
    assert capsys.readouterr().out.startswith("early leads late by 1 step")
    main(["pair", "$x$", "=1+1", "--data", prices])
    assert capsys.readouterr().out.startswith("No link")


def test_the_demo_says_that_it_is_simulated(capsys):
    main(["demo"])
    printed = capsys.readouterr().out
    assert "SIMULATED" in printed
    assert "Found 5 of the 5 planted links" in printed


def test_the_graph_has_every_series_and_link(frame):
    result = preq.scan(frame)
    graph = result.to_networkx()
    assert list(graph) == NAMES
    assert set(graph.edges) == set(result.links["source", "target"].rows())
    assert graph.edges[NAMES[0], NAMES[1]]["lag"] == 1


def test_a_result_pickles(frame):
    result = preq.scan(frame)
    assert_frame_equal(pickle.loads(pickle.dumps(result)).links, result.links)

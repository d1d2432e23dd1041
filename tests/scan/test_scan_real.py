"""Real prices, with no options."""

import shutil
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scanning import row

import prequential as preq
from prequential.cli import main


def test_old_nyse_stocks_lead_each_other(shared):
    result = preq.scan(shared / "data/nyse_cover_relatives.csv.gz")
    assert result.kind == "relatives"
    assert len(result.links) >= 300


@pytest.mark.parametrize("name", ["nyse_cover_relatives", "sp500_452_closes"])
def test_flipping_whole_days_destroys_every_lead(shared, name):
    panel = preq.load(shared / f"data/{name}.csv.gz")
    logs = np.log(panel.frame.drop("time").to_numpy())
    returns = logs if panel.kind == "relatives" else np.diff(logs, axis=0)
    signs = np.random.default_rng(0).choice([-1, 1], (50, len(returns), 1))
    links = [len(preq.scan(returns * flips, links_only=True).table) for flips in signs]
    assert np.mean(links) <= 1


def test_the_dow_overlaps_the_hang_seng_and_does_not_lead_it(shared):
    result = preq.scan(shared / "data/world_indices")
    assert None not in result.clocks.values()
    assert row(result.overlaps, "^DJI", "^HSI")["p"] < 1e-50
    assert row(result.table, "^DJI", "^HSI")["q"] > 0.05
    assert result.overlaps.filter(source="^DJI", target="^GSPC").is_empty()


def test_the_command_line_shows_that_overlap(shared, capsys):
    main(["scan", str(shared / "data/world_indices")])
    links, overlaps = capsys.readouterr().out.split("overlaps.")
    assert "^DJI    ^HSI" in overlaps
    assert "^DJI    ^HSI" not in links


def test_unknown_clocks_fake_no_leads(shared, tmp_path):
    for number, path in enumerate(sorted((shared / "data/world_indices").iterdir())):
        shutil.copy(path, tmp_path / f"market{number}.csv")
    result = preq.scan(tmp_path)
    assert len(result.links) <= 2
    assert any("closes" in note for note in result.notes)
    assert len(preq.scan(tmp_path, closes="same").links) > 30

    filled = preq.load(tmp_path).frame.with_columns(pl.exclude("time").forward_fill()).drop_nulls()
    assert len(preq.scan(filled).links) <= 2
    assert len(preq.scan(preq.load(tmp_path).frame.drop_nulls()).links) <= 2


def test_bitflyer_leads_btcbox(shared):
    result = preq.scan(sorted((shared / "data/intraday").glob("*JPY*.csv")))
    link = result.links.row(0, named=True)
    assert link["source"].startswith("bitflyer")
    assert link["p"] < 1e-6
    assert timedelta(seconds=5) <= link["lag"] * result.every <= timedelta(seconds=30)

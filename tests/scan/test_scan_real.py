"""Real prices, with no options."""

import shutil

import numpy as np
import polars as pl
import pytest
from hard_markets import venues
from scanning import row

import prequential as preq
from prequential.cli import main


def test_old_nyse_stocks_lead_each_other(shared):
    result = preq.scan(shared / "data/nyse_cover_relatives.csv.gz")
    assert result.kind == "relatives"
    assert len(result.links) >= 80
    assert result.leaders["series"][0] == "ibm"


def test_large_firms_show_shared_news_before_small_ones(shared):
    links = preq.scan(shared / "data/size_deciles.csv.gz").links
    assert len(links) >= 25
    assert links["through"].unique().to_list() == ["shared"]
    assert np.mean([int(a[1:]) > int(b[1:]) for a, b in links["source", "target"].rows()]) >= 0.95
    # Most of what follows decile 8 in decile 3 is decile 3's own momentum.
    assert 0 < row(links, "D8", "D3")["effect"] < 0.2


def test_the_large_coins_come_first(shared):
    result = preq.scan(shared / "data/intraday_coins_5m.parquet")
    assert len(result.links) <= 30
    assert {"BTC", "ETH"} & set(result.leaders["series"][:2])


@pytest.mark.parametrize("count", [2, 4, 8])
@pytest.mark.parametrize("spreads", [(3e-4, 3e-4), (2e-5, 2e-4), (1e-4, 1e-3)])
def test_one_price_on_several_venues_leads_nothing(shared, count, spreads):
    bitcoin = pl.read_parquet(shared / "data/intraday_coins_5m.parquet")["BTC"].drop_nulls()
    quotes = (venues(seed, bitcoin.to_numpy(), np.linspace(*spreads, count)) for seed in range(10))
    assert np.mean([len(preq.scan(market.values).links) for market in quotes]) <= 0.3


def test_an_order_books_imbalance_leads_its_midpoint(shared):
    quotes = pl.read_parquet(shared / "data/venue_quotes.parquet").filter(EX="N")
    bid, offer = pl.col("BIDSIZ"), pl.col("OFRSIZ")
    midpoints = quotes.select("DT", mid=(pl.col("BID") + pl.col("OFR")) / 2)
    imbalance = quotes.select("DT", imbalance=(bid - offer) / (bid + offer))
    link = row(preq.scan(midpoints, signals=imbalance).links, "imbalance", "mid")
    assert link["effect"] > 0
    assert link["p"] < 1e-4


def test_a_shorter_history_does_not_lead_its_own_market(shared):
    # The S&P 500 had far more momentum before the Dow's file begins than after.
    files = [shared / f"data/world_indices/{name}.csv" for name in ("^DJI", "^GSPC")]
    assert preq.scan(files).links.is_empty()


@pytest.mark.parametrize("name", ["nyse_cover_relatives", "sp500_452_closes"])
def test_flipping_whole_days_destroys_every_lead(shared, name):
    panel = preq.load(shared / f"data/{name}.csv.gz")
    logs = np.log(panel.frame.drop("time").to_numpy())
    returns = logs if panel.kind == "relatives" else np.diff(logs, axis=0)
    signs = np.random.default_rng(0).choice([-1, 1], (50, len(returns), 1))
    links = [len(preq.scan(returns * flips, links_only=True).table) for flips in signs]
    assert np.mean(links) <= 0.3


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

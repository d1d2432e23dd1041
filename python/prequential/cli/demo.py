"""`prequential demo`."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from .._core.scan import simulate
from .._overview import as_text
from .._scalars import whole
from ..leads import _forecast_words, _words, scan, walk_forward
from ..leads._input import Input
from ..leads._prose import count
from ._options import Force
from ._scanning import check_outputs, write_report

SERIES, DAYS = 40, 2500
NOTE = "This market is simulated: its prices and its links were made up for the demo."


def demo(*, seed: int = 0, report: Path | None = None, force: Force = False) -> None:
    """Scan a simulated market, compare the links found with those planted, and forecast.

    Args:
        seed: Which simulated market to draw.
        report: Write an HTML report here.
    """
    check_outputs(None, report, force)
    prices, planted = simulate(SERIES, DAYS, whole(seed, "seed"))
    names = [f"SIM{index:02}" for index in range(SERIES)]
    market = Input(names, prices.T, notes=(NOTE,))
    result, walk = scan(market), walk_forward(market)

    plan = pl.DataFrame(
        [(names[a], names[b], f"lag {lag}, {shape}") for a, b, lag, shape in planted],
        schema=["source", "target", "planted"],
        orient="row",
    )
    found = result.links.select(
        "source", "target", pl.format("lag {}, {}", "lag", "shape").alias("found"), "p", "effect"
    )
    both = plan.join(
        found, ["source", "target"], "full", coalesce=True, maintain_order="left_right"
    )
    hits = len(both.drop_nulls(["planted", "found"]))
    shown = both.with_columns(
        pl.col("planted").fill_null("none"), pl.col("found").fill_null("missed")
    )

    print(f"A SIMULATED market: {SERIES} series over {DAYS:,} days, with a common factor, shared")
    print(f"volatility, heavy tails and {len(plan)} planted links.\n")
    print(as_text(_words.grid(result, shown)))
    false = count(len(found) - hits, "false link")
    print(f"\nFound {hits} of the {len(plan)} planted links and {false} in {result.tests:,} pairs.")
    print(f"\n{as_text(_forecast_words.verdict(walk))}\n")
    forecast = _forecast_words.boldest(walk.monitor.forecast()).head(len(plan))
    print(
        as_text(_forecast_words.grid(forecast, caption="Tomorrow, where the sources matter most:"))
    )
    print("\nNow try your own files: prequential scan FILES --report report.html")
    write_report(result, None, report, force, walk)

"""The shortcut for clean frames against the full reading, which a lazy frame takes."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prequential import InputError, load
from prequential.loading._clean import clean_panel

RNG = np.random.default_rng(5)
WALKS = 100 * np.exp(RNG.normal(0, 0.01, (600, 40)).cumsum(axis=0))
DAYS = pl.date_range(dt.date(2020, 1, 1), dt.date(2021, 8, 22), eager=True).alias("date")
WIDE = pl.DataFrame(WALKS, [f"S{place}" for place in range(40)]).insert_column(0, DAYS)
ROW, CLOSE = pl.int_range(pl.len()), pl.col("S0")
OPEN = CLOSE.shift(fill_value=100)
BAR = {"S1": OPEN, "S2": pl.max_horizontal(OPEN, CLOSE) + 0.3}
BAR["S3"] = pl.min_horizontal(OPEN, CLOSE) - 0.3

CLEAN = {
    "as it is": lambda f: f,
    "returns": lambda f: f.with_columns(pl.col(pl.Float64).pct_change())[1:],
    "nan": lambda f: f.with_columns(S2=pl.when(ROW != 550).then("S2").otherwise(np.nan)),
    "null": lambda f: f.with_columns(S2=pl.when(ROW > 20).then("S2")),
    "late start": lambda f: f.with_columns(S0=pl.when(ROW > 520).then("S0")),
    "holidays": lambda f: f.with_columns(S0=pl.when(ROW % 9 > 0).then("S0").otherwise(np.nan)),
    "split": lambda f: f.with_columns(S2=pl.when(ROW > 99).then(pl.col("S2") / 4).otherwise("S2")),
    "tickers like fields": lambda f: f.rename({"S1": "LOW", "S2": "OPEN", "S3": "BRK.B"}),
    "one series": lambda f: f[:, :2],
}
OTHERS = {
    "reversed": lambda f: f.reverse(),
    "no date": lambda f: f.with_columns(date=pl.when(ROW != 9).then("date")),
    "close": lambda f: f.rename({"S1": "Close"}),
    "volume": lambda f: f.rename({"S1": "S0_volume"}),
    "letters": lambda f: f.rename({"S0": "o", "S1": "h", "S2": "l", "S3": "c"}),
    "bar": lambda f: f.with_columns(**BAR),
    "clock": lambda f: f.with_columns(S3=1.6e9 + 86400.0 * ROW),
    "late bar": lambda f: f.with_columns(**BAR).with_columns(S0=pl.when(ROW > 520).then("S0")),
    "empty first": lambda f: f.with_columns(S0=pl.lit(None, pl.Float64)),
}


def outcome(data):
    try:
        panel = load(data)
    except InputError as error:
        return pl.DataFrame(), str(error)
    return panel.frame, (panel.notes, panel.stated_kind, panel.origins, panel.stamped_closes)


@pytest.mark.parametrize("width", [5, 41])
@pytest.mark.parametrize("case", CLEAN | OTHERS)
def test_the_shortcut_gives_what_the_full_reading_does(case, width):
    frame = (CLEAN | OTHERS)[case](WIDE[:, :width])
    untouched = frame.clone()
    assert (clean_panel(frame) is not None) == (case in CLEAN)
    (quick, quick_facts), (full, full_facts) = outcome(frame), outcome(frame.lazy())
    assert_frame_equal(quick, full, check_exact=True)
    assert quick_facts == full_facts
    assert_frame_equal(frame, untouched)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_every_planted_jump_is_found_and_no_other(gaps):
    rng = np.random.default_rng(1)
    values = np.asfortranarray(np.tile(WALKS, 4) * rng.uniform(1, 99, 160))
    rows = [1, 599, *rng.integers(1, 600, 52)]
    planted = dict(zip(range(0, 160, 3), rows, strict=True))
    missing = rng.random(values.shape) < gaps
    for column, row in planted.items():
        values[row:, column] *= rng.choice([0.5, 3])
        missing[row - 1 : row + 1, column] = False
    values[missing] = np.nan
    frame = pl.DataFrame(values, [f"S{place}" for place in range(160)]).insert_column(0, DAYS)
    found = {(jump.series, jump.time) for jump in load(frame, kind="prices").jumps}
    assert found == {(f"S{column}", DAYS[int(row)]) for column, row in planted.items()}

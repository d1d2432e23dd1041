"""Vendors' layouts against their known values, as saved and as saved again."""

import datetime as dt
import json
from pathlib import Path

import polars as pl
import prequential as preq
import pytest

FOLDER = Path(__file__).parent / "price_files"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
GOOD = [name for name, entry in EXPECTED.items() if "error" not in entry]
DTYPES = {
    "date": pl.Date,
    "month": pl.Date,
    "utc": pl.Datetime("us", "UTC"),
    "naive": pl.Datetime("us"),
}


def check(panel, entry, fold=str):
    time = panel.frame["time"]
    assert time.dtype == DTYPES[entry["index_type"]]
    parse = dt.date.fromisoformat if time.dtype == pl.Date else dt.datetime.fromisoformat
    assert time.to_list() == [parse(text) for text in entry["index"]]
    wanted = {fold(n): v for n, v in entry["series"].items() if n not in entry.get("may_drop", ())}
    assert [fold(name) for name in panel.names] == list(wanted)
    for name in panel.names:
        assert panel.frame[name].dtype == pl.Float64
        values = [None if v is None else round(v, 10) for v in panel.frame[name]]
        assert values == wanted[fold(name)]
    assert (panel.stated_kind or "prices") == entry["kind"]


@pytest.mark.parametrize("name", GOOD)
def test_each_layout_gives_its_values(name):
    check(preq.load(FOLDER / name), EXPECTED[name])


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - GOOD))
def test_each_error_names_its_cause(name):
    with pytest.raises(preq.InputError, match=EXPECTED[name]["error"]) as caught:
        preq.load(FOLDER / name)
    assert name in str(caught.value)
    assert EXPECTED[name].get("at", "") in str(caught.value)

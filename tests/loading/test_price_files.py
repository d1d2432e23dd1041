"""Vendors' layouts against their known values, as saved and as saved again."""

import csv
import datetime as dt
import io
import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import prequential as preq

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


def rows_of(name):
    text = (FOLDER / name).read_text(encoding="utf-8-sig")
    separator = max(",;\t", key=lambda mark: text.count(mark) * (1 if mark == "," else 2))
    return list(csv.reader(text.splitlines(), delimiter=separator))


def resave(rows, encoding="utf-8", case=str, blanks=False, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, **dialect)
    for number, row in enumerate(rows):
        writer.writerow(map(case, row))
        if blanks and number % 7 == 5:
            writer.writerows([[], [""] * len(row)])
    return text.getvalue().encode(encoding)


RESAVINGS = {
    "utf-16": {"encoding": "utf-16", "delimiter": "\t"},
    "utf-16 with no mark": {"encoding": "utf-16-be"},
    "windows": {"encoding": "cp1252", "delimiter": ";"},
    "marked utf-8": {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
    "old mac": {"lineterminator": "\r", "delimiter": "|"},
    "doubled line ends": {"lineterminator": "\r\r\n"},
    "capitals": {"case": str.upper},
    "small letters": {"case": str.lower},
    "padded": {"case": " {} ".format, "delimiter": ";"},
    "blank rows": {"blanks": True},
}


@pytest.mark.parametrize("how", RESAVINGS)
@pytest.mark.parametrize("name", GOOD)
def test_a_resaving_gives_the_same_values(name, how, tmp_path):
    (tmp_path / name).write_bytes(resave(rows_of(name), **RESAVINGS[how]))
    check(preq.load(tmp_path / name), EXPECTED[name], str.casefold)


@pytest.mark.parametrize("name", GOOD)
def test_a_workbook_gives_the_same_values(name, tmp_path):
    path = tmp_path / f"{Path(name).stem}.xlsx"
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows_of(name)):
            sheet.write_row(number + 2, 1, row)
    check(preq.load(path), EXPECTED[name])


def test_the_returns_column_can_be_chosen():
    panel = preq.load(FOLDER / "crsp_long.csv", column="RET")
    assert panel.kind == "returns"
    assert (
        panel.frame.drop("time").to_dict(as_series=False)
        == (EXPECTED["crsp_long.csv"]["returns_column"])
    )


def test_the_chosen_column_is_named():
    assert 'Used column "Close".' in preq.load(FOLDER / "yfinance_one_ticker.csv").notes
    assert 'Used column "Adj Close".' in preq.load(FOLDER / "yahoo_classic.csv").notes


def test_real_downloads(shared):
    data = shared / "data"
    indices = preq.load(data / "world_indices")
    assert len(indices.names) == 11
    assert len(indices.notes) <= 4
    klci = indices.frame.select("time", "^KLCI").drop_nulls()
    lines = (data / "world_indices/^KLCI.csv").read_text().splitlines()[1:]
    assert len(lines) == 6181
    assert klci.rows() == [
        (dt.datetime.strptime(line[:8], "%d/%m/%y").date(), float(line.split(",")[4]))
        for line in lines
    ]
    assert preq.load(data / "sp500_452_closes.csv.gz").frame.shape == (1258, 453)
    assert preq.load(data / "nyse_cover_relatives.csv.gz").frame.shape == (5651, 37)
    quotes = preq.load(data / "venue_quotes.parquet")
    assert len(quotes.names) == 12
    assert 'Used the midpoint of columns "BID" and "OFR".' in quotes.notes
    assert len(preq.load(data / "intraday/*.feather").names) == 4

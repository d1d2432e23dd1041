"""Several files at once, overrides, and input that must be refused."""

import bz2
import datetime as dt
import gzip
import zipfile

import numpy as np
import polars as pl
import pytest

import prequential as preq
from prequential.loading import _panel, _paths


def bars(first=13, last=20, level=10.0, header="Date,Close", row="2024-03-{day},{price}"):
    lines = (row.format(day=day, price=level + day / 4) for day in range(first, last + 1))
    return "\n".join([header, *lines]) + "\n"


@pytest.fixture
def load(tmp_path):
    """Loads a folder of the given files, or the one file whose text is given."""

    def load(files, **overrides):
        single = not isinstance(files, dict)
        for name, text in ({"x.csv": files} if single else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return preq.load(tmp_path / "x.csv" if single else tmp_path, **overrides)

    return load


def values(panel):
    return panel.frame.drop("time").to_dict(as_series=False)


def test_stray_files_are_passed_over_and_named(load):
    strays = {
        "README.txt": "Downloaded on 3 March.\nAsk Jo, room 12, for more.\n",
        "tickers.csv": "Symbol,Name,Weight\nA,Aa,0.6\nB,Bb,0.4\n",
        "links.csv": "source,target,lag,p\nA,B,1,0.001\n",
        "A_dividends.csv": "Date,Dividends\n2024-03-14,0.2\n",
        "failed.csv": "",
        "listing.csv": "Symbol,Listed,Sector,Price\nA,1999-01-04,x,1.5\nB,2004-05-06,y,7.5\n",
    }
    unseen = {"report.html": "<p>", ".DS_Store": b"\0\0", "~$A.xlsx": b"\0", ".git/x.csv": bars()}
    panel = load({"A.csv": bars(), "more/B.CSV": bars(), **strays, **unseen})
    assert panel.names == ["A", "B"]
    assert all(name in panel.notes[-1] for name in strays)


def test_a_damaged_price_file_is_not_a_stray(load):
    with pytest.raises(preq.InputError, match=r'B\.csv: row 4: cannot read "2024-03-51"'):
        load({"A.csv": bars(), "B.csv": bars().replace("03-15", "03-51")})


@pytest.mark.parametrize(
    "names", [("2023/A.csv", "2024/A.csv"), ("A_2024-03-13.csv", "A_2024-03-16.csv")]
)
def test_a_series_split_over_files_is_joined(load, names):
    panel = load(dict(zip(names, (bars(13, 16), bars(16, 20)), strict=True)))
    assert values(panel) == {"A": [10 + day / 4 for day in range(13, 21)]}


def test_a_file_per_day(load):
    rows = "SYMBOL,CLOSE,TIMESTAMP\nA,{0}.5,{0}-MAR-2024\nB,{0}.25,{0}-MAR-2024\n"
    panel = load({f"day{day}.csv": rows.format(day) for day in (13, 14, 15)})
    assert values(panel) == {"A": [13.5, 14.5, 15.5], "B": [13.25, 14.25, 15.25]}


def test_one_stem_for_different_series(load):
    panel = load({"nyse/X.csv": bars(), "lse/X.csv": bars(level=20), "Y.csv": bars()})
    assert panel.names == ["Y", "X (lse)", "X (nyse)"]


def test_folders_name_files_that_are_all_called_the_same(load):
    assert load({"A/data.csv": bars(), "B/data.csv": bars(level=20)}).names == ["A", "B"]


def test_copies_and_archives(load, tmp_path):
    text = bars().encode()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("C.csv", text)
        archive.writestr("__MACOSX/._C.csv", b"\0")
    frame = pl.read_csv(text, try_parse_dates=True)
    frame.write_ipc(tmp_path / "D.arrow")
    frame.write_ipc_stream(tmp_path / "E.arrows")
    frame.write_parquet(tmp_path / "ticker=F" / "0.parquet", mkdir=True)
    panel = load({"A.csv": text, "A.csv.gz": gzip.compress(text), "B.csv.bz2": bz2.compress(text)})
    assert values(panel) == dict.fromkeys("ABDECF", frame["Close"].to_list())


def test_globs_lists_and_awkward_names(load, tmp_path):
    load({"a[1].csv": bars(), "b.csv": bars(), "time.csv": bars()})
    assert preq.load(tmp_path / "a[1].csv").names == ["a[1]"]
    assert preq.load([tmp_path / "b.csv", f"{tmp_path}/[ab]*"]).names == ["b", "a[1]"]
    assert preq.load(tmp_path / "time.csv").frame.columns == ["time", "time (2)"]


def test_files_read_together_match_files_read_alone(load, tmp_path):
    files = {f"{n}.csv": bars(13 + n % 3, 20 + n, n) for n in range(9)}
    files["3.csv"] = files["3.csv"].rstrip() + "\n\n2024-03-30,null"
    odd = {"a.csv": bars(row="{day}/03/2024,{price}"), "b.csv": bars(row='2024-03-{day},"{day},5"')}
    for added in (files, {"a.csv": odd["a.csv"]}, odd):
        together = load(added)
        for name in together.names:
            alone = preq.load(tmp_path / f"{name}.csv").frame.drop_nulls()
            assert together.frame.select("time", name).drop_nulls().equals(alone)
        assert len(together.notes) <= 3


def test_a_like_file_settles_ambiguous_dates(load):
    row = "{day:02}/03/2024,{price}"
    panel = load({"A.csv": bars(1, 5, row=row), "B.csv": bars(1, 20, row=row)})
    assert panel.frame.drop_nulls()["time"].to_list() == [dt.date(2024, 3, d) for d in range(1, 6)]


def test_months_dated_by_their_first_day_cannot_lead(load):
    firsts = bars(1, 6, row="2024-{day:02}-01,{price}")
    panel = load({"A.csv": firsts, "B.csv": bars(1, 6, row="2024-{day:02},{price}")})
    assert panel.frame.drop_nulls().height == panel.frame.height == 6


HOURS = "2024-03-13 {day}:00,{price}"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ((bars(), bars(row=HOURS)), "daily bars and B.csv has intraday"),
        ((bars(row=HOURS), bars(row=HOURS.replace(",", "Z,"))), "pass zone="),
        ((bars(), bars(header="Date,Return")), "prices and B.csv holds returns"),
        (("a\n1.5\n2.5\n", "b\n1.5\n2.5\n3.5\n"), "2 rows and B.csv has 3"),
        ((bars(13, 16), bars(16, 20, 30, "Date,A")), "conflicting duplicate"),
    ],
)
def test_mixtures_that_cannot_be_aligned(load, files, message):
    with pytest.raises(preq.InputError, match=message):
        load(dict(zip(("A.csv", "B.csv"), files, strict=True)))


def test_long_bars_are_not_mixed_with_short_ones_unless_their_stamps_are_explained(load):
    files = {"A.csv": bars(row=HOURS), "B.csv": bars(row="2024-03-13 13:{day},{price}")}
    with pytest.raises(preq.InputError, match=r"A\.csv has longer bars"):
        load(files)
    for stamps, first in (("start", dt.time(14)), ("end", dt.time(13))):
        assert load(files, bar_times=stamps).frame.drop_nulls("A")["time"][0].time() == first


def test_an_empty_adjusted_close_in_one_file(load):
    header = "Date,Close,Adj Close"
    full, bare = (bars(header=header, row="2024-03-{day},7," + end) for end in ("5", ""))
    assert values(load({"A.csv": full, "B.csv": bare})) == {"A": [5] * 8, "B": [7] * 8}


def test_a_named_undated_file_is_not_dropped(load, tmp_path):
    load({"A.csv": bars(), "B.csv": "b\n1.5\n2.5\n"})
    with pytest.raises(preq.InputError, match="no time column"):
        preq.load([tmp_path / "A.csv", tmp_path / "B.csv"])


def test_a_zone_places_the_hour_that_repeats(load):
    text = "time,close\n" + "".join(f"2024-11-03 0{h}:00,{n}\n" for n, h in enumerate("0112"))
    panel = load(text, zone="America/New_York")
    assert panel.frame["time"].dt.hour().to_list() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("text", "overrides", "expected"),
    [
        ("Date,Open,Close\n2024-03-13,1,2\n", {"column": "open"}, {"x": [1]}),
        ("Date,Open,Close\n2024-03-13,1,2\n", {"column": 1}, {"x": [1]}),
        ("Date,Open,Close\n2024-03-13,1,2\n", {"layout": "wide"}, {"Open": [1], "Close": [2]}),
        ("Date,a,b\n2024-03-13,1,2\n", {"column": "b"}, {"b": [2]}),
        ("Date,a\n2024-03-14,1\n2024-03-13,2\n", {"time": "none"}, {"a": [1, 2]}),
        ("d,e,a\n2024-03-13,2024-03-16,1\n2024-03-14,2024-03-15,2\n", {"time": "e"}, {"a": [2, 1]}),
        ("Date,k,a\n2024-03-13,007,1.5\n", {"ticker": "k"}, {"007": [1.5]}),
        ("Date,a\n01/02/2024,1\n02/01/2024,2\n", {"date_order": "dmy"}, {"a": [2, 1]}),
        ("Date,a\n2024-03-13,1\n2024-03-13,2\n", {"duplicates": "last"}, {"a": [2]}),
        ("Date;a\n2024-03-13;1.234\n", {"decimal": ","}, {"a": [1234]}),
        ('Date,a\n2024-03-13,"1,234"\n', {"decimal": "."}, {"a": [1234]}),
        ("Date,a\n2024-03-13,50\n", {"units": "percent"}, {"a": [0.5]}),
        ("Date,a\n2024-03-13,50%\n", {"units": "plain"}, {"a": [50]}),
        ("Date~a\n2024-03-13~1\n", {"separator": "~"}, {"a": [1]}),
        ("Date,终\n2024-03-13,1\n".encode("gbk"), {"encoding": "gbk"}, {"终": [1]}),
        ("9,9\n7,8\n1,2\n", {"skip_rows": 1, "header_rows": 1}, {"7": [1], "8": [2]}),
        ("0,1\n1.5,2.5\n3.5,4.5\n", {}, {"0": [1.5, 3.5], "1": [2.5, 4.5]}),
        ("0,1\n1.5,2.5\n", {"header_rows": 0}, {"x_0": [0, 1.5], "x_1": [1, 2.5]}),
        (",a,b\n0,1.5,NA\n1,NA,NA\n\n2,3,4\n", {}, {"a": [1.5, None, 3], "b": [None, None, 4]}),
        ("a;b\n1,5;1.5\n2,25;2.25\n", {}, {"a": [1.5, 2.25], "b": [1.5, 2.25]}),
        ('Date,a\n"20,240,314",1\n"20,240,313",2\n', {}, {"a": [2, 1]}),
        ("Date,Ticker,Close\n2024-03-13,A,1\n2024-03-14,a,2\n", {}, {"A": [1, 2]}),
        ("Date,Ticker,Close\n2024-03-13,A,1\n2024-03-13,a,2\n", {}, {"A": [1], "a": [2]}),
        ("t,a\n1,4\n2,3\n3,9\n4,1\n", {}, {"a": [4, 3, 9, 1]}),
        ("a\n1,5\n2,25\n", {}, {"a": [1.5, 2.25]}),
        ("a;b\n1.050,25;(2,5)\n\u22123;4-\n", {}, {"a": [1050.25, -3], "b": [-2.5, -4]}),
        ("a,a\n1.5,#DIV/0!\n2.5,3\n", {}, {"a": [1.5, 2.5], "a (2)": [None, 3]}),
        ("Date,Close\n2020-04-20,-37.63\n2020-04-21,10.01\n", {}, {"x": [-37.63, 10.01]}),
        ("Date,Close\n2020-04-20,-999\n2020-04-21,10.01\n", {}, {"x": [None, 10.01]}),
    ],
)
def test_small_files_and_overrides(load, text, overrides, expected):
    assert values(load(text, **overrides)) == expected


def test_percent_signs_mean_returns_unless_the_values_are_levels(load):
    moves = np.random.default_rng(0).normal(0, 0.5, 28).round(2)
    for numbers, kind in ((moves, "returns"), (4 + moves.cumsum().round(2), None)):
        panel = load(
            "Date,a\n" + "".join(f"2024-03-{n:02},{x}%\n" for n, x in enumerate(numbers, 1))
        )
        assert panel.stated_kind == kind
        np.testing.assert_allclose(panel.frame["a"], numbers / 100)


@pytest.mark.parametrize(
    ("text", "overrides", "message"),
    [
        ("", {}, "empty"),
        ("Date,Close\n", {}, "no rows"),
        (bytes(range(256)) * 4, {}, "not text"),
        (gzip.compress(bars().encode(), mtime=0)[:-9], {}, "cut short"),
        (b"PAR1 and no more", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", {}, "not a readable workbook"),
        (bars().replace("14.0", "about 14"), {}, 'row 5: cannot read "about 14"'),
        (bars().replace("03-13", "03-1E"), {}, 'row 2: cannot read "2024-03-1E"'),
        (bars(row="2024-03-{day},{price} pts"), {}, 'row 2: cannot read "13.25 pts"'),
        (bars().replace("14.0", '1"4'), {}, "quote that is not closed"),
        (bars().replace("14.0", "1,014.0"), {}, "row 5 has more cells"),
        (bars(row='2024-03-{day},"{day},500"'), {}, "ambiguous numbers"),
        ("Date,a\n13/01/2024,1\n01/14/2024,2\n", {}, "mix orders"),
        (bars(row="{day} Brumaire 2024,{price}"), {}, "as a date"),
        (bars(row="2024-03-13 {day}:00 CST,{price}"), {}, "several meanings"),
        (bars(header="Date,Ticker,a,b", row="2024-03-{day},A,1,2"), {}, "pass column="),
        (bars(), {"column": "Bid"}, 'names no column; the columns are "Date", "Close"'),
        (bars(), {"zone": "Mars/Olympus"}, "no zone"),
        (bars(), {"decimal": ";"}, "decimal must be"),
        (bars(), {"separator": "||"}, "one ASCII character"),
        (bars(), {"skip_rows": -1}, "at least 0"),
        (bars(), {"encoding": "runes"}, "no encoding"),
    ],
)
def test_bad_input_names_its_cause(load, text, overrides, message):
    with pytest.raises(preq.InputError, match=message):
        load(text, **overrides)


def test_bad_paths(tmp_path):
    for paths, message in ((tmp_path, "holds no"), ("absent.csv", "matches"), ([], "no files")):
        with pytest.raises(preq.InputError, match=message):
            preq.load(paths)
    with pytest.raises(preq.InputError, match="pass paths"):
        preq.load(3)


def test_limits(load, monkeypatch):
    monkeypatch.setattr(_paths, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(preq.LimitError, match="unpack it first"):
        load(gzip.compress(bars().encode()))
    monkeypatch.setattr(_panel, "MOST_CELLS", 15)
    with pytest.raises(preq.LimitError, match="2 series at 8 distinct times"):
        load({"x.csv": bars(), "y.csv": bars()})


def test_the_repr_keeps_names_as_text(load):
    text = repr(load(bars(header="Date,\x1b[31mA"), kind="prices"))
    assert "1 series, 8 rows, 2024-03-13 to 2024-03-20" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"error": ["no such pair"]}', "JSON"),
        ('{"a": {"1": 2}}', "JSON"),
        ("<!DOCTYPE html>\n<p>404", "web page"),
    ],
)
def test_text_that_is_no_table_is_named(load, text, cause):
    with pytest.raises(preq.InputError, match=cause):
        load(text)


def test_weeks_written_as_spans_are_dated_by_their_ends(load):
    panel = load("Date,a\n2024-03-04/2024-03-10,1.5\n2024-03-11/2024-03-17,2.5\n")
    assert panel.frame["time"].to_list() == [dt.date(2024, 3, 10), dt.date(2024, 3, 17)]


def test_volumes_in_a_wide_file_are_series_only_on_request(load):
    text = bars(header="Date,a,b,a_volume,Dividends", row="2024-03-{day},{price},1.5,7{day},0")
    assert load(text).names == ["a", "b"]
    assert load(text, layout="wide").names == ["a", "b", "a_volume", "Dividends"]


def test_rows_with_no_ticker_and_no_price_are_left_out(load):
    rows = [f"2024-03-{day} 21:00Z,{name},{day}.5" for day in range(11, 16) for name in "AB"]
    blanks = ["2024-03-12 09:00Z,,", "2024-03-12 10:00Z,,"]
    panel = load("\n".join(["Date,Ticker,Close", *rows[:4], *blanks, *rows[4:], ""]))
    assert (panel.names, panel.frame.height, panel.time_dtype) == (["A", "B"], 5, pl.Date)
    with pytest.raises(preq.InputError, match="row 3 has a value but nothing in column"):
        load("\n".join(["Date,Ticker,Close", rows[0], "2024-03-12 21:00Z,,5.5", *rows[1:], ""]))


def test_an_undated_long_table_is_aligned_by_each_series_rows(load):
    text = "Ticker,Close\nA,1.5\nB,7.5\nB,8.5\nA,2.5\n"
    assert values(load(text)) == {"A": [1.5, 2.5], "B": [7.5, 8.5]}
    with pytest.raises(preq.InputError, match='"B" has more rows than "A"'):
        load(text + "B,9.5\n")

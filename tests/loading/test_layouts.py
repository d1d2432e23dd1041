"""One invented series, written in the ways that other vendors, languages and tools write it."""

# ruff: noqa: RUF001

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import prequential as preq
from prequential.loading import as_panel

DAYS = [d for n in range(56) if (d := dt.date(2024, 2, 19) + dt.timedelta(n)).weekday() < 5]
TICKS = [dt.datetime(2024, 3, 14, 9, 30) + dt.timedelta(seconds=17 * n) for n in range(len(DAYS))]
CLOSES = (1000 + np.random.default_rng(1).normal(0, 6, len(DAYS)).cumsum()).round(2).tolist()
FRENCH = ["janv.", "févr.", "mars", "avr."]


def write(folder, header, row, times=DAYS, *, comma=False, reverse=False, footer=""):
    """A file whose rows are `row`, a template over t, its epoch e, and the bar o, h, l, c, v."""
    lines = []
    for n, (t, c) in enumerate(zip(times, CLOSES, strict=True)):
        o = round(CLOSES[max(n - 1, 0)] + 0.3 * (-1) ** n, 2)
        bar = {"o": o, "h": round(max(o, c) + 1, 2), "l": round(min(o, c) - 1, 2), "c": c}
        bar |= {"bid": round(c - 0.25, 2), "ask": round(c + 0.25, 2), "twice": 2 * c}
        if comma:
            bar = {k: f"{x:,.2f}".replace(",", comma).replace(".", ",") for k, x in bar.items()}
            bar = {k: text.replace("_", ".") for k, text in bar.items()}
        e = int(dt.datetime(*t.timetuple()[:6], tzinfo=dt.UTC).timestamp())
        extra = {"n": n, "v": 1000 + n * 7919 % 5003, "e": e, "serial": e / 86400 + 25569}
        extra |= {"side": ("buy", "sell")[n % 3 > 0], "mois": FRENCH[(t.month - 1) % 4]}
        lines.append(row.format(t=t, **bar, **extra))
    path = folder / "x.csv"
    body = lines[::-1] if reverse else lines
    path.write_text("\n".join([header, *body, footer]).lstrip("\n"), encoding="utf-8")
    return path


def check(panel, names, times=DAYS):
    assert panel.names == names
    assert panel.frame["time"].to_list() == times
    for factor, name in enumerate(names, 1):
        np.testing.assert_allclose(panel.frame[name], np.multiply(CLOSES, factor), rtol=1e-12)


BARS = {
    "alpha vantage": (
        "date,1. open,2. high,3. low,4. close,5. adjusted close,6. volume",
        "{t},{o},{h},{l},{twice},{c},{v}",
    ),
    "tiingo": (
        "date,close,high,low,open,adjClose,divCash",
        "{t}T00:00:00.000Z,1,{h},{l},{o},{c},0",
    ),
    "wsj": ("Date, Open, High, Low, Close", "{t:%m/%d/%y}, {o}, {h}, {l}, {c}"),
    "google": ("Date,Open,High,Low,Close,Volume", "{t.day}-{t:%b-%y},{o},{h},{l},{c},{v}"),
    "google sheets": ("Date,Close", "{t.month}/{t.day}/{t.year} 16:00:00,{c}"),
    "yahoo page": ("Date\tOpen\tClose*\tAdj Close**", "{t:%b %d, %Y}\t{o}\t1\t{c:,.2f}"),
    "long dates": ("Date;Price", "{t:%A, %B %d, %Y};US$ {c:,.2f}"),
    "nse": (
        '"Date ","series ","OPEN ","PREV. CLOSE ","ltp ","close ","vwap "',
        '"{t:%d-%b-%Y}","EQ","{o:,}","{o:,}","{h:,}","{c:,}","{l:,}"',
    ),
    "sas": ("datadate,prccd", "{t:%d%b%Y},{c}"),
    "chinese": ("日期,开盘,收盘,最高,最低,成交量", "{t},{o},{c},{h},{l},{v}"),
    "japanese": ("日付,始値,高値,安値,終値", "{t.year}年{t.month}月{t.day}日,{o},{h},{l},{c}"),
    "unknown language": ("Ngày,Lần cuối,Mở,Cao,Thấp,KL", "{t:%d/%m/%Y},{c},{o},{h},{l},{v}"),
    "metatrader 4": ("", "{t:%Y.%m.%d},00:00,{o},{h},{l},{c},{v}"),
    "coinbase": ("", "{e},{l},{h},{o},{c},{v}"),
    "two bare columns": ("", "{t},{c}"),
    "packed and bare": ("", "{t:%Y%m%d};{o};{h};{l};{c};{v}"),
    "packed day first": ("Date,Close", "{t:%d%m%Y},{c}"),
    "packed short": ("Date,Close", "{t:%y%m%d},{c}"),
    "short year first": ("Date,Close", "{t:%y-%m-%d},{c}"),
    "pandas index": (",Date,Open,Close", "{n},{t},{o},{c}"),
    "pandas index twice": (",Unnamed: 0,Date,x", "{n},{n},{t},{c}"),
    "pandas dates": (",open,close", "{t},{o},{c}"),
    "pandas series": (",0", "{t},{c}"),
    "r row names": ('"Open" "Close"', '"{t}" {o} {c}'),
    "aligned": ("Date         Open   Adj Close", "{t}   {o:8}   {c:8}"),
    "date in parts": ("Year,Month,Day,Close", "{t.year},{t.month},{t.day},{c}"),
    "date and its parts": ("Date,Year,Month,x", "{t},{t.year},{t.month},{c}"),
    "serial numbers": ("Date,Close", "{serial:.0f},{c}"),
    "indicators": ("Date,Close,SMA 20,RSI,MACD,Signal", "{t},{c},{o},{n},-1.5,{side}"),
    "empty adjusted": ("Date,Close,Adj Close", "{t},{c},"),
    "coinmarketcap": (
        "timeOpen;timeClose;open;high;low;close;marketCap",
        '"{t}T00:00:00.000Z";"{t}T23:59:59.999Z";{o};{h};{l};{c};1e9',
    ),
    "dukascopy": ("Gmt time,Open,High,Low,Close", "{t:%d.%m.%Y} 00:00:00.000,{o},{h},{l},{c}"),
    "polygon": ("v,vw,o,c,h,l,t,n", "{v},{l},{o},{c},{h},{l},{e}000,{n}"),
    "fund": ("Fund report\nAs of,2024-04-12\n\nDate,NAV,Shares Outstanding", "{t},{c} EUR,{v}"),
    "dated title": ("2024-04-12\nDate,Open,Close", "{t},{o},{c}"),
    "units row": ("Date,Close,Volume\n,USD,shares", "{t},{c},{v}"),
    "comments": ("# source: desk, 2024\n# rows: 40\nDate,Close", "{t},{c}"),
    "constant date": ("Downloaded,Date,Close", "2024-05-01,{t},{c}"),
    "guarded cells": ("Date,Close", '="{t}",="{c}"'),
    "opened unsplit": ('"Date,""Close"""', '"{t},""{c:,}"""'),
    "opened unsplit and padded": ("Date,Close;;", "{t},{c};;"),
    "named zone": ("Date,Close", "{t} 00:00:00 America/New_York,{c}"),
    "swiss": ("Datum;Kurs", "{t:%d.%m.%y};CHF {c:_.2f}"),
}


@pytest.mark.parametrize("name", BARS)
@pytest.mark.parametrize("reverse", [False, True])
def test_daily_bars(name, reverse, tmp_path):
    path = write(tmp_path, *BARS[name], reverse=reverse)
    if name == "swiss":
        path.write_text(path.read_text().replace("_", "'"))
    check(preq.load(path), ["0" if name == "pandas series" else "x"])


@pytest.mark.parametrize(
    ("header", "row", "thousands"),
    [
        (
            "Date;Dernier;Ouv.;Plus Haut;Plus Bas",
            "{t.day} {mois} {t.year};{c};{o};{h};{l}",
            "\u202f",
        ),
        ("Fecha,Último,Apertura,Máximo", '{t:%d.%m.%Y},"{c}","{o}","{h}"', "_"),
        ("Datum;Erster;Hoch;Tief;Schlusskurs", "{t};{o};{h};{l};{c} €", "_"),
        ("sep=;\nData;Zamknięcie", "{t:%d-%m-%Y};{c}", " "),
        ("Дата\tЦена", "{t:%d.%m.%Y} г.\t{c}", "\xa0"),
    ],
)
def test_decimal_commas(header, row, thousands, tmp_path):
    check(preq.load(write(tmp_path, header, row, comma=thousands)), ["x"])


PAIRS = {
    "wide": ("Date,A,B", "{t},{c},{twice}"),
    "dates last": ("A,B,when", "{c},{twice},{t}"),
    "long": ("date,ticker,px", "{t},A,{c}\n{t},B,{twice}"),
    "long with unknown names": ("jour,qui,combien", "{t},A,{c}\n{t},B,{twice}"),
    "long and bare": ("", "A,{t:%Y%m%d},{c}\nB,{t:%Y%m%d},{twice}"),
    "long with a name": ("Name,Symbol,Date,Close", '"Aa, Inc.",A,{t},{c}\nBb,B,{t},{twice}'),
    "melted": (",Date,variable,value", "{n},{t},A,{c}\n{n},{t},B,{twice}"),
    "a row per field": (
        "date,ticker,field,value",
        "{t},A,PX_LAST,{c}\n{t},A,PX_VOLUME,{v}\n{t},B,PX_LAST,{twice}",
    ),
    "quantmod": (
        '"Index","A.Open","A.Close","A.Adjusted","B.Close","B.Volume"',
        "{t},{o},1,{c},{twice},{v}",
    ),
    "flattened": ("Date,Close_A,Close_B,Volume_A,Volume_B", "{t},{c},{twice},{v},{v}"),
    "tuples": ("Date,\"('Close', 'A')\",\"('Close', 'B')\"", "{t},{c},{twice}"),
    "merged cells": (",A,,B,\nDate,Open,Close,Open,Close", "{t},{o},{c},{o},{twice}"),
    "merged fields": (",Close,,Volume,\nDate,A,B,A,B", "{t},{c},{twice},{v},{v}"),
    "bloomberg": (
        "Start Date,1/1/2024\nEnd Date,\n\n,A,B\n,Last Price,Last Price\nDates,PX_LAST,PX_LAST",
        "{t:%m/%d/%Y},{c},{twice}",
    ),
    "side by side": ("A,,,B,\nDate,PX_LAST,,Date,PX_LAST", "{t},{c},,{t},{twice}"),
    "datastream": ("Name,Aa Inc,Bb Inc\nCode,A,B\nCURRENCY,U$,U$", "{t:%d/%m/%Y},{c},{twice}"),
    "wide with remarks": ("Date,A,B,Comment,", "{t},{c},{twice},{side},"),
}


@pytest.mark.parametrize("name", PAIRS)
def test_two_series(name, tmp_path):
    check(preq.load(write(tmp_path, *PAIRS[name])), ["A", "B"])


@pytest.mark.parametrize(
    "names",
    ["LOW,OPEN", "Value,Size", "10001,10002", "TIME,DAY", "Gold Price,Oil Price", "BID,ASX"],
)
def test_series_whose_names_are_also_words_or_numbers(names, tmp_path):
    path = write(tmp_path, f"Date,{names}", "{t},{c},{twice}")
    check(preq.load(path), names.split(","))


@pytest.mark.parametrize("dated", [False, True])
def test_a_market_of_tickers_that_are_also_words(dated, tmp_path):
    names = ["TS", "DT", "DAY", "OPEN", "HIGH", "LOW", "PX", "SYM", *map("S{}".format, range(30))]
    moves = np.random.default_rng(2).normal(0, 0.01, (len(DAYS), len(names)))
    for values in (moves, 50 * np.exp(moves.cumsum(axis=0))):
        frame = pl.DataFrame(values, names).with_columns([pl.Series("Date", DAYS)] * dated)
        frame.write_csv(tmp_path / "x.csv")
        assert preq.load(tmp_path / "x.csv").names == as_panel(frame).names == names


def test_dates_across_the_top(tmp_path):
    rows = [["Ticker", *DAYS], ["A", *CLOSES], ["B", *(2 * c for c in CLOSES)]]
    (tmp_path / "x.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    check(preq.load(tmp_path / "x.csv"), ["A", "B"])


@pytest.mark.parametrize(
    "footer",
    [
        "Total,40000.5",
        ",40000.5",
        '\n"Data as of 12 April 2024, delayed"',
        'Source: the 12" desk',
        "\nDividends\nDate,Amount\n2024-03-01,0.5",
        "\x1a",
    ],
)
def test_footers(footer, tmp_path):
    check(preq.load(write(tmp_path, "Date,Close", "{t},{c}", footer=footer)), ["x"])


def test_files_joined_with_their_headers(tmp_path):
    lines = write(tmp_path, "Date,Close", "{t},{c}").read_text().splitlines()
    (tmp_path / "x.csv").write_text("\n".join([*lines[:9], lines[0], *lines[8:]]))
    check(preq.load(tmp_path / "x.csv"), ["x"])


INTRADAY = {
    "quotes": ("time,bid,ask,bid_size,ask_size", "{t},{bid},{ask},{v},{v}", False),
    "trades": ("id,timestamp,side,price,size", "{n},{t:%FT%T}Z,{side},{c},{v}", True),
    "quotes and trades": ("Date,Time,Bid,Ask,Last", "{t:%m/%d/%Y,%I:%M:%S %p},{l},{h},{c}", False),
    "bare trades": ("", "{e},{c},0.{v}", True),
    "numbered trades": ("", "17000000{n:02},{c},0.{v},{v},{e}000,True", True),
    "bare quotes": ("", "{t:%Y%m%d %H%M%S}000,{bid},{ask},0", False),
    "finam": ("<DATE>;<TIME>;<LAST>;<VOL>", "{t:%Y%m%d};{t.hour}{t:%M%S};{c};{v}", False),
    "packed": ("datetime,close", "{t:%Y%m%d%H%M%S},{c}", False),
    "nanoseconds": ("ts_event,price", "{e}000000000,{c}", True),
    "named zone": ("Time (UTC),Price", "{t:%d/%m/%Y %H:%M:%S},{c}", True),
    "offset": ("Local time,Close", "{t:%d.%m.%Y %H:%M:%S}.000 GMT+0000,{c}", True),
    "zone by name": ("date,close", "{t:%Y%m%d  %H:%M:%S} Europe/London,{c}", True),
    "serial": ("Date,Price", "{serial:.8f},{c}", False),
    "fix": ("SendingTime,Price", "{t:%Y%m%d-%H:%M:%S}.000,{c}", False),
    "ctime": ("time,price", "{t:%a %b %d %H:%M:%S %Y},{c}", False),
}


@pytest.mark.parametrize("name", INTRADAY)
def test_ticks(name, tmp_path):
    header, row, zoned = INTRADAY[name]
    times = [tick.replace(tzinfo=dt.UTC) for tick in TICKS] if zoned else TICKS
    check(preq.load(write(tmp_path, header, row, TICKS)), ["x"], times)


@pytest.mark.parametrize("reverse", [False, True])
def test_ticks_that_share_a_time_keep_the_last(reverse, tmp_path):
    row = "{t},{c},buy\n{t},{o},sell" if reverse else "{t},{o},sell\n{t},{c},buy"
    path = write(tmp_path, "time,price,taker", row, TICKS, reverse=reverse)
    check(preq.load(path), ["x"], TICKS)
    with pytest.raises(preq.InputError, match="conflicting duplicate"):
        preq.load(path, duplicates="error")


@pytest.mark.parametrize("market", ["Europe/London", "Asia/Tokyo", "America/New_York"])
@pytest.mark.parametrize("hour", [0, 15])
@pytest.mark.parametrize("shown", [None, "UTC"])
def test_a_daily_bar_keeps_its_local_date(market, hour, shown, tmp_path):
    stamps = (dt.datetime.combine(day, dt.time(hour), ZoneInfo(market)) for day in DAYS)
    stamps = [stamp.astimezone(ZoneInfo(shown or market)) for stamp in stamps]
    check(preq.load(write(tmp_path, "Date,Close", "{t},{c}", stamps)), ["x"])
    pl.DataFrame({"Date": stamps, "Close": CLOSES}).write_parquet(tmp_path / "x.parquet")
    check(preq.load(tmp_path / "x.parquet"), ["x"])


@pytest.mark.parametrize("spelling", ["{:%Y-%m}", "{:%b-%y}", "{:%m/%Y}", "{:%YM%m}", "{:%B %Y}"])
def test_months_are_dated_by_their_last_day(spelling, tmp_path):
    ends = pl.date_range(dt.date(1998, 1, 1), dt.date(2001, 4, 1), "1mo", eager=True).dt.month_end()
    row = spelling.replace("{", "{t") + ",{c}"
    check(preq.load(write(tmp_path, "Month,Close", row, ends)), ["x"], ends.to_list())


def test_a_workbook_with_titles_notes_and_real_cells(tmp_path):
    path = tmp_path / "book.xlsx"
    thirds = [close / 3e6 for close in CLOSES]
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Read me").write_column(0, 0, ["Prices from the desk", 2024])
        for name, values in (("A", CLOSES), ("B", [*thirds[:-1], "#N/A"])):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, ["Exported", dt.date(2024, 5, 1)])
            sheet.write_row(3, 1, ["Date", "Close"])
            sheet.write_column(4, 1, [*DAYS, None, "Source: desk"])
            sheet.write_column(4, 2, values)
    panel = preq.load(path)
    assert panel.names == ["A", "B"]
    np.testing.assert_allclose(panel.frame["B"], [*thirds[:-1], np.nan], rtol=1e-14)
    check(preq.load(path, sheet="A"), ["book"])


def test_a_workbook_with_a_column_of_times(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "x.xlsx") as book:
        day, clock = (book.add_format({"num_format": f}) for f in ("yyyy-mm-dd", "hh:mm:ss"))
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Time", "Price"])
        sheet.write_column(1, 0, [tick.date() for tick in TICKS], day)
        sheet.write_column(1, 1, [tick.time() for tick in TICKS], clock)
        sheet.write_column(1, 2, CLOSES)
    check(preq.load(tmp_path / "x.xlsx"), ["x"], TICKS)

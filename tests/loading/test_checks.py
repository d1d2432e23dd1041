"""Files that would be misread if the first plausible reading were not checked."""

import datetime as dt
import io
import itertools
import os
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import feather, parquet

import prequential as preq

RNG = np.random.default_rng(3)
DAYS = list(pd.bdate_range("2024-01-02", periods=60).date)
A, B, C = (level * np.exp(RNG.normal(0, 0.01, 60).cumsum()) for level in (87, 230, 410))
A, B, C = A.round(2), B.round(2), C.round(2)
OPENS = (np.append(A[0], A[:-1]) * np.exp(RNG.normal(0, 0.003, 60))).round(2)
VOLUMES = RNG.integers(1e5, 9e5, 60)
TICKS = [dt.datetime(2024, 1, 2, 9, 30) + dt.timedelta(seconds=n**1.3) for n in range(60)]


def table(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]) + "\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="x.csv", **overrides):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return preq.load(tmp_path / name, **overrides)

    return load


def values(panel):
    return {
        name: own.tolist() for name, (_, own) in zip(panel.names, panel.observations(), strict=True)
    }


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("日期,开盘,收盘", "gbk"),
        ("日付,始値,終値", "cp932"),
        ("날짜,시가,종가", "cp949"),
        ("Дата,Открытие,Закрытие", "cp1251"),
        ("Date,Ouverture,Clôture", "cp1252"),
    ],
)
def test_legacy_encodings(load, header, encoding):
    assert values(load(table(header, DAYS, OPENS, A).encode(encoding))) == {"x": A.tolist()}


@pytest.mark.parametrize("sign", "£€")
def test_a_currency_sign_in_windows_1252(load, sign):
    text = table("Date,Close", DAYS, [f"{sign}{price}" for price in A])
    assert values(load(text.encode("cp1252"))) == {"x": A.tolist()}


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "rot13"])
def test_an_encoding_that_does_not_fit_is_an_error(load, encoding):
    with pytest.raises(preq.InputError, match="encoding="):
        load(table("Date,Société", DAYS, A).encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize(
    "columns",
    [
        (OPENS, A),
        (A, VOLUMES),
        (A, A * 1e7),
        (np.append(A[0], A[:-1]), A),
        (A, np.append(0, np.diff(A)).round(2)),
        (np.maximum(OPENS, A) + 0.2, np.minimum(OPENS, A) - 0.3),
        (np.maximum(OPENS, A) + 0.2, np.minimum(OPENS, A) - 0.3, A),
        (A - 0.01, A + 0.01),
        (A, VOLUMES, B, VOLUMES[::-1]),
    ],
)
def test_fields_under_unknown_names_are_not_series(load, columns):
    names = [f"w{place}" for place in range(len(columns))]
    text = table(",".join(["when", *names]), DAYS, *columns)
    for read in (load, lambda text, **how: preq.load(pd.read_csv(io.StringIO(text)), **how)):
        with pytest.raises(preq.InputError, match=r'column=.*layout="wide"'):
            read(text)
        assert read(text, layout="wide").names == names
        assert values(read(text, column="w0")) == {"w0": columns[0].tolist()}


def test_close_relatives_are_still_series():
    days = pd.bdate_range("2020-01-01", periods=400)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        common, own = rng.normal(0, 0.01, 400).cumsum(), rng.normal(0, 0.001, (4, 400)).cumsum(1)
        prices = 100 * np.exp(common + own)
        tables = {
            "share classes": prices[:2] * [[1], [1.02]],
            "funds of one index": prices,
            "yields": 2 + 4 * common + own * 8 + np.array([[0], [0.3], [0.5], [0.9]]),
            "a copy one day late": [prices[0], np.roll(prices[0], 1)],
            "a peg": [prices[0], np.full(400, 7.8)],
        }
        for name, columns in tables.items():
            frame = pd.DataFrame(np.transpose(columns), days).add_prefix("s").round(3)
            assert preq.load(frame).names == list(frame), (name, seed)


def test_real_series_are_not_taken_for_fields(shared):
    rng = np.random.default_rng(0)
    deciles, relatives = (
        preq.load(shared / f"data/{name}.csv.gz").frame.to_pandas().set_index("time")
        for name in ("size_deciles", "nyse_cover_relatives")
    )
    for width, length in [(2, 60), (3, 60), (4, 300), (6, 300), (10, 1000)] * 6:
        rows = slice(start := rng.integers(4000), start + length)
        columns = rng.choice(10, width, replace=False)
        for frame in (relatives.iloc[rows, columns], (1 + deciles.iloc[rows, columns]).cumprod()):
            assert preq.load(frame).names == list(frame)


def test_a_price_is_not_a_clock(load):
    stamps = [int(tick.timestamp() * 1000) + 7 for tick in TICKS]
    with pytest.raises(preq.InputError, match="holds times"):
        load(table("time,symbol,xq", TICKS, ["A"] * 60, stamps))


def test_an_unreadable_date_in_a_frame_is_named():
    with pytest.raises(preq.InputError, match='cannot read "2024-13-45"'):
        preq.load({"date": [*map(str, DAYS[:-1]), "2024-13-45"], "a": A})


def test_one_bad_short_date_does_not_turn_dates_into_steps(load):
    days = [f"{day:%y%m%d}" for day in DAYS[:-1]]
    with pytest.raises(preq.InputError, match='cannot read "7204209"'):
        load(table("Date,Close", [*days, "7204209"], A))


def test_a_series_does_not_jump_between_instruments(load):
    which = RNG.integers(0, 2, 60)
    text = table("time,kz,price", TICKS, which + 7, np.where(which, A, B))
    with pytest.raises(preq.InputError, match=r"keeps jumping.*ticker="):
        load(text)
    assert values(load(text, ticker="kz"))["8"] == A[which == 1].tolist()
    assert load(text, ticker="none").names == ["x"]
    assert load(table("time,price", TICKS, np.where(which, 0.02, 0.03))).names == ["x"]


@pytest.mark.parametrize("second", ["Date,AAPL,MSFT", "\nDate,MSFT,AAPL", ""])
def test_rows_that_lose_a_column_are_refused(load, second):
    first = table("Date,AAPL,FB,MSFT", DAYS[:30], A[:30], B[:30], C[:30])
    with pytest.raises(preq.InputError, match=r"second header|wrong column"):
        load(first + table(second, DAYS[30:], A[30:], C[30:]))


def test_rows_that_only_leave_out_their_last_blanks_are_read(load):
    first = table("Date,AAPL,FB,MSFT", DAYS[:30], A[:30], B[:30], C[:30])
    found = values(load(first + table("", DAYS[30:], A[30:], B[30:])))
    assert found == {"AAPL": A.tolist(), "FB": B.tolist(), "MSFT": C[:30].tolist()}


def test_a_header_with_a_name_too_many_is_refused(load):
    with pytest.raises(preq.InputError, match="4 cells under a header of 5"):
        load(table("Date,Open,Close,Adj Close,Volume", DAYS, OPENS, A, VOLUMES))


@pytest.mark.parametrize("cut", [2, 3, 4, 5, 8])
def test_a_download_cut_in_its_last_row(load, tmp_path, cut):
    text = table("Date,Close", DAYS, [f"{price:.2f}" for price in A])
    assert values(load(text[:-1], "a.csv")) == {"a": A.tolist()}
    (tmp_path / "b.csv").write_text(text[:-cut])
    for path in (tmp_path, tmp_path / "b.csv"):
        with pytest.raises(preq.InputError, match=r"b\.csv: row 61 seems cut short"):
            preq.load(path)


@pytest.mark.parametrize("at", [20, 400, -100])
def test_a_block_of_nuls(load, tmp_path, at):
    text = table("Date,Close", DAYS, A).encode()
    load(text, "a.csv")
    (tmp_path / "b.csv").write_bytes(text[:at] + bytes(100) + text[at:][100:])
    with pytest.raises(preq.InputError, match=r"b\.csv: it holds NUL"):
        preq.load(tmp_path)


def workbook(prices, stray=None):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["Date", *DAYS])
        sheet.write_column(0, 1, ["Close", *prices])
        if stray:
            sheet.write(stray, "x")
    return file.getvalue()


def test_a_workbook_that_fails_its_checksum(load):
    source = zipfile.ZipFile(io.BytesIO(workbook(A)))
    with zipfile.ZipFile(stored := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name))
    assert values(load(stored.getvalue(), "x.xlsx")) == {"x": A.tolist()}
    with pytest.raises(preq.InputError, match="CRC"):
        load(stored.getvalue().replace(b"<v>8", b"<v>9", 1), "x.xlsx")


def test_tiny_prices_in_a_workbook(load):
    np.testing.assert_allclose(load(workbook(A * 1e-12), "x.xlsx").frame["x"], A * 1e-12, 1e-14)


def test_a_stray_cell_in_a_workbook(load):
    assert values(load(workbook(A, "Z900"), "x.xlsx")) == {"x": A.tolist()}
    for far in ("XFD1048576", "XFD9000", "K1048576"):
        with pytest.raises(preq.LimitError, match="stray"):
            load(workbook(A, far), "x.xlsx")


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_nothing_in_a_folder_is_dropped_without_a_word(tmp_path, monkeypatch):
    folder, elsewhere = tmp_path / "prices", tmp_path / "elsewhere"
    for path in (folder / ".FTSE.csv", folder / "A.csv", elsewhere / "B.csv"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(table("Date,Close", DAYS, A))
    (folder / "linked").symlink_to(elsewhere)
    (elsewhere / "loop").symlink_to(folder)
    assert preq.load(folder).names == [".FTSE", "A", "B"]
    assert preq.load(folder / "*.csv").names == [".FTSE", "A"]
    (folder / "gone.csv").symlink_to(tmp_path / "absent")
    with pytest.raises(preq.InputError, match=r"gone\.csv is a link to nothing"):
        preq.load(folder)

    def forbidden(_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(os, "scandir", forbidden)
    with pytest.raises(preq.InputError, match="Permission denied"):
        preq.load(folder)


def test_a_patchy_adjusted_close_gives_way_in_each_series(load):
    patchy = [price / 2 if row % 25 == 0 else "" for row, price in enumerate(A)]
    assert values(load(table("Date,Close,Adj Close", DAYS, A, patchy))) == {"x": A.tolist()}
    names = ["A"] * 60 + ["B"] * 60
    text = table("Date,Ticker,Close,Adj Close", DAYS * 2, names, [*A, *B], [*patchy, *B / 2])
    assert values(load(text)) == {"A": A.tolist(), "B": (B / 2).tolist()}


@pytest.mark.parametrize("mark", ".,")
def test_whole_prices_that_cross_a_thousand(load, mark):
    prices = list(range(970, 1030))
    cells = [f"{price:_}".replace("_", mark) for price in prices]
    assert values(load(table("Datum;Schluss", DAYS, cells, separator=";"))) == {"x": prices}


@pytest.mark.parametrize("mark", ".,")
def test_other_series_beside_one_that_crosses_a_thousand(load, mark):
    prices = {"A": list(range(970, 1030)), "B": A.astype(int).tolist()}
    prices["C"] = (C * 1000 + 1).astype(int).tolist()
    cells = ([f"{price:_}".replace("_", mark) for price in own] for own in prices.values())
    text = table("Datum;A;B;C", DAYS, *cells, separator=";")
    assert values(load(text, layout="wide")) == prices


def test_an_empty_first_column_does_not_hide_a_bar():
    high, low = np.maximum(A, OPENS) + 0.3, np.minimum(A, OPENS) - 0.3
    bar = {"date": DAYS, "e": np.full(60, np.nan), "w": OPENS, "x": high, "y": low, "z": A}
    assert values(preq.load(bar)) == {"series": A.tolist()}


def test_many_series_of_which_the_first_is_empty():
    walks = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (40, 60)).cumsum(axis=1))
    walks[0] = np.nan
    assert len(preq.load({"date": DAYS, **{f"S{i}": w for i, w in enumerate(walks)}}).names) == 40


@pytest.mark.parametrize("zone", ["", "Z"])
@pytest.mark.parametrize("first", ["", ".5", ".125", ".125001", ".125001000"])
@pytest.mark.parametrize("later", ["", ".25", ".250", ".250002", ".250002000"])
def test_times_whose_decimals_vary(load, first, later, zone):
    stamps = [f"2024-01-02T09:30:0{n}{later if n else first}{zone}" for n in range(4)]
    panel = load(table("time,price", stamps, A[:4]))
    assert panel.time.to_list() == list(map(dt.datetime.fromisoformat, stamps))


def test_tickers_that_are_also_fields(load):
    text = table("Date,AAPL,OPEN,PX", DAYS, A, B, C)
    assert load(text).names == preq.load(pl.read_csv(text.encode())).names == ["AAPL", "OPEN", "PX"]


def test_taq_quotes(load):
    venues, quotes = RNG.choice(["N", "P"], 60), (A - 0.25, A + 0.25)
    text = table("DT,EX,SYM_ROOT,SYM_SUFFIX,BID,OFR", TICKS, venues, ["A"] * 60, [""] * 60, *quotes)
    assert values(load(text))["A (N)"] == pytest.approx(A[venues == "N"])
    assert values(load(text, ticker="SYM_ROOT")) == {"A": pytest.approx(A)}


def test_daily_taq_times(load):
    clocks = [f"{tick:%H%M%S%f}000" for tick in TICKS]
    text = table("Time|Symbol|Trade Price", clocks, ["A"] * 60, A, separator="|")
    assert load(text, "trades_20240102.psv").frame["time"].to_list() == TICKS


def test_metatrader_ticks_give_the_standing_quotes(load):
    bids, asks = (A - 0.25).tolist(), (A + 0.25).tolist()
    shown = [
        [x if row % 3 != gap else "" for row, x in enumerate(side)]
        for side, gap in ((bids, 1), (asks, 2))
    ]
    days, clocks = ([f"{tick:{form}}" for tick in TICKS] for form in ("%Y.%m.%d", "%H:%M:%S.%f"))
    header = "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\t<VOLUME>\t<FLAGS>"
    text = table(header, days, clocks, *shown, [0.0] * 60, [0] * 60, [6] * 60, separator="\t")
    middles = [(bids[row - (row % 3 == 1)] + asks[row - (row % 3 == 2)]) / 2 for row in range(60)]
    assert values(load(text)) == {"x": pytest.approx(middles)}


@pytest.mark.parametrize(
    ("tickers", "names"),
    [
        (["FB"] * 30 + ["META"] * 30 + ["X"] * 60, ["1", "2"]),
        (["BRK"] * 120, ["1", "2"]),
        (["A"] * 50 + [""] * 10 + ["B"] * 60, ["A", "B"]),
    ],
)
def test_crsp_is_keyed_on_permno(load, tickers, names):
    text = table("PERMNO,date,TICKER,PRC", [1] * 60 + [2] * 60, DAYS * 2, tickers, [*A, *B])
    assert values(load(text)) == dict(zip(names, (A.tolist(), B.tolist()), strict=True))


@pytest.mark.parametrize("unit", ["D", "W", "M", "Q"])
def test_parquet_from_a_period_index(tmp_path, unit):
    periods = pd.period_range("2010-01", periods=60, freq=unit)
    pd.DataFrame({"a": A, "b": B}, periods).to_parquet(tmp_path / "x.parquet")
    assert preq.load(tmp_path).frame["time"].to_list() == list(periods.end_time.date)


@pytest.mark.parametrize("zone", ["+05:30", "-03:30"])
def test_arrow_with_a_fixed_offset(tmp_path, capfd, zone):
    times = [tick.replace(tzinfo=dt.UTC) for tick in TICKS]
    rows = pa.table({"time": pa.array(times, pa.timestamp("us", zone)), "a": A})
    parquet.write_table(rows, tmp_path / "x.parquet")
    feather.write_feather(rows, tmp_path / "x.arrow")
    for data in (
        rows,
        tmp_path / "x.parquet",
        tmp_path / "x.arrow",
        {n: rows[n] for n in ("time", "a")},
    ):
        assert preq.load(data).frame.rows() == list(zip(times, A, strict=True))
    assert values(preq.load(rows["a"])) == {"series": A.tolist()}
    assert not capfd.readouterr().err


@pytest.mark.parametrize("zone", ["", "-04:00"])
@pytest.mark.parametrize("rows", [8, 60])
def test_a_download_made_during_trading(load, zone, rows):
    stamps = [f"{day} 00:00:00{zone}" for day in DAYS[:rows]] + [f"{DAYS[rows - 1]} 11:32:07{zone}"]
    frame = load(table("Date,Close", stamps, [*A[:rows], 91.5])).frame
    assert frame.rows() == list(zip(DAYS[:rows], [*A[: rows - 1], 91.5], strict=True))


def test_a_ticker_called_na(load):
    assert load(table("Date,Ticker,Close", DAYS, ["NA"] * 60, A)).names == ["NA"]


def test_many_overlapping_downloads_are_joined(tmp_path):
    for start in range(30):
        rows = slice(start, start + 31)
        (tmp_path / f"{start}.csv").write_text(table("Date,A,B", DAYS[rows], A[rows], B[rows]))
    assert values(preq.load(tmp_path)) == {"A": A.tolist(), "B": B.tolist()}


@pytest.mark.parametrize("factor", [0.01, 0.5, 10])
def test_jumps_are_listed_and_not_traded_on_unasked(load, factor):
    panel = load(table("Date,A,B", DAYS, np.append(A[:40], A[40:] * factor), B), kind="prices")
    assert panel.jumps == [("A", DAYS[40], pytest.approx(factor * A[40] / A[39]))]
    assert f"at {DAYS[40]}" in panel.notes[-1]
    with pytest.raises(preq.InputError, match=f"'A' at {DAYS[40]}.*jumps="):
        preq.universal_portfolio(panel)
    with pytest.raises(preq.InputError, match="jumps="):
        preq.universal_portfolio(panel.to_numpy(), kind="prices")
    smooth = np.c_[np.append(A[:40], A[40:] * A[39] / A[40]), B]
    skipped, kept = (preq.universal_portfolio(panel, jumps=how) for how in ("skip", "keep"))
    plain = preq.universal_portfolio(smooth, kind="prices")
    assert skipped.final_wealth == pytest.approx(plain.final_wealth)
    assert abs(np.log(kept.final_wealth / plain.final_wealth)) > 0.2


@pytest.mark.parametrize("reverse", [False, True])
def test_fields_that_differ_only_in_later_years_are_not_series(reverse):
    rng = np.random.default_rng(0)
    closes = 100 * np.exp(rng.normal(0, 0.01, 1500).cumsum())
    opens = np.append(closes[:800], closes[799:-1] * np.exp(rng.normal(0, 0.002, 700)))
    volumes = np.append(np.zeros(800), np.exp(rng.normal(11, 0.1, 700)).round())
    days = pl.Series(np.datetime64("2001-01-01") + np.arange(1500))
    for other in (opens, volumes):
        frame = pl.DataFrame({"when": days, "w": other, "x": closes})
        with pytest.raises(preq.InputError, match="not like separate series"):
            preq.load(frame.reverse() if reverse else frame)


def test_the_open_and_close_of_intraday_bars_are_not_series():
    with pytest.raises(preq.InputError, match="an open and a close"):
        preq.load({"when": TICKS, "w": OPENS, "x": A})


def test_two_fields_of_real_bars_are_not_series(shared):
    for path in [*shared.glob("data/world_indices/*.csv"), *shared.glob("data/intraday/*.feather")]:
        bars = preq.load(path, layout="wide").frame
        for a, b in itertools.combinations(bars.columns[1:], 2):
            if (bars[a] != bars[b]).any():
                with pytest.raises(preq.InputError, match="not like separate series"):
                    preq.load(bars.select("time", w=a, x=b))


def test_a_jump_is_measured_from_the_last_price_known():
    prices = np.concatenate([A[:30], [np.nan, np.nan], A[32:] / 2])
    panel = preq.load({"date": DAYS, "close": prices})
    assert panel.jumps == [("close", DAYS[32], pytest.approx(A[32] / A[29] / 2))]

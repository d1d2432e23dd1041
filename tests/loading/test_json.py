"""One invented series, in the shapes that exchanges' APIs and data frames give to JSON."""

import json

import numpy as np
import pandas as pd
import pytest

import prequential as preq

RNG = np.random.default_rng(5)
DAYS = pd.date_range("2024-01-02", periods=30)
CLOSES = (150 + RNG.normal(0, 2, 30).cumsum()).round(3).tolist()
BARS = [
    {"t": int(day.timestamp()), "o": o, "h": max(o, c) + 1, "l": min(o, c) - 1, "c": c, "v": v}
    for day, o, c, v in zip(
        DAYS, [149.5, *CLOSES[:-1]], CLOSES, RNG.integers(100, 9000, 30).tolist(), strict=True
    )
]
WORDS = {"t": "timestamp", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
RECORDS = [{WORDS[key]: value for key, value in bar.items()} for bar in BARS]
COLUMNS = {word: [record[word] for record in RECORDS] for word in WORDS.values()}
FRAME = pd.DataFrame(RECORDS, DAYS).drop(columns="timestamp")


def arrays(order, unit=1, cell=float):
    return [[bar["t"] * unit, *(cell(bar[key]) for key in order)] for bar in BARS]


def iso(bar):
    return pd.Timestamp(bar["t"], unit="s").strftime("%Y-%m-%d")


REPLIES = {
    "binance": [[*row, row[0] + 86_399_999, "0"] for row in arrays("ohlcv", 1000, str)],
    "coinbase": arrays("lhocv")[::-1],
    "bitfinex": arrays("ochlv", 1000),
    "kraken": {"error": [], "result": {"XXBTZUSD": arrays("ohlcv", 1, str), "last": 1}},
    "bybit": {"retCode": 0, "result": {"symbol": "X", "list": arrays("ohlcv", 1000, str)[::-1]}},
    "bitstamp": {"data": {"pair": "X/USD", "ohlc": RECORDS}},
    "polygon": {"ticker": "X", "results": [bar | {"t": bar["t"] * 1000, "n": 7} for bar in BARS]},
    "finnhub": {"s": "ok"} | {key: [bar[key] for bar in BARS] for key in WORDS},
    "yahoo": {
        "chart": {
            "result": [
                {
                    "meta": {"symbol": "X", "validRanges": ["1d", "5d"]},
                    "timestamp": COLUMNS["timestamp"],
                    "indicators": {
                        "quote": [{"open": COLUMNS["open"], "close": COLUMNS["high"]}],
                        "adjclose": [{"adjclose": CLOSES}],
                    },
                }
            ],
            "error": None,
        }
    },
    "alpha vantage": {
        "Meta Data": {"2. Symbol": "X"},
        "Time Series (Daily)": {
            iso(b): {"1. open": str(b["o"]), "4. close": str(b["c"])} for b in BARS
        },
    },
    "oanda": {
        "instrument": "X",
        "candles": [{"time": iso(b), "mid": {key: str(b[key]) for key in "ohlc"}} for b in BARS],
    },
    "moex": {"candles": {"columns": ["begin", "close"], "data": [[iso(b), b["c"]] for b in BARS]}},
    "coingecko": {
        "prices": [[(bar["t"] + 86_400) * 1000, bar["c"]] for bar in BARS],
        "market_caps": [[(bar["t"] + 86_400) * 1000, bar["c"] * 1e7] for bar in BARS],
        "total_volumes": [[(bar["t"] + 86_400) * 1000, bar["v"]] for bar in BARS],
    },
    **{
        f"pandas {orient}": json.loads(FRAME.to_json(orient=orient, date_format="iso"))
        for orient in ("columns", "index", "split", "table")
    },
}


def check(path, expected):
    frame = preq.load(path).frame
    assert frame["time"].to_list() == list(DAYS.date)
    assert frame.drop("time").to_dict(as_series=False) == expected


@pytest.mark.parametrize("name", REPLIES)
def test_replies(name, tmp_path):
    (tmp_path / "x.json").write_text(json.dumps(REPLIES[name], indent=len(name) % 2 or None))
    check(tmp_path, {"x": CLOSES})


@pytest.mark.parametrize(
    "lines",
    [
        RECORDS,
        arrays("ohlcv"),
        [{"stream": "x", "data": bar} for bar in BARS],
        [RECORDS[:9], RECORDS[9:]],
    ],
)
def test_lines(lines, tmp_path):
    (tmp_path / "x.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    check(tmp_path, {"x": CLOSES})


def test_several_symbols(tmp_path):
    other = [bar | {"c": bar["o"]} for bar in BARS]
    by_key = {"bars": {"A": BARS, "B": other}, "next_page_token": None}
    listed = [{"symbol": "A", "candles": BARS}, {"symbol": "B", "candles": other}]
    for reply in (by_key, listed):
        (tmp_path / "x.json").write_text(json.dumps(reply))
        check(tmp_path, {"A": CLOSES, "B": COLUMNS["open"]})


def test_a_cut_reply_is_an_error_and_settings_are_skipped(tmp_path):
    (tmp_path / "x.json").write_text(json.dumps(RECORDS))
    (tmp_path / "settings.json").write_text('{"tickers": ["A", "B"], "days": 30}')
    assert "settings.json" in preq.load(tmp_path).notes[-1]
    (tmp_path / "y.json").write_text(json.dumps(RECORDS)[:-40])
    with pytest.raises(preq.InputError, match=r"y\.json: it is not whole JSON"):
        preq.load(tmp_path)

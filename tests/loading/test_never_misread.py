"""Whatever is done to a file, it gives its own values or an error, and never other values."""

import csv
import datetime as dt
import io
import json
import random
from pathlib import Path

import polars as pl
import pytest

import prequential as preq

HERE = Path(__file__).parent
EXPECTED = {
    HERE / folder / name: entry
    for folder in ("price_files", "misread_files")
    for name, entry in json.loads((HERE / folder / "expected.json").read_text()).items()
}
MISREAD = [path for path in EXPECTED if path.parent.name == "misread_files"]
TEXTS = [path for path in EXPECTED if path.suffix in (".csv", ".txt")]
LOBSTER = "AAA_2024-01-02_34200000_57600000_message_1.csv"


def named(path):
    return path.name


def observed(panel):
    """Each series as a dict from times to values."""
    frame = panel.frame
    return {
        name: {t: round(x, 9) for t, x in frame.select("time", name).drop_nulls().iter_rows()}
        for name in panel.names
        if frame[name].count()
    }


def wanted(entry):
    is_daily = entry["index_type"] in ("date", "month")
    times = list(map((dt.date if is_daily else dt.datetime).fromisoformat, entry["index"]))
    series = {
        name: {t: round(x, 9) for t, x in zip(times, values, strict=True) if x is not None}
        for name, values in entry["series"].items()
    }
    return {name: values for name, values in series.items() if values}


def pooled(series):
    """One series for each stock, whatever its venues."""
    stocks = {}
    for name, values in series.items():
        stocks.setdefault(name.partition(" (")[0], {}).update(values)
    return stocks


@pytest.mark.parametrize("path", MISREAD, ids=named)
def test_each_file_gives_its_entry(path):
    entry = EXPECTED[path]
    if "error" in entry:
        with pytest.raises(preq.InputError, match=entry["error"]):
            preq.load(path)
        return
    if path.name == LOBSTER:
        with pytest.raises(preq.InputError, match="time= and column="):
            preq.load(path)
    panel = preq.load(path, **({"time": 0, "column": 4} if path.name == LOBSTER else {}))
    expected = wanted(entry)
    if path.name == "finam_no_header.csv":
        expected = {path.stem: expected["AAAA"]}
    assert pooled(observed(panel)) == expected
    assert panel.kind == entry["kind"]


def split(path):
    """A file's title and header rows, its other rows, and its separator."""
    text = path.read_text(encoding="utf-8-sig")
    separator = max(",;\t", key=lambda mark: text.count(mark) * (1 if mark == "," else 2))
    rows = list(csv.reader(text.splitlines(), delimiter=separator))
    numbers = (sum(cell.strip(" $")[:1].isdigit() for cell in row) for row in rows)
    start = next(place for place, count in enumerate(numbers) if count)
    return rows[:start], rows[start:], separator


def joined(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def load_text(text, path):
    path.write_text(text, encoding="utf-8")
    try:
        return observed(preq.load(path))
    except preq.InputError:
        return None


@pytest.mark.parametrize("letters", ["bcdfgjkmnpqrwxz", "BCDFGJKMNPQRWXZ", "αβγδζθλξπφψω"])
@pytest.mark.parametrize("path", TEXTS, ids=named)
def test_meaningless_headers_give_the_same_values_or_a_refusal(path, letters, tmp_path):
    above, body, separator = split(path)
    rng = random.Random(letters)

    def word():
        return "".join(rng.choices(letters, k=rng.randint(3, 7)))

    words = {cell: word() for row in above for cell in row if cell}
    headers = [
        [[words.get(cell, "") for cell in row] for row in above],
        [[cell and word() for cell in row] for row in above],
    ]
    for header in headers if above else [[[word() for _ in body[0]]]]:
        found = load_text(joined(header + body, separator), tmp_path / path.name)
        if "error" in EXPECTED[path]:
            assert found is None
        elif found is not None:
            assert list(pooled(found).values()) == list(wanted(EXPECTED[path]).values())


@pytest.mark.parametrize(
    "path", [p for p in TEXTS if "error" not in EXPECTED[p] and p.name != LOBSTER], ids=named
)
def test_cut_joined_or_reordered_files_give_their_remaining_rows_or_an_error(path, tmp_path):
    above, body, separator = split(path)
    body = body[: body.index([])] if [] in body else body
    copy = tmp_path / path.name
    whole = load_text(joined(above + body, separator), copy)
    rng, read = random.Random(path.name), 0
    for change in ("cut", "cut", "cut", "stretch", "joined", "overlap", "shuffled", "columns") * 2:
        a, b = sorted(rng.sample(range(8, len(body) - 2), 2))
        order = rng.sample(range(len(body[0])), len(body[0]))
        rows = {
            "cut": above + body[: b + 1],
            "stretch": above + body[:a] + body[b:],
            "joined": above + body[a:] + above + body[:a],
            "overlap": above + body[:b] + above + body[a:],
            "shuffled": above + rng.sample(body, len(body)),
            "columns": above + body[:a] + [[row[i] for i in order] for row in above[-1:] + body[a:]]
            if len(above) == 1
            else above + body[::-1],
        }[change]
        text = joined(rows, separator)
        if change == "cut":
            text = text[: -rng.randint(2, len(joined(rows[-1:], separator)) - 1)]
        if (found := load_text(text, copy)) is None:
            continue
        read += 1
        lost = {"cut": len(body) - b, "stretch": b - a}.get(change, 0)
        for name, values in pooled(whole).items():
            own = pooled(found).get(name, {})
            wrong = own.items() - values.items()
            # "87.2" for "87.26" is a whole file too, where prices are not padded with zeros.
            assert all(change == "cut" and str(values[t]).startswith(str(x)) for t, x in wrong), (
                change
            )
            assert len(own) >= len(values) - lost, change
        assert pooled(found).keys() <= pooled(whole).keys(), change
    assert read >= 4


@pytest.mark.parametrize("path", [p for p in TEXTS if p.parent.name == "misread_files"], ids=named)
def test_a_frame_is_read_as_its_file_is(path, tmp_path):
    above, body, separator = split(path)
    if not above:
        return
    frame = pl.DataFrame(body, above[0], orient="row")
    from_file = load_text(joined(above + body, separator), tmp_path / "series.csv")
    if from_file is None:
        with pytest.raises(preq.InputError):
            preq.load(frame)
    else:
        assert observed(preq.load(frame)) == from_file

"""A forked child whose parent has used polars, whose threads do not survive a fork."""

import faulthandler
import io
import multiprocessing
import pickle
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from markets import simulate
from matplotlib.figure import Figure
from scanning import dated
from test_odd_arrays import CALLS, CHANNEL, OTHER, SYMBOLS, TABLE, VALUES, answer

import prequential as preq
from prequential import conformal, ocm

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux can safely fork"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]

DAILY = dated(simulate(0, 6, link="linear").prices)
# In two chunks, as a frame that was read or joined is.
CHUNKED = DAILY[:1000].vstack(DAILY[1000:])
NAMES = DAILY.columns[1:]
CLOSES = {NAMES[0]: "XHKG", NAMES[1]: "02:30 America/New_York"}
TICKS = DAILY.with_columns(
    pl.Series(DAILY.columns[0], np.arange(len(DAILY)).astype("M8[m]").astype("M8[ms]"))
).with_columns(pl.first().dt.replace_time_zone("UTC"))
PANEL = preq.load(DAILY)
BASES = ["".join(row) for row in np.random.default_rng(0).choice(list("ACGT"), (12, 300))]
COLUMNS = pl.DataFrame({"a": SYMBOLS, "b": OTHER.astype(np.int8)})
LABELS = pl.Series(["x", "y", "z"]).gather(SYMBOLS)


def plain(value):
    """A value that can be compared, and was read without a query."""
    if isinstance(value, pl.DataFrame):
        return value.columns, value.rows(), repr(value)
    if isinstance(value, pl.Series):
        return value.to_list()
    return value if isinstance(value, np.ndarray | str | int | float) else type(value).__name__


def everything(result):
    """Each attribute of a result, what it prints and draws, and what survives a pickle."""
    found = {}
    for name in dir(result):
        if name.startswith("_") and name != "_repr_html_":
            continue
        with suppress(preq.InputError):
            value = getattr(result, name)
            if name in ("summary", "_repr_html_", "to_numpy"):
                value = value()
            elif name in ("plot", "plot_matrix"):
                figure, pixels = Figure(dpi=30), io.BytesIO()
                value(ax=figure.add_subplot())
                figure.savefig(pixels, format="raw")
                value = np.frombuffer(pixels.getvalue(), np.uint8)
            found[name] = plain(value)
    return found, repr(pickle.loads(pickle.dumps(result)))


def scan_and_write(folder):
    result = preq.scan(folder / "prices.csv", closes=CLOSES)
    for name in ("links.csv", "links.parquet", "links.json"):
        result.save(folder / name, overwrite=True)
    result.report(folder / "report.html", overwrite=True)
    files = [path.read_bytes() for path in sorted(folder.iterdir())]
    pair = [plain(method(*NAMES[:2])) for method in (result.profile, result.running)]
    return everything(result), files, pair, list(result.to_networkx().edges(data=True))


def refusal(folder):
    with pytest.raises(preq.InputError) as caught:
        preq.load(folder / "prices.csv", column="absent", zone="Asia/Tokyo")
    return str(caught.value)


def classify(_):
    model = preq.SequenceClassifier().fit(BASES, [f"a;b{i % 3}" for i in range(12)])
    return plain(model.classify([*BASES, "AC"])), model.predict(BASES)


def watch(_):
    monitor = preq.Monitor(TICKS[:2000])
    return repr(monitor.update(TICKS[2000:])), everything(monitor), plain(monitor.forecast())


def of(function, *arguments, **keywords):
    return lambda _: everything(function(*arguments, **keywords))


CASES = {
    "arrays": lambda _: [answer(call, values) for values, call in CALLS.values()],
    "scan of a file": scan_and_write,
    "refusal": refusal,
    "load": of(preq.load, CHUNKED),
    "lazy file": lambda folder: everything(preq.load(pl.scan_csv(folder / "prices.csv"))),
    "dict of columns": of(preq.load, CHUNKED.to_dict()),
    "pandas": of(preq.load, pd.DataFrame(TABLE)),
    "ticks": of(preq.scan, TICKS, links_only=True),
    "untested series": of(preq.scan, np.c_[TABLE, np.ones(120)], kind="prices", estimator="E4"),
    "rolling": of(preq.rolling_scan, PANEL, 2000),
    "rolling with no links": of(preq.rolling_scan, TABLE, 60, kind="prices", fdr=1e-9),
    "walk_forward": of(preq.walk_forward, PANEL, closes=CLOSES),
    "monitor": watch,
    "portfolio": of(preq.universal_portfolio, PANEL, samples=50),
    "classify": classify,
    "directed_information": of(preq.directed_information, LABELS, COLUMNS["b"], 1),
    "entropy_rate": of(preq.entropy_rate, LABELS, 2),
    "context_tree": of(preq.context_tree, LABELS, 3),
    "lead_test": of(preq.lead_test, *COLUMNS),
    "lagged_matrix": lambda _: preq.lagged_matrix(COLUMNS, 1),
    "granger": of(preq.granger, VALUES, TABLE[:, 0]),
    "events": of(preq.event_information, DAILY[::3, 0].to_list(), DAILY[1::7, 0].to_list()),
    "denoise": lambda _: preq.denoise(COLUMNS["a"], CHANNEL),
    "online": of(conformal.online, conformal.Ridge(), COLUMNS, VALUES),
    "online Markov": of(conformal.online, ocm.Markov(), y=LABELS),
    "martingale": of(conformal.martingale, SYMBOLS % 2),
    "deficiency": of(conformal.deficiency, SYMBOLS),
}


def case(name, folder):
    # A hang then shows where it is.
    faulthandler.dump_traceback_later(100, file=sys.__stderr__)
    return CASES[name](folder)


@pytest.mark.parametrize("name", CASES)
def test_a_forked_child_agrees(name, tmp_path):
    DAILY.sort(NAMES[0]).sort(pl.first()).write_csv(tmp_path / "prices.csv")
    expected = CASES[name](tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(case, [name, tmp_path]).get(120), expected)


def load_lazily():
    return preq.load(CHUNKED.lazy())


def test_a_query_that_cannot_leave_the_child_is_refused():
    load_lazily()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        waiting = pool.apply_async(load_lazily)
        with pytest.raises(preq.InputError, match="collected before the fork"):
            waiting.get(120)


def test_a_child_uses_polars_itself_until_a_parent_has(tmp_path):
    DAILY.write_csv(tmp_path / "prices.csv")
    script = """
import os, signal, prequential, sys
started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))

def in_child(work):
    if not os.fork():
        signal.alarm(120)
        started.clear()
        work()
        os._exit(0)
    os.wait()

def load():
    prequential.load("prices.csv")
    print(len(started), flush=True)

in_child(load)
load()
in_child(lambda: in_child(load))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert output.split() == [b"0", b"0", b"1"]


def test_a_child_may_be_the_first_to_import_the_package(tmp_path):
    DAILY.write_csv(tmp_path / "prices.csv")
    script = """
import os, signal, polars
polars.read_csv("prices.csv").sort(polars.last())
if not os.fork():
    signal.alarm(120)
    import prequential
    print(len(prequential.load("prices.csv").names), flush=True)
    os._exit(0)
os.wait()
"""
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) == len(NAMES)

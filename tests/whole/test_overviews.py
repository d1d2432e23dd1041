"""Every result says the same in a terminal and in a notebook, and users' text stays text."""

import pickle
import re
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from pickling import assert_a_later_format_is_refused

import prequential as preq
from prequential import conformal, ocm
from prequential._overview import Fact, Grid, Notes, Overview, Result, as_text

# Markup, and a code that would clear a terminal.
NAME, SHOWN = "<b>&\x1b[2J", r"<b>&\x1b[2J"
NAMES = (NAME, "late")
ROWS = 600

NOISE = np.random.default_rng(0).standard_normal((3, ROWS))
X, Y = NOISE[0], NOISE[1] + np.r_[0, NOISE[0, :-1]]
UP, LATE_UP = (X > 0).astype(int), (Y > 0).astype(int)
LABELS = [NAME, "b", "b"] * 100
TIMES = np.abs(X).cumsum()
PRICES = pl.DataFrame(
    {"date": np.busday_offset("2020-01-02", np.arange(ROWS))}
    | dict(zip([*NAMES, "other"], 100 * np.exp(np.cumsum([X, Y, NOISE[2]], 1) / 100), strict=True))
)


def stream():
    flow = preq.FlowStream(names=NAMES)
    flow.update(UP, LATE_UP)
    return flow


def summary():
    predictor = conformal.Predictor(ocm.Categorical(alphabet=LABELS[:2]))
    predictor.run(y=LABELS)
    return predictor.summary()


def update():
    return preq.Monitor(PRICES[:12], closes="same").update(PRICES[12:])


# Each of these prints the name.
NAMED = {
    "ScanResult": lambda: preq.scan(PRICES, closes="same"),
    "RollingResult": lambda: preq.rolling_scan(PRICES, 300, closes="same"),
    "WalkForward": lambda: preq.walk_forward(PRICES, closes="same"),
    "Monitor": lambda: preq.Monitor(PRICES, closes="same"),
    "Update": update,
    "Panel": lambda: preq.load(PRICES),
    "LeadTest": lambda: preq.lead_test(X, Y, names=NAMES),
    "Granger": lambda: preq.granger(X, Y, names=NAMES),
    "EventInformation": lambda: preq.event_information(TIMES, TIMES + 0.05, names=NAMES),
    "AdjustedInformation": lambda: preq.directed_information(UP, LATE_UP, names=NAMES),
    "DirectedInformation": lambda: preq.directed_information(
        UP, LATE_UP, estimator="E4", names=NAMES
    ),
    "FlowStream": stream,
    "EntropyRate": lambda: preq.entropy_rate(LABELS),
    "ContextTree": lambda: preq.context_tree(LABELS),
    "Portfolio": lambda: preq.universal_portfolio(PRICES["date", *NAMES]),
    "BestConstant": lambda: preq.universal_portfolio(PRICES["date", NAME]).best,
    "Coverage": lambda: conformal.coverage(X[:300], [[-1, 1]] * 300, 0.3, by=LABELS),
    "Summary": summary,
}
RESULTS = NAMED | {
    "ChangePoints": lambda: preq.change_points("ab" * 300 + "abc" * 100),
    "Run": lambda: conformal.online(ocm.Bernoulli(), y=UP),
    "AdaptiveRun": lambda: conformal.adaptive(Y, np.zeros(ROWS)),
    "Martingale": lambda: conformal.martingale(np.linspace(0.001, 0.3, 100)),
    "Deficiency": lambda: conformal.deficiency("ab" * 100),
}


class Page(HTMLParser):
    """The tags of some HTML, and the text that a reader sees."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.text += " "

    def handle_data(self, data):
        self.text += "" if self.lasttag == "style" else data


def kinds(base):
    for kind in base.__subclasses__():
        yield from kinds(kind)
        if not kind.__name__.startswith("_"):
            yield kind.__name__


def test_every_result_is_listed():
    for name in preq.__all__:
        getattr(preq, name)  # Each part is imported on first use.
    bases = {"PairResult", "Rates", "SequenceSummary"}
    assert set(kinds(Result)) - bases == set(RESULTS)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_terminal_and_a_notebook_show_the_same(kind):
    result = RESULTS[kind]()
    assert kind in [each.__name__ for each in type(result).__mro__]
    text, page = str(result), Page(result._repr_html_())
    assert re.sub(r"(?m)^- ", "", text).split() == page.text.split()
    assert re.search(r"\d", text)
    assert "\x1b" not in text + page.text
    assert "b" not in page.tags
    assert (SHOWN in text) == (kind in NAMED)
    assert result.summary().splitlines()[0] == text.splitlines()[0]


@pytest.mark.parametrize("kind", RESULTS)
def test_a_pickle_prints_the_same_and_a_later_format_is_refused(kind):
    result = RESULTS[kind]()
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert_a_later_format_is_refused(result)


def test_the_layout_of_text():
    grid = Grid(["name", "n"], [["a", 1200], ["long", None]], {"n": ","}, 3, "Counts:")
    facts = [Fact("p", 0.012345, ".2g", "(exact)"), Fact("steps", 7)]
    overview = Overview("Title", facts, [grid, "", Notes([]), Notes(["One."], "Assumed")])
    assert as_text(overview).splitlines() == [
        *("Title", "p      0.012 (exact)", "steps  7", ""),
        *("Counts:", "name      n", "a     1,200", "long", "... and 3 more", ""),
        *("Assumed:", "- One."),
    ]

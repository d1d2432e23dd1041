"""What the report says, and what its pictures show."""

import html
import pickle
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from scanning import dated

import prequential as preq

ROWS = 3000
NO_WALK = "This was not tried out of sample: "


def market(until=ROWS):
    """Returns of six series. Up to the row `until`, 1 follows 4 and 0 reverses it a step later."""
    returns = 0.01 * np.random.default_rng(0).normal(size=(ROWS, 6))
    returns[1:until, 1] += 0.5 * returns[: until - 1, 4]
    returns[2:until, 0] -= 0.3 * returns[: until - 2, 4]
    return returns


@pytest.fixture
def page(tmp_path):
    def words(result):
        result.report(tmp_path / "report.html", overwrite=True)
        text = (tmp_path / "report.html").read_text(encoding="utf-8")
        return html.unescape(re.sub(r'src="[^"]*"', "", text))

    return words


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("prequential.leads._report.figure", lambda *_: "")


def test_the_answer_comes_first_and_the_walk_is_walk_forwards(page):
    text = page(preq.scan(market(), links_only=True))
    assert re.findall("<h2>(.*?)</h2>", text)[:4] == [
        "Who leads and who follows",
        "Own links",
        "Did the leads hold?",
        "The next step",
    ]
    answer = text[: text.index("<h2>")]
    assert "4 leads 1; 4 leads 0, among others." in answer
    assert "still did in the last quarter" in answer
    assert "taken to share a clock" in answer
    walk = preq.walk_forward(market())
    assert f"saved {walk.total.bits:.2g} bits a step, over {walk.total.steps:,} moves" in text
    assert f"{walk.monitor.forecast()['p_up'][1]:.1%}" in text[text.index("The next step") :]
    assert "E1" not in text


def test_faded_links_are_in_the_past_tense(page, no_pictures):
    result = preq.scan(market(until=ROWS // 2))
    text = page(result)
    assert "4 once led 1; 4 once led 0," in text
    assert "4 led 1 by 1 step: 1 was" in text
    assert "not clearly in the last quarter" in text
    assert not re.search(r"\d leads \d", text)
    printed = " ".join(result.summary().split())
    assert "All have faded" in printed
    assert "While the leads lasted, 4," in printed
    assert "faded" not in preq.scan(market()).summary()
    (curves,) = result.plot(Figure().subplots()).collections[2:]
    assert all(dashes for _, dashes in curves.get_linestyles())


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"channel": "size"}, "size of moves"),
        ({"horizon": 2}, "longer horizon"),
        ({"signals": ["4"]}, "no signals"),
        ({"kind": "measurements"}, "not for symbols or measurements"),
    ],
)
def test_a_scan_with_no_walk_says_why(page, no_pictures, options, why):
    assert re.search(f"{NO_WALK}[^<]*{why}", page(preq.scan(market(), **options)))


@pytest.mark.parametrize("options", [{"given": ["5"]}, {"estimator": "granger"}])
def test_options_that_a_walk_does_without(page, no_pictures, options):
    text = page(preq.scan(market(), **options))
    assert "the sources saved" in text
    assert ("does not condition on 5" in text) == ("given" in options)


def test_data_that_changed_after_the_scan_are_not_walked(page, no_pictures):
    returns = market()
    result = preq.scan(returns)
    returns[100:200, 2] *= -1
    assert f"{NO_WALK}the data have been changed" in page(result)


def test_a_result_does_not_hold_data_that_are_too_large_to_walk(page, no_pictures, monkeypatch):
    returns = market()
    held = len(pickle.dumps(preq.scan(returns)))
    monkeypatch.setattr("prequential.leads._replay.MOST_CELLS", returns.size - 1)
    result = preq.scan(returns)
    assert len(pickle.dumps(result)) <= held - returns.nbytes
    assert f"{NO_WALK}the data are too large" in page(result)


def test_a_pickled_result_and_a_window_have_their_walks(page, no_pictures):
    result = preq.scan(dated(market(), list("abcdef")))
    assert page(pickle.loads(pickle.dumps(result))) == page(result)
    first = preq.rolling_scan(market(), 1000, 1000)[0]
    assert f"over {preq.walk_forward(market()[:1000]).total.steps:,} moves" in page(first)


def test_pictures_follow_the_order_of_leaders():
    result = preq.scan(market())
    order = result.leaders["series"].to_list()
    assert (order[0], order[-2:]) == ("4", ["0", "1"])
    for plot in (result.plot_leaders, result.plot_matrix):
        ax = plot(Figure().subplots())
        assert [label.get_text() for label in ax.get_yticklabels()] == order
    assert np.nanargmax(ax.images[0].get_array().filled(np.nan)) == order.index("1")
    places = {
        text.get_text(): text.get_position() for text in result.plot(Figure().subplots()).texts
    }
    assert places["4"][0] < places["0"][0] == places["1"][0]
    assert places["0"][1] < places["1"][1]


def test_among_many_series_only_those_with_links_are_ranked():
    noise = 0.01 * np.random.default_rng(1).normal(size=(ROWS, 60))
    result = preq.scan(np.hstack([market(), noise]))
    names = [
        label.get_text() for label in result.plot_leaders(Figure().subplots()).get_yticklabels()
    ]
    assert {*names} == {*result.links["source"], *result.links["target"]} >= {"4", "0", "1"}


def test_the_lag_plot_has_a_sign():
    result = preq.scan(market())
    follows, reverses = (result.plot_lags(4, end, ax=Figure().subplots()) for end in (1, 0))
    assert follows.containers[0][0].get_height() > 10
    assert reverses.containers[0][1].get_height() < -10


def test_threads_write_equal_pages_and_leave_the_settings_alone(tmp_path):
    result = preq.scan(market()[:500, [1, 4]])
    paths = [tmp_path / f"{number}.html" for number in range(5)]
    result.report(paths[0])
    settings, filters = mpl.rcParams.copy(), list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(result.report, paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1
    assert dict.items(mpl.rcParams) == dict.items(settings)
    assert warnings.filters == filters

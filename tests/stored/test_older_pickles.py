"""Pickles from the first release open with their figures, and later ones are refused."""

import pickle
from functools import partial
from pkgutil import resolve_name

import numpy as np
import pytest
from matplotlib.figure import Figure
from pickling import assert_a_later_format_is_refused
from release_cases import CASES, DAILY, STORE, plain

import prequential as preq
from prequential import conformal, ocm
from prequential._older import READERS, loading
from prequential._versioned import Versioned

STORED = pickle.loads(STORE.read_bytes())
SCANS = [name for name in CASES if name.startswith("ScanResult")]


def opened(name):
    return pickle.loads(STORED[name][0])


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        found, expected = [found[key] for key in expected], list(expected.values())
    if isinstance(expected, list):
        for each in zip(found, expected, strict=True):
            assert_same(*each)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-9, abs=0, nan_ok=True)
    else:
        assert found == expected


@pytest.mark.parametrize("name", CASES)
def test_it_answers_as_it_did_and_pickles_again(name):
    first = opened(name)
    again = pickle.loads(pickle.dumps(first))
    assert repr(first) == repr(again)
    for each in (first, again):
        assert_same(plain(CASES[name][1](each)), STORED[name][1])


@pytest.mark.parametrize("name", SCANS)
def test_a_scan_shows_what_it_has_and_refuses_the_rest(name, tmp_path):
    result = opened(name)
    assert "pickled by prequential 0.1.0" in repr(result)
    assert " own and " not in repr(result)
    assert result.to_networkx().number_of_edges() == len(result.links)
    for draw in (result.plot, result.plot_matrix, result.plot_leaders):
        draw(Figure().add_subplot())
    result.save(tmp_path / "links.csv")
    assert len((tmp_path / "links.csv").read_text().splitlines()) == 1 + len(result.links)
    result.report(tmp_path / "report.html")
    assert repr(result)[:20] in (tmp_path / "report.html").read_text(encoding="utf-8")
    for method in (result.profile, result.running, result.cross_correlation):
        with pytest.raises(preq.FormatError, match="scan the data again"):
            method(*result.names[:2])


def test_what_a_scan_had_not_computed_is_missing_and_not_made_up():
    result = opened("ScanResult")
    assert result.links["direct"].null_count() == len(result.links) > 1
    assert result.overlaps.is_empty()
    assert result.links.schema == preq.scan(DAILY, closes="same").links.schema
    assert [name for name in result.leaders["series"] if name != "d"] == ["a", "b", "c"]
    with pytest.raises(preq.FormatError, match="scan the data again"):
        opened("ScanResult of two clocks").overlaps  # noqa: B018
    assert "An overlap is not a lead" in repr(opened("ScanResult of two clocks, looked at"))


def test_an_old_panel_is_scanned_and_old_windows_are_drawn():
    assert preq.scan(opened("Panel")).names == DAILY.columns[1:]
    assert opened("Panel").select(["b"]).files == ()
    assert opened("RollingResult").plot(ax=Figure().add_subplot()).has_data()


@pytest.mark.parametrize("name", CASES)
def test_a_later_format_is_refused(name):
    found = opened(name)
    if not isinstance(found, Versioned):
        assert isinstance(found, tuple)
        return
    assert_a_later_format_is_refused(found)


def test_every_public_class_is_versioned_or_a_plain_tuple():
    public = [getattr(part, name) for part in (preq, conformal, ocm) for name in part.__all__]
    classes = [each for each in public if isinstance(each, type)]
    assert len(classes) > 50
    assert [each for each in classes if not issubclass(each, Versioned | tuple | Exception)] == []


def test_each_reader_exists_and_belongs_to_a_class():
    for name, readers in READERS.items():
        assert readers == resolve_name(name)._READERS
        assert all(callable(resolve_name(f"prequential._older.{each}")) for each in readers)


def test_readers_run_in_order_from_the_stored_format(monkeypatch):
    def add(step, state):
        return {"log10": np.append(state["log10"], step)}

    stored = []
    for step in (1, 2):
        stored.append(pickle.dumps(conformal.Martingale(np.zeros(0))))
        monkeypatch.setattr(loading, f"add{step}", partial(add, step), raising=False)
        readers = (*conformal.Martingale._READERS, f"loading:add{step}")
        monkeypatch.setattr(conformal.Martingale, "_READERS", readers)
    assert [pickle.loads(each).log10.tolist() for each in stored] == [[1, 2], [2]]

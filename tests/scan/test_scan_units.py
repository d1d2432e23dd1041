"""Basis points and gains are the same whatever the unit of the returns."""

import numpy as np
import polars as pl
import pytest
from scanning import dated

import prequential as preq

# The last series is as quiet as a short bond, and never loses 1%.
RETURNS = np.random.default_rng(0).normal(0, [0.01, 0.01, 0.02, 0.0008], (1500, 4))
RETURNS[1:, [1, 3]] += RETURNS[:-1, :1] * [0.3, 0.03]


def readings(data, **options):
    return set(preq.scan(data, **options).series["reading"])


@pytest.mark.parametrize("shape", [np.asarray, dated])
@pytest.mark.parametrize("kind", ["auto", "returns"])
def test_percent_gives_the_basis_points_of_fractions(shape, kind):
    plain, percent = (preq.scan(shape(unit * RETURNS), kind=kind) for unit in (1, 100))
    assert "returns in percent" in " ".join(percent.notes)
    sizes = [dict(found.links["target", "bp"].rows()) for found in (plain, percent)]
    assert sizes[0] == pytest.approx({"1": 30, "3": 3}, rel=0.15)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01)


def test_a_walk_in_percent_gains_and_pays_the_same():
    plain, percent = (preq.walk_forward(unit * RETURNS, cost_bp=2) for unit in (1, 100))
    assert percent.total == pytest.approx(plain.total, rel=1e-3)
    assert np.allclose(percent.expected, 100 * plain.expected, atol=1e-3)


def test_each_plain_series_keeps_its_own_unit():
    mixed = preq.scan(RETURNS[:, :3] * [1, 100, 1e4])
    assert mixed.series["reading"].to_list() == ["returns", "percent", "changes"]


def test_changes_in_another_unit_have_no_basis_points_and_are_not_traded():
    assert preq.scan(1e5 * RETURNS).links["bp"].is_null().all()
    assert preq.walk_forward(1e5 * RETURNS).total.gain_bp is None


def test_wild_fractions_stay_fractions_and_calm_percentages_do_not():
    rng = np.random.default_rng(1)
    assert readings(np.expm1(0.2 * rng.standard_normal((400, 6)))) == {"returns"}
    assert readings(np.expm1(0.35 * rng.standard_normal((60, 6)))) == {"returns"}
    assert readings(np.c_[RETURNS, np.expm1(rng.normal(0, 0.3, 1500))]) == {"returns"}
    assert readings(rng.normal(0, 0.1, (20_000, 3))) == {"percent"}


def test_the_size_deciles_in_percent(shared):
    frame = pl.read_csv(shared / "data/size_deciles.csv.gz", try_parse_dates=True)
    plain, percent = (preq.scan(frame.with_columns(pl.exclude("Date") * unit)) for unit in (1, 100))
    assert set(plain.series["reading"]) == {"returns"}
    assert percent.links["bp"].max() == pytest.approx(plain.links["bp"].max(), rel=0.02)

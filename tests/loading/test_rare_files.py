"""Files that are valid but seldom met."""

import bz2
from datetime import timedelta

import numpy as np
import pytest

import prequential as preq


def test_bzip2_at_any_level(tmp_path):
    (tmp_path / "a.csv.bz2").write_bytes(
        bz2.compress(b"Date,Close\n2024-01-02,5\n2024-01-03,6\n", 1)
    )
    assert preq.load(tmp_path / "a.csv.bz2").frame["a"].to_list() == [5, 6]


def test_a_named_zone_in_the_hour_that_repeats(tmp_path):
    times = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"]
    rows = [f"2023-11-05 {time} America/New_York,{5 + i}" for i, time in enumerate(times)]
    (tmp_path / "a.csv").write_text("\n".join(["time,price", *rows]))
    with pytest.raises(preq.InputError, match="ambiguous in America/New_York"):
        preq.load(tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text(
        "\n".join(["time,price", *rows]).replace(" America/New_York", "")
    )
    steps = preq.load(tmp_path / "a.csv", zone="America/New_York").frame["time"].diff().drop_nulls()
    assert steps.to_list() == [timedelta(minutes=30)] * 5


def test_log_returns_become_simple_returns(tmp_path):
    rows = [f"2024-01-0{day},{name},{r}" for day, r in ((2, 0.1), (3, -0.2)) for name in "AB"]
    (tmp_path / "a.csv").write_text("\n".join(["date,ticker,log_return", *rows]))
    np.testing.assert_allclose(preq.load(tmp_path / "a.csv").frame["A"], np.expm1([0.1, -0.2]))

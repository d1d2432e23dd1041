"""The names in a full table, which the core lays out for polars."""

import gc
from itertools import permutations

import polars as pl
import pytest
from markets import simulate

import prequential as preq
from prequential._core.scan import pair_names

# Arrow keeps a name of up to 12 bytes in its row, and points to a longer one.
NAMES = ["A", "twelve bytes", "thirteen byte", "日経平均株価", "é" * 6, "long" * 40, "Z"]


def test_each_row_names_its_pair_after_the_result_is_gone():
    table = preq.scan(pl.DataFrame(simulate(1, len(NAMES), 200).prices, NAMES)).table
    gc.collect()
    assert table["source", "target"].rows() == list(permutations(NAMES, 2))
    for name in NAMES:
        assert table.filter(source=name).height == table.filter(target=name).height == 6


@pytest.mark.parametrize("names", [[], ["A"], ["", "B"], NAMES])
def test_arrow_finds_the_columns_valid(names):
    arrow = pytest.importorskip("pyarrow")
    columns = [arrow.array(column) for column in pair_names(names, 2)]
    for column in columns:
        column.validate(full=True)
    rows = zip(*(column.to_pylist() for column in columns), strict=True)
    assert list(rows) == list(permutations(names, 2))

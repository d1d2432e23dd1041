"""A forked child whose parent has used polars."""

import multiprocessing

import numpy as np
import pytest
from test_long_calls import every_answer, path, posix  # noqa: F401


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_agrees(path):  # noqa: F811
    expected = every_answer(path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_equal(pool.apply_async(every_answer, [path]).get(30), expected)

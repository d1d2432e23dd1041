from itertools import permutations

import numpy as np
import polars as pl
import pytest

import prequential as preq


@pytest.mark.filterwarnings("ignore::prequential.DataWarning")
@pytest.mark.parametrize("estimator", ["E1", "E2", "E3", "E4"])
def test_equals_directed_information_pair_by_pair(estimator):
    data = np.random.default_rng(0).integers(0, [2, 3, 4, 3, 3, 1], (800, 6)).astype(float)
    data[:, 3] = -np.roll(data[:, 1], 2)
    data[::9, 4] = np.nan
    matrix = preq.lagged_matrix(data, 2, estimator)
    assert np.isnan(matrix.diagonal()).all()
    for i, j in permutations(range(6), 2):
        flow = preq.directed_information(data[:, i], data[:, j], 2, estimator)
        assert matrix[i, j] == pytest.approx(flow.lagged, abs=1e-12)
    from_frame = preq.lagged_matrix(pl.DataFrame(data), 2, estimator, threads=1)
    np.testing.assert_array_equal(from_frame, matrix)


def test_too_little_data_gives_no_figures():
    assert preq.lagged_matrix(np.empty((9, 0))).shape == (0, 0)
    assert np.isnan(preq.lagged_matrix(np.empty((0, 2)))).all()
    with pytest.raises(preq.InputError, match="shape"):
        preq.lagged_matrix([0, 1, 1])

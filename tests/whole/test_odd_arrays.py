"""However an array is stored, every public function gives the same answer or a clear error."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import prequential as preq
from prequential import conformal, ocm

RNG = np.random.default_rng(0)
# Small whole numbers, which every dtype holds exactly.
SYMBOLS, OTHER = np.cumsum(RNG.random((2, 120)) < 0.3, axis=1) % 3
VALUES = RNG.integers(1, 100, 120)
TABLE = RNG.integers(1, 100, (120, 3))
BITS = SYMBOLS % 2
CHANNEL = 0.7 * np.eye(3) + 0.1


def learnt(model):
    return lambda x: model.fresh().predict_update(x)


def p_values(model):
    return lambda y: conformal.online(model, y=y).p_values


def with_objects(model, labels):
    return lambda x: conformal.online(model, x, labels).p_values


def scanned(result):
    return [result.table[column].to_numpy() for column in ("bits", "p")]


CALLS = {
    "CTW": (SYMBOLS, learnt(preq.CTW(3, 4))),
    "Dirichlet": (SYMBOLS, learnt(preq.Dirichlet(3, 2.0))),
    "KT": (SYMBOLS, learnt(preq.KT(3))),
    "LZ78": (SYMBOLS, learnt(preq.LZ78(3))),
    "Laplace": (SYMBOLS, learnt(preq.Laplace(3))),
    "Markov": (SYMBOLS, learnt(preq.Markov(3, 2))),
    "walk_forward": (TABLE, lambda x: preq.walk_forward(x, kind="prices").p_up),
    "adaptive": (VALUES, lambda y: conformal.adaptive(y, np.full(120, 50.0)).intervals),
    "change_points": (SYMBOLS, lambda x: list(preq.change_points(x).places)),
    "backward_estimate": (SYMBOLS, lambda x: preq.backward_estimate(x)[0]),
    "best_action": (TABLE[:3], lambda loss: preq.best_action([0.2, 0.3, 0.5], loss)),
    "causal_filter": (SYMBOLS, lambda x: preq.causal_filter(x, CHANNEL)),
    "context_tree": (SYMBOLS, lambda x: preq.context_tree(x, 3).log2_evidence),
    "denoise": (SYMBOLS, lambda x: preq.denoise(x, CHANNEL)),
    "directed_information": (SYMBOLS, lambda x: preq.directed_information(x, OTHER, 2).lagged),
    "encode_symbols": (SYMBOLS, lambda x: list(preq.encode_symbols(x, preq.KT(3)))),
    "entropy_rate": (SYMBOLS, lambda x: preq.entropy_rate(x, 3).bits),
    "event_information": (
        np.unique(VALUES),
        lambda x: preq.event_information(x, np.unique(TABLE[:, 0]) + 0.5).forward,
    ),
    "fund_of_funds": (
        TABLE,
        lambda x: preq.fund_of_funds(x, preq.KT(3), kind="prices", samples=20).wealth,
    ),
    "granger": (VALUES, lambda x: preq.granger(x, TABLE[:, 0]).bits),
    "lagged_matrix": (TABLE % 2, lambda x: preq.lagged_matrix(x, 1)),
    "lead_test": (SYMBOLS, lambda x: preq.lead_test(x, OTHER).p_value),
    "minimax_redundancy": (np.eye(3, dtype=int), lambda x: preq.minimax_redundancy(x).bits),
    "nml_log2_prob": (SYMBOLS, preq.nml_log2_prob),
    "quantise": (VALUES, lambda x: preq.quantise(x, 3)),
    "rolling_scan": (TABLE, lambda x: scanned(preq.rolling_scan(x, 60, kind="prices"))),
    "scan": (TABLE, lambda x: scanned(preq.scan(x, kind="prices"))),
    "scan of symbols": (TABLE % 3, lambda x: scanned(preq.scan(x, 1, kind="symbols"))),
    "universal_portfolio": (
        TABLE,
        lambda x: preq.universal_portfolio(x, kind="prices", samples=50).wealth,
    ),
    "Calibration": (VALUES, lambda x: conformal.Calibration(x).bound(0.1)),
    "deficiency": (SYMBOLS, lambda x: conformal.deficiency(x).bits),
    "martingale": (BITS, lambda x: conformal.martingale(x).log10),
    "NearestNeighbours": (TABLE, with_objects(conformal.NearestNeighbours(), SYMBOLS)),
    "Ridge": (TABLE, with_objects(conformal.Ridge(), VALUES)),
    "Scores": (VALUES, p_values(conformal.Scores())),
    "Universal": (TABLE, with_objects(conformal.Universal(), SYMBOLS)),
    "Bernoulli": (BITS, p_values(ocm.Bernoulli())),
    "Categorical": (SYMBOLS, p_values(ocm.Categorical())),
    "Exponential": (VALUES, p_values(ocm.Exponential())),
    "GaussLinear": (TABLE, with_objects(ocm.GaussLinear(), VALUES)),
    "Gaussian": (VALUES, p_values(ocm.Gaussian())),
    "Geometric": (VALUES, p_values(ocm.Geometric())),
    "ocm.Markov": (SYMBOLS, p_values(ocm.Markov())),
    "Poisson": (VALUES, p_values(ocm.Poisson())),
    "Uniform": (VALUES, p_values(ocm.Uniform())),
}
each_call = pytest.mark.parametrize("name", CALLS)


def read_only(array):
    array.flags.writeable = False
    return array


def in_records(array):
    """Unaligned, with strides that are no multiple of the item size."""
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = [
    np.asfortranarray,
    lambda x: np.flip(np.flip(x).copy()),
    lambda x: np.repeat(x, 3, axis=0)[::3],
    in_records,
    read_only,
    lambda x: np.ma.array(x, mask=np.zeros(x.shape, bool)),
]
DTYPES = st.one_of(
    arrays.integer_dtypes(), arrays.unsigned_integer_dtypes(), arrays.floating_dtypes()
)


def answer(call, values):
    """The result, or `None` for a clear refusal."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", preq.DataWarning)
        try:
            return call(values)
        except preq.InputError:
            return None


@each_call
@settings(max_examples=25)
@given(dtype=DTYPES, layouts=st.lists(st.sampled_from(LAYOUTS), max_size=2))
def test_storage_changes_nothing(name, dtype, layouts):
    plain, call = CALLS[name]
    odd = plain.astype(dtype)
    for layout in layouts:
        odd = layout(odd)
    expected = answer(call, plain)
    assert expected is not None
    np.testing.assert_array_equal(answer(call, odd), expected)


@each_call
def test_a_masked_value_is_never_read(name):
    plain, call = CALLS[name]
    mask = np.arange(plain.size).reshape(plain.shape) == plain.size // 2
    blank = answer(call, np.where(mask, np.nan, plain))
    masked = answer(call, np.ma.array(np.where(mask, 77, plain), mask=mask))
    if masked is not None:
        np.testing.assert_array_equal(masked, blank)


@each_call
@settings(max_examples=40)
@given(data=st.data())
def test_any_array_gives_a_result_or_a_clear_error(name, data):
    plain, call = CALLS[name]
    shapes = st.just(plain.shape) | arrays.array_shapes(min_dims=0, min_side=0, max_side=12)
    dtypes = DTYPES | arrays.scalar_dtypes() | arrays.unicode_string_dtypes()
    # Anything but an `InputError` fails the test, a panic included.
    answer(call, data.draw(arrays.arrays(dtypes, shapes)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_compress_keeps_the_bytes_in_order(layout):
    data = layout(TABLE.astype(np.uint8))
    assert answer(lambda x: preq.decompress(preq.compress(x)), data) in (None, data.tobytes())


def test_every_function_that_takes_an_array_is_covered():
    functions = {name for name in preq.__all__ if name.islower() and callable(getattr(preq, name))}
    takes_none = {"compress_file", "decode_symbols", "decompress_file", "load", "nml_regret"}
    assert functions - takes_none - {"compress", "decompress"} <= set(CALLS)

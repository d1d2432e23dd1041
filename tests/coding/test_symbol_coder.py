import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prequential as preq

MODELS = [preq.KT("ACGT"), preq.Markov("ACGT", 2), preq.LZ78("ACGT"), preq.CTW("ACGT", 10)]


def assert_tight_round_trip(text, model):
    code = preq.encode_symbols(text, model)
    assert "".join(preq.decode_symbols(code, model)) == text
    assert len(code) <= 1.001 * model.copy().code_lengths(text).sum() / 8 + 16


@given(st.text("ACGT", max_size=200), st.sampled_from(MODELS))
def test_short_sequences(text, model):
    assert_tight_round_trip(text, model)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_genome(shared, model):
    text = (shared / "data/symbols/sars_cov_2.txt").read_text().strip()
    labels = sorted(set(text))
    assert_tight_round_trip(text, model.fresh(labels))


def test_a_trained_model_codes_shorter_and_is_needed_to_decode():
    model, symbols = preq.CTW([-1, 1], 8), np.tile([1, 1, -1, 1, -1, -1, -1], 100)
    fresh = preq.encode_symbols(symbols, model)
    model.update(symbols)
    code = preq.encode_symbols(symbols, model)
    assert len(code) < len(fresh)
    assert np.array_equal(preq.decode_symbols(code, model), symbols)
    with pytest.raises(preq.FormatError, match="another model"):
        preq.decode_symbols(code, model.fresh())


def test_bad_arguments():
    with pytest.raises(preq.InputError, match="outside the alphabet"):
        preq.encode_symbols([0, 2], preq.KT(2))
    with pytest.raises(preq.InputError, match="predictor"):
        preq.encode_symbols([0, 1], "ctw")

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prequential as preq
from prequential._core.predict import State
from prequential._symbols import encode, encode_all

X = np.array([0, 0, 1, 1, 0, 1, 0, 0, 1, 1, 1, 0])
WORDS = np.array(["down", "up"])[X]


def laws(values):
    symbols = encode(values, "x")
    return State.ctw(len(symbols.labels), 2, None).laws(symbols).tolist()


SPELLINGS = {
    **{dtype: X.astype(dtype) for dtype in ["?", "i1", "u1", ">i2", "u8", "f2", "f4", ">f8", "O"]},
    "signed": 2 * X - 1,
    "far apart": X * 2**62 - 5,
    "fractions": 0.2 + 0.5 * X,
    "strided": np.repeat(X, 3)[::3],
    "reversed": X[::-1].copy()[::-1],
    "column": X[:, None],
    "unmasked": np.ma.array(X),
    "list": X.tolist(),
    "huge list": [2**70 + int(x) for x in X],
    "generator": (int(x) for x in X),
    "text": "".join("ab"[x] for x in X),
    "wide text": "".join("é🙂"[x] for x in X),
    "bytes": bytes(X.tolist()),
    "words": WORDS,
    "tuples": [(0, int(x)) for x in X],
    "polars": pl.Series(X),
    "polars words": pl.Series(WORDS).cast(pl.Categorical),
    "polars frame": pl.DataFrame({"x": X}),
    "pandas words": pd.Series(WORDS, dtype="category"),
    "pandas nullable": pd.Series(X, dtype="Int64"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_symbols_are_labels(name):
    assert laws(SPELLINGS[name]) == laws(X)


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 2],
        [1.0, float("nan"), 2.0],
        np.array([1, np.nan, 2]),
        np.ma.array([1, 7, 2], mask=[0, 1, 0]),
        pl.Series([1, None, 2]),
        pl.Series([2**60, None, 2**60 + 1]),
        pl.Series(["a", None, "b"]),
        pd.Series([1, None, 2], dtype="Int64"),
        pd.Series(["a", None, "b"], dtype="string"),
    ],
)
def test_missing_values_are_counted_or_refused(values):
    symbols = encode(values, "x", gaps=True)
    assert (symbols.missing, len(symbols.labels)) == (1, 2)
    with pytest.raises(preq.InputError, match="x is missing 1 of its 3"):
        encode(values, "x")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.linspace(0, 1, 12), "quantise"),
        (np.linspace(0, 1, 10**6), "quantise"),
        ([0.0, np.inf], "infinity"),
        (np.zeros((3, 3)), "one sequence"),
        ([[0, 1], [1, 0]], "one sequence"),
        ({0, 1}, "sequence"),
        (3, "sequence"),
    ],
)
def test_what_is_not_symbols_is_refused(values, message):
    with pytest.raises(preq.InputError, match=message):
        encode(values, "x")


def test_an_ordinary_array_is_not_copied():
    assert np.shares_memory(encode(X[::2], "x").values, X)


def test_sequences_share_the_union_of_their_labels():
    first, second = encode_all({"first": "bd", "second": ["a", "d"]})
    assert first.labels == second.labels == ("a", "b", "d")
    assert first.codes == [1, 2]


def test_quantiles_keep_ties_together_and_gaps_missing():
    returns = np.r_[-np.arange(1.0, 16), np.zeros(70), np.arange(1.0, 16)]
    assert np.bincount(preq.quantise(returns)).tolist() == [15, 70, 15]
    np.testing.assert_array_equal(preq.quantise([3, None, 1], 2), [1, np.nan, 0])


def test_thresholds_treat_rises_and_falls_alike():
    assert preq.quantise([-2, -1, 0, 1, 2], thresholds=[-1, 1]).tolist() == [0, 1, 1, 1, 2]
    with pytest.raises(preq.InputError, match="ascending"):
        preq.quantise([0], thresholds=[1, -1])


def test_quantise_is_not_misled_by_conversion_to_doubles():
    assert preq.quantise(np.arange(6) + 2**60).tolist() == [0, 0, 1, 1, 2, 2]
    assert preq.quantise(np.array([2**63 - 1, -(2**63), 0])).tolist() == [2, 0, 1]
    singles = np.float32([-0.2, -0.1, 0.1, 0.2])
    assert preq.quantise(singles, thresholds=[-0.1, 0.1]).tolist() == [0, 1, 1, 2]


TEXTS = [["up", "down", "é", ""][code] for code in np.random.default_rng(0).integers(0, 4, 9000)]
HOLDERS = {
    "unicode": np.array,
    "swapped and strided": lambda words: np.array(words, ">U9").repeat(2)[::2],
    "variable width": lambda words: np.array(words, np.dtypes.StringDType()),
    "objects": lambda words: np.array(words, object),
    "distinct objects": lambda words: [word.encode().decode() for word in words],
    "polars": pl.Series,
    "polars chunks": lambda words: pl.concat([pl.Series(words[:7]), pl.Series(words[7:])]),
    "polars categories": lambda words: pl.Series(["unused", *words], dtype=pl.Categorical)[1:],
    "polars enum": lambda words: pl.Series(words, dtype=pl.Enum(["z", "up", "", "é", "down"])),
    "pandas": pd.Series,
    "pandas categories": lambda words: pd.Series(words, dtype="category"),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_text_labels_agree_however_they_are_held(holder):
    labels = sorted(set(TEXTS))
    codes = np.array([labels.index(word) for word in TEXTS])
    found = preq.entropy_rate(HOLDERS[holder](TEXTS), 2)
    assert (found.alphabet, found.bits) == (tuple(labels), preq.entropy_rate(codes, 2).bits)
    if holder.startswith("p"):
        broken = preq.entropy_rate(HOLDERS[holder]([*TEXTS[:-9], None, *TEXTS[-8:]]), 2)
        assert broken.bits == preq.entropy_rate(np.r_[codes[:-9], np.nan, codes[-8:]], 2).bits


@pytest.mark.parametrize("holder", [list, np.array, pl.Series])
def test_one_label_too_many_is_refused(holder):
    labels = [str(number) for number in range(65_537)]
    assert len(preq.entropy_rate(holder(labels[1:]), 0).alphabet) == 65_536
    for extra in ([], ["a", "b", "c"]):
        with pytest.raises(preq.LimitError, match="65,536 distinct"):
            preq.entropy_rate(holder(labels + extra), 0)

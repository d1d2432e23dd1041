import pickle
import zipfile

import numpy as np
import pytest
from matplotlib.figure import Figure

import prequential as preq
from prequential.trees import change_points


def echo(rng, lags, lengths):
    """Bits that repeat the one `lag` back 80% of the time, so that only their order changes."""
    bits = rng.integers(0, 2, 10).tolist()
    for lag, length in zip(lags, lengths, strict=True):
        for flip in (rng.random(length) < 0.2).tolist():
            bits.append(bits[-lag] ^ flip)
    return np.array(bits[10:])


@pytest.mark.parametrize(
    ("lags", "lengths"),
    [
        ([1, 3], [2000, 3000]),
        ([2, 3, 2], [9000, 400, 9000]),
        ([1, 2] * 10, [500] * 20),
        ([4, 1], [5000, 200]),
    ],
)
def test_changes_of_order_are_placed_within_two_percent(lags, lengths):
    bits = echo(np.random.default_rng(0), lags, lengths)
    found = change_points(bits)
    np.testing.assert_allclose(found.places, np.cumsum(lengths)[:-1], atol=0.02 * len(bits))
    assert vars(change_points(bits, threads=1)) == vars(found)


def test_unchanged_chains_have_no_change():
    rng = np.random.default_rng(1)
    chains = [echo(rng, [1 + run % 4], [rng.integers(100, 3000)]) for run in range(100)]
    chains += [rng.choice(m, 1000, p=rng.dirichlet([1] * m)) for m in [2, 4, 9, 30] * 25]
    assert np.mean([bool(change_points(chain).places) for chain in chains]) <= 0.05


@pytest.mark.parametrize(
    ("size", "steps"), [(64, 200), (256, 600), (3000, 10_000), (40_000, 50_000)]
)
def test_noise_on_a_wide_alphabet_has_no_change(size, steps):
    assert change_points(np.random.default_rng(6).integers(0, size, steps)).places == []


def test_prose_is_told_from_a_program(shared):
    with zipfile.ZipFile(shared / "data/calgary.zip") as corpus:
        text = corpus.read("book1")[9000:19_000] + corpus.read("progc")[9000:19_000]
    assert any(abs(place - 10_000) < 50 for place in change_points(text).places)


def test_intervals_hold_the_place():
    rng = np.random.default_rng(2)
    found = [change_points(echo(rng, [1, 2], [500, 500])).intervals for _ in range(100)]
    assert sum(len(one) == 1 and one[0][0] <= 500 <= one[0][1] for one in found) >= 88


def test_the_evidence_is_that_of_each_segments_trees():
    bits = echo(np.random.default_rng(3), [1, 3], [700, 900])
    found = change_points(bits, 6)
    (place,) = found.places
    assert found.segments == [slice(0, place), slice(place, 1600)]

    def split_at(place):
        return sum(preq.context_tree(x, 6).log2_evidence for x in (bits[:place], bits[place - 6 :]))

    assert max(range(600, 800), key=split_at) == place
    assert found.log2_evidence == pytest.approx(split_at(place))
    assert found.bits == [pytest.approx(split_at(place) - preq.context_tree(bits, 6).log2_evidence)]


@pytest.mark.parametrize(
    ("symbols", "places"),
    [
        ("a" * 500 + "b" * 500 + "a" * 300, [500, 1000]),
        ("ab" * 300 + "abc" * 100, [602]),
        (("a" * 100 + "b" * 100) * 9, []),
        ("a" * 11, []),
        ("ab" * 6, []),
    ],
    ids=len,
)
def test_a_jump_between_stretches_with_nothing_in_common_is_a_change(symbols, places):
    assert change_points(symbols).places == places


def test_places_count_gaps_and_run_through_a_list():
    rng = np.random.default_rng(4)
    symbols = np.r_[rng.integers(0, 3, 600), rng.integers(2, 6, 400)].astype(float)
    symbols[[599, 600]] = 0, 5
    assert change_points(np.split(symbols, 50)).segments == [slice(0, 600), slice(600, 1000)]
    symbols[5:500:7] = np.nan
    assert change_points(symbols).places == [600]


@pytest.mark.parametrize(
    ("name", "published"),
    [("three_changes", [2500, 3500, 4000]), ("gene_s", [])],
)
def test_real_sequences(shared, name, published):
    found = change_points((shared / f"data/symbols/{name}.txt").read_text().strip())
    assert len(found.places) == len(published)
    assert all(low <= x <= high for x, (low, high) in zip(published, found.intervals, strict=True))


@pytest.mark.parametrize("lags", [[1], [1, 2, 1]])
def test_a_result_prints_draws_and_pickles(lags):
    found = change_points(echo(np.random.default_rng(5), lags, [600] * len(lags)))
    assert repr(found).startswith("2 changes in 1,800" if lags[1:] else "No change in 600")
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)
    ax = found.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == [f"{place:,}" for place in found.places]


@pytest.mark.parametrize(
    ("symbols", "message"),
    [([], "empty"), ("0101", "lower the depth"), (np.linspace(0, 1, 99), "quantise")],
)
def test_bad_input_is_explained(symbols, message):
    with pytest.raises(preq.InputError, match=message):
        change_points(symbols)

"""Seeded mutation of saved state, with the checksum repaired so that the readers behind it run.

For a longer search, set PREQUENTIAL_FUZZ_ROUNDS.
"""

import io
import os
import pickle
import random
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from conformal_cases import CASES as MODELS

import prequential as preq
from prequential import conformal, ocm
from prequential.predict import PPM

ROUNDS = int(os.environ.get("PREQUENTIAL_FUZZ_ROUNDS", 200))
SYMBOLS = np.cumsum(np.random.default_rng(0).random(120) < 0.3) % 3
FLOATS = [struct.pack("<d", x) for x in (np.nan, np.inf, -1, 0, 1e300)]


def mutated(saved, seed):
    dice, body = random.Random(seed), bytearray(saved[:-4])
    for _ in range(1 + seed % 2):
        at = dice.randrange(5, len(body) if seed % 3 else min(len(body), 80))
        width, new = dice.choice(
            [
                (1, [body[at] ^ 1 << dice.randrange(8)]),
                (1, [dice.randrange(6)]),
                (1, [255] * dice.randrange(1, 10) + [1]),
                (8, dice.choice(FLOATS)),
            ]
        )
        body[at : at + width] = new
    return bytes(body) + zlib.crc32(body).to_bytes(4, "little")


def forged(model, seed):
    """A pickled copy of `model`, with each of its saved states mutated."""
    states = []

    class Forger(pickle.Pickler):
        def reducer_override(self, value):
            if not type(value).__module__.startswith("prequential._core"):
                return NotImplemented
            states.append(value)
            saved, *others = value.__getnewargs__()
            return type(value), (mutated(saved, seed), *others)

    Forger(file := io.BytesIO()).dump(model)
    assert states
    return pickle.loads(file.getvalue())


def trained(model, *sequences):
    model.update(*sequences)
    return model


def use_predictor(model):
    model.predict()
    model.sample(20)
    model.code_lengths(SYMBOLS)


def use_tree(tree):
    repr(tree)
    tree.simulate(20)
    tree.predict(SYMBOLS)
    tree.score(SYMBOLS)


def use_stream(stream):
    stream.update(SYMBOLS[1:], SYMBOLS[:-1])
    repr(stream)


def first_feature(x, y):
    return x[:, 0]


def conformal_case(model, draw, delay=0):
    x, y = draw(np.random.default_rng(0), 24)
    labels = None if model.real_labels else sorted(set(y))

    def make():
        predictor = conformal.Predictor(model, labels=labels)
        predictor.run(x, y, delay=delay)
        return predictor

    def use(predictor):
        predictor.run(x, y, significance=0.2)
        summary = predictor.summary()
        repr(summary)
        predictor.skip()
        predictor.run(x, y)
        summary.kernel()

    return make, use


def use_scan(scan):
    scan.links(scan.table(1), 1)
    scan.overlaps(1)


def use_monitor(monitor):
    monitor.update(WAVES, None, False, 1)
    monitor.links()
    monitor.forecast()
    monitor.facts()


WAVES = np.sin(np.arange(600.0) ** 2).reshape(-1, 2)
CASES = {
    "monitor": (lambda: preq.Monitor(WAVES, 1, kind="returns")._core, use_monitor),
    "scan": (
        lambda: preq.scan(np.sin(np.arange(120.0) ** 2).reshape(20, 6), fdr=1)._core,
        use_scan,
    ),
    **{name: conformal_case(*case[:2]) for name, case in MODELS.items() if name != "custom"},
    **{f"{name}-late": conformal_case(*MODELS[name][:2], 2) for name in ("markov-2", "nearest")},
    "measured": conformal_case(ocm.Exchangeability(first_feature), MODELS["nearest"][1]),
    "martingale": (
        lambda: trained(conformal.SimpleJumper(), SYMBOLS / 2),
        lambda jumper: jumper.update(SYMBOLS / 2),
    ),
    "predictor": (lambda: trained(preq.CTW(3, 15), SYMBOLS[:40]), use_predictor),
    "tree": (lambda: preq.context_tree(SYMBOLS, 3), use_tree),
    "stream": (
        lambda: trained(preq.FlowStream(3, 1, running=True), SYMBOLS[:9], SYMBOLS[1:10]),
        use_stream,
    ),
}


@pytest.mark.filterwarnings("ignore::prequential.DataWarning")
@pytest.mark.parametrize("name", CASES)
def test_forged_state_is_refused_or_runs(name):
    make, use = CASES[name]
    model, outcomes = make(), set()
    for seed in range(ROUNDS):
        try:
            copy = forged(model, seed)
        except preq.FormatError:
            outcomes.add("refused")
        else:
            outcomes.add("opened")
            # The labels may no longer fit the state. A panic in Rust is neither of these.
            with suppress(ValueError, IndexError):
                use(copy)
    assert outcomes == {"refused", "opened"}


@pytest.mark.parametrize(
    "make",
    [
        lambda: preq.KT(3),
        lambda: preq.LZ78(3),
        lambda: preq.Markov(3, 1),
        lambda: preq.Markov(3, 15),
        lambda: preq.CTW(3, 2),
        lambda: preq.CTW(3, 15),
        lambda: trained(preq.CTW(3, 15), [[0, 1], [0], [2, 1, 1]]),
        lambda: PPM(3, 4),
    ],
)
def test_a_forged_predictor_that_opens_still_gives_laws(make):
    model, opened = trained(make(), SYMBOLS[:30]), 0
    for seed in range(3 * ROUNDS):
        # The labels may no longer fit the state.
        with suppress(ValueError):
            copy = forged(model, seed)
            laws = copy._state.laws(copy._encode(SYMBOLS)).reshape(len(SYMBOLS), -1)
            assert (laws > 0).all(), seed
            assert np.allclose(laws.sum(axis=1), 1), seed
            assert np.isfinite(copy.log2_prob), seed
            opened += 1
    assert opened


@pytest.mark.parametrize("beta", [None, 1e-300, 1 - 1e-16])
@pytest.mark.parametrize("depth", [3, 40])
def test_extreme_but_real_state_opens(beta, depth):
    noise = np.random.default_rng(1).integers(0, 2, 20_000)
    model = preq.CTW(2, depth, beta)
    for regime in (np.tile([0, 0, 1], 5000), noise, np.zeros(5000, int)):
        model.update(regime)
        assert (pickle.loads(pickle.dumps(model)).predict() == model.predict()).all()

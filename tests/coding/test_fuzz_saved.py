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

import prequential as preq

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
            return type(value), (mutated(value.__getnewargs__()[0], seed),)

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


CASES = {
    "predictor": (lambda: trained(preq.CTW(3, 15), SYMBOLS[:40]), use_predictor),
    "tree": (lambda: preq.context_tree(SYMBOLS, 3), use_tree),
    "stream": (
        lambda: trained(preq.FlowStream(3, 1, running=True), SYMBOLS[:9], SYMBOLS[1:10]),
        use_stream,
    ),
}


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

"""The predictors, beside bayesml's context-tree weighting."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
from timing import best_of, compare, report
from trees import lagged_sum

import prequential as preq

CPU = time.process_time


def against_bayesml(x: np.ndarray) -> None:
    from bayesml import contexttree

    def theirs() -> contexttree.LearnModel:
        model = contexttree.LearnModel(2, 10, h0_g=0.5)
        model.update_posterior(x[:10_000].astype(int))
        return model

    def one_at_a_time() -> None:
        update = preq.CTW(2, 10).update
        for symbol in listed:
            update(symbol)

    listed = x.tolist()
    peer_seconds, peer = best_of(theirs, 2, CPU)
    model = preq.CTW(2, 10)
    model.update(x[:10_000])
    peer.calc_pred_dist(x[:10_001].astype(int))
    # bayesml also learns from the first ten symbols, which are context only here.
    np.testing.assert_allclose(model.predict(), peer.p_theta_vec, atol=2e-3)
    for job, call in {
        "update": lambda: preq.CTW(2, 10).update(x),
        "predict_update": lambda: preq.CTW(2, 10).predict_update(x),
        "update, one symbol a call": one_at_a_time,
    }.items():
        seconds = best_of(call, 5, CPU)[0] * 10_000 / len(x)
        compare(f"CTW(2, 10) {job}, per 10,000", seconds, "bayesml", peer_seconds)


def main() -> None:
    sources = {size: lagged_sum(size, 1_000_000) for size in (2, 4, 256)}
    against_bayesml(sources[2])
    models = [preq.KT(4), preq.Markov(4, 3), preq.LZ78(4)]
    models += [preq.CTW(*setting) for setting in [(2, 30), (4, 3), (4, 10), (256, 64)]]
    for model in models:
        for steps in (1000, 1_000_000):
            x = sources[len(model.alphabet)][:steps]
            seconds, _ = best_of(lambda model=model, x=x: model.fresh().update(x), 2, CPU)
            report(f"{model!r}.update, {steps:,} steps", "Python", seconds)
    rng = np.random.default_rng(0)
    for job, call in {
        "CTW(2, 10).sample, 1,000,000 steps": partial(preq.CTW().sample, 1_000_000),
        "quantise, 1,000,000 values": partial(preq.quantise, rng.normal(size=1_000_000)),
        "backward_estimate, 1,000,000 steps": partial(preq.backward_estimate, sources[2]),
        "nml_regret, 256 symbols, 10^9 steps": partial(preq.nml_regret, 256, 10**9),
        "minimax_redundancy, 50 x 50": partial(
            preq.minimax_redundancy, rng.dirichlet([1] * 50, 50)
        ),
    }.items():
        report(job, "Python", best_of(call, 3, CPU)[0])


if __name__ == "__main__":
    main()

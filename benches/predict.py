"""The predictors, beside bayesml's context-tree weighting."""

from __future__ import annotations

import time

import numpy as np
from timing import best_of, compare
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
    against_bayesml(lagged_sum(2, 1_000_000))


if __name__ == "__main__":
    main()

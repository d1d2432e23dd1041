"""The lead test, the lagged matrix, Granger's tests and event streams, beside their peers."""

from __future__ import annotations

import time
import warnings
from functools import partial
from itertools import permutations

import numpy as np
import pyinform
from statsmodels.tsa.stattools import grangercausalitytests
from timing import best_of, compare, report

import prequential as preq

timed = partial(best_of, repeats=3, clock=time.process_time)
rng = np.random.default_rng(0)


def surrogates(symbols: int, depth: int, steps: int) -> None:
    x, y = rng.integers(0, symbols, (2, steps))
    job = f"1,000 surrogates, {steps:,} steps, {symbols} symbols, depth {depth}"
    ours, test = timed(lambda: preq.lead_test(x, y, depth, surrogates=1000, threads=1))
    theirs, _ = timed(
        lambda: [pyinform.transfer_entropy(rng.permutation(x), y, depth) for _ in range(1000)]
    )
    # pyinform reads only one step of the source, so the two count the same table at depth 1.
    assert depth > 1 or np.isclose(test.raw_bits, pyinform.transfer_entropy(x, y, 1))
    compare(job, ours, "pyinform", theirs)


def long_pair(symbols: int, steps: int, dtype: str, copied: float = 0) -> None:
    x, y = np.random.default_rng(0).integers(0, symbols, (2, steps)).astype(dtype)
    y[1:] = np.where(rng.random(steps - 1) < copied, x[:-1], y[1:])
    ours, test = timed(lambda: preq.lead_test(x, y))
    theirs, bits = timed(lambda: pyinform.transfer_entropy(x, y, 1))
    assert abs(test.raw_bits - bits) < 1e-4
    job = f"lead_test, {steps:,} {dtype}, {symbols} symbols, {copied:.0%} copied"
    compare(job, ours, "pyinform", theirs)


def all_pairs(series: int, steps: int, depth: int) -> None:
    data = rng.integers(0, 3, (series, steps))
    pairs = list(permutations(range(series), 2))
    ours, matrix = timed(lambda: preq.lagged_matrix(data.T, depth, threads=1))
    theirs, loop = timed(
        lambda: [preq.directed_information(data[i], data[j], depth, "E4").lagged for i, j in pairs]
    )
    assert np.allclose([matrix[pair] for pair in pairs], loop, rtol=0, atol=1e-12)
    compare(f"E4, all pairs of {series} x {steps:,}, depth {depth}", ours, "pair loop", theirs)


def granger(steps: int, lags: int) -> None:
    x, y = rng.standard_normal((2, steps))
    ours, found = timed(lambda: preq.granger(x, y, lags))
    theirs, tests = timed(lambda: grangercausalitytests(np.c_[y, x], [lags]))
    assert np.isclose(found.f, tests[lags][0]["ssr_ftest"][0], rtol=1e-8, atol=0)
    compare(f"granger, {steps:,} steps, {lags} lags", ours, "statsmodels", theirs)
    follower = y + 0.3 * np.roll(x, 1)
    ours, _ = timed(lambda: preq.granger(x, follower, lags))
    compare("the same with a lead, which the guards then check", ours, "statsmodels", theirs)


def events(seconds: int) -> None:
    """A relay: each source event arms the target, which then fires at rate 1."""
    source, tries = rng.exponential(1, (2, seconds)).cumsum(axis=1)
    target = tries[np.diff(np.searchsorted(source, tries), prepend=0) > 0]
    taken, flow = timed(lambda: preq.event_information(source, target, threads=1))
    error = flow.forward / (np.euler_gamma / 2 / np.log(2)) - 1
    job = f"event_information, {sum(flow.events):,} events"
    report(job, "Python", taken, f"{error:+.1%} from the closed form")


def main() -> None:
    warnings.simplefilter("ignore", preq.DataWarning)
    for case in [(3, 1, 100), (2, 1, 2500), (3, 1, 2500), (3, 3, 2500), (4, 3, 2500)]:
        surrogates(*case)
    for symbols, dtype in [
        (3, "int32"),
        (3, "int64"),
        (3, "uint8"),
        (2, "int32"),
        (4, "int32"),
        (8, "int32"),
    ]:
        long_pair(symbols, 1_000_000, dtype)
    long_pair(3, 1_000_000, "int32", copied=0.1)
    for case in [(16, 2500, 1), (16, 2500, 3), (4, 100_000, 3)]:
        all_pairs(*case)
    for steps in (2500, 100_000, 1_000_000):
        granger(steps, 3)
    for seconds in (2000, 100_000, 1_000_000):
        events(seconds)


if __name__ == "__main__":
    main()

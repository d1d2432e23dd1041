"""The scan of measurements: how often it is right, and beside tigramite's PCMCI.

Pass `--neighbours` to add PCMCI with its nonlinear test, which needs numba. It is given a fixed
threshold, which spares it hundreds of shuffles for each test.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from timing import compare

import prequential as preq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import systems

STEPS = 3000
Links = set[tuple[int, int]]
rng = np.random.default_rng(0)


def links(values: np.ndarray, *, direct: bool = False) -> Links:
    found = preq.scan(values, threads=1).links.iter_rows(named=True)
    return {(int(x["source"]), int(x["target"])) for x in found if x["direct"] or not direct}


def coupled_maps(runs: int) -> None:
    for system, couplings in (
        (systems.henon, (0.1, 0.3, 0.6)),
        (systems.logistic, (0.05, 0.2, 0.35)),
    ):
        rates = []
        for coupling in couplings:
            clean = system(rng, runs, STEPS, coupling)
            noisy = [systems.observed(rng, clean, noise) for noise in (0.1, 0.3)]
            for each in [clean, system(rng, runs, STEPS, coupling, kick=0.01), *noisy]:
                found = [links(run) for run in each]
                rates.append(np.mean([[(0, 1) in x, (1, 0) in x] for x in found], axis=0))
        true, reverse = np.transpose(rates)
        print(
            f"{system.__name__}: true link {true.mean():.1%} (least {true.min():.0%}), "
            f"reverse {reverse.mean():.1%} (most {reverse.max():.0%})"
        )


def independent(runs: int) -> None:
    trend = np.linspace(0, 10, STEPS)[:, None]
    cases = {
        "memory 0.95": systems.autoregressions(rng, runs, STEPS, (0.95, 0.95)),
        "a trend": systems.autoregressions(rng, runs, STEPS, (0.5, 0.5)) + trend,
        "a wave of 29.53 steps": systems.seasonal(rng, runs, STEPS, 29.53, 2),
        "a pattern of 24 steps": systems.seasonal(rng, runs, STEPS, 24, 1, "pattern"),
    }
    for name, each in cases.items():
        print(f"independent, {name}: a link in {np.mean([bool(links(x)) for x in each]):.1%}")


def pcmci(test: Any, threshold: float | None = None) -> Callable[[np.ndarray], Links]:
    from tigramite.data_processing import DataFrame
    from tigramite.pcmci import PCMCI

    level, control = (0.05, "fdr_bh") if threshold is None else (threshold, "none")

    def run(values: np.ndarray) -> Links:
        found = PCMCI(DataFrame(values), test).run_pcmci(
            tau_min=1, tau_max=3, pc_alpha=level, alpha_level=level, fdr_method=control
        )
        linked = np.argwhere((found["graph"][:, :, 1:] == "-->").any(axis=2))
        return {(source, target) for source, target in linked.tolist() if source != target}

    return run


def score(name: str, method: Callable[[np.ndarray], Links], runs: np.ndarray) -> float:
    """Prints the method's accuracy on the MuTE system, and gives its seconds for one run."""
    found, seconds = [], []
    for run in runs:
        start = time.process_time()
        found += method(run)
        seconds.append(time.process_time() - start)
    true = sum(link in systems.MUTE_LINKS for link in found)
    recall = true / (len(runs) * len(systems.MUTE_LINKS))
    print(f"MuTE, {name}: {recall:.1%} of true links, and {1 - true / len(found):.1%} false")
    return float(np.median(seconds))


def mute(runs: int) -> None:
    from tigramite.independence_tests.parcorr import ParCorr

    values = systems.mute(rng, runs, STEPS)
    ours = score("scan", lambda run: links(run, direct=True), values)
    theirs = score("PCMCI with ParCorr", pcmci(ParCorr()), values[:20])
    compare(f"MuTE, 5 x {STEPS:,}, direct links", ours, "PCMCI with ParCorr", theirs)
    if "--neighbours" in sys.argv:
        from tigramite.independence_tests.cmiknn import CMIknn

        test = CMIknn(significance="fixed_thres", workers=1)
        theirs = score("PCMCI with CMIknn", pcmci(test, 0.01), values[:1])
        compare(f"MuTE, 5 x {STEPS:,}, direct links", ours, "PCMCI with CMIknn", theirs)


def main() -> None:
    coupled_maps(50)
    independent(300)
    mute(50)


if __name__ == "__main__":
    main()

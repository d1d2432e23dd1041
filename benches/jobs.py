"""Every public feature as a job: an input of any size, a Python call and perhaps a command.

A job with no `sizes` takes those of its namesake in `features.rs`, whose input has the same law.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import prequential as preq
from prequential import conformal, ocm
from prequential._core.scan import simulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from scanning import dated


class Job(NamedTuple):
    make: Callable[[int], Any]
    call: Callable[[Any], object]
    # Writes the input to the current folder, and returns the arguments of a command that reads it.
    command: Callable[[Any], list[str]] | None = None
    sizes: tuple[int, int] | None = None


RNG = np.random.default_rng(0)
CHANNEL = [[0.9, 0.1], [0.1, 0.9]]
CLOSES = {str(series): f"{(6, 16, 21)[series % 3]:02}:00 UTC" for series in range(100)}
LONG = 100, 1_000_000


def reals(*shape):
    return lambda steps: RNG.random((*shape, steps))


def symbols(alphabet, *shape):
    return lambda steps: RNG.integers(0, alphabet, (*shape, steps))


def prices(series):
    return lambda days: simulate(series, days, 0)[0].T


def arrivals(events):
    return RNG.exponential(1, events).cumsum()


def ticks(rows):
    micros = (1e6 * arrivals(rows)).astype(int) + np.arange(rows)
    times = np.datetime64("2024-03-04", "us") + micros
    a, b = 100 * np.exp(RNG.normal(0, 1e-4, (2, rows)).cumsum(axis=1))
    return pl.DataFrame({"time": times, "a": a, "b": b})


def as_csv(values):
    (values if isinstance(values, pl.DataFrame) else dated(values)).write_csv("prices.csv")
    return "prices.csv"


def as_file(name, data):
    Path(name).write_bytes(data)
    return name


def scan(make, *flags, **options):
    return Job(
        make,
        lambda values: preq.scan(values, threads=1, **options).links,
        lambda values: ["scan", as_csv(values), "--threads=1", *flags],
    )


def scanned(series):
    return preq.scan(prices(series)(2500))


SCANS = {
    "scan, N series": scan(lambda series: prices(series)(2500)),
    "scan, 100 series": scan(prices(100)),
    "scan, 100 series, size": scan(prices(100), "--channel=size", channel="size"),
    "scan, 100 series, given one": scan(prices(100), "--given=0", given="0"),
    "scan, 10 series, Granger": scan(prices(10), "--estimator=granger", estimator="granger"),
    "scan, 10 series, E4": scan(prices(10), "--estimator=E4", estimator="E4"),
    "scan, 10 series, symbols": scan(
        lambda n: symbols(3, 10)(n).T, "--kind=symbols", kind="symbols"
    ),
    "scan, 100 series, three clocks": scan(
        lambda days: dated(prices(100)(days)),
        *(f"--closes={name}={close}" for name, close in CLOSES.items()),
        closes=CLOSES,
    ),
    "scan, ticks of two series": scan(ticks),
    "walk_forward, 100 series": Job(
        prices(100),
        lambda values: preq.walk_forward(values, threads=1).total,
        lambda values: ["scan", as_csv(values), "--threads=1", "--walk-forward"],
    ),
    "overlaps, 100 series": Job(
        lambda days: dated(prices(100)(days)),
        lambda frame: preq.scan(frame, closes=CLOSES, threads=1).overlaps,
        sizes=(250, 25_000),
    ),
    "rolling_scan, 20 series": Job(
        prices(20),
        lambda values: preq.rolling_scan(values, 500, threads=1).links,
        lambda values: ["scan", as_csv(values), "--threads=1", "--window=500"],
        (750, 25_000),
    ),
    "load, 100 series": Job(lambda days: as_csv(prices(100)(days)), preq.load, sizes=(250, 25_000)),
    "save, N series": Job(
        scanned,
        lambda result: result.save("links.csv", overwrite=True),
        sizes=(10, 500),
    ),
    "report, N series": Job(
        scanned, lambda result: result.report("report.html", overwrite=True), sizes=(10, 500)
    ),
    "profile of a pair": Job(
        prices(2),
        lambda values: preq.scan(values, threads=1).profile("0", "1"),
        lambda values: ["pair", "0", "1", "--data", as_csv(values), "--threads=1"],
        (250, 25_000),
    ),
}


def each(update, *columns):
    for values in zip(*(column.tolist() for column in columns), strict=True):
        update(*values)


PAIRS = {
    **{
        f"directed_information, {name}": Job(
            symbols(3, 2), lambda x, name=name: preq.directed_information(*x, 3, name)
        )
        for name in ("E1", "E2", "E3", "E4")
    },
    "FlowStream, a step a call": Job(
        symbols(3, 2), lambda x: each(preq.FlowStream(3).update, *x), sizes=(100, 100_000)
    ),
    "lead_test": Job(symbols(3, 2), lambda x: preq.lead_test(*x, 3, threads=1)),
    "lead_test, 1,000 surrogates": Job(
        symbols(3, 2), lambda x: preq.lead_test(*x, surrogates=1000, threads=1)
    ),
    "lagged_matrix, 10 series": Job(symbols(3, 10), lambda x: preq.lagged_matrix(x.T, threads=1)),
    "granger": Job(reals(2), lambda x: preq.granger(*x, 3)),
    "event_information": Job(
        lambda events: (arrivals(events), arrivals(events)),
        lambda x: preq.event_information(*x, threads=1),
    ),
}


def learn(model):
    return Job(symbols(len(model.alphabet)), lambda x: model.fresh().update(x))


def tree(depth):
    def command(x):
        return ["tree", as_file("bits.txt", bytes((x + 48).astype("u1"))), f"--depth={depth}"]

    return Job(symbols(2), lambda x: preq.context_tree(x, depth), command)


TREE = preq.context_tree(symbols(2)(1000).cumsum() // 3 % 2)
PREDICTORS = {
    "KT": learn(preq.KT(4)),
    "Markov": learn(preq.Markov(4, 3)),
    "LZ78": learn(preq.LZ78(4)),
    "CTW, depth 10": learn(preq.CTW(2, 10)),
    "CTW, depth 30": learn(preq.CTW(2, 30)),
    "CTW, every law": Job(symbols(2), lambda x: preq.CTW().predict_update(x)),
    "CTW, sample": Job(int, preq.CTW().sample),
    "CTW, a step a call": Job(symbols(2), lambda x: each(preq.CTW().update, x), sizes=LONG),
    "entropy_rate": Job(symbols(2), lambda x: preq.entropy_rate(x, 10)),
    "context_tree, depth 10": tree(10),
    "context_tree, depth 30": tree(30),
    "ContextTree.score": Job(symbols(2), TREE.score, sizes=LONG),
    "ContextTree.simulate": Job(int, TREE.simulate, sizes=LONG),
    "quantise": Job(reals(), partial(preq.quantise, levels=3)),
    "backward_estimate": Job(symbols(2), preq.backward_estimate),
    "nml_log2_prob": Job(symbols(4), preq.nml_log2_prob),
    "nml_regret": Job(int, partial(preq.nml_regret, 256)),
    "best_action": Job(lambda n: (np.full(n, 1 / n), reals(n)(10)), lambda x: preq.best_action(*x)),
    "minimax_redundancy": Job(partial(RNG.dirichlet, [1, 1]), preq.minimax_redundancy),
}


def examples(labels, width):
    return lambda steps: (reals(steps)(width) if width else None, labels(steps))


def online(model, labels, width=0):
    return Job(examples(labels, width), lambda data: conformal.online(model, *data, threads=1))


def stepwise(data):
    predictor = conformal.Predictor(conformal.NearestNeighbours(), labels=3)
    for row, label in zip(*data, strict=True):
        predictor.region(row)
        predictor.update(row, label)


CONFORMAL = {
    "NearestNeighbours": online(conformal.NearestNeighbours(), symbols(3), 20),
    "NearestNeighbours, a step a call": Job(examples(symbols(3), 20), stepwise, sizes=(100, 3000)),
    "Universal": online(conformal.Universal(), symbols(3), 1),
    "Ridge": online(conformal.Ridge(), reals(), 20),
    "Scores": online(conformal.Scores(), reals()),
    "ocm.Bernoulli": online(ocm.Bernoulli(), symbols(2))._replace(sizes=LONG),
    "ocm.Categorical": online(ocm.Categorical(), symbols(3)),
    "ocm.Markov": online(ocm.Markov(), symbols(3)),
    "ocm.Gaussian": online(ocm.Gaussian(), reals()),
    "ocm.GaussLinear": online(ocm.GaussLinear(), reals(), 20),
    "ocm.Poisson": online(ocm.Poisson(), symbols(20)),
    "ocm.Geometric": online(ocm.Geometric(), symbols(20)),
    "ocm.Exponential": online(ocm.Exponential(), reals()),
    "ocm.Uniform": online(ocm.Uniform(), reals()),
    "ocm.JunctionTree": Job(
        lambda steps: (symbols(2, steps)(2), symbols(3)(steps)),
        lambda data: conformal.online(ocm.JunctionTree([(0, 1), (1, 2)], label=2), *data),
    ),
    "ocm.Markov, 100 draws": Job(symbols(3), lambda x: ocm.Markov().summarise(x).sample(100)),
    "Calibration": Job(reals(), lambda x: conformal.Calibration(x).p_values(x)),
    "martingale": Job(reals(), conformal.martingale),
    "deficiency": Job(symbols(2), lambda x: conformal.deficiency(x, ocm.Markov(), preq.CTW())),
    "ConformalClassifier": Job(
        examples(symbols(3), 20),
        lambda data: conformal.ConformalClassifier(threads=1).fit(*data).predict_set(data[0]),
        sizes=(100, 5000),
    ),
    "ConformalRegressor": Job(
        examples(reals(), 20),
        lambda data: conformal.ConformalRegressor().fit(*data).predict_interval(data[0]),
        sizes=(100, 5000),
    ),
}


def text(size):
    rows = (f"{n},{n * n % 1009},item {n % 17}\n" for n in range(size // 8))
    return "".join(rows).encode()[:size]


def coder(name, make):
    return Job(
        make,
        partial(getattr(preq, name), threads=1),
        lambda data: [name, as_file("in", data), "out", "--force", "--threads=1"],
    )


def market(assets):
    return lambda days: 0.98 + 0.04 * reals(days)(assets)


ANCESTORS = symbols(4, 100)(250)


def genes(reads):
    families = np.arange(reads) % 100
    changes = symbols(133, reads)(250)
    bases = np.frombuffer(b"ACGT", "u1")[np.where(changes < 4, changes, ANCESTORS[families])]
    return [bytes(read).decode() for read in bases], [f"f{family}" for family in families]


def as_fasta(data):
    records = (f">{n} {label}\n{read}\n" for n, read, label in zip(count(), *data))
    return as_file("reads.fa", "".join(records).encode())


@cache
def trained():
    model = preq.SequenceClassifier(threads=1).fit(*genes(500))
    model.save("genes.model")
    return model


USES = {
    "compress": coder("compress", text),
    "decompress": coder("decompress", lambda size: preq.compress(text(size))),
    "encode_symbols": Job(symbols(2), lambda x: preq.encode_symbols(x, preq.CTW())),
    "decode_symbols": Job(
        lambda steps: preq.encode_symbols(symbols(2)(steps), preq.CTW()),
        lambda code: preq.decode_symbols(code, preq.CTW()),
    ),
    "denoise": Job(symbols(2), lambda x: preq.denoise(x, CHANNEL, threads=1)),
    "causal_filter": Job(symbols(2), lambda x: preq.causal_filter(x, CHANNEL)),
    **{
        f"universal_portfolio, {assets} assets": Job(
            market(assets), partial(preq.universal_portfolio, threads=1)
        )
        for assets in (2, 36)
    },
    "best constant weights": Job(
        market(36), lambda x: preq.universal_portfolio(x, samples=2, threads=1).best
    ),
    "fund_of_funds": Job(
        market(2), lambda x: preq.fund_of_funds(x, preq.KT(2), samples=10_000, threads=1)
    ),
    "SequenceClassifier.fit": Job(
        genes,
        lambda data: preq.SequenceClassifier(threads=1).fit(*data),
        lambda data: [
            "classify",
            "--train",
            as_fasta(data),
            "--save=new.model",
            "-f",
            "--threads=1",
        ],
    ),
    "SequenceClassifier.classify": Job(
        lambda reads: (trained(), genes(reads)),
        lambda data: data[0].classify(data[1][0]),
        lambda data: ["classify", as_fasta(data[1]), "--model=genes.model", "--threads=1"],
    ),
}

JOBS = SCANS | PAIRS | PREDICTORS | CONFORMAL | USES

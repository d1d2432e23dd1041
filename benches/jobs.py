"""Every public feature as a job: an input of any size, a Python call and perhaps a command.

A job with no `sizes` takes those of its namesake in `features.rs`, whose input has the same law.
"""

from __future__ import annotations

import pickle
import sys
import zipfile
from collections.abc import Callable
from functools import cache, partial
from itertools import count, cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score

import prequential as preq
from prequential import conformal, ocm
from prequential._core.scan import simulate

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from scanning import dated


class Job(NamedTuple):
    make: Callable[[int], Any]
    call: Callable[[Any], object] | None
    # Writes the input to the current folder, and returns the arguments of a command that reads it.
    # It is called before each run, and is not timed.
    command: Callable[[Any], list[str]] | None = None
    sizes: tuple[int, int] | None = None


RNG = np.random.default_rng(0)
CHANNEL = [[0.9, 0.1], [0.1, 0.9]]
CLOSES = {str(series): f"{(6, 16, 21)[series % 3]:02}:00 UTC" for series in range(100)}
CLOSE_FLAGS = [f"--closes={name}={close}" for name, close in CLOSES.items()]
LONG = 100, 1_000_000
DAYS = 250, 25_000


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


def streams(series):
    """Each series has 10,000 ticks at its own times."""
    return {str(name): ticks(10_000)["time", "a"].rename({"a": "price"}) for name in range(series)}


def bars(rows):
    """Five-minute bars of ten series."""
    times = np.datetime64("2024-03-04", "us") + np.arange(rows) * np.timedelta64(5, "m")
    return pl.DataFrame(prices(10)(rows), orient="row").insert_column(0, pl.Series("time", times))


def as_long_file(frames):
    rows = (frame.with_columns(symbol=pl.lit(name)) for name, frame in frames.items())
    pl.concat(rows).write_parquet("ticks.parquet")
    return "ticks.parquet"


def as_folder(series):
    folder, frame = Path(f"{series} files"), dated(prices(series)(2500))
    folder.mkdir()
    for name in frame.columns[1:]:
        frame["date", name].rename({name: "Close"}).write_csv(folder / f"{name}.csv")
    return folder


def as_json(days):
    dated(prices(10)(days)).write_ndjson("prices.jsonl")
    return "prices.jsonl"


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


def ranked(values):
    result = preq.scan(values, threads=1)
    return result.leaders, result.detectable


SCANS = {
    "scan, N series": scan(lambda series: prices(series)(2500)),
    "scan, 100 series": scan(prices(100)),
    "scan, 100 series, size": scan(prices(100), "--channel=size", channel="size"),
    "scan, 100 series, given one": scan(prices(100), "--given=0", given="0"),
    "scan, 100 series, one source": scan(prices(100), "--sources=0", sources=["0"]),
    "scan, 100 series, a signal": scan(prices(100), "--signals=0", signals=["0"]),
    "scan, 100 series, horizon 5": scan(prices(100), "--horizon=5", horizon=5),
    "scan, 10 series, measurements": scan(
        lambda n: reals(10)(n).T, "--kind=measurements", kind="measurements"
    ),
    "scan, 10 series, Granger": scan(prices(10), "--estimator=granger", estimator="granger"),
    "scan, 10 series, E4": scan(prices(10), "--estimator=E4", estimator="E4"),
    "scan, 10 series, symbols": scan(
        lambda n: symbols(3, 10)(n).T, "--kind=symbols", kind="symbols"
    ),
    "scan, 100 series, three clocks": scan(
        lambda days: dated(prices(100)(days)),
        *CLOSE_FLAGS,
        closes=CLOSES,
    ),
    "scan, ticks of two series": scan(ticks),
    "scan, ticks of N series": Job(
        streams,
        lambda frames: preq.scan(frames, threads=1).links,
        lambda frames: ["scan", as_long_file(frames), "--threads=1"],
    ),
    "scan, 10 series, intraday bars": scan(bars),
    "cross_correlation of ticks": Job(
        lambda rows: preq.scan(ticks(rows), threads=1),
        lambda result: result.cross_correlation("a", "b", "10s"),
    ),
    "leaders and detectable, N series": Job(
        lambda series: prices(series)(2500),
        ranked,
        lambda values: ["scan", as_csv(values), "--threads=1"],
    ),
    "overlaps, 100 series": Job(
        lambda days: dated(prices(100)(days)),
        lambda frame: preq.scan(frame, closes=CLOSES, threads=1).overlaps,
        scan(None, *CLOSE_FLAGS).command,
    ),
    "rolling_scan, 20 series": Job(
        prices(20),
        lambda values: preq.rolling_scan(values, 500, threads=1).links,
        lambda values: ["scan", as_csv(values), "--threads=1", "--window=500"],
        (750, 25_000),
    ),
    "rolling_scan, 20 series, by years": Job(
        lambda days: dated(prices(20)(days)),
        lambda frame: preq.rolling_scan(frame, "2y", threads=1).links,
        lambda frame: ["scan", as_csv(frame), "--threads=1", "--window=2y"],
        (750, 25_000),
    ),
    "save, N series": Job(
        scanned,
        lambda result: result.save("links.csv", overwrite=True),
        sizes=(10, 500),
    ),
    "scan and report, N series": Job(
        lambda series: prices(series)(2500),
        lambda values: preq.scan(values, threads=1).report("report.html", overwrite=True),
        lambda values: ["scan", as_csv(values), "--threads=1", "--report=report.html", "-f"],
        (5, 50),
    ),
    "profile of a pair": Job(
        prices(2),
        lambda values: preq.scan(values, threads=1).profile("0", "1"),
        lambda values: ["pair", "0", "1", "--data", as_csv(values), "--threads=1"],
    ),
}


def live(series):
    """A monitor that has read 500 days, the days that follow, and the whole history."""
    values = prices(series)(2500)
    return preq.Monitor(values[:500], threads=1), cycle(values[500:]), values


def next_bar(data):
    monitor, coming, _ = data
    monitor.update(next(coming))
    return monitor.forecast()


def first_watch(values):
    Path("watch.state").unlink(missing_ok=True)
    return ["watch", as_csv(values), "--state=watch.state", "--threads=1"]


def later_watch(data):
    """The state is one row behind the file."""
    frame = dated(data[2][:501])
    line = first_watch(frame)
    preq.Monitor(frame[:-1]).save("watch.state")
    return line


def save_and_load(data):
    data[0].save("monitor.state", overwrite=True)
    return preq.Monitor.load("monitor.state")


FORECASTS = {
    "walk_forward, 100 series": Job(
        prices(100),
        lambda values: preq.walk_forward(values, threads=1).total,
        lambda values: ["scan", as_csv(values), "--threads=1", "--walk-forward"],
    ),
    "Monitor and watch, start on 20 series": Job(
        prices(20), lambda values: preq.Monitor(values, threads=1).forecast(), first_watch
    ),
    "Monitor and watch, a bar of N series": Job(live, next_bar, later_watch),
    "Monitor, saving and loading N series": Job(live, save_and_load),
}


def loader(make, sizes):
    return Job(make, preq.load, lambda path: ["check", path], sizes)


LOADING = {
    "load and check, 100 series": loader(lambda days: as_csv(prices(100)(days)), DAYS),
    "load and check, N files": loader(as_folder, (2, 200)),
    "load and check, JSON Lines": loader(as_json, DAYS),
    "load and check, ticks of N series": loader(lambda n: as_long_file(streams(n)), (2, 100)),
    "load, a frame of 100 series": Job(
        lambda days: dated(prices(100)(days)), preq.load, sizes=DAYS
    ),
    "check with a report, N series": Job(
        lambda series: as_csv(prices(series)(2500)),
        None,
        lambda path: ["check", path, "--report=check.html", "-f"],
        (2, 200),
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
    "directed_information, adjusted": Job(
        symbols(3, 2), lambda x: preq.directed_information(*x, 3)
    ),
    "directed_information, measurements": Job(reals(2), lambda x: preq.directed_information(*x, 3)),
    "FlowStream, a step a call": Job(symbols(3, 2), lambda x: each(preq.FlowStream(3).update, *x)),
    "lead_test": Job(symbols(3, 2), lambda x: preq.lead_test(*x, 3, threads=1)),
    "lead_test, measurements": Job(reals(2), lambda x: preq.lead_test(*x, 3, threads=1)),
    "lead_test, given one": Job(
        symbols(3, 3), lambda x: preq.lead_test(x[0], x[1], 1, given=x[2], threads=1)
    ),
    "lead_test, two sources": Job(
        symbols(3, 3), lambda x: preq.lead_test({"a": x[0], "b": x[1]}, x[2], 1, threads=1)
    ),
    "lead_test, trials of 50 steps": Job(
        lambda steps: symbols(3, 2, steps // 50)(50), lambda x: preq.lead_test(*x, 1, threads=1)
    ),
    "lead_test, 1,000 surrogates": Job(
        symbols(3, 2), lambda x: preq.lead_test(*x, surrogates=1000, threads=1)
    ),
    "lagged_matrix, 10 series": Job(symbols(3, 10), lambda x: preq.lagged_matrix(x.T, threads=1)),
    "granger": Job(reals(2), lambda x: preq.granger(*x, 3)),
    "granger, unguarded": Job(reals(2), lambda x: preq.granger(*x, 3, guarded=False)),
    "event_information, with p-values": Job(
        lambda events: (arrivals(events), arrivals(events)),
        lambda x: preq.event_information(*x, threads=1),
    ),
}


def learn(model):
    return Job(symbols(len(model.alphabet)), lambda x: model.fresh().update(x))


def tree_command(*flags):
    """Each row of an array, or each sequence of a list, is a line of the file."""

    def command(x):
        lines = (bytes(row) for row in np.atleast_2d(x).astype("u1") + ord("0"))
        return ["tree", as_file("bits.txt", b"\n".join(lines)), *flags]

    return command


def tree(depth):
    return Job(
        symbols(2), partial(preq.context_tree, depth=depth), tree_command(f"--depth={depth}")
    )


def visits(steps):
    return list(symbols(2, steps // 20)(20))


def one_change(steps):
    """Fair coins, and then coins that show 1 a quarter of the time."""
    return np.r_[symbols(2)(steps // 2), symbols(4)(steps // 2) == 0]


def learnt(steps):
    model = preq.CTW(2, 30)
    model.update(symbols(2)(steps))
    return model


TREE = preq.context_tree(symbols(2)(1000).cumsum() // 3 % 2)
PREDICTORS = {
    "KT": learn(preq.KT(4)),
    "Markov": learn(preq.Markov(4, 3)),
    "LZ78": learn(preq.LZ78(4)),
    "PPM": learn(preq.PPM(20, 3)),
    "CTW, depth 10": learn(preq.CTW(2, 10)),
    "CTW, depth 30": learn(preq.CTW(2, 30)),
    "CTW, every law": Job(symbols(2), lambda x: preq.CTW().predict_update(x)),
    "CTW, sample": Job(int, preq.CTW().sample),
    "CTW, a step a call": Job(symbols(2), lambda x: each(preq.CTW().update, x)),
    "CTW, sequences of 20": Job(visits, lambda x: preq.CTW().update(x)),
    "CTW, saving and restoring": Job(learnt, lambda model: pickle.loads(pickle.dumps(model))),
    "entropy_rate": Job(symbols(2), lambda x: preq.entropy_rate(x, 10)),
    "entropy_rate, 20 symbols": Job(symbols(20), preq.entropy_rate),
    "context_tree, depth 10": tree(10),
    "context_tree, depth 30": tree(30),
    "context_tree, sequences of 20": Job(visits, preq.context_tree, tree_command("--lines")),
    "change_points": Job(one_change, preq.change_points, tree_command("--changes")),
    "ContextTree.score": Job(symbols(2), TREE.score),
    "ContextTree.simulate": Job(int, TREE.simulate),
    "ContextTree.forecast": Job(int, TREE.forecast),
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
    "NearestNeighbours, a step a call": Job(examples(symbols(3), 20), stepwise),
    "Universal": online(conformal.Universal(), symbols(3), 1),
    "Ridge": online(conformal.Ridge(), reals(), 20),
    "Scores": online(conformal.Scores(), reals()),
    "ocm.Bernoulli": online(ocm.Bernoulli(), symbols(2)),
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


def split(data, **options):
    """Calibrates on every example, and gives as many intervals."""
    y, predictions = data[:2]
    return conformal.Residuals(y, predictions, **options).intervals(predictions, 0.1, **options)


def cross_validated(data):
    y, predictions = data
    held_out = conformal.Residuals(y, predictions, folds=np.arange(len(y)) % 5)
    return held_out.intervals([predictions] * 5, 0.1)


def distributions(data):
    found = conformal.Residuals(*data).distributions(data[1])
    return found.cdf(data[0]), found.quantile(0.9), found.crps(data[0])


def adapt_stepwise(data):
    adaptive = conformal.Adaptive(0.1)
    for y, forecast in data.T.tolist():
        adaptive.interval(forecast)
        adaptive.update(forecast, y)


def laws(rows):
    weights = reals(rows)(10)
    return weights / weights.sum(axis=1, keepdims=True)


def wrapper(make, labels, method):
    """A wrapper of a linear model, whose own time is included."""
    return Job(
        examples(labels, 5),
        lambda data: getattr(make().fit(*data), method)(data[0]),
        sizes=(100, 10_000),
    )


FITTED_MODELS = {
    "adaptive": Job(reals(2), lambda x: conformal.adaptive(*x, 0.1)),
    "Adaptive, a step a call": Job(reals(2), adapt_stepwise),
    "coverage": Job(
        lambda rows: (reals()(rows), np.sort(reals(rows)(2))),
        lambda data: conformal.coverage(*data, 0.1).rate,
        sizes=LONG,
    ),
    "Residuals": Job(reals(2), split),
    "Residuals, scaled, in 3 categories": Job(
        lambda rows: (*reals(3)(rows), symbols(3)(rows)),
        lambda data: split(data, scales=data[2], categories=data[3]),
    ),
    "Residuals, of quantiles": Job(lambda rows: (reals()(rows), np.sort(reals(rows)(2))), split),
    "Residuals, CV+": Job(reals(2), cross_validated),
    "Distributions": Job(reals(2), distributions),
    "APS, 10 classes": Job(laws, conformal.aps_scores),
    "RAPS, 10 classes": Job(laws, partial(conformal.aps_scores, rank_penalty=0.01, free_ranks=2)),
    "VennAbers": Job(
        lambda rows: (reals()(rows), symbols(2)(rows) == 1),
        lambda data: conformal.VennAbers(*data).probabilities(data[0]),
    ),
    "ConformalRegressor, scaled, CV+": wrapper(
        lambda: conformal.ConformalRegressor(LinearRegression(), scale="auto", cv=5),
        reals(),
        "predict_interval",
    ),
    "ConformalClassifier, APS": wrapper(
        lambda: conformal.ConformalClassifier(LogisticRegression(), method="aps"),
        symbols(3),
        "predict_set",
    ),
    "VennAbersClassifier": wrapper(
        lambda: conformal.VennAbersClassifier(LogisticRegression()), symbols(2), "predict_proba"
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
    labels = [f"order{family // 10};genus{family}" for family in families]
    return [bytes(read).decode() for read in bases], labels


def as_fasta(data):
    records = (f">{n} {label}\n{read}\n" for n, read, label in zip(count(), *data))
    return as_file("reads.fa", "".join(records).encode())


def as_artifact(data):
    with zipfile.ZipFile("reads.qza", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(as_fasta(data), "uuid/data/dna-sequences.fasta")
    return Path("reads.qza")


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
    "SequenceClassifier, .qza to ranks": Job(
        lambda reads: (trained(), as_artifact(genes(reads))),
        lambda data: data[0].classify(data[1], ranks=True),
        lambda data: ["classify", data[1], "--model=genes.model", "--ranks", "--threads=1"],
        (1, 3000),
    ),
    "SequenceClassifier, cross_val_score": Job(
        genes,
        lambda data: cross_val_score(preq.SequenceClassifier(threads=1), *data, cv=2),
        sizes=(200, 1000),
    ),
}

JOBS = SCANS | FORECASTS | LOADING | PAIRS | PREDICTORS | CONFORMAL | FITTED_MODELS | USES

"""An object of every class that release 0.1.0 (commit bfff95b) could pickle, and questions for it.

Run with that release installed, this writes `release-0.1.0.pickle`: each object's pickle, with the
answers that the release gave after it was pickled. All the data are simulated.

The scikit-learn wrappers and 24 more conformal predictors are stored under `tests/conformal`.
"""

import pickle
from pathlib import Path

import numpy as np
import polars as pl

import prequential as preq
from prequential import conformal, ocm

STORE = Path(__file__).with_name("release-0.1.0.pickle")
ROWS = 160

# NumPy keeps this generator's stream the same in every release.
RANDOM = np.random.RandomState(0)
NOISE = RANDOM.standard_normal((4, ROWS))
X, Y = NOISE[0], 0.4 * NOISE[1] + np.r_[0, NOISE[0, :-1]]
Z = 0.4 * NOISE[2] + np.r_[0, Y[:-1]]
UP, LATE_UP = (X > 0).astype(int), (Y > 0).astype(int)
TEXT = "".join(RANDOM.choice(["ab", "aac", "b"], 50))
GENES = ["".join(RANDOM.choice(list("ACGT"), 60)) for _ in range(2)]
EVENTS = np.abs(X).cumsum()
OBJECTS, CLASSES = NOISE[:2, :30].T, UP[:30]

LEVELS = dict(zip("abcd", 100 * np.exp(np.cumsum([X, Y, Z, NOISE[3]], 1) / 100), strict=True))
LEVELS["flat"] = np.ones(ROWS)
DAILY = pl.DataFrame({"date": np.busday_offset("2020-01-02", np.arange(ROWS)), **LEVELS})
MINUTES = np.datetime64("2020-01-02T10:00", "us") + np.arange(ROWS) * np.timedelta64(1, "m")
BARS = pl.DataFrame({"time": MINUTES, **LEVELS})
CLOSES = dict.fromkeys(LEVELS, "16:00 America/New_York") | {"b": "15:00 Asia/Tokyo"}
PAIRS = ["source", "target", "lag", "bits", "p", "q", "n"]
SERIES = ["name", "reading", "moves", "dropped", "skipped", "duplicate_of", "clock"]


def plain(value):
    """As lists, dicts and scalars, so that an answer does not depend on any library."""
    if isinstance(value, pl.DataFrame):
        return value.to_dict(as_series=False)
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | pl.Series):
        return [plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def members(names):
    return lambda found: [getattr(found, name) for name in names.split()]


def looked_at(result):
    """These are computed on first use, and are then pickled too."""
    members("table links overlaps series")(result)
    return result


def fed(model, *data):
    (model.run if isinstance(model, conformal.Predictor) else model.update)(*data)
    return model


def ask_predictor(model):
    return [model.alphabet, model.log2_prob, model.predict_update("abaacb"), model.sample(5)]


def ask_scan(result):
    known = members("names tests rows span kind every skipped clocks")(result)
    return [*known, result.options[:8], result.table, result.links[PAIRS], result.series[SERIES]]


def ask_whole_scan(result):
    links = result.links["effect", "shape", "direct", "explained_by"]
    overlaps = result.overlaps[[*PAIRS, "effect", "shape"]]
    return [ask_scan(result), links, overlaps, result.series["shares_clock_with"]]


def ask_rolling(result):
    return [result.ends, result.window, result.table, result.links[["end", *PAIRS]]]


def ask_tree(tree):
    known = members("alphabet n depth leaves laws counts prior posterior log2_evidence")(tree)
    return [known, tree.predict(), tree.score(TEXT), [each.posterior for each in tree.top]]


def ask_run(run):
    return [run.p_values, run.errors(0.2), run.regions(0.2), run.martingale(jump=0.01).log10]


def model_case(make, *data):
    return make, lambda model: conformal.online(model, *data).p_values


ask_flow = members("source target estimator depth n rates running notes")
ask_wealth = members("names weights log2_wealth wealth final_wealth")
FIGURES = "source target null null_mean bits p_value lag n"

CASES = {
    "CTW": (lambda: fed(preq.CTW("abc", depth=3), TEXT), ask_predictor),
    "KT": (lambda: fed(preq.KT("abc"), TEXT), ask_predictor),
    "Laplace": (lambda: fed(preq.Laplace("abc"), TEXT), ask_predictor),
    "Dirichlet": (lambda: fed(preq.Dirichlet("abc", 0.3), TEXT), ask_predictor),
    "Markov": (lambda: fed(preq.Markov("abc", 2), TEXT), ask_predictor),
    "LZ78": (lambda: fed(preq.LZ78("abc"), TEXT), ask_predictor),
    "Minimax": (lambda: preq.minimax_redundancy([[0.2, 0.8], [0.6, 0.4]]), tuple),
    "Backward": (lambda: preq.backward_estimate(TEXT), tuple),
    "ContextTree": (lambda: preq.context_tree(TEXT, 3, top=2), ask_tree),
    "EntropyRate": (lambda: preq.entropy_rate(TEXT, 2), members("bits n alphabet running")),
    "EntropyRate of a predictor": (
        lambda: preq.entropy_rate(TEXT, predictor=preq.LZ78("abc")),
        members("bits n running"),
    ),
    "DirectedInformation": (
        lambda: preq.directed_information(UP[:60], LATE_UP[:60], 1, "E4"),
        lambda flow: [ask_flow(flow), flow.null_mean, flow.corrected],
    ),
    "FlowStream": (
        lambda: fed(preq.FlowStream(depth=1), UP[:40], LATE_UP[:40]),
        lambda flow: ask_flow(fed(flow, UP[40:60], LATE_UP[40:60])),
    ),
    "LeadTest": (
        lambda: preq.lead_test(UP, LATE_UP, 2, surrogates=19),
        members(f"{FIGURES} method draws scores surrogates statistic sparse notes"),
    ),
    "Granger": (lambda: preq.granger(X, Y), members(f"{FIGURES} f robust_f robust_p_value df")),
    "EventInformation": (
        lambda: preq.event_information(EVENTS, EVENTS + 0.05),
        members("forward reverse width duration events"),
    ),
    "SequenceClassifier": (
        lambda: preq.SequenceClassifier().fit(GENES * 2, ["one", "two"] * 2),
        lambda model: model.predict([gene[5:50] for gene in GENES]),
    ),
    "SequenceClassifier, not fitted": (preq.SequenceClassifier, members("method seed threads")),
    "Panel": (lambda: preq.load(DAILY[:20]), members("frame names notes kind stated_kind")),
    "Portfolio": (
        lambda: preq.universal_portfolio(DAILY["date", "a", "b"][:30]),
        lambda run: [ask_wealth(run), ask_wealth(run.best), run.next_weights, run.times, run.notes],
    ),
    "BestConstant": (lambda: preq.universal_portfolio(DAILY["a", "b"][:30]).best, ask_wealth),
    "ScanResult": (lambda: preq.scan(DAILY, closes="same"), ask_scan),
    "ScanResult, looked at": (lambda: looked_at(preq.scan(DAILY, closes="same")), ask_whole_scan),
    "ScanResult of two clocks": (lambda: preq.scan(DAILY, closes=CLOSES), ask_scan),
    "ScanResult of two clocks, looked at": (
        lambda: looked_at(preq.scan(DAILY, closes=CLOSES)),
        ask_whole_scan,
    ),
    "ScanResult of bars": (lambda: preq.scan(BARS, every="1m"), ask_scan),
    "ScanResult of links": (lambda: preq.scan(DAILY, closes="same", links_only=True), ask_scan),
    "ScanResult by E1": (lambda: preq.scan(np.c_[X, Y, Z], 1, estimator="E1", given=[2]), ask_scan),
    "ScanResult by Granger": (lambda: preq.scan(np.c_[X, Y], estimator="granger"), ask_scan),
    "ScanResult of symbols": (lambda: preq.scan(np.c_[UP, LATE_UP], kind="symbols"), ask_scan),
    "ScanResult of sizes": (lambda: preq.scan(np.c_[NOISE.T, Z][:80], channel="size"), ask_scan),
    "RollingResult": (lambda: preq.rolling_scan(np.c_[X, Y], 100, 60), ask_rolling),
    "conformal.Predictor": (
        lambda: fed(conformal.Predictor(ocm.Bernoulli()), UP[:50]),
        lambda predictor: predictor.run(UP[50:60]).p_values,
    ),
    "Run": (lambda: conformal.online(ocm.Bernoulli(), y=UP[:40]), ask_run),
    "Run with objects": (
        lambda: conformal.online(conformal.Ridge(), OBJECTS, Y[:30]),
        lambda run: [run.p_values, run.intervals(0.3)],
    ),
    "Calibration": (lambda: conformal.Calibration(X[:40]), lambda held: held.p_values(Y[:5])),
    "SimpleJumper": (
        lambda: fed(conformal.SimpleJumper(), [0.1, 0.2]),
        lambda jumper: jumper.update([0.05, 0.3]),
    ),
    "Martingale": (lambda: conformal.martingale([0.1, 0.2, 0.01]), members("log10 p_value")),
    "Deficiency": (lambda: conformal.deficiency(TEXT), lambda found: found[1:]),
    "Summary": (lambda: ocm.Gaussian().summarise(X[:9]), lambda s: [s.statistics, s.kernel()]),
    "Kernel": (lambda: ocm.Gaussian().summarise(X[:9]).kernel(), tuple),
    "Bernoulli": model_case(ocm.Bernoulli, CLASSES),
    "Categorical": model_case(ocm.Categorical, CLASSES),
    "ocm.Markov": model_case(lambda: ocm.Markov(order=2), CLASSES),
    "Gaussian": model_case(ocm.Gaussian, X[:20]),
    "GaussLinear": model_case(ocm.GaussLinear, OBJECTS, Y[:30]),
    "Poisson": model_case(ocm.Poisson, CLASSES),
    "Geometric": model_case(ocm.Geometric, CLASSES),
    "Exponential": model_case(ocm.Exponential, np.abs(X[:20])),
    "Uniform": model_case(ocm.Uniform, X[:20]),
    "JunctionTree": model_case(
        lambda: ocm.JunctionTree.from_network({"late": ["up"]}, label="late"),
        {"up": UP[:20], "late": LATE_UP[1:21]},
    ),
    "Exchangeability": model_case(lambda: ocm.Exchangeability(conformal.Scores()), None, X[:20]),
    "NearestNeighbours": model_case(conformal.NearestNeighbours, OBJECTS, CLASSES),
    "Universal": model_case(conformal.Universal, OBJECTS, CLASSES),
    "Ridge": model_case(conformal.Ridge, OBJECTS, Y[:30]),
    "Scores": model_case(conformal.Scores, None, X[:20]),
}

if __name__ == "__main__":
    stored = {}
    for name, (make, ask) in CASES.items():
        made = make()
        stored[name] = pickle.dumps(made), plain(ask(made))
    STORE.write_bytes(pickle.dumps(stored))

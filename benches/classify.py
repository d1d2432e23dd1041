"""The sequence classifier beside blastn, vsearch and QIIME 2's naive Bayes, on one thread.

Times are CPU seconds. blastn and vsearch run on a sample of the queries, and the time they take to
start and index is left out. `--quality` measures confidence and the published forms instead.
"""

from __future__ import annotations

import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sequence_sets import TESTS, path_of, read
from timing import best_of, command, report

from prequential import SequenceClassifier

CPU = time.process_time
SAMPLES = {
    "blastn": {"rdp16s": 6, "reads": 30, "its1": 200, "rfam": 800, "nrc13": 800},
    "vsearch": {"rdp16s": 400, "reads": 2081},
}
PEAK_MEMORY = """
import sys, prequential
prequential.SequenceClassifier(threads=1).fit(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(line: str, folder: Path) -> tuple[float, str]:
    def call() -> str:
        return subprocess.check_output(line.split(), cwd=folder, text=True)

    return best_of(call, 1, children_cpu)


def write_fasta(path: Path, sequences: list[str]) -> None:
    path.write_text("".join(f">{place}\n{bases}\n" for place, bases in enumerate(sequences)))


def search(peer: str, queries: list[str], folder: Path) -> tuple[float, dict[int, int]]:
    """A peer's time, and its top hit in `training.fa` for each query that has one."""
    write_fasta(folder / "queries.fa", queries)
    line = {
        "blastn": "blastn -task blastn -db training.fa -query queries.fa -max_target_seqs 5 "
        "-outfmt 6 -num_threads 1",
        "vsearch": "vsearch --usearch_global queries.fa --db training.fa --id 0.5 "
        "--blast6out /dev/stdout --threads 1 --quiet",
    }[peer]
    seconds, table = run(line, folder)
    rows = [row.split("\t") for row in reversed(table.splitlines())]
    return seconds, {int(row[0]): int(row[1]) for row in rows}


def percent(flags: object) -> str:
    return f"{100 * np.mean(flags):.2f}%"


def speed(test: str, folder: Path) -> None:
    (training, labels), (queries, truth) = map(read, TESTS[test])
    seconds, model = best_of(lambda: SequenceClassifier(threads=1).fit(training, labels), 1, CPU)
    report(f"{test}: train on {len(training):,}", "Python", seconds)
    if test == "rdp16s":
        naive_bayes(training, labels, seconds, queries, truth)
        whole_commands(folder)
    seconds, best = best_of(lambda: model.predict(queries), 3, CPU)
    right, each = best == np.array(truth), seconds / len(queries)
    note = f"{1 / each:,.0f} a second, {percent(right)} right"
    report(f"{test}: classify {len(queries):,}", "Python", seconds, note)
    seconds, _ = best_of(lambda: model.predict(queries[:1]), 5, CPU)
    report(f"{test}: classify 1", "Python", seconds)

    write_fasta(folder / "training.fa", training)
    for peer, samples in SAMPLES.items():
        if test not in samples or not shutil.which(peer):
            continue
        if peer == "blastn":
            run("makeblastdb -dbtype nucl -in training.fa", folder)
        sample = random.Random(0).sample(range(len(queries)), samples[test])
        start, _ = search(peer, ["ACGT" * 8], folder)
        seconds, hits = search(peer, [queries[place] for place in sample], folder)
        theirs = [i in hits and labels[hits[i]] == truth[place] for i, place in enumerate(sample)]
        ratio = (seconds - start) / len(sample) / each
        note = f"ours {ratio:,.1f}x; {percent(theirs)} right, ours {percent(right[sample])}"
        report(f"{test}: classify {len(sample):,}", peer, seconds - start, note)


def naive_bayes(
    training: list[str], labels: list[str], ours: float, queries: list[str], truth: list[str]
) -> None:
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    words = HashingVectorizer(
        analyzer="char_wb", ngram_range=(7, 7), n_features=8192, alternate_sign=False
    )
    pipeline = make_pipeline(words, MultinomialNB(alpha=0.001, fit_prior=False))
    # This thread's clock leaves out idle BLAS threads.
    seconds, _ = best_of(lambda: pipeline.fit(training, labels), 1, time.thread_time)
    right = percent(pipeline.predict(queries) == np.array(truth))
    report("rdp16s: train", "naive Bayes", seconds, f"ours {seconds / ours:.1f}x; {right} right")


def whole_commands(folder: Path) -> None:
    training, queries = map(path_of, TESTS["reads"])
    model = folder / "16s.model"
    for job, arguments in {
        "train and save": ["--train", training, "--save", model],
        "load and classify the reads": [queries, "--model", model],
    }.items():
        seconds, _ = best_of(
            lambda a=arguments: command("classify", *a, "--threads", 1), 1, children_cpu
        )
        report(
            f"rdp16s: {job}", "command line", seconds, f"{model.stat().st_size / 1e6:.1f} MB model"
        )
    if sys.platform == "linux":
        peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, training])
        print(f"rdp16s: training peaks at {int(peak) / 1024:.0f} MB", flush=True)


def quality(test: str) -> None:
    (training, labels), (queries, truth) = map(read, TESTS[test])
    model = SequenceClassifier().fit(training, labels)
    answers = model.classify(queries, confidence=0.9)
    right, sure = model.predict(queries) == np.array(truth), answers["confidence"].to_numpy() >= 0.9
    draw = random.Random(0)
    shuffled = ["".join(draw.sample(bases, len(bases))) for bases in queries[:2000]]
    print(
        f"{test}: {percent(right)} right, {percent(answers['label'].is_null().to_numpy())} "
        f"unassigned; {percent(sure)} have confidence 0.9, of which {percent(right[sure])} right; "
        f"{percent(model.classify(shuffled)['label'].is_null().to_numpy())} of shuffled unassigned"
    )
    print(f"  at confidence 0.9: {describe(answers['taxon'].to_list(), truth)}")
    left_out(training, labels, queries, truth)
    for method in ("variable_order", "context_tree"):
        best = SequenceClassifier(method).fit(training, labels).predict(queries)
        print(f"  {method}: {percent(best == np.array(truth))} right", flush=True)


def left_out(training: list[str], labels: list[str], queries: list[str], truth: list[str]) -> None:
    """Trains without a tenth of the labels, and classifies their queries."""
    names = sorted(set(labels))
    absent = set(random.Random(0).sample(names, len(names) // 10))
    kept = [pair for pair in zip(training, labels, strict=True) if pair[1] not in absent]
    model = SequenceClassifier().fit(*zip(*kept, strict=True))
    novel, truth = zip(
        *(p for p in zip(queries, truth, strict=True) if p[1] in absent), strict=True
    )
    taxa = model.classify(novel, confidence=0.9)["taxon"].to_list()
    print(f"  {len(novel)} queries of {len(absent)} labels left out: {describe(taxa, truth)}")


def describe(taxa: list[str], truth: list[str]) -> str:
    def kind(taxon: str, label: str) -> str:
        if taxon == "Unassigned":
            return "unassigned"
        extent = "whole label" if taxon.count(";") == label.count(";") else "higher rank"
        return f"{'right' if f'{label};'.startswith(f'{taxon};') else 'wrong'} {extent}"

    kinds = np.array(list(map(kind, taxa, truth)))
    return ", ".join(f"{percent(kinds == name)} {name}" for name in np.unique(kinds))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for test in TESTS:
            if "--quality" in sys.argv:
                quality(test)
            else:
                speed(test, Path(folder))


if __name__ == "__main__":
    main()

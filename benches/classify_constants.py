"""Chooses the sequence classifier's constants by cross-validation inside the training sets.

No test set is read. From a neutral start, each constant in turn takes the value with the best mean
accuracy over five tasks. A new value must gain more than `NOISE`. It takes a few minutes.
"""

from __future__ import annotations

import random
from collections import defaultdict

from sequence_sets import TESTS, read

from prequential._core.classify import best_labels

Task = tuple[list[str], list[str], list[str], list[str]]

START = {
    "family_discount": 0.5,
    "family_strength": 0.5,
    "family_noise": 0.2,
    "crowded_discount": 0.5,
    "crowded_strength": 0.5,
    "member_discount": 0.5,
    "member_strength": 0.5,
    "member_noise": 0.2,
    "member_weight": 1.0,
    "shortlist": 16,
    "finalists": 5,
    "members": 3,
}
CHOICES = {
    "shortlist": [16, 24, 32],
    "crowded_discount": [0.5, 0.7, 0.9],
    "crowded_strength": [0.5, 2, 6],
    "family_strength": [0.05, 0.2, 0.5],
    "family_discount": [0.3, 0.5, 0.7],
    "member_weight": [0.5, 1, 2],
    "member_discount": [0.3, 0.5, 0.7],
    "member_strength": [0.05, 0.5, 2],
    "family_noise": [0.1, 0.2, 0.3],
    "member_noise": [0.1, 0.2, 0.4],
    "finalists": [3, 5, 8],
    "members": [2, 3, 6],
}
NOISE = 0.03
FOLDS = {"rdp16s": 2, "its1": 2, "rfam": 1, "nrc13": 2}
MOST_QUERIES = 2500


def split(sequences: list[str], labels: list[str], fold: int) -> Task:
    """Holds out a fifth of each label, and at least one of any two, so that rare labels count."""
    draw, members = random.Random(0), defaultdict(list)
    for place in draw.sample(range(len(labels)), len(labels)):
        members[labels[place]].append(place)
    held = set()
    for places in members.values():
        if len(places) > 1:
            share = max(1, len(places) // 5)
            held.update(places[fold * share :][:share])
    kept = [place for place in range(len(labels)) if place not in held]
    asked = draw.sample(sorted(held), min(len(held), MOST_QUERIES))
    a, b, c, d = ([x[p] for p in part] for part in (kept, asked) for x in (sequences, labels))
    return a, b, c, d


def as_reads(task: Task) -> Task:
    training, labels, genes, truth = task
    draw = random.Random(0)
    starts = [(gene, draw.randrange(len(gene) - 249)) for gene in genes]
    return training, labels, [gene[start : start + 250] for gene, start in starts], truth


def tasks() -> dict[str, list[Task]]:
    found = {}
    for name, folds in FOLDS.items():
        sequences, labels = read(TESTS[name][0])
        found[name] = [split(sequences, labels, fold) for fold in range(folds)]
    return found | {"reads": [as_reads(task) for task in found["rdp16s"]]}


def accuracy(folds: list[Task], constants: dict[str, float]) -> float:
    right = []
    for training, labels, queries, truth in folds:
        found = best_labels(training, labels, queries, "parent_prior", constants)
        right += [a == b for a, b in zip(found, truth, strict=True)]
    return 100 * sum(right) / len(right)


def main() -> None:
    held_out = tasks()

    def score(constants: dict[str, float], change: str) -> float:
        each = {name: accuracy(folds, constants) for name, folds in held_out.items()}
        mean = sum(each.values()) / len(each)
        figures = "  ".join(f"{name} {value:.2f}" for name, value in each.items())
        print(f"{change:<24} {mean:.2f}   {figures}", flush=True)
        return mean

    best, best_score = START, score(START, "start")
    for name, values in CHOICES.items():
        for value in [value for value in values if value != best[name]]:
            tried = best | {name: value}
            if (found := score(tried, f"{name} {value}")) > best_score + NOISE:
                best, best_score = tried, found
    print(best)


if __name__ == "__main__":
    main()

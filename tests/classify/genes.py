"""Simulated genes: two phyla of three genera each."""

import random

_draw = random.Random(0)


def mutated(gene, rate):
    return "".join(_draw.choice("ACGT") if _draw.random() < rate else base for base in gene)


def reverse_complement(gene):
    return gene[::-1].translate(str.maketrans("ACGT", "TGCA"))


def fasta(headers, sequences):
    return "".join(
        f">{header}\n{bases}\n" for header, bases in zip(headers, sequences, strict=True)
    )


_ROOT = mutated("A" * 300, 1)
PHYLA = {phylum: mutated(_ROOT, 0.4) for phylum in ("Alpha", "Bêta")}
GENERA = {f"Life;{p};{p[0]}{i}": mutated(gene, 0.15) for p, gene in PHYLA.items() for i in range(3)}
LABELS = list(GENERA) * 20
TRAINING = [mutated(GENERA[label], 0.03) for label in LABELS]
TRUTH = list(GENERA) * 2
QUERIES = [mutated(GENERA[label], 0.03) for label in TRUTH]
IDS = [f"q{place}" for place in range(len(QUERIES))]

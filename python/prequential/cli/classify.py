"""`prequential classify`."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from .._files import check_output
from ..classify import SequenceClassifier
from ..classify._classifier import Method
from ..classify._inputs import as_fraction, files_among
from ..errors import DataWarning, InputError
from ._options import Force

Stream = Annotated[Path | None, Parameter(allow_leading_hyphen=True)]


def classify(
    queries: Stream = None,
    /,
    *,
    train: Stream = None,
    taxonomy: Path | None = None,
    save: Path | None = None,
    model: Annotated[Path | None, Parameter(alias="--load")] = None,
    out: Annotated[Path | None, Parameter(alias="-o", allow_leading_hyphen=True)] = None,
    confidence: float = 0.7,
    ranks: Annotated[bool, Parameter(negative=())] = False,
    method: Method | None = None,
    threads: int | None = None,
    force: Force = False,
) -> None:
    """Assign DNA or RNA sequences to families or taxa.

    Train once with `--train references.fasta --save genes.model`, then classify with
    `reads.fastq.gz --model genes.model --out taxonomy.tsv`. One command can also do both.

    Parameters
    ----------
    queries
        FASTA or FASTQ to classify, plain, gzipped or as QIIME's .qza; - reads standard input.
    train
        FASTA, FASTQ or .qza to learn from. Labels come from its headers, or from --taxonomy.
    taxonomy
        The training labels: a .qza, or a table with an ID, a tab and a label on each row.
    save
        Where to write the trained model.
    model
        A saved model to use in place of --train.
    out
        Where to write the QIIME-style table; by default, or for -, standard output.
    confidence
        Report the ranks that have at least this confidence.
    ranks
        Add a column for each rank, as phyloseq and spreadsheets want.
    method
        parent_prior, the default, is the most accurate; the others are the published NASCUP.
    threads
        How many threads to use; by default every core.
    """
    if train and model:
        raise InputError("give --train or --model, not both")
    if model and (taxonomy or method or save):
        raise InputError("--taxonomy, --method and --save go with --train, not with --model")
    if (train or model) and not queries and (out or not save):
        raise InputError("name a file of queries (- for standard input), or just --save the model")
    as_fraction(confidence, "--confidence")
    out = None if out == Path("-") else out
    _check_files([queries, train, taxonomy, model], [save, out], force)

    if model:
        classifier = SequenceClassifier.load(model, threads=threads)
    elif train:
        classifier = _trained(train, taxonomy, method or "parent_prior", threads)
    else:
        raise InputError("give --train references.fasta, or a saved --model")
    if save:
        classifier.save(save, overwrite=force)
        _say(f"Saved a model of {len(classifier.labels):,} labels.")
    if queries:
        total, assigned = classifier.write_tsv(
            queries, out or sys.stdout.buffer, confidence=confidence, ranks=ranks, overwrite=force
        )
        sys.stdout.flush()
        _say(f"Assigned {assigned:,} of {total:,} queries.")


def _check_files(inputs: list[Path | None], outputs: list[Path | None], force: bool) -> None:
    """Fails before the work, and keeps an output from replacing another file of this command."""
    if inputs.count(Path("-")) > 1:
        raise InputError("only one file can be standard input")
    for path in inputs:
        if path and path != Path("-") and not path.exists():
            raise InputError(f"there is no file {path}")
    written = [path for path in outputs if path]
    if len({path.resolve() for path in written}) < len(written):
        raise InputError(f"{written[0]} is named twice; write to another file")
    for path in written:
        check_output(path, overwrite=force, inputs=files_among(*inputs))


def _trained(
    train: Path, taxonomy: Path | None, method: Method, threads: int | None
) -> SequenceClassifier:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        classifier = SequenceClassifier(method, threads=threads).fit(train, taxonomy)
    for warning in caught:
        _say(f"Warning: {warning.message}.")
    return classifier


def _say(message: str) -> None:
    print(message, file=sys.stderr)

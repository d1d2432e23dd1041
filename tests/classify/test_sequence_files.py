import gzip
import io
import os
import signal
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import polars as pl
import pytest
from genes import IDS, LABELS, QUERIES, TRAINING, TRUTH, fasta

from prequential import InputError, LimitError, SequenceClassifier
from prequential.cli import main

CLEAN = fasta(IDS, QUERIES)
FASTQ = "".join(f"@{i} x\n{q}\n+\n{'@' * len(q)}\n" for i, q in zip(IDS, QUERIES, strict=True))
COMMAND = [sys.executable, "-m", "prequential", "classify"]


def respelled(change):
    return fasta(IDS, map(change, QUERIES)).encode()


SPELLINGS = {
    "lower case": respelled(str.lower),
    "U": respelled(lambda bases: bases.replace("T", "U")),
    "wrapped": respelled(lambda bases: textwrap.fill(bases, 60)),
    "gaps": respelled(lambda bases: ".." + bases.replace("G", "G--")),
    "CRLF": respelled(lambda bases: textwrap.fill(bases, 7)).replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(CLEAN[:500].encode()) + gzip.compress(CLEAN[500:].encode()),
    "FASTQ": FASTQ.encode(),
    "FASTQ, CRLF": FASTQ.replace("\n", "\r\n").encode() + b"\r\n",
    "marked, then gzipped": gzip.compress(CLEAN.encode("utf-8-sig")),
    "blank lines": CLEAN.replace(">", "\n>").rstrip().encode(),
    "descriptions": fasta([f"{name} 大腸菌 >é" for name in IDS], QUERIES).encode(),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_nothing(classifier, saved, spelling):
    expected = classifier.classify(QUERIES).with_columns(id=pl.Series(IDS))
    assert classifier.classify(saved(SPELLINGS[spelling])).equals(expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut short"),
        (FASTQ[:-40], "damaged or cut short"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (">é\nACGT".encode("latin-1"), "line 1 is not UTF-8"),
        ("ACGT\n", "must be FASTA or FASTQ"),
        (">a\nACGT\n>b\nACGT>c\nACGT\n", "record \"b\" at line 3, holds '>'"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_and_leaves_no_output(classifier, saved, tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        classifier.write_tsv(saved(content), tmp_path / "out.tsv")
    assert os.listdir(tmp_path) == ["file"]


def test_an_endless_record_is_refused(classifier, saved):
    with pytest.raises(LimitError, match="split it"):
        classifier.predict(saved(gzip.compress(b">") + gzip.compress(b"A" * 10**6) * 70))


HEADERS = {
    "after the ID": "{id} {label}",
    "usearch": "{id};size=2;tax={commas};",
    "no ID": "{label};",
    "UNITE": "Name|{id}|refs|{label}",
    "RDP": "{id} strain 4\t{label}",
}
TABLES = {
    "QIIME": ("Feature ID\tTaxon\tConfidence\n#q2:types\tcategorical\n", "{id}\t{label}\t1\n"),
    "mothur": ("", "{id}\t{label};\n"),
    "spreadsheet": ('\ufeff"id"\t"taxon"\r\n', '"{id}"\t"{label}"\r\n\r\n'),
}


def rows(pattern):
    return [
        pattern.format(id=f"r{place}", label=label, commas=label.replace(";", ","))
        for place, label in enumerate(LABELS[:12])
    ]


@pytest.mark.parametrize("style", [*HEADERS, *TABLES])
def test_labels_from_headers_and_tables(saved, style):
    training = saved(fasta(rows(HEADERS.get(style, "{id} a gene")), TRAINING[:12]))
    table = None
    if style in TABLES:
        table = saved(TABLES[style][0] + "".join(reversed(rows(TABLES[style][1]))), "table")
    model = SequenceClassifier().fit(training, table)
    assert model.classify(QUERIES, confidence=0)["taxon"].to_list() == TRUTH


def test_missing_and_conflicting_labels(saved):
    training = saved(fasta(["a x", "b"], TRAINING[:2]))
    for table, message in [
        (None, 'header "b" has no label'),
        ('a\tx\nb\t"y\nz"\n', "line 2 has an open quote"),
        ("a\tx\n", 'no label for "b"'),
        ("a\tx\nb\ty\na\tz\n", 'line 3 gives "a" a second label'),
    ]:
        with pytest.raises(InputError, match=message):
            SequenceClassifier().fit(training, table and saved(table, "table"))


def test_rows_keep_their_order_across_batches(classifier, saved):
    ids = [f"r{place}" for place in range(60_000)]
    queries = ["" if place % 1000 else QUERIES[0] for place in range(len(ids))]
    out = io.BytesIO()
    assert classifier.write_tsv(saved(fasta(ids, queries)[:-2]), out) == (60_000, 60)
    table = pl.read_csv(out.getvalue(), separator="\t")
    assert table["Feature ID"].to_list() == ids
    assert table["Taxon"].to_list() == [TRUTH[0] if query else "Unassigned" for query in queries]
    assert classifier.write_tsv(saved(""), io.BytesIO()) == (0, 0)


def test_text_stays_text(classifier, saved):
    out = io.BytesIO()
    classifier.write_tsv(saved(fasta(["=1+1", "a\x1b[2J", '"b', "-1"], QUERIES[:4])), out)
    table = pl.read_csv(out.getvalue(), separator="\t")
    assert table["Feature ID"].to_list() == ["'=1+1", "a\\u{1b}[2J", '"b', "-1"]


def test_the_command_trains_saves_loads_and_classifies(saved, tmp_path):
    training = saved(fasta([f"r {label}" for label in LABELS], TRAINING), "training.fa")
    model, out = str(tmp_path / "model"), tmp_path / "out.tsv"
    main(["classify", str(saved(CLEAN)), "--train", str(training), "--save", model, "-o", str(out)])
    table = pl.read_csv(out, separator="\t")
    assert table.columns[:3] == ["Feature ID", "Taxon", "Confidence"]
    assert table["Best Label"].to_list() == TRUTH
    line = [*COMMAND, "-", "--model", model, "--out", "-"]
    piped = subprocess.check_output(line, input=SPELLINGS["gzip"])
    assert piped == out.read_bytes()
    for arguments, message in [
        ([str(training), "--model", model, "-o", str(out)], "exists"),
        ([str(training), "--model", model, "-o", str(training), "--force"], "is the input too"),
        ([str(training), "--model", str(training)], "not a sequence classifier"),
        ([str(training)], "give --train"),
        (["--model", model], "name a file of queries"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(["classify", *arguments])


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_stops_a_command_that_waits_on_a_pipe(classifier, tmp_path):
    classifier.save(tmp_path / "model")
    line = [*COMMAND, "-", "--model", tmp_path / "model"]
    with subprocess.Popen(line, stdin=subprocess.PIPE) as process:
        # More than a pipe holds, so the command is reading by the time this returns.
        process.stdin.write(b">a\n" + b"A" * 2**20)
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130


def test_a_writer_need_only_write(classifier, saved):
    parts, out = [], io.BytesIO()
    path = saved(fasta(["r"], QUERIES[:1]))
    classifier.write_tsv(path, SimpleNamespace(write=parts.append))
    classifier.write_tsv(path, out)
    assert b"".join(parts) == out.getvalue()

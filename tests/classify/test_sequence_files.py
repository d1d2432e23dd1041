import gzip
import io
import os
import signal
import subprocess
import sys
import textwrap
import zipfile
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


def artifact(name, content, method=zipfile.ZIP_DEFLATED):
    """The bytes of a .qza, laid out as QIIME 2 does."""
    root, packed = "5c1f0e52-7a3b-4d8e-9f60-2b7c4e1a9d33", io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr(f"{root}/VERSION", "QIIME 2\narchive: 5\n")
        archive.writestr(f"{root}/provenance/action/{name}", "not the payload")
        archive.writestr(f"{root}/data/{name}", content)
    return packed.getvalue()


SPELLINGS = {
    "QIIME artifact": artifact("dna-sequences.fasta", CLEAN),
    "artifact of reads": artifact("sequences.fastq.gz", gzip.compress(FASTQ.encode())),
    "FASTQ, blank lines after": FASTQ.encode() + b"\n" * 4 + b" \r\n" * 5,
    "FASTQ, blank lines between": FASTQ.replace("@q", "\n@q").encode(),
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
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "damaged or cut short"),
        (FASTQ[:-40], "damaged or cut short"),
        (CLEAN.replace("\n", "\r"), "CR alone"),
        (FASTQ.replace("\n", "\r"), "CR alone"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (">é\nACGT".encode("latin-1"), "line 1 is not UTF-8"),
        ("ACGT\n", "must be FASTA or FASTQ"),
        (">a\nACGT\n>b\nACGT>c\nACGT\n", "record \"b\" at line 3, holds '>'"),
        (CLEAN[:3] + "\0" * 900 + CLEAN[903:], "NUL bytes"),
        (gzip.compress(CLEAN.encode() + b">" + bytes(9), mtime=0), "NUL bytes"),
        (FASTQ[:-9] + "\0" * 8, "NUL bytes"),
        (artifact("dna-sequences.fasta", CLEAN)[:-30], "damaged or cut short"),
        (artifact("a.fasta", CLEAN, zipfile.ZIP_STORED).replace(b">q1", b">q7"), "Bad CRC"),
        (artifact("feature-table.biom", ""), r"holds feature-table.biom.*FeatureData\[Sequence"),
    ],
    ids=range(14),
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
    "UNITE, in the middle": "{id}|{label}|SH{id}.10FU",
    "RDP": "{id} strain 4\t{label}",
    "GTDB": "{id}~c.1 {label} [locus_tag={id}] [location=3..9] [ssu_len=7]",
    "PR2": "{id}.1.300_U|18S_rRNA|nucleus|strain {id}; x|{bars}",
}
TABLES = {
    "QIIME": ("Feature ID\tTaxon\tConfidence\n#q2:types\tcategorical\n", "{id}\t{label}\t1\n"),
    "mothur": ("", "{id}\t{label};\n"),
    "spreadsheet": ('\ufeff"id"\t"taxon"\r\n', '"{id}"\t"{label}"\r\n\r\n'),
}


def rows(pattern):
    return [
        pattern.format(
            id=f"r{place}",
            label=label,
            commas=label.replace(";", ","),
            bars=label.replace(";", "|"),
        )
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


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("A.1|18S_rRNA|nucleus||Eukaryota|TSAR|T_sp.", "Eukaryota;TSAR;T_sp."),
        ("A.1|Eukaryota:plas|TSAR:plas", "Eukaryota:plas;TSAR:plas"),
        ("A.1 k__Bacteria|p__Bacillota", "k__Bacteria;p__Bacillota"),
        ("A.1 Bacteria;[Clostridium] [len=3]", "Bacteria;[Clostridium]"),
        ("gi|12|gb|A.1| tRNA|Ala", "tRNA|Ala"),
        ("A.1;size=2 Bacteria;Bacillota", "Bacteria;Bacillota"),
    ],
)
def test_a_header_gives_its_lineage_and_no_more(saved, header, label):
    assert SequenceClassifier().fit(saved(fasta([header] * 2, TRAINING[:2]))).labels == [label]


def test_an_empty_read_keeps_its_row(classifier, saved):
    found = classifier.predict(saved(f"@a\n\n+\n\n{FASTQ}@b\n\n+\n\n\n\n\n"))
    assert found.tolist() == [None, *TRUTH, None]


def test_the_command_reads_qiime_artifacts(saved, tmp_path):
    genes = saved(artifact("dna-sequences.fasta", fasta(rows("{id}"), TRAINING[:12])), "genes.qza")
    table = TABLES["QIIME"][0] + "".join(rows(TABLES["QIIME"][1]))
    taxa, out = saved(artifact("taxonomy.tsv", table), "taxa.qza"), tmp_path / "out.tsv"
    line = ["classify", saved(SPELLINGS["QIIME artifact"]), "--train", genes, "--taxonomy"]
    main([*map(str, [*line, taxa, "-o", out]), "--ranks", "--confidence", "0"])
    found = pl.read_csv(out, separator="\t")
    assert list(map(";".join, found["rank_1", "rank_2", "rank_3"].rows())) == TRUTH
    with pytest.raises(SystemExit, match=r"FeatureData\[Taxonomy"):
        main([*map(str, [*line, genes])])


def test_ctrl_c_in_an_artifact_is_not_called_damage(classifier, saved, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(zipfile.ZipExtFile, "read", interrupted)
    with pytest.raises(KeyboardInterrupt):
        classifier.predict(saved(SPELLINGS["QIIME artifact"]))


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

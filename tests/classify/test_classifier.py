import gzip
import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from genes import (
    GENERA,
    LABELS,
    PHYLA,
    QUERIES,
    TRAINING,
    TRUTH,
    fasta,
    mutated,
    reverse_complement,
)
from memory_cap import assert_refused, linux

from prequential import DataWarning, FormatError, InputError, LimitError, SequenceClassifier


@pytest.mark.parametrize("method", ["parent_prior", "variable_order", "context_tree"])
def test_every_method_finds_the_genus_on_either_strand(method):
    model = SequenceClassifier(method).fit(TRAINING[:30], LABELS[:30])
    forward = model.classify(QUERIES)
    reverse = model.classify(map(reverse_complement, QUERIES))
    assert forward["label"].to_list() == TRUTH
    assert forward.drop("strand").equals(reverse.drop("strand"))
    assert (set(forward["strand"]), set(reverse["strand"])) == ({"forward"}, {"reverse"})


def test_ties_fall_alike_on_both_strands():
    gene = QUERIES[0]
    model = SequenceClassifier().fit([gene, reverse_complement(gene)] * 2, ["a", "b"] * 2)
    assert len(set(model.predict([gene, reverse_complement(gene)]))) == 1


def test_a_reference_cut_short_beats_a_whole_gene_that_is_less_alike():
    draw = random.Random(0)
    gene = "".join(draw.choices("ACGT", k=1000))
    relative = "".join("CGTA"["ACGT".index(b)] if i % 70 == 35 else b for i, b in enumerate(gene))
    model = SequenceClassifier().fit([gene[:850], relative] * 2, ["same", "relative"] * 2)
    assert model.predict([gene, relative]).tolist() == ["same", "relative"]


def test_records_with_too_little_are_unassigned_each_in_its_row(classifier):
    queries = [
        "",
        QUERIES[0],
        "N" * 300,
        QUERIES[1][:15],
        None,
        "ACGTAN" * 50,
        "-" * 40,
        QUERIES[2],
    ]
    expected = [None, TRUTH[0], None, None, None, None, None, TRUTH[2]]
    assert classifier.predict(queries).tolist() == expected
    answers = classifier.classify(queries)
    assert answers["label"].to_list() == expected
    assert answers["taxon"].to_list() == [label or "Unassigned" for label in expected]
    assert answers["rank_confidence"].list.len().to_list() == [0, 3, 0, 0, 0, 0, 0, 3]
    assert answers["confidence"].equals(answers["rank_confidence"].list.last().fill_null(0))
    for few in ([], [""]):
        assert classifier.classify(few).schema == answers.schema


def test_junk_is_unassigned_but_still_has_a_best_label(classifier):
    draw = random.Random(0)
    junk = ["".join(draw.sample(QUERIES[0], draw.randint(20, 300))) for _ in range(1000)]
    assert classifier.classify(junk)["label"].null_count() >= 950
    assert None not in classifier.predict(junk)
    assert classifier.classify(["A" * 200, "AC" * 100])["label"].null_count() == 2


@pytest.mark.parametrize("unit", ["AC", "AT", "CAG", "GATA", "TTAGGG"])
def test_a_simple_repeat_is_unassigned_though_a_family_holds_it(unit):
    pairs = zip(TRAINING[:30], LABELS[:30], strict=True)
    training = [gene + unit * 15 * (label == TRUTH[0]) for gene, label in pairs]
    model = SequenceClassifier().fit(training, LABELS[:30])
    answers = model.classify([unit * 60, QUERIES[0] + unit * 15])
    assert answers["label"].to_list() == [None, TRUTH[0]]


def test_twin_genera_are_reported_at_the_rank_they_share():
    twins = [label.replace("A0", f"A{9 * (i % 4 > 0)}") for i, label in enumerate(LABELS)]
    model = SequenceClassifier().fit(TRAINING, twins)
    answers = model.classify([mutated(GENERA[TRUTH[0]], 0.03) for _ in range(40)], confidence=0.9)
    assert (answers["taxon"] == "Life;Alpha").mean() >= 0.9
    assert answers["taxon_confidence"].min() >= 0.9


GENE = "".join(b if i % 9 else "CGTA"["ACGT".index(b)] for i, b in enumerate(PHYLA["Alpha"]))
# The references of two genera that GENE fits equally well.
TWINS = {
    "identical": ([GENE], [GENE]),
    "on the other strand": ([GENE], [reverse_complement(GENE)]),
    "cut short": ([GENE], [GENE[10:-12]]),
    "with an unknown base": ([GENE], [f"{GENE[:100]}N{GENE[101:]}"]),
    "with relatives": ([GENE, mutated(GENE, 0.02)], [GENE]),
}


def with_genera(first, second):
    labels = ["Life;Alpha;One"] * len(first) + ["Life;Alpha;Two"] * len(second)
    return SequenceClassifier().fit(TRAINING + first + second, LABELS + labels)


@pytest.mark.parametrize("twins", TWINS)
def test_genera_that_share_a_reference_stop_at_the_family(twins):
    noisy = f"{GENE[:50]}{GENE[51:200]}A{GENE[200:]}"
    answers = with_genera(*TWINS[twins]).classify([GENE, GENE[20:150], noisy])
    assert set(answers["taxon"]) == {"Life;Alpha"}
    assert answers["confidence"].max() <= 0.5


def test_close_genera_are_named_where_the_query_tells_them_apart():
    other = GENE[:160] + mutated(GENE[160:], 0.1)
    answers = with_genera([GENE] * 2, [other] * 2).classify([GENE, other, GENE[:150]])
    assert answers["taxon"].to_list() == ["Life;Alpha;One", "Life;Alpha;Two", "Life;Alpha"]


@pytest.mark.parametrize(
    ("pattern", "columns"),
    [
        ("{};{};{}", ["rank_1", "rank_2", "rank_3"]),
        ("k__{}; p__{}; g__{}; s__", ["kingdom", "phylum", "genus", "species"]),
        ("d:{};c:{};g:{};", ["domain", "class", "genus"]),
    ],
)
def test_a_column_for_each_rank(pattern, columns, tmp_path):
    labels = [
        pattern.format(*label.split(";")) for label in [*LABELS, "Life;Alpha;X", "Life;Alpha;Y"]
    ]
    model = SequenceClassifier().fit([*TRAINING, GENE, GENE], labels)
    (tmp_path / "queries").write_text(fasta("abc", [QUERIES[3], GENE, ""]))
    found = model.classify(tmp_path / "queries", ranks=True)
    assert found.columns[8:] == columns
    rows = [("Life", "Bêta", "B0"), ("Life", "Alpha", None), ()]
    assert found[columns].rows() == [row + (None,) * (len(columns) - len(row)) for row in rows]
    model.write_tsv(tmp_path / "queries", tmp_path / "table", ranks=True)
    assert pl.read_csv(tmp_path / "table", separator="\t")[:, 6:].equals(found[columns])
    assert model.classify([], ranks=True).columns == found.columns


def test_scikit_learn_validates_and_searches_it():
    from sklearn.model_selection import GridSearchCV, cross_val_score

    genes, labels = pd.Series(TRAINING[:36]), pd.Series(LABELS[:36])
    labels[0] = labels[1]
    # With scikit-learn's own scorer, and with numbers as labels.
    theirs = cross_val_score(SequenceClassifier(), genes, labels, cv=2, scoring="accuracy")
    ours = cross_val_score(SequenceClassifier(), list(genes), pd.factorize(labels)[0], cv=2)
    assert theirs.tolist() == ours.tolist() == [17 / 18, 1]
    search = GridSearchCV(SequenceClassifier(), {"seed": np.arange(1, 3)}, cv=2).fit(genes, labels)
    assert search.best_estimator_.seed == 1
    assert search.classes_.tolist() == sorted(GENERA)
    assert search.score([*QUERIES[2:5], ""], TRUTH[2:6]) == 0.75
    with pytest.raises(InputError, match="no parameter 'depth'"):
        SequenceClassifier().set_params(depth=3)


def test_threads_and_saving_change_nothing(classifier, tmp_path):
    expected = classifier.classify(QUERIES)
    classifier.save(tmp_path / "model")
    copies = [SequenceClassifier(threads=threads).fit(TRAINING, LABELS) for threads in (1, 3)]
    copies += [SequenceClassifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(classifier))]
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda model: model.classify(QUERIES), copies + [classifier] * 4)
    assert all(found.equals(expected) for found in answers)
    with pytest.raises(InputError, match="exists"):
        classifier.save(tmp_path / "model")


def test_a_model_of_format_1_still_opens():
    model = SequenceClassifier.load(Path(__file__).with_name("format1.model"))
    answers = model.classify(["GCGGATTTAGCTCAGTTG", "GACCACCGCGCTACGGCC"], confidence=0)
    assert answers["taxon"].to_list() == ["RNA;transfer", "RNA;5S"]


def test_a_model_of_format_1_keeps_its_numbers_and_its_method():
    model = SequenceClassifier.load(Path(__file__).with_name("format1-numbers.model"))
    genes = ["GCGGATTTAGCTCAGTTGGGAGAGCGCCAGACTGAAGATC", "GCCTGGCGGCCGTAGCGCGGTGGTCCCACCTGACCCCATG"]
    assert model.classify(genes)["label", "confidence"].rows() == [(7, 0.8), (5, 0.8)]
    assert model.method == "context_tree"


def test_truncated_and_foreign_models_are_refused(classifier, tmp_path):
    path = tmp_path / "model"
    classifier.save(path)
    saved = path.read_bytes()
    damaged = [saved[:cut] for cut in (8, 30, len(saved) // 2, -1)] + [saved + b"\n"]
    foreign = [b"", b">a\nACGT\n", gzip.compress(saved), pickle.dumps(classifier)]
    for contents, message in ((damaged, "truncated or altered"), (foreign, "not a sequence class")):
        for content in contents:
            path.write_bytes(content)
            with pytest.raises(FormatError, match=message):
                SequenceClassifier.load(path)


@pytest.mark.parametrize("column", [tuple, iter, np.array, pl.Series, pd.Series])
def test_columns_of_any_kind(classifier, column):
    assert classifier.predict(column(QUERIES)).tolist() == TRUTH
    assert classifier.predict(column([query.encode() for query in QUERIES])).tolist() == TRUTH


@pytest.mark.parametrize("names", [[-1, 10], [0.5, 2.0], [False, True], ["1", "2"]])
def test_labels_keep_their_type(names, tmp_path):
    SequenceClassifier().fit(TRAINING[:2] * 2, np.array(names * 2)).save(tmp_path / "model")
    model = SequenceClassifier.load(tmp_path / "model")
    for found in (model.predict(QUERIES[:2]).tolist(), model.classify(QUERIES[:2])["label"]):
        assert list(map(repr, found)) == list(map(repr, names))
    assert model.predict([QUERIES[0], ""]).tolist() == [names[0], None]


@pytest.mark.parametrize(
    ("sequences", "labels", "message"),
    [
        (TRAINING[:2], ["a"], "2 sequences and 1 labels"),
        ([], [], "nothing to train on"),
        (["ACG", "NNNNNNNNNN"], ["a", "b"], "nothing to train on"),
        (TRAINING[:2], None, "list their labels"),
        (TRAINING[:2], ["a", None], "label 1 is missing"),
        (TRAINING[:2], ["a", " ;"], "label 1 is empty"),
        (TRAINING[:2], ["a", 1], "all text or all numbers"),
        (TRAINING[:2], ["a", "\ud800"], "UTF-8"),
        (["ACGTACGTAC", "MKVLAAGEFL"], ["a", "b"], "sequence 1 holds 'L'"),
        ([1, 2], ["a", "b"], "string of bases"),
        (TRAINING[0], ["a"], "put it in a list"),
        (pl.DataFrame({"s": TRAINING[:2]}), ["a", "b"], "one column"),
    ],
    ids=lambda value: str(value)[:20].encode("ascii", "replace").decode(),
)
def test_bad_training_input(sequences, labels, message):
    with pytest.raises(InputError, match=message):
        SequenceClassifier().fit(sequences, labels)


def test_bad_calls(classifier):
    with pytest.raises(InputError, match="call fit"):
        SequenceClassifier().predict(QUERIES)
    with pytest.raises(InputError, match="method must be"):
        SequenceClassifier("blast")
    with pytest.raises(InputError, match="from 0 to 1"):
        classifier.classify(QUERIES, confidence=80)
    with pytest.raises(LimitError, match="split it"):
        classifier.predict(["A" * 20_000_001])


def test_warnings_about_thin_training_sets():
    with pytest.warns(DataWarning, match="1 of the 5"):
        model = SequenceClassifier().fit([*TRAINING[:2] * 2, ""], ["a", "b", "a", "b", "c"])
    assert model.labels == ["a", "b"]
    with pytest.warns(DataWarning, match="no two training sequences share"):
        model = SequenceClassifier().fit(TRAINING[:1], ["a"])
    assert model.predict(QUERIES[:1]).tolist() == ["a"]


@cache
def answers_on(folder, name, test):
    """Whether each best label is right, and its confidence."""
    path, out = folder / f"{name}.{test}.fa.gz", io.BytesIO()
    trained_on(folder, name).write_tsv(path, out)
    table = pl.read_csv(out.getvalue(), separator="\t", infer_schema=False)
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    truth = pl.Series([line.split(maxsplit=1)[1] for line in lines if line.startswith(">")])
    confidence = table["Rank Confidence"].str.split(";").list.last().cast(float)
    return table["Best Label"].eq_missing(truth), confidence


@lru_cache(maxsize=1)
def trained_on(folder, name):
    return SequenceClassifier().fit(folder / f"{name}.train.fa.gz")


BEST_PEERS = {
    ("rdp16s", "test"): 94.8,
    ("rdp16s", "test250"): 87.0,
    ("its1", "test"): 86.2,
    ("rfam", "test"): 98.2,
    ("nrc13", "test"): 93.5,
}


@pytest.mark.parametrize("data", BEST_PEERS, ids="-".join)
def test_confident_answers_on_real_genes_are_right(shared, data):
    right, confidence = answers_on(shared / "data" / "sequences", *data)
    assert (confidence >= 0.9).mean() > 0.5
    assert right.filter(confidence >= 0.9).mean() >= 0.9


@pytest.mark.parametrize("data", BEST_PEERS, ids="-".join)
def test_accuracy_on_real_genes_is_near_the_best_peer(shared, data):
    right, _ = answers_on(shared / "data" / "sequences", *data)
    assert 100 * right.mean() >= BEST_PEERS[data] - 0.5


@linux
def test_limits_are_refused_under_a_memory_cap():
    calls = {
        "fit(['A' * 20_000_001], ['a'])": "20000000 bases",
        "fit(['ACGT' * 5], [';'.join('a' * 65)])": "64 ranks",
        "fit(['ACGT' * 5] * 140_000, range(140_000))": "memory",
    }
    assert_refused(calls, "fit = preq.SequenceClassifier().fit")

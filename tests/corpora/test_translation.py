import csv
import io
import json

import numpy as np
import pytest

import loaders
from loaders.formats.drift import drift_line
from tests.cli.running import run
from tests.corpora.helpers import clean, id_pair, lines, only, places, skip, texts, write

PAIRS = [("Good day, all.", "Guten Tag; alle."), ('"Yes," he said.', '"Ja."'), ("No", "Nein")]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
VOCAB = "<pad>\n<EOS>\na\nb\nUNK\n"


def saved(delimiter, quoting=csv.QUOTE_MINIMAL, header=()):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, quoting=quoting).writerows([*header, *PAIRS])
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", TSV),
        ("p.tsv", TSV.replace("\n", "\tcredit\n")),
        ("p.tsv", TSV.replace("\t", " \t").replace("\n", " \n") + "\n\t\n"),
        ("p.tsv", "My pairs\n\nEnglish\tGerman\n" + TSV),
        ("p.tsv", "# exported\n" + TSV),
        ("p.txt", saved("\t").encode("utf-16")),
        ("p.tsv", saved("\t", csv.QUOTE_ALL)),
        ("p.csv", saved(",", header=[("source", "target")])),
        ("p.csv", saved(";")),
        ("p.csv", "sep=;\r\n" + saved(";", csv.QUOTE_ALL)),
        ("p.tsv", "id\ttarget\tsource\n" + "".join(f"{n}\t{t}\t{s}\n" for n, (s, t) in enumerate(PAIRS))),
    ],
)
def test_pairs_as_people_save_them(tmp_path, name, content):
    dataset = loaders.load(write(tmp_path / "我的 data", {name: content}) / name)
    assert (dataset.kind, texts(only(dataset)), dataset.findings) == ("translation", PAIRS, ())


@pytest.mark.parametrize(
    ("source", "target", "split"),
    [
        ("train.en", "train.de", "train"),
        ("valid.de-en.de", "valid.de-en.en", "dev"),
        ("src-test.txt", "tgt-test.txt", "test"),
        ("source.txt", "target.txt", "train"),
        ("news.en.txt", "news.zh-CN.txt", "news"),
        ("train_fr.source", "train_en.target", "train"),
    ],
)
def test_file_names_tell_the_sides_and_the_split(tmp_path, source, target, split):
    dataset = loaders.load(write(tmp_path, {source: "from\n", target: "to\n"}))
    assert texts(dataset[split]) == [("from", "to")]
    assert dataset[split].place(0, "target") == (target, 1)


def test_sides_can_be_chosen_by_tag_or_by_file(tmp_path):
    write(tmp_path, {"a.en": "one\n", "a.de": "eins\n", "a.fr": "un\n", "x": "1\n", "y": "2\n"})
    with pytest.raises(loaders.DataError, match=r"a\.de, a\.en and a\.fr") as raised:
        loaders.load(tmp_path)
    assert raised.value.choices["source"][0] == "en"
    assert texts(only(loaders.load(tmp_path, source="fr", target="de"))) == [("un", "eins")]
    assert texts(only(loaders.load(tmp_path, source="y", target=tmp_path / "x"))) == [("2", "1")]


def test_unequal_files_are_never_paired_and_spoil_no_others(tmp_path):
    files = {"train1.en": "a\nb\n", "train1.de": "x\n\ny\n", "train2.en": "c\n", "train2.de": "z\n\n"}
    dataset = skip(write(tmp_path, files))
    assert places(dataset.findings) == [("line-count-mismatch", "train1.en", 2)]
    assert "has 2 lines but train1.de has 3" in dataset.findings[0].message
    assert texts(dataset["train"]) == [("c", "z")]
    assert dataset["train"].ledger.rejected == {"line-count-mismatch": 3}


@pytest.mark.parametrize("lost", [[411], [0], [100, 500, 900], list(range(300, 400))])
def test_the_drift_is_found_near_the_first_lost_line(lost):
    rng = np.random.default_rng(1)
    source = rng.integers(10, 200, 1000)
    target = np.delete((source * rng.normal(0.4, 0.04, 1000)).astype(int), lost)
    assert abs(drift_line(source, target) - (lost[0] + 1)) <= 3


def test_bad_rows_keep_their_text(tmp_path):
    dataset = skip(write(tmp_path, {"p.tsv": "a b\tx\nno tab here\n\ty\nc\ty\nd\tstray\ttab\ne\tz\n"}))
    assert [(f.code, f.line, f.text) for f in dataset.findings] == [
        ("malformed-row", 2, "no tab here"),
        ("empty-side", 3, "\ty"),
        ("malformed-row", 5, "d\tstray\ttab"),
    ]


def test_a_literal_eos_does_not_end_a_sentence(tmp_path):
    write(tmp_path, {"train.en": "a <EOS> zebra\n", "train.de": "b\n", "vocab.source.5": VOCAB})
    dataset = loaders.load(tmp_path)
    assert dataset["train"][0]["source"].tolist() == [2, 4, 4, 1]
    assert dataset["train"].text(0, "source") == "a <EOS> zebra"
    assert lines(loaders.check(dataset).findings, "reserved-token") == [1]


def test_unspaced_chinese_is_split_by_character_unless_told_otherwise(tmp_path):
    write(tmp_path, {"p.tsv": "Hello.\t你好。\n"})
    assert only(loaders.load(tmp_path)).lengths("target").tolist() == [4]
    assert only(loaders.load(tmp_path, target_tokenizer="whitespace")).lengths("target").tolist() == [2]


def test_id_shards_are_decoded_and_checked(tmp_path):
    shard = "2 3 1\t3 1\n2 x 1\t3 1\n2 9 1\t3 1\n2 3\t3 1\n1\t3 1\n"
    files = {"translate-train-00000-of-shuffle": shard, "vocab.source.5": VOCAB, "vocab.target.5": VOCAB}
    dataset = skip(write(tmp_path, files))
    assert texts(dataset["train"])[0] == ("a b", "b")
    errors = {f.line: f.code for f in loaders.check(dataset).findings if f.severity == "error"}
    assert errors == {2: "malformed-row", 3: "id-out-of-range", 4: "missing-eos", 5: "empty-side"}


def test_tfrecord_shards_open_without_a_vocabulary(tmp_path):
    corpus = loaders.load(write(tmp_path, {"p-dev-00000-of-00001": id_pair([7, 1], [8, 9, 1])}))["dev"]
    assert {name: ids.tolist() for name, ids in corpus[0].items()} == {"source": [7, 1], "target": [8, 9, 1]}


def test_ratios_are_judged_against_the_corpus_and_copies_are_found(tmp_path):
    rng = np.random.default_rng(0)
    rows = [("word " * n, "字" * n) for n in rng.integers(8, 30, 60)]
    rows[9] = ("word " * 12, "字" * 50)  # As many characters as the source: fine for German, not for Chinese.
    rows[19] = ("this was never translated",) * 2
    rows[29] = ("OK", "OK")
    findings = loaders.check(
        loaders.load(write(tmp_path, {"p.tsv": "".join(f"{s}\t{t}\n" for s, t in rows)}))
    ).findings
    assert set(lines(findings, "length-ratio")) - {20} == {10}
    assert lines(findings, "untranslated") == [20]


@pytest.mark.parametrize("inside", ["\t", "\n"])
def test_a_spreadsheet_quotes_a_tab_or_a_line_break(tmp_path, inside):
    dataset = loaders.load(write(tmp_path, {"p.tsv": f'a\tx\n"b{inside}c"\ty\nd\tz\n'}))
    assert texts(only(dataset)) == [("a", "x"), ("b c", "y"), ("d", "z")]


def test_a_quotation_that_runs_over_rows_is_text(tmp_path):
    dataset = loaders.load(write(tmp_path, {"p.tsv": '"Come in.\tx\nSit down."\ty\nd\tz\n'}))
    assert texts(only(dataset)) == [('"Come in.', "x"), ('Sit down."', "y"), ("d", "z")]


@pytest.mark.parametrize(
    ("name", "keys", "source"),
    [
        ("train", "de en", "en"),
        ("train", "en de", "en"),
        ("train", "fr de", "de"),
        ("train.de-en", "en de", "de"),
        ("train", "tgt src", "src"),
    ],
)
def test_the_order_of_keys_does_not_decide_the_direction(tmp_path, name, keys, source):
    row = {"translation": {key: f"This is {key}" for key in keys.split()}}
    dataset = clean(write(tmp_path, {f"{name}.jsonl": json.dumps(row)}))
    assert texts(only(dataset))[0][0] == f"This is {source}"
    assert f"gets translation.{source} as the source and" in run("check", tmp_path)[1]

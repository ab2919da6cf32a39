"""Which files of a folder are read, and which of them are one split."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

import loaders
from loaders.io.shards import families
from tests.corpora.helpers import asked, clean, id_pair, only, places, refusal, skip, texts, write

PAIR = "Good morning.\tGuten Morgen.\n"


def row(text):
    return json.dumps({"text": text}) + "\n"


def sizes(dataset):
    return {split: len(corpus) for split, corpus in dataset.items()}


def test_a_side_is_paired_within_its_own_language_pair(tmp_path):
    files = {"train.de-en.de": "Ja", "train.de-en.en": "Yes", "train.fr-en.fr": "Non", "train.fr-en.en": "No"}
    assert texts(only(clean(write(tmp_path, files), source="de"))) == [("Ja", "Yes")]
    assert texts(only(clean(tmp_path, source="en", target="fr"))) == [("No", "Non")]
    assert refusal(tmp_path).code == "choose-files"


@pytest.mark.parametrize(
    ("files", "others"),
    [
        ({"train.txt": "a b\n"}, ["train.txt~", "train.txt.orig"]),
        ({"train.tsv": PAIR}, ["train.tsv.bak"]),
        ({"train.en": "a\n", "train.de": "b\n"}, ["dict.en.txt", "dict.de.txt", "train.en.old"]),
    ],
)
def test_backups_and_dictionaries_are_not_data(tmp_path, files, others):
    dataset = clean(write(tmp_path, files | dict.fromkeys(others, PAIR)))
    assert (sizes(dataset), set(dataset.files)) == ({"train": 1}, set(files))
    assert all(name in dataset.notes[-1] for name in others)


@pytest.mark.parametrize(
    "files",
    [
        {"train.tsv": PAIR, "train.tsv.gz": gzip.compress(PAIR.encode()), "test.tsv": PAIR},
        {"train.tsv": PAIR, "train (1).tsv": PAIR, "test.tsv": PAIR},
        {"train.csv": "text\na\n", "train.jsonl": row("b"), "test.csv": "text\na\n"},
        dict.fromkeys(
            ["train.en", "train.de", "train.bpe.32000.en", "train.bpe.32000.de", "test.en", "test.de"], "a\n"
        ),
        dict.fromkeys(["train.en", "train.en.txt", "train.de", "test.en", "test.de"], "a\n"),
        {
            f"{name}/{split}-00000-of-00001.jsonl": row("a")
            for name in ("en", "fr")
            for split in ("train", "test")
        },
    ],
    ids=range(6),
)
def test_copies_and_configurations_are_a_question(tmp_path, files):
    choices = refusal(write(tmp_path, files)).choices["files"]
    first, second = (clean(tmp_path, files=choice) for choice in choices[:2])
    assert sizes(first) == sizes(second) == {"train": 1, "test": 1}
    assert first.files != second.files


def test_two_problems_are_a_question(tmp_path):
    write(
        tmp_path,
        {f"{name}-train-00000-of-00001": id_pair([at, 1], [3, 1]) for at, name in ((4, "ende"), (5, "enfr"))},
    )
    assert [
        only(clean(tmp_path, files=choice))[0]["source"][0] for choice in refusal(tmp_path).choices["files"]
    ] == [4, 5]


@pytest.mark.parametrize(
    "names",
    [
        ("train", "test_2016", "test_2017"),
        ("train_sft", "test_gen", "test_sft"),
        ("train", "test_easy", "test_hard"),
    ],
)
def test_several_test_sets_are_splits_of_their_own(tmp_path, names):
    dataset = clean(write(tmp_path, {f"{name}.jsonl": row(name) for name in names}))
    assert [(split, *texts(corpus)) for split, corpus in dataset.items()] == [
        ("train", (names[0],)),
        *((name, (name,)) for name in names[1:]),
    ]
    assert sizes(clean(tmp_path, files=[f"{name}.jsonl" for name in names])) == sizes(dataset)
    assert sizes(clean(tmp_path, files="train*,test_*")) == {"train": 1, "test": 2}


def test_variants_of_the_training_split_are_joined_after_a_question(tmp_path):
    names = ("train_easy", "train_hard", "test")
    dataset, question = asked(write(tmp_path, {f"{name}.jsonl": row(name) for name in names}))
    assert sizes(dataset) == {"train": 2, "test": 1}
    picked = [texts(clean(tmp_path, **answer)["train"]) for answer in question.answers[1:]]
    assert picked == [[("train_easy",)], [("train_hard",)]]


def test_files_takes_names_globs_and_folders(tmp_path):
    write(
        tmp_path, {name: row("a") for name in ("a[1].jsonl", "x/train.jsonl", "x/y/test.jsonl", "dev.jsonl")}
    )
    for files, found in [
        ("a[1].jsonl", ["a[1]"]),
        ("x", ["train"]),
        ("**/t*", ["train", "test"]),
        (["d*", "x/*"], ["train", "dev"]),
    ]:
        assert list(clean(tmp_path, files=files)) == found
    assert [refusal(tmp_path, files=pattern).code for pattern in ("b*", "../*")] == ["not-found"] * 2


@pytest.mark.parametrize(
    ("name", "split", "alias"),
    [
        ("part-{:05}.jsonl", "part", "part-00001"),
        ("part.{}.parquet", "part", "part.1"),
        ("cuts.{:06}.jsonl.gz", "cuts", "cuts.000001"),
        ("manifest_{}.json", "manifest", "manifest_1"),
        ("{:04}.jsonl", "data", "0001"),
    ],
)
def test_numbered_shards_are_one_split(tmp_path, name, split, alias):
    for at, text in enumerate(["a", "b a", "b b"]):
        frame, path = pd.DataFrame({"text": [text]}), tmp_path / name.format(at)
        frame.to_parquet(path) if "parquet" in name else frame.to_json(path, orient="records", lines=True)
    dataset = pickle.loads(pickle.dumps(clean(tmp_path)))
    assert sizes(dataset) == {split: 3}
    assert alias not in dataset


def test_a_recipe_that_names_a_shard_gives_its_batches(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "formats/recipe-1-shards", tmp_path / "data")
    (batch,) = loaders.Loader.from_recipe(folder / "recipe.toml")
    assert batch["text"].tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("names", "count"),
    [
        ("a_0 a_1", 1),
        ("a007 a012", 1),
        ("shard57 shard58", 1),
        ("news2014 news2015", 2),
        ("wmt14 wmt16", 2),
        ("book1 book2", 2),
        ("1/a 2/a", 2),
    ],
)
def test_what_counts_as_shards(names, count):
    assert len(families(names.split())) == count


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv", "tsv"])
def test_small_files_that_are_parsed_together_keep_their_places(tmp_path, suffix):
    header = {"csv": "id,text\n", "tsv": "en\tde\n"}.get(suffix, "")
    line = {
        "txt": "{} here\n",
        "jsonl": '{{"text": "{} here"}}\n',
        "csv": '1,"{} here"\n',
        "tsv": "{} here\tDa.\n",
    }[suffix].format
    files = {f"p-{at:02}.{suffix}": header + line("word") + line("more").rstrip() for at in range(12)}
    files |= {f"p-03.{suffix}": "", f"p-07.{suffix}": header + line("a") + line("b\u200b")}
    files[f"p-09.{suffix}"] = (header + line("a")).encode() + line("é").encode("latin-1")
    dataset, skipped = skip(write(tmp_path, files)), bool(header)
    assert places(dataset.findings) == [
        ("invisible-character", f"p-07.{suffix}", 2 + skipped),
        ("bad-encoding", f"p-09.{suffix}", 2 + skipped),
    ]
    expected = [
        (f"p-{at:02}.{suffix}", n + skipped)
        for at in range(12)
        for n in (1, 2)
        if at != 3 and (at, n) != (9, 2)
    ]
    assert list(map(only(dataset).place, range(21))) == expected


def test_each_shard_is_read_by_its_own_header(tmp_path):
    files = {f"p-{at:02}.csv": "id,text\n1,a b\n" for at in range(12)}
    write(tmp_path, files | {"p-05.csv": "text;id\na b;1\n", "p-06.csv": "1,a b\n"})
    assert texts(only(clean(tmp_path))) == [("a b",)] * 12
    assert "p-08.csv" in str(refusal(write(tmp_path, {"p-08.csv": "id,body\n1,a b\n"})))


def test_a_librispeech_download_is_speech(tmp_path):
    notes = dict.fromkeys(["SPEAKERS.TXT", "CHAPTERS.TXT"], "; Some words on this list.\n")
    write(
        tmp_path, notes | {"dev-clean/1/2/1-2.trans.txt": "1-2-0 HI\n", "dev-clean/1/2/1-2-0.flac": b"fLaC"}
    )
    assert (refusal(tmp_path).code, refusal(tmp_path).file) == ("bad-audio", "dev-clean/1/2/1-2.trans.txt")


@pytest.mark.parametrize("second", [{"b/x.jsonl": row("a")}, {"b/x.txt": "Some words.\n"}])
def test_a_folder_of_corpora_lists_them(tmp_path, second):
    error = refusal(write(tmp_path, {"a/train.en": "a\n", "a/train.de": "b\n", **second}))
    assert (error.code, error.choices) == ("choose-corpus", {"path": ["a", "b"]})


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "On this data.\n", "a/train.tsv": PAIR},
        {"notes.txt": "On this.\n", "corpus.xml": "<corpus>" + "<s>Words.</s>" * 9},
        {"train.csv": "text\na\n", "test.ods": b"PK\x03\x04"},
    ],
    ids=range(3),
)
def test_leaving_out_what_may_be_the_data_is_a_question(tmp_path, files):
    assert list(files)[1].partition("/")[0] in asked(write(tmp_path, files))[1].text


def test_files_of_other_columns_are_a_question(tmp_path):
    write(
        tmp_path, {"train.jsonl": row("a"), "test.jsonl": row("b"), "answers.csv": "id,label\n" + "1,0\n" * 9}
    )
    assert sizes(clean(tmp_path, files=refusal(tmp_path).choices["files"][0])) == {"train": 1, "test": 1}


def test_a_recipe_of_chinese_split_on_whitespace_keeps_its_ids():
    (batch,) = loaders.Loader.from_recipe(Path(__file__).parents[1] / "formats/recipe-1-chinese/recipe.toml")
    assert batch["text"].tolist() == [[2]]


def test_a_larger_tokenizer_or_vocabulary_raises_no_doubt(tmp_path):
    aids = {"tokenizer.json": '{\n"model": {}\n}' + " " * 99, "vocab.txt": "word\n" * 99}
    assert sizes(clean(write(tmp_path, {"data.jsonl": row("a"), **aids}))) == {"data": 1}


def test_spark_output_is_one_split_but_folds_are_not(tmp_path):
    write(tmp_path, {f"{name}{at}.jsonl": row("a") for name in ("s/part-0000", "f/fold_") for at in (0, 1)})
    write(tmp_path, {"s/_SUCCESS": ""})
    assert list(clean(tmp_path / "s")) == ["part"]
    assert list(clean(tmp_path / "f", **refusal(tmp_path / "f").question.answers[0])) == ["fold_0", "fold_1"]


def test_a_missing_shard_is_said(tmp_path):
    write(tmp_path, {f"train-0000{at}-of-00003.jsonl": row("a") for at in (0, 2)})
    assert "2 of the 3 shards" in asked(tmp_path)[1].text

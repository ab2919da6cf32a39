"""Text in a bucket, against the same files on disk."""

import gzip
import io
import json
import pickle
import random
import tomllib

import numpy as np
import pandas as pd
import pytest

import loaders
from loaders.demo import demo_path
from loaders.io.addresses import as_path, listed_path
from loaders.recipe import Recipe
from tests.cli.running import run
from tests.corpora.helpers import fingerprints, skip, write
from tests.storage.server import KEY, SECRET

BATCHING = loaders.Batching(batch_size=4)
PAIRS = "".join(f"I see {n} cats.\tIch sehe {n} Katzen.\n" for n in [*range(12), 3])


def indices(loader):
    return [batch["index"].tolist() for batch in loader]


@pytest.mark.parametrize("kind", ["chat", "kbqa", "lm", "pinyin", "translation"])
def test_a_corpus_reads_as_on_disk_and_reopens_with_one_listing(s3, kind):
    address, local = s3.upload(demo_path(kind)), skip(demo_path(kind))
    remote = skip(address)
    assert (fingerprints(remote), remote.findings) == (fingerprints(local), local.findings)
    s3.take_requests(address)
    assert fingerprints(skip(address)) == fingerprints(local)
    assert [(method, prefix) for method, _, prefix in s3.take_requests(address)] == [("LIST", "corpus/")]


@pytest.mark.parametrize("name", ["a b+c%.parquet", "t.arrow", "t.jsonl.gz", "t.xlsx", "表.csv"])
def test_one_object_of_any_container_gives_its_cells(s3, name):
    table = pd.DataFrame({"text": [f"The text of row {n} is this." for n in range(30)], "label": [0, 1] * 15})
    writers = {
        "parquet": table.to_parquet,
        "arrow": table.to_feather,
        "gz": lambda out: out.write(gzip.compress(table.to_json(orient="records", lines=True).encode())),
        "xlsx": lambda out: table.to_excel(out, index=False),
        "csv": lambda out: table.to_csv(out, index=False),
    }
    writers[name.rpartition(".")[2]](out := io.BytesIO())
    address = f"{s3.upload({name: out.getvalue()})}/{name}"
    (corpus,) = loaders.load(address).values()
    assert [corpus.text(row, "text") for row in range(30)] == table["text"].tolist()
    s3.take_requests(address)
    loaders.load(address)
    assert [method for method, _, _ in s3.take_requests(address)] == ["LIST"]


def test_any_seeks_and_reads_give_the_bytes_of_the_object(s3):
    content, draw = np.random.default_rng(0).bytes(9_000_000), random.Random(0)
    with (as_path(s3.upload({"x": content})) / "x").open("rb") as stream:
        assert stream.read() == content
        for _ in range(40):
            at, size = draw.randrange(9_100_000), draw.choice([0, 1, 300_000, 5_000_000])
            stream.seek(at)
            assert stream.read(size) == content[at : at + size]


def test_shards_past_the_first_page_of_a_listing_are_read(s3):
    notes = {f"docs/{n}.md": "" for n in range(1000)}
    shards = {f"train-{n:05}.txt": f"This is the line of shard {n}.\n" for n in range(20)}
    corpus = loaders.load(s3.upload(notes | shards | {"": ""}), "lm")["train"]
    assert corpus.origin.files == tuple(shards)


def test_a_broken_connection_is_retried_and_then_names_the_object(s3, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 2)
    files = {"train.tsv": PAIRS, "dev.tsv": PAIRS.replace("see", "hear")}
    s3.breaking = {"dev.tsv": 1}
    assert len(loaders.load(s3.upload(files))["dev"]) == 13
    assert s3.breaking == {"dev.tsv": 0}

    s3.breaking, address = {"dev.tsv": 100}, s3.upload(files)
    with pytest.raises(loaders.DataError, match="request failed") as raised:
        skip(address)
    assert raised.value.file == f"{address}/dev.tsv"
    s3.breaking = {}
    assert len(loaders.load(address)["dev"]) == 13


def test_a_refusal_names_no_key_and_one_allowed_folder_is_enough(s3, monkeypatch):
    address = s3.upload(demo_path("kbqa"), "team/corpus")
    monkeypatch.setattr(s3, "denies", lambda method, _, prefix: method == "LIST" and prefix != "team/corpus/")
    assert skip(address).kind == "kbqa"
    monkeypatch.setattr(s3, "denies", lambda *_: True)
    with pytest.raises(loaders.DataError, match="refuses access") as raised:
        skip(address)
    assert raised.value.file == address
    assert KEY not in repr(raised.value) + str(raised.getrepr(style="short"))


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://{key}:{secret}@{rest}", "must not hold a key"),
        ("s3://{rest}/train.tsv?X-Amz-Signature={secret}", "must not hold a key"),
        ("ftp://{key}:{secret}@127.0.0.1/x", "ftp:// cannot be opened"),
        ("s3://{rest}/other", "no such file or folder"),
        ("s3://no-such-bucket/x", "no such file or folder"),
        ("s3://", "has the form s3://bucket/folder"),
    ],
)
def test_a_wrong_address_is_refused_without_its_secret(s3, address, cause):
    rest = s3.upload({"train.tsv": PAIRS}).removeprefix("s3://")
    with pytest.raises(loaders.DataError, match=cause) as raised:
        loaders.load(address.format(key=KEY, secret=SECRET, rest=rest))
    assert SECRET not in str(raised.value)


def test_within_confines_addresses_before_any_request(s3, tmp_path):
    address = s3.upload({"open/train.tsv": PAIRS, "open-not/train.tsv": PAIRS})
    local = write(tmp_path, {"train.tsv": PAIRS})
    for path, within in [
        (f"{address}/open-not", f"{address}/open"),
        (f"{address}/open/../open-not", f"{address}/open"),
        (f"{address}/open", local),
        (local, address),
    ]:
        with pytest.raises(loaders.DataError, match="outside the data folder"):
            loaders.load(path, within=within)
    with pytest.raises(loaders.DataError, match="outside the data folder"):
        loaders.load(local, within=local, tokenizer=f"{address}/tokenizer.json")
    assert s3.take_requests(address) == []
    assert len(loaders.load(f"{address}/open", within=address)["train"]) == 13


def test_the_review_is_a_local_file_that_the_recipe_names_and_holds(s3, tmp_path, monkeypatch):
    address = s3.upload({"train.tsv": PAIRS})
    loaders.decide(skip(address), "exclude", "duplicate")
    dataset = loaders.load(address)
    Recipe.of(dataset, BATCHING).save(recipe := tmp_path / "recipe.toml")
    (source,) = tomllib.loads(recipe.read_text())["source"]
    assert (source["path"], (tmp_path / source["review"]).resolve()) == (address, dataset.review.resolve())
    assert KEY not in recipe.read_text()
    assert {method for method, _, _ in s3.take_requests(address)} == {"LIST", "GET"}

    expected = indices(loaders.Loader(dataset["train"], BATCHING))
    assert sum(map(len, expected)) == 12
    assert indices(loaders.Loader.from_recipe(recipe)) == expected
    assert [method for method, _, _ in s3.take_requests(address)] == ["LIST"]
    # On another machine, and from the bucket.
    dataset.review.unlink()
    s3.put(elsewhere := f"{address}-recipes/recipe.toml", recipe.read_bytes())
    assert (
        indices(loaders.Loader.from_recipe(recipe))
        == indices(loaders.Loader.from_recipe(elsewhere))
        == expected
    )

    s3.put(f"{address}/train.tsv", PAIRS.replace("7 cats", "7 dogs"))
    with pytest.raises(loaders.DataError, match=r"were reviewed.* Replaced in the bucket: train\.tsv"):
        loaders.Loader.from_recipe(recipe)


def test_a_folder_that_is_uploaded_with_its_review_and_recipe_gives_the_same_batches(s3, tmp_path):
    loaders.decide(skip(write(tmp_path, {"train.tsv": PAIRS})), "exclude", "duplicate")
    Recipe.of(loaders.load(tmp_path), BATCHING).save(tmp_path / "recipe.toml")
    address = s3.upload(tmp_path)
    assert len(loaders.load(address)["train"]) == 12
    here, there = (loaders.Loader.from_recipe(f"{each}/recipe.toml") for each in (tmp_path, address))
    assert indices(there) == indices(here)


@pytest.mark.parametrize(("folder", "split"), [("a/corpus", "news"), ("", "train")])
def test_an_uploaded_review_holds_in_the_folders_below_it(s3, tmp_path, folder, split):
    loaders.decide(skip(write(tmp_path, {f"{split}/train.tsv": PAIRS})), "exclude", "duplicate")
    address = s3.upload(tmp_path, folder)
    assert len(loaders.load(f"{address}/{split}")["train"]) == 12


def test_a_vocabulary_and_a_benchmark_may_lie_in_another_store_than_the_data(s3, tmp_path):
    item = " ".join(f"word{n}" for n in range(20))
    others = s3.upload({"vocab.txt": "<unk>\n<eos>\nword3\n", "test.jsonl": json.dumps({"question": item})})
    local = write(tmp_path / "data", {"train.txt": f"{item}\nSomething else is said here.\n"})
    for path in (local, s3.upload(local)):
        dataset = loaders.load(path, "lm", vocab=f"{others}/vocab.txt")
        assert dataset["train"].fields["inputs"].vocab["word3"] == 2
        found = loaders.check(dataset, against=f"{others}/test.jsonl").findings
        assert [f.line for f in found if f.code == "contaminated"] == [1]
        Recipe.of(dataset, BATCHING).save(tmp_path / "recipe.toml")
        assert (
            loaders.Loader.from_recipe(tmp_path / "recipe.toml").corpus.fingerprint
            == dataset["train"].fingerprint
        )


def test_the_commands_read_a_bucket_and_write_only_to_disk(s3, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    address = s3.upload({"train.tsv": PAIRS})
    assert run("review", address, "--exclude", "duplicate")[0] == 0
    assert run("export", address, "-o", "clean")[0] == 0
    assert run("prepare", "lm", address + "/train.tsv", "-o", "prepared")[0] == 0
    assert (tmp_path / "clean/train.tsv").read_text().splitlines() == PAIRS.splitlines()[:12]
    assert loaders.diff(address, tmp_path / "clean").counts["removed"] == 1
    made = set(tmp_path.iterdir())
    for command in (["export"], ["plan", "--batch-size", "2"]):
        status, said = run(*command, address, "-o", f"{address}-out/x.toml")
        assert (status, "only read" in said) == (2, True), said
    assert set(tmp_path.iterdir()) == made
    assert {method for method, _, _ in s3.take_requests(address)} == {"LIST", "GET"}


def test_files_that_are_sent_to_another_process_list_their_folder_once(s3):
    folder = listed_path(
        address := s3.upload({f"{n}.{end}": "x" for n in range(3) for end in ("txt", "lab")})
    )
    s3.take_requests(address)
    received = [pickle.loads(pickle.dumps(folder / f"{n}.txt")) for n in range(3)]
    assert all(file.with_suffix(".lab").is_file() for file in received)
    assert len(s3.take_requests(address)) == 1


def test_another_process_is_given_the_listed_versions(s3):
    address = s3.upload({"a/x.txt": "old"})
    folder = listed_path(address)
    sent = [pickle.dumps(each) for each in (folder, folder / "a/x.txt")]
    s3.put(f"{address}/a/x.txt", "new")
    s3.take_requests(address)
    assert (
        (pickle.loads(sent[0]) / "a/x.txt").entry == pickle.loads(sent[1]).entry == (folder / "a/x.txt").entry
    )
    assert s3.take_requests(address) == []

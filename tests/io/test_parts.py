"""After some files change, only those are read, and the result is that of a first open."""

import gzip
import json
import os
import subprocess
import sys
from datetime import date
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

import loaders
from loaders.core import Field, Ledger
from loaders.formats.lines import Lines
from loaders.io import cache, text
from loaders.io.files import StoredFile
from loaders.io.store import Store
from loaders.io.tasks import Runner
from loaders.kinds import field_writer, merging, parsing, parts
from loaders.kinds.chat import encoder
from loaders.kinds.field_writer import Tally
from loaders.kinds.merging import Part, Piece, merge
from tests.corpora.helpers import frames, only, skip, utterance, write


def sentences(seed, count=12):
    rng = np.random.default_rng(seed)
    return [" ".join([f"own{seed}", *(f"w{n}" for n in rng.zipf(1.5, 5))]) for _ in range(count)]


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def chats(seed):
    turns = (
        [{"role": "user", "content": s}, {"role": "assistant", "content": s}] for s in sentences(seed, 3)
    )
    return lines(json.dumps({"messages": each}) for each in turns)


def pairs(seed):
    """One file in three is rejected once some of its chunks have been read."""
    return {"en": lines(sentences(seed)), "de": lines(sentences(seed + 50, 12 - (seed % 3 == 1)))}


def records(seed):
    more = {"utterance_id": "x"} if seed % 2 else {}
    own = b"".join(utterance(frames(n, seed=seed), seq_len=n + (n == 5), **more) for n in range(3, 8))
    return {"tfrecords": gzip.compress(own) if seed % 3 else own}


#: By kind: a shard's files by their suffixes.
SHARDS = {
    "lm": lambda seed: {"txt": lines([*sentences(seed), "", "a\u200bb"])},
    "translation": pairs,
    "table": lambda seed: {
        "csv": lines(["text,label,site", *(f"{s},c{seed},s{seed}" for s in sentences(seed)), "a,b,c,d"])
    },
    "chat": lambda seed: {"jsonl": chats(seed) + "{\n"},
    "pinyin": lambda seed: {"tsv": f"{seed}\tnihao\t你_好__\n{seed}b\tma\t{'吗妈马'[seed % 3]}_\n"},
    "speech": records,
}


def shard(kind, place, seed):
    return {f"train-{place:05}.{suffix}": content for suffix, content in SHARDS[kind](seed).items()}


def everything(dataset):
    def of_field(field):
        table = None if field.token_table is None else field.token_table.to_pylist()
        return field.flat().tolist(), field.starts.tolist(), table, field.vocab and field.vocab.tokens

    def of_split(corpus):
        origin, fields = corpus.origin, [(name, of_field(field)) for name, field in corpus.fields.items()]
        places = origin.files, origin.field_files, origin.file_ids.tolist(), origin.lines.tolist()
        attributes = [(name, column.to_pylist()) for name, column in corpus.attributes.items()]
        return fields, places, origin.hashes.tolist(), attributes, str(corpus.ledger), corpus.fingerprint

    splits = {split: of_split(corpus) for split, corpus in dataset.items()}
    return splits, dataset.findings, dataset.notes, dataset.source.bookmarks


@pytest.fixture(autouse=True)
def _small_parts(tmp_path, monkeypatch):
    monkeypatch.setenv("BATCHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parts, "_SMALL_BYTES", 1)
    monkeypatch.setattr(text, "CHUNK_BYTES", 200)


@pytest.fixture
def reopened(monkeypatch):
    """Opens a corpus through the cache and without it, and gives the files that the former has read."""
    read, chunks = [], parsing._chunks
    monkeypatch.setattr(parsing, "_chunks", lambda part: read.extend(part.formats) or chunks(part))

    def check(path, **options):
        read.clear()
        dataset, names = skip(path, **options), [form.file.name for form in read]
        assert everything(dataset) == everything(skip(path, cache=False, **options))
        return [int(name[6:11]) for name in names]

    return check


@pytest.mark.parametrize("kind", SHARDS)
def test_only_new_and_replaced_shards_are_read(tmp_path, reopened, kind):
    data = tmp_path / "data"
    for place in (1, 2, 4):
        write(data, shard(kind, place, place))
    assert reopened(data, kind=kind) == [1, 2, 4]
    for place, seed in ((5, 5), (0, 6), (2, 7)):
        assert reopened(write(data, shard(kind, place, seed)), kind=kind) == [place]
    for name in shard(kind, 1, 1):
        (data / name).unlink()
    assert reopened(data, kind=kind) == []
    assert [entry.label for entry in cache.entries()] == [f"{kind}: {data}"]


@pytest.mark.parametrize(
    "options", [{"holdout": 0.3}, {"vocab_size": 9}, {"columns": "text", "where": "site=s2"}]
)
def test_options_that_act_after_reading_see_all_rows(tmp_path, reopened, options):
    data = write(tmp_path / "data", shard("table", 1, 1) | shard("table", 2, 2))
    reopened(data, **options)
    assert reopened(write(data, shard("table", 0, 2)), **options) == [0]


def test_shards_in_another_order_are_not_read(tmp_path):
    data = write(tmp_path, {"a": "x y\n", "b": "z x\n"})
    formats, encode = [Lines(StoredFile.named(data, name)) for name in "ab"], partial(words, "")
    reader, store = parsing.Reader(encode, "train"), Store(tmp_path)
    first = reader.read(parts.parts_of(formats, encode, False, {}), None, Runner(), store)
    turned = parts.parts_of(formats[::-1], encode, False, {})
    write(data, {"a": "", "b": ""})
    corpus = reader.read(turned, first, Runner(), store).corpus
    field = corpus.fields["text"]
    assert (field.token_table.to_pylist(), field.flat().tolist()) == (["z", "x", "y"], [0, 1, 1, 2])
    assert (corpus.origin.files, field.counts.tolist()) == (("b", "a"), [1, 2, 1])


def words(setting, rows):
    return {"text": loaders.tokenizers.BUILT_IN["whitespace"].encode(rows.text)}, {}


def test_a_key_changes_with_the_format_and_with_every_setting_of_the_encoder(tmp_path):
    file = StoredFile.named(write(tmp_path, {"a": "x\n"}), "a")
    settings = [1, True, "1", b"1", [1], (1,), {1}, {1: 2}, {2: 1}, pa.array([1]), np.array([2]), None, words]
    ways = [(Lines(file), partial(words, each)) for each in settings]
    ways.append((Lines(file, "latin-1"), ways[0][1]))
    keys = [parts.parts_of([form], encode, False, {})[0].key for form, encode in ways]
    assert len(set(keys) - {""}) == len(ways)
    for unknown in (lambda rows: rows, partial(words, object())):
        assert parts.parts_of([Lines(file)], unknown, False, {})[0].key == ""


def test_small_files_are_read_again_only_with_their_neighbours(tmp_path, reopened, monkeypatch):
    monkeypatch.setattr(parts, "_SMALL_BYTES", 1000)
    monkeypatch.setattr(parts, "_RUN_BYTES", 2000)
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 20)
    data = write(tmp_path / "data", {f"train-{n:05}.txt": lines(sentences(n)) for n in range(0, 120, 2)})
    assert len(reopened(data)) == 60
    read = reopened(write(data, shard("lm", 21, 0)))
    assert 21 in read
    assert 1 < len(read) < 20


def save_tokenizer(path, *tokens):
    tokenizer = Tokenizer(models.WordLevel({token: at for at, token in enumerate(tokens)}, tokens[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" " if len(tokens) > 2 else "w")
    tokenizer.save(str(path))


def test_another_tokenizer_template_day_or_code_reads_all_again(tmp_path, reopened, monkeypatch):
    data, tokenizer, template = tmp_path / "data", tmp_path / "tokenizer.json", tmp_path / "chat.jinja"
    source = "{{ strftime_now('%Y') }}{% for m in messages %} {{ m.role }} {{ m.content }} end{% endfor %}"
    save_tokenizer(tokenizer, "[UNK]", "w1", "w2")
    template.write_text(source)

    def with_shard(place):
        return reopened(write(data, shard("chat", place, place)), tokenizer=tokenizer, template=template)

    assert (with_shard(0), with_shard(1)) == ([0], [1])
    save_tokenizer(tokenizer, "[UNK]", "1 ")
    assert with_shard(1) == [0, 1]
    template.write_text(source.replace("end", "stop", 1))
    assert with_shard(1) == [0, 1]
    monkeypatch.setattr(encoder, "date", type("Day", (), {"today": lambda: date(2000, 1, 1)}))
    assert with_shard(1) == [0, 1]
    monkeypatch.setattr(cache, "_code_stamp", lambda: "other")
    assert with_shard(1) == [0, 1]


def test_a_changed_side_file_or_vocabulary_is_noticed(tmp_path, reopened):
    data = write(tmp_path / "data", shard("translation", 0, 0) | shard("translation", 2, 2))
    options = {"source_vocab": write(tmp_path, {"v.txt": "<pad>\nUNK\nw1\n"}) / "v.txt"}
    reopened(data, **options)
    for suffix in ("en", "de"):
        assert reopened(write(data, {f"train-00002.{suffix}": lines(sentences(9))}), **options) == [2]
    write(tmp_path, {"v.txt": "<pad>\n<EOS>\nUNK\nw1\n"})
    assert reopened(data, **options) == [0, 2]


def test_another_process_uses_the_same_parts(tmp_path):
    script = (
        "import loaders, sys; loaders.kinds.parts._SMALL_BYTES = 1\n"
        "loaders.load(sys.argv[1], on_error='skip', progress=lambda *step: print(*step))"
    )
    data = write(tmp_path / "data", {"train-00000.jsonl": chats(0)})
    skip(data)
    write(data, {"train-00001.jsonl": chats(1)})
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    said = subprocess.check_output([sys.executable, "-c", script, data], text=True, env=environment)
    assert said.splitlines()[-1] == f"Reading train-00001.jsonl {len(chats(1))} {len(chats(1))}"


def test_a_failed_reading_loses_nothing_and_a_removed_shard_frees_its_room(tmp_path, reopened):
    data = write(tmp_path / "data", shard("lm", 0, 0) | {"train-00001.txt": "a b c " * 10_000})
    reopened(data)
    (before,) = cache.entries()
    with pytest.raises(ZeroDivisionError):
        skip(write(data, shard("lm", 2, 2)), progress=lambda *step: 1 / 0)
    (data / "train-00001.txt").unlink()
    assert reopened(data) == [2]
    assert cache.entries()[0].size < before.size - 100_000
    assert "b" not in only(skip(data)).fields["targets"].token_table.to_pylist()


def test_tokens_that_are_spelled_alike_or_too_frequent_for_a_tally_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(field_writer, "_MOST_COUNTED", 2)
    field = Field.from_lengths(np.array([0, 2, 1, 2, 0, 0], np.int32), [6], token_table=pa.array(list("aba")))
    empty = {"text": Field.from_lengths(field.values[:0], [], token_table=field.token_table[:0])}
    rows = np.zeros(1, np.int32), np.ones(1, np.int64), np.ones(1, np.uint64)
    piece = Piece(0, (0,), Ledger(1, 1), (), *rows, {"text": field}, {"text": Tally.of(field)})
    own, store = [Part("key", 0, [Lines(StoredFile.at(tmp_path))], 0)], Store(tmp_path)
    first = merge(store, "train", empty, own, [piece])
    for merged in (first, merge(store, "train", empty, own, first.pieces(own))):
        whole = merged.corpus.fields["text"]
        assert (whole.spell(0), whole.counts.tolist()) == (list("aabaaa"), [5, 1])


@pytest.fixture(scope="module")
def cluster():
    """Its workers are threads of this process, so that they see what a test patches."""
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(processes=False, protocol="tcp://", **settings) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("kind", "shared"), [("lm", True), ("lm", False), ("translation", True), ("speech", False)]
)
def test_workers_read_whole_files_with_or_without_the_callers_folder(
    tmp_path, monkeypatch, cluster, kind, shared
):
    data, received, receive = tmp_path / "data", [], parsing._received
    for place in range(12):
        write(data, shard(kind, place, place))
    if kind == "lm":
        write(data, {"train-00006.txt": lines(sentences(6, 100))})  # It is spread by chunks.
    monkeypatch.setattr(parsing, "_received", lambda run: received.append(type(run)) or receive(run))
    if not shared:
        monkeypatch.setattr(parsing, "_folder_in", lambda scratch: None)
    steps = []
    dataset = skip(data, kind=kind, scheduler=cluster, progress=lambda *step: steps.append(step[1:]))
    assert everything(dataset) == everything(skip(data, kind=kind, cache=False))
    assert set(received) == {parsing._Stored if shared else merging.Merged}
    assert steps == sorted(steps)
    assert steps[-1] == (sum(file.stat().st_size for file in data.iterdir()),) * 2
    assert len(list(cache.cache_folder().glob("*/build-*"))) == 1
    write(data, shard(kind, 0, 20))
    assert everything(skip(data, kind=kind)) == everything(skip(data, kind=kind, cache=False))


def test_a_worker_stays_within_the_folder(tmp_path, cluster):
    data = write(tmp_path / "data", {f"train-{n:05}.txt": lines(sentences(n)) for n in range(8)})

    def swap(label, done, total):
        if not done:
            (data / "train-00003.txt").unlink()
            (data / "train-00003.txt").symlink_to(write(tmp_path, {"other.txt": "x\n"}) / "other.txt")

    with pytest.raises(loaders.DataError, match="outside the data folder"):
        loaders.load(data, "lm", within=data, scheduler=cluster, progress=swap)

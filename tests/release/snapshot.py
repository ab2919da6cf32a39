"""What a release gives for fixed inputs: users' checkpoints, recipes and reviews depend on it.

`expected.json` is the output of this file under the released package, never under today's:

    mkdir released && git archive ff84692 loaders | tar -x -C released
    PYTHONPATH=released python tests/release/snapshot.py > tests/release/expected.json

So it may import nothing of the tests, and nothing that the release lacks.
"""

import gzip
import hashlib
import io
import json
import random
import string
import sys
import tempfile
import warnings
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import loaders
from loaders import Batching, Corpus, Loader, classic, prepare

DEMOS = Path(loaders.__file__).parent / "demo" / "data"


def digest(value):
    """Of nested lists and arrays. An array's type and shape count."""
    text = json.dumps(value, default=lambda array: [array.dtype.str, array.shape, array.tolist()])
    return hashlib.sha256(text.encode()).hexdigest()[:12]


# Reading


def described(dataset):
    result = {"splits": list(dataset)}
    for split, corpus in dataset.items():
        result[split] = {
            "ledger": asdict(corpus.ledger),
            "fingerprint": corpus.fingerprint,
            "hashes": digest(corpus.hashes),
            "places": digest([corpus.place(row) for row in range(len(corpus))]),
            "ids": digest(list(corpus)),
            **{f"field {name}": described_field(field) for name, field in corpus.fields.items()},
        }
    return result


def described_field(field):
    vocab, texts = field.vocab, [field.text(row) for row in range(len(field))]
    words = vocab and [len(vocab), digest(vocab.tokens), vocab.pad_id, vocab.unk_id, vocab.eos_id]
    return f"{field.lengths.sum()} {field.unit}, text {digest(texts)}, vocabulary {words}"


def demo(kind, **options):
    return described(loaders.load(f"demo:{kind}", on_error="skip", review=False, **options))


def written(folder, files):
    for name, content in files.items():
        (Path(folder) / name).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder) / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Path(folder)


def files(contents, **options):
    with tempfile.TemporaryDirectory() as folder:
        return described(loaders.load(written(folder, contents), on_error="skip", **options))


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, row_group_size=2)
    return buffer.getvalue()


WORDS = "<pad>\n<EOS>\nthe\ncat\nUNK\n"
PIECES = "'<pad>'\n'<EOS>'\n'the_'\n'at_'\n" + "".join(
    f"'{c}'\n" for c in "_\\;" + string.digits + string.ascii_letters
)
SIDES = {
    "train.en": b"the cat sat\n\nthe <EOS> hat\nalone\nb\xffd\nthe cat sat\n\n\n",
    "train.de": "die Katze saß\n \nder Hut\n\nschlecht\ndie Katze saß",
    "dev.en": "a cat\n",
    "dev.de": "eine\u200b Katze\n",
    "test.en": "one\ntwo\n",
    "test.de": "eins\n",
}
JSON_LINES = (
    '{"id": "a", "text": "b a <pad>", "ids": [3, 1]}\n\n{"text"\n{"id": "b", "text": "a", "ids": [2]}\n'
)
TOKENIZER = {
    "version": "1.0",
    "pre_tokenizer": {"type": "Whitespace"},
    "model": {"type": "WordLevel", "unk_token": "[UNK]", "vocab": {"a": 0, "[PAD]": 1, "[UNK]": 2}},
}
PAIRS = 'My pairs\n\nid,target,source\n1,"你好，""猫""。","Hi, cat."\n2,,empty\n3,"两\n行",two lines\n'

READINGS = {
    **{f"demo {kind}": partial(demo, kind) for kind in ("speech", "translation", "pinyin", "kbqa", "lm")},
    "demo speech, stride": partial(demo, "speech", stride=4),
    "demo translation, reversed": partial(demo, "translation", source="de", target_tokenizer="character"),
    "demo pinyin, clauses": partial(
        demo, "pinyin", keyboard="nine", clauses=True, min_length=11, max_length=50
    ),
    "demo kbqa, per answer": partial(demo, "kbqa", per_answer=True),
    "demo lm, joined": partial(demo, "lm", min_length=40),
    "parallel text": partial(files, SIDES),
    "parallel text, vocabularies": partial(
        files, SIDES | {"vocab.source.5": WORDS, "vocab.target.9": PIECES}
    ),
    "pairs in columns": partial(files, {"train.csv": PAIRS}, kind="translation"),
    "id shards": partial(
        files, {"t-train-00000-of-shuffle": "2 3 1\t3 1\n2 x\t1\n9 1\t2 1\n2\t3 1\n", "vocab.source.5": WORDS}
    ),
    "text": partial(
        files,
        {
            "a.train.txt.gz": gzip.compress(b"b a\n\na </s>\n", mtime=0),
            "a.valid.txt": "a z\n".encode("utf-16"),
        },
        separator="</s>",
    ),
    "transcripts": partial(files, {"train.txt": "a.wav\tni3 hao3\t你好\n" * 6 + "b.wav\tlv4\t绿色\n"}),
    "typed pinyin": partial(files, {"input.csv": "NUM,PINYIN,EXPECTED\n1,hao,ma,好,吗\n2,lvse,绿色\n"}),
    "questions": partial(
        files,
        {"kb.txt": "head|relation|tail\nA|by|Bo Li\nx|y\n", "qa_dev.txt": "who made [A]\tBo Li\n[B]\tA\n"},
    ),
    "json lines": partial(files, {"train.jsonl": JSON_LINES}, columns="text,ids"),
    "json lines, own tokenizer": partial(
        files,
        {"train.jsonl": JSON_LINES, "tokenizer.json": json.dumps(TOKENIZER)},
        columns="text",
        tokenizer="tokenizer.json",
    ),
    "parquet": partial(
        files,
        {"test.parquet": parquet(text=["a b", None, "好"], ids=[[1], [2], [3, 4]])},
        columns="text,ids",
        tokenizer="character",
    ),
    "manifest": partial(
        files, {"dev.tsv": "utt_id\tsamples\ttext\nu1\t16000\thi\nu2\tx\tho\nu3\t401\thi\n"}, kind="table"
    ),
}


# Planning


def lengths(count, seed=0):
    """Two skewed, related lengths. `random()` gives the same numbers in every version of Python."""
    draw = random.Random(seed).random
    source = [1 + int(90 * draw() * draw()) for _ in range(count)]
    return {"source": source, "target": [1 + int(each * (0.7 + 0.6 * draw())) for each in source]}


METHODS = {
    "random": {"batch_size": 16},
    "in order": {"batch_size": 16, "shuffle": False, "buckets": [20, 50]},
    "boundaries": {"batch_size": 16, "buckets": [10, 20, 40], "drop_last": True, "max_length": 70},
    "budget": {"max_tokens": 400},
    "budget and boundaries": {"max_tokens": 400, "batch_size": 20, "buckets": [10, 20, 40], "by": "target"},
    "searched": {"batch_size": 16, "buckets": 6},
    "searched, budget": {"max_tokens": 300, "buckets": 6, "pad_to_multiple": 8},
    "searched, quadratic": {"max_tokens": 1200, "buckets": 4, "cost": "quadratic", "drop_last": True},
    "searched, fixed shapes": {"max_tokens": 400, "buckets": 4, "fixed_shapes": True},
    "searched, recurrence": {"batch_size": 16, "buckets": 8, "max_recurrence": 0.1, "fixed_shapes": True},
    "loose sort": {"batch_size": 16, "max_recurrence": 0.1},
    "loose sort, budget": {"max_tokens": 400, "max_recurrence": 0.15, "drop_last": True},
    "full sort": {"batch_size": 16, "max_recurrence": 1, "drop_last": True},
    "shortest first": {"max_tokens": 400, "buckets": 5, "shortest_first": True},
    "packed": {"batch_size": 4, "pack": 128},
    "packed, fixed shapes": {"max_tokens": 300, "pack": 96, "fixed_shapes": True, "shuffle": False},
}


def plans(settings):
    """A small corpus, and one that is large enough to be sampled and packed in bundles."""
    result = {}
    for count, seed, epoch in [(700, 0, 0), (700, 0, 1), (700, 7, 2), (40_000, 1, 1)]:
        plan = loaders.plan(lengths(count), Batching(**settings), seed, epoch)
        order = digest([list(plan), plan.rows, dict(plan.widths), dict(plan.dropped)])
        result[f"{count} {seed} {epoch}"] = f"{len(plan)} steps {order}, boundaries {list(plan.boundaries)}"
    return result


def corpus_of(sizes):
    return Corpus.from_sequences(
        **{name: [np.arange(row, row + n) for row, n in enumerate(each)] for name, each in sizes.items()}
    )


def ranks(corpus, batching, before, steps, after):
    """Whole batches on `before` ranks, their state after `steps`, and the rest on `after` ranks."""
    first = [Loader(corpus, batching, 3, rank, before, masks=True) for rank in range(before)]
    whole = [[sorted(batch.items()) for batch in loader] for loader in first]
    first[0].set_epoch(0)
    list(islice(first[0], steps))
    state, rest = first[0].state_dict(), []
    for rank in range(after):
        loader = Loader(corpus, batching, 3, rank, after, time_major=True)
        loader.load_state_dict(state)
        resumed = {key: value for key, value in loader.state_dict().items() if value != state[key]}
        rest.append([sorted(batch.items()) for batch in loader])
    return {"epoch": digest(whole), "state": state, "resumed": resumed, "rest": digest(rest)}


def sharded(settings):
    batching = Batching(**{"max_length": settings.get("pack")} | settings)
    return ranks(corpus_of(lengths(500)), batching, 3, 4, 2)


def regrouped(sizes, world_size, **settings):
    """Too few examples to split a batch, so the last ones are sorted and cut anew."""
    return ranks(corpus_of({"x": sizes}), Batching(max_tokens=8, **settings), world_size, 1, 1)


def classic_batches(name, **options):
    batches = getattr(classic, name)(f"demo:{name}", on_error="skip", review=False, **options)
    if name == "kbqa":
        batches = [b | {"ans_set_labels_list": list(map(sorted, b["ans_set_labels_list"]))} for b in batches]
    return digest(list(batches))


# Preparing


def prepared(name, *sources, **options):
    with tempfile.TemporaryDirectory() as folder:
        account = getattr(prepare, name)(*(DEMOS / source for source in sources), folder, **options)
        contents = {file: (Path(folder) / file).read_text("utf-8") for file in account.files}
    return {"account": str(account), **{file: digest(text) for file, text in contents.items()}}


PARALLEL = ("translation", "translation/train.en", "translation/train.de")

CASES = {
    **{f"read: {name}": case for name, case in READINGS.items()},
    **{f"plan: {name}": partial(plans, settings) for name, settings in METHODS.items()},
    **{f"ranks: {name}": partial(sharded, settings) for name, settings in METHODS.items()},
    "ranks: regrouped": partial(regrouped, [8, 1, 8, 2, 8, 2, 8, 1, 8, 8, 8, 8], 5, shuffle=False),
    "ranks: regrouped, buckets": partial(
        regrouped, [8, 2, 8, 8, 8, 8, 8, 4, 8, 8, 8, 8, 1], 4, buckets=[2, 3, 5]
    ),
    "ranks: regrouped, fixed shapes": partial(
        regrouped, [8, 8, 8, 2, 1, 2, 2, 8, 2, 8, 8, 8, 2, 8], 5, buckets=[2, 3], fixed_shapes=True
    ),
    **{
        f"classic: {name}": partial(classic_batches, name) for name in ("translation", "pinyin", "kbqa", "lm")
    },
    "classic: speech": partial(classic_batches, "speech", split=["dev", "test"], batch_size=4),
    "prepare: subwords": partial(prepared, *PARALLEL, source_vocab_size=300, num_shards=2),
    "prepare: tokens": partial(prepared, *PARALLEL, vocab_type="token", source_vocab_size=90, num_shards=1),
    "prepare: lm": partial(prepared, "lm", "translation/train.en"),
    "prepare: lm, capped": partial(prepared, "lm", "lm", vocab_size=200),
}


def snapshot(name):
    with warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(CASES[name]()))


if __name__ == "__main__":
    json.dump({name: snapshot(name) for name in CASES}, sys.stdout, indent=1)
    print()

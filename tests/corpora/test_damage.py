"""Damaged input gives a finding or a DataError, never another exception, and the ledger still balances."""

import gzip
import io
import os
import random

import pandas as pd
import pytest

import loaders
from loaders.formats.tfrecord import frame
from tests.corpora.helpers import frames, id_pair, skip, texts, utterance, write

VOCAB = "'<pad>'\n'<EOS>'\n'a_'\n" + "".join(f"'{c}'\n" for c in "_\\u;0123456789ab")
PARQUET = io.BytesIO()
pd.DataFrame({"text": ["a b", "c"], "input_ids": [[1], [2, 3]]}).to_parquet(PARQUET)
SPEECH = utterance(frames(4, 2), "AB", utterance_id="u")
CORPORA = {
    "speech": {"a.tfrecords": SPEECH * 3, "b.tfrecords": gzip.compress(SPEECH * 2, mtime=0)},
    "translation parallel": {"train.en": "a b\nb\n", "train.de": "é\nb a\n", "vocab.source.9": VOCAB},
    "translation pairs": {"p.csv": 'source,target\n"a, b",c\nd,"e ""f"""\n'},
    "translation ids": {"t-train-00000-of-shuffle": "2 1\t3 1\n4 1\t2 1\n", "vocab.target.9": VOCAB},
    "translation records": {"t-train-00000-of-00001": id_pair([2, 1], [3, 1]) * 3},
    "kbqa": {
        "kb.txt": "A|r|B, C\nB|r|C\n",
        "qa_dev.txt": "of [A]\tB|C\n[B] is\tC\n",
        "entity/kb_entity_dict.txt": "0\tA\n",
        "qa_dev_qtype.txt": "x\ny\n",
    },
    "lm": {"train.txt": "a b\n\nb <eos>\n", "test.txt": "a\n", "token2id.txt": "a\t0\nb\t1\n<eos>\t2\n"},
    "table json": {"t.jsonl": '{"text": "a b", "input_ids": [1, 2]}\n{"text": "c", "input_ids": [3]}\n'},
    "table manifest": {"t.tsv": "utt_id\tsamples\nu1\t16000\nu2\t400\n"},
    "table parquet": {"t.parquet": PARQUET.getvalue()},
}
JUNK = [
    b"\n",
    b"\r",
    b"\t",
    b'"',
    b"|",
    b"[",
    b"]",
    b",",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"9" * 30,
    b"-",
    b" ",
    b"\\",
]
ROUNDS = int(os.environ.get("BATCHLENS_DAMAGE_ROUNDS", 40))


def damage(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        data = rng.choice(
            [
                data[:at],
                data[:at] + data[at + rng.randint(1, 6) :],
                data[:at] + rng.choice(JUNK) + data[at:],
                data[:at] + rng.randbytes(1) + data[at + 1 :],
            ]
        )
    return data


@pytest.mark.parametrize("name", CORPORA)
def test_damage_costs_only_the_damaged_rows(tmp_path, name):
    kind = name.split()[0]
    clean = loaders.load(write(tmp_path, CORPORA[name]))
    assert clean.kind == kind
    opened = reported = 0
    for seed in range(ROUNDS):
        rng, files = random.Random(seed), dict(CORPORA[name])
        victim = rng.choice(list(files))
        data = files[victim].encode() if isinstance(files[victim], str) else files[victim]
        # Half of the damage to records lies behind sound CRCs.
        reframe = (victim == "a.tfrecords" or name.endswith("records")) and seed % 2
        files[victim] = (
            frame(damage(data[12 : len(data) // 3 - 4], rng)) + data if reframe else damage(data, rng)
        )
        try:
            dataset = skip(write(tmp_path, files), kind=rng.choice([None, kind]), cache=False)
        except loaders.DataError as error:
            assert error.file, f"seed {seed}"  # noqa: PT017
            continue
        loaders.check(dataset)
        opened += any(map(len, dataset.values()))
        reported += any(finding.severity == "error" for finding in dataset.findings)
        for split, corpus in dataset.items():
            assert corpus.ledger.used == len(corpus) == len(list(corpus)) == len(texts(corpus)), (
                f"seed {seed}"
            )
            errors = [f for f in dataset.findings if f.split == split and f.severity == "error"]
            assert bool(errors) == bool(corpus.ledger.rejected), f"seed {seed}"
            if reframe and victim in corpus.origin.files:
                assert texts(corpus)[-3:] == texts(clean[split]), f"seed {seed}"
            if corpus.origin.files == (victim,) and not corpus.origin.field_files and is_text(name):
                assert corpus.ledger.read == count_lines(files[victim]), f"seed {seed}"
    # Parquet is read from its footer, so a cut or a shift loses the whole file.
    assert opened >= (1 if name == "table parquet" else ROUNDS / 4)
    assert reported >= (0 if name == "table parquet" else ROUNDS / 8)


def is_text(name):
    return all(isinstance(content, str) for content in CORPORA[name].values())


def count_lines(data):
    end = b"\n" if b"\n" in data else b"\r"
    return len(data.removesuffix(end).split(end))

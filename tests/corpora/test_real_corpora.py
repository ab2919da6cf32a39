"""The published figures of real corpora."""

import numpy as np
import pytest

import loaders
from loaders.core.vocab import MISSING
from loaders.formats.tfrecord import payloads, record_chunks
from loaders.io.files import StoredFile
from tests.corpora.helpers import lines, only, skip, texts

ENGLISH, GERMAN, CHINESE = (f"newstest2019-{name}.txt" for name in ("src.eng", "ref.deu", "ref.zho-CN"))


def sizes(dataset):
    return {split: len(corpus) for split, corpus in dataset.items()}


def test_speech(real_data):
    dataset = loaders.load(real_data / "speech/processed")
    assert sizes(dataset) == {"dev-clean": 5, "test-clean": 6}
    files = (real_data / "speech/LibriSpeech/dev-clean").rglob("*.trans.txt")
    transcripts = {line.split(" ", 1)[1] for file in files for line in file.read_text().splitlines()}
    assert {labels for _, labels in texts(dataset["dev-clean"])} <= transcripts
    assert not loaders.check(dataset).findings


def test_records_of_another_schema(real_data):
    folder = real_data / "speech/audioset"
    found = [
        p
        for file in folder.iterdir()
        for chunk in record_chunks(StoredFile.at(file))
        for p in payloads(chunk)[1]
    ]
    assert (len(found), None in found) == (42, False)
    with pytest.raises(loaders.DataError, match=r"audio_embedding.*video_id"):
        loaders.load(folder, "speech")


def test_manifests(real_data):
    dataset = loaders.load(real_data / "speech/manifests")
    figures = {split: (len(c), c.lengths().min(), c.lengths().max()) for split, c in dataset.items()}
    assert figures == {"train-clean-100": (28_539, 140, 2_451), "dev-clean": (2_703, 143, 3_263)}


@pytest.mark.parametrize("target", [GERMAN, CHINESE])
def test_ntrex(real_data, target):
    folder = real_data / "translation/ntrex"
    dataset = loaders.load(folder, source=ENGLISH, target=target)
    words = [len(line.split()) + 1 for line in (folder / ENGLISH).read_bytes().split(b"\n")[:-1]]
    assert (len(only(dataset)), only(dataset).lengths("source").tolist()) == (1_997, words)
    result = loaders.check(dataset)
    assert (result.errors, result.warnings < 10) == (0, True)


def test_ntrex_shards_decode_to_the_text_and_the_text_encodes_to_them(real_data):
    folder, shards = real_data / "translation/ntrex", real_data / "translation/ntrex-shards"
    stored = loaders.load(shards)["train"]
    assert [len(field.vocab) for field in stored.fields.values()] == [2_005, 2_006]
    sides = (
        [line.strip().decode() for line in (folder / n).read_bytes().split(b"\n")[:-1]]
        for n in (ENGLISH, GERMAN)
    )
    assert sorted(texts(stored)) == sorted(zip(*sides, strict=True))
    vocabs = {f"{side}_vocab": shards / f"vocab.{side}.2000" for side in ("source", "target")}
    assert sorted(only(loaders.load(folder, target="deu", **vocabs)).hashes) == sorted(stored.hashes)


@pytest.mark.parametrize(("name", "pairs"), [("t2t", 8_941), ("tatoeba", 29_155)])
def test_translation_pairs(real_data, name, pairs):
    dataset = loaders.load(real_data / "translation" / name)
    result = loaders.check(dataset)
    # The WMT shard is partly crawled, and some hundreds of its pairs are in other languages.
    warnings = sum(f.code != "wrong-language" or name != "t2t" for f in result.findings)
    assert (len(only(dataset)), result.errors, warnings < 0.03 * pairs) == (pairs, 0, True)


def test_metaqa(real_data):
    folder = real_data / "kbqa/MetaQA"
    dataset = loaders.load(folder)
    assert sizes(dataset) == {"1-hop/dev": 9_992, "2-hop/dev": 14_872, "3-hop/dev": 14_274}
    assert list(sizes(loaders.load(folder, per_answer=True)).values()) == [18_985, 93_898, 188_097]
    assert [corpus.lengths("question").max() for corpus in dataset.values()] == [11, 13, 16]
    assert (len(dataset.tables["entities"]), len(dataset.tables["kb"]), dataset.findings) == (
        43_234,
        8_107,
        (),
    )


def test_metaqa_faults(real_data):
    dataset = skip(real_data / "kbqa/MetaQA/1-hop/vanilla/qa_dev.txt")
    result = loaders.check(dataset)
    assert lines(result.findings, "split-answer") == [732, 8795]
    assert (
        len(
            {
                dataset["dev"].text(line - 1, "question")
                for line in lines(result.findings, "conflicting-labels")
            }
        )
        == 2
    )
    assert (result.errors, lines(result.findings, "partial-kb"), result.warnings < 10) == (0, [None], True)


def test_wikitext(real_data):
    dataset = loaders.load(real_data / "lm/wikitext-2")
    assert sizes(dataset) == {"dev": 2_461, "test": 2_891}
    assert [(corpus.lengths("targets") - 1).sum() for corpus in dataset.values()] == [213_886, 241_211]
    field = dataset["test"].fields["targets"]
    unknown = field.counts[field.lookup == MISSING]
    assert (unknown.sum(), np.count_nonzero(unknown)) == (11_896, 4_551)
    found = [(f.code, f.split) for f in loaders.check(dataset).findings if not f.code.startswith("near-")]
    assert {key: found.count(key) for key in found} == {
        ("duplicate", "dev"): 143,
        ("duplicate", "test"): 222,
        ("split-overlap", "test"): 189,
    }


def test_cntk(real_data):
    corpus = only(loaders.load(real_data / "lm/cntk-tiny", min_length=3))
    batches = list(loaders.Loader(corpus, loaders.Batching(batch_size=2, shuffle=False)))
    assert (len(batches), len(corpus), sum(batch["targets_length"].sum() for batch in batches)) == (
        24,
        48,
        192,
    )

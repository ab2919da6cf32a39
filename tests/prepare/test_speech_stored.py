"""Stored speech equals the speech that `load` serves from its audio."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import loaders
from loaders import Batching, DataError, Loader
from loaders.analysis import listening
from loaders.kinds.source_rows import source_rows
from loaders.prepare import speech_loaded
from tests.audio import layouts
from tests.audio.layouts import LAYOUTS, SAID, lines, record
from tests.corpora.helpers import clean, skip, write
from tests.corpora.models import sentencepiece_model, word_level
from tests.prepare.helpers import contents, run_command
from tests.training.helpers import assert_same

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TEXTS = ["今天天气很好", 'HELLO, "WORLD".\\\x7f', "the cat sat 42 ."]


@pytest.fixture
def raw(tmp_path):
    return tmp_path / "raw"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def manifest(folder, texts=TEXTS, split="train"):
    record(folder / "a.wav")
    rows = ({"audio_filepath": "a.wav", "duration": 0.9 - at / 10, "text": t} for at, t in enumerate(texts))
    return write(folder, {f"{split}.jsonl": lines(*rows)})


def traits(corpus):
    feats, labels = corpus.fields.values()
    vocab = labels.vocab
    names = [corpus.meta[key].to_pylist() for key in ("id", "speaker") if key in corpus.meta]
    marks = vocab.pad_id, vocab.unk_id, vocab.eos_id, vocab.style, vocab.rules
    return names, feats.seconds, feats.unit, labels.unit, vocab.tokens, marks


def assert_stored(raw, out, **options):
    """Both corpora, once they are known to give the same batches."""
    account = loaders.prepare.speech(raw, out, **options)
    live, stored = loaders.load(raw, "speech", **options), clean(out)
    assert (list(stored), account.rows_out) == (list(live), sum(map(len, live.values())))
    for split in live:
        assert traits(stored[split]) == traits(live[split])
        assert_same(*(list(Loader(each[split], Batching(batch_size=2))) for each in (stored, live)))
    return live, stored


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_stored_and_still_plays_after_a_move(tmp_path, layout):
    layout(tmp_path / "old/raw")
    assert_stored(tmp_path / "old/raw", tmp_path / "old/out", num_mels=23)
    stored = clean(shutil.move(tmp_path / "old", tmp_path / "new") / "out")
    clips = (listening.clip_of(stored, c, row, None) for c in stored.values() for row in range(len(c)))
    for clip, said in zip(clips, SAID, strict=True):
        np.testing.assert_array_equal(listening.sound_of(clip).samples, said.samples)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"features": "mfcc", "vocab_size": 9},
        {"features": "waveform", "sample_rate": 8000, "tokenizer": "whitespace"},
        {"sample_rate": 22_050, "tokenizer": "tokenizer.json"},
        {"tokenizer": "pieces.model"},
        {"tokenizer": "whitespace", "vocab": "dict.txt", "vocab_format": "fairseq"},
    ],
)
def test_any_features_and_alphabet(raw, out, options):
    write(manifest(raw), {"tokenizer.json": word_level(), "dict.txt": "cat 2\n<s> 1 #fairseq:overwrite\n"})
    if "pieces.model" in options.values():
        sentencepiece_model(raw / "pieces.model", TEXTS)
    live, stored = assert_stored(raw / "train.jsonl", out, **options)
    assert stored["train"].fields["labels"].vocab.aliases == live["train"].fields["labels"].vocab.aliases
    assert options or [stored["train"].text(row, "labels") for row in range(3)] == TEXTS
    assert loaders.check(stored).errors == loaders.check(live).errors
    for part in ("train", "train/train.tfrecords"):
        assert clean(out / part)["train"].fingerprint == stored["train"].fingerprint


@pytest.mark.parametrize("features", ["fbank", "waveform"])
def test_tensorflow_parses_the_records(raw, out, features):
    tf = pytest.importorskip("tensorflow")
    layouts.lhotse_cuts(raw)
    live, _ = assert_stored(raw, out, features=features)
    numbers = ("seq_len", "audio_start_us", "audio_duration_us", "audio_channel")
    context = {key: tf.io.FixedLenFeature([], tf.int64) for key in numbers}
    context["labels"] = tf.io.RaggedFeature(tf.int64)
    payload = next(iter(tf.data.TFRecordDataset(str(out / "dev/dev.tfrecords"))))
    head, lists = tf.io.parse_single_sequence_example(
        payload, context, {"feats": tf.io.RaggedFeature(tf.float32)}
    )
    expected = live["dev"][0]
    assert [int(head[key]) for key in numbers] == [len(expected["feats"]), 250_000, 500_000, 1]
    np.testing.assert_array_equal(head["labels"], expected["labels"])
    np.testing.assert_array_equal(lists["feats"].to_tensor(), np.atleast_2d(expected["feats"]))


def test_every_row_is_accounted_for(raw, out, monkeypatch):
    monkeypatch.setattr(speech_loaded, "MAX_RECORD_BYTES", 35_000)
    record(raw / "long.wav", SAID[4].samples)
    record(raw / "loud.wav", SAID[0].samples * 1e30, subtype="FLOAT")
    write(manifest(raw), {"junk.wav": "junk"})
    rows = [("a", 1), ("gone", 1), ("gone", None), ("junk", 1), ("a", 0.001), ("long", 1.5), ("loud", 1)]
    listed = ({"audio_filepath": f"{name}.wav", "duration": seconds, "text": "A"} for name, seconds in rows)
    account = loaders.prepare.speech(write(raw, {"train.jsonl": lines(*listed, "{")}), out)
    assert {place.line: place.reason for place in account.places} == {
        2: "missing audio",
        3: "missing audio",
        4: "unreadable audio",
        5: "audio too short",
        6: "audio too long",
        7: "features not finite",
        8: "malformed row",
    }
    assert (account.rows_in, account.rows_out, len(clean(out)["train"])) == (8, 1, 1)


def test_a_lost_decision_warns_and_a_changed_row_or_a_bad_vocabulary_stops_the_run(raw, out):
    loaders.decide(skip(manifest(raw, ["A", "B"]), kind="speech"), "exclude", [("train.jsonl", 2)])
    with pytest.raises(DataError, match="in another form"):
        loaders.prepare.speech(manifest(raw, ["A", "C"]), out)
    with pytest.warns(UserWarning, match="Nothing was excluded"):
        assert "Nothing was excluded" in loaders.prepare.speech(manifest(raw, ["A"]), out).notes[-1]
    with pytest.raises(DataError, match="repeats line 1"):
        loaders.prepare.speech(write(raw, {"vocab.txt": "A\nA\n"}) / "train.jsonl", out, vocab="vocab.txt")


def test_unknown_tokens_are_noted(raw, out):
    account = loaders.prepare.speech(manifest(manifest(raw, ["好"]), ["好坏坏"], "dev"), out)
    assert account.notes[-1].startswith('Stored as unknown in dev: 2 tokens, most often "坏". To keep')


@pytest.mark.parametrize("options", [{}, {"features": "mfcc"}])
def test_gsm_is_read_and_a_flac_without_a_length_is_left_out_for_that(raw, out, options):
    record(raw / "gsm.wav", SAID[0].samples, 8000, subtype="GSM610")
    write(raw, {"all.trans.txt": "gsm A\n"})
    assert loaders.prepare.speech(raw, out, **options).left_out == {}
    assert next(iter(clean(out).values())).lengths("feats").tolist() == [199]
    flac = bytearray(record(raw / "piped.flac").read_bytes())
    flac[22:26] = bytes(4)  # The count of samples in STREAMINFO.
    (raw / "piped.flac").write_bytes(flac)
    record(raw / "fine.flac")
    write(raw, {"all.trans.txt": "fine A\npiped B\n"})
    (raw / "gsm.wav").unlink()
    (place,) = loaders.prepare.speech(raw, out, **options).places
    assert "its header gives no length" in place.detail


def test_the_recipes_records_name_the_option_that_keeps_other_characters(raw, out):
    record(raw / "a.flac")
    with pytest.raises(DataError, match="--features mfcc"):
        loaders.prepare.speech(write(raw, {"all.trans.txt": "a HELLO, WORLD.\n"}), out)
    record(raw / "b.flac")
    account = loaders.prepare.speech(write(raw, {"all.trans.txt": "a 你好\nb HI\n"}), out)
    assert (account.rows_out, "--features mfcc" in account.notes[0]) == (1, True)
    assert loaders.prepare.speech(raw, out, features="mfcc").rows_out == 2


@pytest.mark.parametrize(
    ("layout", "options"),
    [(layouts.kaldi, {}), (layouts.librispeech, {}), (layouts.librispeech, {"num_mels": 9})],
)
def test_a_review_of_the_speech_is_obeyed(raw, out, layout, options):
    layout(raw)
    live = skip(raw, kind="speech")
    loaders.decide(live, "exclude", [live["train"].place(0)])
    loaders.decide(live, "correct", [live["train"].place(1)], text={"text": "QUIZ"})
    account = loaders.prepare.speech(raw, out, **options)
    assert (account.left_out, account.corrected) == ({"excluded by the review": 1}, 1)
    assert [(place.file, place.line) for place in account.places] == [live["train"].place(0)]
    assert [clean(out)["train"].text(row, "labels") for row in range(2)] == ["QUIZ", SAID[2].text]
    assert loaders.prepare.speech(raw, out, review=False, **options).left_out == {}


@pytest.mark.parametrize(
    ("tokenizer", "old", "new"),
    [("character", "the cat sat 42 .", "24<unk>"), ("whitespace", TEXTS[2], "42 cat")],
)
def test_records_are_corrected_in_their_own_tokens_and_copied(raw, out, tmp_path, tokenizer, old, new):
    loaders.prepare.speech(manifest(raw), out, features="waveform", tokenizer=tokenizer)
    place = (stored := clean(out))["train"].place(2)
    assert source_rows(stored).texts([place]) == {place: {"labels": old}}
    with pytest.raises(ValueError, match='"Q" is not in the vocabulary'):
        loaders.decide(stored, "correct", [place], text={"labels": "Q"})
    loaders.decide(stored, "correct", [place], text={"labels": new})
    loaders.export(loaders.load(out), tmp_path / "copy")
    for corpus in (loaders.load(each)["train"] for each in (out, tmp_path / "copy")):
        assert corpus.text(2, "labels") == new
        np.testing.assert_array_equal(corpus[2]["feats"], stored["train"][2]["feats"])


def test_a_split_joins_only_those_with_its_features_and_ids(raw, out):
    write(manifest(manifest(raw), ["cat"], "dev"), {"tokenizer.json": word_level()})
    for split in ("train", "dev"):
        loaders.prepare.speech(raw / f"{split}.jsonl", out, tokenizer="tokenizer.json")
    assert list(clean(out)) == ["train", "dev"]
    before = contents(out)
    layouts.librispeech(raw / "libri")
    for source in ("dev.jsonl", "libri/dev"):
        with pytest.raises(DataError, match="cannot join"):
            loaders.prepare.speech(raw / source, out)
    assert contents(out) == before
    loaders.prepare.speech(raw / "libri", out)
    assert sorted(contents(out)) == ["dev/dev.tfrecords", "train/train.tfrecords"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (None, None, "need the batchlens-speech.toml"),
        ("format = 1", "format = 2", "Upgrade"),
        ("tokens = [", "tokens = [3,", "damaged"),
        ("pad_id = 0", "pad_id = 99", "damaged"),
        ("sample_rate", "rate", "lacks 'sample_rate'"),
        ('"A"', '"Ä"', "differ from those of dev/"),
    ],
)
def test_records_are_never_read_without_their_own_description(raw, out, old, new, message):
    layouts.nemo(raw)
    loaders.prepare.speech(raw, out)
    if not old:
        (out / "dev/batchlens-speech.toml").unlink()
    else:
        write(
            out,
            {"dev/batchlens-speech.toml": (out / "dev/batchlens-speech.toml").read_text().replace(old, new)},
        )
    with pytest.raises(DataError, match=message):
        loaders.load(out)


def test_the_recipes_records_are_not_mixed_with_described_ones(raw, out, tmp_path):
    layouts.librispeech(raw)
    loaders.prepare.speech(raw / "train", out, features="mfcc")
    shutil.move(loaders.prepare.speech(raw / "dev", tmp_path / "old").folder / "dev", out)
    with pytest.raises(DataError, match="does not describe these records"):
        loaders.load(out)


@pytest.mark.parametrize("layout", [layouts.nemo, layouts.kaldi, layouts.librispeech])
def test_records_can_be_written_beside_their_source_twice(raw, layout):
    layout(raw)
    before = contents(raw)
    assert [loaders.prepare.speech(raw, raw, num_mels=9).rows_out for _ in range(2)] == [5, 5]
    assert before.items() < contents(raw).items()


@pytest.mark.parametrize("duration", [1, None])
def test_audio_outside_the_data_folder_stops_the_run(raw, tmp_path, duration):
    record(tmp_path / "private.wav")
    rows = (
        {"audio_filepath": name, "duration": duration, "text": "A"} for name in ("a.wav", "../private.wav")
    )
    write(manifest(raw), {"train.jsonl": lines(*rows)})
    with pytest.raises(DataError, match="outside the data folder"):
        loaders.prepare.speech(raw, raw / "out", within=raw)
    assert not (raw / "out").exists()


def test_what_cannot_be_stored_is_refused(raw, out):
    with pytest.raises(DataError, match="These are records"):
        loaders.prepare.speech("demo:speech", out)
    with pytest.raises(ValueError, match="stride changes nothing"):
        loaders.prepare.speech(manifest(raw), out, stride=4)


def test_the_command_takes_the_options_of_load(raw, out, tmp_path, capsys):
    record(tmp_path / "far/a.wav")
    write(raw, {"train.csv": "path;said;meant\na.wav;嗯 好;好\n", "dev.csv": "junk\n"})
    flags = [
        "--files",
        "train.csv",
        "--transcript",
        "meant",
        "--audio-root",
        tmp_path / "far",
        "--num-mels",
        9,
    ]
    assert run_command("prepare", "speech", raw, "-o", out, "--json", *flags) == 0
    assert json.loads(capsys.readouterr().out)["files"] == [
        "train/batchlens-speech.toml",
        "train/train.tfrecords",
    ]
    assert (clean(out)["train"].text(0, "labels"), clean(out)["train"][0]["feats"].shape) == ("好", (100, 9))


def test_the_first_format_still_opens():
    stored = clean(Path(__file__).parents[1] / "formats/speech-1")
    fbank = stored["train"]
    assert (fbank.text(0, "labels"), fbank[0]["labels"].tolist()) == ("你好, A", [5, 6, 3, 2, 4])
    assert (fbank[0]["feats"].shape, fbank.fields["feats"].seconds) == ((5, 4), 0.01)
    assert [fbank.meta[key][0].as_py() for key in ("id", "offset", "seconds", "channel")] == [
        "u1",
        0.25,
        0.05,
        1,
    ]

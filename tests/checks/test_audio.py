"""Manifests with and without their audio."""

import os
import random
import shutil

import numpy as np
import pytest
import soundfile

import loaders
from loaders.audio import files
from tests.checks.helpers import ENGLISH, SENTENCES, as_json, summary
from tests.corpora.helpers import skip, write


def noise(seconds=2.0, seed=0, rate=16000):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * rate))


def record(folder, *names, seconds=2.0):
    for seed, name in enumerate(names):
        soundfile.write(folder / name, noise(seconds, seed), 16000)


def row(name, text=0, duration=2.0, **more):
    text = " ".join(np.roll(list("abcdefghij"), text)).replace(" ", "e") if isinstance(text, int) else text
    return {"audio_filepath": name, "duration": duration, "text": text, **more}


def checked(folder, options, train, dev=()):
    manifests = {"train.jsonl": as_json(train)} | ({"dev.jsonl": as_json(dev)} if dev else {})
    return loaders.check(skip(write(folder, manifests), **options))


def faults(result):
    return [(f.line, f.code, f.severity) for f in result.findings]


def test_a_missing_file_a_rushed_sentence_and_a_leak_are_each_found(tmp_path):
    record(tmp_path, "a.wav", "b.wav")
    record(tmp_path, "short.wav", seconds=0.2)
    train = [row("a.wav", 0), row("gone.wav", 1), row("short.wav", ENGLISH[2], 0.2)]
    result = checked(tmp_path, {}, train, [row("b.wav", 3), row("./a.wav", 4)])
    assert summary(result.findings, "missing-audio", "speech-rate", "split-overlap") == [
        ("missing-audio", "train.jsonl", 2),
        ("speech-rate", "train.jsonl", 3),
        ("split-overlap", "dev.jsonl", 2),
    ]
    assert next(f.twins for f in result.findings if f.code == "split-overlap") == (("train.jsonl", 1),)


@pytest.mark.parametrize(("name", "cause"), [("{}.wav", "audio_root"), ("sox {}.wav - |", "command")])
def test_wholly_absent_audio_is_one_finding(tmp_path, name, cause):
    rows = [row(name.format(n), n) for n in range(5)]
    (finding,) = checked(tmp_path, {}, rows).findings
    assert (finding.code, finding.severity, finding.line) == ("missing-audio", "error", None)
    assert cause in finding.message
    assert faults(checked(tmp_path, {"audio_root": "."}, rows)) == [(None, "missing-audio", "error")]
    assert checked(tmp_path, {"kind": "table"}, rows).verdict == "ready"


@pytest.mark.parametrize("seed", range(3))
def test_segments_leak_just_where_they_overlap_in_time(tmp_path, seed):
    draw = random.Random(seed)
    train, dev = (
        [(draw.choice("ab"), draw.randrange(120) / 2, draw.randrange(1, 8) / 2) for _ in range(15)]
        for _ in range(2)
    )
    rows = ([row(f"{f}.wav", "yes", n, offset=at) for f, at, n in each] for each in (train, dev))
    found = {f.line: f.twins for f in checked(tmp_path, {}, *rows).findings if f.code == "split-overlap"}
    expected = {
        line: tuple(
            ("train.jsonl", other)
            for other, (g, start, m) in enumerate(train, 1)
            if f == g and start < at + n and at < start + m
        )
        for line, (f, at, n) in enumerate(dev, 1)
    }
    assert found == {line: twins for line, twins in expected.items() if twins} != {}


def test_one_recording_with_two_transcripts_or_twice_with_one(tmp_path):
    rows = [row("a.wav", 0), row("a.wav", 1, 2.04), row("b.wav", 2, id="x"), row("b.wav", 2, id="y")]
    rows += [row("c.wav", 3, offset=0, id="z"), row("c.wav", 4, offset=2, id="z")]
    record(tmp_path, "a.wav", "b.wav")
    record(tmp_path, "x.wav", "y.wav", "c.wav", seconds=4)
    assert [(f.line, f.code) for f in checked(tmp_path, {}, rows).findings] == [
        (1, "conflicting-labels"),
        (2, "conflicting-labels"),
        (4, "duplicate"),
        (6, "repeated-id"),
    ]


def test_a_copy_in_another_format_leaks_until_the_first_is_excluded(tmp_path):
    record(tmp_path, "a.wav", "b.wav")
    samples = soundfile.read(tmp_path / "a.wav", dtype="int16")[0]
    soundfile.write(tmp_path / "copy.flac", samples, 16000)
    soundfile.write(tmp_path / "alike.wav", np.concatenate([samples[:-9], samples[:9]]), 16000)
    rows = [row("a.wav", 0), row("b.wav", 1)], [row("copy.flac", 2), row("alike.wav", 3)]
    result = checked(tmp_path, {}, *rows)
    assert summary(result.findings) == [("split-overlap", "dev.jsonl", 1)]
    loaders.decide(result.dataset, "exclude", "split-overlap")
    assert loaders.check(skip(tmp_path)).verdict == "ready"


@pytest.mark.parametrize("hours", [10, 0])
def test_errors_are_just_the_rows_that_training_stops_at(tmp_path, hours):
    record(tmp_path, "cut.flac", "cut.wav", "cut.mp3", *(f"{n}.wav" for n in range(6)), "a.ogg", "b.mp3")
    for name in ("cut.flac", "cut.wav", "cut.mp3"):
        os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
    (tmp_path / "junk.wav").write_bytes(b"not audio" * 50)
    rows = [row("cut.flac"), row("cut.wav"), row("cut.mp3"), row("junk.wav"), row("0.wav", duration=2.6)]
    rows += [row("1.wav", "no", 0.3, offset=2.5), row("2.wav", duration=2.4), row("3.wav", duration=1.5)]
    rows += [row("4.wav", duration=2.04), row("5.wav", duration=1.5, offset=0.2), row("a.ogg"), row("b.mp3")]
    rows += [row("cut.flac", "no", 0.5, offset=0.1)]
    result = checked(tmp_path, {"features": "fbank", "decode_hours": hours}, rows)
    assert faults(result) == [
        *((line, "bad-audio", "error") for line in (1, 2, 3, 4)),
        *((line, "duration-mismatch", "error") for line in (5, 6)),
        *((line, "duration-mismatch", "warning") for line in (7, 8)),
    ]
    assert any("sample of 0" in note for note in result.notes) == (hours == 0)
    corpus = result.dataset["train"]
    for at in range(6):
        with pytest.raises(loaders.DataError):
            corpus[at]
    assert all(len(corpus[at]["feats"]) for at in range(6, len(rows)))


def test_silence_clipping_and_an_odd_rate(tmp_path):
    tone = np.sin(np.arange(32000) * 2 * np.pi * 100 / 16000)
    sounds = [tone * 0.9, noise() / 20, np.zeros(32000), noise(seed=1) / 500, (3 * tone).clip(-1, 1) / 2]
    for at, samples in enumerate(sounds):
        soundfile.write(tmp_path / f"{at}.wav", samples, 16000)
    soundfile.write(tmp_path / "phone.wav", noise(rate=8000), 8000)
    result = checked(tmp_path, {}, [*(row(f"{n}.wav", n) for n in range(5)), row("phone.wav", 5)])
    codes = [(None, "mixed-sample-rates"), (3, "silent-audio"), (4, "silent-audio"), (5, "clipped-audio")]
    assert [each[:2] for each in faults(result)] == codes
    assert "8,000 Hz: phone.wav" in result.findings[0].message


def cut(name, channel=0, start=0.0, said=2.0):
    source = {"type": "file", "channels": [0, 1], "source": "call.wav"}
    recording = {
        "id": "r",
        "sources": [source],
        "sampling_rate": 16000,
        "num_samples": 64000,
        "duration": 4.0,
    }
    supervision = {"id": name, "recording_id": "r", "start": 0, "duration": said, "channel": channel}
    supervisions = [supervision | {"text": f"this is {name}"}]
    parts = {"start": start, "duration": 2.0, "channel": channel, "supervisions": supervisions}
    return {"id": name, **parts, "recording": recording | {"channel_ids": [0, 1]}, "type": "MonoCut"}


def test_cuts_go_by_their_channel_and_hold_their_supervisions(tmp_path):
    right = np.concatenate([noise(seed=1), np.zeros(32000)])
    soundfile.write(tmp_path / "call.wav", np.column_stack([noise(4), right]), 16000)
    result = checked(tmp_path, {}, [cut("a"), cut("b", 0, 2, said=2.3)], [cut("c", 1), cut("d", 1, 2)])
    assert summary(result.findings) == [
        ("duration-mismatch", "train.jsonl", 2),
        ("silent-audio", "dev.jsonl", 2),
    ]


def test_a_file_is_not_opened_for_each_segment_nor_again_until_it_changes(tmp_path, monkeypatch):
    record(tmp_path, "long.flac", "other.flac", seconds=20)
    opened, open_audio = [], files._opened
    monkeypatch.setattr(
        files, "_opened", lambda file, **how: opened.append(file.name) or open_audio(file, **how)
    )
    rows = [row("long.flac", n, offset=2 * n) for n in range(10)] + [row("other.flac", offset=0)]
    assert not checked(tmp_path, {"features": "fbank"}, rows).findings
    assert 0 < opened.count("long.flac") <= 2
    opened.clear()
    soundfile.write(tmp_path / "other.flac", np.zeros(32000), 16000)
    assert faults(checked(tmp_path, {"features": "fbank"}, rows[1:])) == [(10, "silent-audio", "warning")]
    assert set(opened) == {"other.flac"}


def test_the_data_root_confines_what_is_checked(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    record(inside, "a.wav")
    shutil.copy(inside / "a.wav", tmp_path / "b.wav")
    (inside / "link.wav").symlink_to(tmp_path / "b.wav")
    rows = [row("a.wav", 0), row("../b.wav", 1), row("link.wav", 2)]
    findings = checked(inside, {"within": inside}, rows).findings
    assert [(f.line, "outside the data folder" in f.message) for f in findings] == [(2, True), (3, True)]


def test_the_rate_goes_by_script(tmp_path):
    hanzi = SENTENCES[0][2][:12]
    said = [(hanzi, 3), (" ".join(hanzi), 1.5), (hanzi, 0.8), (hanzi, 20), ("[vocalized-noise]", 0.3)]
    said += [("안녕하세요 만나서 반갑습니다", 1.6), ("きょうはとてもいいてんきですね", 1.4)]
    result = checked(tmp_path, {}, [row(f"{n}.wav", *each) for n, each in enumerate(said)])
    assert [line for _, _, line in summary(result.findings, "speech-rate")] == [3, 4]


def test_words_as_labels_are_no_characters(tmp_path):
    rows = [
        row("a.wav", "Extraordinarily uncharacteristic misunderstandings", 4),
        row("b.wav", ENGLISH[0], 0.5),
    ]
    result = checked(tmp_path, {"features": "fbank", "tokenizer": "whitespace"}, rows)
    assert summary(result.findings, "speech-rate") == [("speech-rate", "train.jsonl", 2)]


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ({"features": "fbank"}, []),
        ({"features": "fbank", "stride": 8}, [1]),
        ({"features": "waveform"}, []),
        ({"features": "waveform", "subsampling": "T // 1280"}, [1]),
    ],
)
def test_ctc_follows_the_users_rule(tmp_path, options, lines):
    result = checked(tmp_path, options, [row("a.wav", "abcdefghijklm", 1), row("b.wav", "abcdefghijkl", 1)])
    assert [line for _, _, line in summary(result.findings, "ctc-infeasible")] == lines


def test_librispeech_raises_no_alarm_about_its_audio(real_data):
    result = loaders.check(skip(real_data / "speech" / "LibriSpeech"))
    assert sum(map(len, result.dataset.values())) == 96
    assert not result.findings


@pytest.mark.parametrize("name", ["kaldi", "lhotse"])
def test_real_manifests_of_commands_are_one_finding(real_data, name):
    assert not loaders.check(skip(real_data / "speech" / name, kind="table")).findings
    (finding,) = loaders.check(skip(real_data / "speech" / name)).findings
    assert "commands are never run" in finding.message

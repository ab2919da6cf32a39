"""Hearing and seeing utterances, and their hours."""

import io

import numpy as np
import pytest
import soundfile

import loaders
from benchmarks import audio_shards
from loaders.analysis import listening
from loaders.audio.column import AudioColumn
from loaders.report.as_html import report_html
from tests.app.helpers import PAGES, go, open_app, press, text
from tests.audio import layouts
from tests.audio.test_shards import SAID
from tests.checks.helpers import as_json
from tests.checks.test_audio import cut, noise, record, row
from tests.corpora.helpers import skip, write


@pytest.fixture
def manifest(tmp_path):
    record(tmp_path, "a.wav", "b.mp3", "c.ogg")
    (tmp_path / "junk.flac").write_bytes(b"junk" * 99)
    said = [("a.wav", "李"), ("b.mp3", "李"), ("junk.flac", "王"), ("gone.wav", "王")]
    train = [row(name, f"今天天气很好{n}", speaker=who) for n, (name, who) in enumerate(said)]
    dev = [row("c.ogg", "今天很好", speaker="张"), row("a.wav", "天气很好", 1, offset=0.5, speaker="李")]
    return write(tmp_path, {"train.jsonl": as_json(train), "dev.jsonl": as_json(dev)})


@pytest.fixture
def played(monkeypatch):
    heard = []
    monkeypatch.setattr("streamlit.audio", lambda data, _: heard.append(soundfile.read(io.BytesIO(data))[0]))
    return heard


@pytest.mark.parametrize("features", [None, "waveform"])
def test_just_the_segment_and_channel_are_played(tmp_path, played, features):
    soundfile.write(tmp_path / "call.wav", np.column_stack([noise(4), noise(4, seed=1)]), 16000)
    write(tmp_path, {"train.jsonl": as_json([cut("a", channel=1, start=1.5)])})
    assert "from 1.50 s into the file, channel 1" in text(
        open_app("examples", tmp_path, set_features=features)
    )
    np.testing.assert_allclose(played[-1], noise(4, seed=1)[24000:56000], atol=1e-4)


@pytest.mark.parametrize("write_shards", [audio_shards.write_parquet, audio_shards.write_webdataset])
def test_audio_is_played_from_its_shard(tmp_path, played, write_shards):
    open_app("examples", write_shards(tmp_path, SAID[:1], 1))
    np.testing.assert_allclose(played[-1], soundfile.read(io.BytesIO(SAID[0].audio))[0], atol=1e-4)


@pytest.mark.parametrize("features", ["fbank", "waveform"])
def test_a_stored_record_plays_its_segment_and_channel(tmp_path, played, features):
    soundfile.write(tmp_path / "call.wav", np.column_stack([noise(4), noise(4, seed=1)]), 16000)
    write(tmp_path, {"train.jsonl": as_json([cut("a", channel=1, start=1.5)])})
    loaders.prepare.speech(tmp_path / "train.jsonl", tmp_path / "out", features=features)
    assert "from 1.50 s into the file, channel 1" in text(open_app("examples", tmp_path / "out"))
    np.testing.assert_allclose(played[-1], noise(4, seed=1)[24000:56000], atol=1e-4)


@pytest.mark.parametrize(("line", "why"), [(2, None), (3, "not recognised"), (4, "no such file")])
def test_a_broken_file_gives_a_note(manifest, line, why):
    app = open_app("examples", manifest, set_features="fbank", line=line)
    assert len(app.get("audio")) == (why is None)
    assert len(app.get("vega_lite_chart")) == 2 * (why is None)
    assert why is None or why in text(app)


def test_a_leak_plays_both_its_rows(manifest, played):
    assert "今天天气很好0" in text(open_app("findings", manifest, group="split-overlap/warning"))
    assert list(map(len, played[-2:])) == [16000, 32000]


def test_a_folder_of_audio_alone_leads_to_the_one_above(tmp_path):
    layouts.nemo(tmp_path)
    app = open_app("examples", tmp_path / "wavs")
    assert not any(button.label.endswith("wav") for button in app.button)
    assert "3 examples" in text(press(app, "Open the folder above"))


def test_hours_by_split_and_by_speaker(manifest):
    dataset = skip(manifest, features="fbank")
    for column, seconds in ((None, {"train": 8, "dev": 3}), ("speaker", {"李": 5, "王": 4, "张": 2})):
        hours = listening.hours(dataset, column).groupby("name")["hours"].sum()
        assert (hours * 3600).to_dict() == pytest.approx(seconds)
    assert list(listening.most_heard(listening.hours(dataset, "speaker"), 2)["name"]) == ["李", "李", "王"]


@pytest.mark.parametrize("features", ["mfcc", "waveform"])
@pytest.mark.long
def test_pages_and_the_report_compute_only_the_features_on_show(manifest, monkeypatch, features):
    rows, padded = set(), AudioColumn.padded
    monkeypatch.setattr(AudioColumn, "padded", lambda *args: rows.update(args[1].tolist()) or padded(*args))
    app = open_app("overview", manifest, set_features=features)
    for page in PAGES:
        go(app, page)
    assert "Missing audio" in report_html(
        loaders.check(skip(manifest, features=features)), loaders.Batching(batch_size=2)
    )
    assert rows <= {0}

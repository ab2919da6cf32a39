"""Manifests as their own toolkit writes them, as people change them, and those that are refused."""

import json
import shutil

import numpy as np
import pytest

import loaders
from loaders import Batching, DataError, Loader
from tests.audio import layouts
from tests.audio.layouts import EXPECTED, LAYOUTS, RATE, SAID, heard, lines, record
from tests.corpora.helpers import clean, only, places, refusal, skip, write
from tests.corpora.models import sentencepiece_model


def nemo(name, **more):
    return {"audio_filepath": name, "text": "COME IN", **more}


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


@pytest.fixture
def in_lhotse(tmp_path):
    """Lhotse, a recording at 8 kHz in two files, and a supervision on each channel."""
    lhotse, noise = pytest.importorskip("lhotse"), np.random.default_rng(0).uniform(-0.3, 0.3, (24_000, 3))
    sources = [
        lhotse.AudioSource(
            "file", channels, str(record(tmp_path / name, noise[:, : len(channels)] * by, 8000))
        )
        for name, channels, by in (("a.flac", [0, 1], 1), ("b.flac", [2], -1))
    ]
    recording = lhotse.Recording("call", sources, 8000, 24_000, 3.0)
    said = [
        lhotse.SupervisionSegment(f"u{n}", "call", start, seconds, n, text, speaker=f"s{n}")
        for n, (start, seconds, text) in enumerate(
            [(0, 1.005, "喂，你好"), (1.1, 0.7375, "Hi."), (2, 1, "да")]
        )
    ]
    return lhotse, lhotse.RecordingSet([recording]), lhotse.SupervisionSet(said)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["pair", "cuts.jsonl.gz", "cuts.json", "resampled.jsonl"])
def test_lhotse_loads_the_same_audio_and_features(in_lhotse, tmp_path, form):
    lhotse, recordings, supervisions = in_lhotse
    whole = lhotse.CutSet.from_manifests(recordings, supervisions)
    cuts = whole.trim_to_supervisions(keep_overlapping=False).to_eager()
    (data := tmp_path / "data").mkdir()
    if form == "pair":
        recordings.to_file(data / "x_recordings_train.jsonl.gz")
        supervisions.to_file(data / "x_supervisions_train.jsonl.gz")
    else:
        (cuts.resample(RATE) if form == "resampled.jsonl" else cuts).to_file(data / form)
    waves, feats = (only(clean(data, features=each, sample_rate=8000)) for each in ("waveform", "fbank"))
    extractor = lhotse.Fbank(lhotse.FbankConfig(sampling_rate=8000))
    assert waves.meta["speaker"].to_pylist() == ["s0", "s1", "s2"]
    for row, cut in enumerate(cuts):
        assert waves.text(row, "labels") == cut.supervisions[0].text
        assert np.array_equal(waves[row]["feats"], cut.load_audio()[0])
        np.testing.assert_allclose(feats[row]["feats"], cut.compute_features(extractor), atol=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_lhotse_reads_a_kaldi_folder_alike(tmp_path, monkeypatch):
    lhotse = pytest.importorskip("lhotse")
    layouts.kaldi_segments(tmp_path)
    monkeypatch.chdir(tmp_path)
    recordings, supervisions, _ = lhotse.load_kaldi_data_dir("train", RATE)
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions()
    for ours, cut in zip(clean("train", features="waveform")["train"], cuts, strict=True):
        assert np.array_equal(ours["feats"], cut.load_audio()[0])


@pytest.mark.filterwarnings("ignore")
def test_lhotse_s_mixing_is_refused_by_name_but_a_table_has_its_lengths(in_lhotse, tmp_path):
    lhotse, recordings, supervisions = in_lhotse
    first, second, _ = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions()
    changed = {"MixedCut": first.mix(second, offset_other_by=0.5), "Speed": second.perturb_speed(1.1)}
    for name, cut in changed.items():
        lhotse.CutSet([cut]).to_file(file := tmp_path / f"{name}.jsonl")
        error = refusal(file, features="fbank")
        assert (error.code, error.line, name in str(error)) == ("unsupported-format", 1, True)
        assert list(only(skip(file)).lengths()) == [round(cut.duration * 100)]


@pytest.mark.filterwarnings("ignore")
def test_a_whole_cut_joins_its_texts_and_lhotse_s_archives_are_refused(in_lhotse, tmp_path):
    lhotse, recordings, supervisions = in_lhotse
    cut = recordings[0].to_cut().with_channels(0)
    cut.supervisions = [each.with_offset(0.05 - each.start) for each in supervisions if each.id != "u1"]
    lhotse.CutSet([cut]).to_file(tmp_path / "cuts.jsonl")
    dataset = skip(tmp_path / "cuts.jsonl", features="fbank")
    assert places(dataset.findings) == [("partial-transcript", "cuts.jsonl", 1)]
    assert (only(dataset).text(0, "labels"), list(only(dataset).lengths())) == ("喂，你好 да", [300])
    (tmp_path / "shar").mkdir()
    lhotse.CutSet([cut]).to_shar(tmp_path / "shar", {"recording": "wav"})
    assert "Shar's tarred audio" in str(refusal(tmp_path / "shar", features="fbank"))
    assert "Shar's tarred audio" in str(refusal(tmp_path / "shar", files="recording.*"))
    assert "Shar's tarred audio" in str(refusal(tmp_path / "shar" / "recording.000000.tar"))
    (tmp_path / "shar" / "cuts.000000.jsonl.gz").unlink()
    assert "Shar's tarred audio" in str(refusal(tmp_path / "shar"))
    cut.topic = "greeting"
    lhotse.CutSet([cut]).to_shar(tmp_path / "shar", {"recording": "wav", "topic": "jsonl"})
    assert "Shar's tarred audio" in str(refusal(tmp_path / "shar"))
    # The cuts that it was made from still open beside it.
    assert only(skip(tmp_path, features="fbank", files="cuts.jsonl")).text(0, "labels") == "喂，你好 да"


@pytest.mark.filterwarnings("ignore")
def test_a_shar_of_only_features_is_refused_by_name(in_lhotse, tmp_path):
    lhotse, recordings, supervisions = in_lhotse
    cut = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions().to_eager()[0]
    with lhotse.NumpyFilesWriter(tmp_path / "features") as writer:
        cut = cut.compute_and_store_features(lhotse.Fbank(lhotse.FbankConfig(sampling_rate=8000)), writer)
    (tmp_path / "shar").mkdir()
    lhotse.CutSet([cut.drop_recording()]).to_shar(tmp_path / "shar", {"features": "numpy"})
    assert "Lhotse Shar" in str(refusal(tmp_path / "shar", kind="speech"))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", lines(nemo(["a.wav", "b.wav"], duration=1)), "Several files"),
        ("a.tsv", lines("id\taudio\ttgt_text", "u\tfbank80.zip:53:912\tCOME IN"), "inside an archive"),
        ("a.tsv", lines("id\taudio\ttgt_text", "u\tu.npy\tCOME IN"), "stored features"),
        ("a.csv", lines("audio,start_ms,text", "a.wav,250,COME IN"), "start_ms"),
        ("cuts.yaml", lines("- id: u1", "  start: 0"), "YAML"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, name, content, words):
    error = refusal(write(tmp_path, {name: content}), features="fbank")
    assert (error.code, error.file, words in str(error)) == ("unsupported-format", name, True)


@pytest.mark.parametrize("lengths", [{}, {"utt2dur": "u1 1\n"}])
def test_a_command_is_never_run(tmp_path, lengths):
    write(tmp_path, {"text": "u1 COME IN\n", "wav.scp": f"u1 touch {tmp_path}/ran |\n", **lengths})
    with pytest.raises(DataError, match="never run"):  # noqa: PT012 - Without lengths, loading fails already.
        dataset = loaders.load(tmp_path, "speech")
        assert [f.code for f in loaders.check(dataset).findings] == ["missing-audio"]
        list(Loader(only(dataset), Batching(batch_size=1)))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_data_root_confines_audio_behind_links(tmp_path, layout):
    layout(data := tmp_path / "data")
    for file in [file for file in data.rglob("*") if file.suffix in (".wav", ".flac")]:
        file.symlink_to(shutil.move(file, tmp_path))
    assert heard(skip(data, features="waveform")) == EXPECTED
    with pytest.raises(DataError, match="outside the data folder"):
        heard(skip(data, features="waveform", within=data))


def test_the_data_root_confines_paths_and_the_audio_root(tmp_path):
    outside, data = record(tmp_path / "out.wav"), record(tmp_path / "data" / "in.wav").parent
    write(data, {"train.jsonl": lines(*map(nemo, ["in.wav", "../out.wav", str(outside)]))})
    assert len(only(clean(data, features="fbank"))) == 3
    confined = skip(data, features="fbank", within=data)
    assert places(confined.findings) == [("outside-data-folder", "train.jsonl", line) for line in (2, 3)]
    assert refusal(data, features="fbank", within=data, audio_root="..").code == "outside-data-folder"


@pytest.mark.parametrize("options", [{}, {"features": "waveform"}])
def test_an_absurd_duration_names_the_limit(tmp_path, options):
    write(tmp_path, {"a.jsonl": lines(nemo("a.wav", duration=1), nemo("b.wav", duration=9e11))})
    dataset = skip(tmp_path, **options)
    (error,) = dataset.findings
    assert (error.line, "the limit of" in error.message, len(only(dataset))) == (2, True, 1)


def test_gsm_is_read_and_a_flac_without_a_length_is_left_out_for_that(tmp_path):
    record(tmp_path / "gsm.wav", rate=8000, subtype="GSM610")
    flac = record(tmp_path / "piped.flac").read_bytes()
    unmeasured = flac[:22] + bytes(4) + flac[26:]  # The count of samples in STREAMINFO.
    write(tmp_path, {"piped.flac": unmeasured, "a.jsonl": lines(nemo("gsm.wav"), nemo("piped.flac"))})
    dataset = skip(tmp_path, features="fbank")
    (error,) = dataset.findings
    assert (error.line, error.code, "gives no length" in error.message) == (2, "bad-audio", True)
    assert only(dataset)[0]["feats"].shape == (200, 80)


@pytest.mark.parametrize(
    ("layout", "file", "old", "new"),
    [
        (layouts.nemo, "train_manifest.json", "wavs/", "wavs\\\\"),
        (layouts.nemo, "train_manifest.json", '"COME IN NOW"', '" COME IN NOW\\n"'),
        (layouts.nemo, "train_manifest.json", '"duration": 1.0, ', ""),
        (layouts.nemo_offsets, "train.jsonl", '"channel_selector": 1', '"channel_selector": 1.0'),
        (layouts.lhotse_pairs, "supervisions_train.jsonl", '"channel": 1', '"channel": 1.0'),
        (layouts.kaldi_segments, "train/segments", " 3.75\n", " -1\n"),
        (layouts.kaldi_segments, "train/wav.scp", "\n", "\r\nrtrain\taudio/train.wav\r\n"),
        (layouts.speech_to_text, "train.tsv", "\t16000\t", "\tn/a\t"),
    ],
)
def test_another_spelling_gives_the_same_rows(tmp_path, layout, file, old, new):
    layout(tmp_path)
    edit(tmp_path / file, old, new)
    assert heard(clean(tmp_path, features="waveform")) == EXPECTED


def test_absolute_paths_of_another_machine_follow_the_audio_root(tmp_path):
    layouts.nemo(tmp_path)
    for file in tmp_path.glob("*.json"):
        edit(file, "wavs/", "/mnt/theirs/wavs/")
    assert heard(clean(tmp_path, features="waveform", audio_root=".")) == EXPECTED


def test_an_id_with_two_recordings_gets_neither(tmp_path):
    layouts.kaldi(tmp_path)
    edit(tmp_path / "train/wav.scp", "0002.wav\n", "0002.wav\n19-198-0000 wavs/84-121-0000.wav\n")
    dataset = skip(tmp_path, features="waveform")
    assert (heard(dataset), "twice" in dataset.findings[-1].message) == (EXPECTED[1:], True)


@pytest.mark.parametrize("options", [{}, {"features": "waveform"}])
def test_a_split_is_never_lost_in_silence(tmp_path, options):
    layouts.lhotse_pairs(tmp_path / "lhotse")
    (tmp_path / "lhotse/recordings_train.jsonl").unlink()
    layouts.common_voice(tmp_path / "voice")
    edit(tmp_path / "voice/train.tsv", "\tsentence\t", "\tphrase\t")
    for folder, lost in (("lhotse", "supervisions_train.jsonl"), ("voice", "train.tsv")):
        with pytest.raises(loaders.DataError) as raised:
            loaders.load(tmp_path / folder, **options)
        question = raised.value.question
        dataset = clean(tmp_path / folder, **options | question.answers[0])
        assert (list(dataset), lost in question.text) == (["dev"], True)


def test_fairseq_s_letters_get_the_ids_of_its_dictionary(tmp_path):
    layouts.wav2vec(tmp_path)
    words, letters = (
        clean(tmp_path, kind="speech", vocab="dict.ltr.txt", transcript=each)["train"][0]["labels"].tolist()
        for each in ("wrd", "ltr")
    )
    # The dictionary begins C O M E | I N W, after fairseq's four special tokens.
    assert letters == [*words, 8] == [4, 5, 6, 7, 8, 9, 10, 8, 10, 5, 11, 8]


def test_labels_are_those_of_a_tokenizer(tmp_path):
    layouts.nemo(tmp_path / "data")
    sentencepiece_model(model := tmp_path / "bpe.model", [each.text for each in SAID])
    theirs = pytest.importorskip("sentencepiece").SentencePieceProcessor(str(model))
    corpus = clean(tmp_path / "data", features="fbank", tokenizer=str(model))["dev"]
    assert [row["labels"].tolist() for row in corpus] == theirs.encode([each.text for each in SAID[3:]])


def test_a_kaldi_segment_may_name_its_channel(tmp_path):
    layouts.kaldi_segments(tmp_path)
    layouts.sessions(tmp_path / "audio", stereo=True)
    edit(tmp_path / "train/segments", "\n", " B\n")
    edit(tmp_path / "dev/segments", "\n", " 1\n")
    assert heard(clean(tmp_path, features="waveform")) == EXPECTED


def test_a_column_that_only_late_rows_have_is_read(tmp_path):
    record(tmp_path / "a.wav", np.concatenate([SAID[0].samples, SAID[1].samples]))
    rows = [nemo("a.wav", duration=1)] * 300 + [nemo("a.wav", duration=0.75, offset=1)]
    corpus = only(skip(write(tmp_path, {"a.json": json.dumps(rows)}), features="waveform"))
    assert np.array_equal(corpus[300]["feats"], SAID[1].samples)


def test_the_two_sides_of_a_call_are_two_utterances(tmp_path):
    record(tmp_path / "a.wav", np.stack([SAID[0].samples, SAID[2].samples[:RATE]], 1))
    sides = (nemo("a.wav", text=SAID[side].text, channel_selector=side) for side in (0, 1))
    dataset = clean(write(tmp_path, {"a.jsonl": lines(*sides)}), features="fbank")
    assert only(dataset).meta["id"].to_pylist() == ["a.wav#0", "a.wav#1"]
    assert list(loaders.check(dataset).findings) == []

"""Audio files to features, beside Lhotse's and against signals whose answer is known."""

import numpy as np
import pyarrow as pa
import pytest
import soundfile

from loaders import Batching, Corpus, DataError, Loader
from loaders.audio.column import Clips, audio_field
from loaders.audio.features import Features
from loaders.audio.files import MIXED


def corpus_of(root, rows, *features, within=None):
    """A row is a path, an offset, seconds and a channel."""
    paths, *numbers = zip(*rows, strict=True)
    clips = Clips(root, within, pa.array(map(str, paths)), *map(np.array, numbers))
    hashes = np.arange(len(rows), dtype=np.uint64)
    return Corpus.from_fields({"feats": audio_field(clips, Features(*features), hashes)})


def tone(hertz, seconds, rate):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def noise(count):
    return np.random.default_rng(count).uniform(-0.5, 0.5, count).astype(np.float32)


@pytest.mark.parametrize(("rate", "mels"), [(16_000, 80), (8_000, 23), (22_050, 80), (48_000, 128)])
@pytest.mark.parametrize("count", [1279, 1280, 1399, 41_111])
def test_fbank_is_lhotse_s(tmp_path, rate, mels, count):
    lhotse, samples = pytest.importorskip("lhotse"), noise(count) + np.float32(0.1)
    soundfile.write(tmp_path / "a.wav", samples, rate, "FLOAT")
    ours = corpus_of(tmp_path, [("a.wav", 0, count / rate, MIXED)], "fbank", mels, rate)[0]["feats"]
    theirs = lhotse.Fbank(lhotse.FbankConfig(sampling_rate=rate, num_filters=mels)).extract(samples, rate)
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() < 2e-3


@pytest.mark.parametrize("count", [80, 100, 40_880, 41_039, 41_040])
def test_fbank_mirrors_the_ends_and_keeps_nothing_of_earlier_audio(count):
    """With two frames' worth of its mirror image around it, a signal has the same frames in the middle."""

    def features(samples):
        out = np.empty(((len(samples) + 80) // 160, 80), np.float32)
        Features().compute(samples, out)
        return out

    features(np.full(50_000, np.nan, np.float32))
    ours, padded = features(noise(count)), features(np.pad(noise(count), 320, "symmetric"))
    assert np.abs(ours - padded[2:-2]).max() < 1e-5


def test_fbank_of_real_speech_is_lhotse_s_up_to_its_own_rounding(real_data):
    """In the quietest bins, Lhotse in float32 is itself 2.3e-3 from Lhotse in float64."""
    extractor, files = (
        pytest.importorskip("lhotse").Fbank(),
        sorted(real_data.glob("speech/LibriSpeech/*/*/*/*.flac")),
    )
    corpus = corpus_of(real_data, [(file, 0, soundfile.info(file).duration, MIXED) for file in files])
    theirs = (extractor.extract(*soundfile.read(file, dtype="float32")) for file in files)
    errors = np.concatenate([np.abs(ours["feats"] - each) for ours, each in zip(corpus, theirs, strict=True)])
    assert (errors.max() < 3e-3, (errors > 2e-3).mean() < 1e-6) == (True, True)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg"])
@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_a_stretch_of_one_channel_is_resampled(tmp_path, name, rate):
    soundfile.write(tmp_path / name, np.stack([tone(441, 2, rate), tone(623, 2, rate)], axis=1), rate)
    corpus = corpus_of(tmp_path, [(name, 0.5, 1, channel) for channel in (0, 1, MIXED)], "waveform")
    left, right = (tone(hertz, 2, 16_000)[8_000:24_000] for hertz in (441, 623))
    for example, expected in zip(corpus, (left, right, (left + right) / 2), strict=True):
        assert np.abs(example["feats"] - expected)[200:-200].max() < (1e-3 if name[2] in "wf" else 0.08)


def test_audio_that_cannot_seek_is_read_from_its_start(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(300, 2, 8000), 8000, "GSM610")
    whole, part = corpus_of(tmp_path, [("a.wav", 0, 2, 0), ("a.wav", 1, 0.5, 0)], "waveform", 80, 8000)
    assert np.array_equal(part["feats"], whole["feats"][8000:12_000])


@pytest.mark.parametrize("features", ["fbank", "mfcc", "waveform"])
def test_batches_have_the_planned_lengths_although_durations_are_rounded(tmp_path, features):
    soundfile.write(tmp_path / "a.flac", noise(22_050), 22_050)
    corpus = corpus_of(
        tmp_path, [("a.flac", 0, s, MIXED) for s in (0.001, 0.02, 0.99, 1, 1.01, 1.3)], features
    )
    for batch in Loader(corpus, Batching(batch_size=4, fixed_shapes=True)):
        for row, feats, length in zip(batch["index"], batch["feats"], batch["feats_length"], strict=True):
            assert length == (row >= 0) * corpus.lengths()[row]
            assert (np.isfinite(feats).all(), feats[length:].any()) == (True, False)
            assert row < 0 or np.array_equal(feats[:length], corpus[row]["feats"])


@pytest.mark.parametrize(
    ("name", "seconds", "words"),
    [
        ("gone.wav", 1, "no such file"),
        ("junk.wav", 1, "not recognised"),
        ("cut.wav", 1, "cut short"),
        ("cut.flac", 1, "Unreadable audio"),
        ("good.wav", 2, "2.00 s are listed, but it has only 1.00 s"),
        ("touch ran |", 1, "never run"),
        ("../outside.wav", 1, "outside the data folder"),
    ],
)
def test_a_file_that_fails_is_named_after_the_batches_before_it(tmp_path, name, seconds, words):
    (root := tmp_path / "data").mkdir()
    for each in ("good.wav", "cut.wav", "cut.flac", "../outside.wav"):
        soundfile.write(root / each, noise(16_000), 16_000)
    for file in root.glob("cut.*"):
        file.write_bytes(file.read_bytes()[:9000])
    (root / "junk.wav").write_bytes(b"no audio" * 99)
    corpus, seen = corpus_of(root, [("good.wav", 0, 1, 0), (name, 0, seconds, 0)], within=root), []
    with pytest.raises(DataError, match=words) as raised:
        seen.extend(Loader(corpus, Batching(batch_size=1, shuffle=False)))
    assert (len(seen), name in raised.value.file) == (1, True)

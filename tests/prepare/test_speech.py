import math
import shutil

import numpy as np
import pytest
import soundfile

import loaders
from loaders import DataError
from loaders.audio.mfcc import mfcc
from tests.prepare.helpers import contents, errors_in, write_audio, write_chapter, write_lines


def plain_mfcc(samples):
    """The definition, one frame and one filter at a time."""
    signal = (samples - samples.mean()) / (samples - samples.mean()).max()
    signal = np.append(signal[0], signal[1:] - 0.97 * signal[:-1])
    mels = np.linspace(0, 2595 * math.log10(1 + 8000 / 700), 28)
    edges = [math.floor(513 * 700 * (10 ** (mel / 2595) - 1) / 16_000) for mel in mels]
    rows = []
    for at in range(max(1, 1 + math.ceil((len(signal) - 400) / 160))):
        power = np.abs(np.fft.fft(signal[160 * at : 160 * at + 400], 512)[:257]) ** 2 / 512
        logs = [
            math.log(
                sum(power[k] * (k - low) / (top - low) for k in range(low, top))
                + sum(power[k] * (high - k) / (high - top) for k in range(top, high))
            )
            for low, top, high in zip(edges, edges[1:], edges[2:], strict=False)
        ]
        cosines = [
            sum(x * math.cos(math.pi * i * (n + 0.5) / 26) for n, x in enumerate(logs)) for i in range(13)
        ]
        row = [math.sqrt(2 / 26) * x * (1 + 11 * math.sin(math.pi * i / 22)) for i, x in enumerate(cosines)]
        rows.append([math.log(power.sum()), *row[1:]])
    return np.array(rows)


@pytest.mark.parametrize(("samples", "frames"), [(2, 1), (400, 1), (401, 2), (560, 2), (561, 3), (6000, 36)])
def test_features_equal_their_definition(samples, frames):
    signal = np.random.default_rng(samples).normal(0.1, 0.2, samples)
    assert mfcc(signal).shape == (frames, 13)
    np.testing.assert_allclose(mfcc(signal), plain_mfcc(signal), atol=1e-4)


def test_silence_gives_finite_features():
    np.testing.assert_allclose(mfcc(np.zeros(500)), [[math.log(2**-52)] + [0] * 12] * 2, atol=1e-5)


def test_librispeech_gives_the_features_of_the_original_recipe(real_data, tmp_path):
    account = loaders.prepare.speech(real_data / "speech/LibriSpeech", tmp_path)
    assert (account.rows_in, account.rows_out) == (96, 96)
    ours, theirs = loaders.load(tmp_path), loaders.load(real_data / "speech/processed")
    assert sum(map(len, ours.values())) == 96
    for split in ("dev-clean", "test-clean"):
        for our, their in zip(ours[split], theirs[split], strict=True):
            np.testing.assert_allclose(our["feats"], their["feats"], rtol=0, atol=1e-3)
            assert our["labels"].tolist() == their["labels"].tolist()
    assert errors_in(tmp_path) == []


def test_tensorflow_parses_the_records_in_order_of_length(tmp_path):
    tf = pytest.importorskip("tensorflow")
    write_chapter(tmp_path / "raw/dev-clean/1/2", [0.5, 0.3])
    loaders.prepare.speech(tmp_path / "raw", tmp_path / "out")
    single = {"seq_len": tf.int64, "utterance_id": tf.string, "audio_path": tf.string}
    context = {key: tf.io.FixedLenFeature([], kind) for key, kind in single.items()}
    context["labels"] = tf.io.VarLenFeature(tf.int64)
    lists = {"feats": tf.io.FixedLenSequenceFeature([13], tf.float32)}
    records = tf.data.TFRecordDataset(str(tmp_path / "out/dev-clean/dev-clean.tfrecords"))
    (first, frames), (second, _) = (tf.io.parse_single_sequence_example(r, context, lists) for r in records)
    path = "../../raw/dev-clean/1/2/1-2-0001.flac"
    assert [first[key].numpy() for key in single] == [29, b"1-2-0001", path.encode()]
    assert first["labels"].values.numpy().tolist() == [0, 27, 2, 0, 19, 26, 18, 27, 25, 24]
    assert second["seq_len"] == 49
    samples, _ = soundfile.read(tmp_path / "out/dev-clean" / path)
    np.testing.assert_allclose(frames["feats"], plain_mfcc(samples), atol=1e-3)


def test_train_clean_100_has_a_file_for_each_hundred_frames_however_few_it_holds(tmp_path):
    write_chapter(tmp_path / "raw/train-clean-100/1/2", [1.01, 1.0, 3.5])
    account = loaders.prepare.speech(tmp_path / "raw", tmp_path / "out")
    assert account.files == tuple(f"train-clean-100/train_{bucket}.tfrecords" for bucket in (0, 1, 3))
    corpus = loaders.load(account.folder)["train-clean-100"]
    assert corpus.lengths("feats").tolist() == [99, 100, 349]
    assert corpus.meta["id"].to_pylist() == ["1-2-0001", "1-2-0000", "1-2-0002"]


def test_no_utterance_is_lost_without_a_reason(tmp_path, monkeypatch):
    monkeypatch.setattr("loaders.audio.files.MAX_SAMPLES", 40_000)
    folder = tmp_path / "raw/dev/1/2"
    for name in ("fine.flac", "fine.wav", "orphan.flac", "digit.flac", "mute.flac"):
        write_audio(folder / name)
    for name in ("cut.flac", "short.wav"):
        data = write_audio(folder / name, 2).read_bytes()
        (folder / name).write_bytes(data[: len(data) // 2])
    write_audio(folder / "long.flac", 3)
    soundfile.write(folder / "empty.wav", [], 16_000)
    soundfile.write(folder / "nan.wav", [0.1, math.nan], 16_000, "FLOAT")
    (folder / "junk.flac").write_bytes(b"not audio")
    (folder / "lossy.mp3").write_bytes(b"")
    others = [f"{name} A" for name in ("gone", "cut", "short", "long", "empty", "nan", "junk", "lossy")]
    write_lines(folder / "1-2.trans.txt", ["fine A", "fine B", "", "digit ROOM 7", "mute", *others])

    account = loaders.prepare.speech(tmp_path / "raw", tmp_path / "out")
    places = {(place.file.removeprefix("dev/1/2/"), place.line): place.reason for place in account.places}
    assert places == {
        ("fine.wav", None): "second audio file of an utterance",
        ("1-2.trans.txt", 2): "second transcript of an utterance",
        ("1-2.trans.txt", 4): "character other than A to Z, apostrophe and space",
        ("1-2.trans.txt", 5): "empty transcript",
        ("1-2.trans.txt", 6): "missing audio",
        ("1-2.trans.txt", 9): "audio too long",
        ("orphan.flac", None): "audio without transcript",
        **{("1-2.trans.txt", line): "unreadable audio" for line in (7, 11)},
        **{("1-2.trans.txt", line): "bad audio" for line in (8, 10, 12, 13)},
    }
    assert (account.rows_in, account.rows_out, len(loaders.load(account.folder)["dev"])) == (15, 1, 1)
    assert account.left_out["blank line"] == 1


def test_other_rates_channels_and_spellings_are_converted_and_noted(tmp_path):
    write_audio(tmp_path / "calls/a.flac")
    write_audio(tmp_path / "calls/b.WAV", rate=44_100, channels=2)
    (tmp_path / "calls/all.trans.txt").write_bytes("a IT'S ME\r\nb\tIt’s  me \r\n".encode("utf-16"))
    account = loaders.prepare.speech(tmp_path / "calls", tmp_path / "out")
    assert account.notes == (
        "Changed to capitals and plain apostrophes: 1 utterance.",
        "Mixed from 2 channels to one: 1 utterance.",
        "Resampled from 44,100 Hz to 16,000 Hz: 1 utterance.",
    )
    first, second = loaders.load(account.folder)["calls"]
    assert first["labels"].tolist() == second["labels"].tolist()
    np.testing.assert_allclose(first["feats"][:-1], second["feats"][:-1], atol=0.05)


def test_preparing_one_split_keeps_the_others_and_preparing_all_replaces_them(tmp_path):
    for split in ("dev-clean", "test-clean"):
        write_chapter(tmp_path / "raw" / split / "1/2", [0.2])
        loaders.prepare.speech(tmp_path / "raw" / split, tmp_path / "out")
    assert list(loaders.load(tmp_path / "out")) == ["dev-clean", "test-clean"]
    shutil.rmtree(tmp_path / "raw/dev-clean")
    account = loaders.prepare.speech(tmp_path / "raw", tmp_path / "out")
    assert list(contents(tmp_path / "out")) == ["test-clean/test-clean.tfrecords"]
    assert "dev-clean/dev-clean.tfrecords" in account.notes[0]


def test_the_bytes_do_not_depend_on_where_both_trees_lie(tmp_path):
    for place in ("here", "far/语 音"):
        write_chapter(tmp_path / place / "raw/dev/1/2", [0.2, 0.3])
        loaders.prepare.speech(tmp_path / place / "raw", tmp_path / place / "out")
    assert contents(tmp_path / "here/out") == contents(tmp_path / "far/语 音/out")


def test_records_can_be_written_beside_the_audio_twice(tmp_path):
    write_chapter(tmp_path / "dev/1/2", [0.2])
    before = contents(tmp_path)
    for _ in range(2):
        loaders.prepare.speech(tmp_path, tmp_path)
    after = contents(tmp_path)
    assert after.pop("dev/dev.tfrecords")
    assert after == before


def test_linked_splits_are_followed_unless_they_leave_the_data_folder(tmp_path):
    write_chapter(tmp_path / "disk/1/2", [0.2])
    (tmp_path / "data/raw").mkdir(parents=True)
    (tmp_path / "data/raw/dev").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/circle").symlink_to(tmp_path / "disk")
    assert loaders.prepare.speech(tmp_path / "data/raw", tmp_path / "data/out").rows_in == 1
    with pytest.raises(DataError, match="outside the data folder"):
        loaders.prepare.speech(tmp_path / "data/raw", tmp_path / "data/out", within=tmp_path / "data")
    with pytest.raises(DataError, match="outside the data folder"):
        loaders.prepare.speech(tmp_path / "disk", tmp_path / "out", within=tmp_path / "disk")


def test_a_folder_without_audio_says_what_was_expected(tmp_path):
    with pytest.raises(DataError, match="No FLAC or WAV file"):
        loaders.prepare.speech(tmp_path, tmp_path / "out")

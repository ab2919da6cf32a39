"""Whole files whose headers give another length than they have."""

import numpy as np
import pytest
import soundfile

import loaders
from loaders.audio.files import read_header, read_stretch
from loaders.io.files import StoredFile
from tests.checks.helpers import as_json, summary
from tests.corpora.helpers import only, skip, write

SAID = "we spent the whole day looking for the keys of the car in the garden"


def ogg_checksum(page):
    crc = 0
    for byte in page:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1 ^ (0x04C11DB7 if crc >> 31 else 0)) & 0xFFFFFFFF
    return crc


def overstated_opus(path, seconds):
    """2.5 s, with a last page that claims `seconds` more."""
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.05, 40_000), 16_000, "OPUS")
    data = path.read_bytes()
    page = bytearray(data[(start := data.rindex(b"OggS")) :])
    page[6:14] = (int.from_bytes(page[6:14], "little") + round(seconds * 48_000)).to_bytes(8, "little")
    page[22:26] = bytes(4)
    page[22:26] = ogg_checksum(page).to_bytes(4, "little")
    path.write_bytes(data[:start] + page)


@pytest.mark.parametrize("hours", [10, 0])
def test_opus_that_decodes_a_packet_short_is_read(tmp_path, hours):
    overstated_opus(tmp_path / "a.ogg", 0.04)
    overstated_opus(tmp_path / "b.ogg", 0.4)
    assert len(soundfile.read(tmp_path / "a.ogg")[0]) < soundfile.info(tmp_path / "a.ogg").frames - 480
    write(tmp_path, {"metadata.csv": "file_name,text\na.ogg,open the door\nb.ogg,close the gate\n"})
    result = loaders.check(skip(tmp_path, features="waveform", decode_hours=hours))
    assert summary(result.findings) == [("bad-audio", "metadata.csv", 3)]
    assert len(only(result.dataset)[0]["feats"]) == 40_640


def mp3(path, rate=16_000, channels=1, loud_first=True, mode="VARIABLE"):
    """8 s of noise and a quiet tone, in frames of unlike sizes. Gives the Xing frame, and the rest."""
    noise = np.random.default_rng(0).normal(0, 0.2, rate // 2)
    tone = 0.05 * np.sin(np.arange(rate * 15 // 2) * 1600 / rate)
    samples = np.concatenate(
        [noise, tone] if loud_first else [np.zeros(rate // 2), tone[: -rate // 2], noise]
    )
    samples = np.column_stack([samples] * channels)
    soundfile.write(path, samples, rate, bitrate_mode=mode, compression_level=0.0)
    data = path.read_bytes()
    second = data.index(data[:2], 100)
    return data[:second], data[second:]


ID3 = b"ID3\3\0\0\0\0\1\0" + b"\xff\xfb\x90\0" * 32


@pytest.mark.parametrize("loud_first", [True, False])
@pytest.mark.parametrize(("rate", "channels", "tag"), [(16_000, 1, b""), (44_100, 2, ID3), (8000, 1, b"")])
def test_vbr_mp3_without_a_xing_frame_is_heard_whole(tmp_path, rate, channels, tag, loud_first):
    _, audio = mp3(tmp_path / "whole.mp3", rate, channels, loud_first)
    (bare := tmp_path / "a.mp3").write_bytes(tag + audio)
    assert abs(soundfile.info(bare).duration - 8) > 1
    whole, samples = (
        read_stretch(StoredFile.at(tmp_path / "whole.mp3"))[0],
        read_stretch(StoredFile.at(bare))[0],
    )
    # The Xing frame also told how much silence the encoder put first.
    assert np.allclose(samples[576 : 576 + len(whole)], whole, atol=1e-4)
    assert len(samples) == read_header(StoredFile.at(bare)).frames
    assert np.allclose(read_stretch(StoredFile.at(bare), 6, 1)[0], samples[6 * rate : 7 * rate], atol=1e-4)


@pytest.mark.parametrize("listed", [{}, {"duration": 8}])
def test_training_gets_all_of_it(tmp_path, listed):
    (tmp_path / "a.mp3").write_bytes(mp3(tmp_path / "a.mp3")[1])
    write(tmp_path, {"train.jsonl": as_json([{"audio_filepath": "a.mp3", "text": SAID, **listed}])})
    result = loaders.check(skip(tmp_path, features="waveform"))
    heard = only(result.dataset)[0]["feats"]
    assert (result.findings, round(len(heard) / 16_000)) == ((), 8)
    assert heard[7 * 16_000 :].std() > 0.03


def test_joined_mp3_files_are_heard_whole(tmp_path):
    one = b"".join(mp3(path := tmp_path / "a.mp3"))
    path.write_bytes(one + b"TAG".ljust(128) + ID3 + one)
    assert (
        16
        < len(read_stretch(StoredFile.at(path))[0]) / 16_000
        == read_header(StoredFile.at(path)).seconds
        < 16.3
    )


def test_an_mp3_whose_length_is_right_is_read_as_it_is(tmp_path):
    path = tmp_path / "a.mp3"
    for data in (mp3(path, mode="CONSTANT")[1], b"".join(mp3(path)) + b"APETAGEX".ljust(500)):
        path.write_bytes(data)
        assert np.allclose(read_stretch(StoredFile.at(path))[0], soundfile.read(path)[0], atol=1e-6)

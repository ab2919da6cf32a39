"""Build the speech demo: `python scripts/make_speech_demo.py`. Needs espeak-ng.

It speaks English lines of the translation demo into a LibriSpeech folder, prepares that as any user
would, and then plants the faults that docs/demos.md lists.
"""

from __future__ import annotations

import copy
import io
import random
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from loaders.demo import demo_path
from loaders.formats.protos import SequenceExample
from loaders.formats.tfrecord import frame
from loaders.prepare.speech_files import prepare

SIZES = {"train": 88, "dev": 16, "test": 16}
#: No voice is in two splits, as in real corpora.
VOICES = {
    "train": ["en-us+m3", "en-gb+f2", "en-gb-scotland+m1", "en-us+f4", "en-gb-x-rp+m7", "en-029+f1"],
    "dev": ["en-gb-x-gbclan+f3", "en-us+m2"],
    "test": ["en-gb-x-gbcwmd+m4", "en-us+f5"],
}
#: Transcripts that do not belong to their audio: far too long to be emitted, and far too short.
MISLABELLED = {
    "Not again.": "the keeper of the lighthouse wrote down the wind the clouds and every passing ship "
    "twice a day for more than forty years",
    "The old mill by the river has stood empty since the flood, and nobody wants to buy it.": "yes",
}
#: Audio is three times the size of its features, so only the first records of each split keep theirs.
PLAYABLE = {"train": 16, "dev": 3, "test": 3}


def main() -> None:
    demo = demo_path("speech")
    with tempfile.TemporaryDirectory() as scratch:
        raw, prepared = Path(scratch, "raw"), Path(scratch, "prepared")
        speak_all(raw)
        print(prepare(raw, prepared))
        shutil.rmtree(demo, ignore_errors=True)
        splits = {split: read_records(prepared / split / f"{split}.tfrecords") for split in SIZES}
        for split, examples in splits.items():
            (demo / split).mkdir(parents=True)
            keep_some_audio(examples, PLAYABLE[split], prepared / split, demo / split)
    for split, records in plant_faults(splits).items():
        (demo / split / f"{split}.tfrecords").write_bytes(b"".join(records))


def speak_all(raw: Path) -> None:
    chance = random.Random(0)
    lines = (demo_path("translation") / "train.en").read_text("utf-8").splitlines()
    sentences = [
        s for s in dict.fromkeys(lines) if re.fullmatch(r"[A-Za-z ,.?!':]+", s) and s not in MISLABELLED
    ]
    chance.shuffle(sentences)
    sentences[:0] = MISLABELLED
    speaker = 100
    for split, size in SIZES.items():
        chosen, sentences = sentences[:size], sentences[size:]
        for at, voice in enumerate(VOICES[split]):
            speaker += 1
            folder = raw / split / str(speaker) / "1"
            folder.mkdir(parents=True)
            transcript = []
            for number, sentence in enumerate(chosen[at :: len(VOICES[split])]):
                name = f"{speaker}-1-{number:04}"
                speak(sentence, voice, chance, folder / f"{name}.flac")
                words = re.findall(r"[A-Z']+", MISLABELLED.get(sentence, sentence).upper())
                transcript.append(f"{name} {' '.join(words)}\n")
            (folder / f"{speaker}-1.trans.txt").write_text("".join(transcript), "ascii")


def speak(sentence: str, voice: str, chance: random.Random, path: Path) -> None:
    speed, pitch = chance.randint(160, 215), chance.randint(35, 65)
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(speed), "-p", str(pitch), sentence]
    samples, rate = soundfile.read(
        io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)
    )
    samples = np.fft.irfft(np.fft.rfft(samples), len(samples) * 16_000 // rate) * 0.6
    # Digital silence has features that no microphone gives, and would wash out the heat map.
    hiss = np.random.default_rng(speed).normal(0, 1e-4, len(samples))
    soundfile.write(path, samples + hiss, 16_000, "PCM_16")


def read_records(path: Path) -> list[Any]:
    data, at, examples = path.read_bytes(), 0, []
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        examples.append(SequenceExample.FromString(data[at + 12 : at + 12 + size]))
        at += size + 16
    return examples


def keep_some_audio(examples: list[Any], count: int, prepared: Path, folder: Path) -> None:
    (folder / "audio").mkdir()
    for example in examples[:count]:
        stored = example.context.feature["audio_path"].bytes_list.value
        kept = Path(shutil.copy(prepared / stored[0].decode(), folder / "audio"))
        stored[0] = f"audio/{kept.name}".encode()
    for example in examples[count:]:
        del example.context.feature["audio_path"]


def plant_faults(splits: dict[str, list[Any]]) -> dict[str, list[bytes]]:
    train = splits["train"]
    train[19].context.feature["seq_len"].int64_list.value[0] += 25
    train[32].feature_lists.feature_list["feats"].feature[40].float_list.value[3] = float("nan")
    leaked = copy.deepcopy(train[6])
    del leaked.context.feature["audio_path"]
    splits["test"].insert(2, leaked)
    train.insert(11, train[10])
    records = {
        split: [frame(example.SerializeToString(deterministic=True)) for example in examples]
        for split, examples in splits.items()
    }
    flipped = bytearray(records["dev"][4])
    flipped[500] ^= 0xFF
    records["dev"][4] = bytes(flipped)
    return records


if __name__ == "__main__":
    main()

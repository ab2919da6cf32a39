"""The same utterances in each toolkit's layout. Every one has noise of its own, so a mix-up shows."""

import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from tests.corpora.helpers import write

RATE = 16_000


class Said(NamedTuple):
    split: str
    id: str
    text: str
    seconds: float

    @property
    def samples(self):
        """Whole steps of 16 bits, which WAV and FLAC keep exactly."""
        rng = np.random.default_rng(list(self.id.encode()))
        return (rng.integers(-3000, 3000, round(self.seconds * RATE)) / 32768).astype(np.float32)


SAID = (
    Said("train", "19-198-0000", "COME IN NOW", 1.0),
    Said("train", "19-198-0001", "TAKE A SEAT", 0.75),
    Said("train", "19-198-0002", "WE SAT AT HOME", 1.25),
    Said("dev", "84-121-0000", "A NEW COAT", 0.5),
    Said("dev", "84-121-0001", "TEA TIME AT ONCE", 1.5),
)
SPLITS = {split: [each for each in SAID if each.split == split] for split in ("train", "dev")}


def record(path, samples=SAID[0].samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def lines(*rows):
    return "".join(f"{json.dumps(row) if isinstance(row, dict) else row}\n" for row in rows)


def clips(folder, suffix=".wav"):
    for each in SAID:
        record(folder / f"{each.id}{suffix}", each.samples)


def sessions(folder, stereo=False):
    """A recording for each split, with pauses, in the second channel if `stereo`. Gives the starts by id."""
    starts = {}
    for split, said in SPLITS.items():
        samples = np.zeros(0, np.float32)
        for each in said:
            starts[each.id] = len(samples) / RATE + 0.25
            samples = np.concatenate([samples, np.zeros(RATE // 4), each.samples])
        record(folder / f"{split}.wav", np.stack([samples[::-1], samples], 1) if stereo else samples)
    return starts


def librispeech(folder):
    for split, said in SPLITS.items():
        speaker, chapter, _ = said[0].id.split("-")
        place = folder / split / speaker / chapter
        write(place, {f"{speaker}-{chapter}.trans.txt": lines(*(f"{e.id} {e.text}" for e in said))})
        for each in said:
            record(place / f"{each.id}.flac", each.samples)


def nemo(folder):
    clips(folder / "wavs")
    for split, said in SPLITS.items():
        rows = ({"audio_filepath": f"wavs/{e.id}.wav", "duration": e.seconds, "text": e.text} for e in said)
        write(folder, {f"{split}_manifest.json": lines(*rows)})


def nemo_offsets(folder):
    starts = sessions(folder / "audio", stereo=True)
    for split, said in SPLITS.items():
        audio = {"audio_filepath": f"audio/{split}.wav", "channel_selector": 1}
        rows = (audio | {"offset": starts[e.id], "duration": e.seconds, "text": e.text} for e in said)
        write(folder, {f"{split}.jsonl": lines(*rows)})


def _in_lhotse(folder):
    starts = sessions(folder / "audio", stereo=True)
    for split, said in SPLITS.items():
        count = soundfile.info(folder / f"audio/{split}.wav").frames
        source = {"type": "file", "channels": [0, 1], "source": f"audio/{split}.wav"}
        recording = {"id": split, "sources": [source], "sampling_rate": RATE, "duration": count / RATE}
        common = {"recording_id": split, "channel": 1, "speaker": said[0].id[:2]}
        spans = [{"id": e.id, "start": starts[e.id], "duration": e.seconds, "text": e.text} for e in said]
        yield split, recording | {"num_samples": count}, [span | common for span in spans]


def lhotse_pairs(folder):
    for split, recording, supervisions in _in_lhotse(folder):
        write(folder, {f"recordings_{split}.jsonl": lines(recording)})
        write(folder, {f"supervisions_{split}.jsonl": lines(*supervisions)})


def lhotse_cuts(folder):
    for split, recording, supervisions in _in_lhotse(folder):
        cuts = (
            {key: each[key] for key in ("id", "start", "duration", "channel")}
            | {"supervisions": [each | {"start": 0}], "recording": recording, "type": "MonoCut"}
            for each in supervisions
        )
        write(folder, {f"cuts_{split}.jsonl": lines(*cuts)})


def _kaldi(folder, said, **files):
    files |= {"text": [f"{e.id} {e.text}" for e in said], "utt2spk": [f"{e.id} {e.id[:2]}" for e in said]}
    write(folder / said[0].split, {name.replace("_", "."): lines(*rows) for name, rows in files.items()})


def kaldi(folder):
    clips(folder / "wavs")
    for said in SPLITS.values():
        _kaldi(folder, said, wav_scp=[f"{e.id} wavs/{e.id}.wav" for e in reversed(said)])


def kaldi_segments(folder):
    starts = sessions(folder / "audio")
    for split, said in SPLITS.items():
        segments = [f"{e.id} r{split} {starts[e.id]} {starts[e.id] + e.seconds}" for e in said]
        _kaldi(folder, said, segments=segments, wav_scp=[f"r{split} audio/{split}.wav"])


def wav2vec(folder):
    clips(folder / "audio", ".flac")
    for name, said in zip(("train", "valid"), SPLITS.values(), strict=True):
        files = {
            f"{name}.tsv": lines("audio", *(f"{e.id}.flac\t{len(e.samples)}" for e in said)),
            f"{name}.wrd": lines(*(e.text for e in said)),
            f"{name}.ltr": lines(*(" ".join(e.text.replace(" ", "|") + "|") for e in said)),
        }
        write(folder, files)
    letters = dict.fromkeys("".join(e.text for e in SAID).replace(" ", "|"))
    write(folder, {"dict.ltr.txt": lines(*(f"{letter} {99 - at}" for at, letter in enumerate(letters)))})


def _speech_to_text(folder, audio):
    for split, said in SPLITS.items():
        rows = (f"{e.id}\t{audio(e)}\t{len(e.samples)}\t{e.text}\t{e.id[:2]}" for e in said)
        write(folder, {f"{split}.tsv": lines("id\taudio\tn_frames\ttgt_text\tspeaker", *rows)})


def speech_to_text(folder):
    clips(folder / "audio", ".flac")
    _speech_to_text(folder, lambda e: f"audio/{e.id}.flac")


def speech_to_text_slices(folder):
    starts = sessions(folder / "audio")
    _speech_to_text(folder, lambda e: f"audio/{e.split}.wav:{round(starts[e.id] * RATE)}:{len(e.samples)}")


def common_voice(folder, suffix=".wav"):
    clips(folder / "clips", suffix)
    header = (
        "client_id\tpath\tsentence_id\tsentence\tsentence_domain\tup_votes\tdown_votes\tage\tlocale\tsegment"
    )
    for split, said in (SPLITS | {"validated": SAID}).items():
        rows = (f"f{e.id[:2]}e\t{e.id}{suffix}\t0a{e.id[-1]}c\t{e.text}\t\t2\t0\t\ten\t" for e in said)
        write(folder, {f"{split}.tsv": lines(header, *rows)})
    durations = (f"{e.id}{suffix}\t{round(e.seconds * 1000)}" for e in SAID)
    write(folder, {"clip_durations.tsv": lines("clip\tduration[ms]", *durations)})


def ljspeech(folder):
    """It has no splits."""
    clips(folder / "wavs")
    write(folder, {"metadata.csv": lines(*(f"{e.id}|{e.text.capitalize()}|{e.text}" for e in SAID))})


def filelists(folder):
    clips(folder / "wavs")
    for split, said in SPLITS.items():
        write(folder, {f"{split}_filelist.txt": lines(*(f"wavs/{e.id}.wav|{e.text}" for e in said))})


def audio_folder(folder):
    """Hugging Face's."""
    for each in SAID:
        record(folder / each.split / f"{each.id}.wav", each.samples)
    for split, said in SPLITS.items():
        rows = (f"{e.id}.wav,{e.text}" for e in said)
        write(folder / split, {"metadata.csv": lines("file_name,transcription", *rows)})


def speechbrain(folder):
    """Its starts and stops count samples."""
    starts = sessions(folder / "audio")
    for split, said in SPLITS.items():
        spans = ((e, round(starts[e.id] * RATE)) for e in said)
        path = f"{{data_root}}/audio/{split}.wav"
        rows = (f"{e.id},{e.seconds},{path},{at},{at + len(e.samples)},{e.text}" for e, at in spans)
        write(folder, {f"{split}.csv": lines("ID,duration,wav,start,stop,wrd", *rows)})


def parquet(folder):
    clips(folder / "wavs")
    for split, said in SPLITS.items():
        rows = [
            {"path": f"wavs/{e.id}.wav", "speaker": e.id[:2], "duration": e.seconds, "text": e.text}
            for e in said
        ]
        pq.write_table(pa.Table.from_pylist(rows), folder / f"{split}.parquet")


def remove_audio(folder):
    for file in [file for file in folder.rglob("*") if file.suffix in (".wav", ".flac")]:
        file.unlink()


LAYOUTS = (
    librispeech,
    nemo,
    nemo_offsets,
    lhotse_pairs,
    lhotse_cuts,
    kaldi,
    kaldi_segments,
    wav2vec,
    speech_to_text,
    speech_to_text_slices,
    common_voice,
    ljspeech,
    filelists,
    audio_folder,
    speechbrain,
    parquet,
)


def heard(dataset):
    """For each row of a dataset of waveforms: its text, and the id of the utterance whose audio it has."""
    ids = {each.samples.tobytes(): each.id for each in SAID}
    return [
        (corpus.text(row, "labels"), ids.get(corpus[row]["feats"].tobytes()))
        for corpus in dataset.values()
        for row in range(len(corpus))
    ]


EXPECTED = [(each.text, each.id) for each in SAID]

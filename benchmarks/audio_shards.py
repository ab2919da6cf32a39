"""The same utterances in each form that speech is published in. Tests write their shards with this too."""

from __future__ import annotations

import io
import json
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import soundfile


class Utterance(NamedTuple):
    key: str
    audio: bytes
    text: str
    ending: str = "flac"

    @property
    def name(self) -> str:
        return f"{self.key}.{self.ending}"

    @property
    def seconds(self) -> float:
        return float(soundfile.info(io.BytesIO(self.audio)).duration)


def librispeech(folder: Path) -> list[Utterance]:
    """All that lie below a folder in LibriSpeech's layout."""
    return [
        Utterance(key, (file.parent / f"{key}.flac").read_bytes(), text)
        for file in sorted(folder.rglob("*.trans.txt"))
        for key, text in (line.split(" ", 1) for line in file.read_text().splitlines())
        if (file.parent / f"{key}.flac").is_file()
    ]


def write_loose(folder: Path, utterances: Sequence[Utterance], split: str = "train") -> Path:
    """A manifest without lengths, and a file for each."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    for each in utterances:
        (folder / "audio" / each.name).write_bytes(each.audio)
    _write_lines(
        folder / f"{split}.jsonl", ({"audio_filepath": f"audio/{u.name}", "text": u.text} for u in utterances)
    )
    return folder


def write_sidecars(folder: Path, utterances: Sequence[Utterance], ending: str = "txt") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for each in utterances:
        (folder / each.name).write_bytes(each.audio)
        text = json.dumps({"text": each.text}) if ending == "json" else f"{each.text}\n"
        (folder / f"{each.key}.{ending}").write_text(text, "utf-8")
    return folder


def write_webdataset(
    folder: Path,
    utterances: Sequence[Utterance],
    shards: int = 2,
    split: str = "train",
    as_json: bool = False,
) -> Path:
    """With `webdataset`'s own writer."""
    import webdataset

    folder.mkdir(parents=True, exist_ok=True)
    for number, own in enumerate(_parted(utterances, shards)):
        with (folder / f"{split}-{number:06}.tar").open("wb") as file, webdataset.TarWriter(file) as tar:
            for each in own:
                text = (
                    {"json": {"text": each.text, "speaker": each.key[:3]}} if as_json else {"txt": each.text}
                )
                tar.write({"__key__": each.key, each.ending: each.audio, **text})
    return folder


def write_tar(path: Path, members: Iterable[tuple[str, bytes] | tarfile.TarInfo], **options: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w", **options) as tar:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                tar.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                tar.addfile(info, io.BytesIO(member[1]))
    return path


def write_tarred(folder: Path, utterances: Sequence[Utterance], shards: int = 2) -> Path:
    """As NeMo lays out a tarred set, with its manifest both whole and in shards."""
    every = []
    for number, own in enumerate(_parted(utterances, shards)):
        write_tar(folder / f"audio_{number}.tar", ((f"_data_{each.name}", each.audio) for each in own))
        rows = [
            {"audio_filepath": f"_data_{u.name}", "duration": u.seconds, "text": u.text, "shard_id": number}
            for u in own
        ]
        _write_lines(folder / "sharded_manifests" / f"manifest_{number}.json", rows)
        every += rows
    _write_lines(folder / "tarred_audio_manifest.json", every)
    (folder / "metadata.yaml").write_text(f"dataset_config:\n  num_shards: {shards}\n")
    return folder


def audio_table(utterances: Sequence[Utterance]) -> pa.Table:
    audio = pa.array(
        [{"bytes": each.audio, "path": each.name} for each in utterances],
        pa.struct({"bytes": pa.binary(), "path": pa.string()}),
    )
    return pa.table({"id": [u.key for u in utterances], "audio": audio, "text": [u.text for u in utterances]})


def as_dataset(utterances: Sequence[Utterance]) -> Any:
    import datasets

    return datasets.Dataset(audio_table(utterances)).cast_column("audio", datasets.Audio(decode=False))


def write_parquet(
    folder: Path, utterances: Sequence[Utterance], shards: int = 2, split: str = "train", **options: Any
) -> Path:
    """As `datasets` writes it for the Hub; or with `options`, as pyarrow does."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for number, own in enumerate(_parted(utterances, shards)):
        path = folder / "data" / f"{split}-{number:05}-of-{shards:05}.parquet"
        if options:
            pq.write_table(audio_table(own), path, **options)
        else:
            as_dataset(own).to_parquet(path, batch_size=100)
    return folder


def _parted(utterances: Sequence[Utterance], shards: int) -> Iterator[Sequence[Utterance]]:
    for number in range(shards):
        yield utterances[number * len(utterances) // shards : (number + 1) * len(utterances) // shards]


def _write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")

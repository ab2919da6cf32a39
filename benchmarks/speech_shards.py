"""An epoch of 80-bin fbank from tar and from Parquet, beside `webdataset`, `datasets` and our loose files.

The peers decode with soundfile, compute Lhotse's `Fbank` and pad the same number of batches.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import loaders
from benchmarks.audio_shards import librispeech, write_loose, write_parquet, write_webdataset
from benchmarks.harness import Row, agree, best_time, duration, speed_row

_REPEATS, _RUNS, _SHARDS = 5, 2, 4
_BATCHING = loaders.Batching(max_tokens=20_000, buckets=10)
#: The most that an epoch from shards may take, in epochs from loose files.
_OF_LOOSE = 1.2


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    import datasets

    datasets.disable_progress_bars()
    once = librispeech(data / "speech" / "LibriSpeech")
    utterances = [each._replace(key=f"{each.key}-{copy}") for copy in range(_REPEATS) for each in once]
    folders = {
        "loose": write_loose(scratch / "loose", utterances),
        "tar": write_webdataset(scratch / "tar", utterances, _SHARDS),
        "Parquet": write_parquet(scratch / "parquet", utterances, _SHARDS),
    }
    corpora = {name: loaders.load(folder)["train"] for name, folder in folders.items()}
    batches = [rows.tolist() for rows in loaders.plan(corpora["loose"].lengths(), _BATCHING)]
    first = _features([utterances[0].audio])[0][0].numpy()
    agree(all(np.abs(corpus[0]["feats"] - first).max() < 3e-3 for corpus in corpora.values()), "features")
    peers = {
        "tar": ("`webdataset`", _webdataset(folders["tar"], round(len(utterances) / len(batches)))),
        "Parquet": ("`datasets`", _datasets(folders["Parquet"], scratch / "datasets", batches)),
    }
    works: dict[Any, Callable[[], int]] = {name: partial(_ours, corpus) for name, corpus in corpora.items()}
    works |= {(name, n): partial(_theirs, peer[1], n) for name, peer in peers.items() for n in (0, 2)}
    # By turns, so that a busy spell of the machine weighs on all.
    timed = [{key: best_time(work, 1) for key, work in works.items()} for _ in range(_RUNS)]
    agree(len({frames for _, frames in timed[0].values()}) == 1, "frames")
    seconds, rows = {key: min(each[key][0] for each in timed) for key in works}, []
    hours = timed[0]["loose"][1] / 100 / 3600
    for name, (peer, _) in peers.items():
        workers = min((0, 2), key=lambda count: seconds[name, count])
        work = f"An epoch of 80-bin fbank from {hours:.1f} hours of FLAC in {name}"
        beside = f"{peer} and Lhotse's `Fbank` with {workers} workers, the better of 0 and 2"
        rows.append(speed_row(work, beside, seconds[name], seconds[name, workers], 1.5))
        share = seconds[name] / seconds["loose"]
        times = duration(seconds[name]), duration(seconds["loose"])
        result, target = f"{share:.2f} of the time", f"At most {_OF_LOOSE:g}"
        rows.append(Row("The same", "Our loose files", *times, result, target, share <= _OF_LOOSE))
    return rows


def _ours(corpus: loaders.Corpus) -> int:
    return sum(int(batch["feats_length"].sum()) for batch in loaders.Loader(corpus, _BATCHING))


def _theirs(loader: Callable[..., Any], workers: int) -> int:
    return sum(int(lengths.sum()) for _, lengths in loader(num_workers=workers))


def _features(files: Sequence[bytes]) -> tuple[Any, Any]:
    import torch
    from lhotse import Fbank

    fbank, decoded = Fbank(), (soundfile.read(io.BytesIO(file), dtype="float32") for file in files)
    feats = [fbank.extract(torch.from_numpy(samples)[None], rate) for samples, rate in decoded]
    return torch.nn.utils.rnn.pad_sequence(feats, batch_first=True), torch.tensor(list(map(len, feats)))


def _webdataset(folder: Path, batch_size: int) -> Callable[..., Any]:
    import torch
    import webdataset

    shards = webdataset.WebDataset(sorted(map(str, folder.glob("*.tar"))), shardshuffle=_SHARDS)
    batches = shards.shuffle(100).batched(batch_size, lambda samples: _features([s["flac"] for s in samples]))
    return partial(torch.utils.data.DataLoader, batches, None)


def _datasets(folder: Path, cache: Path, batches: list[list[int]]) -> Callable[..., Any]:
    """From the Arrow files that it first makes of the Parquet, which is not timed."""
    import datasets
    import torch

    rows = datasets.Dataset.from_parquet(sorted(map(str, folder.rglob("*.parquet"))), cache_dir=str(cache))

    def collate(samples: Sequence[dict[str, Any]]) -> tuple[Any, Any]:
        return _features([each["audio"]["bytes"] for each in samples])

    rows = rows.cast_column("audio", datasets.Audio(decode=False))
    return partial(torch.utils.data.DataLoader, rows, batch_sampler=batches, collate_fn=collate)

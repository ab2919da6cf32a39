"""An epoch of 80-bin fbank from FLAC, beside Lhotse's `OnTheFlyFeatures` on the same batches."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import loaders
from benchmarks.harness import Row, agree, best_time, duration, speed_row

_REPEATS, _RUNS = 15, 3


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    import torch
    from lhotse import CutSet, Fbank, Recording
    from lhotse.dataset import OnTheFlyFeatures

    files = sorted(data.glob("speech/LibriSpeech/*/*/*/*.flac")) * _REPEATS
    cuts = [Recording.from_file(file, f"{at}").to_cut() for at, file in enumerate(files)]
    rows = (
        {"audio_filepath": str(f), "duration": c.duration, "text": "A"}
        for f, c in zip(files, cuts, strict=True)
    )
    (scratch / "train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    corpus = loaders.load(scratch / "train.jsonl", features="fbank")["train"]
    batching = loaders.Batching(max_tokens=20_000, buckets=10)
    batches = [CutSet([cuts[row] for row in batch]) for batch in loaders.plan(corpus.lengths(), batching)]

    def ours() -> int:
        return sum(int(batch["feats_length"].sum()) for batch in loaders.Loader(corpus, batching))

    def peer(workers: int) -> Any:
        strategy = OnTheFlyFeatures(Fbank())
        return torch.utils.data.DataLoader(batches, None, collate_fn=strategy, num_workers=workers)

    def decode() -> int:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda file: len(soundfile.read(file, dtype="float32")[0]), files))

    feats, lengths = next(iter(peer(0)))
    first = corpus[int(next(iter(batches[0])).id)]["feats"]
    # In a batch, Lhotse pads the samples with zeros and does not mirror them, which changes the last frames.
    agree(np.abs(feats[0, : lengths[0]].numpy() - first)[:-2].max() < 3e-3, "features")
    # By turns, so that a busy spell of the machine weighs on all.
    works = [ours, *(lambda n=n: sum(int(counts.sum()) for _, counts in peer(n)) for n in (0, 2)), decode]
    timed = [[best_time(work, 1) for work in works] for _ in range(_RUNS)]
    agree(len({frames for _, frames in timed[0][:3]}) == 1, "frames")
    own, *theirs, limit = (min(each[at][0] for each in timed) for at in range(len(works)))
    work = f"An epoch of 80-bin fbank from {sum(cut.duration for cut in cuts) / 3600:.1f} hours of FLAC"
    beside = f"Lhotse's `OnTheFlyFeatures` with {2 * int(np.argmin(theirs))} workers, the better of 0 and 2"
    return [
        speed_row(work, beside, own, min(theirs), 2.0),
        Row(
            "Decoding alone, the limit",
            "The same",
            duration(limit),
            duration(min(theirs)),
            f"{min(theirs) / limit:.1f}x",
        ),
    ]

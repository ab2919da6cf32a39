"""An epoch of 80-bin fbank from a bucket that answers after 30 ms, beside the same shards on disk."""

from __future__ import annotations

import zlib
from pathlib import Path

import loaders
from benchmarks.audio_shards import librispeech, write_loose, write_parquet, write_webdataset
from benchmarks.harness import Row, agree, best_time, duration
from benchmarks.slow_store import serving
from loaders.io.spool import sweep

_REPEATS, _RUNS, _SHARDS = 8, 3, 4
_DELAY = 0.03
_BATCHING = loaders.Batching(max_tokens=20_000, buckets=10)
#: The most that an epoch from the bucket may take, in epochs from disk.
_OF_DISK = 1.5


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    once, root = librispeech(data / "speech" / "LibriSpeech"), scratch / "bucket"
    utterances = [each._replace(key=f"{each.key}-{copy}") for copy in range(_REPEATS) for each in once]
    folders = {
        "tar": write_webdataset(root / "tar", utterances, _SHARDS),
        "Parquet": write_parquet(root / "parquet", utterances, _SHARDS),
        "Parquet under Snappy": write_parquet(root / "snappy", utterances, _SHARDS, row_group_size=100),
        "loose files": write_loose(root / "loose", utterances),
    }
    rows = []
    with serving(root, _DELAY) as address:
        for name, folder in folders.items():
            corpora = [loaders.load(path)["train"] for path in (f"{address}/{folder.name}", folder)]
            # By turns, so that a busy spell of the machine weighs on both.
            timed = [[_first_epoch(corpus) for corpus in corpora] for _ in range(_RUNS)]
            agree(timed[0][0][1] == timed[0][1][1], "batches")
            remote, local = (min(each[at][0] for each in timed) for at in range(2))
            work = f"An epoch of fbank of {len(utterances)} utterances in a bucket, as {name}"
            share = remote / local
            result, target = f"{share:.2f} of the time", f"At most {_OF_DISK:g}"
            times = duration(remote), duration(local)
            rows.append(Row(work, "The same on disk", *times, result, target, share <= _OF_DISK))
    return rows


def _first_epoch(corpus: loaders.Corpus) -> tuple[float, list[int]]:
    """With an empty spool, so that every byte is fetched."""
    sweep(0)
    loader = loaders.Loader(corpus, _BATCHING)
    return best_time(lambda: [zlib.crc32(batch["feats"][:, 0].tobytes()) for batch in loader], 1)

"""Planning one epoch of train-clean-100, bucket search included, beside Lhotse's sampler."""

from __future__ import annotations

from pathlib import Path

from benchmarks.harness import Row, agree, best_time, speed_row
from benchmarks.samplers import Batches, each_once, frames_of, lhotse_cuts, lhotse_epoch
from loaders import Batching, plan
from loaders.batching.sizes import forget_searches

_BUDGET, _BUCKETS = 20_000, 10


def run(scratch: Path, data: Path | None) -> list[Row]:
    if data is None:
        return []
    frames = frames_of(data, "train-clean-100")
    cuts = lhotse_cuts(frames)

    def search_and_plan() -> Batches:
        forget_searches()
        return list(plan(frames, Batching(max_tokens=_BUDGET, buckets=_BUCKETS)))

    ours, our_batches = best_time(search_and_plan, 5)
    theirs, their_batches = best_time(lambda: lhotse_epoch(cuts, _BUDGET, _BUCKETS), 5)
    agree(each_once(our_batches, len(frames)) and each_once(their_batches, len(frames)), "examples planned")
    work = "Plan train-clean-100, bucket search included"
    return [speed_row(work, "Lhotse's DynamicBucketingSampler", ours, theirs, 20)]

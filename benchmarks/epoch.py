"""An epoch of shuffled, bucketed, padded token batches, beside tf.data and a Python loop.

Every timed run plans its epoch anew, and starts from sequences that are already in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import loaders
from benchmarks.harness import Row, agree, best_time, duration, speed_row
from loaders.batching.collate import Collator
from loaders.core.arrays import Array

COUNT, BATCH = 500_000, 64
BOUNDARIES = [10, 15, 20, 25, 30, 40, 50, 70]


def run(scratch: Path, data: Path | None) -> list[Row]:
    import tensorflow as tf

    random = np.random.default_rng(0)
    lengths = np.maximum(1, random.gamma(4, 25 / 4, COUNT).round()).astype(np.int64)
    values = random.integers(1, 32_000, lengths.sum(), np.int32)
    rows = np.split(values, np.cumsum(lengths)[:-1])
    corpus = loaders.Corpus.from_sequences(tokens=rows)
    batching = loaders.Batching(batch_size=BATCH, buckets=BOUNDARIES)

    def ours() -> Iterable[Array]:
        return (batch["tokens"] for batch in loaders.Loader(corpus, batching))

    loader = loaders.Loader(corpus, batching)
    bridged = loader.to_tf()
    peer = (
        tf.data.Dataset.from_tensor_slices(tf.RaggedTensor.from_row_lengths(values, lengths))
        .map(tf.identity)  # a ragged spec becomes a dense one
        .cache()
        .shuffle(COUNT)
        .bucket_by_sequence_length(tf.size, BOUNDARIES, [BATCH] * (len(BOUNDARIES) + 1))
        .prefetch(tf.data.AUTOTUNE)
    )
    contenders: dict[str, Callable[[], Iterable[Any]]] = {
        "ours": ours,
        "to_tf": lambda: (batch["tokens"] for batch in bridged),
        "tf.data": lambda: peer,
        "loop": lambda: _python_loop(rows, lengths),
    }
    times, totals = {}, {}
    for name, epoch in contenders.items():
        totals[name] = _totals(epoch())  # also fills the peer's cache
        agree(totals[name] == totals["ours"], f"{name} gave other batches, rows or ids")
        times[name] = epoch_time(epoch, 2 if name == "tf.data" else 7)
    work = f"An epoch of {COUNT:,} sequences, mean length 25, batch {BATCH}"
    return [
        speed_row(work, "tf.data bucket_by_sequence_length", times["ours"], times["tf.data"], 100),
        speed_row("The same", "a Python loop that pads row by row", times["ours"], times["loop"], 5),
        speed_row("The same through to_tf()", "tf.data", times["to_tf"], times["tf.data"], 7),
        collation_row("Collating those tokens", corpus, batching),
    ]


def collation_row(work: str, corpus: loaders.Corpus, batching: loaders.Batching) -> Row:
    """Collation on one thread, beside one plain copy of as many bytes between existing arrays."""
    plan = loaders.plan({name: corpus.lengths(name) for name in corpus.fields}, batching)
    collator, steps = Collator(corpus.fields), np.arange(len(plan))
    size = sum(a.nbytes for window in collator.windows(plan, steps) for b in window for a in b.values())
    source, target = np.ones(size, np.uint8), np.ones(size, np.uint8)
    copying, _ = best_time(lambda: np.copyto(target, source), 7)
    ours = epoch_time(lambda: collator.windows(plan, steps), 7)
    share = f"{copying / ours:.0%} of its speed"
    return Row(work, f"a memory copy of {size / 1e6:.0f} MB", duration(ours), duration(copying), share)


def epoch_time(epoch: Callable[[], Iterable[Any]], repeats: int) -> float:
    return best_time(lambda: sum(1 for _ in epoch()), repeats)[0]


def _totals(batches: Iterable[Any]) -> list[int]:
    """The number of batches and of rows, and the sum of all ids."""
    return list(np.sum([(1, len(batch), np.asarray(batch).sum()) for batch in batches], axis=0).tolist())


def _python_loop(rows: list[Array], lengths: Array) -> Iterator[Array]:
    random = np.random.default_rng()
    order = random.permutation(len(rows))
    buckets = np.searchsorted(BOUNDARIES, lengths[order], side="right")
    members = [order[buckets == bucket] for bucket in range(len(BOUNDARIES) + 1)]
    batches = [bucket[at : at + BATCH] for bucket in members for at in range(0, len(bucket), BATCH)]
    for step in random.permutation(len(batches)):
        padded = np.zeros((len(batches[step]), lengths[batches[step]].max()), np.int32)
        for at, example in enumerate(batches[step].tolist()):
            row = rows[example]
            padded[at, : len(row)] = row
        yield padded

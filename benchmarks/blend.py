"""Blending and packing five million rows, beside `interleave_datasets`, which only blends."""

from __future__ import annotations

from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa

from benchmarks.harness import Row, agree, best_time, speed_row
from loaders import Batching, Corpus, Field, Loader, blend
from loaders.batching.sizes import forget_searches
from loaders.core.arrays import offsets_of

#: Each source's rows, the median of their lengths, and its share of the examples.
_SOURCES = {"web": (3_000_000, 40, 0.5), "chats": (1_500_000, 20, 0.3), "code": (500_000, 80, 0.2)}
_PACK = 2048


def run(scratch: Path, data: Path | None) -> list[Row]:
    rng, corpora, tables = np.random.default_rng(0), {}, []
    for name, (rows, median, _) in _SOURCES.items():
        lengths = rng.lognormal(np.log(median), 0.8, rows).astype(np.int64).clip(1, _PACK)
        ids = np.ones(lengths.sum(), np.int32)
        corpora[name] = Corpus.from_fields({"input_ids": Field.from_lengths(ids, lengths)})
        column = pa.LargeListArray.from_arrays(offsets_of(lengths), ids)
        tables.append(datasets.Dataset(pa.table({"input_ids": column}), fingerprint=name))
    shares = {name: share for name, (*_, share) in _SOURCES.items()}
    total = sum(map(len, corpora.values()))

    def blend_and_pack() -> int:
        forget_searches()
        loader = Loader(blend(corpora, shares, by="examples"), Batching(batch_size=8, pack=_PACK))
        next(iter(loader))
        return len(loader._stream.plan(0).indices)

    def interleave() -> int:
        # It stops when every source has run out, so it makes more rows. The time is scaled to ours.
        mixed = datasets.interleave_datasets(tables, [*shares.values()], 0, stopping_strategy="all_exhausted")
        return len(mixed)

    ours, our_rows = best_time(blend_and_pack)
    theirs, their_rows = best_time(interleave, 2)
    agree(our_rows == total <= their_rows, "rows blended")
    work = "Blend and pack 5 million rows, up to the first batch"
    return [speed_row(work, "`interleave_datasets` alone", ours, theirs * our_rows / their_rows, 3)]

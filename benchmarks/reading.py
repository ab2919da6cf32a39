"""Reading and encoding text, beside plain Python, and opening it again from the cache."""

from __future__ import annotations

from array import array
from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np

import loaders
from benchmarks.harness import Row, agree, best_time, speed_row
from benchmarks.texts import write_text
from loaders.io import cache

_LINES = 665_000


def run(scratch: Path, data: Path | None) -> list[Row]:
    file = write_text(scratch / "reading" / "train.txt", _LINES)
    firsts = []
    for _ in range(5):
        cache.clear()
        firsts.append(best_time(lambda: loaders.load(file), 1)[0])
    again, dataset = best_time(lambda: loaders.load(file), 5)
    theirs, (ids, tokens) = best_time(lambda: _plain_python(file))
    field = dataset["train"].fields["targets"]
    assert field.vocab is not None
    assert field.model_ids is not None
    same = (
        np.array([field.vocab[token] for token in tokens])[np.asarray(ids)] == field.model_ids[field.flat()]
    )
    agree(bool(same.all()), "token ids")
    size = f"{file.stat().st_size / 1e6:.0f} MB of text"
    return [
        speed_row(f"Read and encode {size}, cache written", "split() and a dict", min(firsts), theirs, 3),
        speed_row("Open it again", "our own first open", again, min(firsts), 20),
    ]


def _plain_python(file: Path) -> tuple[array[int], list[str]]:
    """As quick as plain Python gets: no loop over tokens is interpreted."""
    table: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths = array("i"), array("i")
    with file.open(encoding="utf-8") as lines:
        for line in lines:
            words = line.split()
            words.append("<eos>")
            ids.extend(map(table.__getitem__, words))
            lengths.append(len(words))
    return ids, list(table)

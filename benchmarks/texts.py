"""Made-up text with the word frequencies of real text."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core.arrays import offsets_of

_TYPES = 100_000
_BLOCK = 200_000


def write_text(path: Path, lines: int, seed: int = 0) -> Path:
    """Lines of about 25 words. The nth commonest word has a frequency of 1/n, and rarer words are longer."""
    random = np.random.default_rng(seed)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    # As in English news: five letters on average, and one word in eight has over eight.
    sizes = 1 + random.poisson(0.6 + 0.62 * np.log(np.arange(1, _TYPES + 1)))
    words = pa.array(["".join(random.choice(letters, size)) for size in sizes])
    shares = np.cumsum(1 / np.arange(1, _TYPES + 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="ascii") as file:
        for start in range(0, lines, _BLOCK):
            # The same lengths for every seed, so that two files make plausible parallel text.
            shared = np.random.default_rng(start)
            lengths = 1 + shared.poisson(shared.gamma(4, 6, min(_BLOCK, lines - start)))
            ranks = shares.searchsorted(random.random(int(lengths.sum())) * shares[-1])
            rows = pc.binary_join(pa.LargeListArray.from_arrays(offsets_of(lengths), words.take(ranks)), " ")
            file.write("\n".join(rows.to_pylist()) + "\n")
    return path

"""Where each example stands in the source files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from loaders.core.arrays import BoolArray, HashArray, IntArray


@dataclass(frozen=True, eq=False)
class Origin:
    """Example i is line or record `lines[i]` of `files[file_ids[i]]`.

    A field that is read from files of its own, as the target side of parallel text is, lists them
    in `field_files`, in the order of `files`.
    """

    files: tuple[str, ...]
    file_ids: IntArray
    lines: IntArray
    field_files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: A hash of each row as its source has it, id and all. No tokenizer changes it. None for data in memory.
    hashes: HashArray | None = None
    #: Where rows were cut or joined: each example's first row, and the one after its last, by their places.
    spans: IntArray | None = None

    def take(self, rows: IntArray) -> Origin:
        hashes = None if self.hashes is None else self.hashes[rows]
        spans = None if self.spans is None else self.spans[rows]
        return replace(self, file_ids=self.file_ids[rows], lines=self.lines[rows], hashes=hashes, spans=spans)

    def row_count(self, kept: BoolArray | None = None) -> int:
        """How many rows the examples, or the `kept` ones, were made of."""
        if self.spans is None:
            return len(self.lines) if kept is None else int(np.count_nonzero(kept))
        firsts, stops = (self.spans if kept is None else self.spans[kept]).T
        begun = np.bincount(firsts, minlength=stops.max(initial=0) + 1) - np.bincount(stops, minlength=1)
        return int(np.count_nonzero(begun.cumsum()))

"""The places of many rows, without an object for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from loaders.core.arrays import IntArray
from loaders.core.corpus import Corpus
from loaders.core.finding import Place


@dataclass(frozen=True, eq=False)
class Places(Sequence[Place]):
    files: tuple[str, ...]
    file_ids: IntArray
    lines: IntArray

    @classmethod
    def of(cls, corpus: Corpus, rows: IntArray) -> Places:
        return cls(corpus.origin.files, corpus.origin.file_ids[rows], corpus.origin.lines[rows])

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Places(self.files, self.file_ids[at], self.lines[at])
        return self.files[self.file_ids[at]], int(self.lines[at])

    def __iter__(self) -> Iterator[Place]:
        return zip(map(self.files.__getitem__, self.file_ids.tolist()), self.lines.tolist(), strict=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

"""From a file and a line to a dataset's row, sound or rejected, and to its text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import TEXT, IntArray
from loaders.core.finding import Place
from loaders.kinds.conversations import is_chat, one_line
from loaders.kinds.fields import spelled_fields, without_eos

_LINE_BITS = 40


class RowIndex:
    def __init__(self, dataset: Dataset) -> None:
        self.rows = dataset.rows
        #: Each file's split, and its place among that split's files. The target's files are listed too.
        self.files: dict[str, tuple[str, int]] = {}
        self._keys = {}
        for split, corpus in dataset.rows.items():
            origin = corpus.origin
            for files in (*origin.field_files.values(), origin.files):
                self.files.update({name: (split, at) for at, name in enumerate(files)})
            self._keys[split] = origin.file_ids.astype(np.int64) << _LINE_BITS | origin.lines
        self._mains = {name: self.rows[split].origin.files[at] for name, (split, at) in self.files.items()}
        self.rejected = {
            self.place(finding): finding
            for finding in dataset.findings
            if finding.severity == "error" and finding.text is not None and finding.split is not None
        }

    @cached_property
    def ends(self) -> dict[str, int]:
        """The line after each file's last row."""
        ends: dict[str, int] = {}
        for corpus in self.rows.values():
            lasts = np.flatnonzero(np.diff(corpus.origin.file_ids, append=-1))
            ends |= {file: line + 1 for file, line in map(corpus.place, lasts.tolist())}
        for file, line in self.rejected:
            ends[file] = max(ends.get(file, 0), line + 1)
        return ends

    def place(self, finding: Finding) -> Place:
        return self.main_file(finding.file or ""), finding.line or 0

    def main_file(self, file: str) -> str:
        """The source's file for a target's, and any other as it is."""
        return self._mains.get(file, file)

    def partner(self, file: str) -> str:
        """The target's file for a source's, and nothing for any other."""
        split, at = self.files.get(file, ("", 0))
        others = self.rows[split].origin.field_files.values() if file in self.files else ()
        return next((files[at] for files in others), "")

    def row(self, place: Place) -> tuple[str, int] | None:
        """The split, and the index in `dataset.rows[split]`, of the sound row at a place."""
        if place[0] not in self.files:
            return None
        split, at = self.files[place[0]]
        keys, key = self._keys[split], at << _LINE_BITS | place[1]
        row = int(keys.searchsorted(key))
        return (split, row) if row < len(keys) and keys[row] == key else None

    def sound_rows(self, places: Sequence[Place]) -> Iterator[tuple[str, list[int], IntArray]]:
        """`row` for many: each split, which of the places hold a sound row of it, and those rows."""
        wanted = defaultdict[str, list[tuple[int, int]]](list)
        for at, (file, line) in enumerate(places):
            if found := self.files.get(file):
                wanted[found[0]].append((at, found[1] << _LINE_BITS | line))
        for split, pairs in wanted.items():
            if len(keys := self._keys[split]):
                which, sought = np.array(pairs, np.int64).T
                rows = np.minimum(keys.searchsorted(sought), len(keys) - 1)
                yield split, which[keys[rows] == sought].tolist(), rows[keys[rows] == sought]

    def are_rows(self, places: Sequence[Place]) -> list[bool]:
        sound = {at for _, which, _ in self.sound_rows(places) for at in which}
        return [at in sound or place in self.rejected for at, place in enumerate(places)]

    def can_exclude(self, finding: Finding) -> bool:
        """Whether the finding is about one row, rather than a file, a vocabulary or a split."""
        place = self.place(finding)
        return self.row(place) is not None or place in self.rejected

    def text(self, place: Place) -> str:
        return self.texts([place])[0]

    def texts(self, places: Sequence[Place]) -> list[str]:
        """Empty where there is no row."""
        texts = [(self.rejected[place].text or "") if place in self.rejected else "" for place in places]
        for split, which, rows in self.sound_rows(places):
            for at, text in zip(which, _texts(self.rows[split], rows), strict=True):
                texts[at] = text
        return texts


def _texts(corpus: Corpus, rows: IntArray) -> list[str]:
    if is_chat(corpus):
        return [one_line(corpus, row) for row in rows.tolist()]
    columns = [
        without_eos(field.take(rows)).joined(slice(None))
        if field.is_tokens and field.style != "subword" and len(rows) > 1
        else pa.array(map(field.text, rows.tolist()), TEXT)
        for field in map(corpus.fields.__getitem__, spelled_fields(corpus))
    ]
    return list(pc.binary_join_element_wise(*columns, pa.scalar(" | ", TEXT)).to_pylist())

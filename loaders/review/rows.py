"""From a file and a line to a dataset's row, sound or rejected, and to its text."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import accumulate
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import TEXT, HashArray, IntArray
from loaders.core.field import hash_bytes
from loaders.core.finding import Place
from loaders.core.holdout import holds_out, parted
from loaders.core.sharing import Work
from loaders.core.splits import role_of
from loaders.kinds.conversations import is_chat, one_line
from loaders.kinds.fields import spelled_fields, without_eos
from loaders.kinds.source import source_of
from loaders.kinds.source_rows import LINE_BITS

NONE = -1
#: So many characters of a row are kept with a decision.
PREVIEW = 80

Split = TypeVar("Split")


class RowIndex:
    """Its rows are numbered from 0 through all splits, rejected ones too, in the order of their files.

    Where a column gives the splits, each of them has all the files.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.rows = dataset, dataset.rows
        #: Each file's number. The two sides of parallel text share one.
        self.files: dict[str, int] = {}
        #: The splits that each file may have rows of.
        self.homes: dict[str, tuple[str, ...]] = {}
        self._mains: list[str] = []
        self._firsts: dict[str, int] = {}
        for split, corpus in dataset.rows.items():
            origin = corpus.origin
            if list(origin.files) != self._mains:
                self._mains += origin.files
            self._firsts[split] = first = len(self._mains) - len(origin.files)
            for files in dict.fromkeys([*origin.field_files.values(), origin.files]):
                self.files.update({name: at for at, name in enumerate(files, first)})
                self.homes.update({name: (*self.homes.get(name, ()), split) for name in files})
        self.rejected = {
            self.place(finding): finding
            for finding in dataset.findings
            if finding.severity == "error" and finding.text is not None and finding.split is not None
        }

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def delivered(self) -> RowIndex:
        """The rows without corrections. A correction leaves a row's name as it was."""
        return self if self.dataset.uncorrected is None else RowIndex(self.dataset.uncorrected)

    @cached_property
    def _sound_keys(self) -> dict[str, IntArray]:
        return {
            split: (corpus.origin.file_ids.astype(np.int64) + self._firsts[split]) << LINE_BITS
            | corpus.origin.lines
            for split, corpus in self.rows.items()
        }

    @cached_property
    def _rejected_places(self) -> dict[str, list[Place]]:
        """By split, in order."""
        places = [place for place in self.rejected if place[0] in self.files and not self.row(place)]
        by_split: dict[str, list[Place]] = {split: [] for split in self.rows}
        for place in sorted(places, key=lambda place: (self.files[place[0]], place[1])):
            by_split[self.split_at(place)].append(place)
        return by_split

    @cached_property
    def _rejected_rows(self) -> tuple[IntArray, IntArray, list[Finding]]:
        """Their keys, before which sound row each stands, and their errors."""
        before, start = [np.zeros(0, np.int64)], 0
        for split, sound in self._sound_keys.items():
            before.append(start + sound.searchsorted(self.keys_of(self._rejected_places[split])))
            start += len(sound)
        places = [place for own in self._rejected_places.values() for place in own]
        return self.keys_of(places), np.concatenate(before), [self.rejected[place] for place in places]

    def with_rejected(self, sound: Sequence[IntArray], rejected: Sequence[int] | IntArray) -> IntArray:
        """A value for each row, from those of each split's sound rows and those of `errors`."""
        values = sound[0] if len(sound) == 1 else np.concatenate(sound)
        return (
            np.insert(values, self._rejected_rows[1], np.array(rejected, values.dtype))
            if len(rejected)
            else values
        )

    @property
    def errors(self) -> list[Finding]:
        """That of each rejected row, in order."""
        return self._rejected_rows[2]

    @cached_property
    def keys(self) -> IntArray:
        """Each row's file and line, as one number."""
        return self.with_rejected(list(self._sound_keys.values()), self._rejected_rows[0])

    @cached_property
    def indices(self) -> IntArray:
        """Each row's index in its split of `dataset.rows`, or `NONE` if it is rejected."""
        return self.with_rejected(
            [np.arange(len(each)) for each in self.rows.values()], [NONE] * len(self.errors)
        )

    @cached_property
    def sources(self) -> HashArray:
        """The hash of each row as its file spells it."""
        own = [
            corpus.hashes if corpus.origin.hashes is None else corpus.origin.hashes
            for corpus in self.rows.values()
        ]
        return self.with_rejected(own, [error.row_hash or 0 for error in self.errors]).view(np.uint64)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The rows of each split."""
        sizes = (len(corpus) + len(self._rejected_places[split]) for split, corpus in self.rows.items())
        edges = [0, *accumulate(sizes)]
        return {split: slice(*edges[at : at + 2]) for at, split in enumerate(self.rows)}

    def checksum(self, split: str) -> int:
        """The sum of its `sources`, which the order of its rows does not change."""
        return int(self.sources[self.spans[split]].sum())

    @cached_property
    def splits(self) -> IntArray:
        """Each row's split, by its number."""
        return np.repeat(
            np.arange(len(self.rows), dtype=np.int32), [s.stop - s.start for s in self.spans.values()]
        )

    @cached_property
    def shares_files(self) -> bool:
        """Whether a file lies in several splits, so that the rows are not in the order of the files."""
        return any(len(splits) > 1 for splits in self.homes.values())

    @cached_property
    def _by_place(self) -> tuple[IntArray, IntArray | None]:
        """The keys in the order of the files, and their rows if that is not the order of those."""
        if not self.shares_files:
            return self.keys, None
        order = self.keys.argsort(kind="stable")
        return self.keys[order], order

    def rows_of(self, file: str) -> IntArray | slice:
        """The rows of a file, in its order."""
        (keys, order), number = self._by_place, self.files[file]
        span = slice(*keys.searchsorted([number << LINE_BITS, number + 1 << LINE_BITS]).tolist())
        return span if order is None else order[span]

    def rows_with(self, sought: IntArray) -> IntArray:
        """The row with each of these keys, or `NONE`."""
        keys, order = self._by_place
        found = find_sorted(keys, sought)
        return found if order is None else np.append(order, NONE)[found]

    def split_at(self, place: Place) -> str:
        """That of the row at a place in one of the `files`. Where there is no row, the file's first."""
        splits = self.homes[place[0]]
        if len(splits) > 1 and (found := self.row(place)):
            return found[0]
        error = self.rejected.get(place)
        return error.split if error and error.split and error.split in splits else splits[0]

    def keys_of(self, places: Sequence[tuple[str | None, int | None] | None]) -> IntArray:
        files = self.files
        return np.array(
            [
                files[at[0]] << LINE_BITS | at[1] if at and at[0] and at[0] in files and at[1] else NONE
                for at in places
            ],
            np.int64,
        )

    def find(self, places: Sequence[tuple[str | None, int | None] | None]) -> IntArray:
        """The row at each place, or `NONE`."""
        return self.rows_with(self.keys_of(places))

    def places(self, rows: IntArray) -> list[Place]:
        files, lines = np.divmod(self.keys[rows], 1 << LINE_BITS)
        return [(self._mains[file], line) for file, line in zip(files.tolist(), lines.tolist(), strict=True)]

    def role(self, file: str) -> str | None:
        """The split that a file's name or a folder's gives."""
        return _role(self.dataset.root.name, file)

    def place(self, finding: Finding) -> Place:
        return self.main_file(finding.file or ""), finding.line or 0

    def main_file(self, file: str) -> str:
        """The source's file for a target's, and any other as it is."""
        return self._mains[self.files[file]] if file in self.files else file

    def partner(self, file: str) -> str:
        """The target's file for a source's, and nothing for any other."""
        if file not in self.files:
            return ""
        split, at = self.homes[file][0], self.files[file]
        others = self.rows[split].origin.field_files.values()
        return next((files[at - self._firsts[split]] for files in others), "")

    def row(self, place: Place) -> tuple[str, int] | None:
        """The split, and the index in `dataset.rows[split]`, of the sound row at a place."""
        for split in self.homes.get(place[0], ()):
            keys, key = self._sound_keys[split], self.files[place[0]] << LINE_BITS | place[1]
            row = int(keys.searchsorted(key))
            if row < len(keys) and keys[row] == key:
                return split, row
        return None

    def sound_rows(self, places: Sequence[Place]) -> Iterator[tuple[str, list[int], IntArray]]:
        """`row` for many: each split, which of the places hold a sound row of it, and those rows."""
        wanted = defaultdict[str, list[tuple[int, int]]](list)
        for at, (file, line) in enumerate(places):
            for split in self.homes.get(file, ()):
                wanted[split].append((at, self.files[file] << LINE_BITS | line))
        for split, pairs in wanted.items():
            if len(keys := self._sound_keys[split]):
                which, sought = np.array(pairs, np.int64).T
                rows = np.minimum(keys.searchsorted(sought), len(keys) - 1)
                yield split, which[keys[rows] == sought].tolist(), rows[keys[rows] == sought]

    def cut_splits(self, places: Sequence[Place], otherwise: Sequence[Split]) -> list[str | Split]:
        """Under `holdout`, the split that the sound row at each place goes to. Others have `otherwise`."""
        names = list[str | Split](otherwise)
        if not holds_out(self.rows):
            return names
        parts = parted(self.rows)
        for split, which, rows in self.sound_rows(places):
            for name in (name for name, (home, _) in parts.items() if home == split):
                for at in np.array(which, np.int64)[np.isin(rows, parts[name][1])].tolist():
                    names[at] = name
        return names

    def are_rows(self, places: Sequence[Place]) -> list[bool]:
        sound = {at for _, which, _ in self.sound_rows(places) for at in which}
        return [at in sound or place in self.rejected for at, place in enumerate(places)]

    def can_exclude(self, finding: Finding) -> bool:
        """Whether the finding is about one row, rather than a file, a vocabulary or a split."""
        place = self.place(finding)
        return place in self.rejected or self.row(place) is not None

    def words(self, finding: Finding) -> int:
        """The hash by which a finding about no row is known."""
        if finding.line is None and finding.split is not None:
            # It is about a whole split, and its figures change with every exclusion.
            return hash_bytes(finding.split.encode(errors="replace"))
        return hash_bytes(
            (finding.message if finding.text is None else finding.text).encode(errors="replace")
        )

    def previews(self, rows: IntArray) -> list[str]:
        """How these rows begin."""
        texts, indices = [""] * len(rows), self.indices[rows]
        for split, span in self.spans.items():
            which = np.flatnonzero((span.start <= rows) & (rows < span.stop) & (indices != NONE))
            own = _texts(self.rows[split], indices[which], PREVIEW) if len(which) else []
            for at, text in zip(which.tolist(), own, strict=True):
                texts[at] = text[:PREVIEW]
        rejected = np.flatnonzero(indices == NONE)
        for at, place in zip(rejected.tolist(), self.places(rows[rejected]), strict=True):
            texts[at] = (self.rejected[place].text or "")[:PREVIEW].replace("\t", " | ")
        return texts

    def text(self, place: Place) -> str:
        return self.texts([place])[0]

    def texts(self, places: Sequence[Place]) -> list[str]:
        """Empty where there is no row."""
        texts = [(self.rejected[place].text or "") if place in self.rejected else "" for place in places]
        for split, which, rows in self.sound_rows(places):
            for at, text in zip(which, _texts(self.rows[split], rows), strict=True):
                texts[at] = text
        return texts


def work_on_rows(name: str, dataset: Dataset, settings: object) -> Work:
    """Work that depends only on a `RowIndex`, the files behind it and `settings`."""
    source, rejected = source_of(dataset), list(RowIndex(dataset).rejected)
    settings = source.key, source.stamp, dataset.corrections, rejected, settings
    return Work(name, dataset.rows, settings, passed=dataset.rows)


def find_sorted(keys: IntArray, sought: IntArray) -> IntArray:
    """Where each stands among the sorted `keys`, or `NONE`."""
    if not len(keys):
        return np.full(len(sought), NONE)
    rows = keys.searchsorted(sought)
    return np.where(keys.take(rows, mode="clip") == sought, rows, NONE)


@cache
def _role(folder: str, file: str) -> str | None:
    return next(filter(None, map(role_of, reversed(posixpath.normpath(f"{folder}/{file}").split("/")))), None)


def _texts(corpus: Corpus, rows: IntArray, most: int | None = None) -> list[str]:
    """Of each field, at least the `most` first characters."""
    if is_chat(corpus):
        return [one_line(corpus, row) for row in rows.tolist()]
    columns = []
    for field in map(corpus.fields.__getitem__, spelled_fields(corpus)):
        if field.is_tokens and field.style != "subword" and len(rows) > 1:
            own = without_eos(field.take(rows))
            columns.append(replace(own, lengths=own.lengths.clip(0, most)).joined(slice(None)))
        else:
            columns.append(pa.array(map(field.text, rows.tolist()), TEXT))
    return list(pc.binary_join_element_wise(*columns, pa.scalar(" | ", TEXT)).to_pylist())

"""Name a row by its hashes, and find the rows that have a hash."""

from __future__ import annotations

import posixpath
from bisect import bisect, insort
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import HashArray, to_numpy
from loaders.core.decisions import RowId
from loaders.core.field import hash_bytes
from loaders.core.finding import Place
from loaders.core.splits import role_of
from loaders.review.rows import RowIndex

__all__ = ["Matcher", "Place"]

Hash = Literal["source", "content"]
#: The lines that have a hash, in order, by the hash and then by file.
Twins = dict[int, dict[str, list[int]]]

_PREVIEW = 80


class Matcher(RowIndex):
    """Rows are known by what their files say, so a correction leaves a row's name as it was."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
        self._folder = dataset.root.name
        self._original = self if dataset.uncorrected is None else RowIndex(dataset.uncorrected)

    def identify(self, places: Sequence[Place]) -> list[tuple[RowId, str]]:
        """The name and the first words of the row at each place."""
        sources, contents, texts = (
            self._hashes(places, "source"),
            self._hashes(places, "content"),
            self._original.texts(places),
        )
        by_source, by_content = self.twins(sources, "source"), self.twins(contents, "content")

        @cache
        def in_split(source: int, role: str | None) -> int:
            return sum(len(lines) for file, lines in by_source[source].items() if self.role(file) == role)

        named = []
        for (file, line), source, content, text, letters, neighbour in zip(
            places,
            sources,
            contents,
            texts,
            self._letters(places, texts),
            self._neighbours(places),
            strict=True,
        ):
            same, alike = by_source[source][file] if source else [line], by_content[content][file]
            kin = in_split(source, self.role(file)) if source and len(by_source[source]) > 1 else len(same)
            row = RowId(
                source,
                bisect(same, line),
                len(same),
                kin,
                content,
                bisect(alike, line),
                len(alike),
                letters,
                neighbour,
            )
            named.append((row, text[:_PREVIEW]))
        return named

    def content(self, finding: Finding) -> int:
        """The hash of the finding's row, or of its own words if it is about no row."""
        index, place = self._original, self.place(finding)
        if found := index.row(place):
            return int(index.rows[found[0]].hashes[found[1]])
        if finding.line is None and finding.split is not None:
            # It is about a whole split, and its figures change with every exclusion.
            return hash_bytes(finding.split.encode(errors="replace"))
        return _rejected_hash(index.rejected.get(place, finding), "content")

    def role(self, file: str) -> str | None:
        """The split that a file's name or a folder's gives. Rows are never followed from one into another."""
        return _role(self._folder, file)

    def has_ids(self, file: str) -> bool:
        return file in self.files and "id" in self.rows[self.files[file][0]].attributes

    def letters(self, places: Sequence[Place]) -> list[int]:
        return self._letters(places, self._original.texts(places))

    def sources(self, places: Sequence[Place]) -> list[int]:
        return self._hashes(places, "source")

    def _neighbours(self, places: Sequence[Place]) -> list[int]:
        """The source hash of the row before each, or after the first."""
        hashes = [0] * len(places)
        for split, which, rows in self._original.sound_rows(places):
            every = _row_hashes(self._original.rows[split], "source")
            for at, value in zip(which, every.take(np.abs(rows - 1), mode="clip").tolist(), strict=True):
                hashes[at] = value
        return hashes

    def _letters(self, places: Sequence[Place], texts: Sequence[str]) -> list[int]:
        """0 unless the place holds a sound row of nothing but text."""
        hashes = [0] * len(places)
        for split, which, _ in self._original.sound_rows(places):
            if all(field.is_tokens for field in self._original.rows[split].fields.values()):
                for at in which:
                    hashes[at] = hash_bytes("".join(texts[at].split()).encode())
        return hashes

    def _hashes(self, places: Sequence[Place], kind: Hash) -> list[int]:
        rejected = self._original.rejected
        hashes = [_rejected_hash(rejected[place], kind) if place in rejected else 0 for place in places]
        for split, which, rows in self._original.sound_rows(places):
            for at, value in zip(
                which, _row_hashes(self._original.rows[split], kind)[rows].tolist(), strict=True
            ):
                hashes[at] = value
        return hashes

    def twins(self, hashes: Iterable[int], kind: Hash) -> Twins:
        """Where the rows with these hashes stand."""
        wanted = set(hashes) - ({0} if kind == "source" else set())
        sought, twins = (
            pa.array(np.fromiter(wanted, np.uint64, len(wanted))),
            dict[int, dict[str, list[int]]](),
        )
        for corpus in self._original.rows.values() if wanted else ():
            values, origin = _row_hashes(corpus, kind), corpus.origin
            rows = np.flatnonzero(to_numpy(pc.is_in(pa.array(values), sought)))
            columns = (column[rows].tolist() for column in (values, origin.file_ids, origin.lines))
            for value, file, line in zip(*columns, strict=True):
                twins.setdefault(value, {}).setdefault(origin.files[file], []).append(line)
        for (file, line), finding in self._original.rejected.items() if wanted else ():
            if (value := _rejected_hash(finding, kind)) in wanted:
                insort(twins.setdefault(value, {}).setdefault(file, []), line)
        return twins


@cache
def _role(folder: str, file: str) -> str | None:
    return next(filter(None, map(role_of, reversed(posixpath.normpath(f"{folder}/{file}").split("/")))), None)


def _row_hashes(corpus: Corpus, kind: Hash) -> HashArray:
    return corpus.origin.hashes if kind == "source" and corpus.origin.hashes is not None else corpus.hashes


def _rejected_hash(finding: Finding, kind: Hash) -> int:
    if kind == "source":
        return finding.row_hash or 0
    return hash_bytes((finding.message if finding.text is None else finding.text).encode(errors="replace"))

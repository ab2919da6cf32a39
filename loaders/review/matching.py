"""Name a row by its hashes, and find it again after the files have changed."""

from __future__ import annotations

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import HashArray, to_numpy
from loaders.core.field import hash_bytes
from loaders.core.finding import Place
from loaders.corpora.splits import named_split
from loaders.io.access import without_compression
from loaders.review.decisions import Decision, RowId
from loaders.review.rows import RowIndex

__all__ = ["Matcher", "Place", "role_of"]

Hash = Literal["source", "content"]
#: The lines that have a hash, in order, by the hash and then by file.
Twins = dict[int, dict[str, list[int]]]

_PREVIEW = 80


class Matcher(RowIndex):
    """Rows are known by what their files say, so a correction leaves a row's name as it was."""

    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset)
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
            return sum(len(lines) for file, lines in by_source[source].items() if role_of(file) == role)

        named = []
        for (file, line), source, content, text, letters in zip(
            places, sources, contents, texts, self._letters(places, texts), strict=True
        ):
            same, alike = by_source[source][file] if source else [line], by_content[content][file]
            kin = in_split(source, role_of(file)) if source and len(by_source[source]) > 1 else len(same)
            row = RowId(
                source, bisect(same, line), len(same), kin, content, bisect(alike, line), len(alike), letters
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

    def locate(self, decisions: Sequence[Decision]) -> list[Place | None]:
        """Where the row of each decision stands now: None if it is gone, or cannot be told from its twins."""
        files = {d.file: d.file for d in decisions} | self.successors({d.file for d in decisions if d.line})
        by_source, none = self.twins((d.row.source for d in decisions), "source"), dict[str, list[int]]()
        places, edited = list[Place | None](), []
        for at, d in enumerate(decisions):
            lines = by_source.get(d.row.source, none).get(file := files[d.file])
            line = lines and _among(lines, d.row.source_copy, d.row.source_copies, d.line)
            places.append((file, line) if line else None)
            if not lines:
                edited.append(at)
        moved = [at for at, d in enumerate(decisions) if places[at] is None and d.row.source in by_source]
        self._follow_to_other_files(decisions, moved, by_source, places)
        self._follow_edits(decisions, [at for at in edited if places[at] is None], files, places)
        return places

    def successors(self, names: set[str]) -> dict[str, str]:
        """For each file that a review names, the one that stands for it: compressed, converted or renamed."""
        found = {name: self.main_file(name) for name in names}
        gone = sorted(names - set(self.files) - {""})
        fresh = set(map(self.main_file, self.files)) - set(found.values()) if gone else set()
        for trait in (
            without_compression,
            lambda name: without_compression(name).rpartition(".")[0],
            role_of,
        ):
            heirs, claims = defaultdict[object, list[str]](list), defaultdict[object, list[str]](list)
            for group, members in ((heirs, fresh), (claims, gone)):
                for name in members:
                    group[trait(name)].append(name)
            for value, (name, *rivals) in claims.items():
                if len(heirs[value]) == 1 and not rivals:
                    found[name] = heirs[value][0]
                    gone.remove(name)
                    fresh.remove(found[name])
        # A review may know one file by two names, from before and after it was compressed.
        plain = {without_compression(name): self.main_file(name) for name in self.files}
        return found | {name: plain.get(without_compression(name), name) for name in gone}

    def _follow_to_other_files(
        self, decisions: Sequence[Decision], lost: list[int], by_source: Twins, places: list[Place | None]
    ) -> None:
        """A split may have been sharded anew. If it has lost a copy, that may be the one that was meant."""
        taken = (
            {(d.action, d.code, d.position, place) for d, place in zip(decisions, places, strict=True)}
            if lost
            else set()
        )
        for at in lost:
            d = decisions[at]
            homes = (each for each in by_source[d.row.source].items() if role_of(each[0]) == role_of(d.file))
            copies = [(file, line) for file, lines in homes for line in lines]
            free = (place for place in reversed(copies) if (d.action, d.code, d.position, place) not in taken)
            places[at] = next(free, None) if len(copies) >= d.row.split_copies else None
            taken.add((d.action, d.code, d.position, places[at]))

    def _follow_edits(
        self,
        decisions: Sequence[Decision],
        lost: list[int],
        files: dict[str, str],
        places: list[Place | None],
    ) -> None:
        by_content = self.twins((decisions[at].row.content for at in lost), "content")
        olds = [(files[decisions[at].file], decisions[at].line) for at in lost]
        for at, (file, old), letters in zip(
            lost, olds, self._letters(olds, self._original.texts(olds)), strict=True
        ):
            row, lines = decisions[at].row, by_content.get(decisions[at].row.content, {}).get(file, [])
            if row.source and row.source_copies < row.copies:
                # Its twins had other ids. They can only be counted off if none has come, gone or moved.
                line = (
                    old
                    if len(lines) == row.copies and bisect(lines, old) == row.copy and old in lines
                    else None
                )
            else:
                line = _among(lines, row.copy, row.copies, old) or (
                    old if 0 != row.letters == letters else None
                )
            places[at] = (file, line) if line else None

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
def role_of(file: str) -> str | None:
    """The split that a file's name or its folder's gives. Rows are never followed from one into another."""
    return next(filter(None, map(named_split, reversed(file.split("/")))), None)


def _row_hashes(corpus: Corpus, kind: Hash) -> HashArray:
    return corpus.origin.hashes if kind == "source" and corpus.origin.hashes is not None else corpus.hashes


def _rejected_hash(finding: Finding, kind: Hash) -> int:
    if kind == "source":
        return finding.row_hash or 0
    return hash_bytes((finding.message if finding.text is None else finding.text).encode(errors="replace"))


def _among(twins: list[int], copy: int, copies: int, line: int) -> int | None:
    """The line of a numbered copy. If copies have gone, only one that has not moved is known."""
    if len(twins) != copies and bisect(twins, line) > bisect(twins, line - 1):
        return line
    return twins[copy - 1] if 1 <= copy <= copies <= len(twins) else None

"""Between findings, rows and decisions: name a row by its hashes, and find it again."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from loaders.core import Dataset, Finding
from loaders.core.field import hash_bytes
from loaders.corpora.chat.transcript import is_chat, one_line
from loaders.corpora.fields import spelled_fields
from loaders.review.decisions import Action, Decision

#: A file and a line. For parallel text the file is the source side's.
Place = tuple[str, int]
#: A file and a row's hash.
Key = tuple[str, int]

_PREVIEW = 80
_LINE_BITS = 40


class Matcher:
    """Looks up the rows of one dataset, those that were rejected too."""

    def __init__(self, dataset: Dataset) -> None:
        self._rows = dataset.rows
        self._files: dict[str, tuple[str, int]] = {}
        self._keys = {}
        for split, corpus in dataset.rows.items():
            origin = corpus.origin
            for files in (*origin.field_files.values(), origin.files):
                self._files.update({name: (split, at) for at, name in enumerate(files)})
            self._keys[split] = origin.file_ids.astype(np.int64) << _LINE_BITS | origin.lines
        self._rejected = {
            self.place(finding): finding
            for finding in dataset.findings
            if finding.severity == "error" and finding.text is not None and finding.split is not None
        }

    def place(self, finding: Finding) -> Place:
        file = finding.file or ""
        if file in self._files:
            split, at = self._files[file]
            file = self._rows[split].origin.files[at]
        return file, finding.line or 0

    def row(self, place: Place) -> tuple[str, int] | None:
        """The split, and the index in `dataset.rows[split]`, of the sound row at a place."""
        if place[0] not in self._files:
            return None
        split, at = self._files[place[0]]
        keys, key = self._keys[split], at << _LINE_BITS | place[1]
        row = int(keys.searchsorted(key))
        return (split, row) if row < len(keys) and keys[row] == key else None

    def can_exclude(self, finding: Finding) -> bool:
        """Whether the finding is about one row, rather than a file, a vocabulary or a split."""
        place = self.place(finding)
        return self.row(place) is not None or place in self._rejected

    def text(self, place: Place) -> str:
        if found := self.row(place):
            corpus = self._rows[found[0]]
            if is_chat(corpus):
                return one_line(corpus, found[1])
            return " | ".join(corpus.text(found[1], name) for name in spelled_fields(corpus))
        return (self._rejected[place].text or "") if place in self._rejected else ""

    def decide(self, action: Action, findings: Sequence[Finding], note: str = "") -> list[Decision]:
        """Decisions on `findings`. Those that are about no row can only be accepted."""
        chosen = [finding for finding in findings if action == "accept" or self.can_exclude(finding)]
        places = list(map(self.place, chosen))
        contents = [(place[0], self.content(finding)) for place, finding in zip(places, chosen, strict=True)]
        sources = [(place[0], self._source(place)) for place in places]
        by_content, by_source = self._twins(contents), self._twins(sources, by_source=True)
        return [
            Decision(
                action=action,
                file=file,
                line=line,
                code=finding.code,
                content=f"{content[1]:016x}",
                letters=self._letters((file, line)),
                copy=bisect(by_content[content], line) or 1,
                copies=len(by_content[content]) or 1,
                source=f"{source[1]:016x}" if by_source[source] else "",
                source_copy=bisect(by_source[source], line) or 1,
                source_copies=len(by_source[source]) or 1,
                text=(self.text((file, line)) or finding.message)[:_PREVIEW],
                note=note,
            )
            for finding, (file, line), content, source in zip(chosen, places, contents, sources, strict=True)
        ]

    def locate(self, decisions: Sequence[Decision]) -> list[Place | None]:
        """Where the row of each decision stands now: None if it is gone, or cannot be told from its twins."""
        by_source = self._twins(((d.file, int(d.source, 16)) for d in decisions if d.source), by_source=True)
        lines = [
            _among(by_source[d.file, int(d.source or "0", 16)], d.source_copy, d.source_copies, d.line)
            for d in decisions
        ]
        lost = [at for at, line in enumerate(lines) if line is None]
        by_content = self._twins((decisions[at].file, int(decisions[at].content, 16)) for at in lost)
        for at in lost:
            d = decisions[at]
            # If its twins had other ids, the one that stands on its line now is not the same row.
            line = None if d.source and d.source_copies < d.copies else d.line
            lines[at] = _among(by_content[d.file, int(d.content, 16)], d.copy, d.copies, line)
            if lines[at] is None and line and "" != d.letters == self._letters((d.file, line)):
                lines[at] = line
        return [None if line is None else (d.file, line) for d, line in zip(decisions, lines, strict=True)]

    def content(self, finding: Finding) -> int:
        """The hash of the finding's row, or of its own words if it is about no row."""
        place = self.place(finding)
        if found := self.row(place):
            return int(self._rows[found[0]].hashes[found[1]])
        if finding.line is None and finding.split is not None:
            # It is about a whole split, and its figures change with every exclusion.
            return hash_bytes(finding.split.encode(errors="replace"))
        source = self._rejected.get(place, finding)
        return hash_bytes((source.message if source.text is None else source.text).encode(errors="replace"))

    def _letters(self, place: Place) -> str:
        """Empty unless the place holds a sound row of nothing but text."""
        found = self.row(place)
        if found is None or not all(field.is_tokens for field in self._rows[found[0]].fields.values()):
            return ""
        return f"{hash_bytes(''.join(self.text(place).split()).encode()):016x}"

    def _source(self, place: Place) -> int:
        found = self.row(place)
        hashes = found and self._rows[found[0]].origin.hashes
        return 0 if found is None or hashes is None else int(hashes[found[1]])

    def _twins(self, keys: Iterable[Key], by_source: bool = False) -> defaultdict[Key, list[int]]:
        """For each file and hash, the lines that have that hash, in order."""
        wanted = set(keys)
        splits = {self._files[file][0] for file, _ in wanted if file in self._files}
        sought = np.array([value for _, value in wanted], np.uint64)
        lines: defaultdict[Key, list[int]] = defaultdict(list)
        for corpus in (self._rows[split] for split in splits):
            if (hashes := corpus.origin.hashes if by_source else corpus.hashes) is not None:
                for row in np.flatnonzero(np.isin(hashes, sought)).tolist():
                    file, line = corpus.place(row)
                    lines[file, int(hashes[row])].append(line)
        for (file, line), finding in self._rejected.items() if wanted and not by_source else ():
            lines[file, self.content(finding)].append(line)
        return lines


def _among(twins: list[int], copy: int, copies: int, line: int | None) -> int | None:
    """The line of a numbered copy. If copies have come or gone, only one that has not moved is known."""
    if 1 <= copy <= copies == len(twins):
        return twins[copy - 1]
    return line if line is not None and bisect(twins, line) > bisect(twins, line - 1) else None

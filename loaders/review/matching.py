"""Between findings, rows and decisions: name a row by its content, and find it again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from loaders.core import Corpus, Dataset, Finding
from loaders.core.field import hash_bytes
from loaders.review.decisions import Action, Decision

#: A file and a line. For parallel text the file is the source side's.
Place = tuple[str, int]

_PREVIEW = 80
_LINE_BITS = 40


class Matcher:
    """Looks up the rows of one dataset, those that were rejected too."""

    def __init__(self, dataset: Dataset) -> None:
        self._rows, self._kind = dataset.rows, dataset.kind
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

    def shown(self, corpus: Corpus) -> tuple[str, ...]:
        """The fields that spell a row. A language model's inputs are its targets again, one step earlier."""
        return tuple(name for name in corpus.fields if (self._kind, name) != ("lm", "inputs"))

    def text(self, place: Place) -> str:
        if found := self.row(place):
            corpus = self._rows[found[0]]
            return " | ".join(corpus.text(found[1], name) for name in self.shown(corpus))
        return (self._rejected[place].text or "") if place in self._rejected else ""

    def decide(self, action: Action, findings: Sequence[Finding], note: str = "") -> list[Decision]:
        """Decisions on `findings`. Those that are about no row can only be accepted."""
        chosen = [finding for finding in findings if action == "accept" or self.can_exclude(finding)]
        named = [(self.place(finding), self.content(finding)) for finding in chosen]
        twins = self._twins((place[0], content) for place, content in named)
        numbers = {(key, line): at for key, lines in twins.items() for at, line in enumerate(lines, 1)}
        return [
            Decision(
                action=action,
                file=file,
                line=line,
                code=finding.code,
                content=f"{content:016x}",
                letters=self._letters((file, line)),
                copy=numbers.get(((file, content), line), 1),
                copies=len(twins.get((file, content), [line])),
                text=(self.text((file, line)) or finding.message)[:_PREVIEW],
                note=note,
            )
            for finding, ((file, line), content) in zip(chosen, named, strict=True)
        ]

    def locate(self, decisions: Sequence[Decision]) -> list[Place | None]:
        """Where the row of each decision stands now: None if it is gone, or cannot be told from its twins."""
        keys = [(decision.file, int(decision.content, 16)) for decision in decisions]
        twins = self._twins(keys)
        present = {(key, line) for key, lines in twins.items() for line in lines}
        places: list[Place | None] = []
        for decision, key in zip(decisions, keys, strict=True):
            lines = twins.get(key, [])
            if len(lines) == decision.copies and 1 <= decision.copy <= len(lines):
                places.append((decision.file, lines[decision.copy - 1]))
            else:
                place = decision.file, decision.line
                stayed = (key, decision.line) in present or "" != decision.letters == self._letters(place)
                places.append(place if stayed else None)
        return places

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

    def _twins(self, keys: Iterable[tuple[str, int]]) -> dict[tuple[str, int], list[int]]:
        """For each file and content hash, the lines that hold that content."""
        wanted = set(keys)
        splits = {self._files[file][0] for file, _ in wanted if file in self._files}
        hashes = np.array([content for _, content in wanted], np.uint64)
        lines: dict[tuple[str, int], list[int]] = defaultdict(list)
        for corpus in (self._rows[split] for split in splits):
            for row in np.flatnonzero(np.isin(corpus.hashes, hashes)).tolist():
                file, line = corpus.place(row)
                lines[file, int(corpus.hashes[row])].append(line)
        for (file, line), finding in self._rejected.items() if wanted else ():
            lines[file, self.content(finding)].append(line)
        return dict(lines)

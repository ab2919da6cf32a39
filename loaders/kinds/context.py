"""What a kind reads with: the one way from files to a corpus, and a record of what was found."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loaders.core import Corpus, Dataset, Finding
from loaders.core.arrays import BoolArray
from loaders.formats.rows import EVIDENCE_CHARACTERS, Format, Message
from loaders.io.files import File
from loaders.io.store import Store
from loaders.io.tasks import Runner
from loaders.kinds.correcting import corrections_stamp
from loaders.kinds.merging import Merged, Part, merge_attributes
from loaders.kinds.overlay import overlaid
from loaders.kinds.parsing import Encode, Reader, no_rows
from loaders.kinds.parsing import Encoded as Encoded
from loaders.kinds.parts import parts_of, stored_size
from loaders.kinds.source_rows import SourceRows
from loaders.kinds.spec import SplitColumn
from loaders.kinds.split_column import (
    Marks,
    dealt,
    marks_of,
    read_marks,
    refuse_strays,
    stray_message,
    strays,
    with_splits,
    without_marks,
)
from loaders.tokenizers.base import Tokenizer

#: Each split's files, with how they are written.
Sources = Mapping[str, Sequence[Format]]


class Parsed(NamedTuple):
    """A split before any vocabulary, with what parsing found in it."""

    corpus: Corpus
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Correcting:
    """A second reading, which parses only the corrected rows and lays them over the first."""

    rows: SourceRows
    parsed: Mapping[str, Parsed]
    #: What the first reading gave. Its ids must hold.
    uncorrected: Dataset
    #: As `vocabs.added_tokens` gave them when a correction was last taken back.
    tokens: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ReadContext:
    """One reading of a dataset: where its tasks run, where its values go, and what it has found."""

    root: Path
    runner: Runner
    store: Store
    #: Those that the options name, by option.
    tokenizers: Mapping[str, Tokenizer] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    correcting: Correcting | None = None
    #: The folder that tasks are confined to.
    within: str | os.PathLike[str] | None = None
    #: Those of the files before reading began.
    versions: Mapping[File, str] = field(default_factory=dict)
    #: Each split as it was last read, before some of the files changed.
    earlier: Mapping[str, Merged] = field(default_factory=dict)
    #: What this reading leaves for a later one, and for one under corrections.
    merged: dict[str, Merged] = field(default_factory=dict)
    parsed: dict[str, Parsed] = field(default_factory=dict)
    #: Leaves out the rows that are not wanted, before any vocabulary is built.
    narrowed: Callable[[Corpus], Corpus] = lambda corpus: corpus
    #: Says which rows are held out, so that they add nothing to a vocabulary.
    marked: Callable[[Corpus], Corpus] = lambda corpus: corpus
    split_by: SplitColumn | None = None

    def read(self, sources: Sources, encode: Encode, slow: bool = False) -> dict[str, Corpus]:
        """Each split's corpus. `slow` says that `encode` loops in Python."""
        splits: dict[str, Corpus] = {}
        for split, formats in sources.items():
            parsed = self._read(split, formats, encode, slow)
            self.findings.extend(parsed.findings)
            splits |= self._dealt(parsed, self.split_by) if self.split_by else {split: parsed.corpus}
        return splits

    def _read(self, split: str, formats: Sequence[Format], encode: Encode, slow: bool) -> Parsed:
        if self.correcting is not None:
            return self._corrected(self.correcting, split, formats, encode)
        reader = Reader(encode, split, slow, self.within)
        parts = parts_of(formats, encode, slow, self.versions)
        merged = reader.read(parts, self.earlier.get(split), self.runner, self.store)
        parsed = self.parsed[split] = self._parsed(merged, partial(marks_of, formats))
        self.merged[split] = merged._replace(findings=parsed.findings)
        return parsed

    def _parsed(self, merged: Merged, marks: Callable[[str], Mapping[str, Marks]]) -> Parsed:
        """`marks` reads a column of these rows. A pool is narrowed later, split by split."""
        if (by := self.split_by) is None:
            return Parsed(self.marked(self.narrowed(merged.sound())), merged.findings)
        return Parsed(*with_splits(self.marked(merged.sound()), merged.findings, by, marks(by.column)))

    def _dealt(self, pool: Parsed, by: SplitColumn) -> dict[str, Corpus]:
        splits, first = dealt(*pool, by, self.narrowed), by.names[0]
        if self.correcting is None:
            refuse_strays(splits[first], by)
        splits[first] = self.reject(splits[first], strays(splits[first]), "malformed-row", stray_message(by))
        return {split: without_marks(corpus) for split, corpus in splits.items()}

    def _corrected(
        self, correcting: Correcting, split: str, formats: Sequence[Format], encode: Encode
    ) -> Parsed:
        base, rows, names = correcting.parsed[split], correcting.rows, {form.file.name for form in formats}
        own = {place: texts for place, texts in rows.corrections.items() if place[0] in names}
        if not own:
            return base

        def parse(store: Store) -> tuple[Parsed, ...]:
            old, new = (defaultdict[str, list[Any]](list) for _ in range(2))
            for form, chunk, numbers in SourceRows(rows.source).excerpts(own):
                old[form.file.name].append(chunk)
                new[form.file.name].append(rows.corrected(form, chunk, numbers))
            reader, quiet = Reader(encode, split, within=self.within), replace(self.runner, progress=None)
            touched = [form for form in formats if form.file.name in old]

            def marks(chunks: Mapping[str, list[Any]], column: str) -> dict[str, Marks]:
                return {f.file.name: read_marks(f.whole(), column, chunks[f.file.name]) for f in touched}

            return tuple(
                self._parsed(reader.read_chunks(touched, own, quiet, store), partial(marks, own))
                for own in (old, new)
            )

        stamp = f"{rows.source.stamp}-{corrections_stamp(own)}"
        (old, before), (new, after) = rows.source.keep(f"corrected rows of {split}", stamp, parse)
        gone = {(finding.file, finding.line) for finding in before}
        findings = [finding for finding in base.findings if (finding.file, finding.line) not in gone]
        return Parsed(overlaid(base.corpus, old, new), [*findings, *after])

    def columns(self, source: Format, encode: Encode) -> dict[str, pa.Array]:
        """The `attributes` that `encode` gives for a file of no split, such as a knowledge base."""
        parts = [Part("", 0, [source], stored_size(source))]
        pieces = list(Reader(encode, None, within=self.within).pieces(parts, self.runner))
        self.findings.extend(finding for piece in pieces for finding in piece.findings)
        return {**encode(no_rows())[1], **merge_attributes(pieces)}

    def reject(
        self, corpus: Corpus, mask: BoolArray, code: str, message: Message, field: str | None = None
    ) -> Corpus:
        """Leave out rows for a fault that shows only after merging."""
        errors = rejected(corpus, mask, code, message, field)
        self.findings.extend(errors)
        return (
            replace(corpus.take(~mask), ledger=corpus.ledger.reject(len(errors), code)) if errors else corpus
        )


def rejected(
    corpus: Corpus, mask: BoolArray, code: str, message: Message, field: str | None = None
) -> list[Finding]:
    """An error for each row that is to be left out, with its text.

    A field whose name begins with an underscore is a reader's own, and no part of that text.
    """
    shown, errors = [name for name in corpus.fields if not name.startswith("_")], []
    for row in np.flatnonzero(mask).tolist():
        words = message if isinstance(message, str) else message(row)
        text = "\t".join(corpus.text(row, name) for name in shown)[:EVIDENCE_CHARACTERS]
        row_hash = None if corpus.origin.hashes is None else int(corpus.origin.hashes[row])
        error = corpus.finding(row, code, "error", words, field=field, row_hash=row_hash)
        errors.append(replace(error, text=text))
    return errors

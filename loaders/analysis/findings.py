"""Findings as tables, and the rows around one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from loaders.analysis.examples import readable
from loaders.checks.summary import Group
from loaders.core import DataError, Dataset, Finding
from loaders.core.spelling import visible
from loaders.corpora.fields import spelled_fields
from loaders.formats.json_array import JsonArray
from loaders.formats.lines import split_lines
from loaders.formats.markup import Xml, has_segments
from loaders.formats.options import ColumnOptions
from loaders.io.access import file_in
from loaders.io.text import head, text_chunks
from loaders.review.decisions import Decision
from loaders.review.matching import Matcher, Place

_AROUND = 2
_CHARACTERS = 600


@dataclass(frozen=True)
class Context:
    """The lines around a finding. Each row has a text for every column, or one for a rejected line."""

    columns: tuple[str, ...]
    rows: dict[int, tuple[str, ...]]
    #: What the numbers of `rows` count.
    unit: str = "line"


def group_table(groups: Sequence[Group]) -> pd.DataFrame:
    rows = [(group.title, group.severity, len(group.findings), group.code, group.effect) for group in groups]
    return pd.DataFrame(rows, columns=["finding", "severity", "count", "code", "effect"])


def names_of(items: Sequence[Finding] | Sequence[Decision]) -> list[str]:
    """A name for each that outlasts decisions on other rows: its place, numbered if several share it."""
    seen: Counter[str] = Counter()
    names = []
    for place in map(_place, items):
        seen[place] += 1
        names.append(place if place and seen[place] == 1 else f"{place}~{seen[place]}")
    return names


def finding_table(dataset: Dataset, findings: Sequence[Finding], matcher: Matcher) -> pd.DataFrame:
    rows = [
        (visible(f.place), visible(f.message), _row_text(dataset, matcher, matcher.place(f)))
        for f in findings
    ]
    return pd.DataFrame(rows, columns=["place", "what is wrong", "row"])


def decision_table(dataset: Dataset, decisions: Sequence[Decision], matcher: Matcher) -> pd.DataFrame:
    done = {"exclude": "excluded", "accept": "accepted"}
    rows = []
    for d in decisions:
        # A decision stores only the start of its row, which may have moved since.
        place = (d.file, d.line)
        there = d.text and matcher.text(place).startswith(d.text)
        text = _row_text(dataset, matcher, place) if there else _short(d.text)
        rows.append((done[d.action], _place(d), d.code, text, visible(d.note)))
    return pd.DataFrame(rows, columns=["decision", "place", "finding", "row", "note"])


def context(dataset: Dataset, matcher: Matcher, finding: Finding) -> Context | None:
    """None for a finding that is about no line."""
    file, line = matcher.place(finding)
    if not line:
        return None
    lines = range(max(1, line - _AROUND), line + _AROUND + 1)
    if finding.split not in dataset.rows or not matcher.can_exclude(finding):
        return _from_files(dataset, finding, lines)
    corpus = dataset.rows[finding.split or ""]
    names = tuple(spelled_fields(corpus))
    rows: dict[int, tuple[str, ...]] = {}
    for at in lines:
        if found := matcher.row((file, at)):
            rows[at] = tuple(_short(readable(corpus, found[1], name)) for name in names)
        elif text := matcher.text((file, at)):
            rows[at] = (_short(text),)
    return Context(names, rows, number_name(dataset, file))


def number_name(dataset: Dataset, file: str) -> str:
    """What a row's number counts in a file: "line", or "record" in binary files, JSON arrays and XML."""
    path, options = file_in(dataset.root, file), ColumnOptions(encoding=dataset.options.get("encoding"))
    try:
        start = "".join(head(path, options.encoding, 4096))
        whole = any(each.recognise(path, options, False) for each in (JsonArray, Xml))
        marked = dataset.kind != "lm" and (whole or has_segments(path, options.encoding))
    except DataError:
        return "line"
    return "record" if marked or not start or "\0" in start else "line"


def _place(item: Finding | Decision) -> str:
    return visible(f"{item.file}:{item.line}" if item.line else item.file or "")


def _row_text(dataset: Dataset, matcher: Matcher, place: Place) -> str:
    if (found := matcher.row(place)) is None:
        return _short(matcher.text(place))
    corpus = dataset.rows[found[0]]
    # Hanzi first: they say the same in a quarter of the room.
    names = spelled_fields(corpus)[:: -1 if dataset.kind == "pinyin" else 1]
    return _short(" | ".join(readable(corpus, found[1], name) for name in names))


def _from_files(dataset: Dataset, finding: Finding, lines: range) -> Context | None:
    """For lines that are in no corpus: those of a vocabulary, or of two files that could not be paired."""
    files = [finding.file or ""]
    for origin in (corpus.origin for corpus in dataset.rows.values() if files[0] in corpus.origin.files):
        files += [others[origin.files.index(files[0])] for others in origin.field_files.values()]
    if files[0] not in dataset.files or number_name(dataset, files[0]) != "line":
        return None
    try:
        texts = [_read(dataset, file, lines) for file in files if file in dataset.files]
    except DataError:
        return None
    rows = {
        at: tuple(_short(each.get(at, "")) for each in texts)
        for at in lines
        if any(at in each for each in texts)
    }
    return Context(tuple(files), rows) if rows else None


def _read(dataset: Dataset, file: str, lines: range) -> dict[int, str]:
    texts: dict[int, str] = {}
    for chunk in text_chunks(file_in(dataset.root, file), file, dataset.options.get("encoding")):
        if chunk.first_line >= lines.stop:
            break
        if chunk.first_line + chunk.data.count(b"\n") >= lines.start:
            text = split_lines(chunk).text
            texts |= {
                at: text[at - chunk.first_line].as_py()
                for at in lines
                if 0 <= at - chunk.first_line < len(text)
            }
    return texts


def _short(text: str) -> str:
    return visible(text[:_CHARACTERS].replace("\t", " ⇥ ")) + "…" * (len(text) > _CHARACTERS)

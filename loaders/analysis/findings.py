"""Findings as tables, and the rows around one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from loaders.checks.summary import Group
from loaders.core import DataError, Dataset, Finding
from loaders.core.spelling import visible
from loaders.formats.lines import split_lines
from loaders.io.access import file_in
from loaders.io.text import text_chunks
from loaders.review.decisions import Decision
from loaders.review.matching import Matcher

_AROUND = 2
_CHARACTERS = 600


@dataclass(frozen=True)
class Context:
    """The lines around a finding. Each row has a text for every column, or one for a rejected line."""

    columns: tuple[str, ...]
    rows: dict[int, tuple[str, ...]]


def group_table(groups: Sequence[Group]) -> pd.DataFrame:
    rows = [(group.title, group.severity, len(group.findings), group.code, group.effect) for group in groups]
    return pd.DataFrame(rows, columns=["finding", "severity", "count", "code", "effect"])


def finding_table(findings: Sequence[Finding], matcher: Matcher) -> pd.DataFrame:
    rows = [(visible(f.place), visible(f.message), _short(matcher.text(matcher.place(f)))) for f in findings]
    return pd.DataFrame(rows, columns=["place", "what is wrong", "row"])


def decision_table(decisions: Sequence[Decision]) -> pd.DataFrame:
    done = {"exclude": "excluded", "accept": "accepted"}
    rows = [
        (
            done[d.action],
            visible(f"{d.file}:{d.line}" if d.line else d.file),
            d.code,
            _short(d.text),
            visible(d.note),
        )
        for d in decisions
    ]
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
    names = matcher.shown(corpus)
    rows: dict[int, tuple[str, ...]] = {}
    for at in lines:
        if found := matcher.row((file, at)):
            rows[at] = tuple(_short(corpus.text(found[1], name)) for name in names)
        elif text := matcher.text((file, at)):
            rows[at] = (_short(text),)
    return Context(names, rows)


def _from_files(dataset: Dataset, finding: Finding, lines: range) -> Context | None:
    """For lines that are in no corpus: those of a vocabulary, or of two files that could not be paired."""
    files = [finding.file or ""]
    for origin in (corpus.origin for corpus in dataset.rows.values() if files[0] in corpus.origin.files):
        files += [others[origin.files.index(files[0])] for others in origin.field_files.values()]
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

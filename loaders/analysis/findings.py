"""Findings as tables, and the rows around one."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from loaders.analysis.examples import readable
from loaders.checks.summary import Group
from loaders.core import DataError, Dataset, Finding
from loaders.core.decisions import DONE, Placed
from loaders.core.finding import Place
from loaders.core.sides import is_paired
from loaders.core.spelling import visible
from loaders.formats.columnar import Columnar
from loaders.formats.delimited import Delimited
from loaders.formats.file_table import FileTable
from loaders.formats.joined import Joined
from loaders.formats.json_array import JsonArray
from loaders.formats.lines import split_lines
from loaders.formats.markup import Markup
from loaders.formats.samples import Samples
from loaders.formats.tfrecord import Records
from loaders.formats.turn_rows import table_of
from loaders.formats.xml_rows import XmlRows
from loaders.io.access import workbook_parts
from loaders.io.files import StoredFile
from loaders.io.text import text_chunks
from loaders.kinds.conversations import is_chat
from loaders.kinds.fields import spelled_fields
from loaders.kinds.registry import kind_of
from loaders.kinds.source import Source
from loaders.review.rows import RowIndex

_AROUND, _TWINS = 2, 3
_CHARACTERS = 600


@dataclass(frozen=True)
class Context:
    """The lines around a finding. Each row has a text for every column, or one for a rejected line."""

    columns: tuple[str, ...]
    rows: Mapping[Any, tuple[str, ...]]
    #: What the numbers of `rows` count.
    unit: str = "line"


def group_table(groups: Sequence[Group]) -> pd.DataFrame:
    rows = [(group.title, group.severity, len(group.findings), group.code, group.effect) for group in groups]
    return pd.DataFrame(rows, columns=["finding", "severity", "count", "code", "effect"])


def names_of(places: Iterable[Place]) -> list[str]:
    """A name for each that outlasts decisions on other rows: its place, numbered if several share it."""
    seen: Counter[str] = Counter()
    names = []
    for place in map(_place, places):
        seen[place] += 1
        names.append(place if place and seen[place] == 1 else f"{place}~{seen[place]}")
    return names


def next_after(name: str, names: Sequence[str], files: Sequence[str]) -> str:
    """The first of `names` that stands at or after a name which may be gone, or else the last."""
    order = {visible(file): at for at, file in enumerate(files)}

    def key(name: str) -> tuple[int, int, int]:
        if found := re.match(r"(.*):([0-9]{1,12})(?:~([0-9]{1,12}))?$", name):
            return order.get(found[1], -1), int(found[2]), int(found[3] or 1)
        return order.get(name, -1), 0, 1

    return names[min(bisect_left(names, key(name), key=key), len(names) - 1)]


def after_settling(names: Sequence[str], at: int) -> str:
    """The name of the finding to go on to. A further one on the same row moves up to this one's name."""
    if at + 1 == len(names):
        return names[max(at - 1, 0)]
    return names[at] if re.search("~[0-9]+$", names[at + 1]) else names[at + 1]


def patterns_of(findings: Iterable[Finding]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(finding.pattern for finding in findings if finding.pattern).most_common())


def finding_table(
    dataset: Dataset, findings: Sequence[Finding], matcher: RowIndex, word: Callable[[str], str] = str
) -> pd.DataFrame:
    """`word` gives a message as it is to be shown."""
    rows = [
        (visible(f.place), word(visible(f.message)), _row_text(dataset, matcher, matcher.place(f)))
        for f in findings
    ]
    return pd.DataFrame(rows, columns=["place", "what is wrong", "row"])


def find_decisions(dataset: Dataset, query: str = "") -> list[Placed]:
    """Those that hold every word of `query`, in the order of today's places."""
    found = sorted(dataset.decisions, key=today)
    if not (words := query.casefold().split()):
        return found
    rows = RowIndex(dataset).texts([place or ("", 0) for _, place in found])
    texts = (
        " ".join(
            (
                DONE[d.action],
                _place(today((d, place))),
                d.code,
                d.pattern,
                d.note,
                d.text,
                row,
                d.date,
                d.reviewer,
            )
        ).casefold()
        for (d, place), row in zip(found, rows, strict=True)
    )
    return [each for each, text in zip(found, texts, strict=True) if all(word in text for word in words)]


def today(placed: Placed) -> Place:
    """Where a decision's row stands, or else where it stood."""
    return placed[1] or (placed[0].file, placed[0].line)


def decision_table(dataset: Dataset, decisions: Sequence[Placed], matcher: RowIndex) -> pd.DataFrame:
    rows = []
    for d, place in decisions:
        gone = place is None and not d.row.words
        where = f"gone; was {_place((d.file, d.line))}" if gone else _place(today((d, place)))
        text = _row_text(dataset, matcher, place) if place else _short(d.text)
        rows.append((DONE[d.action], where, visible(f"{d.code} {d.pattern}".strip()), text, visible(d.note)))
    return pd.DataFrame(rows, columns=["decision", "place", "finding", "row", "note"])


def with_twins(dataset: Dataset, matcher: RowIndex, finding: Finding) -> Context | None:
    """A repeated row, and the first few that it repeats."""
    places = [matcher.place(finding), *((matcher.main_file(f), n) for f, n in (finding.twins or ())[:_TWINS])]
    found = {_place(place): row for place in places if (row := matcher.row(place))}
    if len(found) < 2:
        return None
    names = tuple(spelled_fields(dataset.rows[next(iter(found.values()))[0]]))
    rows = {
        place: tuple(_short(readable(dataset.rows[split], row, name)) for name in names)
        for place, (split, row) in found.items()
    }
    return Context(_titles(dataset, names), rows, "place")


def context(dataset: Dataset, matcher: RowIndex, finding: Finding) -> Context | None:
    """None for a finding that is about no line."""
    file, line = matcher.place(finding)
    if not line:
        return None
    lines = range(max(1, line - _AROUND), line + _AROUND + 1)
    if finding.split is None or file not in matcher.files or not matcher.can_exclude(finding):
        return _from_files(dataset, finding, lines)
    corpus = dataset.rows[matcher.split_at((file, line))]
    names = tuple(spelled_fields(corpus))
    rows: dict[int, tuple[str, ...]] = {}
    for at in lines:
        if found := matcher.row((file, at)):
            rows[at] = tuple(_short(readable(dataset.rows[found[0]], found[1], name)) for name in names)
        elif text := matcher.text((file, at)):
            rows[at] = (_short(text),)
    return Context(_titles(dataset, names), rows, number_name(dataset, file))


def number_name(dataset: Dataset, file: str) -> str:
    """What a place counts: "line", "row" in a sheet, or "record" in binary files, JSON arrays and TMX."""
    spec = dataset.source.spec if isinstance(dataset.source, Source) else None
    form = next(
        (table_of(form) for form in (spec.formats if spec else ()) if file in [f.name for f in form.files]),
        None,
    )
    form = form.main if isinstance(form, FileTable) else form
    if isinstance(form, Delimited | Joined) and workbook_parts(file):
        return "row"
    if isinstance(form, XmlRows) and form.by_line:
        return "line"
    return "record" if isinstance(form, JsonArray | Markup | Columnar | Records | Samples) else "line"


def _titles(dataset: Dataset, fields: tuple[str, ...]) -> tuple[str, ...]:
    """A chat is shown as its turns, and not as the ids that its field is named after."""
    if not any(map(is_chat, dataset.rows.values())):
        return fields
    return ("prompt and chosen", "rejected") if is_paired(fields) else ("turns",) * len(fields)


def _place(place: Place) -> str:
    return visible(f"{place[0]}:{place[1]}" if place[1] else place[0])


def _row_text(dataset: Dataset, matcher: RowIndex, place: Place) -> str:
    if (found := matcher.row(place)) is None:
        return _short(matcher.text(place))
    corpus = dataset.rows[found[0]]
    # Hanzi first: they say the same in a quarter of the room.
    names = spelled_fields(corpus)[:: -1 if kind_of(dataset).is_aligned else 1]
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
    for chunk in text_chunks(StoredFile.named(dataset.root, file), dataset.options.get("encoding")):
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

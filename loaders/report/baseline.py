"""What has become of the findings of an earlier `check --json`: new, fixed, or removed with their rows.

Each finding names its row as a decision does, and the row is found again in the same way.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from loaders.core import DataError, Dataset
from loaders.core.decisions import Decision, FormerName, RowName
from loaders.core.finding import Place
from loaders.kinds.source import Source
from loaders.review.apply import ruled_places
from loaders.review.editing import UNNAMED
from loaders.review.locating import locate
from loaders.review.naming import named
from loaders.review.rows import RowIndex
from loaders.review.storage import name_text, parse_name

FORMAT = 1
KEYS = ("code", "severity", "split", "file", "line", "position", "message")

Entry = dict[str, Any]


class Baseline(NamedTuple):
    findings: list[Entry]
    #: Each finding as if it had been accepted.
    rows: list[Decision]


def read_baseline(path: Path) -> Baseline:
    try:
        document = json.loads(path.read_bytes())
        entries = [
            {key: entry.get(key) for key in (*KEYS, "content", "row", "begins")}
            for entry in document["findings"]
        ]
        sound = document["format"] == FORMAT and all(
            isinstance(v, str | int | None) for e in entries for v in e.values()
        )
        rows = [_as_decision(entry, document.get("deliveries", {})) for entry in document["findings"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sound = False
    if not sound:
        raise DataError(f"This is not the output of batchlens check --json, format {FORMAT}.", str(path))
    return Baseline(entries, rows)


def _as_decision(entry: Mapping[str, Any], deliveries: Mapping[str, Any]) -> Decision:
    content = int(entry.get("content") or "0", 16) % 2**64
    name: RowName | FormerName | None = RowName(0, 0, content)
    if entry.get("row"):
        own = deliveries[entry["file"]]
        digest, total = (int(part, 16) % 2**64 for part in own["hashes"])
        name = parse_name(entry["row"], list(map(str, own["columns"])), (digest, total))
    elif entry.get("slot"):
        before, after, _ = (int(part, 16) % 2**64 for part in entry["slot"].split(":"))
        name = FormerName(0, 1, 1, 1, content, 1, 1, 0, around=(before, after))
    if name is None:
        raise ValueError
    line = int(entry["line"]) if entry.get("row") or entry.get("slot") else 0
    return Decision("accept", entry.get("file") or "", line, name, entry.get("begins") or "", entry["code"])


def row_names(index: RowIndex, places: Iterable[Place]) -> dict[Place, Decision]:
    """For the places that are rows as they were delivered."""
    own = list(dict.fromkeys(places)) if isinstance(index.dataset.source, Source) else []
    rows = [place for place, is_row in zip(own, index.delivered.are_rows(own), strict=True) if is_row]
    blank = Decision("accept", "", 0, UNNAMED)
    return dict(zip(rows, named(index, [(blank, place) for place in rows]), strict=True))


def name_keys(d: Decision) -> Entry:
    """What a finding's entry says of its row."""
    assert isinstance(d.row, RowName)
    return {"content": f"{d.row.chosen:016x}", "row": name_text(d.row), "begins": d.text or None}


def delivery_keys(d: Decision) -> Entry:
    """What the rows of one file share."""
    assert isinstance(d.row, RowName)
    return {"columns": list(d.row.columns), "hashes": [f"{part:x}" for part in d.row.delivery]}


def changes(before: Baseline, document: dict[str, Any], dataset: Dataset) -> dict[str, list[Entry]]:
    """A finding that only moved, or was accepted, is in no list. An excluded row counts as removed."""
    index = RowIndex(dataset)
    placement = locate(index, before.rows)
    places = [own[0] if own else None for own in placement.places]
    names, lapses = row_names(index, filter(None, places)), placement.lapses(lambda d: bool(d.line))
    excluded = {place for d, place in dataset.decisions if d.action == "exclude"}
    excluded.update(place for place, _ in ruled_places(dataset))

    def today(entry: Entry, d: Decision, place: Place | None) -> Entry:
        """Where it would stand if it were still there. `was` is the entry itself."""
        if place is None:
            is_removed = d in lapses and (lapses[d].fate == "gone" or lapses[d].is_likely_gone)
            return {**entry, "was": entry, "removed": is_removed}
        found = {"file": place[0], "line": place[1], "content": name_keys(names[place])["content"]}
        return {**entry, **found, "was": entry, "removed": place in excluded}

    def as_compared(entries: Iterable[Entry]) -> list[Entry]:
        return [
            {**entry, "file": index.main_file(entry["file"] or ""), "was": entry.get("was", entry)}
            for entry in entries
        ]

    new, gone = (
        as_compared(document["findings"]),
        as_compared(map(today, before.findings, before.rows, places)),
    )
    mark = "content" if all(entry["content"] for entry in before.findings) else "line"
    # Those that stayed in place pair up first, so that among identical rows the added one is the new one.
    for keys in (("code", "file", mark, "position", "line"), ("code", "file", mark, "position")):
        new, gone = _unmatched(new, gone, keys), _unmatched(gone, new, keys)
    gone = _unmatched(gone, as_compared(document["accepted"]), keys)
    return {
        "new": [entry["was"] for entry in new],
        "fixed": [entry["was"] for entry in gone if not entry["removed"]],
        "removed": [entry["was"] for entry in gone if entry["removed"]],
    }


def _unmatched(entries: Sequence[Entry], others: Sequence[Entry], keys: Sequence[str]) -> list[Entry]:
    spare = Counter(tuple(entry[key] for key in keys) for entry in others)
    left = []
    for entry in entries:
        identity = tuple(entry[key] for key in keys)
        spare[identity] -= 1
        left += [entry] * (spare[identity] < 0)
    return left

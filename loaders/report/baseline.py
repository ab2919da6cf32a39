"""What has become of the findings of an earlier `check --json`: new, fixed, or removed with their rows.

An edited row and a deleted one both lose their hash. So each finding records its *slot*: the hashes of
the nearest rows without a finding before and after it, and how many lines apart those stand. A row that was
both edited and moved is known by how it *begins*.
"""

from __future__ import annotations

import json
import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import compress, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from loaders.core import DataError, Dataset
from loaders.core.finding import Place
from loaders.kinds.fields import spelled_fields, without_eos
from loaders.review.matching import Matcher, Twins

FORMAT = 1
KEYS = ("code", "severity", "split", "file", "line", "position", "message")

_BEGINNING = 60  # characters

Entry = dict[str, Any]


class Baseline(NamedTuple):
    findings: list[Entry]
    #: The rows that were read, by split.
    read: dict[str, int]


def read_baseline(path: Path) -> Baseline:
    try:
        document = json.loads(path.read_bytes())
        entries = [
            {key: entry.get(key) for key in (*KEYS, "content", "slot", "begins")}
            for entry in document["findings"]
        ]
        read = {split: int(ledger["read"]) for split, ledger in document.get("ledger", {}).items()}
        sound = document["format"] == FORMAT and all(
            isinstance(v, str | int | None) for e in entries for v in e.values()
        )
        for entry in entries:
            _hashes(entry)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sound = False
    if not sound:
        raise DataError(f"This is not the output of batchlens check --json, format {FORMAT}.", str(path))
    return Baseline(entries, read)


def slots(dataset: Dataset, places: Sequence[Place]) -> dict[Place, str]:
    """For the places that are rows. The hash of a file's start or end is 0."""
    dataset = dataset.uncorrected or dataset
    matcher, found = Matcher(dataset), {}
    rows = sorted(place for place, is_row in zip(places, matcher.are_rows(places), strict=True) if is_row)
    for file, group in groupby(rows, itemgetter(0)):
        lines, (split, at) = [line for _, line in group], matcher.files[file]
        corpus = dataset.rows[split]
        own = np.arange(*corpus.origin.file_ids.searchsorted([at, at + 1]))
        own = own[~np.isin(corpus.origin.lines[own], lines)]
        anchors = [0, *corpus.origin.lines[own].tolist(), matcher.ends.get(file, 1)]
        hashes = [0, *corpus.hashes[own].tolist(), 0]
        for line in lines:
            after = bisect(anchors, line)
            found[file, line] = (
                f"{hashes[after - 1]:x}:{hashes[after]:x}:{anchors[after] - anchors[after - 1]}"
            )
    return found


def changes(before: Baseline, document: dict[str, Any], dataset: Dataset) -> dict[str, list[Entry]]:
    """A finding that only moved, or was accepted, is in no list. An excluded row counts as removed."""
    mark = "content" if all(entry["content"] for entry in before.findings) else "line"
    new, gone = list(document["findings"]), before.findings
    # Those that stayed in place pair up first, so that among identical rows the added one is the new one.
    for keys in (("code", "file", mark, "position", "line"), ("code", "file", mark, "position")):
        new, gone = _unmatched(new, gone, keys), _unmatched(gone, new, keys)
    gone = _unmatched(gone, document["accepted"], keys)
    matcher = Matcher(dataset)
    twins = matcher.twins((value for entry in gone for value in _hashes(entry)[:3]), "content")
    excluded = {place for d, place in dataset.decisions if d.action == "exclude"}
    shrunk = {
        split
        for split, count in before.read.items()
        if document["ledger"].get(split, {"read": 0})["read"] < count
    }
    removed = [_is_removed(entry, matcher, twins, excluded, entry["split"] in shrunk) for entry in gone]
    lost = [e for e, out in zip(gone, removed, strict=True) if out and _hashes(e)[0] not in twins]
    moved = _still_begun(dataset, {e["begins"] for e in lost if e["begins"] and e["split"] not in shrunk})
    removed = [out and entry["begins"] not in moved for entry, out in zip(gone, removed, strict=True)]
    return {
        "new": new,
        "fixed": [entry for entry, is_removed in zip(gone, removed, strict=True) if not is_removed],
        "removed": list(compress(gone, removed)),
    }


def beginning(text: str) -> str:
    """Of a row's first column."""
    return re.split(r"\t| \| ", text, maxsplit=1)[0].strip()[:_BEGINNING]


def _still_begun(dataset: Dataset, wanted: set[str]) -> set[str]:
    firsts = (corpus.fields[spelled_fields(corpus)[0]] for corpus in dataset.rows.values() if wanted)
    texts = (without_eos(field).joined(slice(None)) for field in firsts if field.is_tokens)
    return wanted.intersection(
        each for own in texts for each in pc.utf8_slice_codeunits(own, 0, _BEGINNING).to_pylist()
    )


def _is_removed(
    entry: Entry, matcher: Matcher, twins: Twins, excluded: set[Place | None], shrunk: bool
) -> bool:
    if entry["line"] is None or not entry["content"]:
        return False
    file, (content, before, after, width) = matcher.main_file(entry["file"] or ""), _hashes(entry)
    own, starts, stops = (twins.get(value, {}).get(file, []) for value in (content, before, after))
    starts, stops = starts if before else [0], stops if after else [matcher.ends.get(file, 1)]
    gaps = [(stops[at] - start, start) for start in starts if (at := bisect(stops, start)) < len(stops)]
    if width and gaps:
        now, start = min(gaps, key=lambda gap: (gap[0], abs(gap[1] - entry["line"])))
        own, shrunk = [line for line in own if start < line < start + now], now < width
    return all((file, line) in excluded for line in own) if own else shrunk


def _hashes(entry: Entry) -> tuple[int, int, int, int]:
    """Its row's, its slot's two, and the slot's width. What it does not record is 0."""
    before, after, width = (entry["slot"] or "0:0:0").split(":")
    content, first, last = (int(value, 16) % 2**64 for value in (entry["content"] or "0", before, after))
    return content, first, last, int(width)


def _unmatched(entries: Sequence[Entry], others: Sequence[Entry], keys: Sequence[str]) -> list[Entry]:
    spare = Counter(tuple(entry[key] for key in keys) for entry in others)
    left = []
    for entry in entries:
        identity = tuple(entry[key] for key in keys)
        spare[identity] -= 1
        left += [entry] * (spare[identity] < 0)
    return left

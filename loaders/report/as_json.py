"""A result as JSON, and what has changed since an earlier one."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.core import DataError, Finding
from loaders.review.matching import Matcher

FORMAT = 1

Entry = dict[str, Any]

_KEYS = ("code", "severity", "split", "file", "line", "position", "message")


def result_json(result: CheckResult) -> dict[str, Any]:
    dataset, matcher = result.dataset, Matcher(result.dataset)

    def entry(finding: Finding) -> Entry:
        return {key: getattr(finding, key) for key in _KEYS} | {"content": f"{matcher.content(finding):016x}"}

    return {
        "format": FORMAT,
        "kind": dataset.kind,
        "splits": {split: {"examples": len(corpus)} for split, corpus in dataset.items()},
        "findings": [entry(finding) for finding in result.findings],
        "verdict": result.verdict,
        "effects": {code: meaning(code).effect for code in sorted({f.code for f in result.findings})},
        "ledger": {split: asdict(corpus.ledger) for split, corpus in dataset.items()},
        "accepted": [entry(finding) | {"note": note} for finding, note in result.accepted],
    }


def read_baseline(path: Path) -> list[Entry]:
    """The findings of an earlier `check --json`."""
    try:
        document = json.loads(path.read_bytes())
        entries = [{key: entry.get(key) for key in (*_KEYS, "content")} for entry in document["findings"]]
        sound = document["format"] == FORMAT and all(
            isinstance(v, str | int | None) for e in entries for v in e.values()
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        sound = False
    if not sound:
        raise DataError(f"This is not the output of batchlens check --json, format {FORMAT}.", str(path))
    return entries


def changes(before: Sequence[Entry], now: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The findings that are new, and those that are fixed. A row that only moved is neither."""
    mark = "content" if all(entry["content"] for entry in before) else "line"
    new, fixed = list(now), list(before)
    # Those that stayed in place pair up first, so that among identical rows the added one is the new one.
    for keys in (("code", "file", mark, "position", "line"), ("code", "file", mark, "position")):
        new, fixed = _unmatched(new, fixed, keys), _unmatched(fixed, new, keys)
    return new, fixed


def _unmatched(entries: Sequence[Entry], others: Sequence[Entry], keys: Sequence[str]) -> list[Entry]:
    spare = Counter(tuple(entry[key] for key in keys) for entry in others)
    left = []
    for entry in entries:
        identity = tuple(entry[key] for key in keys)
        spare[identity] -= 1
        left += [entry] * (spare[identity] < 0)
    return left

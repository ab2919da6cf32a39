"""A result as JSON."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.checks.summary import reading_sentence
from loaders.core import Dataset, Finding
from loaders.kinds.source import Source
from loaders.report.baseline import FORMAT, KEYS, Entry, beginning, slots
from loaders.review.matching import Matcher

_MORE = ("suggested", "confidence")
_TWINS = 10


def result_json(result: CheckResult) -> dict[str, Any]:
    dataset, matcher = result.dataset, Matcher(result.dataset)
    places = list(map(matcher.place, result.findings))
    around, begun = (
        slots(dataset, places),
        dict(zip(places, map(beginning, matcher.texts(places)), strict=True)),
    )

    def entry(finding: Finding) -> Entry:
        row = {"content": f"{matcher.content(finding):016x}", "slot": around.get(matcher.place(finding))}
        twins = [{"file": file, "line": line} for file, line in (finding.twins or ())[:_TWINS]]
        return (
            {key: getattr(finding, key) for key in (*KEYS, *_MORE)}
            | row
            | {"begins": begun.get(matcher.place(finding)) or None, "twins": twins}
        )

    return {
        "format": FORMAT,
        "kind": dataset.kind,
        "notes": list(dataset.notes),
        "reading": _reading(dataset),
        "splits": {split: {"examples": len(corpus)} for split, corpus in dataset.items()},
        "findings": [entry(finding) for finding in result.findings],
        "verdict": result.verdict,
        "effects": {code: meaning(code).effect for code in sorted({f.code for f in result.findings})},
        "ledger": {split: asdict(corpus.ledger) for split, corpus in dataset.items()},
        "accepted": [entry(finding) | {"note": note} for finding, note in result.accepted],
    }


def _reading(dataset: Dataset) -> dict[str, Any]:
    """Each file and each column with its role."""
    if not isinstance(source := dataset.source, Source):
        return {"summary": "", "files": {}, "columns": {}}
    files = {file.name: role for file, role in source.files.items()} | dict(source.spec.ignored)
    return {"summary": reading_sentence(dataset), "files": files, "columns": dict(source.spec.columns)}

"""A result as JSON."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from loaders.checks.codes import meaning
from loaders.checks.result import CheckResult
from loaders.checks.summary import reading_sentence
from loaders.core import Dataset, Finding
from loaders.core.finding import Overlap
from loaders.kinds.source import Source
from loaders.report.baseline import FORMAT, KEYS, Entry, delivery_keys, name_keys, row_names
from loaders.review.rows import RowIndex

_MORE = ("suggested", "confidence")
_TWINS = 10


def result_json(result: CheckResult) -> dict[str, Any]:
    dataset, index = result.dataset, RowIndex(result.dataset)
    names = row_names(
        index, map(index.place, (*result.findings, *(finding for finding, _ in result.accepted)))
    )
    deliveries: dict[str | None, Entry] = {}

    def entry(finding: Finding) -> Entry:
        row = {"content": f"{index.words(finding):016x}", "row": None, "begins": None}
        if name := names.get(index.place(finding)):
            row = name_keys(name)
            if finding.file not in deliveries:
                deliveries[finding.file] = delivery_keys(name)
        twins = [{"file": file, "line": line} for file, line in (finding.twins or ())[:_TWINS]]
        others: Entry = {"twins": twins, "covers": len(finding.covers) if finding.covers else None}
        others["benchmark"] = finding.overlap and _benchmark(finding.overlap)
        return {key: getattr(finding, key) for key in (*KEYS, *_MORE)} | row | others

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
        "deliveries": deliveries,
    }


def _benchmark(overlap: Overlap) -> Entry:
    place = {"name": overlap.benchmark, "file": overlap.file, "line": overlap.line}
    return place | {"shared": overlap.here.shared, "text": "".join(overlap.there)}


def _reading(dataset: Dataset) -> dict[str, Any]:
    """Each file and each column with its role."""
    if not isinstance(source := dataset.source, Source):
        return {"summary": "", "files": {}, "columns": {}}
    files = {file.name: role for file, role in source.files.items()} | dict(source.spec.ignored)
    return {"summary": reading_sentence(dataset), "files": files, "columns": dict(source.spec.columns)}
